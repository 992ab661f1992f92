"""A clock that moves only when the product sleeps."""

from datetime import UTC, datetime, timedelta

from ansible_collections.slipway.slurm.plugins.module_utils._core.clock import Clock


class FakeClock(Clock):
    def __init__(self, start=datetime(2026, 1, 31, 12, tzinfo=UTC)):
        self.start, self.seconds, self.slept = start, 0.0, []

    def monotonic(self):
        return self.seconds

    def now(self):
        return self.start + timedelta(seconds=self.seconds)

    def sleep(self, seconds):
        self.slept.append(seconds)
        self.seconds += seconds
