"""The ways back from SUNK 8.0: under Helm with an operator that adopts, and under Argo CD with one that does not."""

from types import SimpleNamespace

import pytest

from sandbox import charts
from tests.e2e.conftest import fresh_sandbox
from tests.support.migrating import FIRST_8, Migrant, described
from tests.support.modules import changed, ids, ok
from tests.support.sunk import SEVEN

pytestmark = pytest.mark.soak
_SQL = 'mariadb --defaults-file=/mysql-credentials/moco-admin-my.cnf -h 127.0.0.1 -e "$1"'
_DAMAGE = "UPDATE slurm_acct_db.back_job_table SET exit_code = 77 LIMIT 1"


@pytest.fixture(scope="module", params=["helm", "argocd"])
def trip(request, tmp_path_factory):
    sections = {
        "delivery": request.param,
        "login": {"enabled": False},
        "operator": {"overrides": {"standin": {"adopt": request.param == "helm"}}},
        "upgrade": {"verify": False},
    }
    with fresh_sandbox() as sandbox:
        if request.param == "argocd":
            source = ("argocd", "--repo", f"{charts.URL}/argocd")
            sandbox.run("helm", "install", "argocd", *source, "-n", "argocd", "--create-namespace", "--wait")
        old = Migrant(sandbox, described("back", SEVEN, tmp_path_factory.mktemp("backups"), **sections))
        old.close_by_hand(old.populate()[2])
        yield SimpleNamespace(old=old, new=old.but(version=FIRST_8), held=old.held(users=False))


def assert_as_before(trip):
    assert trip.old.held(users=False) == trip.held
    assert changed(trip.old.call("cluster")) == []
    assert "drain" not in trip.old.slurm("sinfo -ah -o %T")


def test_before_the_release_nothing_needs_restoring(trip):
    assert changed(trip.new.migrate("back")) == []
    trip.new.run_until("install")
    ok(trip.new.migrate("back"))
    assert_as_before(trip)


def test_a_failed_comparison_is_taken_back_with_one_command(trip):
    new = trip.new
    new.run_until("open-slurmdbd")
    for pod in new.pods("app.kubernetes.io/name=mysql"):
        new.sandbox.in_pod("back", pod["metadata"]["name"], "bash", "-c", _SQL, "-", _DAMAGE)
    assert ids(new.migrate()) == ["migration-differs"]
    assert not new.pods(new.controller)
    ok(new.migrate("back"))
    assert_as_before(trip)


def test_after_the_end_it_takes_a_consent_and_bears_kills(trip):
    new = trip.new
    ok(new.migrate())
    assert new.held(users=False) == trip.held
    assert ids(new.migrate("back")) == ["back-loses-work"]
    ok(new.but(allow=[*new.description["allow"], "back-loses-work:back"]).migrate_through_kills("back"))
    assert_as_before(trip)
