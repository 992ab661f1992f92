"""The keys of Slurm's files in each release, and the kind of value that each takes.

`Name>25.05` exists from that release on, and `Name<25.11` only before it. The same marks serve for words in values.
"""

import re
from dataclasses import dataclass
from functools import cache

from .syntax import Place

RELEASES = ("24.11", "25.05", "25.11", "26.05", "26.11")

_KEYS = {
    Place.SLURM: {
        "text": """
            AccountingStorageBackupHost AccountingStorageExternalHost AccountingStorageHost
            AccountingStorageParameters AccountingStoragePass AccountingStorageUser AccountingStoreFlags
            AcctGatherInfinibandType AuthAltParameters AuthInfo BackupAddr BackupController BcastParameters
            BurstBufferParameters CertgenParameters>25.05 CertgenType>25.05 CertmgrParameters CertmgrType
            CliFilterParameters>25.11 ClusterName CommunicationParameters ControlAddr ControlMachine CpuFreqDef
            CpuFreqGovernors CryptoType DataParserParameters DefRuntimePlugin>26.11 DefSegmentSize>26.11
            DependencyParameters DownNodes Epilog EpilogSlurmctld FederationParameters GpuFreqDef GresTypes
            HealthCheckNodeState HealthCheckProgram HttpParserType>25.11 InteractiveStepOptions
            JobAcctGatherFrequency JobAcctGatherParams JobCompHost JobCompLoc JobCompParams JobCompPass
            JobCompPassScript>25.11 JobCompUser LaunchParameters LaunchType LicenseParameters>26.05 LogTimeFormat
            MailDomain MailProg MCSParameters MetricsAuthUsers>26.05 MetricsParameters>26.05 MpiDefault MpiParams
            NodeName NodeSet PartitionName PluginDir PlugStackConfig PowerAction>26.05 PreemptParameters
            PrEpParameters PriorityFlags PriorityParameters PrioritySiteFactorParameters PrioritySiteFactorPlugin
            PriorityWeightTRES PrivateData Prolog PrologSlurmctld RebootProgram RelayIODefaultEnabled>26.11
            RelayIOParameters>26.11 RelayIOPlugin>26.11 RequeueExit RequeueExitHold ResumeFailProgram ResumeProgram
            ResvEpilog ResvProlog RoutePlugin SbcastParameters SchedulerParameters ScronParameters
            SerializerParameters>26.11 SerializerPlugins>26.11 SlurmctldAddr SlurmctldHost
            SlurmctldHttpAuthParameters>26.05 SlurmctldLogFile SlurmctldParameters SlurmctldPidFile
            SlurmctldPrimaryOffProg SlurmctldPrimaryOnProg SlurmdHttpAuthParameters>26.05 SlurmdLogFile
            SlurmdParameters SlurmdPidFile SlurmdSpoolDir SlurmdUser SlurmrestdHttpAuthParameters>26.11
            SlurmrestdParameters>26.11 SlurmSchedLogFile SlurmstepdParameters>26.11 SlurmUser SrunEpilog
            SrunPortRange SrunProlog StateSaveLocation SuspendExcNodes SuspendExcParts SuspendExcStates
            SuspendProgram SwitchParameters TaskEpilog TaskProlog TLSParameters TmpFS TopologyParam
            UnkillableStepProgram UrlParserType>25.11 X11Parameters""",
        "uint16": """
            AccountingStoragePort AcctGatherNodeFreq BatchStartTimeout CompleteWait EioTimeout EpilogTimeout>25.05
            FairShareDampeningFactor FastSchedule GetEnvTimeout GroupUpdateForce GroupUpdateTime HealthCheckInterval
            HealthCheckTimeout>26.05 InactiveLimit JobFileAppend JobRequeue KillOnBadExit KillWait MaxTasksPerNode
            MessageTimeout OverTimeLimit PrologEpilogTimeout PrologTimeout>25.05 PropagatePrioProcess ResumeRate
            ResumeTimeout ResvOverRun ReturnToService SchedulerTimeSlice SlurmctldTimeout SlurmdTimeout
            SlurmSchedLogLevel SuspendRate SuspendTimeout TCPTimeout TreeWidth UnkillableStepTimeout VSizeFactor
            WaitTime""",
        "uint32": """
            EpilogMsgTime FirstJobId JobCompPort KeepAliveTime MaxArraySize MaxBatchRequeue MaxDBDMsgs MaxJobCount
            MaxJobId MaxNodeCount MaxStepCount MinJobAge PriorityWeightAge PriorityWeightAssoc
            PriorityWeightFairshare PriorityWeightJobSize PriorityWeightPartition PriorityWeightQOS SlurmdPort""",
        "uint64": "DefCPUPerGPU DefMemPerCPU DefMemPerGPU DefMemPerNode MaxMemPerCPU MaxMemPerNode",
        "boolean": "AllowSpecResourcesUsage DisableRootJobs PriorityFavorSmall TrackWCKey UsePAM",
        "time": "PreemptExemptTime PriorityCalcPeriod PriorityDecayHalfLife PriorityMaxAge",
        "level": "SlurmctldDebug SlurmctldSyslogDebug SlurmdDebug SlurmdSyslogDebug",
        "limits": "PropagateResourceLimits PropagateResourceLimitsExcept",
        "seconds": "SuspendTime",
        "ports": "SlurmctldPort",
        "paths": "BcastExclude",
        "licenses": "Licenses",
        "tres": "AccountingStorageTRES",
        "word": "EnforcePartLimits PriorityUsageResetPeriod",
        "words": "AccountingStorageEnforce DebugFlags PreemptMode PrologFlags SelectTypeParameters TaskPluginParam",
        "unchecked words": "ReconfigFlags",
        "plugin": """
            AccountingStorageType AcctGatherEnergyType AcctGatherFilesystemType AcctGatherInterconnectType
            AcctGatherProfileType AuthAltTypes AuthType BurstBufferType CliFilterPlugins CredType HashPlugin
            JobAcctGatherType JobCompType JobContainerType JobSubmitPlugins MCSPlugin MetricsType>25.11
            NamespaceType>25.11 NodeFeaturesPlugins PreemptType PrEpPlugins PriorityType ProctrackType SchedulerType
            SelectType SwitchType TaskPlugin TLSType TopologyPlugin""",
        "ignored": """
            CoreSpecPlugin ExtSensorsFreq ExtSensorsType JobCredentialPrivateKey JobCredentialPublicCertificate
            PowerParameters PowerPlugin""",
    },
    Place.NODE: {
        "text": """
            BcastAddr CpuBind CPUSpecList Feature Features Gres GresConf>25.11 HRES>26.11 MaxDrainedTres>26.11
            NodeAddr NodeHostname Parameters>25.11 Port Reason Topology>25.05""",
        "uint16": """
            Boards CoreSpecCount CoresPerSocket CPUs Procs RestrictedCoresPerGPU Sockets SocketsPerBoard
            ThreadsPerCore""",
        "uint32": "TmpDisk Weight",
        "uint64": "MemSpecLimit RealMemory",
        "seconds": "SuspendTime>26.05",
        "node state": "State",
        "weights": "TRESWeights",
    },
    Place.PARTITION: {
        "text": """
            AllocNodes AllowAccounts AllowGroups AllowQos Alternate CpuBind DenyAccounts DenyQos Nodes OverTimeLimit
            QOS Topology>25.05""",
        "uint16": "Priority PriorityJobFactor PriorityTier ResumeTimeout SuspendTimeout",
        "uint32": "GraceTime MaxCPUsPerNode MaxCPUsPerSocket MaxNodes MinNodes",
        "uint64": "DefCPUPerGPU DefMemPerCPU DefMemPerGPU DefMemPerNode MaxMemPerCPU MaxMemPerNode",
        "boolean": "Default DisableRootJobs ExclusiveTopo ExclusiveUser Hidden LLN PowerDownOnIdle ReqResv RootOnly",
        "time": "DefaultTime MaxTime",
        "seconds": "SuspendTime",
        "sharing": "OverSubscribe Shared",
        "partition state": "State",
        "weights": "TRESBillingWeights",
        "partition resources": "SelectTypeParameters",
        "word": "Exclusive>26.05",
        "unchecked words": "PreemptMode",
    },
    Place.NODE_SET: {"text": "Feature Nodes"},
    Place.DOWN_NODES: {"text": "Reason State"},
    Place.POWER_ACTION: {"text": "Location Program"},
    Place.SLURMDBD: {
        "text": """
            ArchiveDir ArchiveScript AuthAltParameters AuthInfo CommunicationParameters DbdAddr DbdBackupHost
            DbdHost DefaultQOS HttpAuthParameters>26.11 LogFile LogTimeFormat MaxQueryTimeRange Parameters PidFile
            PluginDir PrivateData SerializerParameters>26.11 SerializerPlugins>26.11 SlurmUser StorageBackupHost
            StorageHost StorageLoc StorageParameters StoragePass StoragePassScript>25.11 StorageType StorageUser
            TLSParameters""",
        "uint16": "CommitDelay DbdPort MessageTimeout StoragePort TCPTimeout",
        "uint32": """
            JobPurge MaxPurgeLimit>25.11 PurgeEventMonths PurgeJobMonths PurgeStepMonths PurgeSuspendMonths
            PurgeTXNMonths PurgeUsageMonths StepPurge""",
        "boolean": """
            AllowNoDefAcct AllResourcesAbsolute ArchiveEvents ArchiveJobEnv>26.05 ArchiveJobs ArchiveJobScript>26.05
            ArchiveResvs ArchiveSteps ArchiveSuspend ArchiveTXN ArchiveUsage DisableArchiveCommands>25.11
            DisableCoordDBD DisableRollups>26.05 TrackSlurmctldDown TrackWCKey""",
        "age": """
            PurgeEventAfter PurgeJobAfter PurgeJobEnvAfter>26.05 PurgeJobScriptAfter>26.05 PurgeResvAfter
            PurgeStepAfter PurgeSuspendAfter PurgeTXNAfter PurgeUsageAfter""",
        "level": "DebugLevel DebugLevelSyslog",
        "words": "DebugFlags",
        "plugin": "AuthAltTypes AuthType HashPlugin TLSType",
    },
    Place.CGROUP: {
        "text": "CgroupMountpoint CgroupSlice>25.11 EnableExtraControllers>25.05",
        "uint64": "MemorySwappiness MinRAMSpace SystemdTimeout",
        "float": "AllowedRAMSpace AllowedSwapSpace MaxRAMPercent MaxSwapPercent MemoryLimitThreshold",
        "boolean": """
            CgroupJobIdPaths>26.05 ConstrainCores ConstrainDeviceMemory>26.11 ConstrainDevices ConstrainRAMSpace
            ConstrainSwapSpace EnableControllers IgnoreSystemd IgnoreSystemdOnFailure MemoryLimitEnforcement
            SignalChildrenProcesses""",
        "plugin": "CgroupPlugin",
        "ignored": "AllowedDevicesFile CgroupAutomount",
    },
    Place.GRES: {
        "text": "AutoDetect Cores CPUs File Files Flags Link Links MultipleFiles Name NodeName Type",
        "count": "Count",
    },
}

REMOVED = {
    "accountingstorageloc": "Remove it.",
    "accountingstorejobcomment": "Write AccountingStoreFlags=job_comment.",
    "cgroupreleaseagentdir": "Remove it; nothing takes its place.",
    "frontendname": "Remove it; nothing takes its place.",
    "sallocdefaultcommand": "Write LaunchParameters=use_interactive_step.",
    "cachegroups": "Remove it.",
    "checkpointtype": "Remove it.",
    "jobcheckpointdir": "Remove it.",
    "memlimitenforce": "Write JobAcctGatherParams=OverMemoryKill, or ConstrainRAMSpace=yes in cgroup.conf.",
    "schedulerport": "Remove it.",
    "taskaffinity": "Add task/affinity to TaskPlugin in slurm.conf.",
    "constrainkmemspace": "Remove it.",
}
"""What to do about a key that Slurm once had, by its name in lower case."""
IGNORED_FROM = {"accountingstorageuser": "25.11", "getenvtimeout": "25.05"}
"""Keys that only earlier releases use."""


@dataclass(frozen=True)
class Name:
    """A key, or a word of a value, and the releases that have it."""

    name: str
    kind: str = ""
    since: str = ""
    until: str = ""

    def is_in(self, release: str) -> bool:
        return self.since <= release and (not self.until or release < self.until)


def names(marked: str, kind: str = "") -> dict[str, Name]:
    """The entries of a table's text, by lower-case name."""
    found = re.findall(r"([^\s<>]+)(?:>([0-9.]+))?(?:<([0-9.]+))?", marked)
    return {name.lower(): Name(name, kind, since, until) for name, since, until in found}


@cache
def keys_of(place: Place) -> dict[str, Name]:
    return {key: name for kind, marked in _KEYS[place].items() for key, name in names(marked, kind).items()}
