"""Our tables against the real daemons of both Slurm releases."""

import os
import re

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._core.findings import blockers
from ansible_collections.slipway.slurm.plugins.module_utils._slurm.conf.check import check
from ansible_collections.slipway.slurm.plugins.module_utils._slurm.conf.keys import REMOVED, keys_of
from ansible_collections.slipway.slurm.plugins.module_utils._slurm.conf.syntax import (
    Configuration,
    ConfSetting,
    Place,
    parse,
)

from sandbox import lifecycle
from tests.support import generated_conf, real_slurm


@pytest.fixture(params=["stable", "unstable"])
def suite(request):
    if reason := lifecycle.unsupported():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)
    return request.param


def refusals(release, added):
    settings = [
        each
        for name, text in real_slurm.BASE.items()
        for each in parse(text + added.get(name, ""), ConfSetting(Place(name), path=name))
    ]
    return blockers(check(Configuration(settings, frozenset([release]), frozenset([release]))))


@pytest.mark.parametrize("count", [200, pytest.param(2000, marks=pytest.mark.soak)])
def test_we_refuse_what_slurm_dies_on_and_accept_what_it_takes(suite, count):
    release, cases = real_slurm.release(suite), generated_conf.cases(count, int(os.environ.get("SLIPWAY_SEED", "0")))
    verdicts = real_slurm.verdicts(suite, cases)
    differing = [
        f"{added}: Slurm {'starts' if verdict['starts'] else verdict['errors'][-2:]}, we say {ours[:1]}"
        for (added, _), verdict in zip(cases, verdicts, strict=True)
        if verdict["starts"] == bool(ours := [each.reason for each in refusals(release, added)])
    ]
    started = sum(each["starts"] for each in verdicts)
    print(f"Slurm {release}: {count - len(differing)} of {count} agree; it starts with {started}")
    assert not differing, "\n".join(differing)
    assert count * 0.3 < started < count * 0.8


@pytest.mark.parametrize(
    ("place", "daemon", "binary"),
    [
        (Place.SLURM, "client", "/usr/lib/*/slurm*/libslurmfull.so"),
        (Place.SLURMDBD, "slurmdbd", "/usr/sbin/slurmdbd"),
        (Place.CGROUP, "slurmd", "/usr/sbin/slurmd"),
    ],
)
def test_no_key_is_missing_from_the_tables(suite, place, daemon, binary):
    """The generator draws on our tables, so the candidates here are all capitalised words in Slurm's own programs."""
    release = real_slurm.release(suite)
    found = real_slurm.run(suite, "sh", "-c", f"grep -aohE '[A-Z][a-z]+[A-Z][A-Za-z0-9]+' {binary}").lower().split()
    ours = {key for key, each in keys_of(place).items() if each.is_in(release)}
    candidates = {*found, *keys_of(place)} - {"frontendname"}  # 24.11 stops there.
    [verdict] = real_slurm.verdicts(
        suite, [({str(place): "".join(f"{key}=1\n" for key in sorted(candidates))}, [daemon])]
    )
    unknown = set(re.findall(r"unrecognized key: (\w+)", "\n".join(verdict["errors"])))
    # Some removed keys are in Slurm's table only so that it can stop with advice.
    assert candidates - unknown - set(REMOVED) == ours
