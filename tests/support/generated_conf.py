"""Seeded configurations, about half of them wrong. Values come from pools that do not know which ones are right."""

import random

from ansible_collections.slipway.slurm.plugins.module_utils._slurm.conf.keys import keys_of
from ansible_collections.slipway.slurm.plugins.module_utils._slurm.conf.syntax import LINES, Place

# What these may be depends on the host's files, users or peers, or they are what makes the test's daemons start.
_OF_THE_HOST = """
    AccountingStorageExternalHost AccountingStorageType AcctGatherInfinibandType AcctGatherProfileType ArchiveDir
    ArchiveScript AuthAltTypes AuthType BackupAddr BackupController BcastAddr CertgenType CertmgrType ControlAddr
    ControlMachine CredType CryptoType DbdAddr DbdBackupHost DbdHost GresConf HttpParserType
    JobCompPassScript LogFile NodeAddr NodeHostname PidFile PluginDir PlugStackConfig Port SlurmctldAddr SlurmctldHost
    SlurmctldLogFile SlurmctldPidFile SlurmdLogFile SlurmdPidFile SlurmdSpoolDir SlurmdUser SlurmUser StateSaveLocation
    StoragePassScript StorageType Topology UrlParserType PrioritySiteFactorPlugin SlurmdPort NodeFeaturesPlugins
    SlurmctldHttpAuthParameters SlurmdHttpAuthParameters
"""
_NUMBERS = "1 2 5 30 64 100 300 1000 20000 20000 010 0x20 +7 0 08 65535 65536 70000 4294967296 2k -1 1.5 1e+06 10s yes"
_TIMES = "5 30 90:00 1:00:00 2-0 7-00:00:00 1-12:30 UNLIMITED infinite -1 0 1h 1:2:3:4 1:00-2 :30 1.5 soon"
_BY_KIND = {
    **dict.fromkeys(("uint16", "uint32", "uint64"), f"{_NUMBERS} 3 10 60 120 600 12000 UNLIMITED"),
    "boolean": "yes no YES No true false 1 0 up down on off 2 y",
    "float": "0 50 99.5 100 1e2 .5 UNLIMITED 80% half",
    "time": _TIMES,
    "seconds": "0 300 INFINITE NONE -1 -5 5m 99999999999",
    "level": "info debug debug2 DEBUG5 verbose error quiet 3 9 debug6 warn",
    "limits": "ALL NONE MEMLOCK MEMLOCK,NOFILE RLIMIT_CORE STACK,AS memlock none FILES",
    "ports": "6817 7002 6820-6822 0 port 6817,6818",
    "paths": "none /lib /lib,/usr/lib lib /lib,usr",
    "licenses": "matlab:4 a:1,b:2 solo a:x a:1:2",
    "tres": "gres/gpu gres/gpu,license/a gres/gpu:h100 cpu,mem fs/disk gpu gres disk",
    "weights": "CPU=1.0,Mem=0.25G cpu=1 Node=.5,Mem=1GB, CPU=1,GRES/gpu=2 GPU=2 CPU CPU=one CPU=2x fs/disk=1e-3",
    "count": "4 4 4 1K many 4x",
    "age": "1 12month 12months 30days 720hours 6M 2d 1year 2weeks never -1 1.5months",
    "sharing": "NO YES YES:2 force:4 FORCE EXCLUSIVE OFF true",
    "partition state": "UP down DRAIN INACTIVE OPEN yes",
    "partition resources": "CR_Core CR_Core_Memory CR_Socket CR_CPU",
    "node state": "UNKNOWN idle DOWN DRAIN FUTURE ready UP",
    "ignored": "1 yes",
}
_BY_KEY = {
    "AccountingStorageEnforce": "nojobs nosteps nojobs,nosteps limit none",
    "AcctGatherEnergyType": "acct_gather_energy/none none acct_gather_energy/rapl rapl acct_gather_energy/rpl",
    "AcctGatherFilesystemType": "acct_gather_filesystem/none acct_gather_filesystem/lustre acct_gather_filesystem/nfs",
    "AcctGatherInterconnectType": "acct_gather_interconnect/none acct_gather_interconnect/ib",
    "AutoDetect": "off nvidia cuda",
    "BurstBufferType": "burst_buffer/generic lustre",
    "CgroupPlugin": "disabled disabled cgroup/v3",
    "CliFilterPlugins": "none syslog cli_filter/syslog",
    "CommunicationParameters": "block_null_hash DisableIPv4 keepalivetime=60 misspelt",
    "CPUSpecList": "0",
    "Cores": "0",
    "DebugFlags": "Backfill gres,Steps NO_CONF_HASH AuditTLS FrontEnd Metrics WorkQ Thread DB_Job Backfil all",
    "EnforcePartLimits": "ALL any NO yes on ANY,ALL",
    "Exclusive": "NO NODE user TOPO YES",
    "Flags": "nvidia_gpu_env no_gpu_env no_gpu_env,nvidia_gpu_env",
    "Gres": "gpu:0",
    "GresTypes": "gpu gpu,mps gpu,fpga",
    "HashPlugin": "hash/k12 hash/sha3 k12 hash/md5",
    "JobAcctGatherFrequency": "30 task=15",
    "JobAcctGatherParams": "UsePSS NoShared UsePSS,NoShared OverMemoryKill",
    "JobAcctGatherType": "jobacct_gather/linux jobacct_gather/none none linux jobacct_gather/aix",
    "JobCompType": "jobcomp/none none filetxt jobcomp/text",
    "JobContainerType": "job_container/none job_container/cncu",
    "JobSubmitPlugins": "all_partitions job_submit/logging require_timelimit,throttle mine",
    "LaunchParameters": "use_interactive_step enable_nss_slurm enable_nss_slurm,disable_send_gids",
    "LaunchType": "launch/slurm",
    "MCSParameters": "enforced,select ondemand",
    "MCSPlugin": "mcs/none mcs/user mcs/account mcs/label user mcs/uid",
    "MetricsType": "metrics/openmetrics openmetrics metrics/prometheus",
    "MpiDefault": "none pmi2",
    "NamespaceType": "namespace/none namespace/pid",
    "Nodes": "ALL n0",
    "PreemptMode": "OFF OFF REQUEUE CANCEL SUSPEND SUSPEND,GANG GANG REQUEUE,WITHIN CANCEL,REQUEUE GANG,WITHIN NO"
    " REQUEUE,PRIORITY",
    "PreemptType": "preempt/none preempt/qos preempt/partition_prio qos preempt/job_prio",
    "PrEpPlugins": "prep/script script prep/lua",
    "PriorityType": "priority/basic priority/multifactor basic priority/fair",
    "PriorityUsageResetPeriod": "NONE daily MONTHLY hourly 7",
    "ProctrackType": "proctrack/pgid proctrack/linuxproc linuxproc proctrack/cray",
    "PrologFlags": "Alloc Contain Alloc,Serial NoHold NoHold,Contain X11 RunInJob DeferBatch Contains",
    "ReconfigFlags": "KeepPartState keeppartinfo,KeepPartState KeepNodeStateFuture KeepPart",
    "SchedulerParameters": "bf_continue defer,max_rpc_cnt=150 max_script_size=999999999 max_submit_line_size=3000000",
    "SchedulerType": "sched/backfill sched/builtin backfill sched/wiki",
    "SelectType": "select/cons_tres select/cons_tres cons_tres select/cons_res select/linear",
    "SelectTypeParameters": "CR_Core CR_CPU_Memory cr_core_memory,CR_LLN CR_Core,CR_CPU CR_Memory CR_LLN CR_Cores"
    " CR_CPU,CR_ONE_TASK_PER_CORE CR_Core,CR_NO_DIST_TOPO_BLOCK",
    "SlurmctldParameters": "enable_configless enable_stepmgr idle_on_node_suspend",
    "SlurmSchedLogFile": "/dev/null",
    "SwitchType": "switch/none none switch/generic",
    "TaskPlugin": "task/none task/affinity affinity task/cray",
    "TaskPluginParam": "Cores Verbose Threads,Verbose Cores,Threads autobind=cores autobind=all OOMKillStep Sched"
    " SlurmdOffSpec SlurmdSpecOverride",
    "TLSType": "tls/none none tls/openssl",
    "TopologyPlugin": "topology/default topology/none topology/flat topology/mesh",
    "PriorityWeightTRES": "CPU=1000",
    "SuspendExcNodes": "n0",
}
_TOGETHER = (
    "PreemptType PreemptMode",
    "MCSPlugin MCSParameters",
    "FirstJobId MaxJobId",
    "PriorityDecayHalfLife PriorityUsageResetPeriod",
    "SlurmctldParameters PrologFlags",
    "PrologFlags ProctrackType",
    "TaskPlugin TaskPluginParam",
    "SlurmSchedLogLevel SlurmSchedLogFile",
    "SelectType SelectTypeParameters",
)
_GONE = "CgroupReleaseAgentDir SallocDefaultCommand AccountingStoreJobComment AccountingStorageLoc TaskAffinity Include"
_FILES = {
    Place.SLURM: ("slurm.conf", "", ["slurmctld", "slurmd"]),
    Place.PARTITION: ("slurm.conf", "PartitionName=p Nodes=n0", ["slurmctld"]),
    Place.NODE: ("slurm.conf", "NodeName=n1 NodeAddr=127.0.0.1", ["slurmctld"]),
    Place.SLURMDBD: ("slurmdbd.conf", "", ["slurmdbd"]),
    Place.CGROUP: ("cgroup.conf", "", ["slurmd"]),
    Place.GRES: ("gres.conf", "Name=gpu File=/dev/gpu[0-3]", ["gres"]),
}
_SKIPPED = {each.lower() for each in _OF_THE_HOST.split()} | set(LINES)


def cases(count, seed=0):
    """Each is the text to add to a file, by its name, and the daemons that read it."""
    chance = random.Random(seed)
    return [_case(chance) for _ in range(count)]


def _case(chance):
    place = chance.choices(list(_FILES), (55, 14, 7, 14, 6, 4))[0]
    file, start, daemons = _FILES[place]
    keys = [key for lower, key in keys_of(place).items() if lower not in _SKIPPED]
    if place is Place.GRES:
        keys = [key for key in keys if key.name in ("AutoDetect", "Cores", "Count", "Flags", "MultipleFiles", "Type")]
    chosen = chance.sample(keys, chance.choice((1, 1, 2)))
    if place is Place.SLURM and chance.random() < 0.2:
        chosen = [keys_of(place)[each.lower()] for each in chance.choice(_TOGETHER).split()]
    pairs = [_pair(chance, key) for key in chosen]
    if start:
        return {file: f"{start} {' '.join(pairs)}\n"}, daemons
    return {
        file: chance.choice(("\n", "\n", "\n", "\n\n  ", " ", "\r\n", " \\\n ", " # a comment\n")).join(pairs) + "\n"
    }, daemons


def _pair(chance, key):
    pool = _BY_KIND.get(key.kind) if key.kind not in ("text", "word", "words", "plugin") else _BY_KEY.get(key.name)
    name, value = key.name, chance.choice((pool or "/bin/true").split())
    if chance.random() < 0.12:
        at = chance.randrange(len(name))
        foreign = [each.name for each in keys_of(chance.choice(list(_FILES))).values() if each.kind.startswith("uint")]
        others = (name[:at] + name[at + 1 :], f"{name}x", chance.choice(_GONE.split()), chance.choice(foreign or ["X"]))
        name, value = chance.choice(others), "1"
    forms = ("{}={}", '{}="{}"', "{} = {}", "{}={} extra", "{}=")
    form = chance.choices(forms, (85, 6, 5, 2, 2))[0]
    return form.format(chance.choice((name, name, name.lower(), name.upper())), value)
