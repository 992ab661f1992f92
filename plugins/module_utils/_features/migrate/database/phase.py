"""The phase that moves the accounting records to another database, while jobs run."""

import re
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any

from ...._cluster.context import Cluster, observe
from ...._cluster.daemons.stopping import check_stopping
from ...._cluster.data import retention
from ...._cluster.data.database import open_database
from ...._cluster.planning.stages import try_plan
from ...._cluster.pods import running_pod
from ...._cluster.preflight import permissions
from ...._cluster.preflight.checks import preflight
from ...._config.description.cluster import Description
from ...._config.description.storage import WITHOUT_DATABASE
from ...._core.findings import Finding, Id, blocker
from ...._core.objects import Ref
from ...._core.plan import Action, Change, Impact, Plan
from ...._core.quantity import MI, amount
from ...._engine.operation import Result, Step
from ...._kubernetes.readiness import rolled_out
from ...._platforms.base import mariadb
from ...._platforms.base.interface import Handled
from ...._platforms.base.persistent_state import DatabaseAccess, DatabaseOwner
from ...._platforms.registry import PLATFORMS
from ...backup.writing import review_backup_and_gaps
from ..phase import Phase, PhaseContext, PhasePlan
from . import catalog, servers
from .catalog import PATH
from .copy import contents
from .queue import review_lifting, review_queue, unlimited
from .steps import BACK_STOP, COMMIT, DatabaseMove, review_copy, source_place, wants_backup

_SETTINGS = (PATH, "slipway_images.database")
"""The settings that this phase applies."""
_DOWNTIME = (
    "slurmdbd stops for the copy{size}, and with it sacct and sacctmgr. Jobs run and start meanwhile, and slurmctld"
    " hands their records over afterwards. It restarts twice, so that it has no limit on them meanwhile. No job starts"
    " during those restarts."
)
_ROLLBACK = (
    "The source is only read, and is kept. A failure before the switch leaves it serving. Afterwards, describe it"
    " again and migrate, which takes the newer records along."
)


def _place(description: Description) -> str:
    database = description.database
    if database.backend == "external":
        return f"{database.host}:{database.port or mariadb.PORT}/{database.name}"
    name = PLATFORMS[description.platform].database_name(description)
    return f"{database.backend or 'none'}{f'/{name}' if name else ''}"


def _accepts_leaving(entry: str, description: Description) -> bool:
    """Whether this entry of the allow list accepts leaving the database, as HOST/NAME or HOST:PORT/NAME."""
    database = description.database
    host = re.escape(database.host or "") if database.backend == "external" else "[^/]+"
    port, name = database.port or mariadb.PORT, re.escape(database.name)
    return bool(re.fullmatch(f"{Id.DATABASE_MOVED}:{host}(:{port})?/{name}", entry))


class DatabasePhase(Phase):
    def needed(self, before: Description, after: Description) -> bool:
        # Accounting that was off has no records to move, and whoever accepts database-moved has moved them.
        accepted = any(_accepts_leaving(entry, before) for entry in after.allow)
        moved = before.database.backend == after.database.backend and accepted
        return _place(before) not in ("none", _place(after)) and not moved

    def plan(self, context: PhaseContext) -> PhasePlan:
        before, after = context.before, context.after
        summary = f"the accounting records from {_place(before)} to {_place(after)}"
        if {before.database.backend, after.database.backend or "none"} & set(WITHOUT_DATABASE):
            reason = f"The records cannot move from {_place(before)} to {_place(after)}, which is not a database here."
            refusal = blocker(Id.DATABASE_IMMOVABLE, f"{PATH}.backend", reason, "Set it back.")
            return PhasePlan(summary, "None.", "Nothing changes.", [Step.checks([refusal])])
        ref = Ref("slurm", "AccountingDatabase", after.name, after.namespace)
        copy = Change(Action.UPDATE, ref, impact=Impact.RESTARTS, detail=f"stops slurmdbd, and copies {summary}")
        detail = "restarts slurmctld to lift MaxDBDMsgs, and again to put it back"
        limit = Change(Action.UPDATE, replace(ref, kind="AccountingQueue"), impact=Impact.RESTARTS, detail=detail)
        findings, switching, sizes = list[Finding](), Plan(), list[int]()
        if context.done is None:
            old, new = context.old(), context.new()
            findings += review_lifting(observe(context.clients, unlimited(before)))
            findings += [*new.findings, *check_stopping(context.clients, after), *retention.check(context.clients)]
            checked = try_plan(lambda: Plan(findings=(*review_queue(old), *_review_databases(old, new, sizes))))
            findings += checked.findings
            switching = try_plan(partial(_plan_switch, old, new)) if context.is_next else switching
        steps = DatabaseMove(context).steps(copying=Plan((copy,)), lifting=Plan((limit,)), switching=switching)
        size = "".join(f" of about {each // MI} MiB" for each in sizes)
        return PhasePlan(summary, _DOWNTIME.format(size=size), _ROLLBACK, [Step.checks(findings), *steps])

    def facts(self, result: Result) -> dict[str, Any]:
        return {"source": source_place(result.saved), **result.saved[COMMIT]} if COMMIT in result.saved else {}

    def rollback_steps(self, context: PhaseContext) -> list[Step]:
        done = context.done or {}
        if COMMIT not in done or BACK_STOP in done:
            return DatabaseMove(context).rollback_steps()
        reason = "slurmdbd may have written to the new database, and those records are not in the old one."
        fix = "Finish this migration. Then describe the old database and migrate again, which takes them along."
        return [Step.checks([blocker(Id.MIGRATION_COMMITTED, PATH, reason, fix)])]


def _plan_switch(old: Cluster, new: Cluster) -> Plan:
    plan, _ = servers.plan_switch(new)
    reviewed = list(new.platform.review(new.description, new.desired, new.live, Handled.DATABASE))
    reviewed += preflight(new, (), False)
    findings = [*plan.findings, *(each for each in reviewed if each.path.startswith(_SETTINGS))]
    if plan.changes:
        needs = [permissions.DATABASE_PROBE] if new.desired.database_probe else []
        findings += permissions.check_stages(new, new.desired.stages, plan.changes, *needs)
    return Plan(plan.changes, (*findings, *(review_backup_and_gaps(old) if wants_backup(old) else ())))


def _review_databases(old: Cluster, new: Cluster, sizes: list[int]) -> Iterator[Finding]:
    """Checks both databases, as far as that needs no pod of ours. The run checks the rest before it stops slurmdbd."""
    access, location = old.persistent_state.database, servers.location_of(new)
    with ExitStack() as sessions:
        source = None
        if access and access.exec_target:
            source = sessions.enter_context(open_database(old.clients, old.description, access))
            found = contents(source)
            sizes.append(found.size)
            yield from catalog.review_source(found, "The source")
            if location.size:
                logs = new.desired.backend != "mariadb"
                yield from catalog.review_space(found, int(amount(location.size)), logs, "the described volume")
        if location.access and location.maker is not DatabaseOwner.OPERATOR and _is_up(new, location.access):
            target = sessions.enter_context(open_database(new.clients, new.description, location.access))
            yield from review_copy(new, source, target, location.access)


def _is_up(cluster: Cluster, access: DatabaseAccess) -> bool:
    pod = access.exec_target and running_pod(cluster.clients, cluster.description, access.exec_target)
    return bool(pod and not rolled_out(pod))
