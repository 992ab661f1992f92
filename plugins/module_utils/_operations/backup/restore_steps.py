"""A restore's steps. Each bears being done again, and each that touches data first makes sure of the holds."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cache, partial
from typing import Any

from ..._clients.job_records import JobRecords
from ..._clients.slurm import Slurm
from ..._model import backup as form
from ..._model.description.cluster import Description
from ..._model.findings import Failure, Finding, as_warning, hazard, note, warning
from ..._model.job_ids import NextId
from ..._model.journal import Entry
from ..._model.objects import Ref
from ..._model.plan import Plan
from ..._model.pod_spec import secrets_of
from ..._model.private_controller import setting
from ..._model.restoring import slurm_suitability
from ..._model.tree import dig
from ..._platforms.holdings import Holdings
from ..._platforms.interface import Daemon
from ..cluster import holds
from ..cluster.admin_drains import admin_drains, drain_again
from ..cluster.argocd import Delivered
from ..cluster.describe import accept
from ..cluster.journal import Journal
from ..cluster.pods import end_pods
from ..cluster.stages import attempt, await_stage
from ..cluster.survey import Survey, survey
from ..cluster.tools import Tools
from ..cluster.usable import await_usable
from ..database import open_database
from ..identity.planning import plan_people
from ..waking import touch
from . import job_ids, keys, restored_jobs
from .archive import Archive
from .held_jobs import held_jobs
from .private_controller import controller_conf, private_controller
from .rebuild import await_places, plan_rebuild
from .take import write_backup
from .volumes import State, host_key_volume, open_state

OPERATION = "restore"
RESTART_PODS = "restart-pods"
_JOB_ID, _START_SLURMCTLD = "job-id", "start-slurmctld"


def has_data(seen: Survey) -> bool:
    """Claims and an external database outlive their cluster."""
    claims = seen.live.find("v1", "PersistentVolumeClaim", seen.description.namespace)
    return bool(seen.installed or claims or seen.desired.backend == "external")


def unsaved(description: Description, undone: bool = False) -> Finding:
    outcome = "Nothing was replaced, and Slurm is starting again." if undone else ""
    reason = f"What the restore replaces could not be backed up. {outcome}".rstrip()
    fix = "Correct the cause, then run again."
    return hazard("restore-unsaved", "slipway_backup", reason, fix, subject=description.name, destroys_data=True)


def may_hold(entry: Entry | None) -> bool:
    """Whether this is a restore that has not yet let Slurm run again."""
    return bool(entry and entry.operation == OPERATION and RESTART_PODS not in entry.done)


def saved_by(entry: Entry | None) -> str:
    """An unfinished restore's backup of what it replaces, while Slurm has not run on anything since."""
    if not entry or not may_hold(entry):
        return ""
    return str(entry.done.get("save") or dig(entry.done, "look", "saved", default=""))


def _drains_noted(entry: Entry | None) -> dict[str, str]:
    """Those that an unfinished restore found, while it keeps slurmctld from telling."""
    if not entry or entry.operation != OPERATION or _START_SLURMCTLD in entry.done:
        return {}
    return dict(dig(entry.done, "look", "drains", default={}))


def _unheld(description: Description, reason: str, fix: str) -> Finding:
    reason = f"{reason} Jobs that have run since the backup may run again, and its running jobs keep their nodes."
    return hazard("restore-jobs-unheld", "slipway_restore_from", reason, fix, subject=description.name)


@dataclass(frozen=True)
class Done:
    """`saved` names the backup of what was replaced, and `plan` has what the user should know."""

    saved: str
    plan: Plan
    next_job_id: int = 0
    jobs: Mapping[str, list[str]] = field(default_factory=dict)


@dataclass(frozen=True)
class Steps:
    tools: Tools
    description: Description
    journal: Journal
    archive: Archive
    secrets: keys.Secrets

    def run(self, *, over_another: bool, earlier: Entry | None = None, ran_since: bool = True) -> Done:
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
        step("start-slurmdbd", partial(holds.release, self.tools, self.description, Daemon.ACCOUNTING))
        queue = self._settle_jobs(chosen["moment"]) if chosen else {}
        step(_START_SLURMCTLD, partial(holds.release, self.tools, self.description, Daemon.CONTROLLER))
        step("converge", self._converge)
        host_keys = form.HOST_KEYS not in parts or step("host-keys", self._replace_host_keys)
        noticed = self._notes(saved, found["has_data"], host_keys)
        if chosen:
            noticed += job_ids.review(NextId(**chosen["next"]))
        if ran_since and (too_late or queue is None):
            unheld = _unheld(self.description, "The restored jobs are not held.", "Look at squeue, and cancel those.")
            noticed.append(as_warning(unheld))
        seen = self._now()[0]
        usable, homes = await_usable(seen), self._make_homes(seen)
        drain_again(seen.slurm, found.get("drains", {}))  # For nodes that the backup lacks.
        jobs = {kind: list((queue or {}).get(kind, ())) for kind in restored_jobs.LISTS} | {"held": held_jobs(seen)}
        plan = Plan.of([usable, homes, Plan(findings=(*noticed, *restored_jobs.review(jobs)))])
        return Done(saved, plan, chosen["next"]["id"] if chosen else 0, jobs)

    def _now(self) -> tuple[Survey, Holdings]:
        seen = survey(self.tools, self.description, Delivered(self.tools.kube, self.description))
        return seen, seen.platform.holdings(seen.description, seen.live)

    def _look(self, over_another: bool, earlier: Entry | None) -> dict[str, Any]:
        seen, _ = self._now()
        found = {"installed": bool(seen.installed), "has_data": has_data(seen)}
        drains = {**_drains_noted(earlier), **admin_drains(seen)}
        return {**found, "in_service": not over_another, "saved": saved_by(earlier), "drains": drains}

    def _stop(self) -> None:
        holds.hold(self.tools, self.description, *holds.DAEMONS)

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
                self.tools.progress(f"Going on without a backup of what is replaced: {failure}")
                return ""
            if may_undo:
                self.journal.lease.check()
                holds.release_all(self.tools, self.description)
                self.journal.close()
            accept(self.description, [*failure.findings, loss])
            raise

    def _put_lost_secrets(self) -> None:
        for secret in keys.lost(self._now()[0], self.secrets):
            self.tools.kube.create(secret)

    def _build(self) -> None:
        self._stop()
        seen, _ = self._now()
        self._carry_out(plan_rebuild(seen, held=True).work)
        await_places(seen)
        # An image's tag may not say which Slurm is in it.
        with open_state(*self._now()) as state:
            accept(self.description, slurm_suitability(self.archive.manifest.slurm, state.slurm()))

    def _carry_out(self, plan: Plan) -> None:
        accept(self.description, plan.findings)
        for work in plan.steps:
            self.journal.lease.check()
            work()

    def _replace_keys(self) -> None:
        seen, _ = self._now()
        # A run that died while it replaced a key has left that one lost.
        for secret in (*keys.lost(seen, self.secrets), *keys.differing(seen, self.secrets)):
            keys.replace_secret(seen, secret)

    def _replace_state(self) -> None:
        self._stop()
        with open_state(*self._now()) as state:
            state.replace(partial(self.archive.send, form.STATE))

    def _replace_database(self) -> None:
        self._stop()
        seen, _ = self._now()
        await_places(seen)
        if access := self._now()[1].database:
            with open_database(self.tools, seen.description, access) as database:
                database.load(partial(self.archive.send, form.DATABASE))

    @contextmanager
    def _records(self, seen: Survey, holdings: Holdings) -> Iterator[JobRecords | None]:
        """None where this cluster's database has no records of jobs."""
        wanted = "nojobs" not in setting(controller_conf(seen), "AccountingStorageEnforce").lower()
        access = holdings.database if wanted else None
        with open_database(self.tools, seen.description, access) if access else nullcontext() as database:
            yield JobRecords.of(database, holdings.cluster_name)

    def _hold_slurmctld(self) -> None:
        holds.hold(self.tools, self.description, Daemon.CONTROLLER)

    def _choose_job_id(self, saved: str) -> dict[str, Any] | None:
        """With the time at which the backup's queue was saved. None if it has no queue."""
        self._hold_slurmctld()
        seen, holdings = self._now()
        with open_state(seen, holdings) as state:
            header = state.header()
        if not header:
            return None
        with self._records(seen, holdings) as records:
            busiest_day = records.busiest_day(header.saved_at) if records else 0
        chosen = job_ids.choose(self.archive, header, saved, busiest_day, controller_conf(seen))
        return {"next": asdict(chosen), "moment": header.saved_at}

    def _advance(self, job_id: int, moment: int) -> None:
        self._hold_slurmctld()
        seen, holdings = self._now()
        with open_state(seen, holdings) as state:
            state.set_next_job_id(job_id)
        with self._records(seen, holdings) as records:
            if records:
                records.stop_clocks(moment)

    def _settle_jobs(self, moment: int) -> restored_jobs.Found | None:
        """None if that failed, and the user has accepted it."""
        with ExitStack() as stack:

            @cache
            def jobs() -> restored_jobs.RestoredJobs:
                self._hold_slurmctld()
                seen, holdings = self._now()
                records = stack.enter_context(self._records(seen, holdings))
                state = State(stack.enter_context(private_controller(seen)), holdings.state_folder, "", "", True)
                door = seen.desired.doors[Daemon.CONTROLLER]
                private = Slurm(self.tools.kube, self.description.namespace, door.pods, door.container, state.shell.pod)
                drain_again(private, self.journal.saved("look").get("drains", {}))
                return restored_jobs.RestoredJobs(seen, state, records, moment)

            try:
                if not self.journal.done(_START_SLURMCTLD):
                    found = self.journal.step("find-jobs", lambda: jobs().find())
                    self.journal.step("hold-jobs", lambda: jobs().settle(found))
            except Failure as failure:
                loss = _unheld(self.description, "The restored jobs could not be held.", "Correct that, and run again.")
                try:
                    accept(self.description, [loss])
                except Failure as refusal:
                    raise Failure(*failure.findings, *refusal.findings) from None
                self.tools.progress(f"Going on without holding the jobs: {failure}")
        return self.journal.saved("find-jobs") if self.journal.done("hold-jobs") else None

    def _make_homes(self, seen: Survey) -> Plan:
        """The directory has a life of its own, so a fault in it does not fail the restore."""
        made = attempt(lambda: plan_people(seen, self.description, None, Plan(), False).finish())
        return replace(made, findings=tuple(map(as_warning, made.findings)))

    def _restart_pods(self) -> None:
        """Workers know jobs that the restored state does not, and any pod may have read a key that is gone."""
        seen, holdings = self._now()
        if holdings.token_trigger:
            touch(self.tools.kube, holdings.token_trigger)
        theirs = keys.named_secrets(self.description)
        names = {ref.name for ref in map(Ref.of, self.secrets.keys) if ref not in theirs}
        pods = [
            pod
            for pod in self.tools.kube.list("v1", "Pod", self.description.namespace)
            if pod["metadata"].get("ownerReferences") and names & secrets_of(pod["spec"])
        ]
        pods += [pod for group in seen.desired.workers for pod in seen.worker_pods(group).values()]
        end_pods(self.tools, self.description, pods)

    def _converge(self) -> None:
        self._carry_out(plan_rebuild(self._now()[0], held=False).work)

    def _replace_host_keys(self) -> bool:
        seen, holdings = self._now()
        self._await_stages(seen)
        if not (volume := host_key_volume(seen, holdings)):
            return False
        volume.replace(partial(self.archive.send, form.HOST_KEYS))
        logins = self.tools.kube.list("v1", "Pod", self.description.namespace, seen.desired.doors[Daemon.LOGIN].pods)
        end_pods(self.tools, self.description, logins)
        self._await_stages(seen)
        return True

    def _await_stages(self, seen: Survey) -> None:
        for stage in seen.desired.stages:
            await_stage(self.tools, stage, self.description.timeout)

    def _notes(self, saved: str, replaced: bool, host_keys: bool) -> list[Finding]:
        findings = []
        if saved:
            reason = f"What the restore replaced is in the backup {saved}."
            findings.append(note("restore-saved", "slipway_backup", reason, "Restore that one to go back."))
        elif replaced:
            findings.append(unsaved(self.description))
        if not host_keys:
            reason = "No login pod with a volume for SSH host keys runs, so users will meet new keys."
            fix = f"Unpack {form.HOST_KEYS} from the backup into that volume once there is one."
            findings.append(warning("host-keys-not-restored", "slipway_login", reason, fix))
        return findings
