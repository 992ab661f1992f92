"""Values that the charts take without complaint and then ignore, or that the guards cannot see past.

Only overrides can bring them in.
"""

from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from typing import Any

from ..._config.description.cluster import Description
from ..._config.schema.core import kind_of, unknown_key
from ..._core.findings import Finding, hazard
from ..._core.objects import Object
from ..._core.tree import dig
from ..base.overrides import ROOT, bad_override, bad_quantity
from . import compute, names, operator, scheduling
from .values import described, overridden

Path = tuple[str, ...]

# Patterns are dotted paths, in which * stands for one key.
_SECTIONS = "accounting cleanupCompleting compute controller imagePullSecrets jwt login munge nsscache rest scheduler"
_SECTIONS += " slurmConfig syncer"
_ONLY_7 = """
    global controlPlane clusterName moco mysql slurm-login sssdContainer directoryService userLookupContainer secretJob
    accounting.enabled accounting.external accounting.externalDB accounting.useExistingSecret accounting.volumes
    accounting.volumeMounts compute.partitions compute.autoPartition compute.partitionBaseConfig compute.dra
    compute.directoryService compute.s6.* login.enabled login.replicas login.updateStrategy login.image login.resources
    login.individualResources login.service login.volumes login.volumeMounts login.env login.containers
    login.nodeSelector login.hostAliases login.securityContext login.podSecurityContext nsscache.nsswitchConfig
    nsscache.resources *.cronJobSchedule *.hooksAPI *.logLevel *.tolerations *.affinity *.priorityClassName *.image.name
    syncer.enabled controller.enabled scheduler.name slurmConfig.JobContainerType
"""
_ONLY_8 = """
    slurmCluster database partitions storage accounting.database compute.cudaVersion compute.lowProfileRequests
    compute.managed*logConfig login.groups login.common login.userPods login.groupPods nsscache.fetchInterval
    nsscache.groups nsscache.defaultShell nsscache.overrideHomeDirectory cleanupCompleting.intervalSeconds
"""
_FIXED = {
    "nameOverride fullnameOverride": "slipway_name",
    "clusterName slurmConfig.ClusterName": "slipway_slurm_conf.ClusterName",
    "accounting.database accounting.enabled accounting.external accounting.externalDB accounting.config.Storage[HLU]*"
    " moco.enabled moco.migration moco.mysqlCluster.auth mysql.enabled *.mysqlCluster.replicas"
    " *.mysqlCluster.persistence.size mysql.primary.persistence.size": "slipway_database",
    "nsscache.enabled sssdContainer.enabled": "slipway_identity",
    "jwt.existingSecret": "slipway_keys.jwt_secret",
    "login.groups slurm-login.enabled slurm-login.directoryCache.selectGroups": "slipway_login.groups",
    "login.sshKeyVolume.size": "slipway_login.host_keys",
    "controller.stateVolume": "slipway_storage.state",
}
# What the guards and the cost read. Anything else must have the type of the value that it replaces.
_TYPES: Mapping[type, str] = {
    dict: "compute.nodes compute.nodes.* compute.partitions partitions.* slurm-login.directoryCache login.service"
    " login.*Pods login.*Pods.pod login.*Pods.service login.sshKeyVolume *.mysqlCluster *.mysqlCluster.persistence"
    " mysql.primary.persistence",
    list: "compute.nodes.*.tolerations",
    int: "compute.nodes.*.replicas login.replicas",
    bool: "*.enabled *.*.enabled compute.nodes.*.enabled",
}
_PER_KIND = "login.common.pod.resources login.common.pod.volume* login.common.service.type"


def _matches(path: Path, patterns: str) -> bool:
    split = (pattern.split(".") for pattern in patterns.split())
    return any(len(each) == len(path) and all(map(fnmatchcase, path, each)) for each in split)


def check(description: Description) -> Iterator[Finding]:
    if description.operator.overrides:
        yield from operator.overridden(description).check()
    if description.overrides:
        found = list(_walk(description, description.overrides, described(description), ()))
        merged = overridden(description)
        yield from found or (*merged.check(), *_nodes(merged.values))


def _walk(description: Description, section: Mapping[str, Any], below: Any, parent: Path) -> Iterator[Finding]:
    for key, value in section.items():
        path, replaced = (*parent, key), dig(below, key)
        if found := _misplaced(description, path) or _mistyped(path, value, replaced):
            yield found
        elif isinstance(value, Mapping):
            yield from _walk(description, value, replaced, path)


def _misplaced(description: Description, path: Path) -> Finding | None:
    own, other = (_ONLY_8, _ONLY_7) if names.is_8(description) else (_ONLY_7, _ONLY_8)
    if _matches(path, other):
        reason = f"This key is of another major release, and SUNK {description.version} would ignore or refuse it."
        return bad_override(path, reason, "Remove it. The migrate_values playbook converts values from 7.x to 8.x.")
    if setting := next((use for patterns, use in _FIXED.items() if _matches(path, patterns)), None):
        reason = "The guards for keys, users and records depend on this value."
        return bad_override(path, reason, f"Use {setting} instead.")
    if _matches(path, "compute.nodes.*.nodeSelector"):
        return bad_override(path, "The chart ignores it.", "Use the group's node_selector.")
    if names.is_8(description) and _matches(path, _PER_KIND):
        reason = "The description writes this for each kind of pod, which would hide it."
        return bad_override(path, reason, "Use slipway_login, or login.userPods and login.groupPods.")
    sections = [*_SECTIONS.split(), *(each for each in own.split() if "." not in each)]
    if len(path) == 1 and path[0] not in sections:
        unknown = unknown_key(f"{ROOT}.{path[0]}", path[0], sections)
        # No complete list of the keys before 8.0 is public.
        return hazard(unknown.id, unknown.path, unknown.reason, unknown.fix, subject=path[0])
    return None


def _mistyped(path: Path, value: Any, replaced: Any) -> Finding | None:
    wanted = next((kind for kind, patterns in _TYPES.items() if _matches(path, patterns)), None)
    if isinstance(replaced, dict | list):
        wanted = type(replaced)
    elif path[-1] in ("resources", "individualResources", "requests", "limits") or len(path) == 1:
        wanted = list if path[0] in ("imagePullSecrets", "storage") else dict
    if value is None and isinstance(replaced, dict) and len(path) < 3:
        reason = "This is empty, which would drop the whole section."
        return bad_override(path, reason, "Remove it, or give keys to change.")
    if wanted and value is not None and type(value) is not wanted:
        return bad_override(path, f"This is {kind_of(value)}.", f"Give {kind_of(wanted())}, as the chart expects.")
    return bad_quantity(path, value) if path[-2:-1] in (("requests",), ("limits",)) else None


def _nodes(merged: Object) -> Iterator[Finding]:
    for key, entry in compute.enabled(merged).items():
        path = ("compute", "nodes", key)
        if entry.get("replicas") is None:
            reason = "The group would take every node that suits it, and the guards count a group's nodes."
            yield bad_override(path, reason, "Give it replicas, or describe it in slipway_nodes.")
        if scheduling.required(entry.get("affinity")) is None:
            reason = "The chart keeps only the match expressions of the first term of a required node affinity."
            yield bad_override((*path, "affinity"), reason, "Write one such term, and nothing else.")
        if not all(isinstance(each, Mapping) for each in dig(entry, "tolerations", default=[])):
            yield bad_override((*path, "tolerations"), "A toleration is a map.", "Write each with key and operator.")
