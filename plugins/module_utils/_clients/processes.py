"""Ends this process, and the programs that it has started, once nobody waits for its result."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path


def end_when(abandoned: Callable[[], bool], clean_up: Callable[[], object] = lambda: None) -> None:
    """Starts a thread that, once `abandoned` is true, cleans up and kills this process and its descendants."""

    def watch() -> None:
        while not abandoned():
            time.sleep(0.05)
        try:
            clean_up()
        finally:
            kill_with_descendants()

    threading.Thread(target=watch, daemon=True).start()


def kill_with_descendants() -> None:
    """Kills this process and its descendants, by process ID: it may share its group with the user's shell."""
    try:
        parents, family = dict(_parents()), [os.getpid()]
        for member in family:
            family += [pid for pid, parent in parents.items() if parent == member]
        for pid in family[1:]:
            with suppress(OSError):
                os.kill(pid, signal.SIGKILL)
    finally:
        os.kill(os.getpid(), signal.SIGKILL)


def _parents() -> Iterator[tuple[int, int]]:
    """Each process and its parent. An execution environment need not have `ps`, and macOS has no /proc."""
    if sys.platform == "linux":
        for path in Path("/proc").glob("[0-9]*"):
            with suppress(OSError, IndexError):  # It has ended meanwhile.
                yield int(path.name), int((path / "stat").read_bytes().rpartition(b")")[2].split()[1])
    else:
        listing = subprocess.run(["ps", "-A", "-o", "pid=", "-o", "ppid="], capture_output=True, check=False).stdout
        yield from ((int(pid), int(parent)) for pid, parent in map(bytes.split, listing.splitlines()))
