"""Decides whether an operation may go ahead: confirmation, the allow list, approval, and unfinished operations."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .._cluster.clients import Clients
from .._cluster.description import read
from .._cluster.journal import JOURNAL, JournalEntry, unfinished
from .._config.description.cluster import Description
from .._core.findings import Failure, Finding, Id, apply_allow_list, blocker, blockers, hazard, require
from .._core.plan import Change
from .._platforms import registry
from .approval import unapproved
from .operation import Operation, Result, Start, Step


def allowed(description: Description, findings: Iterable[Finding], option: str = "slipway_allow") -> list[Finding]:
    """The findings, with the hazards that the description accepts turned into warnings."""
    return apply_allow_list(findings, description.allow, option)


def require_allowed(
    description: Description, findings: Iterable[Finding], option: str = "slipway_allow"
) -> list[Finding]:
    """As `allowed`, but raises if a blocker remains."""
    return require(findings, description.allow, option)


def connect(clients: Clients, variables: Mapping[str, Any], host: str, whole: bool = True) -> Description:
    """Reads and checks a host's description before any request. Unless `whole`, it need only be readable."""
    description, unreadable = read(variables, host, clients.hide)
    if whole or unreadable or description.platform not in registry.PLATFORMS:
        require_allowed(description, registry.check(description, unreadable))
    clients.connect(description.kubernetes.options())
    return description


@dataclass(frozen=True)
class Planned:
    """An operation's steps, and all findings about them. `abandons` says that another one's journal is in the way."""

    start: Start
    steps: Sequence[Step] = ()
    findings: Sequence[Finding] = ()
    abandons: bool = False

    def result(self) -> Result:
        changes: dict[str, list[Change]] = {}
        for step in (each for each in self.steps if each.name):
            changes.setdefault(step.name, []).extend(step.plan.changes)
        return Result(changes, list(self.findings))


def plan_operation(operation: Operation, *, preview: bool) -> Planned:
    description = operation.description
    entry = None if operation.ignores_unfinished else unfinished(operation.clients, description)
    resumed = bool(entry and (entry.operation, entry.goal) == (operation.name, operation.goal))
    start = Start(entry, resumed, preview)
    findings = [] if preview else list(operation.unconfirmed)
    blocked = bool(entry and not resumed and entry.operation not in operation.supersedes)
    if entry and blocked:
        findings.append(_in_the_way(description, entry))
    try:
        steps = list(operation.steps(start))
    except Failure as failure:
        if blockers(found := allowed(description, findings, operation.allow_option)):  # It may be the cause.
            raise Failure(*found, *failure.findings) from None
        raise
    if not steps:
        return Planned(start)
    changes = operation.needs_approval([change for step in steps for change in step.plan.changes])
    # What is left of a step that was cut short differs from the step that was approved.
    if changes is not None and not resumed:
        findings += unapproved(description, changes)
    findings += (finding for step in steps for finding in step.plan.findings)
    abandons = blocked and operation.may_abandon
    return Planned(start, steps, allowed(description, findings, operation.allow_option), abandons)


def _in_the_way(description: Description, entry: JournalEntry) -> Finding:
    """The hazard of starting anything else while this operation is unfinished."""
    goal, path = f" ({entry.goal})" if entry.goal else "", str(JOURNAL.ref(description))
    reason = f"The {entry.operation}{goal} that began at {entry.started} has not finished: it is at '{entry.step}'."
    fix = f"Run the {entry.operation} playbook as it was run then, and it goes on from there. Or abandon it."
    return hazard(Id.OPERATION_UNFINISHED, path, reason, fix, subject=entry.operation, destroys_data=True)


CONFIRM_OPTION: dict[str, dict[str, Any]] = {"confirm": {"type": "list", "elements": "str", "default": []}}


def confirmation(operation: str, description: Description, params: Mapping[str, Any]) -> list[Finding]:
    """The findings for `Operation.unconfirmed`, from the parameters of a module that has CONFIRM_OPTION."""
    return unconfirmed(operation, params["inventory_name"] or description.name, params["confirm"])


def unconfirmed(operation: str, host: str, confirm: Iterable[str]) -> list[Finding]:
    """A blocker unless `confirm` has the host's own name, so that a forgotten `--limit` harms nothing."""
    if host in (name.strip() for name in confirm):
        return []
    reason = f"{operation} acts only on the hosts that slipway_confirm names, and {host} is not among them."
    fix = f"Add -e slipway_confirm={host} if you mean this cluster, or leave it out with --limit."
    return [blocker(Id.NOT_CONFIRMED, "slipway_confirm", reason, fix)]
