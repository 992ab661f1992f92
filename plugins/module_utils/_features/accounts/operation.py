"""The accounts operation: read the accounts in one call, and write what differs."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import count

from ..._cluster import last_applied
from ..._cluster.clients import Clients
from ..._cluster.context import Cluster, observe
from ..._cluster.live import Snapshot
from ..._cluster.preflight import permissions
from ..._cluster.waiting import Poll
from ..._config.accounts.columns import words
from ..._config.accounts.state import INITIAL_STATE, AccountingState, LiveAccounts
from ..._config.accounts.wanted import PATH, wanted_state
from ..._config.description.account_conf import ENFORCE, TRACKED, enforces, value_of
from ..._config.description.cluster import Description
from ..._core.findings import Failure, Finding, Id, as_warning, blocker
from ..._core.plan import Action, Change, Plan
from ..._core.wording import listed
from ..._engine.gate import require_allowed
from ..._engine.operation import Operation, Start, Step
from ..._engine.run import Run
from . import sacctmgr, validation
from .changes import differences
from .commands import Command
from .members import DirectoryMembers, directory_members
from .pruning import Pruning, pruning
from .reload import outdates_controller, reloading
from .review import refusals
from .writes import writes

# A kubelet takes up to about two minutes to hand a changed slurm.conf to the pod.
_RECONFIGURE_SECONDS = 240
_PAUSE_SECONDS = 3
# Writing, then what only a write reveals (a revived user's old admin level), then pruning, with room to spare.
_ROUNDS = 6


def accounts(clients: Clients, description: Description) -> Operation:
    """The operation, for a description that has an accounts section."""
    plannings = count()

    @cache
    def read_once() -> tuple[Cluster, DirectoryMembers]:
        cluster = observe(clients, description, Snapshot(clients.kube))
        require_allowed(description, refusals(cluster))
        return cluster, directory_members(cluster)

    def steps(start: Start) -> Iterator[Step]:
        cluster, found = read_once()
        applied = last_applied.last_applied(description, cluster.live)
        wanted, remarks = wanted_state(description.accounts, found.members)
        live = _read_when_current(cluster, applied if next(plannings) == 0 and not start.preview else None, wanted)
        # In a preview `create` has not changed the cluster, so what it would put right stops nothing.
        unread = found.unread if description.accounts.groups else ()
        early = [*_before_create(cluster, applied, live, wanted), *unread]
        yield Step.checks([*remarks, *found.findings, *(map(as_warning, early) if start.preview else early)])
        plan = plan_accounts(description, live, wanted, found)
        if plan.changes:
            needed = permissions.within(cluster, permissions.LEASES)
            yield Step.checks(permissions.missing_permissions(clients.kube, needed))
        write = partial(_apply, cluster, live, wanted) if plan.changes else None
        yield Step("write", write, plan, journaled=False)

    return Operation(
        "accounts", clients, description, steps, may_abandon=False, needs_approval=lambda each: deletions(each) or None
    )


def _read_when_current(cluster: Cluster, applied: Description | None, wanted: AccountingState) -> LiveAccounts:
    """The accounts as they are, once slurmctld has read the slurm.conf of `applied`."""
    if not cluster.installed:
        return LiveAccounts(cluster.description.name)
    timeout = min(_RECONFIGURE_SECONDS, cluster.description.timeout)
    poll = Poll(cluster.clients, _PAUSE_SECONDS, timeout=timeout, long=True)
    live = sacctmgr.read(cluster.slurm)
    while applied and _has_old_conf(live, applied, wanted) and not poll.expired:
        poll.sleep("Waiting for slurmctld to read its new slurm.conf")
        live = sacctmgr.read(cluster.slurm)
    return live


def _has_old_conf(live: LiveAccounts, applied: Description, wanted: AccountingState) -> bool:
    """Whether slurm.conf was given something that the limits need, and that slurmctld has not yet read."""
    if any(key.lower() in str(applied.overrides).lower() for key in (ENFORCE, TRACKED)):
        return False  # Overrides have the last word, so what is described may never arrive.
    tracked = words(value_of(applied.slurm_conf, TRACKED) or "")
    enforced = words(value_of(applied.slurm_conf, ENFORCE) or "") & {"limits", "qos"}
    return bool(validation.untracked(live, wanted) & tracked or enforced - live.enforced)


def _before_create(
    cluster: Cluster, applied: Description | None, live: LiveAccounts, wanted: AccountingState
) -> Iterator[Finding]:
    if not live.accounting:
        reason = "No cluster with an accounting database runs under this name yet."
        yield blocker(Id.ACCOUNTS_NEED_CLUSTER, PATH, reason, "Run the create playbook, which also makes the accounts.")
        return
    if names := validation.untracked(live, wanted):
        yield validation.unknown_tres(names)
    if applied and applied.identity != cluster.description.identity and cluster.desired.access.provisions is None:
        running = cluster.platform.desired(applied, cluster.live).access.provisions
        yield from validation.provisioning(cluster.description.accounts, running, switch=True)


def _pruned(description: Description, live: LiveAccounts, wanted: AccountingState) -> Pruning:
    return pruning(live, wanted) if description.accounts.prune else Pruning()


def plan_accounts(
    description: Description, live: LiveAccounts, wanted: AccountingState, found: DirectoryMembers
) -> Plan:
    # Without a group's members, every one of them would look unlisted.
    pruned = Pruning() if found.unread and description.accounts.groups else _pruned(description, live, wanted)
    findings = [*pruned.findings, *validation.check(live, wanted, set(pruned.associations))]
    findings += found.incomplete if pruned.associations else ()
    if live.accounting and description.accounts.enforce and "limits" not in live.enforced:
        findings.append(validation.not_enforced())
    if "associations" in live.enforced or enforces(description.slurm_conf):
        kept = INITIAL_STATE if description.accounts.prune else live.state
        findings += validation.left_out(kept.overlaid(wanted), found.admitted, newly=False)
    written = Plan(differences(live, wanted, pruned, description.namespace), tuple(findings))
    return Plan.of([written, reloading(live, wanted, description.partitions, description.namespace)])


def deletions(changes: Sequence[Change]) -> list[Change]:
    """The changes that an approved plan must have. The others put right what the description says."""
    return [change for change in changes if change.action is Action.DELETE]


def _apply(cluster: Cluster, live: LiveAccounts, wanted: AccountingState, run: Run) -> None:
    """Writes in rounds, each checked by the next read. Nothing is deleted until all else is in place."""
    description = cluster.description

    def before_batch(done: int) -> None:
        run.check_lease()
        if done:
            cluster.clients.progress(f"Writing accounts: {done} commands done")

    if outdates_controller(live.state, wanted):
        sacctmgr.note_outdated(cluster.slurm)
    last: list[Command] = []
    said = ""
    for _ in range(_ROUNDS):
        pruned = _pruned(description, live, wanted)
        commands = writes(live, wanted, pruned.associations) or list(pruned.commands)
        if commands in ([], last):
            break
        said, last = sacctmgr.write(cluster.slurm, commands, before_batch), commands
        live = sacctmgr.read(cluster.slurm)
    if reloading(live, wanted, description.partitions, description.namespace).changes:
        sacctmgr.reload(cluster.slurm)
    left = differences(live, wanted, _pruned(description, live, wanted), description.namespace) if commands else ()
    if not left:
        return
    names = listed(f"{each.action} {each.ref.kind} {each.ref.name}" for each in left)
    reason = f"Slurm did not take these changes: {names}. sacctmgr says: {said[:600].rstrip('.') or 'nothing'}."
    fix = "Correct what it names, then run again. The other changes have been made."
    raise Failure(blocker(Id.ACCOUNTS_NOT_APPLIED, PATH, reason, fix))
