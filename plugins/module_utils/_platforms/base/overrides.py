"""Raw values over those that the description gives, and what the platforms' checks of them share."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ..._config.description.cluster import Description
from ..._core.findings import Finding, Id, blocker, warning
from ..._core.named_lists import Merge, MergeProblem, MergeRemark
from ..._core.objects import Object
from ..._core.quantity import amount
from ..._core.tree import dig, leaves
from ..._core.wording import listed
from .read_back import maps

ROOT = "slipway_overrides"
_REPLACE = "To replace the whole list, give it the item {$patch: replace}."


def bad_override(path: tuple[str, ...], reason: str, fix: str) -> Finding:
    return blocker(Id.VALUES_TRAP, ".".join((ROOT, *path)), reason, fix)


def bad_quantity(path: tuple[str, ...], value: object) -> Finding | None:
    try:
        amount(value)
    except ValueError:
        return bad_override(path, "This is not a Kubernetes quantity.", "Write it like 8, 500m or 4Gi.")
    return None


@dataclass(frozen=True)
class Overridden:
    """The values that the settings give, `base`, under the cluster's overrides, or if `of_operator` the operator's."""

    description: Description
    base: Object
    of_operator: bool = False

    @property
    def layer(self) -> Mapping[str, Any]:
        return self.description.operator.overrides if self.of_operator else self.description.overrides

    @property
    def values(self) -> Object:
        return self._merge().maps(self.base, self.layer)

    def check(self, defaults: Collection[str] = ()) -> Iterator[Finding]:
        """The overrides' mistakes. An item in a section of `defaults` deletes from other sections, not from that."""
        merge, root = self._merge(), "slipway_operator.overrides" if self.of_operator else ROOT
        values = merge.maps(self.base, self.layer)
        for remark in merge.remarks:
            if remark.problem is not MergeProblem.NOTHING_TO_DELETE or remark.path[0] not in defaults:
                yield _finding(".".join((root, *remark.path)), remark, merge.by_name)
        yield from _mounts_without_volume(root, self.base, values)

    def _merge(self) -> Merge:
        return Merge(by_name=not self.description.adopted.is_format_1)


def _finding(path: str, remark: MergeRemark, by_name: bool) -> Finding:
    items = listed(remark.items)
    if remark.problem is MergeProblem.BAD_DIRECTIVE:
        reason = "$patch belongs in a list's item, and is 'delete' or 'replace'."
        return blocker(Id.INVALID_VALUE, path, reason, f"Give it with the item's name. {_REPLACE}")
    if remark.problem is MergeProblem.NO_NAME:
        reason = f"This list is merged by '{items}', which an item lacks."
        return blocker(Id.INVALID_VALUE, path, reason, f"Give each item its {items}. {_REPLACE}")
    if remark.problem is MergeProblem.NULL_LIST:
        reason = f"This is empty, which would drop what the settings put there: {items}."
        return blocker(Id.VALUES_TRAP, path, reason, "Remove it. To have no items, write [{$patch: replace}].")
    if remark.problem is MergeProblem.NOTHING_TO_DELETE:
        reason = f"The settings put no item {items} here, so nothing is deleted."
        return warning(Id.OVERRIDE_DELETES_NOTHING, path, reason, "Correct the name, or remove the item.")
    reason = f"This list replaces the one that the settings give, and lacks {items}."
    fix = "Add them, or give it the item {$patch: replace} if that is meant."
    again = "" if by_name else " Lists merge by name once the cluster is adopted again."
    return warning(Id.OVERRIDE_DROPS_ITEMS, path, reason, fix + again)


def _mounts_without_volume(root: str, base: Object, values: Object) -> Iterator[Finding]:
    """Blockers for mounts whose volume is removed. Kubernetes would refuse new pods only after old ones had gone."""
    for path, before in leaves(base):
        if path[-1:] != ("volumes",):
            continue
        staying = {str(each.get("name")) for each in maps(dig(values, *path))}
        gone = {each.get("name") for each in maps(before)} - staying
        pod = dig(values, *path[: -2 if path[-2:-1] == ("podSpec",) else -1])
        mounts = (each for keys, items in leaves(pod) if keys[-1:] == ("volumeMounts",) for each in maps(items))
        if paths := [str(each.get("mountPath")) for each in mounts if str(each.get("name")) in gone]:
            reason = f"This removes the volume that is still mounted at {listed(paths)}, so no pod could be made."
            fix = "Remove the mount too, with $patch: delete."
            yield blocker(Id.VALUES_TRAP, ".".join((root, *path)), reason, fix)
