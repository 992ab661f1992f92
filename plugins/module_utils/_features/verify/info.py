"""What a cluster is like now, as plain data: the result of `cluster_info`, and the top of its part of the report."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import Any

from ..._cluster.clients import Clients
from ..._config.description.cluster import Description
from ..._core.findings import Failure, Finding, Id, as_warning, blocker
from ..._core.objects import Object, Ref
from ..._core.tree import dig, merge
from ..._kubernetes.pod_trouble import WORKLOADS
from ..._platforms.base.interface import Daemon
from . import segments
from .context import CheckContext, check_context, once
from .network import SSH_PORT, service_port
from .partitions import members, require_known
from .slurm_state import NODE_STATES, plain_state
from .workloads import awaited

Facts = dict[str, Any]


def cluster_info(
    clients: Clients, description: Description, segment: int | None, partitions: Collection[str]
) -> tuple[Facts, list[Finding]]:
    """The facts. What cannot be read is left out with a warning, as this is often asked when something is broken."""
    if segment is not None and segment < 1:
        raise Failure(blocker(Id.INVALID_ARGUMENT, "segment", f"{segment} is no segment size.", "Give 1 or more."))
    context = check_context(clients, description)
    segment_capacity = partial(capacity, segment or description.verify.segment, partitions)
    facts, findings = gather(context, services, conditions, slurm, listings, segment_capacity)
    if "partitions" in facts:
        require_known(partitions, [each["name"] for each in facts["partitions"]], "partitions")
    return facts, list(map(as_warning, findings))


def gather(context: CheckContext, *parts: Callable[[CheckContext], Facts]) -> tuple[Facts, list[Finding]]:
    """The facts of all parts. One that cannot be read is left out, and its findings say why."""
    description, installed = context.description, context.cluster.installed
    facts: Facts = {
        "name": description.name,
        "namespace": description.namespace,
        "platform": description.platform,
        "versions": {
            "described": str(description.version),
            "installed": str(installed.version) if installed and installed.version else None,
            "kubernetes": context.kube.version(),
        },
    }
    findings: list[Finding] = []
    for part in parts:
        try:
            facts = merge(facts, part(context))
        except Failure as failure:
            findings += failure.findings
    return facts, list(dict.fromkeys(findings))


@once
def _nodes(context: CheckContext) -> list[Facts]:
    groups = {name: group.name for group in context.groups() for name in group.pods}
    found = context.nodes()
    rows = [
        {
            "name": name,
            "group": groups.get(name, ""),
            "state": plain_state(node),
            "slurm_states": sorted(node.states),
            "reason": node.reason,
            "cpus": node.cpus,
            "memory_mib": node.memory_mib,
            "gpus": node.gpus,
            "partitions": list(node.partitions),
            "version": node.version,
        }
        for name, node in found.items()
    ]
    blank = {"slurm_states": [], "cpus": 0, "memory_mib": 0, "gpus": 0, "partitions": [], "version": ""}
    return rows + [
        {"name": name, "group": group.name, "state": "missing", "reason": "; ".join(pod.troubles), **blank}
        for group in context.groups()
        for name, pod in group.pods.items()
        if name not in found
    ]


def slurm(context: CheckContext) -> Facts:
    config, monitoring = context.config(), context.description.monitoring
    states, inside = Counter(row["state"] for row in _nodes(context)), members(context.nodes())
    # A platform's build of Slurm may have settings for these, under a prefix of its own.
    own = {kind: url for kind in ("node", "job") for key, url in config.items() if key.endswith(f"{kind}dashboardurl")}
    links = {"nodes": monitoring.node_dashboard or own.get("node"), "jobs": monitoring.job_dashboard or own.get("job")}
    return {
        "versions": {"slurm": config.get("slurm_version")},
        "node_counts": {state: states[state] for state in NODE_STATES},
        "job_counts": dict(Counter(job.state.lower() for job in context.queue())),
        "partitions": [
            {
                "name": name,
                "state": partition.state.lower(),
                "default": partition.default,
                "nodes": len(inside[name]),
                "idle": sum(plain_state(node) == "idle" for node in inside[name]),
            }
            for name, partition in context.partitions().items()
        ],
        "dashboards": {key: url for key, url in links.items() if url},
    }


def node_map(context: CheckContext) -> Facts:
    """The nodes by group, state and reason, which keeps a result of thousands small."""
    alike: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for row in _nodes(context):
        alike[row["group"], row["state"], row["reason"]].append(row["name"])
    keys = ("group", "state", "reason")
    return {"node_map": [{**dict(zip(keys, key, strict=True)), "nodes": names} for key, names in alike.items()]}


def listings(context: CheckContext) -> Facts:
    jobs = [
        {
            "id": job.id,
            "state": job.state.lower(),
            "user": job.user,
            "partition": job.partition,
            "nodes": sorted(job.nodes),
            "reason": job.reason,
        }
        for job in context.queue()
    ]
    return {"nodes": _nodes(context), "jobs": jobs}


def capacity(size: int | None, only: Collection[str], context: CheckContext) -> Facts:
    found = segments.blocks(context.topology(), context.nodes(), context.queue(), context.partitions(), only)
    return {"segment_capacity": segments.capacity(found, size)}


def services(context: CheckContext) -> Facts:
    installed, database = context.cluster.installed, context.description.database
    pods = context.daemon_pods(Daemon.DATABASE)
    return {
        "login": [_endpoint(context, service) for service in context.services(Daemon.LOGIN)],
        "database": {
            "backend": installed.backend if installed else context.desired.backend,
            "host": database.host,
            "pods": [pod.name for pod in pods],
            "ready": all(pod.ready for pod in pods) if pods else None,
        },
    }


def _endpoint(context: CheckContext, service: Object) -> Facts:
    name, port = service["metadata"]["name"], service_port(service, SSH_PORT)
    balancers = dig(service, "status", "loadBalancer", "ingress", default=[])
    return {
        "service": name,
        "type": service["spec"].get("type"),
        "host": f"{name}.{context.namespace}.svc",
        "addresses": [each.get("hostname") or each.get("ip") for each in balancers],
        "port": port["port"],
        "node_port": port.get("nodePort"),
        "ready_pods": sum(pod.ready for pod in context.selected_pods(service, Daemon.LOGIN)),
    }


def conditions(context: CheckContext) -> Facts:
    objects = {Ref.of(each.obj): each.obj for each in awaited(context) if each.obj and each.target.namespace}
    return {"conditions": [row for ref, obj in objects.items() if ref.kind not in WORKLOADS for row in _rows(ref, obj)]}


def _rows(ref: Ref, obj: Object) -> Iterator[Facts]:
    for condition in dig(obj, "status", "conditions", default=[]):
        said = {key: condition.get(key, "") for key in ("type", "status", "reason", "message")}
        yield {"kind": ref.kind, "name": ref.name, **said}
