"""The keys that the 8.x charts read, and the types that the rules rely on."""

from collections.abc import Collection, Mapping
from difflib import get_close_matches

from ....._core.findings import Id
from ..editor import ValuesEditor
from ..paths import Path, each, lookup, matches, under
from .tables import CONTROL_PLANE, PROBES

_POD = (
    "affinity tolerations image resources env containers hostAliases volumes volumeMounts securityContext"
    " podSecurityContext serviceAccountName automountServiceAccountToken"
)
_SERVICE = "enabled type externalTrafficPolicy loadBalancerClass additionalPorts annotations labels"
_LOGIN_KINDS = "login.common login.userPods login.groupPods"

# Each section's keys. What lies below a key that is not itself listed as a section is free-form.
SLURM_KEYS = {
    "": "accounting cleanupCompleting clusterName compute controller database imagePullSecrets jwt login munge"
    " nsscache partitions rest scheduler slurmCluster slurmConfig storage syncer nameOverride fullnameOverride",
    "accounting": f"config database image replicas resources securityContext terminationGracePeriodSeconds {PROBES}",
    "accounting.database": "backend storageHost storagePort storageUser storageLoc existingSecret",
    "cleanupCompleting": "enabled intervalSeconds timeoutSeconds deleteInvalidNodes dryRun verbose image resources",
    "compute": "nodes cudaVersion maxUnavailable lowProfileRequests reservedMemory generateTopology initialState"
    " initialStateReason ssh pyxis cacheDropper gpusd s6 prologConfigMap epilogConfigMap managedPrologConfig"
    " managedEpilogConfig plugstackConfig ports umask externalClusterName securityContext labels annotations"
    f" volumes volumeMounts {PROBES}",
    "compute.nodes.*": "enabled replicas definitions staticFeatures dynamicFeatures image env gresGpu skuCpu config"
    " resources realMemory affinity tolerations initialState initialStateReason volumes volumeMounts containers"
    " dnsPolicy dnsConfig partitionConfig createPartition serviceAccountName automountServiceAccountToken labels"
    " annotations",
    "compute.pyxis": "enabled appArmorProfile enrootConfig plugstackOptions podSecurityContext",
    "compute.ssh": "enabled",
    "controller": "replicas image resources securityContext stateVolume etcConfigMap volumes volumeMounts watch"
    " terminationGracePeriodSeconds",
    "controller.stateVolume": "size storageClassName",
    "controller.watch": "enabled interval",
    "database": "mysqlCluster",
    "database.mysqlCluster": "replicas image persistence resources inodeLockFixer config",
    "jwt": "existingSecret",
    "login": "groups common userPods groupPods s6 sshdConfig topologySpreadConstraints sshKeyVolume",
    **dict.fromkeys(_LOGIN_KINDS.split(), "pod service"),
    **dict.fromkeys(each(_LOGIN_KINDS, "pod"), _POD),
    **dict.fromkeys(each(_LOGIN_KINDS, "service"), f"{_SERVICE} individual"),
    "login.sshKeyVolume": "enabled size accessModes storageClassName",
    "munge": "args resources",
    "nsscache": "enabled existingSecret groups sudoGroups fetchInterval defaultShell overrideHomeDirectory image"
    " nsscacheConfig slurmUserProvisioning",
    "partitions.*": "enabled default feature config",
    "rest": f"enabled replicas args containers image resources volumes volumeMounts service {PROBES}",
    "rest.service": f"{_SERVICE} clusterIP externalName",
    "scheduler": "enabled image resources scope config",
    "scheduler.config": "scheduler slurm",
    "scheduler.scope": "type namespaces",
    "slurmCluster": "spec",
    "slurmCluster.spec": "affinity tolerations labels annotations dnsConfig imagePullSecrets priorityClassName"
    " protocolVersion version slurmImage sunkImage",
    "syncer": "image resources config",
    "syncer.config": "hooksAPI slurm syncer",
}

SUNK_KEYS = {
    "": "operator priorityClass moco nvidia-device-plugin imagePullSecrets global nameOverride fullnameOverride",
    "operator": "replicas logLevel maxConcurrentReconciles resources affinity tolerations image priorityClassName"
    " leaderElection config",
    "priorityClass": "enabled value",
}

# "New in 8.0", and the new homes of moved keys: no 7.x file holds these.
ONLY_IN_8 = (
    "slurmCluster",
    "database",
    "partitions",
    "accounting.database",
    "cleanupCompleting.intervalSeconds",
    "rest.service.externalName",
    "syncer.config.hooksAPI",
    "scheduler.config.scheduler.name",
    *under("compute", "cudaVersion lowProfileRequests managedPrologConfig managedEpilogConfig"),
    *under("login", "groups common userPods groupPods"),
    *under("nsscache", "fetchInterval groups defaultShell overrideHomeDirectory"),
)

SECTIONS = (
    *filter(None, SLURM_KEYS),
    *("global", "moco", "mysql", "controlPlane", "slurm-login", "sssdContainer", "directoryService"),
    *("partitions", "slurmConfig", "slurmConfig.cgroupConfig", "slurm-login.directoryCache", "login.service"),
    *under("global", "dnsConfig"),
    *under("moco", "migration mysqlCluster mysqlCluster.auth"),
    *under("accounting", "external externalDB"),
    *under("compute", "nodes partitions autoPartition"),
    *under("nsscache", "nsscacheConfig nsscacheConfig.* slurmUserProvisioning"),
    *each("syncer scheduler", "hooksAPI config.slurm"),
    *("syncer.config.syncer", "syncer.config.hooksAPI", "scheduler.config.scheduler", "slurmCluster.spec.dnsConfig"),
)
_MAPS = (*SECTIONS, *each(f"global compute {CONTROL_PLANE}", "labels annotations"), "global.nodeSelector")
_LISTS = (
    *each("global controller rest login compute login.common.pod", "volumes volumeMounts"),
    *each(f"{CONTROL_PLANE} secretJob login", "tolerations"),
    *("imagePullSecrets", "login.groups", "directoryService.directories", "compute.nodes.*.definitions"),
    *("directoryService.sudoGroups", "slurm-login.directoryCache.selectGroups"),
)
_SWITCHES = (
    *each("moco moco.migration mysql accounting accounting.external accounting.externalDB", "enabled"),
    *each("controlPlane controller syncer scheduler rest login slurm-login sssdContainer nsscache", "enabled"),
    "accounting.useExistingSecret",
)
_TYPES: tuple[tuple[Collection[str], type, str], ...] = (
    (_MAPS, dict, "a map"),
    (_LISTS, list, "a list"),
    # A chart takes the text "false" for true, so there is no telling what the cluster was meant to do.
    (_SWITCHES, bool, "true or false, without quotes"),
)


def check_types(editor: ValuesEditor) -> None:
    for patterns, expected, name in _TYPES:
        for pattern in patterns:
            for path in matches(editor.tree, pattern):
                if not isinstance(editor.get(path), expected | None):
                    editor.refuse(Id.WRONG_TYPE, path, f"It must be {name}.", f"Make it {name}, or delete it.")


def drop_empty_sections(editor: ValuesEditor) -> None:
    """Drops headings with nothing under them, whose null would delete the 8.x defaults."""
    for pattern in SECTIONS:
        for path in matches(editor.tree, pattern):
            # A null node entry or partition switches off one that the chart defines.
            if not editor.get(path) and pattern not in ("compute.nodes.*", "partitions.*"):
                editor.remove(path, "Empty.")


def report_unknown(editor: ValuesEditor, known: Mapping[str, str], reported: Collection[Path] = ()) -> None:
    """Reports unknown keys, and keeps them: the reference may be incomplete, and anchors often live there."""
    covered = {path[:length] for path in reported for length in range(1, len(path) + 1)}
    for pattern, listed in known.items():
        names = listed.split()
        for section in matches(editor.tree, pattern):
            content = lookup(editor.tree, section)
            for name in content if isinstance(content, dict) else ():
                if name in names or (*section, name) in covered:
                    continue
                nearest = get_close_matches(name, names, n=1, cutoff=0.75)
                editor.warn(
                    Id.UNKNOWN_KEY,
                    (*section, name),
                    "The 8.x chart is not known to read this key. It was kept as it is.",
                    f"Did you mean {nearest[0]}?" if nearest else "Delete it, unless your chart's reference lists it.",
                )
