"""The whole plan for one cluster, or for one role's part of it."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from ..._cluster import last_applied
from ..._cluster.clients import Clients
from ..._cluster.context import Cluster, observe
from ..._cluster.live import ReleaseSnapshot
from ..._cluster.nodes.scale_in import ScaleIn, plan_scale_in
from ..._cluster.planning.credential_restarts import plan_credential_restarts
from ..._cluster.planning.partition_states import review_reopening
from ..._cluster.planning.rolls import mixed_partitions, review_roll
from ..._cluster.planning.stages import plan_namespaces, plan_record, plan_stages
from ..._cluster.preflight.checks import preflight
from ..._cluster.preflight.permissions import SCALE_IN
from ..._cluster.review import review_cluster
from ..._cluster.waiting import await_stage
from ..._config.description.cluster import Description
from ..._core.findings import Finding, Id, blocker, hard_blockers, hazard
from ..._core.objects import Ref
from ..._core.plan import Impact, Plan
from ..._engine.gate import require_allowed
from ..._platforms import registry
from ..._platforms.base import policy
from ..._platforms.base.interface import Handled, Live, Part, Stage
from ..._platforms.base.owned import claim_ref
from ..._resources.deletions import DeletionPolicy
from ..accounts.review import review_accounts
from ..identity.planning import UsersPlan, plan_users, with_expired_denied

PARTS = (Part.OPERATOR, Part.DATABASE, Part.IDENTITY, Part.LOGIN)
_WITH_USERS = (None, Part.IDENTITY, Part.LOGIN)


@dataclass(frozen=True)
class ClusterPlan:
    """The plan of a create, in the parts that its steps apply. `serves` says that Slurm must work after `work`."""

    cluster: Cluster
    namespaces: Plan
    work: Plan
    scale_in: ScaleIn
    serves: bool
    users: UsersPlan

    @property
    def whole(self) -> Plan:
        return Plan.of([self.namespaces, self.work, self.users.homes])


def plan_cluster(
    clients: Clients,
    described: Description,
    part: Part | None = None,
    thorough: bool = False,
    upgrading: bool = False,
    live: Live | None = None,
) -> ClusterPlan:
    """The plan that brings the cluster to its description, before the allow list is applied.

    `thorough` checks Kubernetes for all of the cluster, not only for what changes. `upgrading` is for an upgrade's
    last stage, which moves the login pods to a new release. `live` is for a caller that has just read the cluster.
    """
    live = live or ReleaseSnapshot(clients.kube, described)
    before = last_applied.last_applied(described, live)
    if before and before.platform != described.platform:
        require_allowed(described, [policy.platform_change(before.platform)])
    description, findings = _scoped(described, before, part)
    cluster = observe(clients, description, live)
    cluster, examined = with_expired_denied(cluster) if part in _WITH_USERS else (cluster, None)
    serves = part is None or bool(before and cluster.installed and part is not Part.OPERATOR)
    stages = [
        each for each in cluster.desired.stages if part in (None, each.part) or (serves and each.part is Part.CLUSTER)
    ]
    reviewed = _about(part, review_cluster(cluster, Handled.VERSION if upgrading else Handled.NOTHING))
    findings += [*_about(part, [*cluster.findings, *cluster.desired.findings]), *reviewed]
    if part and not serves:
        findings += _unrecorded(cluster, part)
    findings += review_accounts(cluster, before) if part is None else ()
    if before and not cluster.installed:
        findings += _about(part, _review_retained_data(cluster, before))
    namespaces = plan_namespaces(cluster, stages)
    if hard_blockers(reviewed):
        # A plan for a change that is refused would only add the echoes of that refusal.
        work, scale_in = Plan(), ScaleIn()
    else:
        scale_in = plan_scale_in(cluster) if serves else ScaleIn()
        deletions = DeletionPolicy(disposable=cluster.upgrade_strategy.disposable if upgrading else ())
        work = _recorded(cluster, stages, description, deletions) if serves else plan_stages(cluster, stages)
        work = _with_ended_jobs(work, scale_in.ends_jobs)
        work = Plan.of([work, plan_credential_restarts(cluster, work.changes)]) if serves else work
        if part and serves and before and work.changes:
            findings += _outside_part(clients, before, live, work)
    needs = SCALE_IN if any(each.group.leave_first for each in scale_in.groups) else ()
    checked = preflight(cluster, Plan.of([namespaces, work]).changes, thorough, needs, stages=stages)
    findings += [*_about(part, checked), *scale_in.findings]
    findings += review_roll(cluster, work.changes)
    findings += mixed_partitions(cluster, before) if part is None else ()
    findings += review_reopening(cluster, work.changes) if serves else ()
    users = plan_users(cluster, description, before, work, thorough, examined) if part in _WITH_USERS else UsersPlan()
    work = Plan.of([Plan(findings=(*findings, *users.findings)), work])
    return ClusterPlan(cluster, namespaces, work, scale_in, serves, users if serves else UsersPlan())


def _scoped(described: Description, before: Description | None, part: Part | None) -> tuple[Description, list[Finding]]:
    """The description to apply: for a role alone, its own section with the others as they were last applied."""
    if part is None:
        return described, registry.check(described)
    if before is None or part is Part.OPERATOR:
        description, findings = described, _about(part, registry.check(described))
    else:
        description = replace(before, version=described.version, **{part.value: getattr(described, part.value)})
        # Hazards in other sections were accepted when those were applied.
        findings = [each for each in registry.check(description) if not each.allow_keys or _about(part, [each])]
    require_allowed(description, findings)
    return description, findings


def _about(part: Part | None, findings: Iterable[Finding]) -> list[Finding]:
    """The findings about a role's own part. It does not apply the other sections, and lacks their credentials."""
    if part is None:
        return list(findings)
    shared = ("platform", "version", "name", "namespace", "kubernetes", "charts", "images", "delivery")
    paths = tuple(f"slipway_{section}" for section in (part.value, *shared))
    return [each for each in findings if each.path.startswith(paths) or not each.path.startswith("slipway_")]


def _unrecorded(cluster: Cluster, part: Part) -> Iterator[Finding]:
    if cluster.installed and part is not Part.OPERATOR:
        reason = "The cluster has no record of a description, so its other parts cannot be kept as they are."
        yield blocker(Id.RECORD_MISSING, f"slipway_{part.value}", reason, "Run the create playbook once.")


def _outside_part(clients: Clients, before: Description, live: Live, work: Plan) -> Iterator[Finding]:
    """Blockers for changes by hand in other parts, which the role would undo as the release goes out whole."""
    unchanged = observe(clients, before, live)
    stages: list[Stage] = [replace(each, secrets=()) for each in unchanged.desired.stages if each.part is Part.CLUSTER]
    drifted = {change.ref for change in plan_stages(unchanged, stages).changes}
    for ref in sorted(drifted.intersection(change.ref for change in work.changes)):
        reason = "It differs from the last description applied, and this role would undo that."
        yield blocker(Id.DRIFT_OUTSIDE_PART, str(ref), reason, "Run the create playbook, which converges everything.")


def _recorded(cluster: Cluster, stages: Sequence[Stage], description: Description, deletions: DeletionPolicy) -> Plan:
    """The stages' plan, with the description stored after the last write, whether or not the cluster then works."""
    clients = cluster.clients
    cut = max(index for index, stage in enumerate(stages) if stage.release or stage.objects)
    written = plan_stages(cluster, [*stages[:cut], replace(stages[cut], waits=())], deletions=deletions)
    waits = tuple(partial(await_stage, clients, stage, description.timeout) for stage in stages[cut:])
    return Plan.of([written, plan_record(clients, description), Plan(calls=waits)])


def _with_ended_jobs(plan: Plan, ending: Collection[Ref]) -> Plan:
    changes = (replace(each, impact=Impact.ENDS_JOBS) if each.ref in ending else each for each in plan.changes)
    return replace(plan, changes=tuple(changes))


def _review_retained_data(cluster: Cluster, before: Description) -> Iterator[Finding]:
    """Checks a new cluster against the state and records that a destroyed one of its name has left on its claims."""
    now, platform = cluster.description, cluster.platform
    then = platform.desired(before, cluster.live)
    claims = (claim_ref(now, need.name) for need in then.needs.claims if need.name and not need.shared)
    if not any(map(cluster.live.get, claims)):
        return
    old, new = (platform.persistent_state(each, Live()) for each in (before, now))
    kept = [name for name in then.partitions if name in cluster.desired.partitions]
    for path, what, was, wanted in (
        ("slipway_version", "the Slurm release", old.slurm_tag, new.slurm_tag),
        ("slipway_slurm_conf", "the ClusterName", old.cluster_name, new.cluster_name),
        ("slipway_partitions", "the partitions", ", ".join(then.partitions), ", ".join(kept)),
        ("slipway_database", "the backend", then.backend.removesuffix("none"), cluster.desired.backend),
    ):
        if was and was != wanted:
            reason = f"The claims hold the queue and records of a destroyed cluster with {what} {was}."
            fix = "Create it as it was and change it then, or purge its claims with the destroy playbook."
            yield hazard(Id.KEPT_DATA_DIFFERS, path, reason, fix, subject=now.name, destroys_data=True)
