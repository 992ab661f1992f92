"""The values that Slurm takes for each kind of key. No message quotes a value, as any may be a credential."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches

from .keys import Name, names

_WORDS = {
    "accountingstorageenforce": "associations limits safe qos wckeys nojobs nosteps all 1 2",
    "debugflags": """
        Accrue Agent AuditRPCs AuditTLS>25.05 Backfill BackfillMap BurstBuffer Cgroup ConMgr CPU_Bind CpuFrequency Data
        DB_Archive DB_Assoc DB_Event DB_Job DB_QOS DB_Query DB_Reservation DB_Resource DB_Step DB_TRES DB_Usage DB_WCKey
        DBD_Agent Dependency Elasticsearch Energy Federation FrontEnd<25.05 Gang GLOB_SILENCE Gres Hetjob Interconnect
        JAG JobAccountGather JobComp JobContainer License Metrics>25.11 MPI Namespace>25.11 Net NetRaw Network
        NetworkRaw NO_CONF_HASH NodeFeatures Power PowerSave Priority Profile Protocol Reservation Route Sack Script
        SelectType Steps Switch Task Thread>26.05 Threads>26.05 TLS TraceJobs Trigger Triggers WorkQ WorkQueue""",
    "enforcepartlimits": "ALL ANY NO YES up down true false 1 0",
    "exclusive": "NO NODE USER TOPO NONE",
    "preemptmode": "OFF CANCEL REQUEUE SUSPEND GANG WITHIN PRIORITY>25.05 CLUSTER ON",
    "priorityusageresetperiod": "NONE NOW DAILY WEEKLY MONTHLY QUARTERLY YEARLY",
    "prologflags": "Alloc Contain DeferBatch ForceRequeueOnFail NoHold RunInJob Serial X11",
    "reconfigflags": "KeepNodeStateFuture<25.05 KeepPartInfo KeepPartState KeepPowerSaveSettings",
    "selecttypeparameters": """
        CR_Core CR_Core_Memory CR_CPU CR_CPU_Memory CR_Memory CR_Socket CR_Socket_Memory CR_CORE_DEFAULT_DIST_BLOCK
        CR_LLN CR_NO_DIST_TOPO_BLOCK>26.05 CR_NO_DIST_TOPO>26.11 CR_ONE_TASK_PER_CORE CR_PACK_NODES ENFORCE_BINDING_GRES
        LL_SHARED_GRES MULTIPLE_SHARING_GRES_PJ ONE_TASK_PER_SHARING_GRES""",
    "taskpluginparam": """
        None Sockets Cores Threads Verbose OOMKillStep SlurmdOffSpec SlurmdSpecOverride>25.05 Autobind=None
        Autobind=Sockets Autobind=Cores Autobind=Threads""",
}
# The type of a key's plugins, then their names.
_PLUGINS = {
    "accountingstoragetype": "accounting_storage slurmdbd none",
    "acctgatherenergytype": "acct_gather_energy gpu ibmaem ipmi pm_counters rapl rsmi xcc none",
    "acctgatherfilesystemtype": "acct_gather_filesystem lustre none",
    "acctgatherinterconnecttype": "acct_gather_interconnect ofed sysfs none",
    "acctgatherprofiletype": "acct_gather_profile hdf5 influxdb none",
    "authalttypes": "auth jwt munge slurm none",
    "authtype": "auth munge slurm jwt none",
    "burstbuffertype": "burst_buffer datawarp lua",
    "cgroupplugin": "cgroup v1 v2",
    "clifilterplugins": "cli_filter lua syslog user_defaults none",
    "credtype": "cred munge slurm none",
    "hashplugin": "hash k12 sha3",
    "jobacctgathertype": "jobacct_gather cgroup linux none",
    "jobcomptype": "jobcomp elasticsearch filetxt kafka lua mysql script none",
    "jobcontainertype": "job_container tmpfs linux>25.11 none",
    "jobsubmitplugins": "job_submit all_partitions defaults logging lua partition pbs require_timelimit throttle",
    "mcsplugin": "mcs account group label user none",
    "metricstype": "metrics openmetrics",
    "namespacetype": "namespace linux tmpfs none",
    "nodefeaturesplugins": "node_features helpers knl_generic<25.11",
    "preempttype": "preempt partition_prio qos none",
    "prepplugins": "prep script",
    "prioritytype": "priority basic multifactor",
    "proctracktype": "proctrack cgroup linuxproc pgid",
    "schedulertype": "sched backfill builtin",
    "selecttype": "select cons_tres linear",
    "switchtype": "switch hpe_slingshot nvidia_imex none",
    "taskplugin": "task affinity cgroup none",
    "tlstype": "tls none s2n",
    "topologyplugin": "topology block tree flat>25.05 ring>26.05 torus3d>26.05 3d_torus<25.05 default none",
}
_SUCCESSORS = {"cons_res": "select/cons_tres", "3d_torus": "topology/torus3d from 26.05", "knl_generic": "helpers"}
_SHORT = """acctgatherenergytype authalttypes authtype burstbuffertype clifilterplugins credtype hashplugin
    jobcontainertype jobsubmitplugins namespacetype nodefeaturesplugins prepplugins taskplugin"""
"""Keys whose plugins may be named without their type."""
_SEVERAL = """acctgatherenergytype acctgatherinterconnecttype authalttypes burstbuffertype clifilterplugins
    jobcontainertype jobsubmitplugins namespacetype nodefeaturesplugins prepplugins taskplugin"""

_NO_LIMIT = "(?i:unlimited|infinite)"
_RLIMIT = "(RLIMIT_)?(AS|CORE|CPU|DATA|FSIZE|MEMLOCK|NOFILE|NPROC|RSS|STACK)"
_TRES = r"(?i:cpu|mem|energy|node|billing|pages|vmem|(bb|fs|gres|ic|license)/[^,=]+)"
_WEIGHT = rf"{_TRES}=[-+]?[0-9.]+([eE][-+]?[0-9]+)?(?i:[kmgtp][a-z]*)?"
_FORMS = {
    "boolean": ("(?i:yes|no|true|false|up|down|1|0)", "yes or no"),
    "float": (rf"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?|{_NO_LIMIT}", "a number, with no unit or % sign"),
    "time": (
        rf"-1|{_NO_LIMIT}|([0-9]+-)?[0-9]+(:[0-9]+){{0,2}}|[0-9]+-",
        "minutes, HOURS:MINUTES:SECONDS, DAYS-HOURS:MINUTES:SECONDS or UNLIMITED",
    ),
    "seconds": (r"-1|[0-9]{1,9}([^0-9].*)?|[^-0-9].*", "seconds, or INFINITE"),
    "level": ("[0-9].*|(?i:quiet|fatal|error|info|verbose|debug[2-5]?)", "error, info, verbose, or debug to debug5"),
    "limits": (f"ALL|NONE|{_RLIMIT}(,{_RLIMIT})*", "ALL, NONE, or limits in capitals such as MEMLOCK,NOFILE"),
    "ports": ("[1-9][0-9]*(-[0-9]+)?", "a port, or a range of ports"),
    "paths": ("(?i:none)|/[^,]*(,/[^,]*)*", "absolute paths with commas between them, or none"),
    "licenses": (r"([^:,;|]*(:[0-9]*)?([,;]|$))+", "licences as NAME:COUNT, with commas between them"),
    "tres": (f"{_TRES}(,{_TRES})*", "resources such as gres/gpu or license/NAME, with commas between them"),
    "weights": (f"{_WEIGHT}(,{_WEIGHT})*,?", "weights such as CPU=1.0,Mem=0.25G,GRES/gpu=2.0"),
    "count": ("[0-9]+(?i:[kmgtp](i?b)?)?", "a whole number, which may end in K, M, G, T or P"),
    "sharing": ("(?i:no|exclusive|(yes|force)(:.*)?)", "NO, EXCLUSIVE, YES, YES:COUNT, FORCE or FORCE:COUNT"),
    "partition state": ("(?i:up|down|drain|inactive).*", "UP, DOWN, DRAIN or INACTIVE"),
    "partition resources": ("(?i:cr_core|cr_socket).*", "CR_Core, CR_Core_Memory, CR_Socket or CR_Socket_Memory"),
    "node state": (
        "(?i:unknown|down|idle|allocated|error|mixed|future|cloud|drain.*|fail.*)",
        "UNKNOWN, IDLE, DOWN, DRAIN, FAIL, FUTURE or CLOUD",
    ),
}
_BITS = {"uint16": 16, "uint32": 32, "uint64": 64}
_HOURS = {"months": 731, "days": 24, "hours": 1}


@dataclass(frozen=True)
class ValueProblem:
    """Why a value is refused, and what to write. Another build of Slurm may take one that `depends_on_build`."""

    reason: str
    fix: str
    depends_on_build: bool = False


@dataclass(frozen=True)
class Age:
    """How long slurmdbd keeps a kind of record."""

    count: int
    unit: str

    @property
    def hours(self) -> int:
        return self.count * _HOURS[self.unit]

    def __str__(self) -> str:
        return f"{self.count}{self.unit}"


def age(value: str) -> Age | None:
    """A purge time. slurmdbd keeps the count in 16 bits, so it would read a larger one as a far shorter time."""
    if not (found := re.fullmatch("([0-9]{1,9})([a-z]*)", value.lower())) or int(found[1]) > 0xFFFF:
        return None
    return next((Age(int(found[1]), unit) for unit in _HOURS if unit.startswith(found[2])), None)


def number(value: str, bits: int = 32) -> int | None:
    """A number as Slurm reads it: 0x is hexadecimal, a leading 0 octal, and above 16 bits a last K is 1,024."""
    largest: int = 2**bits - 1
    if re.fullmatch(_NO_LIMIT, value):
        return largest
    if not (found := re.fullmatch(r"\+?(?:(0x[0-9a-f]{1,20})|(0[0-7]{0,25})|([1-9][0-9]{0,20}))(k?)", value.lower())):
        return None
    read = int(found[1], 16) if found[1] else int(found[2], 8) if found[2] else int(found[3])
    read *= 1024 if found[4] else 1
    return None if read > largest or (found[4] and bits == 16) else read


def words(value: str) -> list[str]:
    """The words of a list, in lower case."""
    return [word for word in value.lower().split(",") if word]


def is_yes(value: str) -> bool:
    return value.lower() in ("yes", "true", "up", "1")


def nearest(word: str, known: Iterable[Name]) -> str | None:
    spelling = {each.name.lower(): each.name for each in known}
    return next((spelling[each] for each in get_close_matches(word.lower()[:80], spelling, n=1, cutoff=0.75)), None)


def problem(key: Name, value: str, release: str) -> ValueProblem | None:
    if key.kind in _BITS:
        if number(value, _BITS[key.kind]) is not None:
            return None
        return _not(key, f"a whole number from 0 to {2 ** _BITS[key.kind] - 1:,}, with no unit")
    if key.kind in _FORMS:
        pattern, form = _FORMS[key.kind]
        return None if re.fullmatch(pattern, value) else _not(key, form)
    if key.kind == "age":
        return None if age(value) else _not(key, "up to 65,535 hours, days or months, such as 12months")
    if key.kind in ("word", "words", "unchecked words"):
        return _word_problem(key, [value.lower()] if key.kind == "word" else words(value), release)
    return _plugin_problem(key, value, release) if key.kind == "plugin" else None


def _not(key: Name, form: str) -> ValueProblem:
    return ValueProblem(f"Slurm cannot read the value of {key.name}.", f"Write {form}.")


def _word_problem(key: Name, given: list[str], release: str) -> ValueProblem | None:
    table = names(_WORDS[key.name.lower()])
    known = {word: each for word, each in table.items() if each.is_in(release)}
    if (bad := next((word for word in given if word not in known), None)) is None:
        return None
    if bad in table:
        return ValueProblem(f"Slurm {release} has no {table[bad].name} in {key.name}.", "Remove that word.", True)
    close = nearest(bad, known.values())
    fix = f"The nearest is {close}." if close else f"Choose from {', '.join(each.name for each in known.values())}."
    return ValueProblem(f"{key.name} has a word that Slurm {release} does not know.", fix, True)


def _plugin_problem(key: Name, value: str, release: str) -> ValueProblem | None:
    lower = key.name.lower()
    kind, _, marked = _PLUGINS[lower].partition(" ")
    known = {name: each for name, each in names(marked).items() if each.is_in(release)}
    taken = {f"{kind}/{name}" for name in known}
    taken |= {"none"}.intersection(known) if kind != "preempt" and (kind != "tls" or release == "24.11") else set()
    if lower in _SHORT.split():
        taken |= set(known)
    if kind in ("job_container", "namespace"):
        taken |= {f"{other}/{name}" for other in ("job_container", "namespace") for name in known if release >= "25.11"}
    taken |= {"autodetect", "disabled"} if kind == "cgroup" else set()
    given = filter(None, value.split(",")) if lower in _SEVERAL.split() else [value]
    if (bad := next((each for each in given if each not in taken), None)) is None:
        return None
    if successor := _SUCCESSORS.get(short := bad.rpartition("/")[2]):
        return ValueProblem(f"Slurm {release} has no plugin {kind}/{short}.", f"Its successor is {successor}.")
    close = nearest(short, known.values())
    choice = ", ".join(f"{kind}/{name}" for name in known)
    fix = f"The nearest is {kind}/{close}." if close else f"Choose from {choice}."
    return ValueProblem(f"{key.name} names a plugin that does not come with Slurm {release}.", fix, True)
