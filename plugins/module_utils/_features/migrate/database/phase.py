"""The leg that moves the accounting records to another database, while jobs run."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

from ...._cluster.context import Cluster
from ...._cluster.daemons.stopping import check_stopping
from ...._cluster.data import retention
from ...._cluster.data.database import open_database
from ...._cluster.planning.stages import attempt
from ...._cluster.pods import running_pod
from ...._cluster.preflight.checks import preflight
from ...._config.description.cluster import Description
from ...._config.description.storage import WITHOUT_DATABASE
from ...._core.findings import Finding, Id, blocker
from ...._core.objects import Ref
from ...._core.plan import Action, Change, Impact, Plan
from ...._core.quantity import MI, amount
from ...._engine.journal import Journal
from ...._kubernetes.readiness import rolled_out
from ...._platforms.base import mariadb
from ...._platforms.base.persistent_state import DatabaseAccess, DatabaseOwner
from ...backup.take import foresee_backup
from ..phase import Leg, LegPlan, Outcome, Passage
from . import catalog, servers
from .catalog import PATH
from .copy import contents
from .queue import review_lifting, review_queue, unlimited
from .steps import COMMIT, Move, committed, review_copy, wants_backup

_DOWNTIME = (
    "slurmdbd stops for the copy{size}, and with it sacct and sacctmgr. Jobs run and start meanwhile, and slurmctld"
    " hands their records over afterwards. It restarts twice, so that it has no limit on them meanwhile. No job starts"
    " during those restarts."
)
_WAY_BACK = (
    "The source is only read, and is kept. A failure before the switch leaves it serving. Afterwards, describe it"
    " again and migrate, which takes the newer records along."
)


def _place(description: Description) -> str:
    database = description.database
    if database.backend == "external":
        return f"{database.host}:{database.port or mariadb.PORT}/{database.name}"
    own_name = database.backend in ("moco", "cwdb") and database.name != "slurm_acct_db"
    return f"{database.backend or 'none'}{f'/{database.name}' if own_name else ''}"


def _names(consent: str, description: Description) -> bool:
    """Whether it is the consent to leave this database, as HOST/NAME or HOST:PORT/NAME."""
    database = description.database
    host = re.escape(database.host or "") if database.backend == "external" else "[^/]+"
    port, name = database.port or mariadb.PORT, re.escape(database.name)
    return bool(re.fullmatch(f"database-moved:{host}(:{port})?/{name}", consent))


class DatabaseLeg(Leg):
    def needed(self, before: Description, after: Description) -> bool:
        """Accounting that was off has no records to move, and whoever accepts database-moved has moved them."""
        moved = before.database.backend == after.database.backend and any(
            _names(consent, before) for consent in after.allow
        )
        return _place(before) not in ("none", _place(after)) and not moved

    def plan(self, passage: Passage) -> LegPlan:
        before, after = passage.before, passage.after
        summary = f"the accounting records from {_place(before)} to {_place(after)}"
        if {before.database.backend, after.database.backend or "none"} & set(WITHOUT_DATABASE):
            reason = f"The records cannot move from {_place(before)} to {_place(after)}, which is not a database here."
            refusal = blocker(Id.DATABASE_IMMOVABLE, f"{PATH}.backend", reason, "Set it back.")
            return LegPlan(summary, "None.", "Nothing changes.", findings=(refusal,))
        ref = Ref("slurm", "AccountingDatabase", after.name, after.namespace)
        copy = Change(Action.UPDATE, ref, impact=Impact.RESTARTS, detail=f"stops slurmdbd, and copies {summary}")
        detail = "restarts slurmctld to lift MaxDBDMsgs, and again to put it back"
        limit = Change(Action.UPDATE, replace(ref, kind="AccountingQueue"), impact=Impact.RESTARTS, detail=detail)
        if passage.done is not None:
            return LegPlan(summary, _DOWNTIME.format(size=""), _WAY_BACK, (copy, limit))
        old, new, sizes = passage.observe(before), passage.observe(after), list[int]()
        plans = [
            Plan(findings=tuple(review_lifting(passage.observe(unlimited(before))))),
            Plan(
                (copy, limit),
                (*new.findings, *check_stopping(passage.clients, after), *retention.check(passage.clients)),
            ),
            attempt(lambda: Plan(findings=(*review_queue(old), *_review_databases(old, new, sizes)))),
            attempt(partial(_plan_switch, old, new)) if passage.is_next else Plan(),
        ]
        whole, size = Plan.of(plans), "".join(f" of about {each // MI} MiB" for each in sizes)
        return LegPlan(summary, _DOWNTIME.format(size=size), _WAY_BACK, whole.changes, whole.findings)

    def run(self, passage: Passage, journal: Journal, outcome: Outcome) -> None:
        Move(passage, journal, outcome).forward()

    def check_back(self, passage: Passage) -> list[Finding]:
        return [committed()] if COMMIT in (passage.done or ()) else []

    def back(self, passage: Passage, journal: Journal, outcome: Outcome) -> None:
        Move(passage, journal, outcome).back()


def _plan_switch(old: Cluster, new: Cluster) -> Plan:
    plan, _ = servers.plan_switch(new)
    reviewed = [*new.platform.review(new.description, new.desired, new.live), *preflight(new, plan.changes, False)]
    ours = (
        each
        for each in reviewed
        if each.id == Id.PERMISSION_MISSING or each.path.startswith((PATH, "slipway_images.database"))
        if each.id != Id.DATABASE_MOVED
    )
    return Plan(plan.changes, (*plan.findings, *ours, *(foresee_backup(old) if wants_backup(old) else ())))


def _review_databases(old: Cluster, new: Cluster, sizes: list[int]) -> Iterator[Finding]:
    """As far as can be seen with no pod of ours. The run checks the rest before it stops slurmdbd."""
    access, site = old.persistent_state.database, servers.site_of(new)
    with ExitStack() as sessions:
        source = None
        if access and access.exec_target:
            source = sessions.enter_context(open_database(old.clients, old.description, access))
            found = contents(source)
            sizes.append(found.size)
            yield from catalog.review_source(found, "The source")
            if site.size:
                logs = new.desired.backend != "mariadb"
                yield from catalog.review_space(found, int(amount(site.size)), logs, "the described volume")
        if site.access and site.maker is not DatabaseOwner.OPERATOR and _is_up(new, site.access):
            target = sessions.enter_context(open_database(new.clients, new.description, site.access))
            yield from review_copy(new, source, target, site.access)


def _is_up(cluster: Cluster, access: DatabaseAccess) -> bool:
    pod = access.exec_target and running_pod(cluster.clients, cluster.description, access.exec_target)
    return bool(pod and not rolled_out(pod))
