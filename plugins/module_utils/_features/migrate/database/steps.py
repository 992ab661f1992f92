"""The steps of a database move. slurmdbd is down from `stop` to `start`. Until `commit` the source has every record."""

import base64
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from ...._clients.mysql import SqlDatabase
from ...._cluster.context import Cluster, observe
from ...._cluster.daemons import stopping
from ...._cluster.data.database import read_password
from ...._cluster.data.retention import keep
from ...._cluster.planning.database_probe import probe_database
from ...._cluster.planning.stages import plan_stages
from ...._config.description.cluster import Description
from ...._core.findings import Failure, Finding, Id, blocker, warning
from ...._core.objects import Ref
from ...._core.plan import Action, Change, Plan
from ...._engine.operation import Step
from ...._engine.run import Run
from ...._platforms.base.interface import Daemon
from ...._platforms.base.persistent_state import DatabaseAccess, DatabaseOwner
from ...backup.writing import back_up
from .. import payloads
from ..phase import BACKUP, OPERATION, PhaseContext, automatic_rollback, await_roll, backup_is_configured
from . import previous, queue, servers
from .catalog import PATH, Catalog
from .catalog_queries import free_space, other_sessions, read_catalog
from .connections import Connections, owner
from .copy import Copy, digest, review_existing_tables, unmark
from .previous import place

COMMIT, BACK_STOP = "commit", "back-stop"
_LOOK, _BUILD, _CLAIM, _LIFT, _STOP, _COMPARE = "look", "build", "claim", "lift-limit", "stop", "compare"
_SLURMDBD = (Daemon.ACCOUNTING,)


def wants_backup(cluster: Cluster) -> bool:
    """Whether to back up first. The source stays as it is, so that is a must only where an operator owns it."""
    return servers.location_of(cluster).maker is DatabaseOwner.OPERATOR or backup_is_configured(cluster.description)


def review_copy(
    cluster: Cluster, source: SqlDatabase | None, target: SqlDatabase, access: DatabaseAccess
) -> list[Finding]:
    """What stands in the way of a copy. With no source, only the target's contents are checked."""

    def free_bytes(found: Catalog) -> int | None:
        return free_space(target, found) if access.exec_target else None

    where, ours = place(access), owner(cluster.description)
    earlier = previous.digests(cluster.clients, cluster.description).get(where, "")
    if not source:
        return review_existing_tables(target, read_catalog(target), ours, where, earlier)
    return Copy(source, target, ours, where).review(free_bytes, earlier)


def source_place(saved: Mapping[str, Any]) -> str:
    return place(payloads.decode_access(saved[_LOOK]["access"]))


class DatabaseMove:
    """The steps of one move, and of its rollback."""

    def __init__(self, context: PhaseContext) -> None:
        self._context, self._clients, self._done = context, context.clients, context.done or {}
        self._connections: Connections | None = None
        maker = servers.location_of(context.new()).maker
        # An operator makes the new server only once slurmdbd is pointed at it.
        self._switches_first = maker is DatabaseOwner.OPERATOR
        # Applying the old values beside a server that only the new ones render could prune that server.
        self._lifts_first = maker is DatabaseOwner.RELEASE

    def steps(self, *, copying: Plan, lifting: Plan, switching: Plan) -> Iterator[Step]:
        """All steps, with what the three that change most are predicted to do."""
        context = self._context
        build, claim = Step(_BUILD, self._build), Step(_CLAIM, self._claim)
        stop = Step(_STOP, stops=_SLURMDBD)
        switch = Step("switch", self._switch, switching, replans=True, stops=_SLURMDBD)
        copy = Step("copy", self._copy, copying, stops=_SLURMDBD)
        compare = Step(_COMPARE, self._compare, stops=_SLURMDBD)
        # The journal of a release that did not lift the limit may be past `stop`. Then it is too late, as slurmctld may
        # not start without slurmdbd.
        lift = Step(_LIFT, self._lift_limit, lifting, when=lambda run: _STOP not in run.saved)
        if self._switches_first:
            ordered = [build, lift, stop, switch, claim, copy, compare]
        elif self._lifts_first:
            ordered = [lift, build, claim, stop, copy, compare, switch]
        else:
            ordered = [build, claim, lift, stop, copy, compare, switch]
        rollback = automatic_rollback(
            self.rollback_steps(), PATH, lambda run: f"slurmdbd serves from {source_place(run.saved)}, as before."
        )
        yield Step(_LOOK, self._look, harmless=True)
        for step in (Step(BACKUP, self._back_up, harmless=True), *ordered, Step(COMMIT, self._commit, stops=_SLURMDBD)):
            yield replace(step, rollback=rollback)
        yield Step("check-target", self._check_target, journaled=False)
        yield Step("start", self._start)
        yield Step("keep", self._keep_source)
        yield Step("restore-limit", partial(self._restore_limit, context.after))
        yield Step("await-slurm", partial(self._await_slurm, context.after), journaled=False)
        yield Step("check-sessions", self._check_sessions, journaled=False)

    def rollback_steps(self) -> list[Step]:
        """The steps back to the source. The first step that is not done may be half done, and is undone too."""
        before = self._context.before

        def switched(run: Run) -> bool:
            return (_STOP if self._switches_first else _COMPARE) in run.saved

        def stopped(run: Run) -> bool:
            return (_BUILD if self._switches_first else _CLAIM) in run.saved

        def lifted(run: Run) -> bool:
            return stopped(run) or (self._lifts_first and BACKUP in run.saved)

        return [
            Step(BACK_STOP, when=switched, stops=_SLURMDBD),
            Step(BACK_STOP),
            Step("back-switch", self._switch_back, when=switched, stops=_SLURMDBD),
            Step("back-start", lambda run: self._start_on_source(run, stopped(run))),
            Step("back-keep", self._keep_target, when=lambda run: _BUILD in run.saved, journaled=False),
            Step("back-restore-limit", partial(self._restore_limit, before), when=lifted),
            Step("back-await-slurm", partial(self._await_slurm, before), when=lifted, journaled=False),
        ]

    def _while_stopped(self, description: Description, run: Run) -> Cluster:
        """The cluster with the description to apply while slurmdbd is stopped."""
        return observe(self._clients, queue.unlimited(description) if _LIFT in run.saved else description)

    def _open(self, run: Run) -> Connections:
        if not self._connections:
            found = run.saved[_LOOK]
            access = payloads.decode_access(found["access"])
            self._connections = Connections(self._context, access, found["password"], run.cleanup)
        return self._connections

    def _look(self, run: Run) -> dict[str, Any]:
        """The source, with its password, since the switch may replace its Secret."""
        cluster = self._context.old()
        if not (access := cluster.persistent_state.database):
            raise Failure(blocker(Id.DATABASE_NOT_FOUND, PATH, "slurmdbd's database cannot be found.", "Run create."))
        return {
            "access": payloads.encode_access(access),
            "password": base64.b64encode(read_password(cluster.clients, cluster.description, access)).decode(),
            "parts": payloads.encode_refs(servers.objects_of(cluster)),
            "shielded": servers.location_of(cluster).maker is DatabaseOwner.OPERATOR,
        }

    def _back_up(self, run: Run) -> str:
        cluster = self._context.old()
        return back_up(cluster, OPERATION) if wants_backup(cluster) else ""

    def _build(self, run: Run) -> list[list[str]]:
        """Makes the target, and returns its objects."""
        cluster = self._context.new()
        location, made = servers.location_of(cluster), []
        here = Change(Action.UPDATE, Ref("slurm", "AccountingDatabase", "", cluster.description.namespace))
        run.accept(probe_database(cluster, [here]))
        if location.stage:
            run.apply(plan_stages(cluster, [location.stage]))
        elif location.maker is DatabaseOwner.RELEASE:
            made = servers.build_from_release(self._context.old(), cluster)
        if self._switches_first:
            return []
        self._open(run).await_target()
        return payloads.encode_refs([*made, *servers.objects_of(self._context.new())])

    def _claim(self, run: Run) -> None:
        if not (both := self._open(run)).are_one:
            run.accept(review_copy(self._context.new(), both.source, both.target, both.target_access))
            both.copy.claim()

    def _lift_limit(self, run: Run) -> None:
        before = self._context.before
        if run.resumed:  # A release that did not lift it may have been killed inside `stop`.
            self._review_loss(run)
            stopping.start_daemon(self._clients, before, Daemon.ACCOUNTING)
        _apply_limit(observe(self._clients, queue.unlimited(before)), run)

    def _restore_limit(self, description: Description, run: Run) -> None:
        queue.await_delivery(cluster := observe(self._clients, description))
        _apply_limit(cluster, run)

    def _copy(self, run: Run) -> None:
        if not (both := self._open(run)).are_one:
            both.copy.fill(queue.watcher(self._context.old(), run.require))

    def _compare(self, run: Run) -> dict[str, Any]:
        both = self._open(run)
        sums = both.copy.compare()
        tables = {name: {"rows": each.rows, "checksum": each.checksum} for name, each in sums.items()}
        return {"target": place(both.target_access), "digest": digest(sums), "tables": tables}

    def _switch(self, run: Run) -> None:
        cluster = self._while_stopped(self._context.after, run)
        if run.saved[_LOOK]["shielded"] and (source := _source_objects(run)):
            stopping.protect_from_deletion(cluster.clients, cluster.description, source)
        servers.switch(cluster, run)

    def _switch_back(self, run: Run) -> None:
        servers.switch(self._while_stopped(self._context.before, run), run)

    def _commit(self, run: Run) -> dict[str, Any]:
        """The comparison. One from an earlier run is made again, as somebody may have let slurmdbd start since."""
        compared: dict[str, Any] = run.saved[_COMPARE]
        using = self._context.new().persistent_state.database
        if not using or place(using) != compared["target"]:
            reason = f"slurmdbd would use {place(using) if using else 'nothing'}, not {compared['target']}."
            raise Failure(blocker(Id.DATABASE_NOT_SWITCHED, PATH, reason, "Check slipway_overrides."))
        return self._compare(run) if _COMPARE in self._done else compared

    def _check_target(self, run: Run) -> None:
        if place(self._open(run).target_access) != (target := run.saved[COMMIT]["target"]):
            reason = f"The records have moved to {target}, and the description now names another database."
            raise Failure(blocker(Id.MIGRATION_UNFINISHED, PATH, reason, "Put it back until this move has finished."))

    def _start(self, run: Run) -> None:
        unmark(self._open(run).target)
        self._review_loss(run)
        stopping.start_daemon(self._clients, self._context.after, Daemon.ACCOUNTING)

    def _start_on_source(self, run: Run, stopped: bool) -> None:
        if stopped:
            self._review_loss(run)
        stopping.start_all(self._clients, self._context.before)

    def _review_loss(self, run: Run) -> None:
        run.report(queue.review_loss(self._context.old(), unwatched=run.resumed))

    def _keep_source(self, run: Run) -> None:
        cluster, compared = self._context.new(), run.saved[COMMIT]
        clients, description = cluster.clients, cluster.description
        if not self._open(run).are_one:
            in_use = servers.objects_of(cluster)
            source = [ref for ref in _source_objects(run) if ref not in in_use]
            servers.disown(clients, source)
            keep(clients, description, source)
            previous.note_move(clients, description, source_place(run.saved), compared["target"], compared["digest"])
        stopping.lift_deletion_protection(clients, description)

    def _keep_target(self, run: Run) -> None:
        built, source = payloads.decode_refs(run.saved[_BUILD]), _source_objects(run)
        keep(self._clients, self._context.before, [ref for ref in built if ref not in source])

    def _await_slurm(self, description: Description, run: Run) -> None:
        cluster = observe(self._clients, description)
        await_roll(cluster, servers.stages_of(cluster))

    def _check_sessions(self, run: Run) -> None:
        if not other_sessions(self._open(run).target):
            reason = f"slurmdbd works, but no session of its login shows in {run.saved[COMMIT]['target']}."
            run.report([warning(Id.DATABASE_UNPROVEN, PATH, reason, "Check 'sacctmgr show config'.")])


def _source_objects(run: Run) -> list[Ref]:
    return payloads.decode_refs(run.saved[_LOOK]["parts"])


def _apply_limit(cluster: Cluster, run: Run) -> None:
    """Restarts slurmctld with the description's limit. No job starts meanwhile."""
    try:
        run.pause.begin()
        servers.apply_release(cluster, run)
        queue.await_limit(cluster)
    finally:
        run.pause.end()
