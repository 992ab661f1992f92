"""A restore's steps. Each bears being done again, and each that touches data first makes sure of the holds."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cache, partial
from typing import Any

from ..._clients.slurm import Slurm
from ..._cluster.clients import Clients
from ..._cluster.context import Cluster, observe
from ..._cluster.daemons import stopping
from ..._cluster.data.database import open_database
from ..._cluster.data.job_records import JobRecords
from ..._cluster.data.volumes import State, host_key_volume, open_state
from ..._cluster.description import accept
from ..._cluster.journal import JournalEntry
from ..._cluster.nodes.admin_drains import admin_drains, drain_again
from ..._cluster.nodes.usable import await_usable
from ..._cluster.planning.stages import attempt, await_stage
from ..._cluster.pods import end_pods
from ..._config.description.cluster import Description
from ..._core.findings import Failure, Finding, Id, as_warning, hazard, note, warning
from ..._core.objects import Ref
from ..._core.plan import Plan
from ..._core.tree import dig
from ..._engine.journal import Journal
from ..._kubernetes.pod_spec import secrets_of
from ..._platforms.base.interface import Daemon
from ..._platforms.base.persistent_state import PersistentState
from ..._resources.reconcile import touch
from ..._slurm.job_state import NextId
from ..backup import format as form
from ..backup import keys
from ..backup.archive import Archive
from ..backup.take import write_backup
from ..identity.planning import plan_people
from . import job_ids, restored_jobs
from .held_jobs import held_jobs
from .private_config import setting
from .private_controller import controller_conf, private_controller
from .rebuild import await_places, plan_rebuild
from .suitability import slurm_suitability

OPERATION = "restore"
RESTART_PODS = "restart-pods"
_JOB_ID, _START_SLURMCTLD = "job-id", "start-slurmctld"


def has_data(cluster: Cluster) -> bool:
    """Claims and an external database outlive their cluster."""
    claims = cluster.live.find("v1", "PersistentVolumeClaim", cluster.description.namespace)
    return bool(cluster.installed or claims or cluster.desired.backend == "external")


def unsaved(description: Description, undone: bool = False) -> Finding:
    outcome = "Nothing was replaced, and Slurm is starting again." if undone else ""
    reason = f"What the restore replaces could not be backed up. {outcome}".rstrip()
    fix = "Correct the cause, then run again."
    return hazard(Id.RESTORE_UNSAVED, "slipway_backup", reason, fix, subject=description.name, destroys_data=True)


def may_hold(entry: JournalEntry | None) -> bool:
    """Whether this is a restore that has not yet let Slurm run again."""
    return bool(entry and entry.operation == OPERATION and RESTART_PODS not in entry.done)


def saved_by(entry: JournalEntry | None) -> str:
    """An unfinished restore's backup of what it replaces, while Slurm has not run on anything since."""
    if not entry or not may_hold(entry):
        return ""
    return str(entry.done.get("save") or dig(entry.done, "look", "saved", default=""))


def _drains_noted(entry: JournalEntry | None) -> dict[str, str]:
    """Those that an unfinished restore found, while it keeps slurmctld from telling."""
    if not entry or entry.operation != OPERATION or _START_SLURMCTLD in entry.done:
        return {}
    return dict(dig(entry.done, "look", "drains", default={}))


def _unheld(description: Description, reason: str, fix: str) -> Finding:
    reason = f"{reason} Jobs that have run since the backup may run again, and its running jobs keep their nodes."
    return hazard(Id.RESTORE_JOBS_UNHELD, "slipway_restore_from", reason, fix, subject=description.name)


@dataclass(frozen=True)
class Done:
    """`saved` names the backup of what was replaced, and `plan` has what the user should know."""

    saved: str
    plan: Plan
    next_job_id: int = 0
    jobs: Mapping[str, list[str]] = field(default_factory=dict)


@dataclass(frozen=True)
class Steps:
    clients: Clients
    description: Description
    journal: Journal
    archive: Archive
    secrets: keys.Secrets

    def run(self, *, over_another: bool, earlier: JournalEntry | None = None, ran_since: bool = True) -> Done:
        """Unless `ran_since`, no job has been submitted or started since the backup, so its queue is still true."""
        step, parts = self.journal.step, self.archive.manifest.parts
        found = step("look", partial(self._look, over_another, earlier), harmless=True)
        step("stop-daemons", self._stop)
        # What is left of a cluster that is gone can be read only once it has been built again.
        saved = step("save", partial(self._save, may_undo=found["in_service"])) if found["installed"] else ""
        step("lost-secrets", self._put_lost_secrets)
        step("build", self._build)
        if found["has_data"] and not found["installed"]:
            saved = step("save", partial(self._save, may_undo=False))
        step("keys", self._replace_keys)
        step("state", self._replace_state)
        if form.DATABASE in parts:
            step("database", self._replace_database)
        # An earlier release had no such step, and may have let slurmctld run.
        too_late = self.journal.done(_START_SLURMCTLD) and not self.journal.done(_JOB_ID)
        if chosen := step(_JOB_ID, partial(self._choose_job_id, saved)) if ran_since and not too_late else None:
            step("advance", partial(self._advance, chosen["next"]["id"], chosen["moment"]))
        step(RESTART_PODS, self._restart_pods)
        step("start-slurmdbd", partial(stopping.start_daemon, self.clients, self.description, Daemon.ACCOUNTING))
        queue = self._settle_jobs(chosen["moment"]) if chosen else {}
        step(_START_SLURMCTLD, partial(stopping.start_daemon, self.clients, self.description, Daemon.CONTROLLER))
        step("converge", self._converge)
        host_keys = form.HOST_KEYS not in parts or step("host-keys", self._replace_host_keys)
        noticed = self._notes(saved, found["has_data"], host_keys)
        if chosen:
            noticed += job_ids.review(NextId(**chosen["next"]))
        if ran_since and (too_late or queue is None):
            unheld = _unheld(self.description, "The restored jobs are not held.", "Look at squeue, and cancel those.")
            noticed.append(as_warning(unheld))
        cluster = self._now()[0]
        usable, homes = await_usable(cluster), self._make_homes(cluster)
        drain_again(cluster.slurm, found.get("drains", {}))  # For nodes that the backup lacks.
        jobs = {kind: list((queue or {}).get(kind, ())) for kind in restored_jobs.LISTS} | {"held": held_jobs(cluster)}
        plan = Plan.of([usable, homes, Plan(findings=(*noticed, *restored_jobs.review(jobs)))])
        return Done(saved, plan, chosen["next"]["id"] if chosen else 0, jobs)

    def _now(self) -> tuple[Cluster, PersistentState]:
        cluster = observe(self.clients, self.description)
        return cluster, cluster.persistent_state

    def _look(self, over_another: bool, earlier: JournalEntry | None) -> dict[str, Any]:
        cluster, _ = self._now()
        found = {"installed": bool(cluster.installed), "has_data": has_data(cluster)}
        drains = {**_drains_noted(earlier), **admin_drains(cluster)}
        return {**found, "in_service": not over_another, "saved": saved_by(earlier), "drains": drains}

    def _stop(self) -> None:
        stopping.stop_daemons(self.clients, self.description, *stopping.DAEMONS)

    def _save(self, *, may_undo: bool) -> str:
        self._stop()
        if earlier := self.journal.saved("look").get("saved"):  # What is here now is half of another backup.
            return str(earlier)
        try:
            return write_backup(self._now()[0], form.BEFORE_RESTORE).name
        except Failure as failure:
            loss = unsaved(self.description, may_undo)
            with suppress(Failure):
                accept(self.description, [loss])
                self.clients.progress(f"Going on without a backup of what is replaced: {failure}")
                return ""
            if may_undo:
                self.journal.lease.check()
                stopping.start_all(self.clients, self.description)
                self.journal.close()
            accept(self.description, [*failure.findings, loss])
            raise

    def _put_lost_secrets(self) -> None:
        for secret in keys.lost(self._now()[0], self.secrets):
            self.clients.kube.create(secret)

    def _build(self) -> None:
        self._stop()
        cluster, _ = self._now()
        self._carry_out(plan_rebuild(cluster, stopped=True).work)
        await_places(cluster)
        # An image's tag may not say which Slurm is in it.
        with open_state(*self._now()) as state:
            accept(self.description, slurm_suitability(self.archive.manifest.slurm, state.slurm()))

    def _carry_out(self, plan: Plan) -> None:
        accept(self.description, plan.findings)
        for work in plan.calls:
            self.journal.lease.check()
            work()

    def _replace_keys(self) -> None:
        cluster, _ = self._now()
        # A run that died while it replaced a key has left that one lost.
        for secret in (*keys.lost(cluster, self.secrets), *keys.differing(cluster, self.secrets)):
            keys.replace_secret(cluster, secret)

    def _replace_state(self) -> None:
        self._stop()
        with open_state(*self._now()) as state:
            state.replace(partial(self.archive.send, form.STATE))

    def _replace_database(self) -> None:
        self._stop()
        cluster, _ = self._now()
        await_places(cluster)
        if access := self._now()[1].database:
            with open_database(self.clients, cluster.description, access) as database:
                database.load(partial(self.archive.send, form.DATABASE))

    @contextmanager
    def _records(self, cluster: Cluster, persistent: PersistentState) -> Iterator[JobRecords | None]:
        """None where this cluster's database has no records of jobs."""
        wanted = "nojobs" not in setting(controller_conf(cluster), "AccountingStorageEnforce").lower()
        access = persistent.database if wanted else None
        with open_database(self.clients, cluster.description, access) if access else nullcontext() as database:
            yield JobRecords.of(database, persistent.cluster_name)

    def _hold_slurmctld(self) -> None:
        stopping.stop_daemons(self.clients, self.description, Daemon.CONTROLLER)

    def _choose_job_id(self, saved: str) -> dict[str, Any] | None:
        """With the time at which the backup's queue was saved. None if it has no queue."""
        self._hold_slurmctld()
        cluster, persistent = self._now()
        with open_state(cluster, persistent) as state:
            header = state.header()
        if not header:
            return None
        with self._records(cluster, persistent) as records:
            busiest_day = records.busiest_day(header.saved_at) if records else 0
        chosen = job_ids.choose(
            self.archive, header, saved, busiest_day, controller_conf(cluster), self.clients.clock.now()
        )
        return {"next": asdict(chosen), "moment": header.saved_at}

    def _advance(self, job_id: int, moment: int) -> None:
        self._hold_slurmctld()
        cluster, persistent = self._now()
        with open_state(cluster, persistent) as state:
            state.set_next_job_id(job_id)
        with self._records(cluster, persistent) as records:
            if records:
                records.end_running(moment)

    def _settle_jobs(self, moment: int) -> restored_jobs.JobLists | None:
        """None if that failed, and the user has accepted it."""
        with ExitStack() as stack:

            @cache
            def jobs() -> restored_jobs.RestoredJobs:
                self._hold_slurmctld()
                cluster, persistent = self._now()
                records = stack.enter_context(self._records(cluster, persistent))
                state = State(stack.enter_context(private_controller(cluster)), persistent.state_folder, "", "", True)
                exec_target = cluster.desired.exec_targets[Daemon.CONTROLLER]
                private = Slurm(
                    self.clients.kube,
                    self.description.namespace,
                    exec_target.pods,
                    exec_target.container,
                    state.shell.pod,
                )
                drain_again(private, self.journal.saved("look").get("drains", {}))
                return restored_jobs.RestoredJobs(cluster, state, records, moment)

            try:
                if not self.journal.done(_START_SLURMCTLD):
                    found = self.journal.step("find-jobs", lambda: jobs().find())
                    self.journal.step("hold-jobs", lambda: jobs().hold(found))
            except Failure as failure:
                loss = _unheld(self.description, "The restored jobs could not be held.", "Correct that, and run again.")
                try:
                    accept(self.description, [loss])
                except Failure as refusal:
                    raise Failure(*failure.findings, *refusal.findings) from None
                self.clients.progress(f"Going on without holding the jobs: {failure}")
        return self.journal.saved("find-jobs") if self.journal.done("hold-jobs") else None

    def _make_homes(self, cluster: Cluster) -> Plan:
        """The directory has a life of its own, so a fault in it does not fail the restore."""
        made = attempt(lambda: plan_people(cluster, self.description, None, Plan(), False).finish())
        return replace(made, findings=tuple(map(as_warning, made.findings)))

    def _restart_pods(self) -> None:
        """Workers know jobs that the restored state does not, and any pod may have read a key that is gone."""
        cluster, persistent = self._now()
        if persistent.token_trigger:
            touch(self.clients.kube, persistent.token_trigger)
        theirs = keys.named_secrets(self.description)
        names = {ref.name for ref in map(Ref.of, self.secrets.keys) if ref not in theirs}
        pods = [
            pod
            for pod in self.clients.kube.list("v1", "Pod", self.description.namespace)
            if pod["metadata"].get("ownerReferences") and names & secrets_of(pod["spec"])
        ]
        pods += [pod for group in cluster.desired.workers for pod in cluster.worker_pods(group).values()]
        end_pods(self.clients, self.description, pods)

    def _converge(self) -> None:
        self._carry_out(plan_rebuild(self._now()[0], stopped=False).work)

    def _replace_host_keys(self) -> bool:
        cluster, persistent = self._now()
        self._await_stages(cluster)
        if not (volume := host_key_volume(cluster, persistent)):
            return False
        volume.replace(partial(self.archive.send, form.HOST_KEYS))
        logins = self.clients.kube.list(
            "v1", "Pod", self.description.namespace, cluster.desired.exec_targets[Daemon.LOGIN].pods
        )
        end_pods(self.clients, self.description, logins)
        self._await_stages(cluster)
        return True

    def _await_stages(self, cluster: Cluster) -> None:
        for stage in cluster.desired.stages:
            await_stage(self.clients, stage, self.description.timeout)

    def _notes(self, saved: str, replaced: bool, host_keys: bool) -> list[Finding]:
        findings = []
        if saved:
            reason = f"What the restore replaced is in the backup {saved}."
            findings.append(note(Id.RESTORE_SAVED, "slipway_backup", reason, "Restore that one to go back."))
        elif replaced:
            findings.append(unsaved(self.description))
        if not host_keys:
            reason = "No login pod with a volume for SSH host keys runs, so users will meet new keys."
            fix = f"Unpack {form.HOST_KEYS} from the backup into that volume once there is one."
            findings.append(warning(Id.HOST_KEYS_NOT_RESTORED, "slipway_login", reason, fix))
        return findings
