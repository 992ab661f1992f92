"""The playbook and the filter, as a user runs them: from any folder, with no inventory."""

import os
import subprocess
import sys
from pathlib import Path

import yaml

COLLECTIONS = Path(__file__).resolve().parents[3] / ".collections"

FILTER_PLAY = """\
- hosts: localhost
  gather_facts: false
  vars:
    old:
      login: {env: [{name: A, value: !unsafe "{{ 6 * 7 }}"}]}
      controller: {etcConfigMap: etc}
      nsscache: {nsscacheConfig: {default: {ldap_timelimit: 30, ldap_ad: no}}}
  tasks:
    - ansible.builtin.copy:
        content: "{{ (old | slipway.slurm.migrate_values(target='8.1.0')).converted | to_json }}"
        dest: "{{ playbook_dir }}/new.json"
"""


def play(folder, *arguments):
    return subprocess.run(
        [Path(sys.executable).with_name("ansible-playbook"), *arguments],
        cwd=folder,
        env={**os.environ, "ANSIBLE_COLLECTIONS_PATH": str(COLLECTIONS)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )


def test_check_convert_repeat_and_block(tmp_path):
    (tmp_path / "base.yaml").write_text('moco: {enabled: true}\nmunge: {args: ["{{ 6 * 7 }}"]}\n"{{ 5 * 5 }}": 1\n')
    (tmp_path / "site.yaml").write_text("accounting: {config: {StoragePass: hunter2}}\n")
    inputs = "slipway_values_src=base.yaml,site.yaml slipway_values_login_groups=a,b slipway_values_keep_behaviour=no"
    command = ("slipway.slurm.migrate_values", "-e", inputs)
    result = tmp_path / "slipway-out/values.yaml"

    checked = play(tmp_path, *command, "--check", "--diff", "-vvv")
    assert checked.returncode == 0, checked.stdout
    assert "+    backend: moco" in checked.stdout
    assert "[unknown-key] {{ 5 * 5 }}" in checked.stdout
    assert "hunter2" not in checked.stdout
    assert not result.parent.exists()

    assert "changed=1" in play(tmp_path, *command).stdout
    values = yaml.safe_load(result.read_text())
    assert values["munge"]["args"] == ["{{ 6 * 7 }}"]
    assert [group["name"] for group in values["login"]["groups"]] == ["a", "b"]
    assert "controller" not in values

    again = play(tmp_path, *command)
    assert again.returncode == 0
    assert "changed=0" in again.stdout

    (tmp_path / "site.yaml").write_text("mysql: {enabled: true}\n")
    assert play(tmp_path, *command).returncode == 2
    assert not result.exists()
    assert "moco-migration-unfinished" in result.with_name("report.md").read_text()


def test_filter(tmp_path):
    (tmp_path / "play.yml").write_text(FILTER_PLAY)
    done = play(tmp_path, "play.yml")
    assert done.returncode == 0, done.stdout
    values = yaml.safe_load((tmp_path / "new.json").read_text())
    assert values["login"]["common"]["pod"]["env"] == [{"name": "A", "value": "{{ 6 * 7 }}"}]
    assert values["controller"]["etcConfigMap"] == ["etc"]
    assert values["nsscache"]["nsscacheConfig"]["default"] == {"ldap_timelimit": "30", "ldap_ad": "0"}
