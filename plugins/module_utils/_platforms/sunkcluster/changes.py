"""What may change on a running SunkCluster, and what each change costs. All of it is judged on the final spec."""

import json
from collections.abc import Iterator

from ..._config.description.cluster import Description
from ..._core.findings import Finding, Id, blocker, hazard
from ..._core.objects import Object, Ref
from ..._core.plan import Action, Change, Impact
from ..._core.quantity import amount
from ..._core.tree import dig
from ..._core.version import Version
from ..._kubernetes.deletion_guard import argocd_mark
from ..base import mounts, policy
from ..base.interface import Handled, Live
from ..coreweave.kinds import API, CWDB
from . import shapes
from .manifest import HOME

_IMAGE = ("sunkVersion", "slurmVersion", "cudaVersion", "ubuntuVersion")
_RESTARTS = {"slurmConfig": "slurmctld", "login": "login pods", "s6": "login pods"}
_NODES = ("fieldsV1", "f:spec", "f:nodes")
_SLURM_VERSION = "slipway_images.slurm_version"
_HARMLESS = ("nodes", "storage", "scheduler")


def review(description: Description, spec: Object, live: Live, handled: Handled) -> Iterator[Finding]:
    if not live.serves(API, shapes.KIND):
        reason = "This Kubernetes cluster does not serve SunkCluster."
        fix = "Have CoreWeave enable self-service SUNK on it, or use the platform sunk."
        yield blocker(Id.OPERATOR_MISSING, "slipway_platform", reason, fix)
    elif running := live.get(shapes.ref(description)):
        yield from owned_by_argocd(running)
        yield from _versions(running["spec"], spec, handled)
        yield from _groups(running, spec)
        yield from _volumes(running["spec"], spec)
    else:
        yield from _first(live)


def owned_by_argocd(running: Object) -> Iterator[Finding]:
    if mark := argocd_mark(running):
        reason = f"Argo CD owns this object, as {mark} shows, and would undo the change."
        yield blocker(Id.OWNED_BY_ARGOCD, str(Ref.of(running)), reason, "Commit the manifest.yaml that render writes.")


def _first(live: Live) -> Iterator[Finding]:
    for other in live.peek(API, shapes.KIND) or []:
        reason = f"{Ref.of(other)} exists, and only one is active in a Kubernetes cluster."
        yield blocker(Id.SUNKCLUSTER_EXISTS, "slipway_name", reason, "Use its name and namespace, or delete it first.")
    if not live.serves(CWDB, "CWDBCluster"):
        reason = "The CWDB operator is not installed, so the accounting database would never come up."
        yield hazard(Id.DATABASE_OPERATOR_MISSING, "slipway_database.backend", reason, "Have CoreWeave install it.")


def _versions(before: Object, after: Object, handled: Handled) -> Iterator[Finding]:
    def both(field: str) -> list[Version | None]:
        return [Version.find(each.get(field, "")) for each in (before, after)]

    for field, path in (("sunkVersion", "slipway_version"), ("slurmVersion", _SLURM_VERSION)):
        old, new = both(field)
        if old and new and new < old:
            reason = f"The cluster runs {before[field]}. The operator would take {after[field]}, but cannot go back."
            yield blocker(Id.DOWNGRADE, path, reason, f"Set it to {before[field]} or later.")
            return
    sunk, (old, new) = both("sunkVersion"), both("slurmVersion")
    if sunk[0] == sunk[1] and old and new and old.series != new.series and Handled.VERSION not in handled:
        yield policy.version_change(_SLURM_VERSION, "Slurm", before["slurmVersion"], after["slurmVersion"])


def groups(spec: Object) -> dict[str, Object]:
    return {each["name"]: each for each in spec.get("nodes", ())}


def _groups(running: Object, spec: Object) -> Iterator[Finding]:
    before, after = groups(running["spec"]), groups(spec)
    for name, old in before.items():
        new = after.get(name)
        path = f"slipway_nodes[{list(after).index(name)}]" if new else "slipway_nodes"
        if new and new["instanceType"] != old["instanceType"]:
            reason = f"Group {name} is of type {old['instanceType']}, which cannot change to {new['instanceType']}."
            fix = "Set it back. To move, add a group of another name, and remove this one when it is idle."
            yield blocker(Id.IMMUTABLE_SETTING, f"{path}.instance_type", reason, fix)
        elif not new and (managers := _other_managers(running, name)):
            reason = f"Group {name} was set by {', '.join(managers)}, so leaving it out here would not remove it."
            yield blocker(Id.GROUP_NOT_DESCRIBED, path, reason, "Describe it, or remove it with kubectl edit.")
        elif not new or (new.get("controlPlane") and not old.get("controlPlane")):
            reason = f"Group {name} would {'stop running jobs' if new else 'give up its NodePool'}, with no drain."
            fix = "Keep it as it was; 'count: 0' frees its nodes."
            yield hazard(Id.DELETES_STATEFUL, path, reason, fix, subject=f"NodePool/{name}", destroys_data=True)


def _other_managers(running: Object, group: str) -> list[str]:
    """Who else has set the group. Server-side apply removes only what no other manager holds."""
    key = f"k:{json.dumps({'name': group}, separators=(',', ':'))}"
    entries = dig(running, "metadata", "managedFields", default=[])
    managers = {each["manager"] for each in entries if "f:name" in dig(each, *_NODES, key, default={})}
    return sorted(managers - {"slipway.slurm"})


def _home(spec: Object) -> Object:
    return dict(dig(spec, "storage", "homeDir", default=HOME))


def _mounts(spec: Object) -> dict[str, object]:
    return {each["path"].rstrip("/"): each["size"] for each in dig(spec, "storage", "additionalMounts", default=[])}


def _volumes(before: Object, after: Object) -> Iterator[Finding]:
    old, new = _home(before), _home(after)
    staying = tuple(each["name"] for each in workers(before) if each["name"] in groups(after))
    yield from _shrinking("slipway_storage.home.size", old["path"], old["size"], new["size"])
    if old["path"].rstrip("/") != new["path"].rstrip("/"):
        reason = f"Every user's home would move from {old['path']} to {new['path']}."
        moved = hazard(Id.HOME_MOVED, "slipway_storage.home.path", reason, f"Set it back to {old['path']}.")
        yield mounts.UnmountFinding(**vars(moved), groups=staying)
    kept = _mounts(after)
    for path, size in _mounts(before).items():
        if path in kept:
            yield from _shrinking(f"slipway_storage.shared[{list(kept).index(path)}].size", path, size, kept[path])
        else:
            data = f"a claim of {size}"
            pods = [mounts.PodMounts(group, {path: data}, {}) for group in (*staying, "")]
            yield mounts.unmounting("slipway_storage.shared", path, data, pods)


def _shrinking(setting: str, path: str, size: object, asked: object) -> Iterator[Finding]:
    if amount(asked) < amount(size):
        reason = f"The volume at {path} has {size}, and cannot shrink to {asked}."
        yield blocker(Id.VOLUME_SHRINK, setting, reason, f"Set its size to {size} or more.")


def impact(description: Description, change: Change) -> tuple[Impact, str] | None:
    if change.action is not Action.UPDATE:
        return None
    if change.ref.kind != shapes.KIND:
        return Impact.NONE, ""
    before, after = (dig(each, "spec", default={}) for each in (change.before, change.after))
    costs = [*_scaling(groups(before), groups(after)), *_field_costs(before, after)]
    worst = max((cost for cost, _ in costs), key=list(Impact).index, default=Impact.NONE)
    return worst, ", ".join(dict.fromkeys(words for _, words in costs))


def _scaling(before: dict[str, Object], after: dict[str, Object]) -> Iterator[tuple[Impact, str]]:
    for name in {**before, **after}:
        old, new = (dig(each, name, "count", default=0) for each in (before, after))
        hosted, hosts = (dig(each, name, "controlPlane", default=False) for each in (before, after))
        if name in before and (name not in after or hosted != hosts):
            yield Impact.DISRUPTIVE, f"{'changes the role of' if name in after else 'removes'} {name}"
        elif old != new:
            yield Impact.RESTARTS if hosted and new < old else Impact.NONE, f"scales {name} from {old} to {new} nodes"


def _field_costs(before: Object, after: Object) -> Iterator[tuple[Impact, str]]:
    def on_workers(spec: Object) -> object:
        services = [each for each in spec.get("s6", ()) if "compute" in each["targets"]]
        return [str(spec.get(key)).lstrip("v") for key in _IMAGE], _home(spec)["path"], sorted(_mounts(spec)), services

    if on_workers(before) != on_workers(after):
        staying = (min(each["count"], dig(groups(before), each["name"], "count", default=0)) for each in workers(after))
        yield Impact.ROLLS_NODES, f"rolls {sum(staying)} nodes, each once idle"
    for field in (key for key in {**before, **after} if before.get(key) != after.get(key)):
        if field in _RESTARTS:
            yield Impact.RESTARTS, f"may restart {_RESTARTS[field]}"
        elif field not in (*_IMAGE, *_HARMLESS):
            yield Impact.DISRUPTIVE, f"changes {field}"


def workers(spec: Object) -> list[Object]:
    return [each for each in spec.get("nodes", ()) if not each.get("controlPlane")]
