"""Makes an operator look at an object again."""

from __future__ import annotations

import time
from collections.abc import Iterable
from contextlib import suppress

from .._clients.kube.api import Kube
from .._core.findings import Failure
from .._core.objects import Ref

FIRST_SECONDS, _LONGEST_SECONDS = 20, 160


def touch(kube: Kube, ref: Ref) -> None:
    """Two changes that leave the object as it was."""
    for value in ("true", None):
        kube.patch(ref, {"metadata": {"annotations": {"slipway.slurm/touched": value}}})


class ReconcileTrigger:
    """For one wait. After Slurm was away, Slinky's operator backs off from a NodeSet for up to 1,000 s."""

    def __init__(self, kube: Kube) -> None:
        self._kube, self._pause, self._woken = kube, FIRST_SECONDS, time.monotonic()

    def poll(self, refs: Iterable[Ref]) -> None:
        """Call it at each look. It acts ever less often, and not at all in a short wait."""
        if time.monotonic() - self._woken < self._pause:
            return
        for ref in refs:
            with suppress(Failure):  # The operator comes back by itself, only later.
                touch(self._kube, ref)
        self._pause, self._woken = min(self._pause * 2, _LONGEST_SECONDS), time.monotonic()
