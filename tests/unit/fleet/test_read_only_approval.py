"""Fingerprints of plans that were made with no dry run."""

from dataclasses import replace

from ansible_collections.slipway.slurm.plugins.module_utils._core.objects import Ref
from ansible_collections.slipway.slurm.plugins.module_utils._core.plan import Action, Change, Impact
from ansible_collections.slipway.slurm.plugins.module_utils._engine.approval import fingerprint, unapproved

from tests.support.clusters import SLINKY, checked

PLANNED = Change(Action.UPDATE, Ref("v1", "ConfigMap", "a", "n"), {"a": 1}, {"a": 2}, Impact.RESTARTS)


def test_a_read_only_plan_binds_objects_and_impacts_and_a_full_one_fields_too():
    def refused(rehearsed, **changed):
        description = checked(SLINKY)[0]
        approved = replace(description, approved_plan=fingerprint(description, [PLANNED], rehearsed))
        return bool(unapproved(approved, [replace(PLANNED, **changed)]))

    assert (refused(False, after={"a": 2, "b": 1}), refused(True, after={"a": 2, "b": 1})) == (False, True)
    assert refused(False, impact=Impact.ENDS_JOBS)
    assert refused(False, ref=replace(PLANNED.ref, name="b"))
