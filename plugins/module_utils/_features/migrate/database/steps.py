"""A move's steps. slurmdbd is held from `stop` to `start`, and until `commit` the source is still the whole truth."""

from __future__ import annotations

import base64
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

from ...._clients.mysql import Database, DatabaseError
from ...._cluster.context import Cluster
from ...._cluster.daemons import stopping
from ...._cluster.daemons.pause import Pause
from ...._cluster.data.database import open_database, read_password
from ...._cluster.data.retention import keep
from ...._cluster.data.volumes import daemon_pod
from ...._cluster.description import accept
from ...._cluster.nodes.roll_guard import guarding
from ...._cluster.nodes.scale_in import Retirement
from ...._cluster.nodes.usable import await_usable
from ...._cluster.planning.database_probe import prove_database
from ...._cluster.planning.stages import await_stage, plan_stages
from ...._cluster.waiting import until
from ...._config.description.cluster import Description
from ...._core.findings import Failure, Finding, Id, blocker, warning
from ...._core.objects import Ref
from ...._core.plan import Action, Change
from ...._engine.journal import Journal
from ...._kubernetes.pod_spec import secrets_of
from ...._kubernetes.readiness import Target
from ...._platforms.base.interface import Daemon
from ...._platforms.base.persistent_state import DatabaseAccess, DatabaseOwner
from ...._resources.wait import wait_for
from ...backup.take import back_up
from .. import payloads
from ..phase import OPERATION, Outcome, Passage, finish_undoing, undone_on_failure
from . import previous as left
from . import queue, servers
from .catalog import PATH, Catalog
from .catalog_queries import free_space, other_sessions, read_catalog
from .copy import Copy, digest, review_occupants, unmark

COMMIT = "commit"
_TURNED, _LIFT = "back-stop", "lift-limit"


def owner(description: Description) -> str:
    return f"{description.namespace}/{description.name}"


def committed() -> Finding:
    reason = "slurmdbd may have written to the new database, and those records are not in the old one."
    fix = "Finish this migration. Then describe the old database and migrate again, which takes them along."
    return blocker(Id.MIGRATION_COMMITTED, PATH, reason, fix)


def wants_backup(cluster: Cluster) -> bool:
    """The source stays as it is, so one is a must only where an operator has a say in that."""
    settings = cluster.description.backup
    at_stake = servers.site_of(cluster).maker is DatabaseOwner.OPERATOR
    return at_stake or (cluster.description.upgrade.backup and bool(settings.folder or settings.s3))


def review_copy(cluster: Cluster, source: Database | None, target: Database, access: DatabaseAccess) -> list[Finding]:
    """With no source, only what the target holds."""

    def room(found: Catalog) -> int | None:
        return free_space(target, found) if access.exec_target else None

    where, ours = left.place(access), owner(cluster.description)
    earlier = left.digests(cluster.clients, cluster.description).get(where, "")
    if not source:
        return review_occupants(target, read_catalog(target), ours, where, earlier)
    return Copy(source, target, ours, where).review(room, earlier)


@dataclass
class Move:
    passage: Passage
    journal: Journal
    outcome: Outcome
    _sessions: ExitStack = field(default_factory=ExitStack)
    _compared: bool = False

    def forward(self) -> None:
        if self.journal.done(_TURNED):
            finish_undoing(self.journal, self.back, PATH)
        with self._sessions:
            if not self.journal.done(COMMIT):
                self._up_to_commit()
            self._from_commit()

    def _up_to_commit(self) -> None:
        step = self.journal.step
        _ = self._found
        with undone_on_failure(self.journal, self.back, PATH, self._as_before):
            self.outcome.backup = step("backup", self._back_up, harmless=True)
            if self._lifts_first:
                step(_LIFT, self._lift_limit)
            step("build", self._build)
            if self._switches_first:
                step(_LIFT, self._lift_limit)
                step("stop", self._stop)
                step("switch", self._switch)
            step("claim", self._claim)
            step(_LIFT, self._lift_limit)
            step("stop", self._stop)
            step("copy", self._fill)
            compared = step("compare", self._compare)
            step("switch", self._switch)
            step(COMMIT, partial(self._commit, compared))

    def _as_before(self) -> str:
        return f"slurmdbd serves from {left.place(self._source_access)}, as before."

    def _from_commit(self) -> None:
        step = self.journal.step
        compared, self.outcome.backup = self.journal.saved(COMMIT), self.journal.saved("backup")
        if left.place(self._target_access) != compared["target"]:
            reason = f"The records have moved to {compared['target']}, and the description now names another database."
            raise Failure(blocker(Id.MIGRATION_UNFINISHED, PATH, reason, "Put it back until this move has finished."))
        self.outcome.facts |= {"source": left.place(self._source_access), **compared}
        step("start", self._start)
        step("keep", partial(self._keep, compared))
        step("restore-limit", lambda: self._restore_limit(self._after()))
        self._await_slurm(self._after())
        if not other_sessions(self._target):
            reason = f"slurmdbd works, but no session of its login shows in {compared['target']}."
            self.outcome.findings.append(warning(Id.DATABASE_UNPROVEN, PATH, reason, "Check 'sacctmgr show config'."))

    def back(self) -> None:
        if self.journal.done(COMMIT):
            raise Failure(committed())
        step, clients, before = self.journal.step, self.passage.clients, self.passage.before
        # A step that is not done may be half done.
        stopped = self.journal.done("build" if self._switches_first else "claim")
        lifted, switched = stopped or (self._lifts_first and self.journal.done("backup")), self._may_have_switched
        step(_TURNED, self._stop if switched else lambda: None)
        if switched:
            step("back-switch", self._switch_back)
        if stopped and not self.journal.done("back-start"):
            self._review_loss()
        step("back-start", partial(stopping.start_all, clients, before))
        if self.journal.done("build"):
            keep(clients, before, self._refs(self.journal.saved("build"), without=self._refs(self._found["parts"])))
        if lifted:
            step("back-restore-limit", lambda: self._restore_limit(self._before()))
            self._await_slurm(self._before())

    def _before(self) -> Cluster:
        return self.passage.observe(self.passage.before)

    def _after(self) -> Cluster:
        return self.passage.observe(self.passage.after)

    @cached_property
    def _switches_first(self) -> bool:
        return servers.site_of(self._after()).maker is DatabaseOwner.OPERATOR

    @cached_property
    def _lifts_first(self) -> bool:
        """Applying the old values beside a server that only the new ones render could prune that server."""
        return servers.site_of(self._after()).maker is DatabaseOwner.RELEASE

    @property
    def _may_have_switched(self) -> bool:
        return self.journal.done("stop" if self._switches_first else "compare")

    def _while_held(self, description: Description) -> Cluster:
        """What to apply while slurmdbd is stopped."""
        return self.passage.observe(queue.unlimited(description) if self.journal.done(_LIFT) else description)

    @cached_property
    def _found(self) -> dict[str, Any]:
        return self.journal.step("look", self._look, harmless=True)

    def _look(self) -> dict[str, Any]:
        """With the password, since the switch may replace its Secret."""
        cluster = self._before()
        if not (access := cluster.persistent_state.database):
            raise Failure(blocker(Id.DATABASE_NOT_FOUND, PATH, "slurmdbd's database cannot be found.", "Run create."))
        password = base64.b64encode(read_password(cluster.clients, cluster.description, access)).decode()
        parts = payloads.encode_refs(servers.parts_of(cluster))
        shielded = servers.site_of(cluster).maker is DatabaseOwner.OPERATOR
        return {"access": payloads.encode_access(access), "password": password, "parts": parts, "shielded": shielded}

    @cached_property
    def _source_access(self) -> DatabaseAccess:
        return payloads.decode_access(self._found["access"])

    @cached_property
    def _source(self) -> Database:
        clients, password = self.passage.clients, base64.b64decode(self._found["password"])
        clients.hide(password)
        return self._sessions.enter_context(
            open_database(clients, self.passage.before, self._source_access, "source", password)
        )

    @cached_property
    def _target_access(self) -> DatabaseAccess:
        clients, description = self.passage.clients, self.passage.after

        def named(access: DatabaseAccess) -> bool:
            """A platform that cannot tell which server slurmdbd uses offers the only one, which is the source."""
            return access.password.name in secrets_of(daemon_pod(self._after(), Daemon.ACCOUNTING) or {})

        def lacks() -> str | None:
            if not (access := servers.site_of(self._after()).access):
                return "it has not been made"
            if self._switches_first and left.place(access) == left.place(self._source_access) and not named(access):
                return "slurmdbd's pod does not name it, and no other has been made"
            pods = (
                clients.kube.list("v1", "Pod", description.namespace, access.exec_target.pods)
                if access.exec_target
                else [None]
            )
            return None if pods else "it has no pod that takes writes"

        until(clients, description, "the new database", lacks)
        access = servers.site_of(self._after()).access
        assert access
        if access.exec_target:
            pods = Target("v1", "Pod", namespace=description.namespace, labels=access.exec_target.pods)
            wait_for(clients.kube, [pods], description.timeout, clients.progress)
        return access

    @cached_property
    def _target(self) -> Database:
        cluster, access = self._after(), self._target_access
        given = None if access.exec_target else cluster.description.database.password
        password = given.value.encode(errors="surrogateescape").rstrip(b"\r\n") if given else b""
        database = self._sessions.enter_context(
            open_database(cluster.clients, cluster.description, access, "target", password)
        )

        def lacks() -> str | None:
            try:
                # MOCO starts every server read-only, and lifts that once it has chosen the primary.
                return "it is read-only" if read_catalog(database).is_on("read_only") else None
            except DatabaseError as error:
                return error.said

        if access.exec_target:
            until(cluster.clients, cluster.description, "the new database", lacks)
        return database

    @property
    def _is_in_place(self) -> bool:
        """An operator may answer a change of backend by taking over the server that it has."""
        return left.place(self._target_access) == left.place(self._source_access)

    @cached_property
    def _copy(self) -> Copy:
        return Copy(self._source, self._target, owner(self.passage.after), left.place(self._target_access))

    @staticmethod
    def _refs(saved: list[Any], without: list[Ref] | None = None) -> list[Ref]:
        return [ref for ref in payloads.decode_refs(saved) if ref not in (without or ())]

    def _back_up(self) -> str:
        cluster = self._before()
        return back_up(cluster, OPERATION) if wants_backup(cluster) else ""

    def _build(self) -> list[Any]:
        """The objects of the target."""
        cluster = self._after()
        site, made = servers.site_of(cluster), []
        here = Change(Action.UPDATE, Ref("slurm", "AccountingDatabase", "", cluster.description.namespace))
        self.outcome.findings += prove_database(cluster, [here]).findings
        if site.stage:
            plan = plan_stages(cluster, [site.stage])
            accept(cluster.description, plan.findings)
            plan.apply()
        elif site.maker is DatabaseOwner.RELEASE:
            made = servers.build_from_release(self._before(), cluster)
        if self._switches_first:
            return []
        _ = self._target_access
        return payloads.encode_refs([*made, *servers.parts_of(self._after())])

    def _claim(self) -> None:
        if not self._is_in_place:
            cluster = self._after()
            found = review_copy(cluster, self._source, self._target, self._target_access)
            self.outcome.findings += accept(cluster.description, found)
            self._copy.claim()

    def _lift_limit(self) -> None:
        # The journal of a release that did not lift the limit may be at any later step.
        if self.journal.done("stop"):
            self._review_loss()
        if self._may_have_switched:
            self._switch()
        side = self.passage.after if self._may_have_switched else self.passage.before
        self._apply_limit(self.passage.observe(queue.unlimited(side)))

    def _restore_limit(self, cluster: Cluster) -> None:
        queue.await_delivery(cluster)
        self._apply_limit(cluster)

    @staticmethod
    def _apply_limit(cluster: Cluster) -> None:
        pause = Pause(cluster.slurm)
        try:
            pause.begin()
            servers.apply_release(cluster)
            queue.await_limit(cluster)
        finally:
            pause.end()

    def _stop(self) -> None:
        stopping.stop_daemons(self.passage.clients, self.passage.before, Daemon.ACCOUNTING)

    def _fill(self) -> None:
        self._stop()
        if not self._is_in_place:
            self._copy.fill(queue.watcher(self._before()))

    def _compare(self) -> dict[str, Any]:
        self._stop()
        sums, self._compared = self._copy.compare(), True
        tables = {name: {"rows": each.rows, "checksum": each.checksum} for name, each in sums.items()}
        return {"target": left.place(self._target_access), "digest": digest(sums), "tables": tables}

    def _switch(self) -> None:
        self._stop()
        cluster, parts = self._while_held(self.passage.after), self._refs(self._found["parts"])
        if self._found["shielded"] and parts:
            stopping.shield(cluster.clients, cluster.description, parts)
        self.outcome.changes += servers.switch(cluster)

    def _switch_back(self) -> None:
        self._stop()
        self.outcome.changes += servers.switch(self._while_held(self.passage.before))

    def _commit(self, compared: dict[str, Any]) -> dict[str, Any]:
        """Between two runs, somebody may have let slurmdbd start."""
        cluster = self._after()
        using = cluster.persistent_state.database
        if not using or left.place(using) != compared["target"]:
            reason = f"slurmdbd would use {left.place(using) if using else 'nothing'}, not {compared['target']}."
            raise Failure(blocker(Id.DATABASE_NOT_SWITCHED, PATH, reason, "Check slipway_overrides."))
        return compared if self._compared else self._compare()

    def _start(self) -> None:
        unmark(self._target)
        self._review_loss()
        stopping.start_daemon(self.passage.clients, self.passage.after, Daemon.ACCOUNTING)

    def _review_loss(self) -> None:
        self.outcome.findings += queue.review_loss(self._before(), unwatched=self.journal.resumed)

    def _keep(self, compared: dict[str, Any]) -> None:
        cluster, source = self._after(), left.place(self._source_access)
        clients, description = cluster.clients, cluster.description
        if not self._is_in_place:
            parts = self._refs(self._found["parts"], without=servers.parts_of(cluster))
            servers.disown(clients, parts)
            keep(clients, description, parts)
            left.note_move(clients, description, source, compared["target"], compared["digest"])
        stopping.unshield(clients, description)

    def _await_slurm(self, cluster: Cluster) -> None:
        with guarding(cluster, True, Retirement(), OPERATION):
            for stage in servers.stages_of(cluster):
                await_stage(cluster.clients, stage, cluster.description.timeout)
        await_usable(cluster)
