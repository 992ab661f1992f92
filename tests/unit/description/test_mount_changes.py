"""Taking a volume from its path is a hazard on every platform, which names the data and the jobs."""

from types import SimpleNamespace

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._clients.slurm import SlurmError
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.review import with_jobs
from ansible_collections.slipway.slurm.plugins.module_utils._core.findings import apply_allow_list, blockers
from ansible_collections.slipway.slurm.plugins.module_utils._core.tree import nested
from ansible_collections.slipway.slurm.plugins.module_utils._kubernetes.release import ReleaseRecord
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.registry import PLATFORMS
from ansible_collections.slipway.slurm.plugins.module_utils._slurm.state import parse_jobs, parse_nodes

from tests.support.clusters import SLINKY, checked, desired
from tests.support.modules import obj
from tests.support.sunk import EIGHT, SEVEN, SIX, Listed, sunk
from tests.support.sunkcluster import SMALL

HOME, DATA = {"size": "1Gi", "path": "/home"}, {"path": "/data", "size": "1Gi"}
BY_HELM = {
    "slinky": (SLINKY, "nodesets.cpu.slurmd.volumeMounts", "nodesets.cpu.podSpec.volumes"),
    **{f"sunk {each}": (sunk(each), "compute.volumeMounts", "compute.volumes") for each in (SIX, SEVEN, EIGHT)},
}
by_helm = pytest.mark.parametrize(("cluster", "mounts", "volumes"), BY_HELM.values(), ids=BY_HELM)


def running(variables):
    """The objects that the platform's review reads, as these variables would leave them."""
    files, version = desired(variables).files, variables["version"]
    if variables["platform"] == "sunkcluster":
        return Listed([files["manifest.yaml"]])
    values = files["values.yaml"]
    if variables["platform"] == "sunk":
        return Listed(
            [],
            [
                ReleaseRecord(
                    "hpc",
                    "tenant-slurm",
                    1,
                    "deployed",
                    "slurm",
                    version,
                    values=values,
                    baseline=(obj("Service", "hpc"),),
                )
            ],
        )

    def resource(kind, name, entry):
        spec = {**entry, "controllerRef": {"name": "hpc"}, "template": {"spec": entry.get("podSpec")}}
        images = {key: {**spec[key], "image": "x"} for key in ("slurmd", "login") if key in spec}
        return obj(kind, name, "slurm", "slinky.slurm.net/v1beta1", spec={**spec, **images})

    return Listed(
        [
            resource("Controller", "hpc", {"clusterName": "hpc"}),
            *(resource("NodeSet", f"hpc-worker-{key}", each) for key, each in values["nodesets"].items()),
            *(resource("LoginSet", f"hpc-login-{key}", each) for key, each in values["loginsets"].items()),
        ]
    )


def hazards(cluster, first=(), **change):
    before = {**cluster, "login": {"groups": ["users"]}, "storage": {"home": HOME, "shared": [DATA]}, **dict(first)}
    live, (description, findings) = running(before), checked({**before, **change})
    assert not blockers(findings)
    platform = PLATFORMS[description.platform]
    found = platform.review(description, platform.desired(description, live), live)
    return [each for each in found if each.id in ("volume-unmounted", "home-moved")]


def shared(*volumes):
    return {"home": HOME, "shared": list(volumes)}


@pytest.mark.parametrize("cluster", [*(each[0] for each in BY_HELM.values()), SMALL], ids=[*BY_HELM, "sunkcluster"])
def test_a_renamed_or_removed_volume_needs_consent_by_its_path(cluster):
    for storage in (shared({**DATA, "path": "/datasets"}), shared()):
        (found,) = hazards(cluster, storage=storage)
        assert (found.path, found.groups) == ("slipway_storage.shared", ("cpu",))
        assert "On the workers of cpu and login pods, /data is " in found.reason
        assert blockers(apply_allow_list([found], ["volume-unmounted"]))
        assert not blockers(apply_allow_list([found], ["volume-unmounted:/data"]))
    assert len(hazards(cluster, storage={"home": {**HOME, "path": "/users"}, "shared": [DATA]})) == 1
    assert hazards(cluster, storage=shared({"path": "/more", "size": "1Gi"}, {"path": "/data/", "size": "2Gi"})) == []


@by_helm
def test_the_data_and_what_takes_its_place_are_named(cluster, mounts, volumes):
    (other,) = hazards(cluster, storage=shared({"path": "/data", "claim": "other"}))
    assert "/data is the claim hpc-data, and would become the claim other. The data is not deleted" in other.reason
    (moved,) = hazards(cluster, storage=shared({"path": "/datasets", "claim": "hpc-data"}))
    assert "would become each pod's own disk. The data moves to /datasets." in moved.reason
    assert [each.path for each in hazards(cluster, storage={"shared": [DATA]})] == ["slipway_storage.home"]
    assert hazards(cluster, storage=shared({"path": "/data", "claim": "hpc-data", "name": "renamed"})) == []


@by_helm
def test_an_override_is_held_to_the_same(cluster, mounts, volumes):
    for path, item in (
        (mounts, {"mountPath": "/data", "$patch": "delete"}),
        (mounts, {"mountPath": "/data", "subPath": "part"}),
        (volumes, {"name": "data", "emptyDir": {}}),
        (volumes, {"name": "data", "persistentVolumeClaim": {"claimName": "other"}}),
    ):
        (found,) = hazards(cluster, overrides=nested(path.split("."), [item]))
        assert (found.path, found.allow_keys) == ("slipway_overrides", ("volume-unmounted:/data",))


@pytest.mark.parametrize(
    ("source", "count"), [({"hostPath": {"path": "/nvme"}}, 1), ({"csi": {"driver": "d"}}, 1), ({"emptyDir": {}}, 0)]
)
def test_a_volume_of_the_overrides_counts_if_it_holds_data(source, count):
    pod = {"volumes": [{"name": "v", **source}], "volumeMounts": [{"name": "v", "mountPath": "/scratch"}]}
    assert len(hazards(sunk(), {"overrides": {"compute": {"nodes": {"cpu": pod}}}}, overrides={})) == count


@by_helm
def test_a_volume_of_login_pods_alone_is_the_login_roles_to_refuse(cluster, mounts, volumes):
    login = {"groups": ["users"]}
    (found,) = hazards(cluster, {"login": {**login, "volumes": [{"path": "/tools", "claim": "t"}]}}, login=login)
    assert (found.path, found.groups) == ("slipway_login.volumes", ())


def told(jobs):
    nodes = parse_nodes("NodeName=cpu-0 State=MIXED Partitions=batch\nNodeName=gpu-0 State=MIXED Partitions=gpu")
    seen = SimpleNamespace(
        slurm=SimpleNamespace(jobs=jobs, nodes=lambda: {each.name: each for each in nodes}),
        installed=desired(SLINKY),
        worker_pods=lambda group: {"cpu-0": {}},
    )
    return with_jobs(seen, hazards(SLINKY, storage=shared()))[0].reason


def test_the_running_and_queued_jobs_of_those_workers_are_named():
    rows = ["1|RUNNING|batch|cpu-0||6-00:00:00|ann", "2|RUNNING|gpu|gpu-0||1:00|bo", "3|COMPLETED|batch|cpu-0||0:00|bo"]
    rows += ["4|PENDING|gpu|||1:00|bo", *(f"{id}|PENDING|gpu,batch|||1:00|cy" for id in range(10, 1510))]
    reason = told(lambda: parse_jobs("\n".join(rows)))
    assert "Running there: 1 job (1 of ann (time left 6-00:00:00))." in reason
    assert "would start without it: 1,500 jobs (10 of cy (pending), " in reason
    assert "bo" not in reason
    assert told(list).endswith("No job runs there, and none is queued.")


def test_a_silent_slurm_leaves_the_hazard_standing():
    def silent():
        raise SlurmError("slurm", "no pod")

    assert told(silent).endswith("Slurm cannot say which jobs need it: no pod.")
