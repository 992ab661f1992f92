"""A restore's steps. Each bears being done again, and each that touches data first makes sure of the holds."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from ..._model import backup as form
from ..._model.description.cluster import Description
from ..._model.findings import Failure, Finding, hazard, note, warning
from ..._model.journal import Entry
from ..._model.objects import Ref
from ..._model.plan import Plan
from ..._model.pod_spec import secrets_of
from ..._model.restoring import slurm_suitability
from ..._model.tree import dig
from ..._platforms.holdings import Holdings
from ..._platforms.interface import Daemon
from ..cluster import holds
from ..cluster.argocd import Delivered
from ..cluster.describe import accept
from ..cluster.journal import Journal
from ..cluster.pods import end_pods
from ..cluster.stages import await_stage
from ..cluster.survey import Survey, survey
from ..cluster.tools import Tools
from ..cluster.usable import await_usable
from ..database import open_database
from ..waking import touch
from . import keys
from .archive import Archive
from .rebuild import await_places, plan_rebuild
from .take import write_backup
from .volumes import host_key_volume, open_state

OPERATION = "restore"
RESTART_PODS = "restart-pods"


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


@dataclass(frozen=True)
class Steps:
    tools: Tools
    description: Description
    journal: Journal
    archive: Archive
    secrets: keys.Secrets

    def run(self, *, over_another: bool, saved_before: str = "") -> tuple[str, Plan]:
        """The name of the backup of what was replaced, and what the user should know."""
        step, parts = self.journal.step, self.archive.manifest.parts
        found = step("look", partial(self._look, over_another, saved_before), harmless=True)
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
        step(RESTART_PODS, self._restart_pods)
        step("start-slurmdbd", partial(holds.release, self.tools, self.description, Daemon.ACCOUNTING))
        step("start-slurmctld", partial(holds.release, self.tools, self.description, Daemon.CONTROLLER))
        step("converge", self._converge)
        host_keys = form.HOST_KEYS not in parts or step("host-keys", self._replace_host_keys)
        noticed = self._notes(saved, found["has_data"], host_keys)
        return saved, Plan.of([await_usable(self._now()[0]), Plan(findings=tuple(noticed))])

    def _now(self) -> tuple[Survey, Holdings]:
        seen = survey(self.tools, self.description, Delivered(self.tools.kube, self.description))
        return seen, seen.platform.holdings(seen.description, seen.live)

    def _look(self, over_another: bool, saved: str) -> dict[str, Any]:
        seen, _ = self._now()
        found = {"installed": bool(seen.installed), "has_data": has_data(seen)}
        return {**found, "in_service": not over_another, "saved": saved}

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
