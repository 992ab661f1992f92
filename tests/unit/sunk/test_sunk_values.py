"""The values of both charts, in each version's spelling."""

import base64
import json

import pytest

from tests.support.clusters import desired
from tests.support.sunk import EIGHT, EXTERNAL, SEVEN, SIX, sunk, values, written

LOCK = {"key": "sunk.coreweave.com/lock", "operator": "Exists", "effect": "NoExecute"}
SCRIPT = "#!/bin/sh\necho {{ .Release.Name }}\n"


def operator_values(version=EIGHT, **sections):
    return desired(sunk(version, **sections)).files["operator-values.yaml"]


def matches(affinity):
    (term,) = affinity["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"]
    return {each["key"]: (each["operator"], *each["values"]) for each in term["matchExpressions"]}


def test_the_operator_comes_before_the_cluster():
    releases = [stage.release for stage in desired(sunk()).stages if stage.release]
    assert [(each.name, each.namespace, each.chart.ref, each.chart.version) for each in releases] == [
        ("sunk", "sunk", "oci://sunk.cwcr.io/charts/sunk", EIGHT),
        ("hpc", "tenant-slurm", "oci://sunk.cwcr.io/charts/slurm", EIGHT),
    ]


def test_defaults_that_are_traps_are_written_out():
    chosen = values(login={"groups": ["staff"]}, scheduler={"enabled": True})
    assert chosen["accounting"]["database"]["backend"] == "moco"
    assert chosen["login"]["groups"] == [{"name": "staff", "userPods": True, "groupPods": True}]
    assert chosen["compute"]["ssh"] == chosen["compute"]["pyxis"] == chosen["rest"] == {"enabled": False}
    assert chosen["scheduler"]["scope"] == {"type": "cluster"}
    assert chosen["scheduler"]["config"]["scheduler"]["name"] == "hpc-scheduler"
    assert chosen["slurmConfig"]["cgroupConfig"] == {"CgroupPlugin": "cgroup/v2"}
    assert values()["compute"]["lowProfileRequests"] is False
    assert values(SEVEN)["controller"]["stateVolume"] == {"size": "32Gi", "storageClassName": None}
    assert values(SEVEN, scheduler={"enabled": True})["scheduler"]["name"] == "tenant-slurm-hpc-scheduler"


def test_a_definition_keeps_its_own_size_and_image():
    nodes = [{"name": "rtx", "count": 4, "definitions": ["rtxp6000-8x"]}]
    entry = {"enabled": True, "replicas": 4, "definitions": ["rtxp6000-8x"], "staticFeatures": ["rtx"]}
    assert values(nodes=nodes)["compute"]["nodes"] == {"rtx": entry}


def test_a_sized_group():
    group = {"name": "gpu", "count": 0, "cpu": "2500m", "memory": "64Gi", "gpus": 4, "gpu_type": "gb300"}
    group |= {"node_selector": {"pool": "a"}, "instance_type": "gb300-4x", "conf": {"Weight": 5}}
    built = desired(sunk(nodes=[group]))
    entry = built.files["values.yaml"]["compute"]["nodes"]["gpu"]
    assert (entry["replicas"], entry["gresGpu"], entry["skuCpu"], entry["config"]) == (0, "gb300:4", 3, {"Weight": "5"})
    assert entry["resources"]["limits"] == {"cpu": "2500m", "memory": "64Gi", "nvidia.com/gpu": "4"}
    assert matches(entry["affinity"]) == {"pool": ("In", "a"), "node.kubernetes.io/instance-type": ("In", "gb300-4x")}
    assert [(each.ref.name, each.gpus) for each in built.workers] == [("hpc-gpu", 4)]


@pytest.mark.parametrize(("memory", "reserved"), [("4Gi", "0"), ("64Gi", "4Gi")])
def test_small_nodes_keep_their_memory(memory, reserved):
    assert values(nodes=[{"name": "a", "count": 1, "memory": memory}])["compute"]["reservedMemory"] == reserved


def test_cuda_is_a_definition_before_8():
    images = {"cuda_version": "12.9"}
    assert values(SEVEN, images=images)["compute"]["nodes"]["cpu"]["definitions"] == ["cu129"]
    assert values(images=images)["compute"]["cudaVersion"] == "12.9"


def test_partitions():
    partitions = [{"name": "batch", "nodes": ["cpu"], "max_time": "1:00:00", "conf": {"PriorityTier": 2}}]
    line = "Nodes=cpu MaxTime=1:00:00 PriorityTier=2 Default=YES"
    assert values(SEVEN, partitions=partitions)["compute"]["partitions"] == {"batch": line, "all": None}
    config = {"Nodes": "cpu", "MaxTime": "1:00:00", "PriorityTier": "2"}
    assert values(partitions=partitions)["partitions"] == {
        "auto": {"enabled": False},
        "all": {"enabled": False},
        "batch": {"enabled": True, "default": True, "config": config},
    }
    for version in (SEVEN, EIGHT):
        assert desired(sunk(version, partitions=partitions)).partitions == ["batch"]


def test_scripts():
    scripts = {"prolog": {"10-a.sh": SCRIPT}}
    assert values(scripts=scripts)["compute"]["managedPrologConfig"] == {"10-a.sh": SCRIPT}
    old = desired(sunk(SEVEN, scripts=scripts))
    (config_map,) = [obj for stage in old.stages for obj in stage.objects]
    assert old.files["values.yaml"]["compute"]["prologConfigMap"] == config_map["metadata"]["name"]
    assert config_map["data"] == {"10-a.sh": SCRIPT}


def test_s6_shapes():
    first = {"name": "a", "type": "oneshot", "targets": ["login", "compute"], "packages": ["jq"]}
    second = {"name": "b", "type": "longrun", "targets": ["compute"], "script": "x", "depends": ["a"], "timeout_up": 5}
    new, old = values(s6=[first, second]), values(SEVEN, s6=[first, second])
    assert new["compute"]["s6"][1] == {"name": "b", "type": "longrun", "script": "x", "depends": ["a"], "timeoutUp": 5}
    assert old["compute"]["s6"]["b"] == {"type": "longrun", "script": "x", "dependencies": ["a"], "timeoutUp": 5}
    assert new["login"]["s6"] == old["login"]["s6"] == {"a": {"type": "oneshot", "packages": ["jq"]}}


def test_shared_volumes_reach_login_pods_once():
    sections = {"storage": {"home": {"claim": "home"}}, "login": {"groups": ["staff"]}}
    mount = {"name": "home", "mountPath": "/mnt/home"}
    new, old = values(**sections), values(SEVEN, **sections)
    assert new["compute"]["volumeMounts"] == old["compute"]["volumeMounts"] == [mount]
    assert [new["login"][kind]["pod"]["volumeMounts"] for kind in ("userPods", "groupPods")] == [[mount], [mount]]
    assert "volumeMounts" not in old["login"]


def test_pull_secrets_are_in_every_place():
    sections = {"images": {"pull_secrets": ["mine"]}, "outside_coreweave": True}
    sections["charts"] = {"username": "a@example.org", "password": "Mk-registry"}
    chosen, secrets = values(**sections), written(**sections)
    both = [{"name": "mine"}, {"name": "hpc-registry"}]
    assert chosen["imagePullSecrets"] == chosen["slurmCluster"]["spec"]["imagePullSecrets"] == both
    assert operator_values(**sections)["imagePullSecrets"] == [{"name": "mine"}, {"name": "sunk-registry"}]
    assert {name: spec.namespace for name, spec in secrets.items()} == {
        "sunk-registry": "sunk",
        "hpc-registry": "tenant-slurm",
    }
    auths = json.loads(secrets["hpc-registry"].data[".dockerconfigjson"])["auths"]
    assert base64.b64decode(auths["sunk.cwcr.io"]["auth"]) == b"a@example.org:Mk-registry"
    assert "Mk-" not in json.dumps(desired(sunk(**sections)).files)


def test_outside_coreweave():
    new, old = values(outside_coreweave=True), values(SEVEN, outside_coreweave=True)
    image = {"repository": "sunk.cwcr.io/operator"}
    assert new["slurmCluster"]["spec"] == {"affinity": None, "tolerations": [LOCK], "sunkImage": image}
    assert new["slurmConfig"]["SUNKJobDashboardURL"] == ""
    assert operator_values(outside_coreweave=True)["operator"] == {
        "affinity": None,
        "tolerations": [LOCK],
        "image": image,
    }
    assert old["global"] == {"cks": False, "nodeSelector": {"affinity": None}}
    for part in ("controller", "accounting", "login", "syncer", "secretJob", "cleanupCompleting"):
        assert old[part]["tolerations"] == [LOCK]
    assert matches(new["compute"]["nodes"]["cpu"]["affinity"]) == {"node.coreweave.cloud/state": ("NotIn", "triage")}


def test_image_tags_have_their_v():
    chosen = values(images={"slurm_version": "25.11.8", "registry": "example.org/m"})
    tag = "v25.11.8-coreweave.2-ubuntu24.04"
    assert chosen["controller"]["image"] == {"repository": "example.org/m/controller", "tag": tag}
    assert chosen["compute"]["nodes"]["cpu"]["image"] == {"repository": "example.org/m/slurmd-cw-cu130", "tag": tag}


def test_protocol_version():
    plane = {"protocol_version": "25.05"}
    assert values(control_plane=plane)["slurmCluster"]["spec"]["protocolVersion"] == "25_05"
    assert values(SEVEN, control_plane=plane)["syncer"]["config"]["slurm"]["protocolVersion"] == "25_05"


def test_what_came_with_6_6():
    monitoring = {"scrape": "prometheus", "mysql_exporter": True, "job_dashboard": "https://example.org/j"}
    sections = {"monitoring": monitoring, "operator": {"device_plugin": {"enabled": True, "health_checks": True}}}
    operator, chosen = operator_values(SIX, **sections), values(SIX, **sections)
    assert operator["nvidia-device-plugin"] == {"enabled": True, "healthCheck": True}
    assert operator["device-plugin"] == {"healthCheck": True}
    assert operator["syncer"] == {"podMonitor": {"enabled": True}, "vmPodScrape": {"enabled": False}}
    assert chosen["mysql"]["metrics"] == {"enabled": True}
    assert chosen["slurmConfig"] == {"ReconfigFlags": "KeepPartState", "SUNKJobDashboardURL": "https://example.org/j"}


@pytest.mark.parametrize(
    ("version", "database", "on"),
    [
        (SIX, {}, {"accounting", "mysql"}),
        (SEVEN, {}, {"accounting", "moco"}),
        (SEVEN, {"backend": "bitnami"}, {"accounting", "mysql"}),
        (SEVEN, {"backend": "mariadb"}, {"accounting", "externalDB"}),
        (SEVEN, EXTERNAL, {"accounting", "externalDB"}),
        (SEVEN, {"backend": "slurmdbd", "host": "dbd"}, {"accounting", "external"}),
        (SEVEN, {"backend": "none"}, set()),
    ],
)
def test_one_backend_is_on_before_8(version, database, on):
    chosen = values(version, database=database)
    switches = {key: chosen[key] for key in ("accounting", "moco", "mysql")}
    switches |= {key: chosen["accounting"][key] for key in ("external", "externalDB")}
    assert {key for key, each in switches.items() if each["enabled"]} == on


def test_an_external_password_goes_under_the_charts_key():
    assert values(database=EXTERNAL)["accounting"]["database"] == {
        "backend": "external",
        "storageHost": "db.example.org",
        "storagePort": 3306,
        "storageUser": "slurm",
        "storageLoc": "slurm_acct_db",
        "existingSecret": "hpc-database",
    }
    assert written(database=EXTERNAL)["hpc-database"].data == {"db-password": b"Mk-database"}
    assert written(database={"backend": "mariadb"})["hpc-database"].copy["db-password"].name == "hpc-mariadb"


@pytest.mark.parametrize(("key", "used"), [("db-password", "theirs"), ("password", "hpc-database")])
def test_a_users_secret_is_copied_only_for_its_key(key, used):
    database = {"backend": "external", "host": "db", "password_secret": {"name": "theirs", "key": key}}
    assert values(database=database)["accounting"]["database"]["existingSecret"] == used
    assert list(written(database=database)) == ([] if used == "theirs" else [used])
