"""An unquoted value is written as it was typed, or refused as ambiguous, wherever Ansible has read it from."""

import json
import re
import subprocess
import sys

import pytest
import yaml
from ansible_collections.slipway.slurm.plugins.module_utils._config.description.as_typed import description_as_typed
from ansible_collections.slipway.slurm.plugins.module_utils._config.description.cluster import DESCRIPTION
from ansible_collections.slipway.slurm.plugins.module_utils._config.description.reading import read_description
from ansible_collections.slipway.slurm.plugins.module_utils._core.unquoted import Unquoted

from tests.support.playbooks import INVENTORY, play

REFUSED = "refused"
ODD = ["OFF", "1:00:00", "24:00:00", "2024_01", "0123", "24.10", "1e3"]
# A variable with @ for the value, and what each value must come to. Where its file is YAML, nothing is lost.
CASES = [
    ("slurm_conf", "{PreemptMode: @}", {"OFF": "OFF", "off": "off"}),
    ("slurm_conf", "{OverTimeLimit: @}", {"1:00:00": REFUSED, "3600": "3600"}),
    ("slurm_conf", "{MaxJobCount: @}", {"100000": "100000", "100_000": "100000", "0123": REFUSED, "2024_01": REFUSED}),
    ("slurm_conf", "{DisableRootJobs: @}", {"yes": "YES", "no": "NO", "true": "YES", "OFF": "NO"}),
    ("slurm_conf", "{PriorityMaxAge: @}", {"24:00:00": "24:00:00", "120": "120"}),
    ("slurm_conf", "{PatchedKey: @}", {"yes": "YES", **{each: each for each in ODD}}),
    ("slurm_conf", "{PreemptMode: @}", {"suspend,gang": REFUSED}),
    ("cgroup_conf", "{AllowedRAMSpace: @}", {"97.5": "97.5", "100": "100"}),
    ("database", "{conf: {MaxQueryTimeRange: @}}", {"24:00:00": "24:00:00"}),
    ("database", "{password: @}", {"0123": REFUSED, "ab,MARKER": REFUSED}),
    ("partitions", "[{name: a, conf: {OverSubscribe: @}}]", {"NO": "NO"}),
    ("partitions", "[{name: a, conf: {AllowAccounts: [@]}}]", {each: each for each in ODD}),
    ("partitions", "[{name: a, max_time: @}]", {"1:00:00": "1:00:00", "90": "90"}),
    ("partitions", "[@]", {"0123": "0123", "OFF": "OFF"}),
    ("nodes", "[{name: a, count: 1, conf: {Features: @}}]", {"24.10": "24.10"}),
    ("nodes", "[{name: a, count: 1, node_selector: {rack: @}}]", {each: each for each in [*ODD, "true", "2024-01-01"]}),
    ("nodes", "[{name: a, count: 1, node_selector: {@: x}}]", {"0123": "0123", "on": "on"}),
    ("nodes", "[{name: a, count: @}]", {"7": 7, "010": REFUSED}),
    ("accounts", "{accounts: [{name: @}]}", {"2024_01": "2024_01", "0123": "0123", "2024": "2024", "24.10": "24.10"}),
    ("accounts", "{qos: [{name: a, limits: {MaxWall: @}}]}", {"12:00:00": "12:00:00"}),
    ("accounts", "{qos: [{name: a, limits: {MaxJobsPerUser: @}}]}", {"64": "64", "0100": REFUSED}),
    ("accounts", "{qos: [{name: a, limits: {GrpTRES: {cpu: @}}}]}", {"0100": REFUSED}),
    ("namespace", "@", {"0123": "0123"}),
    ("images", "{ubuntu_version: @}", {"24.10": "24.10"}),
    ("defaults", "{slurm_conf: {PreemptMode: @}}", {"OFF": "OFF"}),
    ("overrides", "{a: {b: @}}", {**dict.fromkeys(ODD, REFUSED), "1e3": "1e3", "5": 5, "0.5": 0.5, "no": False}),
    ("overrides", "{a: {enabled: @}}", {"off": False, "yes": True, "n": REFUSED}),
    ("overrides", "{a: [{defaultMode: @}]}", {"0600": 0o600}),
    ("overrides", "{a: {tag: @}}", {"25.0": REFUSED}),
    ("overrides", "{a: {OverSubscribe: @}}", {"NO": REFUSED}),
    ("overrides", "{a: {ConstrainCores: @}}", {"yes": True}),
]
ROWS = [(name, form, typed, result) for name, form, results in CASES for typed, result in results.items()]
DUMP = """\
- hosts: localhost
  gather_facts: false
  tasks:
    # Loads the collection once, before Ansible forks.
    - {{slipway.slurm.render: {{}}, when: false}}
{tasks}
    - ansible.builtin.copy: {{dest: "{{{{ playbook_dir }}}}/read.json", content: "{{{{ [{names}] | to_json }}}}"}}
"""
LOOK = "\"{{ lookup('slipway.slurm.description') }}\""


def outcome(variables):
    """The description that the modules would work with, or that they refuse it."""
    description, findings = read_description({"platform": "slinky", "version": "1.2.1", **variables}, "lab")
    assert {each.id for each in findings} <= {"ambiguous-value"} and "MARKER" not in str(findings), findings
    return REFUSED if findings else DESCRIPTION.dump(description)


def expected(name, form, result):
    return REFUSED if result == REFUSED else outcome({name: yaml.safe_load(form.replace("@", json.dumps(result)))})


def test_every_kind_of_setting_in_yaml(tmp_path):
    tasks = [
        f"    - set_fact: {{r{at}: {LOOK}}}\n      vars:\n        slipway_{name}: {form.replace('@', typed)}"
        for at, (name, form, typed, _) in enumerate(ROWS)
    ]
    names = ", ".join(f"r{at}" for at in range(len(ROWS)))
    (tmp_path / "play.yml").write_text(DUMP.format(tasks="\n".join(tasks), names=names))
    done = play(tmp_path, "play.yml")
    assert done.rc == 0, done.output[-3000:]
    read = json.loads((tmp_path / "read.json").read_text())
    got = {(name, form, typed): outcome(each) for (name, form, typed, _), each in zip(ROWS, read, strict=True)}
    assert got == {(name, form, typed): expected(name, form, result) for name, form, typed, result in ROWS}


TYPED = """\
slipway_slurm_conf:
  PreemptMode: OFF
  OverTimeLimit: 120
  DisableRootJobs: yes
slipway_partitions:
  - {name: 2024_01, max_time: 24:00:00, conf: {AllowGroups: 0123}}
"""
INDIRECT = """\
mode: OFF
site: {queue: 2024_01, conf: {OverTimeLimit: 120, DisableRootJobs: yes}}
limit: &limit 24:00:00
slipway_slurm_conf: "{{ site.conf | combine({'PreemptMode': mode}) }}"
slipway_partitions:
  - {name: "{{ site.queue }}", max_time: *limit, conf: {<<: {AllowGroups: 0123}}}
"""
LAB = yaml.safe_load(INVENTORY)["slurm_clusters"]["hosts"]["lab"]
INI = "[slurm_clusters]\n{hosts}\n[slurm_clusters:vars]\n" + "".join(
    f"{key}={value}\n".replace("{", "{{").replace("}", "}}") for key, value in LAB.items()
)


def save(folder, **files):
    for name, text in files.items():
        path = folder / name.replace("__", "/").replace("_yml", ".yml")
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text.encode())


def rendered(folder, host):
    values = yaml.safe_load((folder / "slipway-out" / host / "values.yaml").read_text())
    return values["partitions"], values["controller"]


def refusals(output):
    found = re.findall(r"^fatal: \[(\w+)\]: FAILED! => (.*)", output, re.MULTILINE)
    return {host: {(each["id"], each["path"]) for each in json.loads(text)["findings"]} for host, text in found}


def test_render_writes_the_same_from_each_kind_of_yaml_file(tmp_path):
    hosts = {host: LAB | {"slipway_name": "lab"} for host in ("quoted", "windows", "vault", "indirect", "inline")}
    inventory = yaml.dump({"slurm_clusters": {"hosts": hosts}}, sort_keys=False)
    save(
        tmp_path,
        hosts_yml=inventory + "".join(f"      {line}\n" for line in TYPED.splitlines()),
        host_vars__quoted_yml=re.sub(r"OFF|2024_01|24:00:00|0123", r'"\g<0>"', TYPED),
        host_vars__windows_yml="\ufeff# Grüezi 😀\r\nslipway_rest:\r\n  enabled:\r\n" + TYPED.replace("\n", "\r\n"),
        host_vars__vault_yml=TYPED,
        host_vars__indirect_yml=INDIRECT,
        password="for-this-test",
    )
    vault = ["--vault-password-file", "password"]
    encrypt = [sys.executable, "-m", "ansible", "vault", "encrypt", *vault, "host_vars/vault.yml"]
    subprocess.run(encrypt, cwd=tmp_path, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    done = play(tmp_path, "-i", "hosts.yml", "slipway.slurm.render", *vault)
    assert done.rc == 0, done.output
    right = rendered(tmp_path, "quoted")
    assert all(each in json.dumps(right) for each in ("OFF", "2024_01", "24:00:00", "0123", "120", "YES"))
    assert {host: rendered(tmp_path, host) for host in hosts} == dict.fromkeys(hosts, right)

    # A file of extra variables, over an inventory that sets the same ones.
    save(tmp_path, hosts=INI.format(hosts="extra slipway_name=lab slipway_partitions=other"), extra_yml=TYPED)
    done = play(tmp_path, "-i", "hosts", "slipway.slurm.render", "-e", "@extra.yml")
    assert done.rc == 0 and rendered(tmp_path, "extra") == right, done.output


def test_ini_json_and_the_command_line_lose_nothing_silently(tmp_path):
    lines = [
        """plain slipway_slurm_conf="{'OverTimeLimit': 120, 'DisableRootJobs': True}" slipway_namespace=2024""",
        """named slipway_partitions="[{'name': 2024_01, 'conf': {'AllowGroups': 24.10, 'Alternate': 2024_01}}]\"""",
        """listed slipway_partitions="[2024_02]" slipway_overrides="{'clusterName': 1e3}\"""",
        "json",
        "joined",
    ]
    save(
        tmp_path,
        hosts=INI.format(hosts="\n".join(lines)),
        host_vars__json='{"slipway_overrides": {"clusterName": 24.20}}',
        host_vars__joined_yml='team: 0123\nslipway_partitions: ["team-{{ team }}"]\n',
    )
    done = play(
        tmp_path, "-i", "hosts", "slipway.slurm.render", "-e", "{slipway_cgroup_conf: {CgroupMountpoint: 0123}}"
    )
    assert refusals(done.output) == {
        "listed": {("ambiguous-value", "slipway_partitions[0]"), ("ambiguous-value", "slipway_overrides.clusterName")},
        "json": {("ambiguous-value", "slipway_overrides.clusterName")},
        "joined": {("ambiguous-value", "slipway_partitions[0]")},
    }, done.output
    text = {host: (tmp_path / "slipway-out" / host / "values.yaml").read_text() for host in ("plain", "named")}
    assert all(each in text["plain"] for each in ("120", "YES", "CgroupMountpoint=0123"))
    assert "2024_01" in text["named"] and "24.10" in text["named"] and "202401" not in text["named"]


def test_a_description_that_is_written_in_a_task_and_an_option_that_takes_text(tmp_path):
    save(
        tmp_path,
        play_yml="""\
- hosts: localhost
  gather_facts: false
  vars: {host: 2024_01}
  tasks:
    - slipway.slurm.render:
        inventory_name: "{{ host | default(omit) }}"
        description:
          {platform: slinky, version: 1.2.1, name: lab, nodes: [{name: a, count: 1}], slurm_conf: {PreemptMode: OFF}}
""",
    )
    done = play(tmp_path, "play.yml")
    assert done.rc == 0 and "OFF" in json.dumps(rendered(tmp_path, "2024_01")), done.output


@pytest.mark.parametrize("typed", ODD[:-1])
def test_where_the_spelling_is_gone_no_name_is_guessed(typed):
    """As in AWX, which stores an inventory as JSON."""
    lost = Unquoted(yaml.safe_load(typed))
    for variables in (
        {"accounts": {"accounts": [{"name": lost}]}},
        {"partitions": [{"name": "a", "conf": {"AllowAccounts": lost}}]},
        {"partitions": [{"name": "a", "conf": {"AllowAccounts": [lost]}}]},
        {"slurm_conf": {"OverTimeLimit": lost}},
        {"overrides": {"controller": {"extraConfMap": {"OverTimeLimit": lost}}}},
    ):
        assert outcome(description_as_typed(variables)) == REFUSED
    kept = {"slurm_conf": {"MaxJobCount": Unquoted(100000), "UsePAM": Unquoted(True)}}
    assert outcome(description_as_typed(kept))["slurm_conf"] == {"MaxJobCount": "100000", "UsePAM": "YES"}
