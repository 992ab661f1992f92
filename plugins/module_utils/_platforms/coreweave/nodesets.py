"""SUNK's NodeSets and daemons: when they are rolled out, and where their pods are."""

from collections.abc import Mapping
from functools import partial

from ..._config.description.cluster import Description
from ..._core.clock import Stopwatch
from ..._core.objects import Object, Ref
from ..._core.tree import dig
from ..._kubernetes.pod_trouble import pod_selector
from ..._kubernetes.readiness import Target
from ..base.interface import Daemon, ExecTarget, Live, Workers
from .kinds import API, MOCO
from .reaction import UNSEEN, unseen

OWN_REASONS = "k8s:"
COMPUTE = "app.kubernetes.io/component=compute"
NOT_WORKERS = "app.kubernetes.io/component!=compute"
_SLURMCTLD = "app.kubernetes.io/name=slurmctld"


def workers(description: Description, key: str, count: int, path: str = "slipway_nodes") -> Workers:
    """The group that the chart makes of `compute.nodes.KEY`."""
    ref = Ref(API, "NodeSet", f"{description.name}-{key}", description.namespace)
    pods = f"{COMPUTE},app.kubernetes.io/instance={ref.name}"
    return Workers(key, count, ref, pods, path)


def size(node_set: Object) -> int:
    return int(dig(node_set, "spec", "replicas", default=dig(node_set, "status", "desiredNumberScheduled", default=0)))


def target(group: Workers) -> Target:
    """The wait for a group. Nothing tells pods of an old revision, so it names none, and its stage must explain it."""
    return Target(API, "NodeSet", group.ref.name, group.ref.namespace, test=partial(rolled_out, Stopwatch()))


def rolled_out(watch: Stopwatch, node_set: Object) -> str | None:
    """What a NodeSet's roll still lacks, by its counts. The cluster's Ready counts pods of any revision."""
    status = dig(node_set, "status", default={})
    wanted = size(node_set)
    if (wanted and not status) or unseen(watch, node_set):
        return UNSEEN
    for words, key in (
        ("are scheduled", "currentNumberScheduled"),
        ("are updated", "updatedNumberScheduled"),
        ("are ready", "numberReady"),
    ):
        if (count := status.get(key, 0)) != wanted:
            return f"{count} pods {words}, and {wanted} should be{_pending_reason(status, wanted)}"
    return None


def _pending_reason(status: Object, wanted: int) -> str:
    if status.get("numberFeasible", wanted) < wanted:
        return f" (only {status['numberFeasible']} Kubernetes nodes suit it)"
    if status.get("numberDrain") and status.get("numberRunning"):
        return f" (a node is replaced when its jobs have ended, and {status['numberRunning']} run jobs)"
    return ""


def deployment(description: Description, live: Live, part: str) -> Object | None:
    return live.get(Ref("apps/v1", "Deployment", f"{description.name}-{part}", description.namespace))


def exec_targets(
    description: Description, live: Live, login: bool, backend: str = "cwdb"
) -> Mapping[Daemon, ExecTarget]:
    """The daemons' containers. Only slurmctld's and login pods' labels are documented; others' come from workloads."""
    name, namespace = description.name, description.namespace
    deployments = {Ref.of(each).name: each for each in live.peek("apps/v1", "Deployment", namespace) or []}
    rest = deployments.get(f"{name}-restd") or deployments.get(f"{name}-rest")
    logins = ExecTarget(f"app.kubernetes.io/component=login,app.kubernetes.io/instance={name}-login", "sshd")
    found = {
        Daemon.CONTROLLER: _controller(description, live),
        Daemon.ACCOUNTING: _exec_target(deployments.get(f"{name}-accounting"), "slurmdbd"),
        Daemon.REST: _exec_target(rest, "slurmrestd"),
        Daemon.LOGIN: logins if login else None,
        Daemon.DATABASE: _database(description, live, backend),
    }
    return {daemon: exec_target for daemon, exec_target in found.items() if exec_target}


def _controller(description: Description, live: Live) -> ExecTarget:
    """slurmctld's container. The documented label is also on the slurmctld of a neighbour in the namespace."""
    others = {
        dig(pod, "metadata", "labels", "pod-template-hash")
        for pod in live.peek("v1", "Pod", description.namespace, _SLURMCTLD) or []
        if Ref.of(pod).name.rpartition("-controller-")[0] not in ("", description.name)
    }
    hashes = ",".join(sorted(filter(None, others)))
    return ExecTarget(f"{_SLURMCTLD},pod-template-hash notin ({hashes})" if hashes else _SLURMCTLD, "slurmctld")


def _exec_target(workload: Object | None, daemon: str) -> ExecTarget | None:
    if not workload:
        return None
    containers = [each["name"] for each in workload["spec"]["template"]["spec"]["containers"]]
    return ExecTarget(pod_selector(workload), daemon if daemon in containers else containers[0])


def mysql_clusters(description: Description, live: Live) -> list[Object]:
    """The cluster's MySQLClusters, closest name first. Only the start of their names is documented."""
    found = live.peek(MOCO, "MySQLCluster", description.namespace) or []
    ours = (each for each in found if f"{Ref.of(each).name}-".startswith(f"{description.name}-"))
    return sorted(ours, key=lambda each: len(Ref.of(each).name))


def mysql_primary(cluster: str) -> ExecTarget:
    pods = f"app.kubernetes.io/name=mysql,app.kubernetes.io/instance={cluster},moco.cybozu.com/role=primary"
    return ExecTarget(pods, "mysqld")


def _database(description: Description, live: Live, backend: str) -> ExecTarget | None:
    if backend == "bitnami":
        found = live.peek_one(Ref("apps/v1", "StatefulSet", f"{description.name}-mysql", description.namespace))
        return _exec_target(found[0], "mysql") if found else None
    if backend in ("moco", "cwdb") and (clusters := mysql_clusters(description, live)):
        return mysql_primary(Ref.of(clusters[0]).name)
    return None
