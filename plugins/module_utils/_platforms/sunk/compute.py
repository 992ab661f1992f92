"""Node groups, their scripts and services, and partitions."""

import math
from collections.abc import Iterator

from ..._config.description.cluster import Description
from ..._config.description.common import tolerations
from ..._config.description.compute import NodeGroup, Partition
from ..._core.objects import Object
from ..._core.quantity import GI, amount
from ..._core.tree import dig
from ..._kubernetes.placement import expressions, requiring
from ..base import owned, volumes
from ..base.partitions import partitions
from ..coreweave import s6
from . import identity, names, scheduling

INSTANCE_TYPE = "node.kubernetes.io/instance-type"
_RESERVED_MEMORY = 4 * GI


def values(description: Description) -> Object:
    shared, groups = volumes.everywhere(description, names.HOME), description.workers
    budget = description.upgrade.max_unavailable or names.MAX_UNAVAILABLE
    sizes = [amount(memory) for group in groups if (memory := _size(group).get("memory"))]
    common = {
        "nodes": {group.name: _node(description, group) for group in groups},
        "maxUnavailable": int(budget) if budget.isdigit() else budget,
        # The chart takes this from each node's memory to work out DefMemPerCPU.
        "reservedMemory": "0" if any(size < 2 * _RESERVED_MEMORY for size in sizes) else "4Gi",
        # Both default to false before 8.0, and to true from then on.
        "ssh": {"enabled": any(group.ssh for group in groups)},
        "pyxis": {"enabled": any(group.pyxis for group in groups)},
        **volumes.pod_values(shared),
    }
    if names.is_8(description):
        return {
            **common,
            "cudaVersion": names.cuda(description),
            # The scheduler forces it on. Its requests of 10 CPUs and 10Gi are above a small node's limits.
            "lowProfileRequests": description.scheduler.enabled,
            "managedPrologConfig": description.scripts.prolog,
            "managedEpilogConfig": description.scripts.epilog,
            "s6": s6.listed(description.s6, "compute"),
        }
    return {
        **common,
        **{f"{hook}ConfigMap": obj["metadata"]["name"] for hook, obj in script_maps(description)},
        "s6": s6_map(description, "compute"),
        "autoPartition": {"enabled": False},
        "partitions": {each.name: _line(each) for each in partitions(description)},
    }


def _size(group: NodeGroup) -> dict[str, object]:
    """A group's resources. A definition brings a size of its own."""
    defaults = {} if group.definitions else {"cpu": "2", "memory": "4Gi"}
    given = {"cpu": group.cpu, "memory": group.memory, group.gpu_resource: group.gpus}
    return {**defaults, **{name: str(quantity) for name, quantity in given.items() if quantity}}


def _node(description: Description, group: NodeGroup) -> Object:
    size, cuda = _size(group), f"cu{names.cuda(description).replace('.', '')}"
    preset = [cuda] if description.images.cuda_version and not names.is_8(description) else []
    return {
        "enabled": True,
        # Left out, the NodeSet would take every node that suits it.
        "replicas": group.count,
        "definitions": [*group.definitions, *preset],
        "staticFeatures": list(dict.fromkeys((group.name, *group.features))),
        "image": names.image(description, group.image or description.images.worker, f"slurmd-cw-{cuda}"),
        "gresGpu": ":".join(filter(None, (group.gpu_type, str(group.gpus)))) if group.gpus else None,
        "skuCpu": math.ceil(amount(size["cpu"])) if "cpu" in size else None,
        "resources": {"requests": size, "limits": size},
        "config": group.conf,
        "affinity": requiring(node_matches(description, group)),
        "tolerations": tolerations(group.tolerations),
    }


def node_matches(description: Description, group: NodeGroup) -> list[Object]:
    labels = {**group.node_selector, **({INSTANCE_TYPE: group.instance_type} if group.instance_type else {})}
    matches = [*expressions(labels), *(scheduling.required(group.affinity) or [])]
    if description.outside_coreweave and all(each["key"] != scheduling.STATE for each in matches):
        # The chart demands state=production, and only an expression with the same key replaces that.
        matches.append({"key": scheduling.STATE, "operator": "NotIn", "values": ["triage"]})
    return matches


def enabled(values: Object) -> dict[str, Object]:
    """The entries that become NodeSets. The others are definitions."""
    return {key: entry for key, entry in dig(values, "compute", "nodes", default={}).items() if dig(entry, "enabled")}


def stamp(revision: int) -> Object:
    """What changes the pod template with SSSD's password, since only that restarts workers without ending jobs."""
    return {"compute": {"annotations": {identity.REVISION: str(revision)}}} if revision > 1 else {}


def script_maps(description: Description) -> Iterator[tuple[str, Object]]:
    """The ConfigMaps with the scripts, which a chart before 8.0 takes in no other way."""
    for hook, scripts in (("prolog", description.scripts.prolog), ("epilog", description.scripts.epilog)):
        if scripts and not names.is_8(description):
            name = f"{description.name}-slipway-{hook}"
            yield hook, owned.manifest(description, "v1", "ConfigMap", name, data=dict(scripts))


def s6_map(description: Description, target: str) -> Object:
    """The shape of `login.s6` in every version, and of `compute.s6` before 8.0."""
    spelling = {"depends": "dependencies"}
    return {
        each["name"]: {spelling.get(key, key): value for key, value in each.items() if key != "name"}
        for each in s6.listed(description.s6, target)
    }


def _conf(partition: Partition) -> dict[str, str]:
    conf = {"Nodes": ",".join(partition.nodes) or "ALL", "MaxTime": partition.max_time or "UNLIMITED"}
    return {key: value for key, value in {**conf, **partition.conf}.items() if value}


def _line(partition: Partition) -> str:
    conf = {**_conf(partition), "Default": "YES" if partition.default else "NO"}
    return " ".join(f"{key}={value}" for key, value in conf.items())


def partitions_8(description: Description) -> Object:
    """The partitions for 8.x. The chart has `all`, and one for each group, unless they are turned off by name."""
    described = {
        each.name: {"enabled": True, "default": each.default, "config": _conf(each)} for each in partitions(description)
    }
    return {"auto": {"enabled": False}, "all": {"enabled": False}, **described}


def partition_keys(values: Object) -> list[str]:
    """The entries of 8.x's `partitions` that are on, with the chart's own."""
    listed = {"all": {}, "auto": {}, **dig(values, "partitions", default={})}
    return [key for key, each in listed.items() if each is not None and each.get("enabled", True)]


def partition_names(values: Object, major: int) -> list[str]:
    if major >= 8:
        named = partition_keys(values)
    else:
        named = [key for key, line in dig(values, "compute", "partitions", default={}).items() if line]
        named += ["auto"] if dig(values, "compute", "autoPartition", "enabled", default=True) else []
    own = [key for key, each in enabled(values).items() if "auto" in named and each.get("createPartition", True)]
    return [*(key for key in named if key != "auto"), *own]
