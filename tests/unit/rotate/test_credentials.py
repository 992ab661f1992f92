"""The Secrets that a rotation writes."""

from unittest.mock import MagicMock

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.context import observe
from ansible_collections.slipway.slurm.plugins.module_utils._features.rotate.credentials import DATABASE, rotations
from ansible_collections.slipway.slurm.plugins.module_utils._kubernetes.secret import SecretKeyRef
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.base.interface import Live

from tests.support.clusters import SLINKY, checked
from tests.support.sunk import EIGHT, SEVEN, sunk

BUNDLED, COPY = SecretKeyRef("hpc-mariadb", "password"), SecretKeyRef("hpc-database", "db-password")


@pytest.mark.parametrize(
    ("cluster", "locations"), [(SLINKY, [BUNDLED]), (sunk(SEVEN), [COPY, BUNDLED]), (sunk(EIGHT), [COPY, BUNDLED])]
)
@pytest.mark.parametrize("own", [[], [SecretKeyRef("own", "password")]])
def test_the_new_password_reaches_each_secret_that_create_would_take_it_from(cluster, locations, own):
    database = {"backend": "mariadb", **({"password_secret": "own"} if own else {})}
    observed, persistent = observe(MagicMock(), checked({**cluster, "database": database})[0], Live()), MagicMock()
    persistent.database.password = locations[0]
    due, _ = rotations(observed, persistent, [DATABASE], resumed=False)
    assert [each.locations for each in due] == [[*locations, *own]]
