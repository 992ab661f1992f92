"""Settings that Slurm can read one by one, and that stop a daemon all the same."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from ..hostlist import HostLists
from .syntax import Place
from .values import is_yes, number, words

DEFAULTS = {
    "firstjobid": "1",
    "maxarraysize": "1001",
    "maxjobcount": "10000",
    "maxjobid": "67043328",
    "selecttype": "select/cons_tres",
}
"""Slurm's own, of the keys that a rule or a cost reads."""
QOS_CHECKED_FROM = "25.11"
"""From this release slurmctld stops at a partition's unknown QoS, also where it enforces nothing."""
_CONSUMABLE = {"cr_socket", "cr_socket_memory", "cr_core", "cr_core_memory", "cr_memory", "cr_cpu", "cr_cpu_memory"}
_BUILT_IN_TRES = {"cpu", "mem", "energy", "node", "billing", "fs/disk", "vmem", "pages"}
_CONTAINING = {"contain", "x11", "runinjob"}
_MODES = {"off", "cluster", "cancel", "requeue", "on", "suspend"}


@dataclass(frozen=True)
class Rule:
    """A rule between keys. `broken` takes their values in lower case, and an empty one for a key that is not set."""

    keys: str
    broken: Callable[..., object]
    reason: str
    fix: str
    since: str = ""

    def is_broken(self, values: Mapping[str, str]) -> bool:
        return bool(self.broken(*(values.get(key, DEFAULTS.get(key, "")).lower() for key in self.keys.lower().split())))


def _count(value: str, among: set[str]) -> int:
    return sum(word in among for word in words(value))


def _is_on(value: str) -> bool:
    return bool(value) and "none" not in value


def _range(key: str, least: int, most: int = 2**32) -> Rule:
    bounds = f"{least:,} or more" if most == 2**32 else f"{least:,} to {most:,}"
    return Rule(
        key, lambda it: it and not least <= (number(it) or 0) <= most, f"{key} is out of range.", f"Write {bounds}."
    )


def _exclusive(key: str, one: str, other: str) -> Rule:
    reason = f"{key} has both {one} and {other}."
    return Rule(key, lambda it: one.lower() in it and other.lower() in it, reason, "Keep one of the two.")


def _at_most(name: str, most: int) -> Rule:
    def broken(value: str) -> bool:
        return any(int(each) > most for each in re.findall(f"{name}=([0-9]{{1,10}})", value)[:1])

    return Rule("SchedulerParameters", broken, f"{name} is too large.", f"Write up to {most}.")


def _is_zero(time: str) -> bool:
    return bool(re.fullmatch("[0:]+(-[0:]*)?", time))


def _miscounted(count: str, file: str, files: str, name: str) -> bool:
    try:
        devices = len(HostLists()(file or files))
    except ValueError:
        return False
    return bool(count and devices) and name not in ("mps", "shard") and count != str(devices)


def _weighs_untracked(weights: str, tres: str, storage: str) -> bool:
    """Whether a weight is for an untracked TRES. With no AccountingStorageTRES of ours, the platform may set one."""
    tracked = {*_BUILT_IN_TRES, *words(tres)}
    tracked |= {"gres/gpumem", "gres/gpuutil"} if "gres/gpu" in tracked else set()
    return bool(tres or not _is_on(storage)) and any(each.partition("=")[0] not in tracked for each in words(weights))


def _weights(key: str) -> Rule:
    return Rule(
        f"{key} AccountingStorageTRES AccountingStorageType",
        _weighs_untracked,
        f"{key} names a resource that AccountingStorageTRES lacks.",
        "Add it there, which needs accounting. Slurm also takes one that its database has from earlier settings.",
    )


_NEEDS_DATABASE = "Remove it, or set slipway_database.backend."
_NO_ADDRESSES = Rule(
    "CommunicationParameters",
    lambda it: "disableipv4" in it and "enableipv6" not in it,
    "DisableIPv4 without EnableIPv6 leaves no way to communicate.",
    "Add EnableIPv6, or remove DisableIPv4.",
)
_SLURM = (
    *(_range(key, 1) for key in ("FirstJobId", "MaxJobCount", "MaxStepCount")),
    _range("MaxDBDMsgs", 10_000),
    _range("MaxNodeCount", 0, 65_536),
    _range("PropagatePrioProcess", 0, 2),
    _exclusive("JobAcctGatherParams", "UsePSS", "NoShared"),
    _exclusive("LaunchParameters", "enable_nss_slurm", "disable_send_gids"),
    _exclusive("TaskPluginParam", "SlurmdOffSpec", "SlurmdSpecOverride"),
    _exclusive("SelectTypeParameters", "CR_CPU", "CR_ONE_TASK_PER_CORE"),
    _at_most("max_script_size", 512 * 1024 * 1024),
    _at_most("max_submit_line_size", 2 * 1024 * 1024),
    _NO_ADDRESSES,
    Rule(
        "PreemptMode",
        lambda it: _count(it, _MODES) > 1 or ("gang" in words(it) and _count(it, {"within", "priority"})),
        "PreemptMode has words that exclude each other.",
        "Keep one of OFF, CANCEL, REQUEUE and SUSPEND, and do not put GANG with WITHIN or PRIORITY.",
    ),
    Rule(
        "AccountingStorageTRES AccountingStorageType",
        lambda tres, storage: set(words(tres)) - _BUILT_IN_TRES and not _is_on(storage),
        "AccountingStorageTRES needs accounting.",
        _NEEDS_DATABASE,
    ),
    Rule(
        "FastSchedule",
        lambda it: it and number(it) != 1,
        "FastSchedule has been removed.",
        "Remove it. For what 2 did, write SlurmdParameters=config_overrides.",
    ),
    Rule(
        "FirstJobId MaxJobId",
        lambda first, last: (number(first) or 0) > min(number(last) or 0, 0x03FFFFFF),
        "FirstJobId is above MaxJobId.",
        "Lower FirstJobId.",
    ),
    Rule(
        "SelectType MaxNodeCount",
        lambda select, most: most and "cons_tres" not in select,
        "Nodes that register themselves need MaxNodeCount, which only select/cons_tres allows.",
        "Write SelectType=select/cons_tres. For whole nodes, give the partition OverSubscribe=EXCLUSIVE.",
    ),
    Rule(
        "SelectTypeParameters",
        lambda it: _count(it, _CONSUMABLE) > 1,
        "SelectTypeParameters names more than one consumable resource.",
        "Keep one, such as CR_Core_Memory.",
    ),
    Rule(
        "SelectTypeParameters SelectType",
        lambda it, select: it and "cons_tres" in select and not _count(it, _CONSUMABLE - {"cr_memory"}),
        "select/cons_tres needs CPUs, cores or sockets as its consumable resource.",
        "Add one, such as CR_Core_Memory.",
    ),
    Rule(
        "PreemptMode",
        lambda it: words(it) in (["suspend"], ["on"]),
        "PreemptMode=SUSPEND needs GANG.",
        "Write SUSPEND,GANG.",
    ),
    Rule(
        "PreemptMode PreemptType",
        lambda mode, kind: not _is_on(kind) and set(words(mode)) - {"off", "cluster", "gang"},
        "PreemptMode asks for preemption, and there is no PreemptType.",
        "Set PreemptType to preempt/qos or preempt/partition_prio.",
    ),
    Rule(
        "PreemptType PreemptMode",
        lambda kind, mode: _is_on(kind) and not _count(mode, _MODES - {"off", "cluster"}),
        "PreemptType needs a PreemptMode other than OFF, which is the default.",
        "Set PreemptMode to CANCEL, REQUEUE or SUSPEND,GANG.",
    ),
    Rule(
        "PrologFlags",
        lambda it: "nohold" in words(it) and _count(it, _CONTAINING),
        "PrologFlags has NoHold with Contain, X11 or RunInJob.",
        "Remove NoHold, or the others.",
    ),
    Rule(
        "PrologFlags ProctrackType",
        lambda flags, tracker: "x11" in words(flags) and tracker == "proctrack/linuxproc",
        "X11 does not work with proctrack/linuxproc.",
        "Use proctrack/cgroup.",
    ),
    *(
        Rule(
            f"{key} PrologFlags",
            lambda kind, flags: _is_on(kind) and not _count(flags, _CONTAINING),
            f"{key} needs Contain in PrologFlags.",
            "Add it.",
        )
        for key in ("NamespaceType", "JobContainerType")
    ),
    Rule(
        "TaskPlugin TaskPluginParam",
        lambda plugins, it: _count(it, {"oomkillstep", "slurmdspecoverride"}) and "cgroup" not in plugins,
        "OOMKillStep and SlurmdSpecOverride in TaskPluginParam need task/cgroup.",
        'Add task/cgroup to TaskPlugin, or set TaskPluginParam without them; "" drops it.',
    ),
    Rule(
        "TaskPluginParam",
        lambda it: _count(it, {"none", "sockets", "cores", "threads"}) > 1 or it.count("autobind=") > 1,
        "TaskPluginParam names more than one unit to bind to.",
        "Keep one.",
    ),
    Rule(
        "MCSParameters MCSPlugin",
        lambda given, plugin: given and not plugin,
        "MCSParameters needs an MCSPlugin.",
        "Set one.",
    ),
    Rule(
        "MCSPlugin MCSParameters",
        lambda plugin, given: plugin == "mcs/group" and not given,
        "mcs/group needs MCSParameters.",
        "List the groups there.",
    ),
    Rule(
        "PriorityDecayHalfLife PriorityUsageResetPeriod",
        lambda half_life, period: _is_zero(half_life) and not period,
        "With PriorityDecayHalfLife=0, usage would grow for ever.",
        "Set PriorityUsageResetPeriod, or a half-life.",
    ),
    Rule(
        "PriorityCalcPeriod",
        lambda it: _is_zero(it) or it in ("-1", "infinite", "unlimited"),
        "PriorityCalcPeriod is out of range.",
        "Write a time of one minute or more.",
    ),
    Rule(
        "SlurmSchedLogLevel SlurmSchedLogFile",
        lambda level, file: number(level) and not file,
        "SlurmSchedLogLevel needs SlurmSchedLogFile.",
        "Set the file, or the level to 0.",
    ),
    Rule(
        "SlurmctldParameters PrologFlags",
        lambda given, flags: "enable_stepmgr" in given and not _count(flags, _CONTAINING),
        "enable_stepmgr needs Contain in PrologFlags.",
        "Add Contain, or set SlurmctldParameters without enable_stepmgr.",
    ),
    Rule(
        "JobAcctGatherParams TaskPlugin ConstrainRAMSpace ConstrainSwapSpace",
        lambda given, plugins, *limits: (
            "overmemorykill" in words(given) and "cgroup" in plugins and any(map(is_yes, limits))
        ),
        "Both OverMemoryKill and cgroup.conf would enforce memory limits.",
        "Remove OverMemoryKill.",
    ),
)
_PARTITION = tuple(
    Rule(
        f"{key} AccountingStorageType",
        lambda qos, storage: qos not in ("", "all") and not _is_on(storage),
        f"{key} names a QoS, and without accounting there is none.",
        _NEEDS_DATABASE,
        QOS_CHECKED_FROM,
    )
    for key in ("QOS", "AllowQos", "DenyQos")
)
_GRES = (
    Rule("Count File Files Name", _miscounted, "Count is not the number of files.", "Remove Count."),
    Rule(
        "MultipleFiles File Files",
        lambda several, *files: several and any(files),
        "A line has both File and MultipleFiles.",
        "Keep one of the two.",
    ),
    Rule(
        "MultipleFiles",
        lambda it: it and not re.search(r"[,\[]", it),
        "MultipleFiles names only one file.",
        "Write File.",
    ),
    Rule(
        "Flags",
        lambda it: "no_gpu_env" in it and re.search("(nvidia|amd|intel)_gpu_env|opencl_env", it),
        "Flags has no_gpu_env with a flag that sets variables.",
        "Keep one of the two.",
    ),
)
RULES = {
    Place.SLURM: _SLURM,
    Place.PARTITION: (*_PARTITION, _weights("TRESBillingWeights")),
    Place.NODE: (_weights("TRESWeights"),),
    Place.SLURMDBD: (_NO_ADDRESSES,),
    Place.GRES: _GRES,
}
