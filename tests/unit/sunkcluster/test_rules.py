"""Each rule of SunkCluster's reference refuses, and names the setting."""

import re

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._core.tree import merge
from ansible_collections.slipway.slurm.plugins.module_utils._core.version import Version
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.coreweave.versions import SLURM_BUILDS
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.sunkcluster import shapes
from hypothesis import given
from hypothesis import strategies as st

from tests.support.clusters import refusals
from tests.support.sunkcluster import CONTROL, CPU, SMALL

SCRIPT = {"name": "a", "type": "oneshot", "targets": ["compute"], "script": "true", "timeout_up": 1000}


def node(**more):
    return {"nodes": [CONTROL, {**CPU, **more}]}


def s6(*others, **more):
    return {"s6": [{**SCRIPT, **more}, *others]}


def mounts(*entries):
    return {"storage": {"shared": list(entries)}}


RULES = {
    "sunkVersion is required": ({"version": None}, "missing-setting", "version"),
    "self-service starts with 8.0": ({"version": "7.6.1"}, "unsupported-version", "version"),
    "a newer release needs its build": ({"version": "8.9.0"}, "unknown-version", "version"),
    "and the whole of it": ({"version": "8.9.0", "images": {"slurm_version": "25.11"}}, "unknown-version", "version"),
    "the versions are a pair": (
        {"images": {"slurm_version": "25.11.8-coreweave.1"}},
        "slurm-version-mismatch",
        "images.slurm_version",
    ),
    "cudaVersion": ({"images": {"cuda_version": "12.8"}}, "unlisted-value", "images.cuda_version"),
    "ubuntuVersion": ({"images": {"ubuntu_version": "20.04"}}, "unlisted-value", "images.ubuntu_version"),
    "no nodes": ({"nodes": []}, "no-control-plane", "nodes"),
    "no control plane": ({"nodes": [CPU]}, "no-control-plane", "nodes"),
    "an empty control plane": ({"nodes": [{**CONTROL, "count": 0}]}, "no-control-plane", "nodes"),
    "node name is required": (node(name=None), "missing-setting", "nodes[1].name"),
    "node name is unique": (node(name="control"), "duplicate", "nodes[1].name"),
    "node name pattern": (node(name="Big_one"), "invalid-value", "nodes[1].name"),
    "node name's end": (node(name="gpu-"), "invalid-value", "nodes[1].name"),
    "node name length": (node(name="a" * 64), "invalid-value", "nodes[1].name"),
    "instanceType is required": (node(instance_type=None), "missing-setting", "nodes[1].instance_type"),
    "instanceType is listed": (node(instance_type="h1000"), "unlisted-value", "nodes[1].instance_type"),
    "count is required": (node(count=None), "missing-setting", "nodes[1].count"),
    "count is 0 or more": (node(count=-1), "invalid-value", "nodes[1].count"),
    "controlPlane is a boolean": (node(control_plane="maybe"), "invalid-value", "nodes[1].control_plane"),
    "volume path is required": (mounts({"size": "1Ti"}), "missing-setting", "storage.shared[0].path"),
    "volume size is required": (mounts({"path": "/d"}), "missing-setting", "storage.shared[0].size"),
    "volume size is a quantity": ({"storage": {"home": {"size": "2TB"}}}, "invalid-value", "storage.home.size"),
    "one volume to a path": (mounts({"path": "/mnt/home/", "size": "1Ti"}), "duplicate", "storage.shared[0].path"),
    "group name is required": ({"login": {"groups": [{"name": ""}]}}, "missing-setting", "login.groups[0].name"),
    "group name is the key": ({"login": {"groups": ["a", "a"]}}, "duplicate", "login.groups[1].name"),
    "cpu is a quantity": ({"login": {"resources": {"cpu": "many"}}}, "invalid-value", "login.resources.cpu"),
    "memory is a quantity": ({"login": {"resources": {"memory": "8GB"}}}, "invalid-value", "login.resources.memory"),
    "annotations are text": (
        {"login": {"service": {"annotations": {"a": ["b"]}}}},
        "invalid-value",
        "login.service.annotations.a",
    ),
    "slurmConfig is text": ({"slurm_conf": {"A": {"b": 1}}}, "invalid-value", "slurm_conf.A"),
    "s6 name is required": (s6(name=None), "missing-setting", "s6[0].name"),
    "s6 name is unique": (s6(SCRIPT), "duplicate", "s6[1].name"),
    "s6 type is required": (s6(type=None), "missing-setting", "s6[0].type"),
    "s6 type": (s6(type="bundle"), "invalid-value", "s6[0].type"),
    "s6 targets are required": (s6(targets=None), "missing-setting", "s6[0].targets"),
    "s6 has a target": (s6(targets=[]), "missing-setting", "s6[0].targets"),
    "s6 targets": (s6(targets=["compute", "controller"]), "invalid-value", "s6[0].targets[1]"),
    "script or packages": (s6(script=None), "missing-setting", "s6[0].script"),
    "not both": (s6(packages=["jq"]), "conflicting-settings", "s6[0].packages"),
    "packages need a oneshot": (
        s6(script=None, packages="jq", type="longrun"),
        "conflicting-settings",
        "s6[0].packages",
    ),
    "packages are names": (s6(script=None, packages="jq;id"), "invalid-value", "s6[0].packages"),
    "a oneshot script needs timeoutUp": (s6(timeout_up=None), "missing-setting", "s6[0].timeout_up"),
    "a longrun needs a timeout": (s6(type="longrun", timeout_up=None), "missing-setting", "s6[0].timeout_up"),
    "timeoutDown needs a longrun": (s6(timeout_down=1), "conflicting-settings", "s6[0].timeout_down"),
    "depends names a service": (s6(depends="b"), "s6-unknown-dependency", "s6[0].depends"),
    "on the same pods": (
        s6({**SCRIPT, "name": "b", "targets": "login"}, depends="b"),
        "s6-unknown-dependency",
        "s6[0].depends",
    ),
    "no service needs itself": (s6(depends="a"), "s6-cycle", "s6"),
    "no cycle": (s6({**SCRIPT, "name": "b", "depends": "a"}, depends="b"), "s6-cycle", "s6"),
    "the database is CWDB": ({"database": {"backend": "moco"}}, "unsupported-setting", "database.backend"),
    "no charts": ({"delivery": "argocd"}, "unsupported-setting", "delivery"),
    "overrides keep the versions": (
        {"overrides": {"sunkVersion": "8.1.0"}},
        "conflicting-settings",
        "overrides.sunkVersion",
    ),
    "overrides keep the control plane": ({"overrides": {"nodes": None}}, "no-control-plane", "overrides.nodes"),
    "overrides of another type": ({"overrides": {"login": 3}}, "invalid-value", "overrides.login"),
    "overrides keep s6's rules": (
        {"overrides": {"s6": [{"name": "a", "type": "oneshot", "targets": ["login"], "script": "x"}]}},
        "missing-setting",
        "overrides.s6[0].timeout_up",
    ),
}


@pytest.mark.parametrize(("change", "id", "path"), RULES.values(), ids=RULES)
def test_refused(change, id, path):
    assert refusals(merge(SMALL, change)) == [(id, f"slipway_{path}")]


@pytest.mark.parametrize(
    "change",
    [
        node(count=0),
        node(name="a" * 63),
        s6(type="longrun", timeout_up=None, timeout_down=1),
        s6(script=None, timeout_up=None, packages="jq=1.7-3 g++"),
    ],
)
def test_the_edges_of_the_rules_pass(change):
    assert refusals(merge(SMALL, change)) == []


def test_the_tables_are_the_vendors(shared):
    page = (shared / "spec" / "sunkcluster-reference.txt").read_text()
    listed = page.partition("accepts one of the following values:")[2].partition("StorageConfig")[0].split()
    assert [each for each in shapes.INSTANCE_TYPES if each not in shapes.REFERENCE.lacks_types] == listed
    rows = re.findall(r"\| ([0-9][0-9., ]+) \| (2[0-9]\.\S+) ", (shared / "facts" / "sunk.md").read_text())
    table = {Version.find(each): f"v{build}" for releases, build in rows for each in releases.split(",")}
    assert {version: build for version, build in table.items() if version >= (6,)} == SLURM_BUILDS


@given(st.lists(st.sets(st.integers(0, 4), max_size=2), min_size=5, max_size=5))
def test_a_cycle_is_found_exactly_when_no_order_exists(needs):
    started = set()
    for _ in needs:
        started |= {index for index, wanted in enumerate(needs) if wanted <= started}
    services = [{**SCRIPT, "name": f"s{n}", "depends": [f"s{m}" for m in wanted]} for n, wanted in enumerate(needs)]
    assert refusals({**SMALL, "s6": services}) == ([] if len(started) == 5 else [("s6-cycle", "slipway_s6")])
