"""Waits by asking again and again, bounded and with progress."""

from __future__ import annotations

import time
from collections.abc import Callable

from ..._model.description.cluster import Description
from ..._model.findings import Failure, blocker
from .tools import Tools

_PROGRESS_SECONDS = 15
_GROWTH = 1.2


class Pace:
    """The pauses of one wait, which grow from `first` to `longest` seconds, and its lines of progress.

    `long` is for a wait that is known to take long, and so is told at once.
    """

    def __init__(self, tools: Tools, first: float = 0.2, longest: float = 3.0, *, long: bool = False) -> None:
        self._tools, self._pause, self._longest = tools, first, longest
        self._said = float("-inf") if long else time.monotonic()

    def rest(self, progress: str) -> None:
        if time.monotonic() - self._said > _PROGRESS_SECONDS:
            self._tools.progress(progress)
            self._said = time.monotonic()
        time.sleep(self._pause)
        self._pause = min(self._pause * _GROWTH, self._longest)


def until(tools: Tools, description: Description, what: str, lacks: Callable[[], str | None]) -> None:
    """For what no one watch can see. `lacks` says what is still missing, if anything."""
    started, pace = time.monotonic(), Pace(tools)
    while missing := lacks():
        if time.monotonic() - started > description.timeout:
            reason = f"After {description.timeout} s, {missing}."
            raise Failure(blocker("wait-timeout", what, reason, "Correct what that names, then run again."))
        pace.rest(f"Waiting for {what}: {missing}")
