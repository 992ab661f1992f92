"""The destroy operation, which removes a cluster so that a later `create` picks up where it left off."""

from collections.abc import Collection, Iterator, Sequence
from functools import partial

from ..._clients.slurm import SlurmError
from ..._cluster import last_applied
from ..._cluster.clients import Clients
from ..._cluster.context import Cluster, observe
from ..._cluster.data import owned_objects, retention
from ..._cluster.delivery import registry as deliveries
from ..._cluster.nodes import reasons
from ..._cluster.preflight import permissions
from ..._cluster.waiting import until
from ..._config.description.cluster import Description
from ..._core.findings import Failure, Finding
from ..._core.objects import Object, Ref
from ..._core.plan import Action, Change, Plan
from ..._core.wording import listed_as
from ..._engine.operation import Operation, Result, Start, Step, no_approval
from ..._engine.run import Run
from ..._engine.runner import run_operation
from ..._platforms.base import owned
from ..._platforms.base.interface import Daemon
from . import checks, shared
from .deletion_plan import CLAIMS, KEYS, DeletionPlan, plan_deletion
from .summary import summary, without_backup

# The claims outlive the cluster. Any other journal may hold their only password, or say that they are half replaced.
_SUPERSEDES = ("upgrade",)


def destroy(
    clients: Clients, description: Description, purge: Collection[str], unconfirmed: Sequence[Finding]
) -> tuple[Result, list[str]]:
    """Destroys the cluster. Returns the result, and the lines that list what goes and what stays."""
    text: list[str] = []

    def steps(start: Start) -> Iterator[Step]:
        cluster = observe(clients, description)
        candidates = owned_objects.possible_dependents(cluster)
        deletion = _plan_deletion(cluster, candidates, purge)
        going, changes = deletion.removals, deletion.changes()
        operator, operator_stays = shared.plan_operator_removal(cluster, going, purge)
        others = Plan.of([operator, shared.plan_namespace_removal(cluster, candidates, going, purge)])
        text[:] = summary(cluster, deletion, others.changes, operator_stays)
        yield Step.checks((*checks.review_purge(purge, deletion), *checks.review_jobs(cluster)))
        yield Step.checks((*checks.review_kept(cluster, deletion), *without_backup(cluster, deletion)))
        yield Step.checks((*checks.review_managed_in_git(cluster, deletion), *operator_stays))
        if changes or others.changes:
            labels = [Change(Action.UPDATE, Ref.of(obj), after=obj) for _, obj in deletion.kept]
            yield Step.checks(permissions.check(cluster, [*changes, *labels, *others.changes]))
        if changes or start.unfinished:
            yield Step("drain", partial(_drain, cluster), harmless=True)
            # The list is stored, since a dependent cannot be told from a stranger once its owner has gone.
            yield Step("list", lambda run: _listing(deletion))
            yield Step("label", lambda run: _label_kept(cluster, deletion), journaled=False)
            yield Step("delete", partial(_delete, cluster, deletion), Plan(changes), replans=True)
        yield Step("shared", plan=others, leased=False)

    operation = Operation(
        "destroy", clients, description, steps, "", _SUPERSEDES, needs_approval=no_approval, unconfirmed=unconfirmed
    )
    return run_operation(operation), text


def _plan_deletion(cluster: Cluster, candidates: list[Object], purge: Collection[str]) -> DeletionPlan:
    def purges(category: str, obj: Object) -> bool:
        return category in purge or Ref.of(obj).subject in purge or (category == KEYS and shared.NAMESPACE in purge)

    categories = dict.fromkeys([*cluster.persistent_state.keys, *cluster.persistent_state.passwords], KEYS)
    # The last description applied says what the kept state and records need of the next create.
    categories[last_applied.ref(cluster.description)] = CLAIMS
    return plan_deletion(owned_objects.own_objects(cluster, candidates), candidates, categories, purges)


def _drain(cluster: Cluster, run: Run) -> None:
    """Drains the nodes and counts the jobs again, as one may have started since the plan."""
    try:
        drained = [name for name, node in cluster.slurm.nodes().items() if not node.drained]
        cluster.slurm.drain(drained, reasons.DESTROY)
    except SlurmError:
        drained = []
    try:
        run.require(checks.review_jobs(cluster))
    except Failure:
        cluster.slurm.undrain(drained)
        raise
    if drained:
        run.mark_changed()


def _listing(deletion: DeletionPlan) -> list[object]:
    return [[[ref.api_version, ref.kind, ref.name, ref.namespace], orphan] for ref, orphan in deletion.removals.items()]


def _label_kept(cluster: Cluster, deletion: DeletionPlan) -> None:
    """Labels what stays, so that a later purge finds it."""
    label = {"metadata": {"labels": {owned.CLUSTER_LABEL: cluster.description.name}}}
    for _, obj in deletion.kept:
        cluster.clients.kube.patch(Ref.of(obj), label)


def _delete(cluster: Cluster, deletion: DeletionPlan, run: Run) -> None:
    kube, namespace = cluster.clients.kube, cluster.description.namespace
    listing = run.saved["list"]
    earlier = {Ref(api_version, kind, name, where): orphan for (api_version, kind, name, where), orphan in listing}
    removals, changes = deletion.with_earlier(earlier), {change.ref: (change,) for change in deletion.changes()}
    for ref, orphan in removals:
        run.apply(Plan(changes.get(ref, ()), calls=(partial(_delete_one, cluster, ref, orphan),)))
    _await_deletion(cluster, [ref for ref, _ in removals])
    selectors = [each.pods for daemon, each in cluster.desired.exec_targets.items() if daemon is not Daemon.DATABASE]

    def pods_left() -> str | None:
        return _remaining([Ref.of(pod) for labels in selectors for pod in kube.list("v1", "Pod", namespace, labels)])

    until(cluster.clients, cluster.description, "the daemons to stop", pods_left)


def _delete_one(cluster: Cluster, ref: Ref, orphan: bool) -> None:
    deliveries.before_deletion(cluster.clients.kube, ref)
    retention.before_deletion(cluster.clients, ref)
    cluster.clients.kube.delete(ref, orphan=orphan)
    if orphan:  # Until it has gone, its operator would make its dependents again.
        _await_deletion(cluster, [ref])


def _await_deletion(cluster: Cluster, refs: Sequence[Ref]) -> None:
    def left() -> str | None:
        return _remaining([ref for ref, obj in cluster.clients.kube.get_all(refs).items() if obj])

    until(cluster.clients, cluster.description, "the deletion", left)


def _remaining(refs: list[Ref]) -> str | None:
    return f"there remain the {listed_as(refs, 'object')}" if refs else None
