"""Starting, entering and ending a sandbox from the command line."""

import os
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from sandbox import lifecycle
from sandbox.image import rootfs
from sandbox.state import CHECKOUT, State
from tests.support.sandbox import Sandbox

SYSCTLS = ("vm/overcommit_memory", "vm/panic_on_oom", "kernel/panic*", "kernel/keys/root_*", "kernel/hostname")
NETWORK_SYSCTLS = ("net/ipv4/ip_forward", "net/netfilter/nf_conntrack_max")


def cli(folder, *words):
    env = {**os.environ, "SLIPWAY_SANDBOX": str(folder)}
    command = ["nohup", sys.executable, "-m", "sandbox", *words]  # As a long run is often started.
    return subprocess.run(
        command, env=env, cwd=CHECKOUT, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
    )


def host():
    sysctls = [path for pattern in SYSCTLS + NETWORK_SYSCTLS for path in Path("/proc/sys").glob(pattern)]
    return {
        "sysctls": {path: path.read_text() for path in sysctls},
        # The host's own services make and remove cgroups all the time, so only a node's kind is compared.
        "cgroups": sorted(path for path, _, _ in os.walk("/sys/fs/cgroup") if re.search("kube|k8s|containerd", path)),
        "mounts": Path("/proc/self/mountinfo").read_text(),
        "links": sorted(Path("/sys/class/net").iterdir()),
        "routes": Path("/proc/net/route").read_text(),
        "files": [Path(name).read_text() for name in ("/etc/hosts", "/etc/resolv.conf")],
        "folders": [
            Path(name).exists() for name in ("/var/lib/kubelet", "/var/lib/cni", "/var/log/pods", "/run/netns")
        ],
    }


def processes_beside(pid):
    """The processes in the same namespace as one, and their descendants."""
    found = {pid}
    for stat in sorted(Path("/proc").glob("[0-9]*/stat"), key=lambda path: int(path.parent.name)):
        with suppress(OSError):
            same = (stat.parent / "ns/pid").readlink() == Path(f"/proc/{pid}/ns/pid").readlink()
            if same or int(stat.read_text().rpartition(")")[2].split()[1]) in found:
                found.add(int(stat.parent.name))
    return found


def read_all(pids, name):
    found = set()
    for pid in pids:
        with suppress(FileNotFoundError, ProcessLookupError):
            found.add(Path(f"/proc/{pid}/{name}").read_bytes())
    return found


@pytest.fixture(params=["the host's containerd", "containerd 2"])
def containerd(request, tmp_path, monkeypatch):
    """The version that a sandbox started now will run."""
    if request.param == "containerd 2":
        (folder := tmp_path / "bin").mkdir()
        for name in ("containerd", "containerd-shim-runc-v2", "ctr"):
            (folder / name).symlink_to(rootfs.build(rootfs.UNSTABLE) / "usr/bin" / name)
        monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    version = re.search(r"\d+\.\d+\.\d+", subprocess.check_output(["containerd", "--version"], text=True))[0]
    assert request.param != "containerd 2" or version.startswith("2.")
    return version


def test_the_host_is_as_it_was_after_down(sandbox, tmp_path, containerd):
    folder, before = tmp_path / "state", host()
    try:
        assert "is up" in cli(folder, "up").stdout
        assert "was up already" in cli(folder, "up").stdout
        second = Sandbox(State(folder))
        second.run("kubectl", "run", "only-here", "--image=sandbox.local/slurm:1")
        second.run("kubectl", "wait", "--for=condition=Ready", "pod/only-here", "--timeout=180s")
        assert sandbox.kubectl("get", "pod/only-here", "--ignore-not-found") is None
        assert containerd in second.kubectl("get", "node/sandbox")["status"]["nodeInfo"]["containerRuntimeVersion"]
        processes = processes_beside(second.state.pid())
        assert b"sleep\0infinity\0" in read_all(processes, "cmdline")
        assert read_all(processes, "cgroup") == read_all(["self"], "cgroup")

        inside = cli(folder, "exec", "sh", "-c", "pwd; hostname; helm3 version --short; exit 7")
        assert (inside.returncode, inside.stdout.split()[:2]) == (7, [str(CHECKOUT), "sandbox"])
        assert "v3." in inside.stdout
        assert cli(folder, "reload").returncode == 0
        assert second.in_pod("default", "only-here", "id", "-u", "slurm") == "401\n"
    finally:
        ended = cli(folder, "down")

    assert ended.returncode == 0, ended.stderr
    assert host() == before
    assert not folder.exists()
    assert [pid for pid in processes if Path(f"/proc/{pid}/exe").exists()] == []


@pytest.mark.usefixtures("sandbox")
def test_a_folder_with_other_files_is_left_alone(tmp_path):
    (tmp_path / "thesis.txt").write_text("precious")
    assert "Name a new or empty folder" in cli(tmp_path, "up").stderr
    assert cli(tmp_path, "down").returncode == 0
    assert (tmp_path / "thesis.txt").read_text() == "precious"


@pytest.mark.usefixtures("sandbox")
@pytest.mark.parametrize(
    ("words", "message"),
    [(["--without", "slinki"], "no stand-in called slinki"), (["--real-crds", "docs"], "has the vendors' CRDs")],
)
def test_a_failed_start_says_why_and_leaves_nothing(tmp_path, words, message):
    done = cli(tmp_path / "state", "up", *words)
    assert (done.returncode, message in done.stderr, "Traceback" in done.stderr) == (1, True, False), done.stderr
    assert not (tmp_path / "state").exists()


def test_exec_needs_a_running_sandbox(tmp_path):
    assert "python -m sandbox up" in cli(tmp_path, "exec", "true").stderr


def test_an_unfit_host_is_pointed_to_render(monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    assert "needs root" in lifecycle.unsupported()
    assert "slipway.slurm.render" in lifecycle.unsupported()
    monkeypatch.setattr(sys, "platform", "darwin")
    assert "runs darwin" in lifecycle.unsupported()
