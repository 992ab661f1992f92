"""A move's two servers: the target is built beside the source, and the source outlives the switch."""

from collections.abc import Iterable
from dataclasses import replace

from ...._cluster.clients import Clients
from ...._cluster.context import Cluster
from ...._cluster.data.retention import keep
from ...._cluster.delivery.registry import delivery_of
from ...._cluster.live import ReleaseSnapshot, Snapshot
from ...._cluster.planning.stages import plan_stages
from ...._cluster.pods import workload_of
from ...._cluster.waiting import until
from ...._config.description.cluster import Description
from ...._core.findings import Id, blocker
from ...._core.objects import Object, Ref
from ...._core.plan import Action, Plan
from ...._core.tree import dig
from ...._engine.run import Run
from ...._kubernetes.comparison import without_nulls
from ...._kubernetes.manifests import in_stages
from ...._kubernetes.pod_trouble import pod_selector
from ...._kubernetes.readiness import is_observed
from ...._platforms.base import owned
from ...._platforms.base.interface import Daemon, ExecTarget, Part, Stage
from ...._platforms.base.persistent_state import DatabaseLocation
from ...._resources.deletions import UNGUARDED
from ...._resources.release_objects import HELM_MANAGER, render
from ...._resources.wait import wait_for
from ..phase import apply_with_roll


def location_of(cluster: Cluster) -> DatabaseLocation:
    return cluster.platform.database_location(cluster.description, cluster.live)


def objects_of(cluster: Cluster) -> list[Ref]:
    """The server's objects outside the release, with the claims of all its pods."""
    location = location_of(cluster)
    if not location.access or not location.access.exec_target:
        return []
    return list(dict.fromkeys([*location.objects, *claims_of(cluster, location.access.exec_target)]))


def claims_of(cluster: Cluster, exec_target: ExecTarget) -> list[Ref]:
    """The claims of a server's pods. The selector loses its role, so that those of replicas count too."""
    labels = ",".join(each for each in exec_target.pods.split(",") if "/role=" not in each)
    pods = cluster.live.find("v1", "Pod", cluster.description.namespace, labels)
    volumes = (volume for pod in pods for volume in pod["spec"].get("volumes", ()))
    names = filter(None, (dig(volume, "persistentVolumeClaim", "claimName") for volume in volumes))
    return [owned.claim_ref(cluster.description, name) for name in names]


def build_from_release(before: Cluster, after: Cluster) -> list[Ref]:
    """Creates what only the new values render, marked so that the release takes it over at the switch."""
    kube, description = after.clients.kube, after.description
    old = set(map(Ref.of, _rendered(before)))
    new = [delivery_of(description).marked(obj) for obj in _rendered(after) if Ref.of(obj) not in old]
    for stage in in_stages(obj for obj in new if not kube.get(Ref.of(obj))):
        for obj in stage:
            kube.apply(without_nulls(obj), force=True, manager=HELM_MANAGER)
    return list(map(Ref.of, new))


def _rendered(cluster: Cluster) -> list[Object]:
    kube, helm = cluster.clients.kube, cluster.clients.helm
    (release,) = (stage.release for stage in stages_of(cluster) if stage.release)
    return render(kube, helm, release)


def stages_of(cluster: Cluster) -> list[Stage]:
    return [stage for stage in cluster.desired.stages if stage.part in (Part.DATABASE, Part.CLUSTER)]


def plan_switch(cluster: Cluster) -> tuple[Plan, list[Ref]]:
    """The database's stages and the release, without the waits that need slurmdbd; and what it would drop."""
    stages = [replace(each, waits=()) if each.part is Part.CLUSTER else each for each in stages_of(cluster)]
    plan = plan_stages(cluster, stages, deletions=UNGUARDED)
    dropped = [change.ref for change in plan.changes if change.action is Action.DELETE]
    changes = tuple(change for change in plan.changes if change.action is not Action.DELETE)
    return replace(plan, changes=changes), dropped


def switch(cluster: Cluster, run: Run) -> None:
    """Points slurmdbd, which is stopped, at the described database. All that leaves the release is kept."""
    clients, description = cluster.clients, cluster.description
    plan, dropped = plan_switch(cluster)
    if dropped:
        keep(clients, description, dropped)
        plan, dropped = plan_switch(replace(cluster, live=ReleaseSnapshot(clients.kube, description)))
    reason = "It would be deleted, though it was marked to be kept."
    unkept = (blocker(Id.DELETES_STATEFUL, str(ref), reason, "Find what removes its annotations.") for ref in dropped)
    run.apply(replace(plan, findings=(*plan.findings, *unkept)))
    wait_for(clients.kube, location_of(cluster).passed_on, description.timeout, clients.progress)
    _delete_old_replica_sets(clients, description)


def apply_release(cluster: Cluster, run: Run) -> None:
    """Applies only the release, without the waits that need slurmdbd."""
    stages = [replace(each, waits=()) for each in cluster.desired.stages if each.part is Part.CLUSTER]
    # Workers roll only where an earlier release of this collection made the cluster with other defaults.
    apply_with_roll(cluster, plan_stages(cluster, stages), run)


def _delete_old_replica_sets(clients: Clients, description: Description) -> None:
    """Deletes slurmdbd's old ReplicaSet, which names the old database and would stay until a new pod is ready."""

    def pending() -> str | None:
        workload = workload_of(description, Daemon.ACCOUNTING, Snapshot(clients.kube))
        if not workload or workload["kind"] != "Deployment":
            return None
        if not is_observed(workload):
            return "its controller has not seen the current generation"
        template = workload["spec"]["template"]
        for each in clients.kube.list("apps/v1", "ReplicaSet", description.namespace, pod_selector(workload)):
            if each["spec"]["replicas"] and not _is_of(each, template):
                clients.kube.delete(Ref.of(each))
        return None

    until(clients, description, "slurmdbd's Deployment", pending)


def _is_of(replica_set: Object, template: Object) -> bool:
    own = replica_set["spec"]["template"]
    return all(dig(own, *keys) == dig(template, *keys) for keys in (("spec",), ("metadata", "annotations")))


def disown(clients: Clients, refs: Iterable[Ref]) -> None:
    """Removes the server's outside owners. Its own objects stay its own."""
    refs = list(refs)
    for ref, obj in clients.kube.get_all(refs).items():
        owners = dig(obj, "metadata", "ownerReferences", default=[])
        inner = [each for each in owners if any((each["kind"], each["name"]) == (r.kind, r.name) for r in refs)]
        if inner != owners:
            clients.kube.patch(ref, {"metadata": {"ownerReferences": inner}})
