"""A move's steps. slurmdbd is held from `stop` to `start`, and until `commit` the source is still the whole truth."""

from __future__ import annotations

import base64
from contextlib import ExitStack
from dataclasses import asdict, astuple, dataclass, field
from functools import cached_property, partial
from typing import Any

from ..._clients.mysql import Database, DatabaseError
from ..._clients.mysql_catalog import free_space, other_sessions, read_catalog
from ..._model.catalog import PATH, Catalog
from ..._model.description.cluster import Description
from ..._model.findings import Failure, Finding, blocker, warning
from ..._model.objects import Ref
from ..._model.plan import Action, Change
from ..._model.pod_spec import secrets_of
from ..._model.readiness import Target
from ..._model.secret import SecretKeyRef
from ..._platforms.holdings import DatabaseAccess, Maker
from ..._platforms.interface import Daemon, Door
from ..backup.take import back_up
from ..backup.volumes import daemon_pod
from ..cluster import holds
from ..cluster.database_probe import prove_database
from ..cluster.describe import accept
from ..cluster.journal import Journal
from ..cluster.polling import until
from ..cluster.retire import Retirement
from ..cluster.roll_guard import guarding
from ..cluster.stages import await_stage, plan_stages
from ..cluster.survey import Survey
from ..cluster.usable import await_usable
from ..database import open_database, read_password
from ..upgrade.pause import Pause
from ..wait import wait_for
from . import database_left as left
from . import database_queue as queue
from . import database_servers as servers
from .database_copy import Copy, digest, review_occupants, unmark
from .keeping import keep
from .leg import OPERATION, Outcome, Passage, finish_undoing, undone_on_failure

COMMIT = "commit"
_TURNED, _LIFT = "back-stop", "lift-limit"


def owner(description: Description) -> str:
    return f"{description.namespace}/{description.name}"


def committed() -> Finding:
    reason = "slurmdbd may have written to the new database, and those records are not in the old one."
    fix = "Finish this migration. Then describe the old database and migrate again, which takes them along."
    return blocker("migration-committed", PATH, reason, fix)


def wants_backup(seen: Survey) -> bool:
    """The source stays as it is, so one is a must only where an operator has a say in that."""
    settings = seen.description.backup
    at_stake = servers.site_of(seen).maker is Maker.OPERATOR
    return at_stake or (seen.description.upgrade.backup and bool(settings.folder or settings.s3))


def review_copy(seen: Survey, source: Database | None, target: Database, access: DatabaseAccess) -> list[Finding]:
    """With no source, only what the target holds."""

    def room(found: Catalog) -> int | None:
        return free_space(target, found) if access.door else None

    where, ours = left.place(access), owner(seen.description)
    earlier = left.digests(seen.tools, seen.description).get(where, "")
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
            raise Failure(blocker("migration-unfinished", PATH, reason, "Put it back until this move has finished."))
        self.outcome.facts |= {"source": left.place(self._source_access), **compared}
        step("start", self._start)
        step("keep", partial(self._keep, compared))
        step("restore-limit", lambda: self._restore_limit(self._after()))
        self._await_slurm(self._after())
        if not other_sessions(self._target):
            reason = f"slurmdbd works, but no session of its login shows in {compared['target']}."
            self.outcome.findings.append(warning("database-unproven", PATH, reason, "Check 'sacctmgr show config'."))

    def back(self) -> None:
        if self.journal.done(COMMIT):
            raise Failure(committed())
        step, tools, before = self.journal.step, self.passage.tools, self.passage.before
        # A step that is not done may be half done.
        stopped = self.journal.done("build" if self._switches_first else "claim")
        lifted, switched = stopped or (self._lifts_first and self.journal.done("backup")), self._may_have_switched
        step(_TURNED, self._stop if switched else lambda: None)
        if switched:
            step("back-switch", self._switch_back)
        if stopped and not self.journal.done("back-start"):
            self._review_loss()
        step("back-start", partial(holds.release_all, tools, before))
        if self.journal.done("build"):
            keep(tools, before, self._refs(self.journal.saved("build"), without=self._refs(self._found["parts"])))
        if lifted:
            step("back-restore-limit", lambda: self._restore_limit(self._before()))
            self._await_slurm(self._before())

    def _before(self) -> Survey:
        return self.passage.survey(self.passage.before)

    def _after(self) -> Survey:
        return self.passage.survey(self.passage.after)

    @cached_property
    def _switches_first(self) -> bool:
        return servers.site_of(self._after()).maker is Maker.OPERATOR

    @cached_property
    def _lifts_first(self) -> bool:
        """Applying the old values beside a server that only the new ones render could prune that server."""
        return servers.site_of(self._after()).maker is Maker.RELEASE

    @property
    def _may_have_switched(self) -> bool:
        return self.journal.done("stop" if self._switches_first else "compare")

    def _while_held(self, description: Description) -> Survey:
        """What to apply while slurmdbd is stopped."""
        return self.passage.survey(queue.unlimited(description) if self.journal.done(_LIFT) else description)

    @cached_property
    def _found(self) -> dict[str, Any]:
        return self.journal.step("look", self._look, harmless=True)

    def _look(self) -> dict[str, Any]:
        """With the password, since the switch may replace its Secret."""
        seen = self._before()
        if not (access := seen.platform.holdings(seen.description, seen.live).database):
            raise Failure(blocker("database-not-found", PATH, "slurmdbd's database cannot be found.", "Run create."))
        password = base64.b64encode(read_password(seen.tools, seen.description, access)).decode()
        parts = list(map(astuple, servers.parts_of(seen)))
        shielded = servers.site_of(seen).maker is Maker.OPERATOR
        return {"access": asdict(access), "password": password, "parts": parts, "shielded": shielded}

    @cached_property
    def _source_access(self) -> DatabaseAccess:
        saved = self._found["access"]
        door = saved["door"] and Door(**saved["door"])
        return DatabaseAccess(**{**saved, "password": SecretKeyRef(**saved["password"]), "door": door})

    @cached_property
    def _source(self) -> Database:
        tools, password = self.passage.tools, base64.b64decode(self._found["password"])
        tools.hide(password)
        return self._sessions.enter_context(
            open_database(tools, self.passage.before, self._source_access, "source", password)
        )

    @cached_property
    def _target_access(self) -> DatabaseAccess:
        tools, description = self.passage.tools, self.passage.after

        def named(access: DatabaseAccess) -> bool:
            """A platform that cannot tell which server slurmdbd uses offers the only one, which is the source."""
            return access.password.name in secrets_of(daemon_pod(self._after(), Daemon.ACCOUNTING) or {})

        def lacks() -> str | None:
            if not (access := servers.site_of(self._after()).access):
                return "it has not been made"
            if self._switches_first and left.place(access) == left.place(self._source_access) and not named(access):
                return "slurmdbd's pod does not name it, and no other has been made"
            pods = tools.kube.list("v1", "Pod", description.namespace, access.door.pods) if access.door else [None]
            return None if pods else "it has no pod that takes writes"

        until(tools, description, "the new database", lacks)
        access = servers.site_of(self._after()).access
        assert access
        if access.door:
            pods = Target("v1", "Pod", namespace=description.namespace, labels=access.door.pods)
            wait_for(tools.kube, [pods], description.timeout, tools.progress)
        return access

    @cached_property
    def _target(self) -> Database:
        seen, access = self._after(), self._target_access
        given = None if access.door else seen.description.database.password
        password = given.value.encode(errors="surrogateescape").rstrip(b"\r\n") if given else b""
        database = self._sessions.enter_context(open_database(seen.tools, seen.description, access, "target", password))

        def lacks() -> str | None:
            try:
                # MOCO starts every server read-only, and lifts that once it has chosen the primary.
                return "it is read-only" if read_catalog(database).is_on("read_only") else None
            except DatabaseError as error:
                return error.said

        if access.door:
            until(seen.tools, seen.description, "the new database", lacks)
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
        return [ref for each in saved if (ref := Ref(*each)) not in (without or ())]

    def _back_up(self) -> str:
        seen = self._before()
        return back_up(seen, OPERATION) if wants_backup(seen) else ""

    def _build(self) -> list[Any]:
        """The objects of the target."""
        seen = self._after()
        site, made = servers.site_of(seen), []
        here = Change(Action.UPDATE, Ref("slurm", "AccountingDatabase", "", seen.description.namespace))
        self.outcome.findings += prove_database(seen, [here]).findings
        if site.stage:
            plan = plan_stages(seen, [site.stage])
            accept(seen.description, plan.findings)
            plan.apply()
        elif site.maker is Maker.RELEASE:
            made = servers.build_from_release(self._before(), seen)
        if self._switches_first:
            return []
        _ = self._target_access
        return list(map(astuple, [*made, *servers.parts_of(self._after())]))

    def _claim(self) -> None:
        if not self._is_in_place:
            seen = self._after()
            found = review_copy(seen, self._source, self._target, self._target_access)
            self.outcome.findings += accept(seen.description, found)
            self._copy.claim()

    def _lift_limit(self) -> None:
        # The journal of a release that did not lift the limit may be at any later step.
        if self.journal.done("stop"):
            self._review_loss()
        if self._may_have_switched:
            self._switch()
        side = self.passage.after if self._may_have_switched else self.passage.before
        self._apply_limit(self.passage.survey(queue.unlimited(side)))

    def _restore_limit(self, seen: Survey) -> None:
        queue.await_delivery(seen)
        self._apply_limit(seen)

    @staticmethod
    def _apply_limit(seen: Survey) -> None:
        pause = Pause(seen.slurm)
        try:
            pause.begin()
            servers.apply_release(seen)
            queue.await_limit(seen)
        finally:
            pause.end()

    def _stop(self) -> None:
        holds.hold(self.passage.tools, self.passage.before, Daemon.ACCOUNTING)

    def _fill(self) -> None:
        self._stop()
        if not self._is_in_place:
            self._copy.fill(queue.watcher(self._before()))

    def _compare(self) -> dict[str, Any]:
        self._stop()
        sums, self._compared = self._copy.compare(), True
        tables = {name: each._asdict() for name, each in sums.items()}
        return {"target": left.place(self._target_access), "digest": digest(sums), "tables": tables}

    def _switch(self) -> None:
        self._stop()
        seen, parts = self._while_held(self.passage.after), self._refs(self._found["parts"])
        if self._found["shielded"] and parts:
            holds.shield(seen.tools, seen.description, parts)
        self.outcome.changes += servers.switch(seen)

    def _switch_back(self) -> None:
        self._stop()
        self.outcome.changes += servers.switch(self._while_held(self.passage.before))

    def _commit(self, compared: dict[str, Any]) -> dict[str, Any]:
        """Between two runs, somebody may have let slurmdbd start."""
        seen = self._after()
        using = seen.platform.holdings(seen.description, seen.live).database
        if not using or left.place(using) != compared["target"]:
            reason = f"slurmdbd would use {left.place(using) if using else 'nothing'}, not {compared['target']}."
            raise Failure(blocker("database-not-switched", PATH, reason, "Check slipway_overrides."))
        return compared if self._compared else self._compare()

    def _start(self) -> None:
        unmark(self._target)
        self._review_loss()
        holds.release(self.passage.tools, self.passage.after, Daemon.ACCOUNTING)

    def _review_loss(self) -> None:
        self.outcome.findings += queue.review_loss(self._before(), unwatched=self.journal.resumed)

    def _keep(self, compared: dict[str, Any]) -> None:
        seen, source = self._after(), left.place(self._source_access)
        tools, description = seen.tools, seen.description
        if not self._is_in_place:
            parts = self._refs(self._found["parts"], without=servers.parts_of(seen))
            servers.disown(tools, parts)
            keep(tools, description, parts)
            left.note_move(tools, description, source, compared["target"], compared["digest"])
        holds.unshield(tools, description)

    def _await_slurm(self, seen: Survey) -> None:
        with guarding(seen, True, Retirement(), OPERATION):
            for stage in servers.stages_of(seen):
                await_stage(seen.tools, stage, seen.description.timeout)
        await_usable(seen)
