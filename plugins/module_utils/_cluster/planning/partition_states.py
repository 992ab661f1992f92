"""Partitions' states across a restart of slurmctld.

With `ReconfigFlags=KeepPartState`, our default, slurmctld takes a partition's state from its saved state and ignores
slurm.conf. So a state that was set by hand survives, and one that the description changes must be set by command.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial

from ..._clients.slurm import SlurmError
from ..._core.findings import Finding, Id, hazard
from ..._core.objects import Ref
from ..._core.plan import Action, Change, Impact, Plan
from ..._core.wording import listed_as
from ..._platforms import registry
from ..._slurm.conf.syntax import Configuration, Place
from ..context import Cluster
from .conf_costs import installed_configuration

_UP = "up"


def plan_described_states(cluster: Cluster) -> Plan:
    """Sets each state that differs from the one last applied. Run it before the values go out, so a rerun finds it."""
    applied, wanted = installed_configuration(cluster), registry.configuration(cluster.description)
    if not applied or not (moved := _moved(cluster, applied, wanted)):
        return Plan()
    try:
        now = cluster.slurm.partition_states()
    except SlurmError:  # review_reopening stops a run that needs the answer.
        return Plan()
    changes, calls = [], []
    for name, (old, new) in moved.items():
        # A partition that an admin closed further than the description did is theirs to open.
        if name in now and now[name] != new and (new != _UP or now[name] == old):
            ref = Ref("slurm", "SlurmPartition", name, cluster.description.namespace)
            detail = f"sets its state from {now[name]} to {new}"
            changes.append(Change(Action.UPDATE, ref, impact=Impact.NONE, detail=detail))
            calls.append(partial(cluster.slurm.set_partition_state, name, new))
    return Plan(tuple(changes), calls=tuple(calls))


def review_reopening(cluster: Cluster, changes: Sequence[Change], applies_values: bool = True) -> Iterator[Finding]:
    """Hazards for partitions that these changes would leave in another state than the admin means."""
    if not changes or not (applied := installed_configuration(cluster)):
        return
    wanted = registry.configuration(cluster.description) if applies_values else applied
    if _keeps_states(wanted):
        yield from _unsettable(cluster, _moved(cluster, applied, wanted))
    elif applied.settings != wanted.settings or any(each.impact is not Impact.NONE for each in changes):
        with suppress(SlurmError):  # This change may be the one that brings slurmctld back.
            states = cluster.slurm.partition_states()
            configured = _configured(applied, cluster.desired.partitions)
            if closed := [name for name, state in configured.items() if states.get(name, _UP) not in (_UP, state)]:
                reason = f"A restart of slurmctld would open the {listed_as(closed, 'partition')}, closed by hand."
                fix = (
                    "Run create with KeepPartState in slipway_slurm_conf.ReconfigFlags. That is the default, unless"
                    " you set the key or slipway_adopted leaves it out."
                )
                yield hazard(Id.PARTITION_REOPENS, "slipway_slurm_conf.ReconfigFlags", reason, fix)


def _unsettable(cluster: Cluster, moved: Mapping[str, object]) -> Iterator[Finding]:
    try:
        if moved:
            cluster.slurm.partition_states()
    except SlurmError as error:
        reason = f"The state of the {listed_as(list(moved), 'partition')} cannot be set, as {error.why}."
        yield hazard(Id.SLURM_SILENT, "slipway_partitions", reason, "Bring slurmctld back first, with the old state.")


def _keeps_states(configuration: Configuration) -> bool:
    return "keeppart" in configuration.values(Place.SLURM).get("reconfigflags", "").lower()


def _configured(configuration: Configuration, partitions: Iterable[str]) -> dict[str, str]:
    """Each partition's state in slurm.conf. One with no line of its own is generated from the entry `auto`."""
    lines = [each for each in configuration.settings if each.place is Place.PARTITION]
    named = {each.line for each in lines}
    states = {each.line: each.value.lower() for each in lines if each.key.lower() == "state"}
    return {name: states.get(name if name in named else "auto") or states.get("DEFAULT", _UP) for name in partitions}


def _moved(cluster: Cluster, applied: Configuration, wanted: Configuration) -> dict[str, tuple[str, str]]:
    """The old and the new state of each partition that stays and whose configured state changes."""
    staying = set(cluster.desired.partitions).intersection(cluster.installed.partitions if cluster.installed else ())
    old, new = _configured(applied, staying), _configured(wanted, staying)
    return {name: (old[name], new[name]) for name in sorted(staying) if old[name] != new[name]}
