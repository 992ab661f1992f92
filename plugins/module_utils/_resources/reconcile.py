"""Makes an operator look at an object again."""

from collections.abc import Iterable
from contextlib import suppress

from .._clients.kube.api import Kube
from .._core.findings import Failure
from .._core.objects import Ref

FIRST_SECONDS, _LONGEST_SECONDS = 20, 160


def touch(kube: Kube, ref: Ref, annotation: str = "slipway.slurm/touched") -> None:
    """Changes an object twice, which leaves it as it was."""
    for value in ("true", None):
        kube.patch(ref, {"metadata": {"annotations": {annotation: value}}})


class ReconcileTrigger:
    """Touches objects during one wait, as an operator may back off for up to 1,000 s after Slurm was away."""

    def __init__(self, kube: Kube) -> None:
        self._kube, self._pause, self._triggered = kube, FIRST_SECONDS, kube.clock.monotonic()

    def poll(self, refs: Iterable[Ref]) -> None:
        """Touches the objects if it is time: ever less often, and not at all in a short wait."""
        if self._kube.clock.monotonic() - self._triggered < self._pause:
            return
        for ref in refs:
            with suppress(Failure):  # The operator comes back by itself, only later.
                touch(self._kube, ref)
        self._pause, self._triggered = min(self._pause * 2, _LONGEST_SECONDS), self._kube.clock.monotonic()
