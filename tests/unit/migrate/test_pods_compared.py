"""The comparison of the pods with the new directory, with Kubernetes replaced by a mock."""

from unittest.mock import MagicMock

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._core.users import Directory, Group, User
from ansible_collections.slipway.slurm.plugins.module_utils._features.identity import lookup
from ansible_collections.slipway.slurm.plugins.module_utils._features.migrate.identity.review import compare_pods
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.base.access import Access
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.base.interface import Daemon, ExecTarget

from tests.support.clock import FakeClock
from tests.support.clusters import checked
from tests.support.sunk import sunk

ANN = User("ann", 2001, 2001, "/home/ann")
EXEC_TARGETS = {Daemon.LOGIN: ExecTarget("sshd", "sshd"), Daemon.CONTROLLER: ExecTarget("slurmctld", "slurmctld")}


@pytest.mark.parametrize(
    ("ready", "missed"),
    [
        ({"sshd": True, "slurmctld": True}, None),
        ({"slurmctld": True}, None),
        ({"sshd": False, "slurmctld": True}, "sshd"),
        ({"sshd": True, "slurmctld": False}, "slurmctld"),
        ({"sshd": True}, "slurmctld"),
        ({}, "slurmctld"),
    ],
)
def test_a_pod_that_cannot_be_asked_is_no_pass(monkeypatch, ready, missed):
    def pods(_version, _kind, _namespace, name):
        status = {"containerStatuses": [{"name": name, "ready": ready.get(name)}]}
        return [{"metadata": {"name": name, "creationTimestamp": ""}, "status": status}] * (name in ready)

    monkeypatch.setattr(lookup, "PodUsers", lambda *_: MagicMock(own_names=set, users=lambda _: [ANN]))
    seen = MagicMock(description=checked(sunk(allow=["users-unresolved"]))[0])
    seen.desired.access, seen.desired.exec_targets = Access(login_groups=("hpc",), everywhere=True), EXEC_TARGETS
    seen.clients.kube.list, seen.clients.clock = pods, FakeClock()
    found = compare_pods(seen, Directory.of([ANN], [Group("hpc", 5000, ("ann",))]))
    assert [each.reason for each in found] == [f"After 0 s, no pod with {missed} is ready."] * bool(missed)
