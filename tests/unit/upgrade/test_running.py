"""An upgrade's run, with Kubernetes and Slurm replaced by mocks."""

import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import count
from unittest.mock import MagicMock, call

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.daemons import pause
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.journal import JournalEntry
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.nodes import watch
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.nodes.workers import Group, Member, next_moves
from ansible_collections.slipway.slurm.plugins.module_utils._core.findings import Failure
from ansible_collections.slipway.slurm.plugins.module_utils._engine.journal import Journal
from ansible_collections.slipway.slurm.plugins.module_utils._features.backup.format import backup_name
from ansible_collections.slipway.slurm.plugins.module_utils._features.upgrade import operation, planning, roll
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.base.upgrade_stages import Origin, Reach
from ansible_collections.slipway.slurm.plugins.module_utils._slurm.state import Job, Node

from tests.support.clusters import SLINKY, checked


def job(id, *nodes):
    return Job(id, "RUNNING", ("all",), frozenset(nodes), frozenset(), "10:00", "alice")


def observe(**upgrade):
    description = checked({**SLINKY, "upgrade": {"verify": False, **upgrade}})[0]
    seen = MagicMock(description=description, installed=None)
    seen.platform.max_unavailable = "1"
    seen.clients.kube.get.return_value = None
    seen.slurm.read.side_effect = lambda parse, *_: parse("No reservations in the system\n")
    return seen


def test_a_requeue_reaches_neither_the_rest_of_an_array_nor_a_job_that_has_ended():
    seen = observe()
    seen.slurm.run.return_value = "7|7|3\n8|7|0\n9|9|N/A\n"
    assert [each.id for each in watch.requeue(seen, [job("7"), job("9"), job("10")])] == ["7", "9"]
    assert seen.slurm.run.call_args_list[1:] == [call("scontrol", "requeue", "Incomplete", id) for id in ("7_3", "9")]


@pytest.mark.parametrize(("jobs", "replaced"), [([], ["pod"]), ([job("1", "other-name")], [])])
def test_a_pod_that_slurm_does_not_know_stays_while_a_job_may_be_on_it(jobs, replaced):
    seen, group = observe(), MagicMock(count=1)
    seen.desired.workers = [group]
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"uid": "1"}, "spec": {"containers": [{"name": "slurmd"}]}}
    seen.clients.kube.get_all.return_value = {group.ref: {"metadata": {}}}
    seen.worker_pods.return_value = {"pod": pod}
    seen.slurm.nodes.return_value = {"other-name": Node("other-name", frozenset({"IDLE"}))}
    seen.slurm.jobs.return_value = jobs
    look = watch.Watch(seen, MagicMock(chosen=None)).look()
    assert next_moves(look.groups, new_images=True, proven_images=True, only_broken=False).replace == replaced


def test_a_rollback_does_not_wait_for_a_job_without_end(monkeypatch):
    stuck = Node("a", frozenset({"DOWN", "DRAIN", "COMPLETING"}), "fan")
    members = [Member("a", "1", outdated=True, ready=True, node=stuck, jobs=(job("1", "a"),))]
    look = watch.Look([Group("cpu", "old", 1, 1, members)], {}, {"a": stuck}, [])
    clock = iter(range(0, 10**6, 100))
    monkeypatch.setattr(roll, "time", MagicMock(monotonic=lambda: next(clock)))
    monkeypatch.setattr(watch.Watch, "look", lambda _: look)
    seen = observe()
    seen.platform.operator_drain_prefix = "operator: "
    with pytest.raises(Failure, match=r"roll-stalled.*held by job 1"):
        roll.Roller(seen, MagicMock(origin=Origin()), MagicMock(), deadline=1000).run(Reach.MEND)


@pytest.mark.parametrize(("ages", "seconds"), [("", 0), ("1:00:03\n10:02\n0:45\n", 0), ("6-00:00:01\n0:03\n0:08\n", 7)])
def test_a_restart_waits_only_for_jobs_that_have_just_started(monkeypatch, ages, seconds):
    slurm, slept = MagicMock(), []
    slurm.read.side_effect = lambda parse, command, *_: parse(ages if command == "squeue" else "")
    monkeypatch.setattr(pause, "time", MagicMock(sleep=lambda each: slept.append((each, slurm.run.call_count))))
    pause.Pause(slurm).begin()
    assert slept == [(seconds, 1)]
    assert {"create", "Nodes=ALL", "Duration=5"} <= set(slurm.run.call_args.args)


@pytest.fixture
def carry_out(monkeypatch):
    """Takes an upgrade with no legs, and gives its result and what its journal then holds."""
    numbers = count(1)
    monkeypatch.setattr(operation, "back_up", lambda *_: f"backup-{next(numbers)}")
    monkeypatch.setattr(operation, "prove_database", lambda *_: MagicMock(findings=()))
    monkeypatch.setattr(operation._Run, "_check_unmoved", lambda _: None)
    monkeypatch.setattr(operation.Roller, "keep_drains", lambda _: None)

    def carry_out(seen, earlier=None, stages=()):
        planned = MagicMock(survey=seen, earlier=earlier, legs=[], stages=stages, strategy=MagicMock(origin=Origin()))
        journal = Journal(
            seen.clients, seen.description, MagicMock(), earlier or JournalEntry("upgrade", "goal", "today")
        )
        result = operation.Upgraded()
        operation.carry_out(planned, journal, 0, result)
        return result, journal._entry

    return carry_out


def test_a_backup_that_is_turned_on_halfway_is_taken_once(carry_out):
    first, entry = carry_out(observe(backup=False))
    second, entry = carry_out(observe(), entry)
    third, _ = carry_out(observe(backup=False), replace(entry, goal="other"))
    assert [first.backup, second.backup, third.backup] == ["", "backup-1", "backup-1"]


@pytest.mark.parametrize(
    ("earlier", "noted"), [(None, []), (JournalEntry("upgrade", "goal", "today", "canary"), ["a"])]
)
def test_only_an_unfinished_upgrade_hands_its_drains_on(carry_out, monkeypatch, earlier, noted):
    seen, found = observe(), []
    saved = {"format": 1, "nodes": {"a": {"pod": "1", "reason": "fan"}}}
    seen.clients.kube.get.return_value = {"data": {"drains.json": json.dumps(saved)}}
    monkeypatch.setattr(operation.Roller, "keep_drains", lambda roller: found.extend(roller.guard.drains.noted))
    carry_out(seen, earlier)
    assert found == noted


@pytest.mark.parametrize(
    ("minutes", "converts", "silence", "outdated"),
    [(61, True, None, True), (59, True, None, False), (61, False, None, False), (61, True, "no answer", False)],
)
def test_a_conversion_does_not_rest_on_an_old_backup(monkeypatch, minutes, converts, silence, outdated):
    seen, name = observe(), backup_name(datetime.now(UTC) - timedelta(minutes=minutes), "upgrade")
    seen.platform.strategy.return_value.origin.images = [MagicMock(converts=converts)]
    monkeypatch.setattr(planning.gates, "silence", lambda _: silence)
    assert planning._is_outdated(seen, name) == outdated


def test_the_first_backup_stays_the_way_back_beside_a_second(carry_out):
    _, entry = carry_out(observe(), stages=["backup"])
    result, _ = carry_out(observe(), entry, stages=["backup"])
    (noted,) = result.findings
    assert (result.backup, noted.reason) == ("backup-1", "The backup backup-2 has the jobs and records since backup-1.")
