"""Changes that `create` refuses on every platform."""

import json
from collections.abc import Iterator

from ..._config.description.cluster import Description
from ..._core.findings import Finding, Id, blocker, hazard
from ..._core.objects import Object, Ref
from ..._core.quantity import amount
from ..._core.tree import dig
from ..._kubernetes.comparison import differing_paths
from .interface import Desired, Handled, Installed, Live, Part
from .read_back import helm_owner


def review(
    description: Description,
    desired: Desired,
    installed: Installed | None,
    live: Live,
    handled: Handled = Handled.NOTHING,
) -> Iterator[Finding]:
    if installed and installed.version not in (None, description.version) and Handled.VERSION not in handled:
        yield version_change("slipway_version", "The cluster", installed.version, description.version)
    if installed and installed.backend not in ("none", desired.backend) and Handled.DATABASE not in handled:
        old, new = installed.backend, desired.backend
        reason = f"The accounting records are in the backend '{old}', and would not follow to '{new}'."
        fix = f"Set it back to '{old}'. The migrate playbook moves the records."
        yield blocker(Id.DATABASE_BACKEND_CHANGE, "slipway_database.backend", reason, fix)
    yield from _shared_operator(desired, installed, live)
    for stage in desired.stages:
        for obj in stage.objects:
            if obj["kind"] == "PersistentVolumeClaim" and (claim := live.get(Ref.of(obj))):
                yield from _claim_change(obj, claim)


def _shared_operator(desired: Desired, installed: Installed | None, live: Live) -> Iterator[Finding]:
    """A hazard for changing an operator that others use: two descriptions would restart it on every run."""
    for release in (stage.release for stage in desired.stages if stage.part is Part.OPERATOR and stage.release):
        record = live.release(release.name, release.namespace)
        if not record or record.chart_version != release.chart.version or record.status != "deployed":
            continue
        paths = differing_paths(dict(record.values), json.loads(json.dumps(release.values)))
        changed = [".".join(path) for path in paths]
        if changed and (groups := _other_groups(desired, installed, live)):
            others = ", ".join(sorted({Ref.of(each).namespace for each in groups}))
            reason = f"This changes {', '.join(changed)} of the operator, which the clusters in {others} use too."
            fix = "Give all of them the same operator and image settings, or let only one manage it."
            yield hazard(Id.OPERATOR_SHARED, "slipway_operator", reason, fix)


def _other_groups(desired: Desired, installed: Installed | None, live: Live) -> list[Object]:
    ours = {group.ref for group in (*desired.workers, *(installed.workers if installed else ()))}
    kinds = {(ref.api_version, ref.kind) for ref in ours}
    return [each for kind in kinds for each in live.peek(*kind) or () if Ref.of(each) not in ours]


def version_change(path: str, what: str, running: object, wanted: object) -> Finding:
    fix = (
        f"Run the upgrade playbook, or set it back to {running}. A version change restarts every daemon and may"
        " convert the database for good, so create does not make one."
    )
    return blocker(Id.VERSION_CHANGE, path, f"{what} runs {running}, and the description asks for {wanted}.", fix)


def operator_missing(switch: str, reason: str) -> Finding:
    return blocker(Id.OPERATOR_MISSING, f"slipway_operator.{switch}", reason, "Set this to true, or install it first.")


def foreign_operator(description: Description, obj: Object, release: tuple[str, str], switch: str) -> Finding | None:
    """A blocker if this part of a managed operator is not from `release`, given by name and namespace."""
    if not description.delivered_by_helm or (owner := helm_owner(obj)) == release:
        return None
    by = f"the Helm release {owner[0]} in {owner[1]}" if owner[0] else "something other than Helm"
    reason = f"{Ref.of(obj)} was installed by {by}, and there can be only one."
    return blocker(Id.OPERATOR_FOREIGN, f"slipway_operator.{switch}", reason, "Set this to false to use it.")


def platform_change(running: str) -> Finding:
    reason = f"A {running} cluster of this name runs in this namespace."
    return blocker(Id.PLATFORM_CHANGE, "slipway_platform", reason, "Choose another name.")


def immutable(path: str, what: str, running: object) -> Finding:
    return blocker(Id.IMMUTABLE_SETTING, path, f"{what} cannot change on a running cluster.", f"Keep it {running}.")


def _claim_change(wanted: Object, claim: Object) -> Iterator[Finding]:
    path = str(Ref.of(claim))
    size, asked = (dig(each, "spec", "resources", "requests", "storage") for each in (claim, wanted))
    if amount(asked) < amount(size):
        reason = f"The claim has {size}, and cannot shrink to {asked}."
        yield blocker(Id.VOLUME_SHRINK, path, reason, f"Set its size to {size} or more.")
    storage_class, asked = (dig(each, "spec", "storageClassName") for each in (claim, wanted))
    if asked and asked != storage_class:
        reason = f"The claim has the class '{storage_class}', which cannot change to '{asked}'."
        yield blocker(Id.IMMUTABLE_SETTING, path, reason, f"Set its storage_class back to '{storage_class}'.")
