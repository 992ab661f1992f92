"""Reads the accounts once, and writes what differs."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence

from ..._clients.kube.lease import Lease
from ..._cluster import last_applied
from ..._cluster.clients import Clients
from ..._cluster.context import Cluster, observe
from ..._cluster.description import accept
from ..._cluster.live import Snapshot
from ..._cluster.preflight import permissions
from ..._config.accounts.columns import words
from ..._config.description.account_conf import ENFORCE, TRACKED, enforces, value_of
from ..._config.description.cluster import Description
from ..._core.findings import Failure, Finding, Id, as_warning, blocker, blockers
from ..._core.plan import Action, Change, Plan
from ..._core.wording import listed
from ..._engine.approval import unapproved
from ..._engine.run import cluster_lease
from ..._engine.unported import obstacles, settled
from . import sacctmgr, validation
from .changes import changes
from .commands import Command
from .people import People, people
from .pruning import Pruning, pruning
from .reload import outdates_controller, reloading
from .review import refusals
from .state import NEW_BOOKS, Books, Site
from .wanted import PATH, wanted_books
from .writes import writes

# A kubelet takes up to about two minutes to hand a changed slurm.conf to the pod.
_RECONFIGURE_SECONDS = 240
_PAUSE_SECONDS = 3
# Writing, then what only a write reveals (a revived user's old admin level), then pruning, with room to spare.
_ROUNDS = 6


def converge_accounts(clients: Clients, description: Description) -> Plan:
    """What was done, or in check mode would be. With a blocker among its findings, nothing was."""
    if not description.accounts.described:
        return Plan()
    cluster = observe(clients, description, Snapshot(clients.kube))
    applied = last_applied.last_applied(description, cluster.live)
    accept(description, [*refusals(cluster), *obstacles(clients, description, "accounts")])
    found = people(cluster)
    wanted, remarks = wanted_books(description.accounts, found.members)
    site = _site(cluster, applied, wanted)
    # In check mode `create` has not changed the cluster, so what it would put right stops nothing.
    early = [*_before_create(cluster, applied, site, wanted), *(found.unread if description.accounts.groups else ())]
    context = [*remarks, *found.findings, *(map(as_warning, early) if clients.check_mode else early)]
    plan = _plan(cluster, site, wanted, found, context)
    if plan.changes and (refused := permissions.lacking(clients.kube, permissions.within(cluster, permissions.LEASES))):
        plan = Plan.of([Plan(findings=tuple(refused)), plan])
    if clients.check_mode or blockers(plan.findings) or not plan.changes:
        return plan
    with cluster_lease(clients, description) as lease:
        site = sacctmgr.read(cluster.slurm)
        plan = _plan(cluster, site, wanted, found, context)
        if not blockers(plan.findings):
            _apply(cluster, site, wanted, lease)
    return plan


def _site(cluster: Cluster, applied: Description | None, wanted: Books) -> Site:
    if not cluster.installed:
        return Site(cluster.description.name)
    deadline = time.monotonic() + min(_RECONFIGURE_SECONDS, cluster.description.timeout)
    while True:
        site = sacctmgr.read(cluster.slurm)
        if cluster.clients.check_mode or not applied or not _lags(site, applied, wanted) or time.monotonic() > deadline:
            return site
        cluster.clients.progress("Waiting for slurmctld to read its new slurm.conf")
        time.sleep(_PAUSE_SECONDS)


def _lags(site: Site, applied: Description, wanted: Books) -> bool:
    """Whether slurm.conf was given something that the limits need, and that slurmctld has not yet read."""
    if any(key.lower() in str(applied.overrides).lower() for key in (ENFORCE, TRACKED)):
        return False  # Overrides have the last word, so what is described may never arrive.
    tracked = words(value_of(applied.slurm_conf, TRACKED) or "")
    enforced = words(value_of(applied.slurm_conf, ENFORCE) or "") & {"limits", "qos"}
    return bool(validation.untracked(site, wanted) & tracked or enforced - site.enforced)


def _before_create(cluster: Cluster, applied: Description | None, site: Site, wanted: Books) -> Iterator[Finding]:
    if not site.accounting:
        reason = "No cluster with an accounting database runs under this name yet."
        yield blocker(Id.ACCOUNTS_NEED_CLUSTER, PATH, reason, "Run the create playbook, which also makes the accounts.")
        return
    if names := validation.untracked(site, wanted):
        yield validation.unknown_tres(names)
    if applied and applied.identity != cluster.description.identity and cluster.desired.access.provisions is None:
        running = cluster.platform.desired(applied, cluster.live).access.provisions
        yield from validation.provisioning(cluster.description.accounts, running, switch=True)


def _pruned(cluster: Cluster, site: Site, wanted: Books) -> Pruning:
    return pruning(site, wanted) if cluster.description.accounts.prune else Pruning()


def _plan(cluster: Cluster, site: Site, wanted: Books, found: People, context: Sequence[Finding]) -> Plan:
    description = cluster.description
    # Without a group's members, every one of them would look unlisted.
    pruned = Pruning() if found.unread and description.accounts.groups else _pruned(cluster, site, wanted)
    findings = [*context, *pruned.findings, *validation.doubts(site, wanted, set(pruned.associations))]
    findings += found.doubts if pruned.associations else ()
    if site.accounting and description.accounts.enforce and "limits" not in site.enforced:
        findings.append(validation.not_enforced())
    if "associations" in site.enforced or enforces(description.slurm_conf):
        kept = NEW_BOOKS if description.accounts.prune else site.books
        findings += validation.left_out(kept.overlaid(wanted), found.admitted, newly=False)
    written = Plan(changes(site, wanted, pruned, description.namespace), tuple(findings))
    gone = deletions(written)
    unplanned = Plan(findings=tuple(unapproved(description, gone) if gone else ()))
    return settled(description, Plan.of([unplanned, written, _reloading(cluster, site, wanted)]))


def deletions(plan: Plan) -> list[Change]:
    """The changes that an approved plan must have. The others put right what the description says."""
    return [change for change in plan.changes if change.action is Action.DELETE]


def _reloading(cluster: Cluster, site: Site, wanted: Books) -> Plan:
    return reloading(site, wanted, cluster.description.partitions, cluster.description.namespace)


def _apply(cluster: Cluster, site: Site, wanted: Books, lease: Lease) -> None:
    """Each round is judged by the next read. Nothing is deleted until all else is in place, and jobs are read anew."""

    def before_batch(done: int) -> None:
        lease.check()
        if done:
            cluster.clients.progress(f"Writing accounts: {done} commands done")

    if outdates_controller(site.books, wanted):
        sacctmgr.note_outdated(cluster.slurm)
    last: list[Command] = []
    said = ""
    for _ in range(_ROUNDS):
        pruned = _pruned(cluster, site, wanted)
        commands = writes(site, wanted, pruned.associations) or list(pruned.commands)
        if commands in ([], last):
            break
        said, last = sacctmgr.write(cluster.slurm, commands, before_batch), commands
        site = sacctmgr.read(cluster.slurm)
    if _reloading(cluster, site, wanted).changes:
        sacctmgr.reload(cluster.slurm)
    if not commands or not (
        left := changes(site, wanted, _pruned(cluster, site, wanted), cluster.description.namespace)
    ):
        return
    names = listed(f"{each.action} {each.ref.kind} {each.ref.name}" for each in left)
    reason = f"Slurm did not take these changes: {names}. sacctmgr says: {said[:600].rstrip('.') or 'nothing'}."
    fix = "Correct what it names, then run again. The other changes have been made."
    raise Failure(blocker(Id.ACCOUNTS_NOT_APPLIED, PATH, reason, fix))
