"""Every user of a drain's owner agrees about it, with Kubernetes and Slurm replaced by mocks."""

import random
from contextlib import suppress

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.journal import JOURNAL, JournalEntry
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.nodes.admin_drains import admin_drains
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.nodes.reasons import DrainOwner, drain_owner
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.nodes.saved_drains import drains_to_keep
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.nodes.usable import await_usable
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.nodes.workers import read_workers
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.planning.rolls import review_roll
from ansible_collections.slipway.slurm.plugins.module_utils._core.findings import Unhealthy
from ansible_collections.slipway.slurm.plugins.module_utils._core.plan import Action, Change, Impact
from ansible_collections.slipway.slurm.plugins.module_utils._features.drain.operation import (
    Selection,
    plan_drain,
    plan_resume,
)
from ansible_collections.slipway.slurm.plugins.module_utils._slurm.state import Node

from tests.support.mock_cluster import OPERATOR_PREFIX, mock_cluster

UPGRADE = "slipway: upgrade since 2026-01-31T12:00:00Z"
OWNERS = {
    "bad fan": "ADMIN",
    "": "ADMIN",
    "slipway: scale-in": "RUN",
    "slipway: new resources": "RUN",
    "slipway: destroy": "RUN",
    "slipway: drain": "DRAIN_PLAYBOOK",
    "slipway: drain: cables": "DRAIN_PLAYBOOK",
    "slipway: drain: migration of disks": "DRAIN_PLAYBOOK",
    "slipway: drain: migration": "MIGRATION",
    UPGRADE: "UPGRADE",
    f"{OPERATOR_PREFIX}Pod is terminating": "OPERATOR",
    f"{UPGRADE}, and keep it out": "ADMIN",
    "slipway: scale-in, and keep it out": "ADMIN",
    "slipway: drained by me": "ADMIN",
}


def names(plan):
    return {change.ref.name for change in plan.changes}


def with_journal(cluster, operation):
    if operation:
        cluster.clients.kube.apply(JOURNAL.manifest(cluster.description, JournalEntry(operation, "", "", "canary")))
    return cluster


@pytest.mark.parametrize("seed", range(200))
def test_all_operations_agree_on_whose_drain_it_is(seed):
    rng = random.Random(seed)
    reason, journal = rng.choice(list(OWNERS)), rng.choice([None, None, "upgrade", "migrate", "restore"])
    states = {rng.choice(["IDLE", "MIXED", "ALLOCATED", "DOWN"])}
    states |= {flag for flag, chance in (("DRAIN", 0.9), ("INVALID_REG", 0.15)) if rng.random() < chance}
    node = Node("a", frozenset(states), reason)
    owner = OWNERS[reason] if "DRAIN" in states else None
    owner = "SLURM" if owner == "ADMIN" and "INVALID_REG" in states else owner
    by_person, cluster = owner in ("ADMIN", "DRAIN_PLAYBOOK"), with_journal(mock_cluster(node, timeout=5), journal)
    lasting, abandoned = by_person or owner == "MIGRATION", owner == "UPGRADE" and journal in (None, "restore")
    assert drain_owner(node, OPERATOR_PREFIX) is (owner and DrainOwner[owner])

    roll = [Change(Action.UPDATE, cluster.desired.workers[0].ref, impact=Impact.ROLLS_NODES)]
    assert [each.id for each in review_roll(cluster, roll)] == ["drains-kept"] * lasting
    assert list(drains_to_keep({}, read_workers(cluster).workers, {"a": node}, OPERATOR_PREFIX)[0]) == ["a"] * lasting
    assert admin_drains(cluster) == ({"a": reason} if by_person and reason != "slipway: drain" else {})
    assert bool(names(plan_drain(cluster, Selection(), "firmware", wait=False))) != (by_person or owner == "SLURM")
    assert bool(names(plan_resume(cluster, Selection()))) == (abandoned or owner in ("DRAIN_PLAYBOOK", "MIGRATION"))

    resumed = None
    with suppress(Unhealthy):
        resumed = names(await_usable(cluster))
    if node.usable or (lasting and not node.invalid):
        assert resumed == ({"a"} if abandoned or owner == "RUN" else set())
    else:
        assert resumed is None


@pytest.mark.parametrize(("journal", "lifted"), [(None, ["a"]), ("upgrade", []), ("migrate", [])])
def test_resume_and_create_lift_an_upgrades_drain_only_once_it_is_abandoned(journal, lifted):
    cluster = with_journal(mock_cluster(Node("a", frozenset({"IDLE", "DRAIN"}), UPGRADE)), journal)
    plan_resume(cluster, Selection()).apply()
    waited = await_usable(cluster)
    assert [each.args for each in cluster.slurm.undrain.call_args_list] == [(lifted,), (lifted,)]
    assert [each.id for each in waited.findings] == ([] if lifted else ["nodes-drained"])
