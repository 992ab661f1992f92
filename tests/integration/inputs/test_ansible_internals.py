"""Each use of something that Ansible or Python does not promise, tested by its effect. `make cores` runs them too.

test_as_typed.py covers the positions of values, Vault files and extra variables.
"""

import json
import sys

import pytest
import yaml

from tests.support.modules import MARKER
from tests.support.playbooks import INVENTORY, play

# A stand-in for syslog in the module's process, which writes to a file beside itself.
SYSLOG = """\
import pathlib, syslog
def record(*given):
    with pathlib.Path(__file__).with_name("syslog.txt").open("a") as file:
        print(given[-1], file=file)
syslog.syslog, syslog.openlog = record, lambda *given: None
"""
# Notes each source file that is compiled, in the controller and its workers.
COMPILED = """\
import pathlib, sys
def record(event, given):
    if event == "compile" and "slipway/slurm/plugins/module_utils/_ansible" in str(given[1]):
        with pathlib.Path(__file__).with_name("compiled.txt").open("a") as file:
            print(given[1], file=file)
sys.addaudithook(record)
"""
# Says what the worker that calls it has inherited.
WORKER = """\
import gc, sys
from ansible.plugins.lookup import LookupBase
class LookupModule(LookupBase):
    def run(self, terms, variables=None, **options):
        tracked = {id(each) for each in gc.get_objects()}
        return [f"imported={'kubernetes' in sys.modules} collecting={gc.isenabled()} "
                f"scanned={id(vars(sys.modules['kubernetes'])) in tracked}"]
"""


def save_play(folder, *tasks, **more):
    (folder / "play.yml").write_text(
        json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": tasks, **more}])
    )


def test_a_shipped_module_logs_and_returns_no_argument_masks_no_innocent_word_and_gives_a_diff(tmp_path, apiserver):
    (tmp_path / "sitecustomize.py").write_text(SYSLOG)
    metadata = {"name": f"shipped-{tmp_path.parent.name}", "namespace": "default"}
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"conf": MARKER}}
    refused = {"definitions": [secret], "kubeconfig": str(apiserver.kubeconfig), "api_key": "blocker"}
    save_play(
        tmp_path,
        {"ansible.builtin.ping": {"data": "an ordinary argument"}},
        {"slipway.slurm.resources": {**refused, "api_key": None}, "register": "planned", "check_mode": True},
        {"slipway.slurm.resources": refused, "register": "refused", "ignore_errors": True},
        {"ansible.builtin.copy": {"dest": "results.json", "content": "{{ [planned, refused] | to_json }}"}},
        vars={"slipway_ship_modules": True, "ansible_python_interpreter": sys.executable},
        environment={"PYTHONPATH": str(tmp_path)},
    )
    done = play(tmp_path, "-vvv", "--diff", "play.yml")
    assert done.rc == 0, done.output[-3000:]
    logged = (tmp_path / "syslog.txt").read_text()
    assert "an ordinary argument" in logged
    assert "s3cret" not in logged + done.output and "definitions" not in logged
    planned, refused = json.loads((tmp_path / "results.json").read_text())
    assert not planned.get("invocation") and metadata["name"] in planned["diff"][0]["after"]
    assert [(each["id"], each["severity"]) for each in refused["findings"]] == [("api-unauthorized", "blocker")]


def test_a_second_run_compiles_nothing_and_its_workers_inherit_imports_that_they_never_scan(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(COMPILED)
    (tmp_path / "lookup_plugins").mkdir()
    (tmp_path / "lookup_plugins" / "worker.py").write_text(WORKER)
    report = {"ansible.builtin.debug": {"msg": "{{ lookup('worker') }}"}}
    save_play(tmp_path, {"slipway.slurm.resources": {}, "when": False}, report)
    env = {"ANSIBLE_HOME": str(tmp_path / "home"), "PYTHONPATH": str(tmp_path), "PYTHONDONTWRITEBYTECODE": ""}
    done = play(tmp_path, "play.yml", env=env)
    assert "imported=True collecting=True scanned=False" in done.output, done.output
    (tmp_path / "compiled.txt").unlink()
    assert play(tmp_path, "play.yml", env=env).rc == 0
    assert not (tmp_path / "compiled.txt").exists()


def test_a_number_in_a_json_file_is_written_as_it_was_typed(tmp_path):
    """JSON keeps no positions, so the file is found only among those that Ansible's loader has read."""
    (tmp_path / "hosts.yml").write_text(INVENTORY)
    (tmp_path / "host_vars").mkdir()
    (tmp_path / "host_vars" / "lab.json").write_text(
        '{"slipway_partitions": [{"name": "a", "conf": {"Alternate": 24.10}}]}'
    )
    done = play(tmp_path, "-i", "hosts.yml", "slipway.slurm.render")
    assert done.rc == 0, done.output
    values = yaml.safe_load((tmp_path / "slipway-out" / "lab" / "values.yaml").read_text())
    assert "24.10" in json.dumps(values["partitions"])


@pytest.mark.parametrize(
    ("words", "selects"),
    [
        (["--limit", "other,@lab.txt"], True),
        (["--limit", "@other.txt"], False),
        (["--limit", "all:!lab"], False),
        (["--limit", "other", "--syntax-check"], True),
    ],
)
def test_a_limit_that_leaves_no_cluster_is_refused_except_in_a_syntax_check(tmp_path, words, selects):
    (tmp_path / "hosts.yml").write_text(f"{INVENTORY}bastions:\n  hosts:\n    other:\n")
    (tmp_path / "lab.txt").write_text("\nlab\n")
    (tmp_path / "other.txt").write_text("other\n")
    save_play(tmp_path, hosts="{{ lookup('slipway.slurm.clusters') }}")
    done = play(tmp_path, "-i", "hosts.yml", "play.yml", *words)
    assert (done.rc == 0, "[no-cluster-selected]" not in done.output) == (selects, selects), done.output
