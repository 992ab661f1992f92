"""A move's two servers: the target is built beside the source, and the source outlives the switch."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from ..._model.comparison import without_nulls
from ..._model.description.cluster import Description
from ..._model.findings import blocker
from ..._model.manifests import in_stages
from ..._model.objects import Object, Ref
from ..._model.plan import Action, Change, Plan
from ..._model.pod_trouble import pod_selector
from ..._model.readiness import is_observed
from ..._model.tree import dig
from ..._platforms import owned
from ..._platforms.holdings import DatabaseSite, workload_of
from ..._platforms.interface import Daemon, Door, Part, Stage
from ..cluster.argocd import Delivered
from ..cluster.describe import accept
from ..cluster.live import Snapshot
from ..cluster.polling import until
from ..cluster.retire import Retirement
from ..cluster.roll_guard import guarding
from ..cluster.rolls import rolling_groups
from ..cluster.stages import plan_stages
from ..cluster.survey import Survey
from ..cluster.tools import Tools
from ..release_objects import HELM_MANAGER, stamped
from ..resources import placed
from ..wait import wait_for
from .keeping import keep
from .leg import OPERATION


def site_of(seen: Survey) -> DatabaseSite:
    return seen.platform.database_site(seen.description, seen.live)


def parts_of(seen: Survey) -> list[Ref]:
    """The server's objects outside the release, with the claims of all its pods."""
    site = site_of(seen)
    if not site.access or not site.access.door:
        return []
    return list(dict.fromkeys([*site.objects, *claims_of(seen, site.access.door)]))


def claims_of(seen: Survey, door: Door) -> list[Ref]:
    """Without the role in the selector, so that a replica's count too."""
    labels = ",".join(each for each in door.pods.split(",") if "/role=" not in each)
    pods = seen.live.find("v1", "Pod", seen.description.namespace, labels)
    volumes = (volume for pod in pods for volume in pod["spec"].get("volumes", ()))
    names = filter(None, (dig(volume, "persistentVolumeClaim", "claimName") for volume in volumes))
    return [owned.claim_ref(seen.description, name) for name in names]


def build_from_release(before: Survey, after: Survey) -> list[Ref]:
    """Make what only the new values render, marked so that Helm takes it over at the switch."""
    kube, description = after.tools.kube, after.description
    old = set(map(Ref.of, _rendered(before)))
    new = [obj for obj in _rendered(after) if Ref.of(obj) not in old]
    if description.delivery == "helm":
        new = [stamped(obj, description.release_name, description.namespace) for obj in new]
    for stage in in_stages(obj for obj in new if not kube.get(Ref.of(obj))):
        for obj in stage:
            kube.apply(without_nulls(obj), force=True, manager=HELM_MANAGER)
    return list(map(Ref.of, new))


def _rendered(seen: Survey) -> list[Object]:
    kube, helm = seen.tools.kube, seen.tools.helm
    (release,) = (stage.release for stage in stages_of(seen) if stage.release)
    apis = kube.api_versions() if helm.fetch(release.chart).asks_apis else ()
    return placed(kube, helm.render(release, kube.version(), apis), release.namespace)


def stages_of(seen: Survey) -> list[Stage]:
    return [stage for stage in seen.desired.stages if stage.part in (Part.DATABASE, Part.CLUSTER)]


def plan_switch(seen: Survey) -> tuple[Plan, list[Ref]]:
    """The database's stages and the release, without the waits that need slurmdbd; and what it would drop."""
    stages = [replace(each, waits=()) if each.part is Part.CLUSTER else each for each in stages_of(seen)]
    plan = plan_stages(seen, stages)
    dropped = [change.ref for change in plan.changes if change.action is Action.DELETE]
    changes = tuple(change for change in plan.changes if change.action is not Action.DELETE)
    findings = tuple(each for each in plan.findings if each.id != "deletes-stateful")
    return replace(plan, changes=changes, findings=findings), dropped


def switch(seen: Survey) -> Sequence[Change]:
    """Point slurmdbd, which is held, at the described database. All that leaves the release is kept."""
    tools, description = seen.tools, seen.description
    plan, dropped = plan_switch(seen)
    if dropped:
        keep(tools, description, dropped)
        plan, dropped = plan_switch(replace(seen, live=Delivered(tools.kube, description)))
    reason = "It would be deleted, though it was marked to be kept."
    unkept = (blocker("deletes-stateful", str(ref), reason, "Find what removes its annotations.") for ref in dropped)
    accept(description, [*plan.findings, *unkept])
    plan.apply()
    wait_for(tools.kube, site_of(seen).passed_on, description.timeout, tools.progress)
    _retire_old_template(tools, description)
    return plan.changes


def apply_release(seen: Survey) -> None:
    """Only the release, and without the waits that need slurmdbd."""
    plan = plan_stages(seen, [replace(each, waits=()) for each in seen.desired.stages if each.part is Part.CLUSTER])
    accept(seen.description, plan.findings)
    # Workers roll only where an earlier release of this collection made the cluster with other defaults.
    with guarding(seen, bool(rolling_groups(seen, plan.changes)), Retirement(), OPERATION):
        plan.apply()


def _retire_old_template(tools: Tools, description: Description) -> None:
    """A rolling Deployment keeps its old ReplicaSet until a new pod is ready, and that names the old database."""

    def lacks() -> str | None:
        workload = workload_of(description, Daemon.ACCOUNTING, Snapshot(tools.kube))
        if not workload or workload["kind"] != "Deployment":
            return None
        if not is_observed(workload):
            return "its controller has not seen the current generation"
        template = workload["spec"]["template"]
        for each in tools.kube.list("apps/v1", "ReplicaSet", description.namespace, pod_selector(workload)):
            if each["spec"]["replicas"] and not _is_of(each, template):
                tools.kube.delete(Ref.of(each))
        return None

    until(tools, description, "slurmdbd's Deployment", lacks)


def _is_of(replica_set: Object, template: Object) -> bool:
    own = replica_set["spec"]["template"]
    return all(dig(own, *keys) == dig(template, *keys) for keys in (("spec",), ("metadata", "annotations")))


def disown(tools: Tools, refs: Iterable[Ref]) -> None:
    """Take the server from its SlurmCluster. Its own parts stay its own."""
    refs = list(refs)
    for ref, obj in tools.kube.get_all(refs).items():
        owners = dig(obj, "metadata", "ownerReferences", default=[])
        inner = [each for each in owners if any((each["kind"], each["name"]) == (r.kind, r.name) for r in refs)]
        if inner != owners:
            tools.kube.patch(ref, {"metadata": {"ownerReferences": inner}})
