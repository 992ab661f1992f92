"""Slurm's configuration as SUNK builds it from a chart's values or a SunkCluster's spec."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ..._config.description.cluster import Description
from ..._core.objects import Object
from ..._core.tree import dig
from ..._core.version import slurm_release
from ..._slurm.conf.syntax import Configuration, ConfSetting, Place
from ..base.conf_sources import Sources, supplied
from ..base.read_back import entries
from . import versions

_OWN_KEYS = frozenset(("sunknodedashboardurl", "sunkjobdashboardurl", "slurmjobskipids"))
# Of the published defaults, those that a check or a cost depends on.
_DEFAULTS = """SelectType=select/cons_tres SwitchType=switch/none GresTypes=gpu
    AccountingStorageType=accounting_storage/slurmdbd"""
_DEFAULTS_8 = """MaxNodeCount=3072 ProctrackType=proctrack/cgroup PrologFlags=Alloc,Serial SlurmSchedLogFile=/dev/null
    SlurmSchedLogLevel=1 TaskPlugin=task/cgroup,task/affinity TaskPluginParam=SlurmdSpecOverride
    TopologyPlugin=topology/tree StateSaveLocation=/var/spool/slurmctld/save"""
_PURGES = """PurgeEventAfter=1month PurgeResvAfter=1month PurgeStepAfter=1month PurgeSuspendAfter=1month
    PurgeJobAfter=12month PurgeTXNAfter=12month PurgeUsageAfter=24month"""


def configuration(description: Description, values: Object) -> Configuration:
    sources, since_8 = Sources(description, values, _written), description.version >= (8, 0)
    nodes = {key: each for key, each in entries(dig(values, "compute", "nodes")).items() if each is not None}
    settings = [
        *_kept(supplied(Place.SLURM, f"{_DEFAULTS} {_DEFAULTS_8 if since_8 else ''}"), values.get("slurmConfig")),
        *_kept(supplied(Place.SLURMDBD, _PURGES), dig(values, "accounting", "config")),
        *sources.of_map(Place.SLURM, "slurmConfig"),
        *sources.of_map(Place.CGROUP, "slurmConfig", "cgroupConfig"),
        *sources.of_map(Place.SLURMDBD, "accounting", "config"),
        *(each for key in nodes for each in _either(sources, Place.NODE, "compute", "nodes", key, "config", line=key)),
        *_partitions(sources, since_8),
    ]
    if description.version >= (8, 1) and dig(values, "slurmConfig", "namespaceConfig", "enabled", default=True):
        settings = [_contained(each) for each in settings]
    build = values.get("slurmVersion") or versions.slurm_build(description.version, description.images.slurm_version)
    workers = [each for each in nodes.values() if dig(each, "enabled")]
    return Configuration(
        settings,
        _releases(build, values.get("controller"), *workers),
        _releases(build, values.get("accounting")),
        complete=since_8,
        exact=False,
        own_keys=_OWN_KEYS,
        has_gpus=any(group.gpus for group in description.workers),
    )


def _written(value: Any) -> str:
    if isinstance(value, list):
        return ",".join(map(_written, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "" if value is None else str(value)


def _kept(defaults: list[ConfSetting], given: Any) -> Iterator[ConfSetting]:
    """The defaults that stay: an empty value drops one."""
    dropped = {str(key).lower() for key, value in entries(given).items() if not _written(value)}
    return (each for each in defaults if each.key.lower() not in dropped)


def _either(sources: Sources, place: Place, *source: str, line: str) -> Iterator[ConfSetting]:
    yield from sources.of_map(place, *source, line=line)
    yield from sources.of_text(place, *source, line=line)


def _partitions(sources: Sources, since_8: bool) -> Iterator[ConfSetting]:
    if since_8:
        for name, entry in entries(sources.values.get("partitions")).items():
            if dig(entry, "enabled", default=True):
                yield from sources.of_map(Place.PARTITION, "partitions", name, "config", line=name)
        return
    for name in entries(dig(sources.values, "compute", "partitions")):
        yield from sources.of_text(Place.PARTITION, "compute", "partitions", name, line=name)
    yield from _either(sources, Place.PARTITION, "compute", "partitionBaseConfig", line="DEFAULT")
    yield from _either(sources, Place.PARTITION, "compute", "autoPartition", "config", line="auto")


def _contained(setting: ConfSetting) -> ConfSetting:
    """The setting with Contain, which the operator adds for the jobs' namespaces unless there is NoHold."""
    adds = setting.key.lower() == "prologflags" and "nohold" not in setting.value.lower()
    return replace(setting, value=f"{setting.value},Contain") if adds else setting


def _releases(build: str, *daemons: Any) -> frozenset[str]:
    tags = (dig(each, "image", "tag") for each in daemons)
    return frozenset(filter(None, (slurm_release(f":{tag}") or slurm_release(f":{build}") for tag in tags)))
