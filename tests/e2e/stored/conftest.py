"""The first release, and ways to hand its half-finished operations to today's code."""

import pytest

from tests.support.modules import ok
from tests.support.stored.releases import Release
from tests.support.stored.samples import FIRST, SECOND


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    return Release.of(FIRST, tmp_path_factory.mktemp("release"))


@pytest.fixture(scope="module")
def fingerprints(tmp_path_factory):
    """Of a site's plan, by the second release and by today's code. The first made other changes."""
    second = Release.of(SECOND, tmp_path_factory.mktemp("release"))
    return lambda site: [ok(each)["fingerprint"] for each in (second.run(site, "plan"), site.call("plan"))]


@pytest.fixture(scope="module")
def take_over(first):
    """Kills the first release halfway through an operation. Returns its journal, and today's result."""

    def run(name, operation):
        operation.prepare(first, name)
        killed = operation.run(first, name, kill_at=operation.halfway)
        assert killed == {"killed": True}, killed.get("msg")
        site, journal = operation.site, first.journal(name)
        result = ok(site.call(operation.module, **operation.options))
        begun = [step for step, worked in result["points"] if not worked]
        assert operation.halfway[0] in begun
        assert journal["done"].keys().isdisjoint(begun)
        assert f"{site.name}-slipway-journal" not in site.names("secrets")
        return journal, result

    return run
