"""Slurm's settings in a chart's values or a spec, each traced to where the user wrote it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ..._config.description.cluster import Description
from ..._core.objects import Object
from ..._core.tree import dig
from ..._slurm.conf.syntax import ConfSetting, Place, parse
from ..._slurm.state import conf_value

_SECTIONS = {
    Place.SLURM: "slipway_slurm_conf",
    Place.SLURMDBD: "slipway_database.conf",
    Place.CGROUP: "slipway_cgroup_conf",
    Place.GRES: "slipway_nodes",
}


@dataclass(frozen=True)
class Sources:
    """Reads settings out of values. `written` gives a value's text as the platform writes it, or an empty one."""

    description: Description
    values: Object
    written: Callable[[Any], str]
    defaults: Mapping[str, str] = field(default_factory=dict)
    """For a section of named entries, the section that has their defaults."""

    def of_map(self, place: Place, *source: str, line: str = "") -> Iterator[ConfSetting]:
        """One setting or more for each entry, since a value ends at its first space."""
        entries = dig(self.values, *source)
        for key, value in entries.items() if isinstance(entries, Mapping) else ():
            if not isinstance(value, Mapping) and (text := self.written(value)):
                at = (*source, key)
                path = self._overridden(at) or f"{self._section(place, line)}.{key}"
                yield from parse(f"{key}={text}", ConfSetting(place, path=path, source=at, line=line))

    def of_text(self, place: Place, *source: str, line: str = "") -> Iterator[ConfSetting]:
        text = dig(self.values, *source)
        own = self._overridden(source)
        for each in parse(text if isinstance(text, str) else "", ConfSetting(place, source=source, line=line)):
            section = self._section(place, line)
            path = own or (f"{section}.{each.key}" if each.key and place is not Place.GRES else section)
            yield replace(each, path=path)

    def _overridden(self, source: tuple[str, ...]) -> str:
        layers = {
            "overrides": self.description.overrides,
            "adopted.values.instead": self.description.adopted.values.instead,
        }
        places = [source, *([(self.defaults[source[0]], *source[2:])] if source[0] in self.defaults else [])]
        given = ((name, *at) for at in places for name, layer in layers.items() if dig(layer, *at) is not None)
        return next((f"slipway_{'.'.join(map(str, each))}" for each in given), "")

    def _section(self, place: Place, line: str) -> str:
        if place in _SECTIONS:
            return _SECTIONS[place]
        section = "nodes" if place is Place.NODE else "partitions"
        names = [each.name for each in getattr(self.description, section)]
        return f"slipway_{section}[{names.index(line)}].conf" if line in names else f"slipway_{section}"


def supplied(place: Place, text: str) -> list[ConfSetting]:
    """The settings that a platform writes itself, from `Key=value` words."""
    return list(parse("\n".join(text.split()), ConfSetting(place)))


def cluster_name(description: Description) -> str:
    return conf_value(description.slurm_conf, "ClusterName") or description.name
