"""What render writes for Argo CD."""

import pytest
import yaml

from tests.support.clusters import SLINKY, desired, refusals
from tests.support.modules import MARKER, ids, ok, run_module

ARGO = {**SLINKY, "delivery": "argocd"}
SUNK = {**ARGO, "platform": "sunk", "version": "8.0.0"}


def render(variables):
    return run_module("render", {"description": variables})


def files(variables):
    written = ok(render(variables))["_files_to_write"]
    return {each["path"].rpartition("/")[2]: list(yaml.safe_load_all(each["content"])) for each in written}


def wave(obj):
    return int(obj["metadata"]["annotations"]["argocd.argoproj.io/sync-wave"])


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        (ARGO, [("slurm-operator-crds", 0, False), ("slurm-operator", 1, True), ("hpc-slurm", 2, True)]),
        (SUNK, [("sunk", 0, False), ("hpc-slurm", 2, True)]),
        ({**ARGO, "operator": {"manage": False}, "argocd": {"application": "mine"}}, [("mine", 2, True)]),
    ],
)
def test_waves_and_what_is_never_pruned(variables, expected):
    apps = files(variables)["applications.yaml"]
    assert [
        (it["metadata"]["name"], wave(it), it["spec"]["syncPolicy"]["automated"]["prune"]) for it in apps
    ] == expected
    assert not any("finalizers" in app["metadata"] for app in apps)


def test_the_source_is_the_release_with_its_nulls():
    variables = {**SUNK, "outside_coreweave": True, "argocd": {"destination": "lab", "project": "hpc"}}
    spec = files(variables)["applications.yaml"][0]["spec"]
    values = yaml.safe_load(spec["source"].pop("helm")["values"])
    assert values == desired(variables).files["operator-values.yaml"]
    assert values["operator"]["affinity"] is None
    assert spec["source"] == {"repoURL": "sunk.cwcr.io/charts", "chart": "sunk", "targetRevision": "8.0.0"}
    assert (spec["destination"], spec["project"]) == ({"name": "lab", "namespace": "sunk"}, "hpc")


def test_the_webhooks_ca_is_pinned():
    spec = files(ARGO)["applications.yaml"][1]["spec"]
    hook = {"group": "admissionregistration.k8s.io", "name": "slurm-operator-webhook"}
    hook["jqPathExpressions"] = [".webhooks[]?.clientConfig.caBundle"]
    assert spec["ignoreDifferences"] == [
        {"kind": "Secret", "name": "slurm-operator-webhook-ca", "jsonPointers": ["/data"]},
        {**hook, "kind": "ValidatingWebhookConfiguration"},
        {**hook, "kind": "MutatingWebhookConfiguration"},
    ]
    assert "RespectIgnoreDifferences=true" in spec["syncPolicy"]["syncOptions"]


def test_the_database_comes_before_the_cluster_and_a_home_claim_with_it():
    objects = files({**ARGO, "database": {"backend": "mariadb"}, "storage": {"home": {"size": "1Ti"}}})["objects.yaml"]
    waves = {each["metadata"]["name"]: wave(each) for each in objects}
    assert waves == {"hpc-home": 2, "hpc-mariadb-data": 1, "hpc-mariadb": 1}


@pytest.mark.parametrize("base", [ARGO, SUNK])
def test_no_credential_is_written(base):
    ldap = {"uri": "ldaps://ldap.test", "base": "dc=test", "bind_dn": "cn=reader", "bind_password": MARKER}
    secrets = {"identity": {"ldap": ldap}, "keys": {"jwt": MARKER}, "charts": {"username": "me", "password": MARKER}}
    database = {"backend": "external", "host": "db", "password": MARKER}
    result = ok(render({**base, **secrets, "database": database, "allow": ["database-unverified"]}))
    assert "MARKER" not in str(result)
    assert "argocd/slipway-repository-" in str(result["findings"])


@pytest.mark.parametrize(
    "overrides",
    [
        {"exporter": {"auth": {"rootPassword": "x"}}},
        {"env": [{"name": "API_TOKEN", "value": "x"}]},
        {"a": f"b {MARKER}"},
    ],
)
def test_a_credential_in_overrides_is_refused(overrides):
    result = render({**ARGO, "keys": {"jwt": MARKER}, "operator": {"overrides": {"operator": overrides}}})
    assert ids(result) == ["secret-in-values"]
    assert "MARKER" not in str(result)


def test_a_chart_that_argo_cd_cannot_fetch_is_refused():
    assert ids(render({**ARGO, "charts": {"cluster": "charts/slurm"}})) == ["unsupported-setting"]


@pytest.mark.parametrize("base", [ARGO, SUNK])
def test_the_section_needs_its_delivery(base):
    variables = {**base, "delivery": "helm", "argocd": {"project": "hpc"}}
    assert refusals(variables) == [("unsupported-setting", "slipway_argocd")]
