"""What SUNK's charts would get wrong, or cannot do, with a description."""

import re
from collections import Counter
from collections.abc import Iterator

from ..._config.description.cluster import Description
from ..._config.description.compute import NodeGroup
from ..._config.description.rules import conflict, unsupported
from ..._core.findings import Finding, Id, blocker, warning
from ..._core.quantity import GI, amount
from ..base import volumes
from ..base.conf_sources import cluster_name
from ..coreweave import s6, versions
from . import access_rules, compute, database, names, operator, override_checks, scheduling
from .values import DASHBOARDS

# A worker's pod adds eight characters to its NodeSet's name, and that must fit a host name.
_LONGEST_NODE_SET = 55
_PROTOCOLS = {6: ("24.05", "24.11"), 7: ("24.11", "25.05"), 8: ("25.05", "25.11")}
_FROM_6_6 = ("rtxp6000-8x", "gb300-4x")


def check(description: Description) -> Iterator[Finding]:
    own = (_versions, _nodes, _cluster_wide, _conf, _scripts, _database)
    for rule in (*own, database.check, access_rules.check, override_checks.check):
        yield from rule(description)


def _versions(description: Description) -> Iterator[Finding]:
    version, charts = description.version, description.charts
    if version.major > names.NEWEST_MAJOR:
        reason = f"The values of SUNK {version} are not known here."
        fix = f"Use {max(versions.SLURM_BUILDS)} or earlier."
        yield blocker(Id.UNSUPPORTED_VERSION, "slipway_version", reason, fix)
        return
    yield from versions.check(version, description.images.slurm_version, names.OLDEST)
    if description.operator.version:
        yield from operator.skew("slipway_operator.version", description.operator.version, version)
    located = charts.cluster and (charts.operator or not description.operator.manage)
    if names.OLDEST <= version < (8, 0) and not charts.repository and not located:
        reason = "Charts before 8.0 are in a repository whose address CoreWeave gives to each licensee."
        yield warning(Id.CHART_LOCATION, "slipway_charts.repository", reason, "Set it to that address.")
    protocol, spoken = description.control_plane.protocol_version, _PROTOCOLS.get(version.major)
    if protocol and spoken and protocol not in spoken:
        reason, fix = f"SUNK {version} does not speak the protocol of Slurm {protocol}.", f"Use {' or '.join(spoken)}."
        yield blocker(Id.INVALID_VALUE, "slipway_control_plane.protocol_version", reason, fix)


def _nodes(description: Description) -> Iterator[Finding]:
    taken = {group.name for group in description.nodes}
    for index, group in enumerate(description.nodes):
        path = f"slipway_nodes[{index}]"
        if len(node_set := f"{description.name}-{group.name}") > _LONGEST_NODE_SET:
            reason = f"The name {node_set} is longer than {_LONGEST_NODE_SET} characters."
            yield blocker(Id.NAME_TOO_LONG, f"{path}.name", reason, "Shorten this name, or slipway_name.")
        for name in group.definitions:
            if name in taken:
                reason = f"'{name}' is also a node group, and the chart then silently skips it as a definition."
                yield conflict(f"{path}.definitions", reason, f"Give the group '{name}' another name.")
            elif name in _FROM_6_6 and description.version < (6, 6):
                reason = f"The definition '{name}' came with SUNK 6.6."
                yield unsupported(f"{path}.definitions", reason, "Use 6.6.0 or later.")
        yield from _placement(description, group, path)


def _placement(description: Description, group: NodeGroup, path: str) -> Iterator[Finding]:
    if scheduling.required(group.affinity) is None:
        reason = "The chart keeps only the match expressions of the first term of a required node affinity."
        yield unsupported(f"{path}.affinity", reason, "Write one such term, and nothing else.")
    keys = Counter(each["key"] for each in compute.node_matches(description, group))
    for key in (key for key, count in keys.items() if count > 1):
        reason = f"The label {key} is matched twice, and the chart would keep only one."
        yield conflict(f"{path}.node_selector", reason, "Match it once, in node_selector, instance_type or affinity.")
    sized = not group.definitions or (group.cpu and group.memory)
    small = sized and (amount(group.cpu or 2) < 10 or amount(group.memory or "4Gi") < 10 * GI)
    if small and description.scheduler.enabled and names.is_8(description):
        reason = "With the scheduler on, each worker requests 10 CPUs and 10Gi, which is above this group's limits."
        yield warning(Id.REQUESTS_ABOVE_LIMITS, path, reason, "Make its nodes that large, or turn the scheduler off.")


def _cluster_wide(description: Description) -> Iterator[Finding]:
    for setting in ("ssh", "pyxis"):
        for index, group in enumerate(description.nodes):
            if getattr(group, setting) is False and any(getattr(each, setting) for each in description.nodes):
                reason = "SUNK has one switch for all groups, and another group turns it on."
                yield conflict(f"slipway_nodes[{index}].{setting}", reason, "Give every group the same value.")
    for index, partition in enumerate(description.partitions):
        if partition.name == "auto":
            reason = "SUNK reads 'auto' as a partition for each node group."
            yield blocker(Id.RESERVED_NAME, f"slipway_partitions[{index}].name", reason, "Rename the partition.")
    yield from volumes.check_home(description)


def _conf(description: Description) -> Iterator[Finding]:
    for key, value in description.slurm_conf.items():
        path = f"slipway_slurm_conf.{key}"
        if key.lower() == "jobcontainertype" and value and names.is_8(description):
            reason = "On 8.x slurmd cannot load this plugin, and would not start."
            yield unsupported(path, reason, "Remove it. From 8.1 jobs get a private /tmp anyway.")
        elif key.lower() in ("cgroupconfig", "namespaceconfig"):
            fix = "Use slipway_cgroup_conf, or slipway_overrides.slurmConfig."
            yield conflict(path, "The chart reads this key as a section.", fix)
    if not re.fullmatch(r"[a-z][a-z0-9_-]{0,39}", name := cluster_name(description)) and name != description.name:
        fix = "Use a lower-case word of up to 40 characters."
        yield blocker(Id.INVALID_VALUE, "slipway_slurm_conf.ClusterName", f"'{name}' cannot be a ClusterName.", fix)
    for setting in DASHBOARDS:
        if "#" in (getattr(description.monitoring, setting) or ""):
            reason = "The link goes into slurm.conf, where '#' starts a comment."
            yield blocker(Id.INVALID_VALUE, f"slipway_monitoring.{setting}", reason, "Remove the fragment.")
    for key in description.database.conf:
        if re.fullmatch("storage(host|port|user|loc)", key.lower()):
            fix = "Use host, port, user or name in slipway_database."
            yield conflict(f"slipway_database.conf.{key}", f"{key} is written from another setting.", fix)


def _scripts(description: Description) -> Iterator[Finding]:
    yield from s6.check(description.s6, timeouts=names.is_8(description))
    for hook in ("prolog", "epilog"):
        for name in getattr(description.scripts, hook):
            if names.is_8(description) and not name.endswith(".sh"):
                reason = "SUNK runs only the scripts whose names end in .sh."
                yield blocker(Id.INVALID_VALUE, f"slipway_scripts.{hook}.{name}", reason, f"Name it {name}.sh.")
    for index, service in enumerate(description.s6):
        if "login" in service.targets and not description.login.enabled:
            reason = "The service is for login pods, and there are none."
            yield conflict(f"slipway_s6[{index}].targets", reason, "Remove that target, or turn login on.")


def _database(description: Description) -> Iterator[Finding]:
    backend, offered = database.backend(description), database.backends(description)
    if backend not in offered:
        reason = f"SUNK {description.version} has no '{backend}' backend."
        yield unsupported("slipway_database.backend", reason, f"Use one of: {', '.join(offered)}.")
    if (replicas := description.database.replicas) and not replicas % 2:
        reason = "MOCO runs an odd number of instances, and can never lower it."
        yield blocker(Id.INVALID_VALUE, "slipway_database.replicas", reason, "Use 1, 3 or 5.")
    if backend == "bitnami" and not description.delivered_by_helm:
        reason = "Bitnami's chart finds its passwords by a lookup that only Helm makes, and makes new ones without it."
        fix = "Name a Secret that holds them in slipway_overrides.mysql.auth.existingSecret."
        yield warning(Id.BITNAMI_PASSWORDS, "slipway_database.backend", reason, fix)
