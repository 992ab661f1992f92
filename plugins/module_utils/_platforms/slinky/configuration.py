"""Slurm's configuration as Slinky's chart and operator build it from the values."""

from collections.abc import Iterator, Mapping
from typing import Any

from ..._config.description.cluster import Description
from ..._core.objects import Object
from ..._core.tree import dig, merge
from ..._core.version import slurm_release
from ..._slurm.conf.syntax import INCLUDE, Configuration, ConfSetting, Place
from ..base.conf_sources import Sources, supplied
from ..base.read_back import entries
from . import gpus, names
from .normal_form import as_rendered

_FIXED = {
    Place.SLURM: """SlurmctldPort=6817 SlurmdPort=6818 SlurmdUser=root SlurmdSpoolDir=/var/spool/slurmd
        AuthAltTypes=auth/jwt AccountingStoragePort=6819 SlurmctldLogFile=/var/log/slurm/slurmctld.log
        SlurmSchedLogFile=/var/log/slurm/slurmctld.log SlurmdLogFile=/var/log/slurm/slurmd.log""",
    Place.SLURMDBD: "DbdPort=6819 AuthAltTypes=auth/jwt",
}
_ALWAYS = "MaxNodeCount=1024 AuthType=auth/slurm CredType=cred/slurm"
_BEFORE_1_2 = "SelectTypeParameters=CR_Core_Memory GresTypes=gpu"
_BEFORE_1_2_WITH_CGROUPS = "ProctrackType=proctrack/cgroup PrologFlags=Contain TaskPlugin=task/affinity,task/cgroup"
_BEFORE_1_2_WITHOUT = "ProctrackType=proctrack/linuxproc TaskPlugin=task/affinity"


def configuration(description: Description, values: Object) -> Configuration:
    sets = {key: _enabled(values, f"{key}s") for key in ("nodeset", "loginset", "partition")}
    merged = {**values, **{f"{key}s": each for key, each in sets.items()}}
    sources = Sources(description, merged, as_rendered, {"nodesets": "nodesetDefaults"})
    fixed = [each for place, text in _FIXED.items() for each in supplied(place, text)]
    cgroup = list(sources.of_text(Place.CGROUP, "configFiles", "cgroup.conf"))
    settings = [*fixed, *_operators(description, cgroup), *_given(sources, Place.SLURM, "extraConf", "controller")]
    if dig(values, "accounting", "enabled"):
        settings += supplied(Place.SLURM, "AccountingStorageType=accounting_storage/slurmdbd")
        settings += _given(sources, Place.SLURMDBD, "extraConf", "accounting")
    for name, entry in sets["nodeset"].items():
        settings += _given(sources, Place.NODE, "extraConf", "nodesets", name, line=name)
        if dig(entry, "partition", "enabled"):
            settings += _given(sources, Place.PARTITION, "config", "nodesets", name, "partition", line=name)
    for name in sets["partition"]:
        settings += _given(sources, Place.PARTITION, "config", "partitions", name, line=name)
    settings += [*cgroup, *sources.of_text(Place.GRES, "configFiles", "gres.conf")]
    images = [
        dig(values, "controller", "slurmctld", "image"),
        dig(values, "restapi", "slurmrestd", "image"),
        *(dig(each, "slurmd", "image") for each in sets["nodeset"].values()),
        *(dig(each, "login", "image") for each in sets["loginset"].values()),
    ]
    mounts = dig(values, "accounting", "slurmdbd", "volumeMounts", default=[])
    return Configuration(
        [each for setting in settings for each in _with_included(sources, setting)],
        _releases(description, images),
        _releases(description, [dig(values, "accounting", "slurmdbd", "image")]),
        fixed={(each.place, each.key.lower()): each.value for each in fixed},
        slurmdbd_folders=["/tmp", "/var/tmp", *(str(dig(each, "mountPath")) for each in mounts)],
        has_gpus=gpus.present(description),
    )


def _enabled(values: Object, section: str) -> dict[str, Object]:
    shared = entries(values.get(f"{section.removesuffix('s')}Defaults"))
    whole = {key: merge(shared, entries(own)) for key, own in entries(values.get(section)).items() if own is not None}
    return {key: entry for key, entry in whole.items() if entry.get("enabled", section != "partitions")}


def _operators(description: Description, cgroup: list[ConfSetting]) -> list[ConfSetting]:
    if description.operator_version >= (1, 2):
        return supplied(Place.SLURM, _ALWAYS)
    off = any((each.key.lower(), each.value.lower()) == ("cgroupplugin", "disabled") for each in cgroup)
    return supplied(Place.SLURM, f"{_ALWAYS} {_BEFORE_1_2} {_BEFORE_1_2_WITHOUT if off else _BEFORE_1_2_WITH_CGROUPS}")


def _given(sources: Sources, place: Place, key: str, *section: str, line: str = "") -> Iterator[ConfSetting]:
    """A section's settings. The chart takes the text where there is one, and otherwise the map."""
    if dig(sources.values, *section, key):
        return sources.of_text(place, *section, key, line=line)
    return sources.of_map(place, *section, f"{key}Map", line=line)


def _with_included(sources: Sources, setting: ConfSetting, within: tuple[str, ...] = ()) -> Iterator[ConfSetting]:
    """The setting, or for an Include of one of the chart's `configFiles` that file's settings."""
    name = setting.value.removeprefix("/etc/slurm/")
    mounted = setting.place is not Place.SLURMDBD and dig(sources.values, "configFiles", name)
    if setting.key != INCLUDE or name in within or not mounted:
        yield setting
        return
    for each in sources.of_text(setting.place, "configFiles", name):
        yield from _with_included(sources, each, (*within, name))


def _releases(description: Description, images: list[Any]) -> frozenset[str]:
    """The images' Slurm releases. A tag that names none is taken to have the described one."""
    references = (f":{each.get('tag')}" if isinstance(each, Mapping) else str(each) for each in images)
    usual = slurm_release(f":{names.image(description, None, '')['tag']}")
    return frozenset(filter(None, (slurm_release(each) or usual for each in references)))
