"""Nothing goes on working after its playbook has been killed. A real Helm waits on a registry that never answers."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._ansible.path_options import packed

from sandbox.state import CHECKOUT
from sandbox.tools import program
from tests.support.playbooks import COMMAND, environment


def descendants(pid):
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(each) for path in lists for each in path.read_text().split()]
    return [*children, *(each for child in children for each in descendants(child))]


def name_of(pid):
    """None once it has ended."""
    with suppress(OSError):
        name, _, rest = Path(f"/proc/{pid}/stat").read_text().partition("(")[2].rpartition(") ")
        return None if rest.startswith("Z") else name


def survivors(pids):
    deadline = time.monotonic() + 8
    while (left := [name for name in map(name_of, pids) if name]) and time.monotonic() < deadline:
        time.sleep(0.05)
    return left


@pytest.fixture
def registry():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(90)
        yield listener


@pytest.fixture
def arguments(apiserver, registry):
    chart = {"ref": f"oci://127.0.0.1:{registry.getsockname()[1]}/demo", "version": "1.0.0", "plain_http": True}
    return {"kubeconfig": str(apiserver.kubeconfig), "name": "demo", "namespace": "default", "chart": chart}


@contextmanager
def in_helm(registry, folder, command, **variables):
    """The process, once Helm has connected, and the IDs of all that it has started."""
    env = {**environment(folder), "PATH": f"{program('helm').parent}{os.pathsep}{os.environ['PATH']}", **variables}
    process = subprocess.Popen(
        command,
        cwd=folder,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # A shell's background job ignores it.
    )
    started = []
    try:
        with registry.accept()[0]:
            started = descendants(process.pid)
            assert "helm" in map(name_of, started)
            yield process, started
    finally:
        for pid in filter(name_of, [process.pid, *started]):
            os.kill(pid, signal.SIGKILL)
        process.wait()


@pytest.mark.parametrize(
    ("number", "shipped"), [(signal.SIGKILL, False), (signal.SIGINT, False), (signal.SIGKILL, True)]
)
def test_the_worker_and_helm_end_with_the_playbook(tmp_path, registry, arguments, number, shipped):
    variables = {"slipway_ship_modules": shipped, "ansible_python_interpreter": sys.executable}
    tasks = [{"slipway.slurm.release": arguments}]
    book = [{"hosts": "localhost", "gather_facts": False, "vars": variables, "tasks": tasks}]
    (tmp_path / "play.yml").write_text(json.dumps(book))
    with in_helm(registry, tmp_path, [*COMMAND, "play.yml"]) as (playbook, started):
        playbook.send_signal(number)
        assert survivors(started) == []


def test_a_module_on_a_bastion_ends_when_its_session_closes_and_leaves_no_input_file(tmp_path, registry, arguments):
    arguments["values_files"] = [packed("/values.yml", {"/values.yml": b"password: x\n"})]
    (tmp_path / "arguments.json").write_text(json.dumps({"ANSIBLE_MODULE_ARGS": arguments}))
    command = [sys.executable, "-m", "ansible_collections.slipway.slurm.plugins.modules.release", "arguments.json"]
    (temporary := tmp_path / "temporary").mkdir()
    variables = {"PYTHONPATH": str(CHECKOUT / ".collections"), "TMPDIR": str(temporary)}
    with in_helm(registry, tmp_path, command, **variables) as (module, started):
        assert list(temporary.rglob("values.yml"))
        module.stdout.close()
        assert survivors([module.pid, *started]) == []
    assert not list(temporary.rglob("values.yml"))
