"""A wrong value is never quoted: it may be a key or a password in the wrong place."""

import base64
import json
import os
from functools import reduce

import pytest
import yaml
from ansible_collections.slipway.slurm.plugins.module_utils._config.description.cluster import DESCRIPTION
from ansible_collections.slipway.slurm.plugins.module_utils._config.description.reading import read_description
from ansible_collections.slipway.slurm.plugins.module_utils._config.schema.containers import ListOf, declared

from sandbox.tools import program
from tests.support.playbooks import INVENTORY, play

MARKER = "Zq7MARKERx9"
PEM = f"-----BEGIN EC PRIVATE KEY-----\n{MARKER * 5}\n{MARKER}//{MARKER}\n-----END EC PRIVATE KEY-----\n"
ENCODED = base64.b64encode(PEM.encode()).decode()
KUBECONFIG = json.dumps({"users": [{"name": "a", "user": {"token": MARKER}}]})
WRONG = [PEM, PEM.replace("\n", " "), ENCODED, MARKER, f"slurm:{MARKER}@db.example.org", f"https://a:b/{MARKER}@host"]
SETTINGS = dict(declared(DESCRIPTION))


def leaks(text):
    return MARKER.lower() in text.lower() or ENCODED[40:60] in text


def placed(key, value):
    def wrap(inner, length):
        in_list = length < len(names) and isinstance(SETTINGS[".".join(names[:length])].type, ListOf)
        return {names[length - 1]: [inner] if in_list else inner}

    names = key.split(".")
    return reduce(wrap, range(len(names), 0, -1), value)


@pytest.mark.parametrize("value", WRONG, ids=range(len(WRONG)))
def test_no_setting_quotes_a_value_that_it_refuses(value):
    findings = [each for key in SETTINGS for each in read_description(placed(key, value))[1]]
    assert len({each.path for each in findings if each.id == "invalid-value"}) > 100
    assert [each.path for each in findings if leaks(str(each))] == []


@pytest.mark.parametrize(
    "text",
    [
        "database: {{password {}: x}}",
        "slurm_conf: {{JobCompPass={}: x}}",
        "partitions: [{{name: a, conf: {{Alternate: 'a {}'}}}}]",
        "operator: {{node_selector: {{token={}: x}}}}",
    ],
)
def test_a_value_that_a_typo_has_made_part_of_a_key_is_not_quoted(text):
    given = {"platform": "slinky", "version": "1.2.1", **yaml.safe_load(text.format(MARKER))}
    (finding,) = read_description(given, "lab")[1]
    assert not leaks(str(finding))


def test_the_errors_and_reports_of_a_fleet_hold_none_of_it(tmp_path):
    connections = [
        *({"host": "https://127.0.0.1:1", "client_key": each} for each in WRONG[:3]),
        *({"kubeconfig": each} for each in (KUBECONFIG, ENCODED)),
        *({"host": each} for each in (f"admin:{MARKER}@127.0.0.1:1", f"https://admin:a/{MARKER}@127.0.0.1:1")),
        {"host": "https://127.0.0.1:1", "proxy": f"me:a/{MARKER}@127.0.0.1:1"},
    ]
    changes = [{"slipway_kubernetes": each} for each in connections]
    changes += [{"slipway_database": {"backend": "external", "password": "x", "host": WRONG[4]}}]
    changes += [{"slipway_charts": {"ca_file": PEM}}]
    lab = yaml.safe_load(INVENTORY)["slurm_clusters"]["hosts"]["lab"]
    hosts = {f"lab{number}": {**lab, **change} for number, change in enumerate(changes)}
    (tmp_path / "hosts.yml").write_text(yaml.dump({"slurm_clusters": {"hosts": hosts}}))
    done = play(tmp_path, "-i", "hosts.yml", "slipway.slurm.plan", "-vvv")
    assert done.failed == len(hosts) and "internal-error" not in done.output, done.output
    reports = [path.read_text() for path in (tmp_path / "slipway-out").iterdir()]
    assert len(reports) == 3
    assert [line for text in (done.output, *reports) for line in text.splitlines() if leaks(line)] == []


def test_no_module_quotes_an_option(tmp_path, apiserver):
    here = {"kubeconfig": str(apiserver.kubeconfig)}
    release = {**here, "name": "a", "namespace": "default", "chart": {"ref": "chart"}}
    repository = {"ref": "a", "version": "1.0.0", "repository": "https://127.0.0.1:1"}
    calls = [
        ("resources", {**here, "src": [f"stringData:\n  password: {MARKER}\n"]}),
        ("release", {**release, "values_files": [json.dumps({"password": MARKER})]}),
        ("release", {**release, "chart": {**repository, "ca_file": PEM}}),
        ("release", {**release, "chart": {**repository, "repository": f"https://me:a/{MARKER}@127.0.0.1:1"}}),
        ("release", {**release, "state": MARKER}),
        ("migrate_values", {"src": f"mysql:\n  password: {MARKER}\n"}),
        ("wait", {"host": "https://127.0.0.1:1", "client_key": PEM, "targets": [{"kind": "Pod", "name": "a"}]}),
    ]
    # Through variables, since Ansible shows the lines around a task that fails.
    tasks = [
        {f"slipway.slurm.{module}": {name: f"{{{{ calls[{at}][1].{name} }}}}" for name in options}}
        for at, (module, options) in enumerate(calls)
    ]
    book = [{"hosts": "localhost", "gather_facts": False, "ignore_errors": True, "tasks": tasks}]
    (tmp_path / "play.yml").write_text(yaml.dump(book))
    (tmp_path / "calls.json").write_text(json.dumps({"calls": calls}))
    path = f"{program('helm').parent}{os.pathsep}{os.environ['PATH']}"
    done = play(tmp_path, "play.yml", "-e", "@calls.json", "-vvv", env={"PATH": path})
    assert done.recap["localhost"]["ignored"] == len(calls) and "internal-error" not in done.output, done.output
    assert [line for line in done.output.splitlines() if leaks(line)] == []
