"""Predicts a sync, from the same renders that Argo CD will make."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from ...._core.findings import Finding, Id, blocker
from ...._core.objects import Object, Ref
from ...._core.plan import Plan
from ...._core.tree import dig
from ...._kubernetes.comparison import differing_paths
from ...._kubernetes.deletion_guard import holds_key
from ...._kubernetes.release import ReleaseSpec
from ...._resources.deletions import DeletionPolicy
from ...._resources.objects import refusals
from ...._resources.release_objects import declared_volatiles, dry_run_upgrade, render, stable_parts
from ...clients import Clients
from . import status
from .tracking import TRACKING_ID, application_in


def predict_sync(
    clients: Clients,
    release: ReleaseSpec,
    wanted: Object,
    running: Object | None,
    deletions: DeletionPolicy,
    *,
    validate: bool,
) -> tuple[Plan, Plan]:
    """The plan for what must be cleared before the Application `wanted` is written, and what its sync will change."""
    kube, volatiles = clients.kube, declared_volatiles(release)
    # As Argo CD renders: with the chart's CRDs, and with no look at the cluster.
    rendered_from = partial(render, kube, clients.helm, crds=True)
    rendered, previous = rendered_from(release), []
    if before := running and status.record(running, release.name, release.namespace):
        chart = replace(release.chart, version=before.chart_version)
        previous = rendered_from(replace(release, chart=chart, values=before.values))
    old, new = stable_parts(previous, volatiles), stable_parts(rendered, volatiles)
    # What the Application tracks counts too: an earlier sync may not have got as far as pruning.
    former = list(dict.fromkeys([*old, *(status.tracked(running) if running else ())]))
    live = kube.get_all([*new, *former])
    sent = [new[Ref.of(obj)] if live[Ref.of(obj)] else obj for obj in rendered]
    differing = dry_run_upgrade(kube, old.values(), sent, live, validate=validate)
    pruned = status.pruned_by(wanted, filter(None, (live[ref] for ref in former)), rendered)
    going = [found for obj in pruned if (found := live[Ref.of(obj)])]
    foreign = _foreign(Ref.of(wanted), release, [found for ref in new if (found := live[ref])])
    first = deletions.resolve(kube, [*refusals(differing), *foreign])
    changes = (*(each.change() for each in differing), *deletions.changes(going))
    again = stable_parts(rendered_from(release), volatiles) if any(map(holds_key, new.values())) else {}
    return first, Plan(changes, (*deletions.hazards(going), *_regenerated_keys(new, again)))


def _regenerated_keys(first: Mapping[Ref, Object], second: Mapping[Ref, Object]) -> Iterator[Finding]:
    for ref, obj in second.items():
        if ref in first and holds_key(first[ref]) and any(differing_paths(first[ref], obj)):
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
