"""Closing and reopening a cluster, with Slurm replaced by a mock."""

from unittest.mock import MagicMock

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.nodes import reasons
from ansible_collections.slipway.slurm.plugins.module_utils._core.findings import Failure
from ansible_collections.slipway.slurm.plugins.module_utils._features.migrate.sunk8 import closing
from ansible_collections.slipway.slurm.plugins.module_utils._slurm.state import Job, Node

from tests.support.clock import FakeClock
from tests.support.clusters import checked
from tests.support.sunk import sunk


def cluster(partitions, drains, **upgrade):
    def set_reason(names, reason=""):
        drains.update(dict.fromkeys(names, reason))

    seen = MagicMock(description=checked(sunk(upgrade=upgrade))[0])
    seen.clients.clock = FakeClock()
    seen.platform.operator_drain_prefix = "k8s:"
    seen.slurm.partition_states = partitions.copy
    seen.slurm.set_partition_state = partitions.__setitem__
    seen.slurm.nodes = lambda: {
        name: Node(name, frozenset(["DRAIN"] if why else []), why) for name, why in drains.items()
    }
    seen.slurm.drain = seen.slurm.undrain = set_reason
    return seen


def test_each_partition_and_foreign_drain_comes_back_after_a_restart_has_lost_them():
    partitions, drains = {"a": "up", "b": "down", "c": "drain", "d": "inactive"}, {"n1": "", "n2": "bad DIMM"}
    before, seen = (dict(partitions), dict(drains)), cluster(partitions, drains)
    noted = closing.note(seen)
    closing.close(seen)
    assert list(partitions.values()) == ["down", "down", "inactive", "inactive"]
    assert drains == {"n1": reasons.MIGRATE, "n2": "bad DIMM"}
    partitions.update(dict.fromkeys(partitions, "up"))
    drains["n2"] = ""
    closing.drain(seen)
    closing.reopen(seen, noted)
    assert (partitions, drains) == before


def test_with_no_policy_a_job_is_awaited_until_the_deadline_and_never_ended():
    seen = cluster({"a": "up"}, {"n1": ""}, deadline=20)
    seen.slurm.jobs.return_value = [Job("7", "RUNNING", ("a",), frozenset(["n1"]), frozenset(), "10:00", "alice")]
    with pytest.raises(Failure, match=r"upgrade-deadline.*job 7 of alice"):
        closing.await_jobs(seen, MagicMock(), 0)
    assert not seen.slurm.change.called


def test_a_queued_job_needs_each_of_its_partitions():
    seen, nothing = cluster({}, {}), frozenset()
    seen.slurm.jobs.return_value = [
        Job("7", "PENDING", ("a", "hand-made"), nothing, nothing, "", "alice"),
        Job("8", "COMPLETED", ("gone",), nothing, nothing, "", "alice"),
    ]
    (finding,) = closing.stranded(seen, ["a"])
    assert "partition hand-made, and with that job 7 of alice" in finding.reason
    assert not list(closing.stranded(seen, ["a", "hand-made"]))
