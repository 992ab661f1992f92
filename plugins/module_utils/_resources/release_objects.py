"""A release's objects against the live ones: what differs, who owns it, and the repair of drift."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from .._clients.helm.cli import Helm
from .._clients.kube.api import Kube, in_parallel
from .._core.findings import Finding, Id, blocker
from .._core.objects import Object, Ref
from .._core.tree import dig, merge
from .._kubernetes.comparison import (
    FieldPath,
    applied_fields,
    covers,
    differing_paths,
    is_built_in,
    without_dropped,
    without_nulls,
    without_path,
    without_server_fields,
)
from .._kubernetes.deletion_guard import argocd_mark
from .._kubernetes.manifests import CRD, identity, in_stages
from .._kubernetes.release import ReleaseSpec
from .objects import DryRun, dry_run, with_namespaces

# Writing under Helm's name keeps its next server-side apply free of conflicts, and able to drop our fields.
HELM_MANAGER = "helm"

LiveObjects = Mapping[Ref, Object | None]
Volatiles = Sequence[tuple[str, str, FieldPath]]


def with_helm_ownership(obj: Object, name: str, namespace: str) -> Object:
    """The object as Helm sends it, with its marks of ownership."""
    marks = {
        "labels": {"app.kubernetes.io/managed-by": "Helm"},
        "annotations": {"meta.helm.sh/release-name": name, "meta.helm.sh/release-namespace": namespace},
    }
    return merge(without_server_fields(obj), {"metadata": marks})


def render(kube: Kube, helm: Helm, spec: ReleaseSpec, *, upgrade: bool = False, crds: bool = False) -> list[Object]:
    """The release's objects as its chart renders them for this Kubernetes, each with its namespace."""
    apis = kube.api_versions() if helm.fetch(spec.chart).asks_apis else ()
    return with_namespaces(kube, helm.render(spec, kube.version(), apis, upgrade=upgrade, crds=crds), spec.namespace)


def declared_volatiles(spec: ReleaseSpec) -> Volatiles:
    return [(kind, name, tuple(at.split(".") if isinstance(at, str) else at)) for kind, name, at in spec.volatile]


def observed_volatiles(first: Sequence[Object], second: Sequence[Object]) -> Volatiles:
    """The fields in which two renders of the same inputs differ."""
    again = {Ref.of(obj): obj for obj in second}
    pairs = ((Ref.of(obj), obj) for obj in first)
    return [(ref.kind, ref.name, path) for ref, obj in pairs for path in differing_paths(obj, again.get(ref, obj))]


def without_volatile(obj: Object, volatiles: Volatiles) -> Object:
    ref = Ref.of(obj)
    for kind, name, path in volatiles:
        if kind == ref.kind and name in ("*", ref.name):
            obj = without_path(obj, path)
    return obj


def stable_parts(objects: Iterable[Object], volatiles: Volatiles) -> dict[Ref, Object]:
    return {Ref.of(obj): without_volatile(obj, volatiles) for obj in objects}


def same_manifest(old: Sequence[Object], new: Sequence[Object], volatiles: Volatiles) -> bool:
    return stable_parts(old, volatiles) == stable_parts(new, volatiles)


def drift(kube: Kube, objects: Sequence[Object], live: LiveObjects, volatiles: Volatiles = ()) -> list[DryRun]:
    """The recorded objects that are gone, or in which a field that the chart sets has another value."""

    def intact(obj: Object) -> bool:
        found = live[Ref.of(obj)]
        return found is not None and covers(found, without_volatile(obj, volatiles), merged_lists=is_built_in(obj))

    def tried(obj: Object) -> DryRun:
        return dry_run(kube, without_nulls(obj), live[Ref.of(obj)], force=True, manager=HELM_MANAGER)

    return [each for each in in_parallel(tried, (obj for obj in objects if not intact(obj))) if each.differs]


def repair(kube: Kube, drifted: Sequence[DryRun]) -> None:
    """Puts the recorded objects back. Helm 3 would not for a custom resource, and both would remake volatile fields."""
    for stage in in_stages(each.wanted for each in drifted):
        in_parallel(lambda obj: kube.apply(obj, force=True, manager=HELM_MANAGER), stage)


def dry_run_upgrade(
    kube: Kube, old: Iterable[Object], new: Sequence[Object], live: LiveObjects, *, validate: bool
) -> list[DryRun]:
    """The objects that going from the manifest `old` to `new` would create or update."""
    before = {identity(Ref.of(obj)): obj for obj in old}
    crds = (obj for obj in new if obj["kind"] == CRD and obj != before.get(identity(Ref.of(obj))))
    new_schemas = {crd["spec"]["group"] for crd in crds}

    def tried(obj: Object) -> DryRun:
        key = identity(Ref.of(obj))
        return _upgraded(kube, obj, before.get(key), live[Ref.of(obj)], validate and key[0] not in new_schemas)

    return [each for each in in_parallel(tried, new) if each.differs]


def _upgraded(kube: Kube, new: Object, old: Object | None, live: Object | None, validate: bool) -> DryRun:
    if live and new == old and covers(live, new, merged_lists=is_built_in(new)):
        return DryRun(new, live, live)
    found = dry_run(kube, without_nulls(new), live, force=True, validate=validate, manager=HELM_MANAGER)
    server_knows = not kube.read_only and applied_fields(live or {}, HELM_MANAGER, new["apiVersion"]) is not None
    if not live or not old or server_knows:
        return found
    # Helm 3 leaves no record of its fields that would let the server drop those the chart no longer sets.
    return DryRun(new, live, without_dropped(found.after, old, new), found.findings)


def foreign(objects: Sequence[Object], live: LiveObjects, recorded: Sequence[Object]) -> Iterator[tuple[Ref, Finding]]:
    """A blocker for each live object that Argo CD owns, or that Helm would refuse to take into this release."""
    known = set(map(Ref.of, recorded))
    for obj in objects:
        ref = Ref.of(obj)
        if not (found := live[ref]):
            continue
        owner = dig(found, "metadata", "annotations", default={})
        ours = {key: text for key, text in obj["metadata"]["annotations"].items() if key.startswith("meta.helm.sh/")}
        if mark := argocd_mark(found):
            reason = f"Argo CD owns this object, as {mark} shows, and would undo the change."
            yield ref, blocker(Id.OWNED_BY_ARGOCD, str(ref), reason, "Change it through its Application.")
        elif ref not in known and not covers(owner, ours):
            other = f"{owner.get('meta.helm.sh/release-namespace')}/{owner.get('meta.helm.sh/release-name')}"
            whose = f"belongs to the release {other}" if "meta.helm.sh/release-name" in owner else "is in no release"
            fix = "Give the chart's object another name, or stop the chart from making it."
            yield ref, blocker(Id.OWNED_ELSEWHERE, str(ref), f"The object exists already, and {whose}.", fix)
