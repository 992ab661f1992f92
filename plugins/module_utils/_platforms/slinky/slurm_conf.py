"""slurm.conf, cgroup.conf and gres.conf.

Operator 1.1 supplied settings that 1.2 does not. They are written out for both, so that a cluster behaves the same
before and after its operator moves.
"""

from ..._config.description.cluster import Description
from ..._slurm.state import conf_value, over_defaults
from ..base import job_completion
from ..base.partitions import state_defaults
from . import gpus

OPERATORS_OWN = frozenset(
    key.lower()
    for keys in (
        "StateSaveLocation SlurmctldHost SlurmUser AuthType CredType AccountingStorageType AccountingStorageHost",
        "StorageType StorageHost StoragePort StorageLoc StorageUser",
    )
    for key in keys.split()
)
"""Of slurm.conf and slurmdbd.conf, in lower case."""
CUT_OFF = "The operator sets this, and another value would cut Slurm off from its state, keys or records."

_ALWAYS = {
    "ReturnToService": "2",
    "SelectTypeParameters": "CR_Core_Memory",
    "CommunicationParameters": "block_null_hash",
    "LogTimeFormat": "iso8601,format_stderr",
}
_WITH_CGROUPS = {
    "ProctrackType": "proctrack/cgroup",
    "TaskPlugin": "task/affinity,task/cgroup",
    "PrologFlags": "Contain",
    "SlurmctldParameters": "enable_stepmgr",
}
_WITHOUT_CGROUPS = {"ProctrackType": "proctrack/linuxproc", "TaskPlugin": "task/affinity"}
_OPERATOR_NODE_LIMIT = 1024


def cgroup_conf(description: Description) -> dict[str, str]:
    confining = {"ConstrainDevices": "yes"} if _confines(description) else {}
    return over_defaults({"CgroupPlugin": "cgroup/v2", "IgnoreSystemd": "yes", **confining}, description.cgroup_conf)


def _confines(description: Description) -> bool:
    """Whether jobs are confined to their GPUs. Slurm denies only devices that it knows as GRES."""
    cgroups = conf_value(description.cgroup_conf, "CgroupPlugin") != "disabled"
    return cgroups and gpus.present(description) and not description.adopted.is_format_1


def slurm_conf(description: Description) -> dict[str, str]:
    cgroups = cgroup_conf(description)["CgroupPlugin"] != "disabled"
    defaults = {**state_defaults(description), **_ALWAYS, **(_WITH_CGROUPS if cgroups else _WITHOUT_CGROUPS)}
    defaults.update(job_completion.conf(description))
    flags = over_defaults(defaults, description.slurm_conf).get("PrologFlags", "")
    if not {"contain", "x11", "runinjob"}.intersection(flags.lower().split(",")):
        defaults.pop("SlurmctldParameters", None)  # slurmctld does not start with enable_stepmgr and no Contain.
    # Lists that the user's value adds to. Operator 1.1 would lose enable_configless to a value of ours.
    needed = {"SlurmctldParameters": "enable_configless", "GresTypes": "gpu"}
    if description.database.backend not in (None, "none"):
        defaults["JobAcctGatherType"] = "jobacct_gather/cgroup" if cgroups else "jobacct_gather/linux"
        needed["AccountingStorageTRES"] = "gres/gpu"
    if (nodes := sum(group.count for group in description.workers)) > _OPERATOR_NODE_LIMIT:
        defaults["MaxNodeCount"] = str(min(1 << (nodes - 1).bit_length(), 65533))
    conf = over_defaults({**dict.fromkeys(needed, ""), **defaults}, description.slurm_conf)
    for key, word in needed.items():
        conf[key] = ",".join(dict.fromkeys(filter(None, [word, *conf[key].split(",")])))
    return {key: value for key, value in conf.items() if value and key.lower() != "clustername"}


def config_files(description: Description) -> dict[str, str]:
    files = {}
    if description.cgroup_conf or _confines(description):
        files["cgroup.conf"] = "".join(f"{key}={value}\n" for key, value in cgroup_conf(description).items() if value)
    if gres := gpus.gres_conf(description):
        files["gres.conf"] = gres
    return files
