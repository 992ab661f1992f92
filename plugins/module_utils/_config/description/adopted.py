"""The `adopted` section: how a cluster that something else installed differs from what slipway would install."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..._core.objects import Object
from ..._core.version import Version
from ..schema.containers import RAW, ListOf, Section
from ..schema.core import setting
from ..schema.scalars import OBJECT_NAME, RELEASE, TEXT, Count


@dataclass(frozen=True, kw_only=True)
class ValueDifferences:
    left_out: Mapping[str, Any] = setting(
        RAW, "Values that the cluster runs without. Each is left out while the description gives that very value.", {}
    )
    instead: Mapping[str, Any] = setting(RAW, "What the cluster has in the place of a value that is left out.", {})

    def applied(self, values: Object) -> Object:
        return _departed(values, self.left_out, self.instead)


def _departed(values: Object, left_out: Mapping[str, Any], instead: Any) -> Object:
    kept, instead = dict(values), instead if isinstance(instead, Mapping) else {}
    for key in (key for key in left_out if key in values):
        value, entry = values[key], left_out[key]
        if value and isinstance(value, Mapping) and isinstance(entry, Mapping):
            kept[key] = _departed(dict(value), entry, instead.get(key))
            if not kept[key]:
                del kept[key]
        elif value == entry and key in instead:
            kept[key] = instead[key]
        elif value == entry:
            del kept[key]
    return kept


@dataclass(frozen=True, kw_only=True)
class Adopted:
    version: Version | None = setting(RELEASE, "The release that ran when the cluster was adopted.", None)
    format: int = setting(
        Count(1, 2), "Under 1, each list in the overrides replaces ours, and the defaults for GPUs are left out.", 1
    )
    values: ValueDifferences = setting(
        Section(ValueDifferences), "How its values depart from ours.", ValueDifferences()
    )
    operator_values: ValueDifferences = setting(
        Section(ValueDifferences), "The same for the operator's.", ValueDifferences()
    )
    secrets: tuple[str, ...] = setting(
        ListOf(OBJECT_NAME), "Secrets that its release made. They are taken out of it, so that they outlive it.", ()
    )
    slurm_keys: tuple[str, ...] = setting(
        ListOf(TEXT), "Findings about Slurm keys that the cluster ran with, as `id:key`. They stop nothing.", ()
    )
    parent_application: str | None = setting(
        OBJECT_NAME,
        "The Argo CD Application that writes the cluster's own. It is removed, and what it made stays.",
        None,
    )

    @property
    def is_format_1(self) -> bool:
        """Whether the cluster was adopted, and in the first format."""
        return self.version is not None and self.format == 1
