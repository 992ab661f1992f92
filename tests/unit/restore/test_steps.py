"""Which steps a restore takes, from each journal that it may find, with mocks for the cluster."""

from contextlib import nullcontext
from dataclasses import replace
from unittest.mock import MagicMock

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.data.queued_jobs import QueueEntry
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.journal import JournalEntry
from ansible_collections.slipway.slurm.plugins.module_utils._core.findings import Failure, blocker
from ansible_collections.slipway.slurm.plugins.module_utils._core.plan import Plan
from ansible_collections.slipway.slurm.plugins.module_utils._engine import gate
from ansible_collections.slipway.slurm.plugins.module_utils._engine import run as running
from ansible_collections.slipway.slurm.plugins.module_utils._engine.operation import Operation
from ansible_collections.slipway.slurm.plugins.module_utils._engine.runner import run_operation
from ansible_collections.slipway.slurm.plugins.module_utils._features.backup.format import DATABASE
from ansible_collections.slipway.slurm.plugins.module_utils._features.restore import restored_jobs, steps

from tests.support.clusters import SLINKY, checked

FIRST_RELEASE = (
    *("look", "stop-daemons", "save", "lost-secrets", "build", "keys", "state", "database", "restart-pods"),
    *("start-slurmdbd", "start-slurmctld", "converge"),
)
FOR_JOBS = ["job-id", "advance", "find-jobs", "hold-jobs"]
RESULTS = {
    "look": {"installed": True, "has_data": True, "in_service": True, "saved": ""},
    "save": "saved",
    "job-id": {"next": {"id": 5001, "seen": True, "wrapped": False}, "moment": 1},
    "find-jobs": {"requeued": ["7"]},
}


def restore_steps(description=None, **options):
    backup = MagicMock()
    backup.archive.manifest.parts = [DATABASE]
    return steps.restore_steps(MagicMock(), description, backup, **options)


@pytest.fixture
def run(monkeypatch):
    """Gives the real runner the steps, with a stand-in for the work of each that is journaled."""
    for name in ("observe", "plan_users"):
        monkeypatch.setattr(steps, name, MagicMock())
    monkeypatch.setattr(steps, "try_plan", lambda _: Plan())
    monkeypatch.setattr(steps, "await_usable", lambda *_, **__: Plan())
    monkeypatch.setattr(steps, "held_jobs", lambda _: [])
    monkeypatch.setattr(running, "cluster_lease", MagicMock())

    def run(done, taken, failing=None, allow=(), **options):
        def work(run):
            taken.append(run.step)
            if run.step == failing:
                raise Failure(blocker("jobs-not-held", "Slurm", "It refused.", "Run again."))
            return RESULTS.get(run.step)

        description = checked({**SLINKY, "allow": list(allow)})[0]
        entry = JournalEntry("restore", "name", "today", done={name: RESULTS.get(name) for name in done})
        monkeypatch.setattr(gate, "unfinished", lambda *_: entry)
        listed = restore_steps(description, **options)
        listed = [replace(step, apply=work, stops=()) if step.journaled else step for step in listed]
        result = run_operation(Operation("restore", MagicMock(check_mode=False), description, lambda _: listed, "name"))
        if result.failed:
            raise Failure(*result.findings)
        return [each.id for each in result.findings]

    return run


@pytest.mark.parametrize("count", range(len(FIRST_RELEASE) + 1))
def test_a_journal_of_the_first_release_goes_on(run, count):
    done, taken = FIRST_RELEASE[:count], []
    found = run(done, taken)
    assert [name for name in taken if name not in FOR_JOBS] == list(FIRST_RELEASE[count:])
    if "start-slurmctld" in done:  # Its jobs may really run by now.
        assert not set(taken) & set(FOR_JOBS)
        assert "restore-jobs-unheld" in found
    else:
        assert [name for name in taken if name in (*FOR_JOBS, "start-slurmctld")] == [*FOR_JOBS, "start-slurmctld"]
        assert sorted(found, reverse=True) == ["restore-saved", "jobs-requeued"]


def test_a_cluster_that_was_closed_since_its_backup_keeps_its_queue_and_ids(run):
    assert run((), taken := [], ran_since=False) == ["restore-saved"]
    assert taken == list(FIRST_RELEASE)


def test_slurmctld_stays_stopped_if_the_jobs_cannot_be_held(run):
    with pytest.raises(Failure, match=r"(?s)jobs-not-held.*restore-jobs-unheld"):
        run((), taken := [], failing="hold-jobs")
    assert "start-slurmctld" not in taken
    assert "restore-jobs-unheld" in run((), taken := [], failing="hold-jobs", allow=["restore-jobs-unheld:hpc"])
    assert "start-slurmctld" in taken


@pytest.mark.parametrize(
    ("operation", "done", "kept"),
    [
        ("restore", "stop-daemons", True),
        ("restore", "hold-jobs", True),
        ("restore", "start-slurmctld", False),
        ("upgrade", "", False),
    ],
)
def test_a_restore_over_another_keeps_the_drains_that_the_first_found(monkeypatch, operation, done, kept):
    monkeypatch.setattr(steps, "observe", MagicMock())
    monkeypatch.setattr(steps, "admin_drains", lambda _: {})
    earlier = JournalEntry(operation, "other", "today", done={"look": {"drains": {"cpu-0": "dimm"}}, done: None})
    found = restore_steps(earlier=earlier)[0].apply(MagicMock())
    assert found["drains"] == ({"cpu-0": "dimm"} if kept else {})


@pytest.mark.parametrize("obeys", [True, False])
def test_a_job_that_timed_out_before_its_turn_is_requeued_or_fails_the_run(monkeypatch, obeys):
    """The queue is a mock. Job 8 had timed out before the backup."""
    jobs, queue = {id: QueueEntry(id, "TIMEOUT") for id in (7, 8)}, MagicMock()

    def changing(**changes):
        def change(some):
            jobs.update({job.id: replace(job, **changes) for job in some if obeys})
            return ""

        return change

    queue.jobs = lambda: list(jobs.values())
    queue.requeue, queue.hold = changing(state="PENDING"), changing(priority=0)
    queue.cancel = queue.free_nodes = queue.renew_records = lambda _: ""
    monkeypatch.setattr(restored_jobs, "JobQueue", lambda _: queue)
    monkeypatch.setattr(restored_jobs, "await_save", MagicMock())
    restored = restored_jobs.RestoredJobs(MagicMock(), MagicMock(), None, 1)
    with nullcontext() if obeys else pytest.raises(Failure, match=r"jobs-not-held.*the jobs 7\."):
        restored.hold({"requeued": ["7"], "renew": {}})
    assert [job.id for job in jobs.values() if job.held] == [7] * obeys
