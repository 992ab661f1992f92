"""Starting and ending a sandbox, from the host."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from sandbox import cache, tools
from sandbox.errors import SandboxError
from sandbox.image import rootfs
from sandbox.state import CHECKOUT, INSIDE, State

_MASKED = ("/run", "/var/lib", "/var/log")
_RENDER = "The playbook slipway.slurm.render needs no sandbox: it writes out what `create` would install."

# The sandbox's first process, whose end is the end of all the others. Until /proc is mounted anew it shows the
# host's ids. The shell stays, to reap orphans and to pass on requests. None is a SIGHUP, which a shell under
# nohup cannot trap.
_INIT = """
read -r pid _ </proc/self/stat; echo "$pid" >"$0"; mount -t proc proc /proc
trap 'kill -USR2 $node' USR2; trap 'kill -USR1 $node' USR1
"$@" & node=$!
while kill -0 $node 2>/dev/null; do wait $node; done
"""


def unsupported() -> str | None:
    """Why this host cannot run a sandbox, if it cannot."""
    if not sys.platform.startswith("linux"):
        return f"The sandbox needs Linux namespaces, and this host runs {sys.platform}. {_RENDER}"
    if os.geteuid() != 0:
        return f"The sandbox needs root, to run a kubelet and containers. Run it with sudo. {_RENDER}"
    probe = subprocess.run(["unshare", "--net", "--mount", "true"], capture_output=True, text=True, check=False)
    if probe.returncode:
        return (
            f"This host lets root make no namespaces ({probe.stderr.strip()}), as in an unprivileged container. "
            f"Use a virtual machine. {_RENDER}"
        )
    return None


def install(suites: Sequence[str] = rootfs.SUITES) -> None:
    """Get whatever is lacking. A host that cannot run a node gets the conda-forge programs alone."""
    with ThreadPoolExecutor() as pool:
        programs = pool.submit(tools.install_programs)
        if not unsupported():
            tools.install_host_packages()
            # MariaDB and OpenLDAP always come from stable.
            list(pool.map(rootfs.build, {rootfs.STABLE, *suites}))
        programs.result()


def up(
    state: State, real_crds: Path | None = None, without: Sequence[str] = (), suites: Sequence[str] = rootfs.SUITES
) -> bool:
    """Start a sandbox. Returns false if it was running already."""
    if state.running:
        return False
    _check_host(state, real_crds)
    install(suites)
    with cache.locked("sandbox" + str(state.folder).replace("/", "-")[-200:]):
        if state.running:
            return False
        down(state)
        state.logs.mkdir(parents=True)
        state.folder.chmod(0o700)
        options = {"format": 2, "real_crds": str(real_crds or ""), "without": without, "suites": suites}
        state.options.write_text(json.dumps(options))
        try:
            _start(state)
        except BaseException:
            down(state)
            raise
    return True


def down(state: State) -> None:
    """End every process of a sandbox and remove its folder. Its mounts and links go with its namespaces."""
    if state.entered:
        raise SandboxError("A sandbox cannot be taken down from inside. Leave it first.")
    if pid := state.pid():
        os.kill(pid, signal.SIGKILL)
        _await_end(pid)
    if state.options.exists():
        shutil.rmtree(state.folder)


def _await_end(pid: int) -> None:
    """The first process of a namespace ends only when all the others have. Conda's Pythons have no pidfd to wait on."""
    with suppress(FileNotFoundError, ProcessLookupError):
        while "State:\tZ" not in Path(f"/proc/{pid}/status").read_text():
            time.sleep(0.02)


def reload(state: State) -> None:
    """Package the charts and the image's scripts anew, and restart the stand-in operator."""
    _request(state, "USR2")


def restart_api_server(state: State) -> None:
    """Kill it, and wait until its successor is ready."""
    _request(state, "USR1")


def _request(state: State, signal_name: str) -> None:
    command = state.enter(["sh", "-c", f"kill -{signal_name} 1"], Path("/"))
    state.ready_file.unlink()
    subprocess.run(command, check=True)
    while not state.ready_file.exists():
        if not (state.entered or state.pid()):
            raise _ended(state)
        time.sleep(0.2)


def _check_host(state: State, real_crds: Path | None) -> None:
    if reason := unsupported():
        raise SandboxError(reason)
    if INSIDE.exists():
        raise SandboxError("A sandbox cannot be started from inside another. Leave this one first.")
    for path in (state.folder, cache.root(), CHECKOUT, Path(sys.prefix), real_crds or CHECKOUT):
        if any(path.resolve().is_relative_to(masked) for masked in _MASKED):
            raise SandboxError(f"{path} is out of sight in a sandbox, which has its own {', '.join(_MASKED)}. Move it.")
    if not state.options.exists() and (state.folder.is_file() or any(state.folder.glob("*"))):
        raise SandboxError(f"{state.folder} is in use, and `down` would remove it. Name a new or empty folder.")


def _start(state: State) -> None:
    namespaces = ("unshare", "--net", "--mount", "--pid", "--uts", "--ipc", "--fork", "--kill-child")
    with (state.logs / "node.log").open("w") as log:
        process = subprocess.Popen(
            [*namespaces, "bash", "-c", _INIT, state.pid_file, sys.executable, "-m", "sandbox.node"],
            cwd=CHECKOUT,
            env=state.environment(),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    try:
        while not state.ready_file.exists():
            if process.poll() is not None:
                raise _ended(state)
            time.sleep(0.2)
    except KeyboardInterrupt:
        process.kill()
        raise


def _ended(state: State) -> SandboxError:
    return SandboxError(f"The sandbox ended:\n{(state.logs / 'node.log').read_text()[-4000:]}")
