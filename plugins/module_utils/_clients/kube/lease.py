"""A Lease as a lock between runs: renewed while it is held, and taken over once its holder has died."""

from __future__ import annotations

import os
import secrets
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from ..._core.findings import Failure, Id, blocker
from ..._core.objects import Object, Ref
from ..._core.tree import dig
from ..retry import at_once, retry
from .api import Conflict, Kube, NotFound

DURATION_SECONDS = 20
_POLL_SECONDS = 0.25
_RACES = 5


class Lease:
    """A lock for a `with` block. It waits up to `wait` seconds for a living holder, then refuses.

    A holder is dead once its Lease has stood still for its duration by our own clock, so clocks need not agree.
    That is always the real clock: the other holder and the renewing thread run in real time.
    """

    def __init__(self, kube: Kube, name: str, namespace: str, *, wait: float = 0, duration: int = 0) -> None:
        self._kube = kube
        self._ref = Ref("coordination.k8s.io/v1", "Lease", name, namespace)
        self._wait = wait
        self._duration = duration or DURATION_SECONDS
        self._holder = f"{_machine()} {os.getpid()} {secrets.token_hex(4)}"
        self._released = threading.Event()
        self._lost = False
        self._renewed = 0.0
        self._renewer = threading.Thread(target=self._keep, daemon=True)

    def __enter__(self) -> Lease:
        self._acquire()
        self._renewer.start()
        return self

    def __exit__(self, *raised: object) -> None:
        self._released.set()
        self._renewer.join()
        with suppress(Failure):  # It then expires; an error here would hide the run's own.
            self._if_ours(lambda live: self._kube.delete(self._ref, live["metadata"]["resourceVersion"]))

    def check(self) -> None:
        """Raises if another run has taken the Lease over. Call it between steps."""
        if not self._lost and time.monotonic() - self._renewed > self._duration / 2:
            self._if_ours(self._write)  # After an outage, only the Lease itself can say.
        if self._lost:
            reason = "Another run took over while this one could not reach the API server."
            raise Failure(blocker(Id.LEASE_LOST, str(self._ref), reason, "Let the other run finish, then run again."))

    def _acquire(self) -> None:
        deadline = time.monotonic() + self._wait
        seen, seen_at, alive = "", 0.0, False
        while True:
            live = self._kube.get(self._ref)
            holder = dig(live, "spec", "holderIdentity", default="")
            if holder == self._holder:  # Our write landed, and its answer was lost.
                return
            if live and live["metadata"]["resourceVersion"] != seen:
                seen, seen_at, alive = live["metadata"]["resourceVersion"], time.monotonic(), bool(seen)
            expired = time.monotonic() - seen_at > dig(live, "spec", "leaseDurationSeconds", default=0)
            if not holder or expired or _has_exited(holder):
                with suppress(Conflict):
                    self._write(live)
                    return
            elif alive and time.monotonic() > deadline:
                reason = f"Another run is at work here, on {holder.partition(' ')[0]}."
                raise Failure(blocker(Id.RUN_IN_PROGRESS, str(self._ref), reason, "Let it finish, then run again."))
            time.sleep(_POLL_SECONDS)

    def _write(self, live: Object | None) -> None:
        began, now = time.monotonic(), datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        spec = {"holderIdentity": self._holder, "leaseDurationSeconds": self._duration, "renewTime": now}
        if live:
            metadata = {"resourceVersion": live["metadata"]["resourceVersion"]}
            with suppress(NotFound):  # Released just now, so it is there to create.
                self._kube.patch(self._ref, {"metadata": metadata, "spec": spec})
                self._renewed = began
                return
        self._kube.create({**self._ref.blank(), "spec": spec})
        self._renewed = began

    def _if_ours(self, write: Callable[[Object], None]) -> None:
        """Writes while we hold the Lease. A conflict may be with our own write whose answer was lost."""

        def attempt() -> None:
            live = self._kube.get(self._ref)
            if live and dig(live, "spec", "holderIdentity") == self._holder:
                write(live)
            else:
                self._lost = True

        retry(attempt, Conflict, at_once(_RACES), self._kube.clock)

    def _keep(self) -> None:
        while not self._lost and not self._released.wait(self._duration / 8):
            with suppress(Failure):
                self._if_ours(self._write)


def _machine() -> str:
    """The host, boot and PID namespace, within which our process id is unique."""
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{socket.gethostname()} {boot}/{Path('/proc/self/ns/pid').stat().st_ino}"
    except OSError:
        return f"{socket.gethostname()} {secrets.token_hex(8)}"


def _has_exited(holder: str) -> bool:
    """Whether the holder was a process on this machine that has ended, and so need not be waited for."""
    machine, _, rest = holder.rpartition(" ")[0].rpartition(" ")
    if machine != _machine():
        return False
    try:
        with suppress(PermissionError):  # Another user's, which /proc may hide.
            os.kill(int(rest), 0)
    except ProcessLookupError:
        return True
    return False
