"""The configuration files that each operator version writes."""

import re

from sandbox.standin import builder
from sandbox.standin.api import CONFIG_MAP
from sandbox.standin.slinky.resource import ACCOUNTING, NODE_SET, Resource

SCRIPT_FIELDS = {
    "prologScriptRefs": "Prolog=",
    "epilogScriptRefs": "Epilog=",
    "prologSlurmctldScriptRefs": "PrologSlurmctld=/etc/slurm/",
    "epilogSlurmctldScriptRefs": "EpilogSlurmctld=/etc/slurm/",
}
STATE_FOLDER = "/var/spool/slurmctld"

_AUTH = (
    "SlurmUser=slurm",
    "AuthType=auth/slurm",
    "AuthAltTypes=auth/jwt",
    "AuthAltParameters=jwt_key=/etc/slurm/jwt.key",
    "AuthInfo=use_client_ids",
)
_DROPPED_IN_1_2 = (
    "ReturnToService=2",
    "GresTypes=gpu",
    "LogTimeFormat=iso8601,format_stderr",
    "CommunicationParameters=block_null_hash",
    "SelectTypeParameters=CR_Core_Memory",
    "SlurmctldParameters=enable_configless,enable_stepmgr",
    "ProctrackType=proctrack/cgroup",
    "PrologFlags=Contain",
    "TaskPlugin=task/affinity,task/cgroup",
)


def slurm_name(node_set: Resource) -> str:
    """The name of a NodeSet and of its feature in Slurm."""
    return str(node_set.field("template.spec.hostname", "")).strip("-") or node_set.name


def files_of(controller: Resource, field: str) -> list[str]:
    maps = (
        controller.kube.need(CONFIG_MAP, controller.namespace, each["name"]) for each in controller.field(field, [])
    )
    return sorted(name for each in maps for name in each.get("data", {}))


def controller_files(controller: Resource) -> dict[str, str]:
    """The operator's own files, less those that the user supplies."""
    files = {"slurm.conf": _slurm_conf(controller), "cgroup.conf": "CgroupPlugin=cgroup/v2\nIgnoreSystemd=yes\n"}
    if not controller.since_1_2:
        files["gres.conf"] = "AutoDetect=nvidia\n"
    supplied = files_of(controller, "configFileRefs")
    return {name: text for name, text in files.items() if name not in supplied}


def _slurm_conf(controller: Resource) -> str:
    cluster = controller.field("clusterName") or f"{controller.namespace}_{controller.name}"
    extra = controller.field("extraConf", "")
    lines = [
        f"ClusterName={cluster}",
        f"SlurmctldHost={controller.workload}-0({controller.host})",
        f"SlurmctldPort={builder.SLURMCTLD_PORT}",
        f"SlurmdPort={builder.SLURMD_PORT}",
        f"StateSaveLocation={STATE_FOLDER}/{cluster}",
        "MaxNodeCount=1024",
        "CredType=cred/slurm",
        *_AUTH,
        *(() if controller.since_1_2 else _DROPPED_IN_1_2),
        *_accounting(controller),
        *(start + name for field, start in SCRIPT_FIELDS.items() for name in files_of(controller, field)),
    ]
    for node_set in controller.users(NODE_SET):
        name = slurm_name(node_set)
        lines.append(f"NodeSet={name} Feature={name}")
        if node_set.field("partition.enabled"):
            lines.append(f"PartitionName={name} Nodes={name} {node_set.field('partition.config', '')}")
    lines.append(extra)
    if controller.since_1_2:
        given = re.findall(r"(?im)^SlurmctldParameters=(\S+)", extra)[-1:]
        lines.append("SlurmctldParameters=" + ",".join(["enable_configless", "reconfig_on_restart", *given]))
    return "\n".join(lines) + "\n"


def _accounting(controller: Resource) -> list[str]:
    if not controller.field("accountingRef.name"):
        return ["AccountingStorageType=accounting_storage/none"]
    accounting = controller.follow(ACCOUNTING, "accountingRef")
    dropped = ["AccountingStorageTRES=gres/gpu", "JobAcctGatherType=jobacct_gather/cgroup"]
    return [
        "AccountingStorageType=accounting_storage/slurmdbd",
        f"AccountingStorageHost={accounting.field('externalConfig.host', accounting.workload)}",
        f"AccountingStoragePort={builder.SLURMDBD_PORT}",
        *([] if controller.since_1_2 else dropped),
    ]


def slurmdbd_conf(accounting: Resource) -> str:
    storage = accounting.field("storageConfig")
    secret = storage["passwordKeyRef"]
    lines = (
        f"DbdHost={accounting.workload}-0",
        f"DbdPort={builder.SLURMDBD_PORT}",
        *_AUTH,
        "StorageType=accounting_storage/mysql",
        f"StorageHost={storage['host']}",
        f"StoragePort={storage.get('port', 3306)}",
        f"StorageUser={storage['username']}",
        f"StorageLoc={storage.get('database', 'slurm_acct_db')}",
        # Unquoted, as in the original, so a password with a space or a hash sign breaks.
        f"StoragePass={accounting.kube.secret(accounting.namespace, secret['name'], secret['key']).decode()}",
        accounting.field("extraConf", ""),
    )
    return "\n".join(lines) + "\n"


def sshd_config(extra: str) -> str:
    return f"Include /etc/ssh/sshd_config.d/*.conf\nUsePAM yes\nSubsystem sftp internal-sftp\n{extra}\n"
