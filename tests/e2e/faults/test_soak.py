"""One operation and one mishap for each seed, on one cluster, for SOAK_SECONDS. SOAK_SEED is the first seed."""

import os
import random
import time
from collections import Counter
from itertools import count

import pytest

from tests.support.faults.driver import RESTARTS

# Any write but a dry run or a Lease's renewal, and any exec.
WORK = r"^(POST|PUT|PATCH|DELETE) (?!.*(dryRun|leases|accessreviews))|/exec"


def change(site, seed, events):
    return site.change(seed, events, slurm_conf={"MaxArraySize": 2000 + seed})


def roll(site, seed, events):
    other = {} if site.description.get("images") else {"worker": "sandbox.local/slurm:26.05"}
    return site.upgrade(seed, events, images=other)


@pytest.mark.soak
def test_seed_after_seed(site, mysql, capsys):
    deadline, first = time.monotonic() + int(os.environ.get("SOAK_SECONDS", 3600)), int(os.environ.get("SOAK_SEED", 0))
    kind, bundled = type(site), site.description["database"]

    def move(site, seed, events):
        """To a new database of the MySQL server, and back."""
        there = site.migrate(seed, events, database={**mysql[0], "name": f"slurm_{seed}"})
        return there + site.migrate(seed, database=bundled)

    operations, met = (kind.back_up, change, kind.rotate, roll, kind.restore, move), Counter()
    allow = [*site.description["allow"], "replaces-old-database:slurm_acct_db"]
    site.description |= {"version": "1.2.1", "allow": allow}
    site.endure("cluster", first)
    site.make_history()
    for seed in count(first):
        dice, operation = random.Random(seed), operations[seed % len(operations)]
        met += operation(site, seed, [(WORK, dice.randint(1, 6), dice.choice(RESTARTS))])
        with capsys.disabled():
            print(f"\nLive: {seed - first + 1} seeds held, the last {operation.__name__}. Faults: {dict(met)}")
        if time.monotonic() > deadline:
            break
    assert met.keys() & set(RESTARTS)
    assert met.keys() - set(RESTARTS)
