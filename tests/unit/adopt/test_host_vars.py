"""What is written: no credential, text that stays text, and the plugin's fields."""

from inspect import signature

import pytest
import yaml
from ansible.parsing.dataloader import DataLoader
from ansible.template import Templar
from ansible_collections.slipway.slurm.plugins.module_utils._features.adopt.host_vars import inventory_files
from ansible_collections.slipway.slurm.plugins.module_utils._features.adopt.redaction import Redactor
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.slinky.plugin_fields import FIELDS

from tests.support.adoption import files_of
from tests.support.clusters import PUBLIC_KEY
from tests.support.modules import ids, ok, run_module

SECRET = "Zq81-hidden"
EVERY_FIELD = {
    "chart_version": "1.1.2",
    "install_crds": "false",
    "install_operator": True,
    "cluster_namespace": "physics",
    "worker_replicas": "0",
    "worker_cpu": 8,
    "worker_memory": "32Gi",
    "worker_gpus": 4,
    "storage_class": "fast",
    "login_service_type": "NodePort",
    "login_ssh_public_key": PUBLIC_KEY,
    "accounting_enabled": "yes",
    "accounting_db_secret": "db",
    "ldap_ca_secret": "ca",
    "sssd_secret": "directory",
    "home_pvc": "homes",
}


def as_ansible_reads(tmp_path, variables, **defined):
    (path := tmp_path / "host.yml").write_text(inventory_files("h", variables)["host_vars/h.yml"])
    loader = DataLoader()
    # Before ansible-core 2.19 every file is trusted.
    trust = (
        {"trusted_as_template": True} if "trusted_as_template" in signature(loader.load_from_file).parameters else {}
    )
    return Templar(loader, defined).template(loader.load_from_file(str(path), **trust))


@pytest.mark.parametrize(
    "values",
    [
        {"env": [{"name": "DB_PASSWORD", "value": SECRET}]},
        {"env": [{"name": "AWS_SECRET_ACCESS_KEY", "value": SECRET}]},
        {"extraObjects": [{"kind": "Secret", "stringData": {"anything": SECRET}}]},
        {"extraConfMap": {"StoragePass": SECRET}},
        {"user": {"password": SECRET}},
        {"args": ["--token", SECRET]},
        {"script": f"#!/bin/sh\nexport API_TOKEN='{SECRET}'\n"},
        {"script": f"curl -H 'Authorization: Bearer {SECRET}'"},
        {"additionalConfig": f"ldap_default_authtok = {SECRET}"},
        {"JobCompLoc": f"https://elastic:{SECRET}@example.org"},
        {"JobCompLoc": f"https://example.org/hook?sig={SECRET}"},
        {"JobCompHost": f"slurm:{SECRET}@db.example.org"},
        {"note": "it is held-in-a-secret"},
    ],
)
def test_a_credential_becomes_a_variable_that_gives_it_back(tmp_path, values):
    redactor = Redactor("h", ["held-in-a-secret"])
    written = redactor.redacted({"overrides": values})
    text = "".join(inventory_files("h", written).values())
    assert SECRET not in text
    assert "held-in-a-secret" not in text
    ((name, place),) = redactor.places.items()
    value = {"overrides": values}
    for key in place.split("."):
        value = value[int(key) if isinstance(value, list) else key]
    assert as_ansible_reads(tmp_path, written, **{name: value}) == {"slipway_overrides": values}


def test_references_and_plain_words_are_no_credentials():
    values = {
        "password_secret": {"name": "slurm", "key": "password"},
        "existingSecret": "slurm",
        "automountServiceAccountToken": False,
        "nsswitchConfig": {"passwd": ["files", "cache"]},
        "script": "login --password=$PASSWORD\nPasswordAuthentication no\ntoken=/etc/token",
    }
    assert Redactor("h", ["slurm"]).redacted(values) == values


@pytest.mark.parametrize(
    "text", ["{{ 1 + 1 }}", "a ${#b} {% c\nd\n", "24.04", "yes", "12:00:00", "0o17", " x\n\ty ", "ü"]
)
def test_text_stays_text(tmp_path, text):
    assert as_ansible_reads(tmp_path, {"overrides": {"a": text}}) == {"slipway_overrides": {"a": text}}


def converted(fields, **description):
    return run_module("adopt", {"plugin_fields": fields, "description": description})


def test_all_16_fields_reach_the_values():
    assert list(EVERY_FIELD) == list(FIELDS.settings)
    result = ok(converted(EVERY_FIELD))
    written = yaml.safe_load(result["_files_to_write"][0]["content"])
    variables = {key.removeprefix("slipway_"): each for key, each in written.items()}
    values = files_of(variables)["values.yaml"]
    workers, login = values["nodesets"]["slinky"], values["loginsets"]["slinky"]
    assert (result["changed"], result["files"][0]) == (False, "slipway-out/host_vars/slurm.yml")
    assert (variables["version"], variables["namespace"], variables["operator"]) == (
        "1.1.2",
        "physics",
        {"crds": False},
    )
    assert variables["database"] == {"backend": "mariadb", "password_secret": {"name": "db"}}
    assert (workers["replicas"], workers["extraConfMap"]) == (0, {"Gres": "gpu:4"})
    assert workers["slurmd"]["resources"]["limits"] == {"cpu": "8", "memory": "32Gi", "nvidia.com/gpu": 4}
    assert values["controller"]["persistence"]["storageClassName"] == "fast"
    assert (values["clusterName"], values["sssd"]["secretRef"]["name"]) == ("physics_slurm", "directory")
    assert (login["service"]["spec"]["type"], login["rootSshAuthorizedKeys"]) == ("NodePort", PUBLIC_KEY)
    home, ca = login["podSpec"]["volumes"]
    assert (home["persistentVolumeClaim"]["claimName"], ca["secret"]["secretName"]) == ("homes", "ca")


def test_empty_fields_mean_the_plugins_defaults():
    variables = ok(converted({**dict.fromkeys(EVERY_FIELD, ""), "sssd_secret": "directory"}))["variables"]
    assert variables["nodes"] == [{"name": "slinky", "count": 2, "cpu": "2", "memory": "4Gi"}]
    assert "database" not in variables


@pytest.mark.parametrize(
    ("fields", "id"),
    [
        ({"sssd_secret": None}, "missing-setting"),
        ({"accounting_enabled": True}, "missing-setting"),
        ({"worker_replica": 3}, "unknown-key"),
        ({"worker_cpu": "500m"}, "cpu-below-core"),
    ],
)
def test_a_wrong_field_is_refused(fields, id):
    assert ids(converted({"sssd_secret": "directory", **fields})) == [id]


def test_a_section_with_a_credential_is_not_written():
    charts = {"repository": "oci://example.org/charts", "username": "me", "password": SECRET}
    result = ok(converted({"sssd_secret": "a"}, charts=charts, kubernetes={"context": "prod"}))
    assert SECRET not in str(result)
    assert (result["variables"].get("charts"), result["variables"]["kubernetes"]) == (None, {"context": "prod"})
