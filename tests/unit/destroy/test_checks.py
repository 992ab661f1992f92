"""What destroy refuses, with a mock for the cluster."""

from unittest.mock import MagicMock

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._core.objects import Ref
from ansible_collections.slipway.slurm.plugins.module_utils._features.destroy.checks import review_kept
from ansible_collections.slipway.slurm.plugins.module_utils._features.destroy.deletion_plan import CLAIMS, DeletionPlan
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.base.persistent_state import PersistentState

from tests.support.modules import obj


@pytest.mark.parametrize(
    ("name", "key", "refused"),
    [("any", "password", True), ("any", "mysql-root-password", True), ("used", "own", True), ("any", "jwt.key", False)],
)
def test_a_purge_of_keys_asks_before_it_takes_a_kept_databases_password(name, key, refused):
    purged, claim = obj("Secret", name, "hpc", data={key: "eA=="}), obj("PersistentVolumeClaim", "data", "hpc")
    deletion = DeletionPlan(removals={}, kept=[(CLAIMS, claim)], purged=[purged], staying=[])
    persistent = PersistentState("hpc", "/state", passwords=[Ref("v1", "Secret", "used", "hpc")])
    found = review_kept(MagicMock(persistent_state=persistent), deletion)
    assert [each.id for each in found] == ["kept", *["deletes-stateful"] * refused]
