"""One playbook on both routes: inside the controller, and as a shipped module."""

import base64
import json
import os
import subprocess
import sys
from pathlib import Path

import yaml

from sandbox.tools import program
from tests.support.modules import MARKER, obj, write_chart

ROOT = Path(__file__).resolve().parents[3]
PLAYBOOK = """
- hosts: all
  gather_facts: false
  environment: {K8S_AUTH_KUBECONFIG: "{{ kubeconfig }}", PATH: "{{ path }}"}
  module_defaults:
    group/slipway.slurm.slurm: {validate_certs: true}
  tasks:
    - slipway.slurm.resources:
        namespace: "{{ inventory_hostname }}"
        src: [manifests]
        definitions:
          - {apiVersion: v1, kind: Namespace, metadata: {name: "{{ inventory_hostname }}"}}
          - {apiVersion: v1, kind: Secret, metadata: {name: slurm}, stringData: {password: "{{ marker }}", user: slurm}}
      register: applied
    - slipway.slurm.release:
        {name: demo, namespace: "{{ inventory_hostname }}", chart: {ref: chart}, values_files: [values.yaml]}
      register: released
    - slipway.slurm.secret:
        name: pull
        namespace: "{{ inventory_hostname }}"
        type: kubernetes.io/dockerconfigjson
        string_data: {.dockerconfigjson: "{{ marker }}"}
      register: rejected
      ignore_errors: true
    - slipway.slurm.secret: {name: a, namespace: a, string_data: "{{ marker }}", immutable: "{{ marker }}"}
      register: invalid
      ignore_errors: true
    - slipway.slurm.crd: {src: [broken.yaml]}
      register: broken
      ignore_errors: true
    - ansible.builtin.copy:
        dest: "{{ playbook_dir }}/{{ inventory_hostname }}.json"
        content: "{{ [applied, released, rejected, invalid, broken] | to_json }}"
"""


def test_both_routes_give_the_same_results_and_show_no_secret(apiserver, fresh, tmp_path):
    files, temporary = tmp_path / "files", tmp_path / "tmp"
    write_chart(files / "chart")
    (files / "manifests").mkdir()
    temporary.mkdir()
    (files / "manifests" / "a.yaml").write_text(yaml.dump(obj("ConfigMap", "a", data={"text": "{{ 6 * 7 }}"})))
    (files / "values.yaml").write_text(yaml.dump({"objects": [obj("Secret", "b", stringData={"conf": MARKER})]}))
    (files / "broken.yaml").write_text(f"password: {MARKER}: :")
    (tmp_path / "play.yml").write_text(PLAYBOOK)
    here, shipped = f"{fresh}-here", f"{fresh}-shipped"
    variables = {
        "ansible_connection": "local",
        "ansible_python_interpreter": "{{ ansible_playbook_python }}",
        "kubeconfig": str(apiserver.kubeconfig),
        "path": f"{program('helm').parent}{os.pathsep}{os.environ['PATH']}",
        "marker": MARKER,
    }
    inventory = {"all": {"vars": variables, "hosts": {here: {}, shipped: {"slipway_ship_modules": True}}}}
    (tmp_path / "hosts.yml").write_text(yaml.dump(inventory))
    command = [sys.executable, "-m", "ansible", "playbook", "-vvv", "--diff", "-i", tmp_path / "hosts.yml"]
    done = subprocess.run(
        [*command, tmp_path / "play.yml"],
        cwd=ROOT,
        env={**os.environ, "TMPDIR": str(temporary)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    output = done.stdout + done.stderr
    assert done.returncode == 0, output[-5000:]
    assert "s3cret" not in output
    assert base64.b64encode(MARKER.encode()).decode() not in output
    shipping = {line.split(">")[0] for line in output.splitlines() if "EXEC" in line and "AnsiballZ_release" in line}
    assert shipping == {f"<{shipped}"}
    assert [path for path in temporary.rglob("*") if path.is_file()] == []

    ours, theirs = (json.loads((tmp_path / f"{host}.json").read_text().replace(host, "NS")) for host in (here, shipped))
    for result in theirs:
        result.pop("ansible_parsed", None)  # The newest ansible-core's own mark on a shipped module's answer.
    assert ours == theirs
    applied, released, rejected, invalid, broken = ours
    assert "slurm" in [change["name"] for change in applied["changes"]]
    assert "{{ 6 * 7 }}" in json.dumps(applied["diff"])
    assert released["release"]["revision"] == 1
    found = [result["findings"][0]["id"] for result in (rejected, invalid, broken)]
    assert found == ["api-rejected", "invalid-argument", "invalid-yaml"]
