"""The first release dies in each phase from SUNK 6.x to 8.0, and in each rollback. The tests follow on each other."""

from contextlib import contextmanager
from dataclasses import replace
from types import SimpleNamespace

import pytest

from tests.e2e.conftest import fresh_sandbox
from tests.support.modules import changed
from tests.support.stored import operations
from tests.support.sunk import SEVEN

pytestmark = pytest.mark.soak


@contextmanager
def made_by(first, folder, start):
    """`start` gives the cluster to create, from those on 6.x and on 8.0."""
    with fresh_sandbox() as sandbox:
        old, by_name = operations.sunk(sandbox, folder)
        site = start(old, new := by_name["migrate-rebuild"].site)
        job = operations.populate(first, site)
        yield SimpleNamespace(site=site, new=new, operations=by_name, job=job, held=site.held(), keys=keys(site))


def keys(site):
    return site.jwt_key(), site.host_key()


def assert_finished(trip, phase, result):
    if phase.endswith("-back"):
        assert "taken-back" in [each["id"] for each in result["findings"]]
    else:
        assert [(each["name"], each["state"]) for each in result["legs"]] == [(phase, "done")]
    now = trip.site.held()
    assert set(trip.held["jobs"]) <= set(now["jobs"])
    assert {**now, "jobs": []} == {**trip.held, "jobs": []}
    assert keys(trip.site) == trip.keys


class TestFrom6:
    @pytest.fixture(scope="class")
    @classmethod
    def trip(cls, first, tmp_path_factory):
        with made_by(first, tmp_path_factory.mktemp("six"), lambda old, new: old) as made:
            yield made

    def test_the_migration_has_the_plan_that_was_approved_before(self, trip, fingerprints):
        then, now = fingerprints(trip.new)
        assert now == then

    @pytest.mark.parametrize("phase", ["upgrade", "database-back", "database", "identity-back", "identity"])
    def test_it_is_finished_with_every_job_record_user_and_key(self, trip, take_over, phase):
        assert_finished(trip, phase, take_over(phase, trip.operations[f"migrate-{phase}"])[1])


class TestFrom7:
    """On a cluster of its own, so that the rebuild starts from the first release's values."""

    @pytest.fixture(scope="class")
    @classmethod
    def trip(cls, first, tmp_path_factory):
        def on_7(old, new):
            identity = {**new.description["identity"], "provider": "nsscache"}
            return new.but(version=SEVEN, identity=identity, database={"backend": "moco"}, migrate={})

        with made_by(first, tmp_path_factory.mktemp("seven"), on_7) as made:
            yield made

    def test_a_rollback_is_finished(self, trip, take_over):
        assert_finished(trip, "rebuild-back", take_over("rebuild-back", trip.operations["migrate-rebuild-back"])[1])

    def test_a_rebuild_is_finished(self, trip, take_over):
        # Today's rollback has written a default that the first release does not know.
        site = trip.new.but(allow=[*trip.new.description["allow"], "values-not-carried"])
        operation = replace(trip.operations["migrate-rebuild"], site=site)
        assert_finished(trip, "rebuild", take_over("rebuild", operation)[1])

    def test_the_queued_job_runs_and_nothing_is_left_to_do(self, trip):
        trip.new.slurm(f"scontrol release {trip.job}")
        trip.new.await_state(trip.job, "COMPLETED")
        assert changed(trip.new.migrate()) == changed(trip.new.call("cluster", check=True)) == []
        assert "delete Secret/six-slipway-way-back" in changed(trip.new.migrate("clean_up"))
