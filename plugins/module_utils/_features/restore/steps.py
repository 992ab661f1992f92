"""The steps that put a backup into a cluster, for a restore and for the rollback of a migration."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

from ..._cluster.clients import Clients
from ..._cluster.context import Cluster, observe
from ..._cluster.daemons import stopping
from ..._cluster.daemons.stopping import DAEMONS
from ..._cluster.data import loading
from ..._cluster.data.database import open_database
from ..._cluster.data.job_records import JobRecords
from ..._cluster.data.volumes import StateFolder, open_state
from ..._cluster.journal import JournalEntry
from ..._cluster.nodes.admin_drains import admin_drains, drain_again
from ..._cluster.nodes.usable import await_usable
from ..._cluster.planning.stages import try_plan
from ..._cluster.pods import end_pods
from ..._config.description.cluster import Description
from ..._core.findings import Failure, Finding, Id, as_warning, hazard, note
from ..._core.objects import Ref
from ..._core.plan import Plan
from ..._core.tree import dig
from ..._engine.operation import Rollback, Step
from ..._engine.run import Run
from ..._kubernetes.pod_spec import secrets_of
from ..._platforms.base.interface import Daemon
from ..._resources.wait import touch
from ..._slurm.job_state import NextId
from ..backup import format as form
from ..backup import keys
from ..backup.source import StoredBackup
from ..backup.writing import write_backup
from ..identity.planning import plan_users
from . import job_ids, restored_jobs
from .held_jobs import held_jobs
from .private_config import setting
from .private_controller import controller_conf, private_controller
from .rebuild import plan_rebuild
from .restored_jobs import RestoredJobs
from .suitability import slurm_suitability

OPERATION = "restore"
LOST_SECRETS, BUILD, KEYS, STATE, DATABASE = "lost-secrets", "build", "keys", "state", "database"
HOST_KEYS = "host-keys"
_LOOK, _SAVE, _JOB_ID, _RESTART_PODS = "look", "save", "job-id", "restart-pods"
_FIND_JOBS, _HOLD_JOBS, _START_SLURMCTLD, _REPORT = "find-jobs", "hold-jobs", "start-slurmctld", "restore-report"


def has_data(cluster: Cluster) -> bool:
    """Whether a restore would replace anything. Claims and an external database outlive their cluster."""
    claims = cluster.live.find("v1", "PersistentVolumeClaim", cluster.description.namespace)
    return bool(cluster.installed or claims or cluster.desired.backend == "external")


def unsaved(description: Description, undone: bool = False) -> Finding:
    """The hazard of going on without a backup of what is replaced."""
    outcome = "Nothing was replaced, and Slurm is starting again." if undone else ""
    reason = f"What the restore replaces could not be backed up. {outcome}".rstrip()
    fix = "Correct the cause, then run again."
    return hazard(Id.RESTORE_UNSAVED, "slipway_backup", reason, fix, subject=description.name, destroys_data=True)


def keeps_slurm_stopped(entry: JournalEntry | None) -> bool:
    """Whether this is a restore that has not yet let Slurm run again."""
    return bool(entry and entry.operation == OPERATION and _RESTART_PODS not in entry.done)


def saved_by(entry: JournalEntry | None) -> str:
    """An unfinished restore's backup of what it replaces, while Slurm has not run on anything since."""
    if not entry or not keeps_slurm_stopped(entry):
        return ""
    return str(entry.done.get(_SAVE) or dig(entry.done, _LOOK, "saved", default=""))


def _drains_found_by(entry: JournalEntry | None) -> dict[str, str]:
    """The admins' drains that an unfinished restore found, while slurmctld cannot be asked."""
    if not entry or entry.operation != OPERATION or _START_SLURMCTLD in entry.done:
        return {}
    return dict(dig(entry.done, _LOOK, "drains", default={}))


def return_values(saved: Mapping[str, Any]) -> dict[str, Any]:
    """What the module returns, from what the finished steps did."""
    next_job_id = dig(saved, _JOB_ID, "next", "id", default=0)
    return {"saved": saved.get(_SAVE, ""), "next_job_id": next_job_id, "jobs": saved.get(_REPORT, {})}


def restore_steps(
    clients: Clients,
    description: Description,
    backup: StoredBackup,
    *,
    in_service: bool = False,
    earlier: JournalEntry | None = None,
    ran_since: bool = True,
    report_drains: bool = True,
) -> list[Step]:
    """The steps of a restore. Nothing is read until one runs.

    A cluster that is `in_service` starts again if it cannot be backed up. `earlier` is the journal that this replaces.
    Unless `ran_since`, no job has been submitted or started since the backup, so its queue is still true.
    """
    work, controller = _Restore(clients, description, backup, ran_since), [Daemon.CONTROLLER]
    start_again = Rollback(
        [Step("start-again", lambda run: stopping.start_all(clients, description), journaled=False)],
        succeeded=lambda run, cause: [unsaved(description, undone=True)],
        applies=lambda run, cause: isinstance(cause, _BackupFailed),
    )
    return [
        Step(_LOOK, lambda run: work.look(in_service, earlier), harmless=True),
        Step("stop-daemons", stops=DAEMONS),
        Step(_SAVE, work.save, when=lambda run: run.saved[_LOOK]["installed"], stops=DAEMONS, rollback=start_again),
        Step(LOST_SECRETS, work.create_lost_secrets),
        Step(BUILD, work.build, replans=True, stops=DAEMONS),
        # What is left of a cluster that is gone can be read only once it has been built again.
        Step(_SAVE, work.save, when=lambda run: run.saved[_LOOK]["has_data"], stops=DAEMONS),
        Step(KEYS, work.replace_keys),
        Step(STATE, work.load_state, stops=DAEMONS),
        Step(DATABASE, work.load_database, when=lambda run: work.has(form.DATABASE), stops=DAEMONS),
        # An earlier release had no such step, and may have let slurmctld run.
        Step(_JOB_ID, work.choose_job_id, when=lambda run: ran_since and not _started(run), stops=controller),
        Step("advance", work.advance_job_id, when=lambda run: run.saved.get(_JOB_ID), stops=controller),
        Step(_RESTART_PODS, work.restart_pods),
        Step("start-slurmdbd", lambda run: stopping.start_daemon(clients, description, Daemon.ACCOUNTING)),
        Step(_FIND_JOBS, work.find_jobs, when=_jobs_to_find, on_failure=work.leave_jobs_unheld),
        Step(_HOLD_JOBS, work.hold_jobs, when=_jobs_to_hold, on_failure=work.leave_jobs_unheld),
        Step(_START_SLURMCTLD, work.start_slurmctld),
        Step("converge", work.converge, replans=True),
        Step(HOST_KEYS, work.load_host_keys, when=lambda run: work.has(form.HOST_KEYS)),
        Step(_REPORT, partial(work.report, drains=report_drains), journaled=False),
    ]


def _started(run: Run) -> bool:
    return _START_SLURMCTLD in run.saved


def _jobs_to_find(run: Run) -> bool:
    return bool(run.saved.get(_JOB_ID)) and not _started(run)


def _jobs_to_hold(run: Run) -> bool:
    return _FIND_JOBS in run.saved and not _started(run)


class _BackupFailed(Failure):
    """A cluster that was in service could not be backed up, and nothing in it has been replaced."""


class _Restore:
    """The work of each step. Each reads the cluster anew, as the earlier ones have changed it."""

    def __init__(self, clients: Clients, description: Description, backup: StoredBackup, ran_since: bool) -> None:
        self._clients, self._description, self._backup, self._ran_since = clients, description, backup, ran_since
        self._jobs: RestoredJobs | None = None
        self._private_slurmctld = ExitStack()

    def has(self, part: str) -> bool:
        return part in self._backup.archive.manifest.parts

    def _observe(self) -> Cluster:
        return observe(self._clients, self._description)

    def look(self, in_service: bool, earlier: JournalEntry | None) -> dict[str, Any]:
        cluster = self._observe()
        found = {"installed": bool(cluster.installed), "has_data": has_data(cluster)}
        drains = {**_drains_found_by(earlier), **admin_drains(cluster)}
        return {**found, "in_service": in_service, "saved": saved_by(earlier), "drains": drains}

    def save(self, run: Run) -> str:
        found, loss = run.saved[_LOOK], unsaved(self._description)
        if earlier := found.get("saved"):  # What is here now is half of another backup.
            return str(earlier)
        try:
            return write_backup(self._observe(), form.BEFORE_RESTORE).name
        except Failure as failure:
            if run.allows(loss):
                self._clients.progress(f"Going on without a backup of what is replaced: {failure}")
                return ""
            if found["installed"] and found["in_service"]:
                raise _BackupFailed(*failure.findings) from None
            raise Failure(*failure.findings, loss) from None

    def create_lost_secrets(self, run: Run) -> None:
        for secret in keys.lost(self._observe(), self._backup.secrets):
            self._clients.kube.create(secret)

    def build(self, run: Run) -> None:
        cluster = self._observe()
        run.apply(plan_rebuild(cluster, stopped=True))
        loading.await_storage(cluster)
        cluster = self._observe()
        # An image's tag may not say which Slurm is in it.
        with open_state(cluster, cluster.persistent_state) as state:
            run.require(slurm_suitability(self._backup.archive.manifest.slurm, state.slurm()))

    def replace_keys(self, run: Run) -> None:
        cluster, secrets = self._observe(), self._backup.secrets
        # A run that died while it replaced a key has left that one lost.
        for secret in (*keys.lost(cluster, secrets), *keys.differing(cluster, secrets)):
            keys.replace_secret(cluster, secret)

    def load_state(self, run: Run) -> None:
        loading.load_state(self._observe(), self._backup.archive.feed(form.STATE))

    def load_database(self, run: Run) -> None:
        loading.load_database(self._observe(), self._backup.archive.feed(form.DATABASE))

    def choose_job_id(self, run: Run) -> dict[str, Any] | None:
        """The next job ID, and the time at which the backup's queue was saved. None if it has no queue."""
        cluster = self._observe()
        with open_state(cluster, cluster.persistent_state) as state:
            header = state.header()
        if not header:
            return None
        with _job_records(cluster) as records:
            busiest_day = records.busiest_day(header.saved_at) if records else 0
        replaced, conf, now = run.saved.get(_SAVE, ""), controller_conf(cluster), self._clients.clock.now()
        chosen = job_ids.choose(self._backup.archive, header, replaced, busiest_day, conf, now)
        return {"next": {"id": chosen.id, "seen": chosen.seen, "wrapped": chosen.wrapped}, "moment": header.saved_at}

    def advance_job_id(self, run: Run) -> None:
        cluster, chosen = self._observe(), run.saved[_JOB_ID]
        with open_state(cluster, cluster.persistent_state) as state:
            state.set_next_job_id(chosen["next"]["id"])
        with _job_records(cluster) as records:
            if records:
                records.end_running(chosen["moment"])

    def restart_pods(self, run: Run) -> None:
        """Restarts the workers, which know jobs that the restored state does not, and each pod that read a key."""
        cluster = self._observe()
        if trigger := cluster.persistent_state.token_trigger:
            touch(self._clients.kube, trigger)
        theirs = keys.named_secrets(self._description)
        names = {ref.name for ref in map(Ref.of, self._backup.secrets.keys) if ref not in theirs}
        pods = [
            pod
            for pod in self._clients.kube.list("v1", "Pod", self._description.namespace)
            if pod["metadata"].get("ownerReferences") and names & secrets_of(pod["spec"])
        ]
        pods += [pod for group in cluster.desired.workers for pod in cluster.worker_pods(group).values()]
        end_pods(self._clients, self._description, pods)

    def find_jobs(self, run: Run) -> restored_jobs.JobLists:
        return self._restored_jobs(run).find()

    def hold_jobs(self, run: Run) -> None:
        self._restored_jobs(run).hold(run.saved[_FIND_JOBS])

    def _restored_jobs(self, run: Run) -> RestoredJobs:
        """The queue in a private slurmctld, which two steps share. Their `stops` would end it."""
        if not self._jobs:
            stopping.stop_daemons(self._clients, self._description, Daemon.CONTROLLER)
            cluster, stack = self._observe(), run.cleanup.enter_context(self._private_slurmctld)
            records = stack.enter_context(_job_records(cluster))
            shell = stack.enter_context(private_controller(cluster))
            state = StateFolder(shell, cluster.persistent_state.state_folder, "", "", in_use=True)
            self._jobs = RestoredJobs(cluster, state, records, run.saved[_JOB_ID]["moment"])
            drain_again(self._jobs.queue.slurm, run.saved[_LOOK].get("drains", {}))
        return self._jobs

    def leave_jobs_unheld(self, run: Run, cause: Failure) -> None:
        loss = self._unheld("The restored jobs could not be held.", "Correct that, and run again.")
        if not run.allows(loss):
            raise Failure(*cause.findings, loss)
        self._clients.progress(f"Going on without holding the jobs: {cause}")

    def _unheld(self, reason: str, fix: str) -> Finding:
        reason = f"{reason} Jobs that have run since the backup may run again, and its running jobs keep their nodes."
        return hazard(Id.RESTORE_JOBS_UNHELD, "slipway_restore_from", reason, fix, subject=self._description.name)

    def start_slurmctld(self, run: Run) -> None:
        self._private_slurmctld.close()
        stopping.start_daemon(self._clients, self._description, Daemon.CONTROLLER)

    def converge(self, run: Run) -> None:
        run.apply(plan_rebuild(self._observe(), stopped=False))

    def load_host_keys(self, run: Run) -> bool:
        return bool(loading.load_host_keys(self._observe(), self._backup.archive.feed(form.HOST_KEYS)))

    def report(self, run: Run, *, drains: bool) -> dict[str, list[str]]:
        """Waits until Slurm works, reports what the user should know, and returns the lists of jobs."""
        cluster = self._observe()
        run.record(await_usable(cluster, report_drains=drains))
        # The directory is no part of the backup, so a fault in it does not fail the restore.
        homes = try_plan(lambda: plan_users(cluster, self._description, None, Plan(), False).finish())
        run.record(replace(homes, findings=tuple(map(as_warning, homes.findings))))
        drain_again(cluster.slurm, run.saved[_LOOK].get("drains", {}))  # For nodes that the backup lacks.
        found = run.saved[_FIND_JOBS] if _HOLD_JOBS in run.saved else {}
        jobs = {kind: list(found.get(kind, ())) for kind in restored_jobs.LISTS} | {"held": held_jobs(cluster)}
        run.report((*self._findings(run.saved), *restored_jobs.review(jobs)))
        return jobs

    def _findings(self, saved: Mapping[str, Any]) -> Iterator[Finding]:
        if saved.get(_SAVE):
            reason = f"What the restore replaced is in the backup {saved[_SAVE]}."
            yield note(Id.RESTORE_SAVED, "slipway_backup", reason, "Restore that one to go back.")
        elif saved[_LOOK]["has_data"]:
            yield unsaved(self._description)
        if not saved.get(HOST_KEYS, True):
            yield loading.host_keys_not_restored(form.HOST_KEYS)
        if chosen := saved.get(_JOB_ID):
            yield from job_ids.review(NextId(chosen["next"]["id"], chosen["next"]["seen"], chosen["next"]["wrapped"]))
        if self._ran_since and (_JOB_ID not in saved or (chosen and _HOLD_JOBS not in saved)):
            yield as_warning(self._unheld("The restored jobs are not held.", "Look at squeue, and cancel those."))


@contextmanager
def _job_records(cluster: Cluster) -> Iterator[JobRecords | None]:
    """The cluster's records of jobs, or None where its database has none."""
    wanted = "nojobs" not in setting(controller_conf(cluster), "AccountingStorageEnforce").lower()
    access = cluster.persistent_state.database if wanted else None
    with open_database(cluster.clients, cluster.description, access) if access else nullcontext() as database:
        yield JobRecords.of(database, cluster.persistent_state.cluster_name)
