"""Waits by asking again and again, bounded and with progress."""

from __future__ import annotations

import time
from collections.abc import Callable

from ..._model.description.cluster import Description
from ..._model.findings import Failure, blocker
from .tools import Tools

_PAUSE_SECONDS = (0.2, 3.0)
_PROGRESS_SECONDS = 15


def until(tools: Tools, description: Description, what: str, lacks: Callable[[], str | None]) -> None:
    """For what no one watch can see. `lacks` says what is still missing, if anything."""
    started = said = time.monotonic()
    pause, longest = _PAUSE_SECONDS
    while missing := lacks():
        now = time.monotonic()
        if now - started > description.timeout:
            reason = f"After {description.timeout} s, {missing}."
            raise Failure(blocker("wait-timeout", what, reason, "Correct what that names, then run again."))
        if now - said > _PROGRESS_SECONDS:
            tools.progress(f"Waiting for {what}: {missing}")
            said = now
        time.sleep(pause)
        pause = min(pause * 1.2, longest)
