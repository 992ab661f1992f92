"""A restart of the operator, beside what its NodeSets are doing."""

from dataclasses import replace
from unittest.mock import MagicMock

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._core.objects import Ref
from ansible_collections.slipway.slurm.plugins.module_utils._core.plan import Action, Change
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.registry import PLATFORMS

from tests.support.sunk import Listed

OPERATOR = Ref("apps/v1", "Deployment", "slurm-operator", "slinky")
RESTART = Change(Action.UPDATE, OPERATOR, {"spec": {"template": 1}}, {"spec": {"template": 2}})
STEADY = {"observedGeneration": 2, "desired": 3, "replicas": 3, "updatedReplicas": 3}


def consents(change, status, strategy="RollingUpdate"):
    metadata = {"name": "cpu", "namespace": "lab", "generation": 2}
    body = {"metadata": metadata, "spec": {"updateStrategy": {"type": strategy}}, "status": status}
    live = Listed([{"apiVersion": "slinky.slurm.net/v1beta1", "kind": "NodeSet", **body}])
    return [each.allow_keys[0] for each in PLATFORMS["slinky"].review_operator([change], live)]


@pytest.mark.parametrize(
    ("status", "strategy", "refused"),
    [
        (STEADY, "RollingUpdate", False),
        ({**STEADY, "desired": 5}, "RollingUpdate", False),
        ({}, "RollingUpdate", False),
        ({**STEADY, "updatedReplicas": 1}, "OnDelete", False),
        ({**STEADY, "updatedReplicas": 1}, "RollingUpdate", True),
        ({**STEADY, "observedGeneration": 1}, "RollingUpdate", True),
        ({**STEADY, "desired": 2}, "OnDelete", True),
        ({"observedGeneration": 2, "replicas": 1}, "RollingUpdate", True),
    ],
)
def test_a_restart_needs_consent_while_pods_are_to_go(status, strategy, refused):
    assert consents(RESTART, status, strategy) == ["operator-mid-roll:lab/cpu"] * refused


@pytest.mark.parametrize(
    "change",
    [
        Change(Action.UPDATE, OPERATOR, {"metadata": 1, "spec": {}}, {"metadata": 2, "spec": {}}),
        Change(Action.UPDATE, replace(OPERATOR, name="slurm-operator-webhook"), RESTART.before, RESTART.after),
    ],
)
def test_other_changes_need_none(change):
    assert consents(change, {**STEADY, "updatedReplicas": 1}) == []


def test_node_sets_that_cannot_be_listed_count_as_rolling():
    found = PLATFORMS["slinky"].review_operator([RESTART], MagicMock(peek=lambda *_: None))
    assert [each.allow_keys for each in found] == [("operator-mid-roll",)]
