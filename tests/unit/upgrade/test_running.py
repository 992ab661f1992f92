"""An upgrade's run, with Kubernetes and Slurm replaced by mocks."""

from contextlib import suppress
from datetime import timedelta
from itertools import count
from unittest.mock import MagicMock, call

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.daemons import control_plane
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.journal import unfinished
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.nodes import pause
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.nodes.jobs import requeue_due
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.nodes.saved_drains import SAVED_DRAINS, Drain
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.nodes.workers import (
    WorkerGroup,
    WorkerPod,
    WorkerSnapshot,
)
from ansible_collections.slipway.slurm.plugins.module_utils._core.findings import Failure, Id, Unhealthy, blocker
from ansible_collections.slipway.slurm.plugins.module_utils._core.plan import Plan
from ansible_collections.slipway.slurm.plugins.module_utils._engine.operation import Result
from ansible_collections.slipway.slurm.plugins.module_utils._engine.run import Run
from ansible_collections.slipway.slurm.plugins.module_utils._engine.runner import run_within
from ansible_collections.slipway.slurm.plugins.module_utils._features.backup.format import backup_name
from ansible_collections.slipway.slurm.plugins.module_utils._features.upgrade import (
    operation,
    planning,
    roll,
    staging,
    steps,
)
from ansible_collections.slipway.slurm.plugins.module_utils._features.upgrade.roll_order import next_actions
from ansible_collections.slipway.slurm.plugins.module_utils._features.upgrade.roll_snapshot import read_roll
from ansible_collections.slipway.slurm.plugins.module_utils._features.upgrade.stages import RollScope, UpgradeStage
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.base.version_changes import (
    ImageChange,
    ImageRole,
    VersionChanges,
)
from ansible_collections.slipway.slurm.plugins.module_utils._slurm.state import Job, Node

from tests.support.clock import FakeClock
from tests.support.mock_cluster import mock_cluster, ready_pod

MOVING = VersionChanges(
    images=(ImageChange(ImageRole.WORKERS, "group cpu", "slurmd:24.11", "slurmd:26.05", {"pin": 1}),)
)
WORKERS = UpgradeStage("workers", MOVING.images, {}, {"pin": 1}, RollScope.ALL)


def job(id, *nodes):
    return Job(id, "RUNNING", ("all",), frozenset(nodes), frozenset(), "10:00", "alice")


def test_a_requeue_reaches_neither_the_rest_of_an_array_nor_a_job_that_has_ended():
    answers = {"BatchFlag": "7|1|1|a\n8|1|1|a\n9|1|1|a\n10|1|1|a\n", "ArrayJobID": "7|7|3\n8|7|0\n9|9|N/A\n"}
    cluster = mock_cluster(answers=answers, upgrade={"requeue": {"after": 1}})
    assert list(requeue_due(cluster, dict.fromkeys([job("7"), job("9"), job("10")], 1))) == ["7", "9"]
    assert cluster.slurm.change.call_args_list == [
        call("scontrol", "requeue", "Incomplete", id, repeatable=False) for id in ("7_3", "9")
    ]


@pytest.mark.parametrize(("jobs", "replaced"), [([], ["pod"]), ([job("1", "other-name")], [])])
def test_a_pod_that_slurm_does_not_know_stays_while_a_job_may_be_on_it(jobs, replaced):
    cluster = mock_cluster(Node("other-name", frozenset({"IDLE"})))
    cluster.clients.kube.get_all.return_value = {cluster.desired.workers[0].ref: {"metadata": {}}}
    cluster.worker_pods.return_value = {"pod": ready_pod("pod")}
    cluster.slurm.jobs.return_value = jobs
    groups = read_roll(cluster).groups
    assert next_actions(groups, new_images=True, proven_images=True, only_broken=False).replace == replaced


def test_a_rollback_does_not_wait_for_a_job_without_end(monkeypatch):
    stuck = Node("a", frozenset({"DOWN", "DRAIN", "COMPLETING"}), "fan")
    workers = [WorkerPod("a", "1", outdated=True, ready=True, node=stuck, jobs=(job("1", "a"),))]
    snapshot = WorkerSnapshot([WorkerGroup("cpu", "old", 1, 1, workers)], {}, {"a": stuck})
    monkeypatch.setattr(roll, "read_roll", lambda _: snapshot)
    with pytest.raises(Failure, match=r"roll-stalled.*held by job 1"):
        roll.WorkerRoll(mock_cluster(timeout=60), VersionChanges(), 100, "upgrade").run(RollScope.BROKEN, lambda: None)


@pytest.mark.parametrize(("ages", "seconds"), [("", 0), ("1:00:03\n10:02\n0:45\n", 0), ("6-00:00:01\n0:03\n0:08\n", 7)])
def test_a_restart_waits_only_for_jobs_that_have_just_started(ages, seconds):
    slurm, slept = mock_cluster(answers={"squeue": ages}).slurm, []
    pause.Pause(slurm, MagicMock(sleep=lambda each: slept.append((each, slurm.change.call_count)))).begin()
    assert slept == [(seconds, 1)]
    assert {"create", "Nodes=ALL", "Duration=5"} <= set(slurm.change.call_args.args)


@pytest.fixture
def upgrade(monkeypatch):
    """Runs an upgrade that has only the workers' stage, whose roll raises `failure`, and gives its result.

    Unless that is None, the journal stays for the next run. The checks and Helm's plans are left out.
    """
    numbers, late = count(1), Failure(blocker(Id.UPGRADE_DEADLINE, "", "", ""))
    monkeypatch.setattr(steps, "back_up", lambda *_: f"backup-{next(numbers)}")
    monkeypatch.setattr(steps, "probe_database", lambda *_: [])
    monkeypatch.setattr(planning, "review", lambda *_: [])
    monkeypatch.setattr(planning, "review_stages", lambda *_: [])
    monkeypatch.setattr(planning, "predict_stages", lambda *_: [(WORKERS, Plan())])
    monkeypatch.setattr(staging, "with_overrides", lambda cluster, _: cluster)
    monkeypatch.setattr(staging, "plan_own", lambda *_: Plan())

    def upgrade(cluster, failure=late, **settings):
        def run_roll(_, scope, check_lease):
            if failure and scope is RollScope.ALL:
                raise failure

        monkeypatch.setattr(roll.WorkerRoll, "run", run_roll)
        options = {"verify": False, **settings.pop("upgrade", {})}
        cluster.description = mock_cluster(upgrade=options, **settings).description
        planned = operation.upgrade(cluster)
        outer = Run(planned, Result(), MagicMock())
        with suppress(Failure):
            run_within(outer, planned)
        return outer.result.parts[""]

    return upgrade


def backup_of(result):
    return steps.returned_values(result)["backup"]


def blocker_ids(result):
    return [each.id for each in result.findings if each.severity == "blocker"]


def test_a_backup_that_is_turned_on_halfway_is_taken_once(upgrade):
    cluster = mock_cluster(versions=MOVING)
    first, second = upgrade(cluster, upgrade={"backup": False}), upgrade(cluster)
    third = upgrade(cluster, upgrade={"backup": False}, images={"worker": "slurmd:other"})
    assert list(map(backup_of, (first, second, third))) == ["", "backup-1", "backup-1"]
    stages = [steps.returned_values(each)["stages"] for each in (first, second, third)]
    assert stages == [["workers"], ["backup", "workers"], ["workers"]]


@pytest.mark.parametrize(("resumes", "noted"), [(False, []), (True, ["a"])])
def test_only_an_unfinished_upgrade_hands_its_drains_on(upgrade, resumes, noted):
    cluster = mock_cluster(versions=MOVING)
    if resumes:
        upgrade(cluster)
    cluster.clients.kube.apply(SAVED_DRAINS.manifest(cluster.description, {"a": Drain("1", "fan")}))
    upgrade(cluster)
    assert list(SAVED_DRAINS.read(cluster.description, cluster.clients.kube.get) or ()) == noted


@pytest.mark.parametrize("stage_left", [True, False])
def test_a_run_that_resumes_after_the_last_stage_reserves_no_drained_node(upgrade, monkeypatch, stage_left):
    upgrade(cluster := mock_cluster(versions=MOVING))
    cluster.slurm.nodes.return_value = {"a": Node("a", frozenset({"IDLE", "DRAIN"}), "fan")}
    cluster.worker_pods.return_value = {"a": ready_pod("a")}
    monkeypatch.setattr(planning, "predict_stages", lambda *_: [(WORKERS, Plan())] * stage_left)
    upgrade(cluster, None)
    assert any("ReservationName=slipway_roll" in each.args for each in cluster.slurm.change.mock_calls) == stage_left


@pytest.mark.parametrize(
    ("minutes", "converts", "silence", "outdated"),
    [(61, True, None, True), (59, True, None, False), (61, False, None, False), (61, True, "no answer", False)],
)
def test_a_conversion_does_not_rest_on_an_old_backup(monkeypatch, minutes, converts, silence, outdated):
    cluster = mock_cluster(versions=VersionChanges(images=[MagicMock(converts=converts)]))
    name = backup_name(FakeClock().now() - timedelta(minutes=minutes), "upgrade")
    monkeypatch.setattr(control_plane, "health_error", lambda _: silence)
    assert planning.needs_backup(planning.UpgradeState(cluster, {"backup": name})) == outdated


def test_the_first_backup_stays_the_one_to_restore_beside_a_second(upgrade, monkeypatch):
    monkeypatch.setattr(planning, "needs_backup", lambda _: True)
    upgrade(cluster := mock_cluster(versions=MOVING))
    result = upgrade(cluster, None)
    (noted,) = result.findings
    assert backup_of(result) == "backup-1"
    assert noted.reason == "The backup backup-2 has the jobs and records since backup-1."


def worker_on(tag, ready):
    pod = ready_pod("new")
    pod["spec"]["containers"][0]["image"] = f"slurmd:{tag}"
    pod["status"]["conditions"][0]["status"] = str(ready)
    cluster = mock_cluster(Node("new", frozenset({"IDLE"})), versions=MOVING)
    cluster.worker_pods.return_value = {"new": pod}
    return cluster


@pytest.mark.parametrize(("works", "found"), [(True, "upgrade-halted"), (False, "rolled-back")])
def test_the_workers_are_not_taken_back_from_a_release_on_which_nodes_work(upgrade, works, found):
    result = upgrade(worker_on("26.05", works), Unhealthy(blocker(Id.POD_FAILING, "", "", "")))
    assert blocker_ids(result) == ["pod-failing", found]
    assert steps.returned_values(result)["stages"] == ["backup", "workers", *["rollback"] * (not works)]


def test_a_lost_connection_is_no_reason_to_roll_back(upgrade):
    result = upgrade(worker_on("26.05", False), Failure(blocker(Id.API_UNREACHABLE, "", "", "")))
    assert blocker_ids(result) == ["api-unreachable"]


def test_a_failed_check_ends_the_upgrade_and_names_the_backup(upgrade, monkeypatch):
    verified = MagicMock(findings=[blocker(Id.NODE_DOWN, "", "", "")], values=lambda: {"checks": ["nodes"]})
    monkeypatch.setattr(steps, "verify_cluster", lambda *_, skip: verified)
    result = upgrade(cluster := mock_cluster(versions=MOVING), None, upgrade={"verify": True})
    assert [each.id for each in result.findings] == ["node-down", "backup-kept"]
    stages = ["backup", "workers", "verify"]
    assert steps.returned_values(result) == {
        "stages": stages,
        "backup": "backup-1",
        "requeued": [],
        "checks": ["nodes"],
    }
    assert not unfinished(cluster.clients, cluster.description)
