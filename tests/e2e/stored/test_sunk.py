"""The first release dies in each phase from SUNK 6.x to 8.0, and in each rollback. The tests follow on each other."""

from types import SimpleNamespace

import pytest

from tests.support.modules import changed, ok
from tests.support.stored import operations

pytestmark = pytest.mark.soak
PHASES = ("upgrade", "database-back", "database", "identity-back", "identity", "rebuild-back", "rebuild")


@pytest.fixture(scope="module")
def six(own_sandbox, first, tmp_path_factory):
    site, by_name = operations.sunk(own_sandbox, tmp_path_factory.mktemp("sunk"))
    job = operations.populate(first, site)
    return SimpleNamespace(site=site, operations=by_name, job=job, held=site.held(), keys=keys(site))


def keys(site):
    return site.jwt_key(), site.host_key()


def test_the_migration_has_the_plan_that_was_approved_before(six, fingerprints):
    then, now = fingerprints(six.operations["migrate-rebuild"].site)
    assert now == then


@pytest.mark.parametrize("phase", PHASES)
def test_it_is_finished_with_every_job_record_user_and_key(six, take_over, phase):
    operation = six.operations[f"migrate-{phase}"]
    _, result = take_over(phase, operation)
    if operation.turn_at:
        assert "taken-back" in [each["id"] for each in result["findings"]]
    else:
        assert [(each["name"], each["state"]) for each in result["legs"]] == [(phase, "done")]
    now = six.site.held()
    assert set(six.held["jobs"]) <= set(now["jobs"])
    assert {**now, "jobs": []} == {**six.held, "jobs": []}
    assert keys(six.site) == six.keys


def test_the_queued_job_runs_and_nothing_is_left_to_do(six):
    site = six.operations["migrate-rebuild"].site
    site.slurm(f"scontrol release {six.job}")
    site.await_state(six.job, "COMPLETED")
    assert changed(site.migrate()) == changed(site.call("cluster", check=True)) == []
    assert "delete Secret/six-slipway-way-back" in changed(ok(site.migrate("clean_up")))
