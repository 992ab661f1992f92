"""The one retry loop of all clients, and the default pauses and limits."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from .._core.clock import Clock

_Answer = TypeVar("_Answer")
_Error = TypeVar("_Error", bound=Exception)


@dataclass(frozen=True)
class RetryPolicy:
    """How many seconds to keep trying. A server that has never answered is more likely misnamed than restarting."""

    first_contact: float = 2
    outage: float = 60
    first_delay: float = 0.1

    def delay(self, attempt: int) -> float:
        return float(min(self.first_delay * 2 ** min(attempt, 20), 3) * random.uniform(0.75, 1.25))


def at_once(attempts: int) -> Callable[[Exception, int], float | None]:
    """The `pause` for `retry` that allows so many attempts, with no wait between them."""
    return lambda error, failures: 0 if failures < attempts else None


def retry(
    attempt: Callable[[], _Answer], on: type[_Error], pause: Callable[[_Error, int], float | None], clock: Clock
) -> _Answer:
    """The answer of the first attempt that does not raise `on`.

    `pause` gets the error and how many attempts have failed. It returns the seconds to wait, or None to give up.
    """
    failures = 0
    while True:
        try:
            return attempt()
        except on as error:
            failures += 1
            if (seconds := pause(error, failures)) is None:
                raise
        clock.sleep(seconds)
