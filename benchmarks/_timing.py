"""Runs ansible-playbook and measures it, for the benchmarks of whole playbooks."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(ROOT), str(ROOT / ".collections")]

from tests.support.sandbox import Play  # noqa: E402

_SAMPLE_SECONDS = 0.1


@dataclass(frozen=True)
class Timed:
    """`cpu` and `megabytes` are of the whole process tree. Pages that processes share count for each of them."""

    play: Play
    seconds: float
    cpu: float
    megabytes: float


@dataclass(frozen=True)
class Ansible:
    """Ansible with its default settings and pipelining. It works in `folder`, and `enter` wraps its command line."""

    folder: Path
    environment: Mapping[str, str]
    collections: Sequence[Path] = ()
    enter: Callable[[list[str], Path], list[str]] = lambda command, folder: command

    def write(self, name: str, content: object) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        return path

    def floor(self, inventory: Path) -> Timed:
        """A play with no task."""
        return self.run(self.write("empty.yml", [{"hosts": "all", "gather_facts": False, "tasks": []}]), inventory)

    def run(self, playbook: Path | str, inventory: Path, *, memory: bool = False) -> Timed:
        command = self.enter(["ansible-playbook", f"--inventory={inventory}", str(playbook)], self.folder)
        log, ended, sizes = self.folder / "ansible.log", threading.Event(), [0.0]

        def sample() -> None:
            while memory and not ended.wait(_SAMPLE_SECONDS):
                sizes.append(_resident_megabytes(process.pid))

        with log.open("w") as output:
            started = time.perf_counter()
            process = subprocess.Popen(
                command, cwd=self.folder, env=self._variables(), stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )
            threading.Thread(target=sample, daemon=True).start()
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - started
            ended.set()
        process.returncode = os.waitstatus_to_exitcode(status)
        play = Play(process.returncode, log.read_text())
        if play.rc:
            sys.exit(f"{playbook} failed:\n{play.output[-6000:]}")
        return Timed(play, seconds, usage.ru_utime + usage.ru_stime, max(sizes))

    def _variables(self) -> dict[str, str]:
        # Container images often switch Python's bytecode cache off, which is not its default.
        dropped = ("ANSIBLE_", "K8S_AUTH_", "HELM_", "SLIPWAY_SHIP_", "PYTHONDONTWRITEBYTECODE", "PYTHONPATH")
        return {
            **{name: value for name, value in self.environment.items() if not name.startswith(dropped)},
            "ANSIBLE_CONFIG": str(self.write("ansible.cfg", "[defaults]\npipelining = true\nnocolor = true\n")),
            "ANSIBLE_COLLECTIONS_PATH": os.pathsep.join(map(str, (ROOT / ".collections", *self.collections))),
            "ANSIBLE_HOME": str(self.folder / "ansible"),
            "TMPDIR": str(self.folder),
        }


def _resident_megabytes(pid: int) -> float:
    total = 0.0
    with suppress(OSError):  # It has just ended.
        total += int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            total += sum(_resident_megabytes(int(child)) for child in children.read_text().split())
    return total


def vendor_data() -> Path | None:
    """Where the vendors' own CRDs are, which take longer to read than the stand-ins'."""
    folder = ROOT.parent / "shared" / "data"
    print(f"With the {'vendor' if folder.is_dir() else 'stand-in'}'s CRDs", flush=True)
    return folder if folder.is_dir() else None


def median(runs: Sequence[Timed]) -> float:
    return statistics.median(each.seconds for each in runs)


def summary(runs: Sequence[Timed]) -> str:
    seconds, cpu = [each.seconds for each in runs], statistics.median(each.cpu for each in runs)
    return f"{median(runs):6.2f} s ({min(seconds):.2f} to {max(seconds):.2f} in {len(runs)} runs, CPU {cpu:.2f} s)"


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def count(text: str) -> int:
    """For argparse."""
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError("give a whole number from 1")
    return int(text)
