"""The whole plan for one cluster, or for one role's part of it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from ..._model.description.cluster import Description
from ..._model.findings import Finding, blocker, blockers
from ..._model.plan import Impact, Plan
from ..._platforms import policy, registry
from ..._platforms.interface import Live, Part, Stage
from ..accounts.review import review_accounts
from ..identity.planning import PeoplePlan, plan_people, with_expired_denied
from ..preflight.checks import preflight
from ..preflight.permissions import SCALE_IN
from ..secret import plan_secret
from . import record
from .argocd import Delivered
from .describe import accept
from .dormant import review_dormant
from .mounts import with_jobs
from .partition_states import review_reopening
from .rereads import plan_rereads
from .retire import Retirement, plan_retirement
from .rolls import mixed_partitions, review_roll
from .stages import attempt, await_stage, plan_namespaces, plan_stages
from .survey import Survey, survey
from .tools import Tools

PARTS = (Part.OPERATOR, Part.DATABASE, Part.IDENTITY, Part.LOGIN)
_WITH_USERS = (None, Part.IDENTITY, Part.LOGIN)


@dataclass(frozen=True)
class ClusterPlan:
    """`namespaces` comes first, as the Lease lives in one. `serves` says that Slurm must work when `work` is done."""

    survey: Survey
    namespaces: Plan
    work: Plan
    retirement: Retirement
    serves: bool
    people: PeoplePlan

    @property
    def whole(self) -> Plan:
        return Plan.of([self.namespaces, self.work, self.people.homes])


def plan_cluster(
    tools: Tools,
    described: Description,
    part: Part | None = None,
    thorough: bool = False,
    upgrading: bool = False,
    live: Live | None = None,
) -> ClusterPlan:
    """Findings are not settled. `thorough` checks Kubernetes for all of the cluster, not only for what changes.

    `upgrading` is for an upgrade's last stage, which moves the login pods to a new release. `live` is for a caller
    that has just looked, and has written nothing since.
    """
    live = live or Delivered(tools.kube, described)
    before = record.last_applied(described, live)
    if before and before.platform != described.platform:
        accept(described, [policy.platform_change(before.platform)])
    description, findings = _scoped(described, before, part)
    seen = survey(tools, description, live)
    seen, examined = with_expired_denied(seen) if part in _WITH_USERS else (seen, None)
    serves = part is None or bool(before and seen.installed and part is not Part.OPERATOR)
    stages = [
        each for each in seen.desired.stages if part in (None, each.part) or (serves and each.part is Part.CLUSTER)
    ]
    reviewed = _about(part, [each for each in _review(seen) if not (upgrading and each.id == "version-change")])
    findings += [*_about(part, [*seen.findings, *seen.desired.findings]), *reviewed]
    if part and not serves:
        findings += _unrecorded(seen, part)
    findings += review_accounts(seen, before) if part is None else ()
    if before and not seen.installed:
        findings += _about(part, list(review_dormant(seen, before)))
    namespaces = plan_namespaces(seen, stages)
    if any(not finding.consents for finding in blockers(reviewed)):
        # A plan for a change that is refused would only add the echoes of that refusal.
        work, retirement = Plan(), Retirement()
    else:
        retirement = plan_retirement(seen) if serves else Retirement()
        work = _with_ended_jobs(
            _recorded(seen, stages, description) if serves else plan_stages(seen, stages), retirement
        )
        work = Plan.of([work, plan_rereads(seen, work.changes)]) if serves else work
        if part and serves and before and work.changes:
            findings += _outside_part(tools, before, live, work)
    needs = SCALE_IN if any(each.group.leave_first for each in retirement.groups) else ()
    checked = preflight(seen, Plan.of([namespaces, work]).changes, thorough, needs, stages=stages)
    findings += [*_about(part, checked), *retirement.findings]
    findings += review_roll(seen, work.changes)
    findings += mixed_partitions(seen, before) if part is None else ()
    findings += review_reopening(seen, work.changes) if serves else ()
    people = plan_people(seen, description, before, work, thorough, examined) if part in _WITH_USERS else PeoplePlan()
    work = Plan.of([Plan(findings=(*findings, *people.findings)), work])
    return ClusterPlan(seen, namespaces, work, retirement, serves, people if serves else PeoplePlan())


def _scoped(described: Description, before: Description | None, part: Part | None) -> tuple[Description, list[Finding]]:
    """A role alone takes its own section from the inventory, and every other from the last description applied."""
    if part is None:
        return described, registry.check(described)
    if before is None or part is Part.OPERATOR:
        description, findings = described, _about(part, registry.check(described))
    else:
        description = replace(before, version=described.version, **{part.value: getattr(described, part.value)})
        # Hazards in other sections were accepted when those were applied.
        findings = [each for each in registry.check(description) if not each.consents or _about(part, [each])]
    accept(description, findings)
    return description, findings


def _review(seen: Survey) -> list[Finding]:
    return [
        *policy.review(seen.description, seen.desired, seen.installed, seen.live),
        *with_jobs(seen, seen.platform.review(seen.description, seen.desired, seen.live)),
    ]


def _about(part: Part | None, findings: Sequence[Finding]) -> list[Finding]:
    """Without those about sections that a role does not apply, and whose credentials the record does not hold."""
    if part is None:
        return list(findings)
    shared = ("platform", "version", "name", "namespace", "kubernetes", "charts", "images", "delivery")
    paths = tuple(f"slipway_{section}" for section in (part.value, *shared))
    return [each for each in findings if each.path.startswith(paths) or not each.path.startswith("slipway_")]


def _unrecorded(seen: Survey, part: Part) -> Iterator[Finding]:
    if seen.installed and part is not Part.OPERATOR:
        reason = "The cluster has no record of a description, so its other parts cannot be kept as they are."
        yield blocker("record-missing", f"slipway_{part.value}", reason, "Run the create playbook once.")


def _outside_part(tools: Tools, before: Description, live: Live, work: Plan) -> Iterator[Finding]:
    """The release goes out whole, so it would also undo what somebody changed by hand in another part."""
    unchanged = survey(tools, before, live)
    stages: list[Stage] = [replace(each, secrets=()) for each in unchanged.desired.stages if each.part is Part.CLUSTER]
    drifted = {change.ref for change in plan_stages(unchanged, stages).changes}
    for ref in sorted(drifted.intersection(change.ref for change in work.changes)):
        reason = "It differs from the last description applied, and this role would undo that."
        yield blocker("drift-outside-part", str(ref), reason, "Run the create playbook, which converges everything.")


def _recorded(seen: Survey, stages: Sequence[Stage], description: Description) -> Plan:
    """The record follows the last write, not the last wait: it says what was applied, whether or not that works."""
    tools = seen.tools
    cut = max(index for index, stage in enumerate(stages) if stage.release or stage.objects)
    written = plan_stages(seen, [*stages[:cut], replace(stages[cut], waits=())])
    waits = tuple(partial(await_stage, tools, stage, description.timeout) for stage in stages[cut:])
    return Plan.of([written, plan_record(tools, description), Plan(steps=waits)])


def plan_record(tools: Tools, description: Description) -> Plan:
    plan = attempt(partial(plan_secret, tools.kube, record.spec(description), alone=False))
    changes = (replace(each, impact=Impact.NONE, detail="records the description") for each in plan.changes)
    return replace(plan, changes=tuple(changes))


def _with_ended_jobs(plan: Plan, retirement: Retirement) -> Plan:
    ending = {
        leaving.group.ref
        for leaving in retirement.groups
        if any(f"ends-jobs:{leaving.group.name}" in finding.consents for finding in retirement.findings)
    }
    changes = (replace(each, impact=Impact.ENDS_JOBS) if each.ref in ending else each for each in plan.changes)
    return replace(plan, changes=tuple(changes))
