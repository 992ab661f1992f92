"""Descriptions as people type them."""

import json

import pytest
import yaml
from ansible_collections.slipway.slurm.plugins.module_utils._config.description.cluster import DESCRIPTION
from ansible_collections.slipway.slurm.plugins.module_utils._config.description.reading import read_description
from ansible_collections.slipway.slurm.plugins.module_utils._config.schema.containers import declared
from ansible_collections.slipway.slurm.plugins.module_utils._core.findings import blockers
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.registry import PLATFORMS
from hypothesis import given, settings
from hypothesis import strategies as st

from scripts.samples import samples
from tests.support.clusters import SLINKY, checked, refusals
from tests.support.settings import with_setting


def typed(text):
    return {**SLINKY, **yaml.safe_load(text)}


@pytest.mark.parametrize(
    ("loose", "clean"),
    [
        (
            "images: {ubuntu_version: 24.10, slurm_version: 26.05}",
            "images: {ubuntu_version: '24.10', slurm_version: '26.05'}",
        ),
        ("version: v1.2.1", "version: '1.2.1'"),
        ("operator: {manage: 'no'}", "operator: {manage: false}"),
        ("{login: , storage: {home: }, namespace: '', partitions: []}", "{}"),
        ("nodes: [{name: cpu, count: '2', cpu: 2.5}]", "nodes: [{name: cpu, count: 2, cpu: '2.5'}]"),
        ("login: {groups: 'a, b'}", "login: {groups: [{name: a}, {name: b}]}"),
        ("login: {service: {type: nodeport}}", "login: {service: {type: NodePort}}"),
        ("allow: 'a,b'", "allow: [a, b]"),
        (
            "slurm_conf: {UsePAM: yes, MaxJobId: 2000000, GresTypes: [x, y], WaitTime: 0}",
            "slurm_conf: {UsePAM: 'YES', MaxJobId: '2000000', GresTypes: 'x,y', WaitTime: '0'}",
        ),
        ('scripts: {prolog: {a: "\\uFEFF#!/bin/sh\\r\\ntrue\\r\\n"}}', 'scripts: {prolog: {a: "#!/bin/sh\\ntrue\\n"}}'),
        (
            "nodes: [&cpu {name: a, count: 1}, {<<: *cpu, name: b}]",
            "nodes: [{name: a, count: 1}, {name: b, count: 1}]",
        ),
    ],
)
def test_a_loose_spelling_means_the_same(loose, clean):
    assert checked(typed(loose)) == checked(typed(clean))
    assert refusals(typed(loose)) == []


@pytest.mark.parametrize(
    ("text", "id", "path"),
    [
        ("version: latest", "invalid-value", "slipway_version"),
        ("version: 1.2", "invalid-value", "slipway_version"),
        ("version: ", "missing-setting", "slipway_version"),
        ("platform: slinkie", "invalid-value", "slipway_platform"),
        ("name: Research_1", "invalid-value", "slipway_name"),
        ("nodes: {cpu: 2}", "invalid-value", "slipway_nodes"),
        ("nodes: [{name: cpu}]", "missing-setting", "slipway_nodes[0].count"),
        ("nodes: [{name: cpu, count: -1}]", "invalid-value", "slipway_nodes[0].count"),
        ("nodes: [{name: cpu, count: yes}]", "invalid-value", "slipway_nodes[0].count"),
        ("nodes: [{name: no, count: 1}]", "ambiguous-value", "slipway_nodes[0].name"),
        ("nodes: [{name: cpu, count: 1, memory: 120}]", "invalid-value", "slipway_nodes[0].memory"),
        ("nodes: [{name: cpu, count: 1, memory: 512m}]", "invalid-value", "slipway_nodes[0].memory"),
        ("nodes: [{name: a, count: 1}, {name: a, count: 1}]", "duplicate", "slipway_nodes[1].name"),
        ("nodes: [{name: all, count: 1}]", "reserved-name", "slipway_nodes[0].name"),
        ("nodes: [{name: a, count: 1, gpu_type: h100}]", "missing-setting", "slipway_nodes[0].gpus"),
        ("nodes: [{name: a, count: 1, conf: {gres: 'gpu:1'}}]", "conflicting-settings", "slipway_nodes[0].conf.gres"),
        (
            "nodes: [{name: a, count: 1, node_selector: {gpu: true}}]",
            "ambiguous-value",
            "slipway_nodes[0].node_selector.gpu",
        ),
        ("partitions:\n- name: a\n  max_time: 12:00:00", "ambiguous-value", "slipway_partitions[0].max_time"),
        ("partitions: [{name: a, conf: {Qos: 'x Default=YES'}}]", "invalid-value", "slipway_partitions[0].conf.Qos"),
        (
            "partitions: [{name: a, default: yes}, {name: b, default: yes}]",
            "conflicting-settings",
            "slipway_partitions",
        ),
        ('slurm_conf: {A: "1\\nSlurmUser=root"}', "invalid-value", "slipway_slurm_conf.A"),
        ("slurm_conf: {A: 'x#y'}", "invalid-value", "slipway_slurm_conf.A"),
        ("slurm_conf: {KillWait: 1, KILLWAIT: 2}", "duplicate", "slipway_slurm_conf.KILLWAIT"),
        ("scripts: {prolog: {a: 'echo'}}", "invalid-value", "slipway_scripts.prolog.a"),
        ("storage: {shared: [{path: /data}]}", "missing-setting", "slipway_storage.shared[0].size"),
        ("storage: {shared: [{path: /a/../b, size: 1Gi}]}", "invalid-value", "slipway_storage.shared[0].path"),
        ("database: {backend: mariadb, password: 012345}", "ambiguous-value", "slipway_database.password"),
        ("database: {backend: mariadb, password: 'a#b'}", "unusable-password", "slipway_database.password"),
        (
            "database: {backend: mariadb, password: a, password_secret: b}",
            "conflicting-settings",
            "slipway_database.password_secret",
        ),
        ("database: {backend: external, password: a}", "missing-setting", "slipway_database.host"),
        ("login: {groups: ['a,b']}", "invalid-value", "slipway_login.groups[0].name"),
        (
            "identity: {ldap: {uri: 'ldap://a', base: b, start_tls: no}}",
            "cleartext-ldap",
            "slipway_identity.ldap.start_tls",
        ),
        (
            "identity: {ldap: {uri: 'ldaps://a', base: b, bind_dn: c}}",
            "missing-setting",
            "slipway_identity.ldap.bind_password",
        ),
    ],
)
def test_a_mistake_gives_one_finding_at_its_path(text, id, path):
    assert refusals(typed(text)) == [(id, path)]


@pytest.mark.parametrize(
    ("range", "id"), [("10.1", "invalid-value"), ("10.0.0.0/33", "invalid-value"), ("10.0.0.1/8", "ambiguous-value")]
)
def test_a_bad_source_range_is_refused(range, id):
    login = {"service": {"type": "LoadBalancer", "source_ranges": ["2001:db8::/32", range]}}
    assert refusals({**SLINKY, "login": login}) == [(id, "slipway_login.service.source_ranges[1]")]


def test_an_unknown_key_names_the_nearest():
    (finding,) = blockers(checked(typed("nodes: [{name: a, count: 1, memroy: 1Gi}]"))[1])
    assert (finding.path, finding.fix) == (
        "slipway_nodes[0].memroy",
        "Remove it, or write 'memory', the nearest known key.",
    )


@pytest.mark.parametrize(
    "text",
    [
        "login: {root_keys: '-----BEGIN OPENSSH PRIVATE KEY----- marker'}",
        "charts: {repository: 'https://me:marker@example.org/charts'}",
        "database: marker",
        "database: {backend: mariadb, password_secret: 'S3cret!marker'}",
        "database: {backend: mariadb, password: [marker]}",
    ],
)
def test_a_secret_in_the_wrong_place_is_not_quoted_back(text):
    found = blockers(checked(typed(text))[1])
    assert found
    assert "marker" not in repr(found)


def test_a_fleets_defaults_lie_under_the_hosts_own_and_an_empty_section_hides_none():
    defaults = {"login": {"replicas": 2, "service": {"type": "NodePort"}}, "storage": {"storage_class": "fast"}}
    description, _ = checked(
        {**SLINKY, "defaults": defaults, "login": {"replicas": 3, "service": None}, "storage": None}
    )
    assert (description.login.replicas, description.login.service.type) == (3, "NodePort")
    assert description.storage.storage_class == "fast"


def test_overrides_past_the_limit_are_refused():
    deep = {}
    for _ in range(60):
        deep = {"a": deep}
    assert refusals({**SLINKY, "overrides": deep}) == [("invalid-value", "slipway_overrides")]


def test_a_stored_description_reads_back_the_same_and_holds_no_credential():
    text = "{database: {backend: mariadb, password: marker}, login: {groups: [x]}, overrides: {asciiArt: }}"
    description, _ = checked(typed(text))
    stored = json.dumps(DESCRIPTION.dump(description))
    again, findings = read_description(json.loads(stored))
    assert "marker" not in stored
    assert (json.dumps(DESCRIPTION.dump(again)), findings) == (stored, [])
    assert (again.login, again.overrides) == (description.login, {"asciiArt": None})


KEYS = [key for key, _ in declared(DESCRIPTION)]
WORDS = st.sampled_from(["name", "enabled", "nodesets", "cpu", "controller", "partitions", "login", "compute", "x"])
ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8) | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=2),
    max_leaves=5,
)


@pytest.mark.parametrize("sample", [each for platform in PLATFORMS for each in list(samples(platform))[:2]])
@settings(max_examples=20)
@given(data=st.data())
def test_any_value_anywhere_gives_findings_and_never_an_exception(sample, data):
    for key in ("overrides", *data.draw(st.lists(st.sampled_from(KEYS), max_size=8))):
        _, findings = checked(with_setting(sample, key, data.draw(ANYTHING)))
        assert all(finding.path and finding.reason and finding.fix for finding in findings)
