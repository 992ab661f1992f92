"""Which request meets which fault, by a seed; and what a run that met them may say."""

import random
import re
import threading
from collections import Counter

from tests.support.modules import ids

ANY = (429, 500, 502, 503, "reset", "slow", "expire-token", "cut")
OF_WRITES = ("lose", "lose-504", 409)
KINDS = {*map(str, (*ANY, *OF_WRITES)), "expire-watch"}

_CAUSE = re.compile(
    r"cannot be reached|\((401|409|429|5\d\d)\)|connection broke|connection (reset|refused|lost)|broken pipe|\bEOF\b"
    r"|unauthorized|provide credentials|has been modified|too many requests|leader changed|unable to handle"
    r"|bad gateway|did not complete within|failed calling webhook",
    re.IGNORECASE,
)


class Weather:
    """A `fault_for`. The seed, the request and how often it has come decide, so the order of threads does not.

    After `outage_after` requests, the server is `down` for good. With `each_once`, no kind is left to chance.
    """

    def __init__(self, seed, rate, outage_after=None, each_once=False):
        self._seed, self._rate, self._outage_after = seed, rate, outage_after
        self._seen, self._lock = Counter(), threading.Lock()
        self._owed = [*ANY, *OF_WRITES, "expire-watch"] if each_once else []

    @property
    def down(self):
        return self._outage_after is not None and self._seen.total() > self._outage_after

    def __call__(self, method, target):
        path, watch = target.partition("?")[0], "watch=" in target
        with self._lock:
            self._seen[method, path, watch] += 1
            dice = random.Random(f"{self._seed} {method} {path} {watch} {self._seen[method, path, watch]}")
            if self._owed and not self._seen.total() % 3 and "/exec" not in path:
                fitting = (*ANY, *(OF_WRITES if method != "GET" else ()), *(["expire-watch"] if watch else ()))
                if owed := [each for each in self._owed if each in fitting]:
                    self._owed.remove(owed[0])
                    return owed[0]
        if self.down:
            return dice.choice(("reset", 503))
        # Writes and watches are few, and have faults of their own.
        if watch and dice.random() < 5 * self._rate:
            return "expire-watch"
        if method != "GET" and dice.random() < self._rate:
            return dice.choice(OF_WRITES)
        return dice.choice(ANY) if dice.random() < self._rate else None


def assert_names_its_cause(result, also=()):
    """`also` are the ids of findings that name a cause which is not the proxy's."""
    if result.get("failed"):
        assert "internal-error" not in ids(result), result["msg"]
        assert _CAUSE.search(result["msg"]) or set(also) & set(ids(result)), result["msg"]
