"""The first release, and ways to hand its half-finished operations to today's code."""

import pytest

from tests.support.stored.releases import Release
from tests.support.stored.samples import FIRST


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    return Release.of(FIRST, tmp_path_factory.mktemp("release"))


@pytest.fixture(scope="module")
def take_over(first):
    """Kills the first release halfway through an operation. Returns its journal, and today's result."""

    def run(name, operation):
        operation.prepare(first, name)
        killed = operation.run(first, name, kill_at=operation.halfway)
        assert killed == {"killed": True}, killed.get("msg")
        site, journal = operation.site, first.journal(name)
        result = site.call(operation.module, **operation.options)
        assert not result.get("failed"), result["msg"]
        begun = [step for step, worked in result["points"] if not worked]
        assert operation.halfway[0] in begun
        assert journal["done"].keys().isdisjoint(begun)
        assert f"{site.name}-slipway-journal" not in site.names("secrets")
        return journal, result

    return run
