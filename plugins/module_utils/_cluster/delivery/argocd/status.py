"""Reads a live Application: what it installs, what it would prune, and whether it has synced."""

from collections.abc import Iterable
from functools import partial

from ...._config.description.cluster import Description
from ...._config.description.software import IN_CLUSTER
from ...._core.clock import Clock, Stopwatch
from ...._core.findings import Finding, Id, blocker
from ...._core.helm_values import read_saved
from ...._core.objects import Object, Ref
from ...._core.tree import dig, merge
from ...._kubernetes.deletion_guard import dropped
from ...._kubernetes.readiness import Target
from ...._kubernetes.release import ReleaseRecord
from ...._platforms.base.interface import Live
from .applications import API, KIND

THIS_CLUSTER = (IN_CLUSTER, "in-cluster")
# An error may be left from before the last change, or from a repository that was away for a moment.
_ERROR_SECONDS = 30


def sources(part: Object | None) -> list[Object]:
    """The sources of a spec, or of a part of the status that names what it was about."""
    return list(dig(part, "sources") or [dig(part, "source", default={})])


def chart_source(app: Object, name: str, namespace: str) -> Object | None:
    """The source with which the Application installs that release, if it does."""
    default = Ref.of(app).name
    named = (each for each in sources(app["spec"]) if dig(each, "helm", "releaseName", default=default) == name)
    return next(named, None) if dig(app, "spec", "destination", "namespace") == namespace else None


def all_applications(live: Live, namespace: str) -> list[Object]:
    """The Applications of all namespaces, or of this one for an account that may not list them all."""
    return live.peek(API, KIND) or live.peek(API, KIND, namespace) or []


def installers(description: Description, live: Live, name: str, namespace: str) -> list[Object]:
    """The Applications that install a release in this Kubernetes cluster. An Argo CD may serve others too."""
    here = {*THIS_CLUSTER, description.argocd.destination}
    return [
        app
        for app in all_applications(live, description.argocd.namespace)
        if chart_source(app, name, namespace)
        if here.intersection(dig(app, "spec", "destination", key) for key in ("server", "name"))
    ]


def tracked(app: Object) -> list[Ref]:
    def ref(entry: Object) -> Ref:
        api_version = f"{entry.get('group', '')}/{entry['version']}".lstrip("/")
        return Ref(api_version, entry["kind"], entry["name"], entry.get("namespace", ""))

    return [ref(each) for each in dig(app, "status", "resources", default=[]) if not each.get("hook")]


def inline_values(app: Object, source: Object) -> Object:
    """The values that one of the Application's sources holds itself."""
    values: Object | None = dig(source, "helm", "valuesObject")
    return values or read_saved(f"{Ref.of(app)}, helm.values", dig(source, "helm", "values", default="")).values


def record(app: Object, name: str, namespace: str) -> ReleaseRecord | None:
    """What Helm would have recorded. Of its objects only names are known, so ConfigMaps, all content, are left out."""
    if not (source := chart_source(app, name, namespace)) or "chart" not in source:
        return None
    values = inline_values(app, source)
    named = tuple(ref.blank() for ref in tracked(app) if ref.kind != "ConfigMap")
    version = source.get("targetRevision", "")
    return ReleaseRecord(
        name, namespace, 1, "deployed", source["chart"], version, values=values, objects=named, baseline=named
    )


def pruned_by(app: Object, existing: Iterable[Object], new: Iterable[Object]) -> list[Object]:
    """The objects that a sync would prune. Argo CD heeds Helm's keep policy only when the Application is deleted."""
    unkept = (merge(obj, {"metadata": {"annotations": {"helm.sh/resource-policy": ""}}}) for obj in existing)
    return [
        obj
        for obj in (dropped(unkept, new) if _prunes(app) else ())
        if "Prune=false" not in dig(obj, "metadata", "annotations", "argocd.argoproj.io/sync-options", default="")
    ]


def _prunes(app: Object) -> bool:
    return bool(dig(app, "spec", "syncPolicy", "automated", "prune"))


def target(ref: Ref, clock: Clock) -> Target:
    return Target.of(ref, test=synced, explain=partial(trouble, Stopwatch(clock.monotonic)))


def synced(app: Object) -> str | None:
    """Why the Application is not synced yet. Health is left to the waits for the workloads, which know Slurm."""
    sync, operation = dig(app, "status", "sync", default={}), _operation(app)
    if sources(sync.get("comparedTo")) != sources(app["spec"]):
        return "Argo CD has not seen the current source"
    if operation.get("phase") in ("Running", "Terminating", "Failed", "Error") and sync.get("status") != "Synced":
        return f"its sync is {operation['phase']}: {operation.get('message', '')}"
    behind = [each for each in dig(app, "status", "resources", default=[]) if each.get("status") == "OutOfSync"]
    # What may not be pruned keeps an Application OutOfSync for good.
    finished = not _prunes(app) or operation.get("phase") == "Succeeded"
    if sync.get("status") == "Synced" or (behind and finished and all(each.get("requiresPruning") for each in behind)):
        return None
    names = ", ".join(f"{each['kind']}/{each['name']}" for each in behind[:5])
    return f"it is {sync.get('status')}" + (f" in {names}" if names else "")


def _operation(app: Object) -> Object:
    """The last sync, if it was of the current source."""
    state = dig(app, "status", "operationState", default={})
    return dict(state) if sources(state.get("syncResult")) == sources(app["spec"]) else {}


def trouble(watch: Stopwatch, app: Object) -> str | Finding | None:
    conditions = dig(app, "status", "conditions", default=[])
    errors = [f"{each['type']}: {each.get('message')}" for each in conditions if each["type"].endswith("Error")]
    operation = _operation(app)
    if failed := operation.get("phase") in ("Failed", "Error"):
        errors = [operation.get("message", "")]
    watch.keep_only({"error"} if errors else set())
    if failed or (errors and watch.seconds("error") >= _ERROR_SECONDS):
        reason = f"Argo CD cannot sync it: {'; '.join(errors).rstrip('.')}."
        fix = "Correct the cause and run again. If the Application stays as it is, sync it in Argo CD first."
        return blocker(Id.ARGOCD_SYNC_FAILED, str(Ref.of(app)), reason, fix)
    return "; ".join(errors) or None
