"""A rebuild's steps. Each bears being done again, and each that touches data first makes sure of the holds."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from ...._clients.slurm import SlurmError
from ...._cluster.context import Cluster
from ...._cluster.daemons import control_plane, stopping
from ...._cluster.data import retention
from ...._cluster.data.database import open_database
from ...._cluster.data.volumes import host_key_volume, open_state
from ...._cluster.delivery.takeover import TRACKING_ID
from ...._cluster.description import accept
from ...._cluster.journal import unfinished
from ...._cluster.live import Delivered
from ...._cluster.nodes.usable import await_usable
from ...._cluster.planning.stages import await_stage
from ...._cluster.pods import end_pods, running_pod
from ...._cluster.waiting import until
from ...._core.findings import Failure, Finding, Id, blocker, note, warning
from ...._core.objects import Object, Ref
from ...._core.plan import Action, Change, Impact, Plan
from ...._core.tree import merge
from ...._engine.journal import Journal
from ...._kubernetes.pod_spec import claim_mounts, secrets_of
from ...._platforms.base.interface import Daemon
from ...._platforms.base.migration import Rebuilding
from ...._resources.wait import wait_for
from ...backup import format as form
from ...backup.archive import Archive, open_archive
from ...backup.destination import lock_of, store_of
from ...backup.take import back_up
from ...restore.rebuild import await_places
from ...upgrade.staging import backup_change
from .. import payloads
from ..database.previous import place
from ..phase import OPERATION, Outcome, Passage
from . import baseline, closing, keys
from . import baseline_rules as counted
from . import release as rebuild_release

NOTE, BACKUP, PROTECT, OPENING = "note", "backup", "protect", "opening"
# A changed directory reaches the pods within about two minutes.
_USERS_SECONDS = 300


def archive_of(cluster: Cluster, name: str) -> Archive:
    return open_archive(
        store_of(cluster.description), name, lock_of(cluster.description.backup), cluster.clients.progress
    )


@dataclass(frozen=True)
class Steps:
    """What the way there and the way back share."""

    passage: Passage
    journal: Journal
    outcome: Outcome

    @cached_property
    def _rebuilding(self) -> Rebuilding:
        old, new = self._old(), self._new()
        return new.platform.migration.rebuilding(old.description, new.description, new.live)

    def _old(self) -> Cluster:
        return self.passage.observe(self.passage.before)

    def _new(self, *overrides: Object) -> Cluster:
        after = self.passage.after
        return self.passage.observe(replace(after, overrides=merge(after.overrides, *overrides)))

    def _hold(self) -> None:
        stopping.stop_daemons(self.passage.clients, self.passage.after, *stopping.DAEMONS)

    def _apply(self, plan: Plan) -> None:
        accept(self.passage.after, plan.findings)
        self.outcome.changes += plan.changes
        for work in plan.calls:
            self.journal.lease.check()
            work()

    def _archive(self) -> Archive:
        return archive_of(self._new(), self.outcome.backup)


class Rebuild(Steps):
    def run(self) -> None:
        step, outcome = self.journal.step, self.outcome
        noted = step(NOTE, lambda: closing.note(self._old()), harmless=True)
        since = step("close", self._close)
        outcome.facts["requeued"] = step("jobs", lambda: closing.await_jobs(self._old(), self.journal.lease, since))
        pieces = step("census", self._census)
        places = step("places", self._places)
        step("stop", self._hold)
        records = step("count-records", self._count_records)
        outcome.backup = step(BACKUP, self._back_up)
        kept = payloads.decode_refs(step(PROTECT, self._protect))
        step("operator", lambda: self._apply(rebuild_release.plan_operator(self._new())))
        step("install", partial(self._install, kept))
        restored: dict[str, bool | None] = {"keys": step("carry-keys", partial(self._carry_keys, places))}
        outcome.facts["restored"] = restored
        # Each answer is kept, since a place that is half filled no longer looks new.
        restored["state"] = step("find-state", self._state_is_new)
        if restored["state"]:
            step("carry-state", self._carry_state)
        restored["database"] = step("find-database", partial(self._database_is_new, places))
        if restored["database"]:
            step("carry-database", self._carry_database)
        step("new-workers", self._replace_workers)
        step("open-slurmdbd", self._start_slurmdbd)
        step("compare-records", lambda: self._compare(records, baseline.of_records(self._new())))
        step("open-slurmctld", self._start_slurmctld)
        restored["host_keys"] = step("carry-host-keys", partial(self._carry_host_keys, kept))
        outcome.facts["compared"] = step("compare", partial(self._compare_slurm, pieces, records))
        if self._rebuilding.staged:
            step("protocol", partial(self._settle, self._rebuilding.closed))
        step(OPENING, lambda: None)  # From here on users may have submitted, even if the next step fails.
        step("configure", self._configure)
        step("reopen", lambda: closing.reopen(self._new(), noted))
        step("way-back", self._leave_way_back)
        outcome.findings += [*await_usable(self._new()).findings, *self._notes(kept)]

    def _close(self) -> float:
        closing.close(self._old())
        return time.time()

    def _census(self) -> int:
        old = self._old()
        closing.seal(old)
        closing.await_jobs(old, self.journal.lease, time.time())
        accept(old.description, closing.stranded(old, self._new().desired.partitions))
        return baseline.store(old.clients, old.description, {**baseline.of_slurm(old), **baseline.of_users(old)})

    def _places(self) -> dict[str, Any]:
        old = self._old()
        return {"database": _place(old), "keys": [ref.name for ref in keys.of_controller(old)]}

    def _count_records(self) -> counted.Census:
        self._hold()
        return baseline.of_records(self._old())

    def _back_up(self) -> str:
        self._hold()
        accept(self.passage.after, keys.review_host_keys(old := self._old()))
        name = back_up(old, OPERATION)
        self.outcome.changes.append(backup_change(old, name))
        return name

    def _protect(self) -> list[list[str]]:
        old, new, name = self._old(), self._new(), self.passage.after.name
        shared = rebuild_release.plan_operator(new)
        release = rebuild_release.plan_own(new, shared.changes)
        # What a killed run has kept is no longer among the deletions.
        earlier = (
            old.live.find(*kind, old.description.namespace, f"{retention.KEPT}={name}")
            for kind in rebuild_release.KINDS
        )
        kept = sorted({*rebuild_release.precious(old, release), *(Ref.of(obj) for each in earlier for obj in each)})
        # A release that could not be planned seems to delete nothing.
        accept(new.description, Plan.of([shared, rebuild_release.without(release, kept)]).findings)
        retention.keep(old.clients, old.description, kept)
        self.outcome.changes += (Change(Action.UPDATE, ref, impact=Impact.NONE, detail="keeps it") for ref in kept)
        return payloads.encode_refs(kept)

    def _install(self, kept: Sequence[Ref]) -> None:
        clients, after = self.passage.clients, self.passage.after
        self._hold()
        retention.keep(clients, after, kept)
        plan = rebuild_release.plan_own(self._new(self._rebuilding.closed, self._rebuilding.staged))
        doomed = [each.ref for each in plan.changes if each.action is Action.DELETE and each.ref in kept]
        reason, fix = "The release would delete it all the same.", "Find what undoes its annotations, then run again."
        proof = (
            *retention.unprotected(clients, kept),
            *(blocker(Id.UNPROTECTED, str(ref), reason, fix) for ref in doomed),
        )
        self._apply(Plan.of([Plan(findings=proof), plan]))
        accept(after, retention.unprotected(clients, kept))
        for ref in kept if after.delivery == "argocd" else ():
            # Otherwise the Application would be out of sync for good, and one sync with force would prune them.
            clients.kube.patch(ref, {"metadata": {"annotations": {TRACKING_ID: None}}})
        self._await_places()

    def _await_places(self) -> None:
        clients, after = self.passage.clients, self.passage.after
        until(
            clients, after, f"the cluster {after.name}", lambda: self._rebuilding.built(Delivered(clients.kube, after))
        )
        await_places(self._new())

    def _carry_keys(self, places: Mapping[str, Any]) -> bool:
        self._hold()
        old = [each for each in self._archive().secrets()[0] if Ref.of(each).name in places["keys"]]
        until(self.passage.clients, self.passage.after, "the keys", lambda: keys.awaited(self._new()))
        made = keys.carry(new := self._new(), old)
        self.outcome.findings += accept(new.description, keys.review_carried(self._new(), old))
        names = {ref.name for ref in made}
        pods = new.clients.kube.list("v1", "Pod", new.description.namespace)
        end_pods(new.clients, new.description, [pod for pod in pods if names & secrets_of(pod["spec"])])
        return bool(made)

    def _state_is_new(self) -> bool:
        """Whether the operator has made a place of its own for it."""
        self._hold()
        new = self._new()
        with open_state(new, new.persistent_state) as state:
            return state.origin != self._archive().manifest.origin or not state.cluster_name()

    def _carry_state(self) -> None:
        self._hold()
        new = self._new()
        with open_state(new, new.persistent_state) as state:
            state.replace(partial(self._archive().send, form.STATE))

    def _database_is_new(self, places: Mapping[str, Any]) -> bool:
        self._hold()
        self._await_places()
        new = self._new()
        access = new.persistent_state.database
        if not access or form.DATABASE not in self._archive().manifest.parts:
            return False
        if access.exec_target and _place(new) != places["database"]:
            return True
        with open_database(new.clients, new.description, access) as database:
            return not database.tables()

    def _carry_database(self) -> None:
        self._hold()
        self._await_places()
        new = self._new()
        access = new.persistent_state.database
        assert access
        with open_database(new.clients, new.description, access) as database:
            database.load(partial(self._archive().send, form.DATABASE))

    def _replace_workers(self) -> None:
        """All at once, since they are idle. The operator would take a tenth at a time."""
        self._hold()
        new = self._new()
        pods = [pod for group in new.desired.workers for pod in new.worker_pods(group).values()]
        end_pods(new.clients, new.description, pods)

    def _closed(self) -> Cluster:
        """The description may have been corrected since the release went out."""
        self._apply(rebuild_release.plan_own(new := self._new(self._rebuilding.closed, self._rebuilding.staged)))
        return new

    def _start_slurmdbd(self) -> None:
        new = self._closed()
        try:
            stopping.start_daemon(new.clients, new.description, Daemon.ACCOUNTING)
        except Failure:
            if not control_plane.starting_slurmdbd(new):
                raise
            control_plane.await_conversion(new, time.monotonic() + new.description.upgrade.deadline)
            stopping.start_daemon(new.clients, new.description, Daemon.ACCOUNTING)

    def _start_slurmctld(self) -> None:
        new = self._closed()
        wait_for(new.clients.kube, self._rebuilding.users, new.description.timeout, new.clients.progress)
        stopping.start_daemon(new.clients, new.description, Daemon.CONTROLLER)
        self._await(new)

    def _await(self, new: Cluster) -> None:
        for stage in new.desired.stages:
            await_stage(new.clients, stage, new.description.timeout)
        control_plane.await_control_plane(new)

    def _settle(self, *overrides: Object) -> None:
        self._apply(rebuild_release.plan_own(new := self._new(*overrides)))
        self._await(new)

    def _carry_host_keys(self, kept: Sequence[Ref]) -> bool | None:
        """None if there is nowhere to put them."""
        new, archive = self._new(), self._archive()
        exec_target = new.desired.exec_targets.get(Daemon.LOGIN)
        if form.HOST_KEYS not in archive.manifest.parts or not exec_target:
            return False
        self._await(new)
        volume = host_key_volume(new, new.persistent_state)
        if not volume or not (pod := running_pod(new.clients, new.description, exec_target)):
            return None
        mounts = (each for each in claim_mounts(pod["spec"], exec_target.container) if each.path == volume.folder)
        if any(Ref("v1", retention.CLAIM, each.claim, new.description.namespace) in kept for each in mounts):
            return False
        volume.replace(partial(archive.send, form.HOST_KEYS))
        end_pods(
            new.clients,
            new.description,
            new.clients.kube.list("v1", "Pod", new.description.namespace, exec_target.pods),
        )
        self._await(new)
        return True

    def _compare(self, before: counted.Census, after: counted.Census) -> None:
        self.outcome.findings += accept(self.passage.after, counted.differences(before, after))

    def _compare_slurm(self, pieces: int, records: counted.Census) -> dict[str, object]:
        new = self._closed()
        await_usable(new)
        before = baseline.stored(new.clients, new.description, pieces)
        limit = time.monotonic() + min(_USERS_SECONDS, new.description.timeout)
        while (
            before[counted.USERS].keys()
            - (users := baseline.of_users(new, before[counted.USERS]))[counted.USERS].keys()
        ):
            if time.monotonic() > limit or f"migration-differs:{counted.USERS}" in new.description.allow:
                break
            time.sleep(2)
        self._compare(before, {**baseline.of_slurm(new), **users})
        return counted.counts({**before, **records})

    def _configure(self) -> None:
        """The description as it stands. That opens the partitions, so the nodes stay drained meanwhile."""
        new = self._new()
        closing.drain(new)
        self._settle()

        def lacks() -> str | None:
            try:
                closed = set(new.slurm.partition_states().values()) == {"inactive"}
            except SlurmError as error:
                return f"Slurm gives no answer: {error.why}"
            return "slurmctld has not read its new configuration" if closed and self._rebuilding.opens else None

        until(new.clients, new.description, "the partitions", lacks)

    def _leave_way_back(self) -> None:
        clients, after = self.passage.clients, self.passage.after
        if entry := unfinished(clients, after):
            retention.leave_way_back(clients, after, entry)

    def _notes(self, kept: Sequence[Ref]) -> Iterator[Finding]:
        reason = f"These are kept: {', '.join(ref.subject for ref in kept)}. The backup is {self.outcome.backup}."
        fix = (
            "When the cluster has proved itself, -e slipway_migrate_action=clean_up deletes those that it does not use."
        )
        yield note(Id.OLD_OBJECTS_KEPT, "slipway_migrate_action", reason, fix)
        if self.outcome.facts["restored"]["host_keys"] is None:
            reason = "No login pod with a volume for SSH host keys runs, so users will meet new keys."
            fix = f"Unpack {form.HOST_KEYS} from the backup into that volume once there is one."
            yield warning(Id.HOST_KEYS_NOT_RESTORED, "slipway_login", reason, fix)


def _place(cluster: Cluster) -> str:
    access = cluster.persistent_state.database
    return place(access) if access else ""
