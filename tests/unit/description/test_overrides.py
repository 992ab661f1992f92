"""Lists in the overrides merge by name, so that nothing which the settings ask for goes by accident."""

import copy

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._core.named_lists import Merge, layer_for
from ansible_collections.slipway.slurm.plugins.module_utils._core.tree import dig, merge, nested
from hypothesis import given
from hypothesis import strategies as st

from tests.support.adoption import PLUGIN, adopted, files_of
from tests.support.clusters import SLINKY, checked, desired, refusals
from tests.support.sunk import EIGHT, SEVEN, SIX, sunk
from tests.support.sunkcluster import SMALL

STORAGE = {"storage": {"home": {"size": "1Gi", "path": "/home"}, "shared": [{"path": "/data", "size": "1Gi"}]}}
SHM, SHM_MOUNT = {"name": "shm", "emptyDir": {"medium": "Memory"}}, {"name": "shm", "mountPath": "/dev/shm"}
REPLACE = {"$patch": "replace"}
WORKERS = (SLINKY, "nodesets.cpu.podSpec.volumes", "nodesets.cpu.slurmd.volumeMounts")
PODS = {
    "slinky workers": WORKERS,
    "slinky 1.1 workers": ({**SLINKY, "version": "1.1.2"}, *WORKERS[1:]),
    "slinky login": (SLINKY, "loginsets.slinky.podSpec.volumes", "loginsets.slinky.login.volumeMounts"),
    **{f"sunk {each}": (sunk(each), "compute.volumes", "compute.volumeMounts") for each in (SIX, SEVEN, EIGHT)},
    "sunk login": (sunk(EIGHT), "login.userPods.pod.volumes", "login.userPods.pod.volumeMounts"),
}
every_pod = pytest.mark.parametrize(("cluster", "volumes", "mounts"), PODS.values(), ids=PODS)


def at(path, value):
    return nested(path.split("."), value)


def overriding(cluster, *layers):
    return {**cluster, **STORAGE, "overrides": merge({}, *layers)}


def final(variables, path, file="values.yaml"):
    return dig(desired(variables).files[file], *path.split("."))


def remarks(variables):
    return [(each.id, each.path) for each in checked(variables)[1] if "overrides" in each.path]


@every_pod
def test_an_added_volume_keeps_the_described_ones(cluster, volumes, mounts):
    variables = overriding(cluster, at(volumes, [SHM]), at(mounts, [SHM_MOUNT]))
    assert [each["mountPath"] for each in final(variables, mounts)] == ["/home", "/data", "/dev/shm"]
    assert [each["name"] for each in final(variables, volumes)] == ["home", "data", "shm"]
    assert remarks(variables) == []


@every_pod
def test_an_item_is_deleted_or_a_list_replaced_only_when_asked(cluster, volumes, mounts):
    gone = [{"name": "data", "$patch": "delete"}], [{"mountPath": "/data/", "$patch": "delete"}]
    variables = overriding(cluster, at(volumes, gone[0]), at(mounts, gone[1]))
    assert [each["name"] for each in (*final(variables, volumes), *final(variables, mounts))] == ["home", "home"]
    variables = overriding(cluster, at(volumes, [REPLACE, SHM]), at(mounts, [SHM_MOUNT, REPLACE]))
    assert (final(variables, volumes), final(variables, mounts), remarks(variables)) == ([SHM], [SHM_MOUNT], [])
    assert len(final(overriding(cluster, at(mounts, [])), mounts)) == 2


@every_pod
def test_mistakes_are_refused_by_name(cluster, volumes, mounts):
    for path, value, id in (
        (mounts, None, "values-trap"),
        (volumes, [{"name": "data", "$patch": "delete"}], "values-trap"),
        (mounts, [{"name": "shm"}], "invalid-value"),
        (mounts, [{"mountPath": "/data", "$patch": "remove"}], "invalid-value"),
        (mounts, [{"$patch": "delete"}], "invalid-value"),
    ):
        assert set(refusals(overriding(cluster, at(path, value)))) == {(id, f"slipway_overrides.{path}")}
    misspelt = overriding(cluster, at(mounts, [{"mountPath": "/dtaa", "$patch": "delete"}]))
    assert remarks(misspelt) == [("override-deletes-nothing", f"slipway_overrides.{mounts}")]


def test_a_namesake_is_changed_in_place_and_never_left_with_two_sources():
    _, volumes, mounts = WORKERS
    nfs = {"name": "home", "nfs": {"server": "files", "path": "/"}}
    variables = overriding(SLINKY, at(volumes, [nfs]), at(mounts, [{"mountPath": "/home", "readOnly": True}]))
    assert final(variables, volumes)[0] == nfs
    assert final(variables, mounts) == [
        {"name": "home", "mountPath": "/home", "readOnly": True},
        {"name": "data", "mountPath": "/data"},
    ]


def test_the_defaults_of_slinkys_sets_reach_sets_that_have_lists_of_ours():
    gone = {"mountPath": "/data", "$patch": "delete"}
    variables = overriding(SLINKY, at("nodesetDefaults.slurmd.volumeMounts", [SHM_MOUNT, gone]))
    assert [each["mountPath"] for each in final(variables, WORKERS[2])] == ["/home", "/dev/shm"]
    assert "$patch" not in str(desired(variables).files)
    assert remarks(variables) == []


@pytest.mark.parametrize("cluster", [SLINKY, sunk(SEVEN), sunk(EIGHT)], ids=["slinky", "sunk 7", "sunk 8"])
def test_the_operators_overrides_merge_too(cluster):
    ours, theirs = ({"key": key, "operator": "Exists"} for key in ("infra", "spot"))
    required = "operator.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms"
    zones = [{"matchExpressions": [{"key": "zone", "operator": "In", "values": [each]}]} for each in "ab"]
    overrides = merge(
        {"imagePullSecrets": [{"name": "more"}], "operator": {"tolerations": [theirs]}}, at(required, zones)
    )
    operator = {"tolerations": [ours], "node_selector": {"pool": "infra"}, "overrides": overrides}
    variables = {**cluster, "images": {"pull_secrets": ["ours"]}, "operator": operator}
    file = "operator-values.yaml"
    assert final(variables, "imagePullSecrets", file) == [{"name": "ours"}, {"name": "more"}]
    assert final(variables, "operator.tolerations", file) == [ours, theirs]
    terms = final(variables, required, file)
    assert [[each["key"] for each in term["matchExpressions"]] for term in terms] == [["pool", "zone"]] * 2
    operator["overrides"] = {"imagePullSecrets": None}
    assert refusals(variables) == [("values-trap", "slipway_operator.overrides.imagePullSecrets")]


def test_a_sunk_clusters_groups_and_mounts_merge():
    more = {"name": "gpu", "instanceType": "h100", "count": 2}
    layer = {
        "nodes": [{"name": "cpu", "count": 5}, more],
        "storage": {"additionalMounts": [{"path": "/scratch", "size": "1Ti"}]},
    }
    spec = final(overriding(SMALL, layer), "spec", "manifest.yaml")
    assert [(each["name"], each["count"]) for each in spec["nodes"]] == [("control", 1), ("cpu", 5), ("gpu", 2)]
    assert [each["path"] for each in spec["storage"]["additionalMounts"]] == ["/data", "/scratch"]


def test_a_list_of_plain_values_replaces_ours_and_names_what_it_drops():
    path = "compute.nodes.cpu.staticFeatures"
    variables = overriding(sunk(), at(path, ["ib"]))
    assert final(variables, path) == ["ib"]
    assert [each.reason[-10:] for each in checked(variables)[1] if each.id == "override-drops-items"] == ["lacks cpu."]
    assert remarks(overriding(sunk(), at(path, [REPLACE, "ib"]))) == []


def test_adopt_writes_only_the_items_that_no_setting_gives():
    values = copy.deepcopy(PLUGIN)
    values["nodesets"]["slinky"]["podSpec"]["volumes"].append(SHM)
    variables, findings = adopted(values)
    assert variables["overrides"]["nodesets"]["slinky"]["podSpec"]["volumes"] == [SHM]
    assert "nodesets" not in str([each for each in findings if each.id == "overrides-hide-settings"])
    later = merge(variables, {"storage": {"shared": [{"path": "/data", "claim": "data"}]}})
    volumes = files_of(later)["values.yaml"]["nodesets"]["slinky"]["podSpec"]["volumes"]
    assert [each["name"] for each in volumes] == ["home", "data", "shm"]


@pytest.mark.parametrize("format", [1, 2])
def test_an_adopted_list_that_lacks_an_item_of_ours_stays_as_it_runs(format):
    """The CA's volume has another name than ours. Format 1 had the running list whole, with no $patch."""
    values = copy.deepcopy(PLUGIN)
    running = values["loginsets"]["slinky"]
    running["login"]["volumeMounts"][1]["name"] = running["podSpec"]["volumes"][1]["name"] = "authority"
    variables, _ = adopted(values)
    if format == 1:
        del variables["adopted"]["format"]
        variables["overrides"]["loginsets"]["slinky"] = {key: running[key] for key in ("login", "podSpec")}
    again = files_of(variables)["values.yaml"]["loginsets"]["slinky"]
    assert again["podSpec"]["volumes"] == running["podSpec"]["volumes"]
    assert again["login"]["volumeMounts"] == running["login"]["volumeMounts"]


ITEM = st.fixed_dictionaries({"name": st.sampled_from("abcd")}, optional={"x": st.integers(0, 1), "y": st.just([1])})
ITEMS = st.lists(ITEM, max_size=4)


@given(ITEMS, ITEMS, st.sampled_from(["volumes", "containers"]))
def test_no_name_is_lost_and_any_list_can_be_reached(base, layer, name):
    before = copy.deepcopy((base, layer))
    merged = Merge().maps({name: base}, {name: layer})[name]
    assert {each["name"] for each in merged} == {each["name"] for each in (*base, *layer)}
    assert Merge().maps({name: base}, {name: layer_for(base, layer, name)}) == {name: layer}
    assert (base, layer) == before
