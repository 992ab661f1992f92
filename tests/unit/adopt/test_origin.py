"""Finding clusters, and the values that they were installed with."""

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.delivery.installation import read_installation
from ansible_collections.slipway.slurm.plugins.module_utils._core.findings import Failure
from ansible_collections.slipway.slurm.plugins.module_utils._features.adopt.discovery import choose, discover
from ansible_collections.slipway.slurm.plugins.module_utils._kubernetes.release import ReleaseRecord

from tests.support.modules import obj
from tests.support.sunkcluster import Holding

BY_HELM = {"meta.helm.sh/release-name": "prod", "meta.helm.sh/release-namespace": "hpc"}
CHART = {"repoURL": "example.org/charts", "chart": "slurm", "targetRevision": "1.2.1"}


def tracked_by(name):
    return {"argocd.argoproj.io/tracking-id": f"{name}:group/Kind:namespace/name"}


def controller(annotations, name="slurm", namespace="hpc"):
    metadata = {"annotations": annotations, "labels": {"helm.sh/chart": "slurm-1.2.1"}}
    return obj("Controller", name, namespace, "slinky.slurm.net/v1beta1", metadata=metadata)


def application(name, source, **metadata):
    spec = {"project": "default", "destination": {"server": "https://kubernetes.default.svc"}, "sources": [source]}
    return obj("Application", name, "argocd", "argoproj.io/v1alpha1", spec=spec, metadata=metadata)


def origin(*objects, record=None, files=()):
    live = Holding(*objects)
    live.release = lambda name, namespace: record
    return read_installation(discover(live)[0], live, dict(files))


def refusal(work, *arguments, **options):
    with pytest.raises(Failure) as caught:
        work(*arguments, **options)
    return caught.value.findings[0].id


def test_one_of_several_is_chosen_by_name_or_by_the_host():
    found = discover(Holding(controller({}, "a", "x"), controller({}, "b", "y")))
    assert [choose(found, "a", "", "b").name, choose(found, "", "", "b").name] == ["a", "b"]
    assert refusal(choose, found, "", "", "other") == "cluster-ambiguous"
    assert refusal(choose, found, "", "sunk", "") == "cluster-not-found"


def test_what_a_sunkcluster_made_is_no_cluster_of_its_own():
    api = "sunk.coreweave.com/v1alpha1"
    objects = [obj("SunkCluster", "a", "x", api, spec={}), *(obj("SlurmCluster", name, "x", api) for name in "ab")]
    assert list(map(str, discover(Holding(*objects)))) == ["x/a (sunkcluster)", "x/b (sunk)"]


def test_an_applications_files_values_and_parameters_count_in_that_order():
    parameters = [{"name": r"c.x\.y", "value": "3"}, {"name": "d", "value": "true", "forceString": True}]
    helm = {"valueFiles": ["$values/a.yaml"], "values": "b: 2\nc: {z: 2}", "parameters": parameters}
    objects = [controller(tracked_by("hpc")), application("hpc", {**CHART, "helm": helm})]
    assert refusal(origin, *objects) == "values-in-git"
    found = origin(*objects, files={"a.yaml": b"\xef\xbb\xbfa: 1\r\nb: 1\r\n"})
    assert (found.release, found.values) == ("hpc", {"a": 1, "b": 2, "c": {"z": 2, "x.y": 3}, "d": "true"})
    assert found.variables["charts"] == {"repository": "oci://example.org/charts"}


@pytest.mark.parametrize(("path", "adopted"), [("plugins/slinky", {"parent_application": "terra"}), ("apps", {})])
def test_only_the_plugins_parent_is_marked_for_removal(path, adopted):
    child = application("terra-slurm", CHART, annotations=tracked_by("terra"))
    found = origin(controller(tracked_by("terra-slurm")), child, application("terra", {"path": path}))
    assert found.variables["adopted"] == adopted


def test_a_wrapper_charts_values_are_unwrapped():
    record = ReleaseRecord(
        "prod", "hpc", 1, "deployed", "site", "0.3.0", values={"slurm": {"a": 1}}, defaults={"slurm": {"b": 2}}
    )
    found = origin(controller(BY_HELM), record=record)
    assert (str(found.version), found.values, found.findings[0].id) == ("1.2.1", {"a": 1, "b": 2}, "wrapper-chart")


def test_values_that_may_not_be_the_running_ones_are_refused():
    failed = ReleaseRecord("prod", "hpc", 2, "failed", "slurm", "1.2.1")
    assert refusal(origin, controller(BY_HELM), record=failed) == "release-unsettled"
    assert refusal(origin, controller({})) == "origin-unknown"
    assert refusal(origin, controller(BY_HELM, namespace="other")) == "release-elsewhere"
