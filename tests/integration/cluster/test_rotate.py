"""A killed rotation of the database's password, on a real API server. The database is a list of its passwords."""

import base64
import secrets
from unittest.mock import Mock

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._ansible.task import Context
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.context import observe
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.journal import unfinished
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.live import Snapshot
from ansible_collections.slipway.slurm.plugins.module_utils._core.findings import Failure, Id, blocker, blockers
from ansible_collections.slipway.slurm.plugins.module_utils._core.objects import Ref
from ansible_collections.slipway.slurm.plugins.module_utils._engine.runner import run_operation
from ansible_collections.slipway.slurm.plugins.module_utils._features.destroy.operation import destroy
from ansible_collections.slipway.slurm.plugins.module_utils._features.rotate import operation, steps
from ansible_collections.slipway.slurm.plugins.module_utils._kubernetes.secret import SecretKeyRef
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.base.persistent_state import (
    DatabaseAccess,
    PersistentState,
)
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.slinky.platform import Slinky

from tests.support.clusters import SLINKY, checked
from tests.support.killing import Point, killed_at
from tests.support.modules import obj

POINTS = [
    Point(f"database_password: {step}", worked) for step in ("set", "store 1", "restart") for worked in (False, True)
]


class Site:
    def __init__(self, clients):
        self.clients, self.namespace, self.passwords = clients, f"rotate-{secrets.token_hex(4)}", ["old-password"]
        clients.kube.create(obj("Namespace", self.namespace))
        for name in ("used", "own"):
            clients.kube.create(obj("Secret", name, self.namespace, stringData={"password": "old-password"}))

    def ref(self, name):
        return Ref("v1", "Secret", name, self.namespace)

    def holds(self, name):
        return base64.b64decode(self.clients.kube.get(self.ref(name))["data"]["password"]).decode()

    def rotate(self, **database):
        sections = {"namespace": self.namespace, "database": {"backend": "mariadb", **database}}
        self.description = checked({**SLINKY, **sections})[0]
        return run_operation(operation.rotate(self.clients, self.description, ["database_password"]))


@pytest.fixture
def site(apiserver, monkeypatch):
    context = Context({"kubeconfig": str(apiserver.kubeconfig)})
    access = DatabaseAccess("127.0.0.1", 3306, "slurm_acct_db", "slurm", SecretKeyRef("used", "password"))
    persistent = PersistentState("slurm", "/var/spool/slurmctld", database=access)
    monkeypatch.setattr(Slinky, "persistent_state", lambda *_: persistent)
    monkeypatch.setattr(
        operation, "running", lambda clients, described: observe(clients, described, Snapshot(clients.kube))
    )
    monkeypatch.setattr(operation, "await_control_plane", lambda *_, **__: None)
    monkeypatch.setattr(steps, "set_password", lambda *given: site.passwords.append(given[-1]))
    with context.cleanup:
        site = Site(context)
        yield site


@pytest.mark.parametrize("point", POINTS)
def test_a_value_that_has_changed_in_the_description_is_the_one_that_stays(site, point):
    with killed_at(point):
        site.rotate(password="first-password")
    site.rotate(password="second-password")
    assert site.passwords[-1] == site.holds("used") == "second-password"
    assert unfinished(site.clients, site.description) is None


@pytest.mark.parametrize("point", POINTS)
def test_so_is_one_that_has_changed_in_the_users_secret(site, point):
    with killed_at(point):
        site.rotate(password_secret="own")
    site.clients.kube.patch(site.ref("own"), {"stringData": {"password": "second-password"}})
    site.rotate(password_secret="own")
    assert site.passwords[-1] == site.holds("used") == site.holds("own") == "second-password"


@pytest.mark.parametrize("point", POINTS)
def test_a_random_value_is_chosen_once(site, point):
    with killed_at(point):
        site.rotate(password_secret="own")
    site.rotate(password_secret="own")
    assert set(site.passwords[1:]) == {site.holds("used")} == {site.holds("own")} != {"old-password"}


def test_a_resumed_run_refuses_an_unusable_password(site):
    with killed_at(POINTS[0]):
        site.rotate(password_secret="own")
    site.clients.kube.patch(site.ref("own"), {"stringData": {"password": "back\\slash"}})
    assert [each.id for each in blockers(site.rotate(password_secret="own").findings)] == ["unusable-password"]
    assert site.passwords == ["old-password"]


def test_destroy_leaves_the_only_copy_of_a_new_password(site):
    with killed_at(Point("database_password: set", True)):
        site.rotate()
    refused, _ = destroy(site.clients, site.description, (), ())
    assert [each.id for each in blockers(refused.findings)] == ["operation-unfinished"]
    site.rotate()
    assert site.passwords[-1] == site.holds("used") != "old-password"


def test_a_run_that_fails_after_storing_the_password_reports_the_secret(site, monkeypatch):
    timeout = blocker(Id.WAIT_TIMEOUT, "Slurm", "It gives no answer.", "Run again.")
    monkeypatch.setattr(operation, "await_control_plane", Mock(side_effect=Failure(timeout)))
    result = site.rotate(password="first-password")
    assert (blockers(result.findings), result.wrote) == ([timeout], True)
    assert [change.ref for change in result.plan.changes] == [site.ref("used")]
    assert site.holds("used") == "first-password"


@pytest.mark.parametrize(("error", "kept"), [(steps.PasswordRejected, False), (Failure, True)])
def test_the_journal_keeps_a_password_unless_the_server_has_rejected_it(site, monkeypatch, error, kept):
    cause = blocker(Id.COMMAND_FAILED, "Database", "It failed.", "Run again.")
    monkeypatch.setattr(steps, "set_password", Mock(side_effect=error(cause)))
    result = site.rotate(password="first-password")
    assert (blockers(result.findings), result.plan.changes) == ([cause], ())
    assert site.holds("used") == "old-password"
    assert bool(unfinished(site.clients, site.description)) == result.wrote == kept


def test_a_resumed_run_puts_back_the_secret_that_a_killed_one_deleted(site):
    with killed_at(Point("database_password: store 2", False)):
        site.rotate(password_secret="own")
    site.clients.kube.delete(site.ref("own"))
    assert not site.rotate(password_secret="own").failed
    assert site.passwords[-1] == site.holds("used") == site.holds("own") != "old-password"
