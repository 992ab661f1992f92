"""What is refused without a cluster."""

import re
from pathlib import Path

import pytest
import yaml
from ansible_collections.slipway.slurm.plugins.module_utils._core.findings import blockers
from ansible_collections.slipway.slurm.plugins.module_utils._core.tree import leaves
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.sunk.platform import Sunk
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.clusters import CERTIFICATE, checked, refusals
from tests.support.sunk import EIGHT, LDAP, SCIM, SEVEN, SIX, Listed, sunk, values

CHECKOUT = Path(__file__).resolve().parents[3]
UNSUPPORTED, CONFLICT, INVALID = "unsupported-setting", "conflicting-settings", "invalid-value"
TERM = {"matchExpressions": [{"key": "pool", "operator": "Exists"}]}


def group(**settings):
    return {"nodes": [{"name": "cpu", "count": 1, **settings}]}


def requiring(*terms):
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": list(terms)}}}


@pytest.mark.parametrize(
    ("version", "sections", "id", "path"),
    [
        ("5.7.0", {}, "unsupported-version", "version"),
        ("9.0.0", {}, "unsupported-version", "version"),
        (EIGHT, {"operator": {"version": "8.2.0"}}, "version-skew", "operator.version"),
        (EIGHT, {"control_plane": {"protocol_version": "24.11"}}, INVALID, "control_plane.protocol_version"),
        ("6.5.0", group(definitions=["gb300-4x"]), UNSUPPORTED, "nodes[0].definitions"),
        ("6.5.0", {"identity": SCIM}, UNSUPPORTED, "identity.scim"),
        ("6.5.0", {"monitoring": {"mysql_exporter": True}}, UNSUPPORTED, "monitoring"),
        (EIGHT, group(definitions=["cpu"]), CONFLICT, "nodes[0].definitions"),
        (EIGHT, group(affinity=requiring(TERM, TERM)), UNSUPPORTED, "nodes[0].affinity"),
        (EIGHT, group(affinity={"podAntiAffinity": {}}), UNSUPPORTED, "nodes[0].affinity"),
        (EIGHT, group(affinity=requiring(TERM), node_selector={"pool": "a"}), CONFLICT, "nodes[0].node_selector"),
        (EIGHT, group(name="n" * 52), "name-too-long", "nodes[0].name"),
        (
            EIGHT,
            {"nodes": [{"name": "a", "count": 1, "ssh": True}, {"name": "b", "count": 1, "ssh": False}]},
            CONFLICT,
            "nodes[1].ssh",
        ),
        (EIGHT, {"partitions": ["auto"]}, "reserved-name", "partitions[0].name"),
        (EIGHT, {"slurm_conf": {"JobContainerType": "x"}}, UNSUPPORTED, "slurm_conf.JobContainerType"),
        (EIGHT, {"monitoring": {"job_dashboard": "https://a/#b"}}, INVALID, "monitoring.job_dashboard"),
        (EIGHT, {"monitoring": {"scrape": "prometheus"}}, UNSUPPORTED, "monitoring.scrape"),
        (EIGHT, {"scripts": {"prolog": {"a.py": "#!/bin/python3"}}}, INVALID, "scripts.prolog.a.py"),
        (EIGHT, {"keys": {"slurm": "secret"}}, UNSUPPORTED, "keys.slurm"),
        (EIGHT, {"database": {"backend": "bitnami"}}, UNSUPPORTED, "database.backend"),
        (EIGHT, {"database": {"backend": "slurmdbd", "host": "a"}}, UNSUPPORTED, "database.backend"),
        (SEVEN, {"database": {"backend": "cwdb"}}, UNSUPPORTED, "database.backend"),
        (SIX, {"database": {"backend": "moco"}}, UNSUPPORTED, "database.backend"),
        (EIGHT, {"database": {"replicas": 2}}, INVALID, "database.replicas"),
        (EIGHT, {"database": {"password": "moco-would-undo-it"}}, UNSUPPORTED, "database.password"),
        (EIGHT, {"database": {"conf": {"storagehost": "a"}}}, CONFLICT, "database.conf.storagehost"),
        (EIGHT, {"identity": {"ldap": LDAP, "provider": "sssd"}}, UNSUPPORTED, "identity.provider"),
        (SEVEN, {"identity": {**SCIM, "provider": "sssd"}}, CONFLICT, "identity.provider"),
        (EIGHT, {"identity": {"scim": {"token": "secret"}}}, "missing-setting", "identity.scim.url"),
        (EIGHT, {"identity": {"ldap": LDAP, "ca": CERTIFICATE}}, UNSUPPORTED, "identity.ca"),
        (EIGHT, {"identity": {"ldap": {**LDAP, "uri": "ldap://a,ldaps://b"}}}, CONFLICT, "identity.ldap.uri"),
        (EIGHT, {"login": {"replicas": 2}}, UNSUPPORTED, "login.replicas"),
        (EIGHT, {"login": {"sshd_config": "Match User a"}}, UNSUPPORTED, "login.sshd_config"),
        (SEVEN, {"login": {"groups": ["a"], "sshd_config": "allowgroups b"}}, CONFLICT, "login.sshd_config"),
        (SEVEN, {"login": {"service": {"labels": {"a": "%s"}}}}, UNSUPPORTED, "login.service.labels.a"),
        (
            SEVEN,
            {"login": {"groups": ["a", {"name": "b", "group_pods": False}]}},
            CONFLICT,
            "login.groups[1].group_pods",
        ),
        (
            EIGHT,
            {"login": {"service": {"type": "NodePort", "source_ranges": ["192.0.2.0/24"]}}},
            CONFLICT,
            "login.service.type",
        ),
    ],
)
def test_refused(version, sections, id, path):
    assert set(refusals(sunk(version, **sections))) == {(id, f"slipway_{path}")}


def nested(path, value):
    for key in reversed(path):
        value = {key: value}
    return value


@pytest.mark.parametrize(
    ("version", "path", "value", "id"),
    [
        (EIGHT, "moco", {"enabled": True}, "values-trap"),
        (EIGHT, "login.replicas", 2, "values-trap"),
        (EIGHT, "nsscache.cronJobSchedule", "* * * * *", "values-trap"),
        (EIGHT, "slurmConfig.JobContainerType", "job_container/tmpfs", "values-trap"),
        (EIGHT, "compute.s6.setup", {"type": "oneshot"}, "values-trap"),
        (SEVEN, "login.groups", [], "values-trap"),
        (EIGHT, "accounting.database", {"backend": ""}, "values-trap"),
        (SEVEN, "mysql.enabled", True, "values-trap"),
        (SEVEN, "sssdContainer.enabled", True, "values-trap"),
        (EIGHT, "compute", None, "values-trap"),
        (EIGHT, "compute.nodes.more", {"enabled": True}, "values-trap"),
        (EIGHT, "compute.nodes.cpu.replicas", "3", "values-trap"),
        (EIGHT, "compute.nodes.cpu.nodeSelector", {"a": "b"}, "values-trap"),
        (EIGHT, "rest.enabled", "false", "values-trap"),
        (EIGHT, "munge.resources.limits.memory", "2GB", "values-trap"),
        (EIGHT, "sheduler", {}, "unknown-key"),
        (EIGHT, "nsscache.nsscacheConfig.default.scim_auth_token", "Mk-secret", "secret-in-values"),
        (SEVEN, "mysql.auth.rootPassword", "Mk-secret", "secret-in-values"),
        (SEVEN, "login.env", [{"name": "HF_TOKEN", "value": "Mk-secret"}], "secret-in-values"),
        (SEVEN, "directoryService.directories", [{"a": "ldap_default_authtok = Mk-secret"}], "secret-in-values"),
    ],
)
def test_overrides_refused(version, path, value, id):
    (finding,) = blockers(checked(sunk(version, overrides=nested(path.split("."), value)))[1])
    assert (finding.id, finding.path.partition("[")[0]) == (id, f"slipway_overrides.{path}")
    assert "Mk-" not in str(finding)


def test_overrides_that_are_sound_are_merged_last_and_guarded():
    overrides = {
        "compute": {"nodes": {"more": {"enabled": True, "replicas": 3, "automountServiceAccountToken": True}}},
        "login": {"sshdConfig": {"PermitEmptyPasswords": "no"}},
        "partitions": {"auto": {"enabled": True}},
    }
    description, findings = checked(sunk(overrides=overrides))
    built = Sunk().desired(description, Listed())
    assert not blockers(findings)
    assert {each.name: each.count for each in built.workers} == {"cpu": 2, "more": 3}
    assert sorted(built.partitions) == ["all", "cpu", "more"]


FULL = {"identity": SCIM, "login": {"groups": ["staff"]}, "scheduler": {"enabled": True}, **group(gpus=1)}
PATHS = [
    (version, path[:length])
    for version in (SEVEN, EIGHT)
    for path, _ in leaves(values(version, **FULL))
    for length in range(1, len(path) + 1)
]


@settings(max_examples=600)
@given(st.sampled_from(sorted(set(PATHS))), st.sampled_from([None, "x", 7, True, [], [1], {}, {"a": 1}]))
def test_any_override_is_refused_or_builds(place, value):
    version, path = place
    description, findings = checked(sunk(version, **FULL, overrides=nested(path, value)))
    if not blockers(findings):
        built = Sunk().desired(description, Listed())
        assert all(isinstance(each.count, int) for each in built.workers)


def descriptions():
    inventory = yaml.safe_load((CHECKOUT / "inventories/sunk/hosts.yml").read_text())
    yield from inventory["slurm_clusters"]["hosts"].values()
    for example in re.findall(r"```yaml\n(.*?)```", (CHECKOUT / "docs/sunk.md").read_text(), re.DOTALL):
        yield {f"slipway_{key}": value for key, value in sunk().items()} | yaml.safe_load(example)


@pytest.mark.parametrize("variables", list(descriptions()))
def test_the_examples_are_valid(variables):
    text = re.sub(r"\{\{ (\w+) }}", r"\1", yaml.safe_dump(variables, width=999))
    assert refusals({key.removeprefix("slipway_"): value for key, value in yaml.safe_load(text).items()}) == []
