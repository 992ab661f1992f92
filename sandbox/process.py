"""Running programs, and waiting for what they do."""

import subprocess
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from sandbox.errors import SandboxError


def run(*command: str | Path, stdin: str = "", env: Mapping[str, str] | None = None) -> str:
    """Run a command to its end and return its output."""
    done = subprocess.run(command, input=stdin, env=env, capture_output=True, text=True, check=False)
    if done.returncode:
        words = " ".join(map(str, command))
        raise SandboxError(f"`{words}` ended with status {done.returncode}:\n{(done.stderr or done.stdout)[-3000:]}")
    return done.stdout


class Daemons:
    """Programs that run in the background, each with a log file of its own."""

    def __init__(self, logs: Path) -> None:
        logs.mkdir(parents=True, exist_ok=True)
        self._logs = logs
        self._running: dict[str, subprocess.Popen[bytes]] = {}
        self._starts: dict[str, Callable[[], None]] = {}

    def start(self, name: str, *command: str | Path, env: Mapping[str, str] | None = None) -> None:
        self._starts[name] = partial(self.start, name, *command, env=env)
        with (self._logs / f"{name}.log").open("ab") as log:
            self._running[name] = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=env)

    def stop(self, name: str) -> None:
        # Their data is thrown away, so an orderly end would only cost time.
        process = self._running.pop(name)
        process.kill()
        process.wait()

    def restart(self, name: str) -> None:
        """As after a crash: it is killed, and started as it was."""
        self.stop(name)
        self._starts[name]()

    def stop_all(self) -> None:
        for name in reversed(list(self._running)):
            self.stop(name)

    def wait_for(self, what: str, ready: Callable[[], object], seconds: float = 300) -> None:
        """Wait until `ready` holds. A program that ends meanwhile stops the wait, with the end of its log."""
        deadline = time.monotonic() + seconds
        while not ready():
            for name, process in self._running.items():
                if process.poll() is not None:
                    log = (self._logs / f"{name}.log").read_text(errors="replace")
                    raise SandboxError(f"{name} ended while the sandbox waited for {what}:\n{log[-2000:]}")
            if time.monotonic() > deadline:
                raise SandboxError(f"Waited {seconds:.0f} s for {what}. The logs are in {self._logs}.")
            time.sleep(0.2)
