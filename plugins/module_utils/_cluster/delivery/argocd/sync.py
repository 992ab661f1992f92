"""Predicts a sync, from the same renders that Argo CD will make."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from ...._core.findings import Finding, Id, blocker
from ...._core.objects import Object, Ref
from ...._core.plan import Plan
from ...._core.tree import dig
from ...._kubernetes.comparison import differing_paths
from ...._kubernetes.deletion_guard import holds_key
from ...._kubernetes.release import ReleaseSpec
from ...._resources.deletions import DeletionPolicy
from ...._resources.objects import refusals
from ...._resources.release_objects import declared_volatiles, dry_run_upgrade, render, without_volatile
from . import status
from .tracking import TRACKING_ID, application_in

if TYPE_CHECKING:
    from ...context import Cluster


def predict_sync(
    cluster: Cluster,
    release: ReleaseSpec,
    wanted: Object,
    running: Object | None,
    deletions: DeletionPolicy,
    *,
    validate: bool,
) -> tuple[Plan, Plan]:
    """The plan for what must be cleared before the Application `wanted` is written, and what its sync will change."""
    kube, volatiles = cluster.clients.kube, declared_volatiles(release)
    rendered, before = _render(cluster, release), running and status.record(running, release.name, release.namespace)
    previous = []
    if before:
        chart = replace(release.chart, version=before.chart_version)
        previous = _render(cluster, replace(release, chart=chart, values=before.values))
    old, new = ({Ref.of(obj): without_volatile(obj, volatiles) for obj in each} for each in (previous, rendered))
    # What the Application tracks counts too: an earlier sync may not have got as far as pruning.
    former = list(dict.fromkeys([*old, *(status.tracked(running) if running else ())]))
    live = kube.get_all([*new, *former])
    sent = [new[Ref.of(obj)] if live[Ref.of(obj)] else obj for obj in rendered]
    differing = dry_run_upgrade(kube, old.values(), sent, live, validate=validate)
    pruned = status.pruned_by(wanted, filter(None, (live[ref] for ref in former)), rendered)
    going = [found for obj in pruned if (found := live[Ref.of(obj)])]
    foreign = _foreign(Ref.of(wanted), release, [found for ref in new if (found := live[ref])])
    return deletions.resolve(kube, [*refusals(differing), *foreign]), Plan(
        (*(each.change() for each in differing), *deletions.changes(going)),
        (*deletions.hazards(going), *_regenerated_keys(cluster, release, new)),
    )


def _render(cluster: Cluster, release: ReleaseSpec) -> list[Object]:
    """The objects as Argo CD renders them: with the chart's CRDs, and with no look at the cluster."""
    return render(cluster.clients.kube, cluster.clients.helm, release, crds=True)


def _regenerated_keys(cluster: Cluster, release: ReleaseSpec, new: Mapping[Ref, Object]) -> Iterator[Finding]:
    keys = {ref: obj for ref, obj in new.items() if holds_key(obj)}
    volatiles = declared_volatiles(release)
    for again in _render(cluster, release) if keys else ():
        if (ref := Ref.of(again)) in keys and any(differing_paths(keys[ref], without_volatile(again, volatiles))):
            reason = "The chart makes this key anew in each of Argo CD's renders, so every sync would replace it."
            yield blocker(Id.REPLACES_KEY, str(ref), reason, "Make the Secret outside the release, or deliver by Helm.")


def _foreign(app: Ref, release: ReleaseSpec, existing: Sequence[Object]) -> Iterator[tuple[Ref, Finding]]:
    for obj in existing:
        ref, annotations = Ref.of(obj), dig(obj, "metadata", "annotations", default={})
        tracker = application_in(annotations.get(TRACKING_ID, app.name))
        helm = annotations.get("meta.helm.sh/release-name", release.name)
        if tracker != app.name or helm != release.name:
            owner = f"the Application {tracker}" if tracker != app.name else f"the Helm release {helm}"
            fix = "Remove it there first. For a shared operator, set slipway_operator.manage to false."
            yield ref, blocker(Id.OWNED_ELSEWHERE, str(ref), f"The object exists already, and belongs to {owner}.", fix)
