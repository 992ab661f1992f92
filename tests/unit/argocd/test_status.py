"""Reading a live Application."""

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.delivery.argocd import status
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.coreweave.reaction import Stopwatch

from tests.support.modules import obj

OLD, NEW = ({"chart": "slurm", "targetRevision": "8.0.0", "helm": {"values": f"a: {n}"}} for n in (1, 2))
LEFT = {"version": "v1", "kind": "Secret", "name": "key", "status": "OutOfSync", "requiresPruning": True}


def app(sync="Synced", compared=NEW, phase="Succeeded", of=NEW, prune=True, **more):
    spec = {"source": NEW, "destination": {"namespace": "hpc"}, "syncPolicy": {"automated": {"prune": prune}}}
    operation = {"phase": phase, "message": "why", "syncResult": {"source": of}}
    state = {"sync": {"status": sync, "comparedTo": {"source": compared}}, "operationState": operation, **more}
    return obj("Application", "hpc", "argocd", "argoproj.io/v1alpha1", spec=spec, status=state)


@pytest.mark.parametrize(
    ("application", "lacks"),
    [
        (app(), None),
        (app(of=OLD), None),
        (app(compared=OLD, of=OLD), "Argo CD has not seen the current source"),
        (app("OutOfSync", phase="Running"), "its sync is Running: why"),
        (app("OutOfSync", of=OLD, resources=[LEFT]), "it is OutOfSync in Secret/key"),
        (app("OutOfSync", resources=[LEFT]), None),
        (app("OutOfSync", of=OLD, prune=False, resources=[LEFT]), None),
    ],
)
def test_synced_means_the_current_source(application, lacks):
    assert status.synced(application) == lacks


def test_only_a_failure_of_the_current_source_ends_the_wait():
    assert status.trouble(Stopwatch(), app("OutOfSync", phase="Failed", of=OLD)) is None
    assert status.trouble(Stopwatch(), app("OutOfSync", phase="Failed")).reason == "Argo CD cannot sync it: why."


def test_an_error_condition_ends_it_when_it_lasts():
    now = [0]
    watch, broken = (
        Stopwatch(lambda: now[0]),
        app("Unknown", conditions=[{"type": "ComparisonError", "message": "401"}]),
    )
    assert status.trouble(watch, broken) == "ComparisonError: 401"
    now[0] = 60
    assert status.trouble(watch, broken).id == "argocd-sync-failed"


def test_only_argo_cds_own_mark_stops_pruning():
    marks = {"helm": {"helm.sh/resource-policy": "keep"}, "argo": {"argocd.argoproj.io/sync-options": "Prune=false"}}
    claims = [obj("PersistentVolumeClaim", name, "hpc", metadata={"annotations": each}) for name, each in marks.items()]
    assert [each["metadata"]["name"] for each in status.pruned_by(app(), claims, [])] == ["helm"]
    assert status.pruned_by(app(prune=False), claims, []) == []


def test_an_application_reads_as_its_releases_record():
    record = status.record(app(), "hpc", "hpc")
    assert (record.chart_name, record.chart_version, record.values) == ("slurm", "8.0.0", {"a": 2})
    assert status.record(app(), "hpc", "elsewhere") is None
