"""A release's values, spelt as this collection spells them wherever the chart renders both the same."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..._core.objects import Object
from ..._core.tree import dig, merge, pruned
from ..._core.version import image_values
from ..._kubernetes.comparison import without_nulls
from ..base.read_back import entries, pairs
from .identity import REVISION

_SETS = {"nodesets": "nodesetDefaults", "loginsets": "loginsetDefaults", "partitions": ""}
_OURS = "slipway.slurm/"
_CONTAINERS = ("slurmctld", "reconfigure", "logfile", "slurmrestd", "slurmdbd", "slurmd", "login", "initconf")


@dataclass(frozen=True)
class NormalForm:
    """Normalised values. `defaults` has an entry for each set, and `given` only enabled sets, with no stamps."""

    given: Object
    defaults: Object
    stamps: Object

    @property
    def effective(self) -> Object:
        merged: Object = without_nulls(merge(self.defaults, self.given))
        return merged


def normal_form(values: Mapping[str, Any], chart: Mapping[str, Any]) -> NormalForm:
    given = {key: value for key, value in values.items() if key not in _SETS.values()}
    defaults = {key: value for key, value in chart.items() if key not in _SETS.values()}
    for section, shared in _SETS.items():
        given[section], defaults[section] = {}, {}
        for key, own in {**{key: {} for key in entries(chart.get(section))}, **entries(values.get(section))}.items():
            default = entries(dig(chart, section, key, default=chart.get(shared)))
            entry = merge(entries(values.get(shared)), entries(own))
            defaults[section][key] = default
            if own is not None and merge(default, entry).get("enabled"):
                given[section][key] = _part(entry, default, "config" if section == "partitions" else "extraConf", " ")
            elif dig(chart, section, key, "enabled"):
                given[section][key] = {"enabled": False}
            elif not dig(chart, section, key):
                del defaults[section][key]
    if not dig(merge(defaults, given), "accounting", "enabled"):
        given.pop("accounting", None)
    for section in given.keys() & {"controller", "accounting", "restapi"}:
        given[section] = _part(entries(given[section]), entries(defaults.get(section)), "extraConf", "\n")
    return NormalForm(_without_stamps(given), defaults, _stamps(given))


def _part(entry: Object, default: Object, text_key: str, separator: str) -> Object:
    part = _without_idle_nulls(entry, default)
    for name in part.keys() & _CONTAINERS:
        if image := _image(dig(part, name, "image"), dig(default, name, "image")):
            part[name] = {**part[name], "image": image}
    conf = {key: as_rendered(value) for key, value in entries(part.pop(f"{text_key}Map", None)).items()}
    if text := part.get(text_key):
        # The text hides the map. It can become one only in the chart's order: any other would restart the daemon.
        conf = pairs(str(text).split(separator))
        if dig(default, f"{text_key}Map") or separator.join(map("=".join, sorted(conf.items()))) != text:
            return part
        del part[text_key]
    conf = {key: value for key, value in conf.items() if value or dig(default, f"{text_key}Map", key)}
    return {**part, f"{text_key}Map": conf} if conf else part


def _without_idle_nulls(tree: Object, default: Any) -> Object:
    return {
        key: _without_idle_nulls(value, dig(default, key)) if isinstance(value, dict) else value
        for key, value in tree.items()
        if value is not None or dig(default, key) is not None
    }


def _image(given: Any, default: Any) -> Object | None:
    if isinstance(given, str) and ":" in given.rpartition("/")[2]:
        return image_values(given)
    if digest := dig(given, "digest"):
        return image_values(f"{given.get('repository') or dig(default, 'repository')}@{digest}")
    return None


def as_rendered(value: Any) -> str:
    """A value as Helm prints it. Every number is a float there, which gets an exponent from a million on."""
    if isinstance(value, list):
        return ",".join(as_rendered(item) if item else str(item).lower() for item in value)
    if not value or isinstance(value, bool):
        return "true" if value else ""
    if isinstance(value, int | float) and abs(value) >= 1e6:
        digits, _, exponent = f"{value:.15e}".partition("e")
        return f"{digits.rstrip('0').rstrip('.')}e{exponent}"
    return str(value)


def _stamps(tree: Object) -> Object:
    """The stamps in the values. The count of SSSD's changes is not among them: it is read from what runs."""
    below = {key: _stamps(value) for key, value in tree.items() if isinstance(value, dict)}
    own = {key: value for key, value in tree.items() if key.startswith(_OURS) and key != REVISION}
    return pruned({**below, **own})


def _without_stamps(tree: Object) -> Object:
    kept = {key: _without_stamps(value) if isinstance(value, dict) else value for key, value in tree.items()}
    return {key: value for key, value in kept.items() if not key.startswith(_OURS) and (value or not tree[key])}
