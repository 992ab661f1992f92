"""Adopting what a description renders gives a description that renders the same."""

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._model.comparison import without_nulls
from ansible_collections.slipway.slurm.plugins.module_utils._model.tree import merge
from ansible_collections.slipway.slurm.plugins.module_utils._model.version import Version
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.slinky.chart_defaults import chart_defaults
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from tests.support.adoption import SECOND_KEY, adopted, files_of
from tests.support.clusters import CERTIFICATE, PUBLIC_KEY
from tests.support.sunkcluster import CONTROL


def some(**optional):
    return st.fixed_dictionaries({}, optional={key: st.sampled_from(values) for key, values in optional.items()})


def groups(**optional):
    def named(entries):
        return [{"name": name, "count": count, **more} for name, (count, more) in zip("abc", entries, strict=False)]

    return st.lists(st.tuples(st.integers(0, 3), some(**optional)), min_size=1, max_size=3).map(named)


LDAP = {"uri": "ldaps://ldap.example.org", "base": "dc=example", "bind_dn": "cn=reader", "bind_password": "hunter2x"}
TOLERATIONS = [[{"key": "dedicated", "operator": "Exists"}]]
NODES = {
    "cpu": [2, "8", "2500m"],
    "memory": ["16Gi"],
    "gpus": [0, 4],
    "features": [["fast", "ib"]],
    "image": ["example.org/slurmd:25.11"],
    "node_selector": [{"pool": "hpc"}],
    "tolerations": TOLERATIONS,
    "conf": [{"Weight": 5}],
}
BY_HELM = {
    "partitions": [
        [{"name": "batch", "nodes": ["a"], "max_time": "1-00:00:00"}, {"name": "debug", "default": True}],
        [{"name": "all", "conf": {"PriorityTier": 2}}],
    ],
    "storage": [
        {"home": {"claim": "homes"}, "state": {"size": "8Gi", "storage_class": "fast"}},
        {"home": {"size": "1Ti", "path": "/users"}, "shared": [{"path": "/data", "claim": "d", "read_only": True}]},
    ],
    "slurm_conf": [{"MaxJobCount": 50000, "ClusterName": "other"}, {"ReturnToService": 1}, {"PrologFlags": ""}],
    "cgroup_conf": [{"ConstrainDevices": True}],
    "control_plane": [{"controller": {"cpu": 2, "memory": "4Gi"}, "node_selector": {"a": "b"}}],
    "upgrade": [{"max_unavailable": 2}, {"max_unavailable": "50%"}],
    "images": [{"registry": "example.org/mirror"}, {"pull_secrets": ["registry"], "controller": "example.org/c:1"}],
    "database": [{"backend": "external", "host": "db.example.org", "password": "hunter2y", "port": 3307}],
    "rest": [{"enabled": True, "replicas": 2}],
}
SCRIPT = {"10-a.sh": "#!/bin/sh\ntrue\n"}
S6 = [[{"name": "agent", "type": "longrun", "targets": ["compute", "login"], "script": "run", "timeout_up": 1000}]]
SLINKY = st.tuples(
    st.sampled_from(["1.1.2", "1.2.1"]),
    groups(**NODES, ssh=[True], runtime_class=["nvidia"]),
    some(
        **BY_HELM,
        scripts=[{"prolog": SCRIPT, "controller_epilog": SCRIPT}],
        identity=[{"ldap": LDAP, "ca": CERTIFICATE}, {"sssd_secret": "mine", "sudo_groups": ["admins"]}],
        monitoring=[{"metrics": True}],
        login=[
            {"enabled": True, "root_keys": [PUBLIC_KEY, SECOND_KEY], "replicas": 2, "name": "front"},
            {"groups": [{"name": "ml", "group_pods": True}], "service": {"type": "LoadBalancer"}},
        ],
        overrides=[{"nodesets": {"a": {"slurmd": {"env": [{"name": "A", "value": "b"}]}}}}],
    ),
)
SUNK = st.tuples(
    st.sampled_from(["6.10.0", "7.6.1", "8.0.0", "8.3.0"]),
    groups(**NODES, definitions=[["epyc"]], instance_type=["gd-8xh100ib-i128"]),
    some(
        **BY_HELM,
        scripts=[{"prolog": SCRIPT}],
        s6=S6,
        outside_coreweave=[True],
        scheduler=[{"enabled": True, "namespaces": ["ml"]}],
        identity=[{"ldap": LDAP, "sudo_groups": ["admins"]}, {"scim": {"url": "https://s.example.org", "token": "t"}}],
        login=[{"groups": ["users"], "resources": {"cpu": 2}}, {"service": {"type": "ClusterIP"}}],
    ),
)
SUNK_CLUSTER = st.tuples(
    st.sampled_from(["8.0.0", "8.3.0"]),
    groups().map(lambda found: [CONTROL, *({**each, "instance_type": "epyc"} for each in found)]),
    some(
        s6=S6,
        images=[{"cuda_version": "13.1"}, {"ubuntu_version": "22.04"}],
        storage=[{"home": {"size": "1Ti"}, "shared": [{"path": "/mnt/data", "size": "1Ti"}]}],
        slurm_conf=[{"MaxJobCount": 50000}],
        scheduler=[{"enabled": True}],
        login=[{"groups": ["users", {"name": "ops", "user_pods": False}], "resources": {"cpu": 2, "memory": "4Gi"}}],
        overrides=[{"future": {"field": 1}}],
    ),
)


def rendered(platform, drawn):
    version, nodes, more = drawn
    return files_of(
        {"platform": platform, "version": version, "name": "slurm", "namespace": "hpc", "nodes": nodes, **more}
    )


def with_chart_defaults(values, version):
    defaults = chart_defaults(Version.find(version))
    merged = without_nulls(merge(defaults, values))
    for section in ("nodeset", "loginset"):
        shared = merged.get(f"{section}Defaults", {})
        merged[f"{section}s"] = {key: merge(shared, each) for key, each in merged.get(f"{section}s", {}).items()}
    return merged


@settings(max_examples=40, phases=[Phase.generate])
@given(SLINKY)
def test_slinky(drawn):
    values = rendered("slinky", drawn)["values.yaml"]
    variables, _ = adopted(values, drawn[0])
    again = files_of(variables)["values.yaml"]
    assert with_chart_defaults(again, drawn[0]) == with_chart_defaults(values, drawn[0])
    assert [(each["name"], each["count"]) for each in variables["nodes"]] == [
        (each["name"], each["count"]) for each in drawn[1]
    ]


@settings(max_examples=40, phases=[Phase.generate])
@given(SUNK)
def test_sunk(drawn):
    values = rendered("sunk", drawn)["values.yaml"]
    variables, _ = adopted(values, drawn[0], "sunk")
    assert files_of(variables)["values.yaml"] == values


@settings(max_examples=15, phases=[Phase.generate])
@given(SUNK_CLUSTER)
def test_sunk_cluster(drawn):
    manifest = rendered("sunkcluster", drawn)["manifest.yaml"]
    variables, _ = adopted({}, drawn[0], "sunkcluster", objects=[manifest])
    assert files_of(variables)["manifest.yaml"] == manifest
    assert variables.get("overrides") == drawn[2].get("overrides")


@pytest.mark.parametrize(("platform", "version"), [("slinky", "1.2.1"), ("sunk", "7.6.1"), ("sunk", "8.3.0")])
def test_what_settings_can_say_comes_back_as_settings(platform, version):
    nodes = [{"name": "a", "count": 1, **{key: options[-1] for key, options in NODES.items()}}]
    more = {key: options[0] for key, options in BY_HELM.items()}
    variables, _ = adopted(rendered(platform, (version, nodes, more))["values.yaml"], version, platform)
    assert "overrides" not in variables
    assert variables["nodes"] == [{**nodes[0], "conf": {"Weight": "5"}}]
