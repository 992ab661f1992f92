"""The path's limits, and the stages that each platform's answer gives."""

import json

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._core.findings import blockers
from ansible_collections.slipway.slurm.plugins.module_utils._core.version import Version
from ansible_collections.slipway.slurm.plugins.module_utils._features.upgrade import path
from ansible_collections.slipway.slurm.plugins.module_utils._features.upgrade.stages import cluster_stages
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.base.version_changes import (
    ImageChange,
    ImageRole,
    VersionChanges,
)
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.registry import PLATFORMS

from tests.support.clusters import SLINKY, checked, refusals
from tests.support.modules import obj
from tests.support.sunkcluster import SMALL, Holding

NAMES = {
    ImageRole.ACCOUNTING: "slurmdbd",
    ImageRole.CONTROLLER: "slurmctld",
    ImageRole.WORKERS: "group cpu",
    ImageRole.LOGIN: "login",
}


def images(before, after, **own):
    tags = {tier: own.get(tier.name.lower(), (before, after)) for tier in ImageRole}
    return tuple(
        ImageChange(tier, NAMES[tier], f"x:{old}", f"x:{new}", {tier.value: old}) for tier, (old, new) in tags.items()
    )


def ids(versions, version=(1, 2, 1)):
    return {
        each.id for each in (*path.check(versions, Version(*version), Version(*version)), *path.conversions(versions))
    }


@pytest.mark.parametrize(
    ("moving", "expected"),
    [
        (images("25.11-ubuntu24.04", "25.11-ubuntu26.04"), set()),
        (images("25.11.6", "25.11.5"), set()),
        (images("25.11", "26.05"), {"one-way"}),
        (images("24.11", "26.05"), {"one-way"}),
        (images("24.05", "26.05"), {"upgrade-too-far"}),
        (images("23.11", "25.05"), {"one-way"}),
        (images("23.02", "25.05"), {"upgrade-too-far"}),
        (images("26.05", "25.11"), {"downgrade"}),
        (images("one", "two"), {"slurm-release-unknown"}),
        (images("25.11", "25.11", workers=("25.11", "26.05")), {"slurm-order"}),
        (images("25.11", "26.05", accounting=("25.11", "25.11")), {"slurm-order", "one-way"}),
        (images("25.11", "26.05", workers=("24.05", "26.05")), {"upgrade-too-far", "one-way"}),
        (images("26.05", "26.05", workers=("26.05", "25.11")), set()),
    ],
)
def test_slurms_rules(moving, expected):
    assert ids(VersionChanges(images=moving)) == expected


@pytest.mark.parametrize(
    ("versions", "wanted", "expected"),
    [
        (VersionChanges("1.1.2", "1.1.2"), (1, 2, 1), set()),
        (VersionChanges("1.2.1"), (1, 2, 0), {"downgrade"}),
        (VersionChanges(operator="8.1.0"), (8, 0, 0), {"downgrade"}),
        (VersionChanges("5.7.0"), (7, 6, 1), {"upgrade-too-far"}),
    ],
)
def test_the_releases_rules(versions, wanted, expected):
    assert ids(versions, wanted) == expected


def test_each_tier_is_pinned_until_its_stage_and_only_it_is_rolled_back():
    route = cluster_stages(VersionChanges("1.1.2", images=images("a", "b")), {"pace": 1}, {"pace": 9})
    assert [(stage.name, stage.overrides.get("pace"), sorted(set(stage.overrides) - {"pace"})) for stage in route] == [
        ("chart", 1, ["login", "slurmctld", "slurmdbd", "workers"]),
        ("slurmdbd", 1, ["login", "slurmctld", "workers"]),
        ("slurmctld", 1, ["login", "workers"]),
        ("canary", 1, ["login"]),
        ("workers", 9, ["login"]),
        ("login", None, []),
    ]
    chart, slurmdbd, slurmctld, canary, workers, login = route
    assert (chart.rollback, slurmdbd.rollback, slurmctld.rollback) == (None, chart.overrides, slurmdbd.overrides)
    assert canary.rollback == workers.rollback == slurmctld.overrides
    assert login.rollback == canary.overrides


def test_the_journal_keeps_the_route():
    versions = VersionChanges("6.10.0", "6.10.0", images("a", "b"), (ImageRole.ACCOUNTING, ImageRole.CONTROLLER))
    assert VersionChanges.load(json.loads(json.dumps(versions.dump()))) == versions
    assert [(stage.name, bool(stage.rollback)) for stage in cluster_stages(versions, {}, {})][:2] == [
        ("control-plane", False),
        ("canary", True),
    ]


def upgrade_strategy(variables, *objects):
    description, findings = checked(variables)
    assert not blockers(findings)
    platform, live = PLATFORMS[description.platform], Holding(*objects)
    return platform.upgrade_strategy(description, platform.desired(description, live), live)


def chart(name):
    return {"labels": {"helm.sh/chart": name, "app.kubernetes.io/name": "slurm-operator"}}


@pytest.mark.parametrize(("running", "severity"), [("1.1.2", "blocker"), ("1.2.0", "warning")])
def test_every_other_cluster_of_the_operator_is_listed(running, severity):
    controllers = [
        obj("Controller", name, namespace, "slinky.slurm.net/v1beta1", spec={})
        for name, namespace in (("hpc", "slurm"), ("bio", "bio"), ("geo", "slurm"))
    ]
    operator = obj("Deployment", "slurm-operator", "slinky", "apps/v1", metadata=chart(f"slurm-operator-{running}"))
    found = upgrade_strategy(SLINKY, operator, *controllers).findings
    assert [(each.severity, "bio/bio" in each.reason, "slurm/geo" in each.reason) for each in found] == [
        (severity, True, False),
        (severity, False, True),
    ]
    assert not upgrade_strategy({**SLINKY, "operator": {"manage": False}}, operator, *controllers).versions.operator


SUNK = {"platform": "sunk", "version": "8.1.0", "nodes": [{"name": "cpu", "count": 1}], "database": {"backend": "moco"}}


@pytest.mark.parametrize(
    ("requeue", "setting"),
    [
        ({"after": 600}, {"method": "time", "timeLimit": "600s"}),
        ({"partitions": ["a.b", "low"]}, {"method": "partition", "partitions": r"^a\.b$,^low$"}),
        ({"qos": "spot"}, {"method": "qos", "qos": "^spot$"}),
    ],
)
def test_sunk_requeues_by_its_own_setting(requeue, setting):
    found = upgrade_strategy({**SUNK, "upgrade": {"requeue": requeue}})
    assert found.rolling["syncer"]["config"]["syncer"]["nodesetUpdateJobPreemption"] == {"enabled": True, **setting}
    assert found.canary_overrides["compute"] == {"maxUnavailable": 1}


def test_sunk_before_its_setting_is_requeued_from_outside():
    found = upgrade_strategy({**SUNK, "version": "6.6.0", "database": {}, "upgrade": {"requeue": {"after": 1}}})
    assert (found.rolling, found.requeues) == ({}, False)


def test_one_requeue_method_at_a_time():
    both = {"requeue": {"after": 60, "qos": ["spot"]}}
    assert refusals({**SLINKY, "upgrade": both}) == [("conflicting-settings", "slipway_upgrade.requeue")]


@pytest.mark.parametrize(
    ("change", "moves", "reversible"),
    [
        ({}, False, False),
        ({"images": {"cuda_version": "13.1"}}, True, True),
        ({"images": {"ubuntu_version": "22.04"}}, True, True),
        ({"version": "8.1.0"}, True, False),
    ],
)
def test_a_sunkcluster_goes_back_only_in_cuda_and_ubuntu(change, moves, reversible):
    spec = {"sunkVersion": "v8.0.0", "slurmVersion": "v25.11.6-coreweave.2", "cudaVersion": "13.0"}
    running = obj(
        "SunkCluster", "hpc", "tenant-slurm", "sunk.coreweave.com/v1alpha1", spec={**spec, "ubuntuVersion": "24.04"}
    )
    versions = upgrade_strategy({**SMALL, **change}, running).versions
    assert (versions.moves, cluster_stages(versions, {}, {})[0].rollback is not None) == (moves, reversible)
