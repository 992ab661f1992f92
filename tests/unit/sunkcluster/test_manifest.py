"""A description as a SunkCluster."""

from pathlib import Path

import pytest
import yaml
from ansible_collections.slipway.slurm.plugins.module_utils._core.tree import merge
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.sunkcluster import reading
from hypothesis import given
from hypothesis import strategies as st

from tests.support.clusters import desired
from tests.support.modules import MARKER, ids, ok, run_module
from tests.support.sunkcluster import EXAMPLE, SMALL


def manifest(**more):
    return desired(merge(SMALL, more)).files["manifest.yaml"]


def spec(**more):
    return manifest(**more)["spec"]


def rendered(variables):
    return run_module("render", {"description": variables, "inventory_name": "host"})


def test_a_description_gives_the_references_example(shared):
    page = (shared / "spec" / "sunkcluster-reference.txt").read_text()
    text = page[page.index("apiVersion: sunk.coreweave.com") : page.index("\nSUNK\n\nDocumentation Index")]
    for blank, value in {
        "CLUSTER-NAME": "example",
        "SUNK-VERSION": "8.0.0",
        "SLURM-VERSION": "v25.11.6-coreweave.2",
    }.items():
        text = text.replace(f"[{blank}]", value)
    (file,) = ok(rendered(EXAMPLE))["_files_to_write"]
    assert file["path"] == "slipway-out/host/manifest.yaml"
    made = yaml.safe_load(file["content"])
    assert made["spec"].pop("slurmConfig") == {"ReconfigFlags": "KeepPartState"}
    assert made == yaml.safe_load(text)


def test_the_example_inventory_renders_without_its_token():
    inventory = yaml.safe_load((Path(__file__).parents[3] / "inventories/sunkcluster/hosts.yml").read_text())
    variables = {k.removeprefix("slipway_"): v for k, v in inventory["slurm_clusters"]["hosts"]["training"].items()}
    result = ok(rendered(merge(variables, {"identity": {"scim": {"token": MARKER}}})))
    assert MARKER not in str(result)
    assert "host-nsscache-scim-secret (nsscache-scim-auth-token)" in str(result["findings"])


@pytest.mark.parametrize(
    ("version", "named", "build"),
    [
        ("8.0.0", None, "v25.11.6-coreweave.2"),
        ("v8.1.1", None, "v25.11.8-coreweave.1"),
        ("8.3.0", "25.11.8-coreweave.2", "v25.11.8-coreweave.2"),
        ("8.3.0", 25.11, "v25.11.8-coreweave.2"),
        ("9.0.0", "26.05.1-coreweave.3", "v26.05.1-coreweave.3"),
    ],
)
def test_the_slurm_version_follows_with_its_v(version, named, build):
    assert spec(version=version, images={"slurm_version": named})["slurmVersion"] == build


def test_every_other_field():
    service = {"name": "a", "type": "longrun", "targets": "login", "script": "x", "timeout_down": 5, "depends": "b"}
    made = spec(
        images={"cuda_version": 13.1, "ubuntu_version": 22.04},
        storage={"home": {"size": "5Ti"}},
        slurm_conf={"MaxJobCount": 9, "RebootProgram": ""},
        scheduler={"enabled": True},
        operator={"cert_manager": False, "device_plugin": {"enabled": False}},
        s6=[service, {"name": "b", "type": "oneshot", "targets": "login,compute", "packages": ["jq tmux"]}],
        login={"resources": {"cpu": "500m", "memory": "1Gi"}, "user_pods": {"resources": {"cpu": 2}}},
    )
    assert {key: made[key] for key in made if key == "slurmConfig" or key not in spec()} == {
        "cudaVersion": "13.1",
        "ubuntuVersion": "22.04",
        "storage": {"homeDir": {"path": "/mnt/home", "size": "5Ti"}},
        "slurmConfig": {"ReconfigFlags": "KeepPartState", "MaxJobCount": "9", "RebootProgram": ""},
        "scheduler": {"enabled": True},
        "certManager": {"enabled": False},
        "nvidiaDevicePlugin": {"enabled": False},
        "s6": [
            {"name": "a", "type": "longrun", "targets": ["login"], "script": "x", "depends": ["b"], "timeoutDown": 5},
            {"name": "b", "type": "oneshot", "targets": ["login", "compute"], "packages": ["jq tmux"]},
        ],
        "login": {
            "groupPods": {"resources": {"cpu": "500m", "memory": "1Gi"}},
            "userPods": {"resources": {"cpu": 2, "memory": "1Gi"}},
        },
    }


def test_offline_the_version_or_a_setting_chooses_the_shape():
    access, service = {"annotations": {"a": "%s"}}, {"service": {"annotations": {"a": "%s"}}}
    assert spec(login=service)["login"] == {"access": access}
    assert spec(version="8.2.0", login=service)["login"] == {
        kind: {"access": access} for kind in ("userPods", "groupPods")
    }
    assert spec(login={"user_pods": service})["login"] == {"userPods": {"access": access}}
    assert spec(version="8.2.0", login=service, operator={"cert_manager": True})["login"] == {"access": access}
    neither = merge(SMALL, {"login": {"user_pods": service}, "operator": {"cert_manager": True}})
    assert ids(rendered(neither)) == ["unsupported-setting"]


def test_fifty_users_are_costed():
    (cost,) = desired({**SMALL, "login": {"groups": [{"name": "all", "members": 50}]}}).findings
    assert cost.reason == "Login takes 51 pods, 204 CPUs, 408Gi of memory and 51 load balancers."


def test_without_login_pods_the_groups_stay():
    groups = spec(login={"enabled": False, "groups": "staff"})["login"]["groups"]
    assert groups == [{"name": "staff", "userPods": False, "groupPod": False}]


@pytest.mark.parametrize(("source", "copied"), [("vault-made", 1), ("hpc-nsscache-scim-secret", 0)])
def test_a_token_in_a_secret_is_copied_to_where_the_operator_looks(source, copied):
    stages = desired({**SMALL, "identity": {"scim": {"token_secret": source}}}).stages
    found = [(each.name, each.copy["nsscache-scim-auth-token"].name) for stage in stages for each in stage.secrets]
    assert found == [("hpc-nsscache-scim-secret", source)] * copied


def test_overrides_come_last_and_count_for_the_guards():
    nodes = [*spec()["nodes"], {"name": "extra", "instanceType": "epyc", "count": 7}]
    made = desired({**SMALL, "overrides": {"nodes": nodes, "tunables": {"x": 1}}})
    assert made.files["manifest.yaml"]["spec"]["tunables"] == {"x": 1}
    assert [(each.name, each.count) for each in made.workers] == [("cpu", 1), ("extra", 7)]


flags = st.sampled_from([None, True, False])


@given(
    version=st.sampled_from(["8.0.0", "8.3.0"]),
    groups=st.lists(st.tuples(flags, flags), max_size=3),
    plugin=flags,
    annotations=st.dictionaries(st.sampled_from(["x.org/camelCase", "a_b"]), st.sampled_from(["", "%h", "1"])),
    size=st.sampled_from([None, "3Ti"]),
)
def test_a_spec_reads_back_as_the_description_that_gives_it(version, groups, plugin, annotations, size):
    listed = [{"name": f"g{n}", "user_pods": users, "group_pods": group} for n, (users, group) in enumerate(groups)]
    first = spec(
        version=version,
        login={"groups": listed, "service": {"annotations": annotations}},
        operator={"device_plugin": {"enabled": plugin}},
        storage={"home": {"size": size}},
        slurm_conf={"MaxJobCount": 5},
    )
    assert desired({**reading.variables(first), "name": "hpc"}).files["manifest.yaml"]["spec"] == first
