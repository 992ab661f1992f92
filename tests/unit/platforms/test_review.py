"""A run that handles a change itself is not told of it, and is still told of every other."""

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._core.version import Version
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.base import policy
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.base.interface import Handled, Installed, Live

from tests.support.clusters import SLINKY, checked, desired


@pytest.mark.parametrize(
    ("handled", "left"),
    [
        (Handled.NOTHING, ["version-change", "database-backend-change"]),
        (Handled.VERSION, ["database-backend-change"]),
        (Handled.DATABASE | Handled.MAJOR_VERSION, ["version-change"]),
    ],
)
def test_what_every_platform_refuses(handled, left):
    installed = Installed(Version(1, 1, 2), "external")
    found = policy.review(checked(SLINKY)[0], desired(SLINKY), installed, Live(), handled)
    assert [each.id for each in found] == left
