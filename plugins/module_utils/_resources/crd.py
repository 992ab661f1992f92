"""Plans CustomResourceDefinitions, refusing what would strand or delete their objects."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from .._clients.helm.cli import Helm
from .._clients.kube.api import Kube
from .._core.findings import Failure, Finding, Id, blocker, hazard
from .._core.objects import Object, Ref
from .._core.plan import Action, Plan
from .._core.tree import dig, merge
from .._kubernetes.manifests import CRD, CRD_API, objects_in
from .._kubernetes.release import Chart, ReleaseSpec
from .objects import plan_resources

RELEASE_ANNOTATION = "slipway.slurm/v1.release"
_VERSION_LABELS = ("helm.sh/chart", "app.kubernetes.io/version")
_STORED = "status.storedVersions"
_RELEASE = re.compile(r"(?:^v?|-v?)(\d+(?:\.\d+)+)")


def crds_of_chart(kube: Kube, helm: Helm, chart: Chart, values: Object | None = None) -> tuple[list[Object], str]:
    """The CRDs among a chart's templates and in its crds/ folder, and the chart's version."""
    package = helm.fetch(chart)
    spec = ReleaseSpec(package.name, "default", chart, values or {})
    crds = [obj for obj in helm.render(spec, kube.version(), crds=True) if obj["kind"] == CRD]
    if not crds:
        fix = "Name the chart that holds them, or give the values that enable them."
        raise Failure(blocker(Id.NO_CRDS, chart.label, "The chart renders no CRD.", fix))
    return crds, package.version


def plan_crds(
    kube: Kube, definitions: Sequence[Object], state: str = "present", force: bool = False, *, release: str = ""
) -> Plan:
    """The plan for these CRDs. `release` is their version, which is kept on them so that a downgrade is seen."""
    crds = objects_in(definitions, "definitions")
    if strays := [Ref.of(obj) for obj in crds if (obj["apiVersion"], obj["kind"]) != (CRD_API, CRD)]:
        reason, fix = f"This is not a {CRD} of {CRD_API}.", "Apply it with the resources module."
        return Plan(findings=tuple(blocker(Id.NOT_A_CRD, str(ref), reason, fix) for ref in strays))
    if release:
        crds = [merge(crd, {"metadata": {"annotations": {RELEASE_ANNOTATION: release}}}) for crd in crds]
    plan = plan_resources(kube, crds, state, force, deletion_guard=partial(_in_use, kube))
    if state == "absent":
        return plan
    live = kube.get_all(change.ref for change in plan.changes if change.action is not Action.CREATE)
    pairs = [(found, crd) for crd in crds if (found := live.get(Ref.of(crd)))]
    ours = [finding for found, crd in pairs for finding in (*_dropped_versions(found, crd), *_downgrade(found, crd))]
    # The server refuses a dropped version too, in words that do not say what to do.
    theirs = [finding for finding in plan.findings if _STORED not in finding.reason or not ours]
    return replace(plan, findings=(*ours, *theirs))


def release_of(crd: Object) -> str:
    """The release that a CRD came from, by our annotation or its chart's labels. Empty if nothing says."""
    labels = dig(crd, "metadata", "labels", default={})
    marks = (dig(crd, "metadata", "annotations", RELEASE_ANNOTATION), *map(labels.get, _VERSION_LABELS))
    return next((found[1] for mark in marks if mark and (found := _RELEASE.search(mark))), "")


def _dropped_versions(live: Object, wanted: Object) -> Iterator[Finding]:
    kept = {dig(version, "name") for version in dig(wanted, "spec", "versions", default=[])}
    for version in dig(live, "status", "storedVersions", default=[]):
        if version not in kept:
            reason = f"Objects may be stored as {version}, which the new definition lacks."
            fix = f"Keep {version}, or rewrite every object in the new version and remove it from {_STORED}."
            yield blocker(Id.DROPS_STORED_VERSION, str(Ref.of(live)), reason, fix)


def _downgrade(live: Object, wanted: Object) -> Iterator[Finding]:
    installed, offered = release_of(live), release_of(wanted)
    if installed and offered and [*map(int, offered.split("."))] < [*map(int, installed.split("."))]:
        ref = Ref.of(live)
        reason = f"Going back from release {installed} to {offered} drops newer fields from every object of this kind."
        fix = f"Use release {installed} or later."
        yield hazard(Id.CRD_DOWNGRADE, str(ref), reason, fix, subject=ref.subject, destroys_data=True)


def _in_use(kube: Kube, crd: Object) -> Iterator[Finding]:
    ref, spec = Ref.of(crd), crd["spec"]
    served = [version["name"] for version in spec["versions"] if version["served"]]
    if not served:
        reason = "It serves no version, so its objects cannot be counted; deleting it deletes any that it has."
    elif objects := kube.list(f"{spec['group']}/{served[0]}", spec["names"]["kind"]):
        reason = f"Deleting it deletes its {len(objects)} objects, such as {Ref.of(objects[0])}."
    else:
        return
    yield hazard(Id.DELETES_STATEFUL, str(ref), reason, "Delete them first.", subject=ref.subject, destroys_data=True)
