"""Jobs that need no pods, through ansible-runner, as a user who cannot write to the project."""

import json
from pathlib import Path

import pytest
import yaml
from ansible_collections.slipway.slurm.plugins.module_utils._clients.job_disk import KEPT
from ansible_collections.slipway.slurm.plugins.module_utils._clients.kube.connection import Connection

from tests.support.awx import TOKEN, USER, Awx, definitions
from tests.support.clusters import SLINKY, inventory
from tests.support.modules import obj, write_chart

ODD = "MARKER {{ 6 * 7 }} {% if %} 'ü\" $HOME\\n"
LDAP = {"uri": "ldaps://127.0.0.1:1", "base": "dc=example,dc=org", "bind_dn": "cn=reader"}
VALUES = "moco: {enabled: true}\n"


@pytest.fixture
def awx(tmp_path):
    return Awx(tmp_path, inventory(hpc=dict(SLINKY)), files={"old.yaml": VALUES})


def own_play(awx, *tasks):
    """A template's job, with these tasks in place of its playbook's."""
    play = {"hosts": "slurm_clusters", "gather_facts": False, "tasks": list(tasks)}
    awx.files["playbooks/plan.yml"] = json.dumps([play])
    return awx.launch("Slurm plan")


def test_a_job_is_not_root_and_cannot_write_to_its_project(awx):
    script = "id -u; touch new playbooks/new 2>&1 | wc -l"
    shell = {"ansible.builtin.shell": {"cmd": script, "chdir": "{{ playbook_dir }}/.."}, "register": "said"}
    job = own_play(awx, shell, {"ansible.builtin.set_stats": {"data": {"said": "{{ said.stdout_lines }}"}}})
    assert job.ok().artifacts["said"] == [str(USER), "2"] and USER != 0


def test_every_credential_reaches_the_description_as_it_was_typed(awx):
    sections = {
        "identity": {"ldap": LDAP, "scim": {"url": "https://127.0.0.1:1"}},
        "charts": {"username": "reader"},
        "backup": {"s3": {"bucket": "backups"}},
    }
    awx.inventory = inventory(hpc={"defaults": sections})
    types = definitions()["credential_types"]
    awx.credentials = {
        name: {each["id"]: f"{ODD}\n{name} {each['id']}" for each in types[name]["inputs"]["fields"]} for name in types
    }
    kept = awx.volume("kept") / "description.json"
    content = "{{ lookup('slipway.slurm.description') | to_json }}"
    own_play(awx, {"ansible.builtin.copy": {"content": content, "dest": str(kept)}}).ok()
    found = json.loads(kept.read_text())
    assert found["identity"] == {
        "ldap": {"bind_password": awx.credentials["Slurm LDAP"]["password"]},
        "scim": awx.credentials["Slurm SCIM"],
    }
    assert found["charts"] == awx.credentials["Slurm registry"]
    assert {**found["backup"].pop("s3"), **found["backup"]} == awx.credentials["Slurm backups"]


@pytest.mark.parametrize("kind", ["token", "unverified token", "kubeconfig"])
def test_each_kubernetes_credential_serves_the_client_and_helm(awx, apiserver, kind, tmp_path):
    token = {"host": apiserver.host, "bearer_token": apiserver.token, "ssl_ca_cert": apiserver.ca_file.read_text()}
    kubeconfig = Connection({"kubeconfig": str(apiserver.kubeconfig)}, {}).credentials().kubeconfig()
    awx.credentials = {
        "token": {TOKEN: {**token, "verify_ssl": True}},
        "unverified token": {TOKEN: token},
        "kubeconfig": {"Slurm kubeconfig": {"kubeconfig": yaml.dump(kubeconfig)}},
    }[kind]
    name = f"awx-{kind.replace(' ', '-')}"
    release = {"name": name, "namespace": "default", "chart": {"ref": str(write_chart(tmp_path / "chart"))}}
    if kind == "unverified token":
        assert "[api-untrusted]" in own_play(awx, {"slipway.slurm.release": release}).output
        release["validate_certs"] = False
    job = own_play(awx, {"slipway.slurm.release": {**release, "values": {"objects": [obj("ConfigMap", name)]}}})
    assert job.ok().changed == 1
    assert apiserver.answers(f"/api/v1/namespaces/default/secrets/sh.helm.release.v1.{name}.v1")
    assert apiserver.token not in job.events


def test_render_hands_every_clusters_files_over_as_an_artifact(awx):
    described = {**SLINKY, "identity": {"ldap": {**LDAP, "uri": "ldap://127.0.0.1:1", "start_tls": False}}}
    awx.inventory = inventory(one=described, two={**described, "name": "other"})
    awx.credentials = {"Slurm LDAP": {"password": "MARKER-bind"}}
    refused = awx.launch("Slurm render")
    assert refused.rc and "[cleartext-ldap]" in refused.output
    job = awx.launch("Slurm render", slipway_also_allow="other, cleartext-ldap").ok()
    files = job.artifacts["slipway_files"]
    assert all("cpu" in yaml.safe_load(files[f"slipway-out/{host}/values.yaml"])["nodesets"] for host in ("one", "two"))
    assert "MARKER" not in job.events


def test_render_writes_to_a_kept_folder(awx):
    kept = awx.volume("kept")
    awx.inventory, awx.environment = inventory(hpc={**SLINKY, "output_dir": str(kept)}), {KEPT: str(kept)}
    assert awx.launch("Slurm render").ok().artifacts == {}
    assert (kept / "hpc" / "values.yaml").stat().st_uid == USER


def test_converted_values_need_a_kept_folder(awx):
    kept = awx.volume("kept")
    answers = {"slipway_values_src": "old.yaml", "slipway_output_dir": str(kept)}
    refused = awx.launch("Slurm migrate_values", **answers)
    assert refused.rc and "[throw-away-disk]" in refused.output and not list(kept.iterdir())
    awx.environment = {KEPT: str(kept)}
    awx.launch("Slurm migrate_values", **answers, slipway_values_target="", slipway_values_keep_behaviour="false").ok()
    converted = yaml.safe_load(Path(kept, "values.yaml").read_text())
    assert converted["accounting"]["database"]["backend"] == "moco"
    assert "ssh" not in converted.get("compute", {})
