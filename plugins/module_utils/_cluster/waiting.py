"""Waits by polling, with a time limit and lines of progress."""

from collections.abc import Callable
from dataclasses import replace
from math import inf

from .._config.description.cluster import Description
from .._core.findings import Id, Unhealthy, blocker
from .._platforms.base.interface import Stage
from .._resources.wait import wait_for
from .clients import Clients
from .live import Snapshot

_PROGRESS_SECONDS = 15
_GROWTH = 1.2


class Poll:
    """One wait: its time limit, its pauses, which grow from `first` to `longest` seconds, and its lines of progress.

    `long` is for a wait that is known to take long, and so is announced at once.
    """

    def __init__(
        self, clients: Clients, first: float = 0.2, longest: float = 3.0, *, timeout: float = inf, long: bool = False
    ) -> None:
        self._clients, self._pause, self._longest, self._timeout = clients, first, longest, timeout
        self._started = clients.clock.monotonic()
        self._announced = -inf if long else self._started

    @property
    def elapsed(self) -> float:
        return self._clients.clock.monotonic() - self._started

    @property
    def expired(self) -> bool:
        return self.elapsed > self._timeout

    def restart(self) -> None:
        """Gives the wait its whole time again."""
        self._started = self._clients.clock.monotonic()

    def sleep(self, progress: str, seconds: float | None = None) -> None:
        clock = self._clients.clock
        if clock.monotonic() - self._announced > _PROGRESS_SECONDS:
            self._clients.progress(progress)
            self._announced = clock.monotonic()
        clock.sleep(self._pause if seconds is None else seconds)
        self._pause = min(self._pause * _GROWTH, self._longest)

    def until(self, what: str, pending: Callable[[], str | None]) -> str | None:
        """Asks `pending` what is still missing until nothing is, or time runs out. Returns its last answer."""
        while (missing := pending()) and not self.expired:
            self.sleep(f"Waiting for {what}: {missing}")
        return missing


def until(clients: Clients, description: Description, what: str, pending: Callable[[], str | None]) -> None:
    """Waits up to `slipway_timeout` for something that no single watch can see."""
    if missing := Poll(clients, timeout=description.timeout).until(what, pending):
        reason = f"After {description.timeout} s, {missing}."
        raise Unhealthy(blocker(Id.WAIT_TIMEOUT, what, reason, "Correct what that names, then run again."))


def await_stage(clients: Clients, stage: Stage, timeout: float) -> None:
    targets = stage.waits
    if explain := stage.explain:
        targets = [replace(each, explain=lambda obj: explain(Snapshot(clients.kube), obj)) for each in targets]
    wait_for(clients.kube, targets, timeout, clients.progress)
