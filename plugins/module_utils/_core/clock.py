"""The time, behind an object that tests can replace, and a stopwatch for waits."""

import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from datetime import UTC, datetime


class Clock:
    def monotonic(self) -> float:
        return time.monotonic()

    def now(self) -> datetime:
        return datetime.now(UTC)

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)


@dataclass
class Stopwatch:
    clock: Callable[[], float] = time.monotonic
    started: dict[Hashable, float] = field(default_factory=dict)

    def seconds(self, key: Hashable) -> float:
        """The seconds since the first call with this key."""
        return self.clock() - self.started.setdefault(key, self.clock())

    def keep_only(self, keys: set[Hashable]) -> None:
        self.started = {key: start for key, start in self.started.items() if key in keys}
