"""What SUNK's syncer does between pods and Slurm: conditions, drains, requeues and the removal of nodes."""

import json
import re
import time
from contextlib import suppress
from datetime import UTC, datetime

from sandbox.standin import conditions
from sandbox.standin.api import DEPLOYMENT, POD, Object
from sandbox.standin.kube import Kube, SyncError, now, ready
from sandbox.standin.slurm import Node, Slurm, run_in
from sandbox.standin.store import key_of

CLUSTER_LABEL = "sunk.coreweave.com/cluster"
_OURS = "k8s:"
_IDLE_POLL_SECONDS = 10
_SECONDS = {"h": 3600, "m": 60, "s": 1}
_last_answers: dict[str, tuple[float, dict[str, Node] | None]] = {}


class Syncer:
    """One cluster in one pass. `nodes` is None while Slurm gives no answer."""

    def __init__(self, kube: Kube, namespace: str, cluster: str, *, hurry: bool) -> None:
        self._kube = kube
        self._deployment = kube.get(DEPLOYMENT, namespace, f"{cluster}-syncer")
        pods = kube.find(POD, namespace, {CLUSTER_LABEL: cluster, "app.kubernetes.io/name": "slurmctld"})
        self._slurm = Slurm(next(filter(ready, pods), {}))
        self._key = f"{namespace}/{cluster}"
        self.nodes = self._ask(1 if hurry else _IDLE_POLL_SECONDS) if self._slurm.pod else None

    def _ask(self, interval: float) -> dict[str, Node] | None:
        self._kube.again_in(interval)
        asked, nodes = _last_answers.get(self._key, (0, None))
        if time.monotonic() - asked >= interval:
            try:
                nodes = self._slurm.nodes()
            except SyncError:
                nodes = None
            _last_answers[self._key] = time.monotonic(), nodes
        return nodes

    def _change(self, *words: str) -> None:
        _last_answers.pop(self._key, None)
        self._slurm.scontrol(*words)

    def node(self, pod: Object) -> Node | None:
        return (self.nodes or {}).get(key_of(pod)[1])

    def lost(self, pod: Object) -> bool:
        """Whether Slurm has forgotten the pod's node, as it does with its state. slurmd registers only at its start."""
        if self.nodes is None or self.node(pod) or not ready(pod):
            return False
        return _age(conditions.find(pod, "Ready")) > 2 * _IDLE_POLL_SECONDS

    def drain(self, pod: Object) -> bool:
        """Drain the pod's node, unless someone else has. Returns whether the pod may go."""
        node = self.node(pod)
        if node and "DRAIN" not in node.states:
            self._change(
                "update", f"NodeName={key_of(pod)[1]}", "State=DRAIN", f"Reason={_OURS} pod scheduled for deletion"
            )
        elif node and node.busy:
            self._requeue(pod)
        return node.drained if node else self.nodes is not None

    def undrain(self, pod: Object) -> None:
        node = self.node(pod)
        if node and "DRAIN" in node.states and (node.reason.startswith(_OURS) or "sunk:verify-undrain" in node.reason):
            self._change("update", f"NodeName={key_of(pod)[1]}", "State=UNDRAIN")

    def clean_up(self, present: set[str], wanted: set[str]) -> None:
        """Remove the nodes of pods that are gone for good, or that we drained, so that they register afresh."""
        for name, node in (self.nodes or {}).items():
            if name not in present and (name not in wanted or node.reason.startswith(_OURS)):
                # Slurm refuses while it believes that the node has jobs.
                with suppress(SyncError):
                    self._change("delete", f"NodeName={name}")

    def mirror(self, pod: Object) -> None:
        if node := self.node(pod):
            self.mark(pod, "SlurmDrain", "DRAIN" in node.states)
            self.mark(pod, "SlurmRunning", node.busy)
            self.mark(pod, "SlurmNotResponding", "NOT_RESPONDING" in node.states)

    def mark(self, pod: Object, name: str, holds: bool, reason: str = "") -> None:
        if conditions.holds(pod, name) != holds:
            condition = {"type": name, "status": str(holds), "reason": reason, "lastTransitionTime": now()}
            change = {"status": {"conditions": [condition]}}
            self._kube.api.call(
                "PATCH", POD.path(*key_of(pod)) + "/status", change, "application/strategic-merge-patch+json"
            )

    def _requeue(self, pod: Object) -> None:
        """nodesetUpdateJobPreemption."""
        marked = conditions.find(pod, "SlurmDelete")
        if not self._deployment or marked.get("reason") != "RollingDeleteScheduled":
            return
        config = json.loads(self._deployment["spec"]["template"]["spec"]["containers"][0]["env"][0]["value"])
        policy = config.get("syncer", {}).get("nodesetUpdateJobPreemption", {})
        if not policy.get("enabled"):
            return
        query = ("--noheader", "--states=RUNNING", f"--nodelist={key_of(pod)[1]}", "--format=%A %P %q")
        for line in run_in(self._slurm.pod, "slurmctld", "squeue", *query).splitlines():
            job, partition, qos = line.split()
            if _due(policy, partition, qos, _age(marked)):
                with suppress(SyncError):  # Slurm refuses a job that cannot be requeued, which then holds its node.
                    self._change("requeue", job)


def _age(condition: Object) -> float:
    return (datetime.now(UTC) - datetime.fromisoformat(condition["lastTransitionTime"])).total_seconds()


def _due(policy: Object, partition: str, qos: str, waited: float) -> bool:
    if policy["method"] == "time":
        return waited >= sum(
            int(count) * _SECONDS[unit] for count, unit in re.findall(r"(\d+)([hms])", policy["timeLimit"])
        )
    patterns, value = (policy["qos"], qos) if policy["method"] == "qos" else (policy["partitions"], partition)
    return any(re.search(pattern, value) for pattern in patterns.split(","))
