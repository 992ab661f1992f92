"""The whole way from SUNK 6.x to 8.0, killed before and after the work of every step of every leg."""

import pytest

from tests.support.migrating import on_6
from tests.support.modules import changed, ok


@pytest.mark.soak
def test_it_reaches_the_same_end(own_sandbox, tmp_path):
    old, new = on_6(own_sandbox, tmp_path)
    old.populate()
    held, keys = old.held(), (old.jwt_key(), old.host_key())
    for leg in ("upgrade", "database", "identity", "rebuild"):
        points = ok(new.but(migrate={"stop_after": leg}).migrate_through_kills())["points"]
        assert ["arrival", True] in points
    assert ["install", True] in points
    now = new.held()
    assert set(held["jobs"]) < set(now["jobs"])
    assert {**now, "jobs": []} == {**held, "jobs": []}
    assert (new.jwt_key(), new.host_key()) == keys
    assert changed(new.migrate()) == changed(new.call("cluster")) == []
