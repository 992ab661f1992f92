"""Reads the accounts once, and writes what differs."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence

from ..._clients import sacctmgr
from ..._clients.lease import Lease
from ..._model.accounts import doubts
from ..._model.accounts.books import NEW_BOOKS, Books, Site
from ..._model.accounts.changes import changes
from ..._model.accounts.columns import words
from ..._model.accounts.commands import Command
from ..._model.accounts.conf import ENFORCE, TRACKED, enforces, value_of
from ..._model.accounts.pruning import Pruning, pruning
from ..._model.accounts.reload import outdates_controller, reloading
from ..._model.accounts.wanted import PATH, wanted_books
from ..._model.accounts.writes import writes
from ..._model.approval import unapproved
from ..._model.description.cluster import Description
from ..._model.findings import Failure, Finding, as_warning, blocker, blockers
from ..._model.plan import Action, Change, Plan
from ..._model.wording import listed
from ..cluster import record
from ..cluster.converge import settled
from ..cluster.describe import accept
from ..cluster.journal import cluster_lease, obstacles
from ..cluster.live import Snapshot
from ..cluster.survey import Survey, survey
from ..cluster.tools import Tools
from ..preflight import permissions
from .people import People, people
from .review import refusals

# A kubelet takes up to about two minutes to hand a changed slurm.conf to the pod.
_RECONFIGURE_SECONDS = 240
_PAUSE_SECONDS = 3
# Writing, then what only a write reveals (a revived user's old admin level), then pruning, with room to spare.
_ROUNDS = 6


def converge_accounts(tools: Tools, description: Description) -> Plan:
    """What was done, or in check mode would be. With a blocker among its findings, nothing was."""
    if not description.accounts.described:
        return Plan()
    seen = survey(tools, description, Snapshot(tools.kube))
    applied = record.last_applied(description, seen.live)
    accept(description, [*refusals(seen), *obstacles(tools, description, "accounts")])
    found = people(seen)
    wanted, remarks = wanted_books(description.accounts, found.members)
    site = _site(seen, applied, wanted)
    # In check mode `create` has not changed the cluster, so what it would put right stops nothing.
    early = [*_before_create(seen, applied, site, wanted), *(found.unread if description.accounts.groups else ())]
    context = [*remarks, *found.findings, *(map(as_warning, early) if tools.check_mode else early)]
    plan = _plan(seen, site, wanted, found, context)
    if plan.changes and (refused := permissions.lacking(tools.kube, permissions.within(seen, permissions.LEASES))):
        plan = Plan.of([Plan(findings=tuple(refused)), plan])
    if tools.check_mode or blockers(plan.findings) or not plan.changes:
        return plan
    with cluster_lease(tools, description) as lease:
        site = sacctmgr.read(seen.slurm)
        plan = _plan(seen, site, wanted, found, context)
        if not blockers(plan.findings):
            _apply(seen, site, wanted, lease)
    return plan


def _site(seen: Survey, applied: Description | None, wanted: Books) -> Site:
    if not seen.installed:
        return Site(seen.description.name)
    deadline = time.monotonic() + min(_RECONFIGURE_SECONDS, seen.description.timeout)
    while True:
        site = sacctmgr.read(seen.slurm)
        if seen.tools.check_mode or not applied or not _lags(site, applied, wanted) or time.monotonic() > deadline:
            return site
        seen.tools.progress("Waiting for slurmctld to read its new slurm.conf")
        time.sleep(_PAUSE_SECONDS)


def _lags(site: Site, applied: Description, wanted: Books) -> bool:
    """Whether slurm.conf was given something that the limits need, and that slurmctld has not yet read."""
    if any(key.lower() in str(applied.overrides).lower() for key in (ENFORCE, TRACKED)):
        return False  # Overrides have the last word, so what is described may never arrive.
    tracked = words(value_of(applied.slurm_conf, TRACKED) or "")
    enforced = words(value_of(applied.slurm_conf, ENFORCE) or "") & {"limits", "qos"}
    return bool(doubts.untracked(site, wanted) & tracked or enforced - site.enforced)


def _before_create(seen: Survey, applied: Description | None, site: Site, wanted: Books) -> Iterator[Finding]:
    if not site.accounting:
        reason = "No cluster with an accounting database runs under this name yet."
        yield blocker("accounts-need-cluster", PATH, reason, "Run the create playbook, which also makes the accounts.")
        return
    if names := doubts.untracked(site, wanted):
        yield doubts.unknown_tres(names)
    if applied and applied.identity != seen.description.identity and seen.desired.access.provisions is None:
        running = seen.platform.desired(applied, seen.live).access.provisions
        yield from doubts.provisioning(seen.description.accounts, running, switch=True)


def _pruned(seen: Survey, site: Site, wanted: Books) -> Pruning:
    return pruning(site, wanted) if seen.description.accounts.prune else Pruning()


def _plan(seen: Survey, site: Site, wanted: Books, found: People, context: Sequence[Finding]) -> Plan:
    description = seen.description
    # Without a group's members, every one of them would look unlisted.
    pruned = Pruning() if found.unread and description.accounts.groups else _pruned(seen, site, wanted)
    findings = [*context, *pruned.findings, *doubts.doubts(site, wanted, set(pruned.associations))]
    findings += found.doubts if pruned.associations else ()
    if site.accounting and description.accounts.enforce and "limits" not in site.enforced:
        findings.append(doubts.not_enforced())
    if "associations" in site.enforced or enforces(description.slurm_conf):
        kept = NEW_BOOKS if description.accounts.prune else site.books
        findings += doubts.left_out(kept.overlaid(wanted), found.admitted, newly=False)
    written = Plan(changes(site, wanted, pruned, description.namespace), tuple(findings))
    gone = deletions(written)
    unplanned = Plan(findings=tuple(unapproved(description, gone) if gone else ()))
    return settled(description, Plan.of([unplanned, written, _reloading(seen, site, wanted)]))


def deletions(plan: Plan) -> list[Change]:
    """The changes that an approved plan must have. The others put right what the description says."""
    return [change for change in plan.changes if change.action is Action.DELETE]


def _reloading(seen: Survey, site: Site, wanted: Books) -> Plan:
    return reloading(site, wanted, seen.description.partitions, seen.description.namespace)


def _apply(seen: Survey, site: Site, wanted: Books, lease: Lease) -> None:
    """Each round is judged by the next read. Nothing is deleted until all else is in place, and jobs are read anew."""

    def before_batch(done: int) -> None:
        lease.check()
        if done:
            seen.tools.progress(f"Writing accounts: {done} commands done")

    if outdates_controller(site.books, wanted):
        sacctmgr.note_outdated(seen.slurm)
    last: list[Command] = []
    said = ""
    for _ in range(_ROUNDS):
        pruned = _pruned(seen, site, wanted)
        commands = writes(site, wanted, pruned.associations) or list(pruned.commands)
        if commands in ([], last):
            break
        said, last = sacctmgr.write(seen.slurm, commands, before_batch), commands
        site = sacctmgr.read(seen.slurm)
    if _reloading(seen, site, wanted).changes:
        sacctmgr.reload(seen.slurm)
    if not commands or not (left := changes(site, wanted, _pruned(seen, site, wanted), seen.description.namespace)):
        return
    names = listed(f"{each.action} {each.ref.kind} {each.ref.name}" for each in left)
    reason = f"Slurm did not take these changes: {names}. sacctmgr says: {said[:600].rstrip('.') or 'nothing'}."
    fix = "Correct what it names, then run again. The other changes have been made."
    raise Failure(blocker("accounts-not-applied", PATH, reason, fix))
