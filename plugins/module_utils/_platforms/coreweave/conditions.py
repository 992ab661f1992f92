"""Waiting for a SunkCluster or SlurmCluster, and following its conditions down to what holds it up."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from ..._config.description.cluster import Description
from ..._core.clock import Stopwatch
from ..._core.findings import Finding, Id, blocker
from ..._core.objects import Object, Ref
from ..._core.tree import dig
from ..._kubernetes.pod_trouble import CRASHING, UNPULLABLE, rollout_blocker, troubles
from ..._kubernetes.readiness import Target, find_condition
from ..base.interface import Live
from .kinds import API, NODE_POOLS
from .nodesets import COMPUTE, mysql_clusters
from .reaction import UNSEEN, unseen

# Seconds that a cause must last before it ends the wait. The first covers a status from before the last change.
_SETTLED, _ERROR = 8, 30
# Tokens take two or three minutes to arrive, and daemons exit until the one that they need is up.
_CRASHING = 300
_CAUSES_SHOWN = 6
_WORKLOADS = {
    "SlurmctldAvailable": "controller",
    "LoginAvailable": "login",
    "AccountingAvailable": "accounting",
    "SchedulerAvailable": "scheduler",
    "SyncerAvailable": "syncer",
    "NsscacheAvailable": "nsscache",
    "RestdAvailable": "rest",
    "CleanupCompletingAvailable": "cleanup",
}
_POOL_FIXES = {
    "Quota": "Ask CoreWeave for more quota of this instance type, or lower the group's count.",
    "Validated": "Correct the group's instance type or count.",
}


def target(description: Description, kind: str) -> Target:
    """The wait for a SunkCluster or a SlurmCluster. Give its stage `explain=ConditionExplainer(description)`.

    A SlurmCluster's name is not documented, so this waits for each in the namespace that may be the cluster's.
    """
    name = description.name if kind == "SunkCluster" else ""
    return Target(API, kind, name, description.namespace, test=partial(ready, description.name, Stopwatch()))


def database_available(description: Description) -> Target:
    """The wait for a SlurmCluster's database. The cluster itself is not Ready while slurmdbd is kept stopped."""
    watch = Stopwatch()

    def test(obj: Object) -> str | None:
        if not _belongs(obj, description.name):
            return None
        if unseen(watch, obj):
            return UNSEEN
        # This condition is documented only for a SunkCluster.
        found = find_condition(obj, "DatabaseAvailable")
        return _as_text(found) if found and found.get("status") != "True" else None

    return Target(API, "SlurmCluster", namespace=description.namespace, test=test)


def ready(cluster: str, watch: Stopwatch, obj: Object) -> str | None:
    if not _belongs(obj, cluster):
        return None
    if dig(obj, "metadata", "deletionTimestamp"):
        return "it is being deleted"
    overall = find_condition(obj, "Ready")
    if not overall or unseen(watch, obj):
        return UNSEEN
    if overall.get("status") == "True":
        return None
    pending = [each for each in _unmet(obj) if each is not overall] or [overall]
    return f"{_phase(obj)}: {', '.join(map(_as_text, pending))}"


def _belongs(obj: Object, cluster: str) -> bool:
    """Whether it is the cluster's, by its name, its owner's or its release's. With no sign of whose it is, it is."""
    owners = [each["name"] for each in dig(obj, "metadata", "ownerReferences", default=[])]
    release = dig(obj, "metadata", "annotations", "meta.helm.sh/release-name")
    return cluster in (Ref.of(obj).name, *owners, release) or not (owners or release)


def _phase(obj: Object) -> str:
    if last := dig(obj, "status", "lastReadyTime"):
        return f"it was ready at {last}, and has regressed"
    if obj["kind"] == "SunkCluster" or find_condition(obj, "Ready").get("reason") == "Bootstrapping":
        return "it is bootstrapping, and has never been ready"
    return "it is not ready"


def _unmet(obj: Object) -> list[Object]:
    return [each for each in dig(obj, "status", "conditions", default=[]) if each.get("status") != "True"]


def _as_text(condition: Object) -> str:
    why = ": ".join(filter(None, (condition.get("reason"), condition.get("message"))))
    return f"{condition.get('type')} is {condition.get('status')}" + (f" ({why})" if why else "")


@dataclass(frozen=True)
class _Cause:
    """A reason why an object is not ready. One with an `id` ends the wait once it has lasted `grace` seconds."""

    subject: str
    text: str
    id: Id | None = None
    fix: str = ""
    grace: float = _SETTLED
    of_pod: bool = False


@dataclass
class ConditionExplainer:
    """A stage's `explain`, for a SunkCluster, a SlurmCluster or a NodeSet."""

    description: Description
    watches: dict[Ref, Stopwatch] = field(default_factory=dict)

    def __call__(self, live: Live, obj: Object) -> str | Finding | None:
        causes = list(self._causes(live, obj))
        watch = self.watches.setdefault(Ref.of(obj), Stopwatch())
        watch.keep_only({(each.subject, each.id) for each in causes})
        for cause in causes:
            if not cause.id or watch.seconds((cause.subject, cause.id)) < cause.grace:
                continue
            reason = f"Waiting will not help ({_phase(obj)}): {cause.text.rstrip('.')}."
            return (rollout_blocker if cause.of_pod else blocker)(cause.id, str(Ref.of(obj)), reason, cause.fix)
        return "; ".join(list(dict.fromkeys(each.text for each in causes))[:_CAUSES_SHOWN]) or None

    def _causes(self, live: Live, obj: Object) -> Iterator[_Cause]:
        ref = Ref.of(obj)
        if ref.kind == "NodeSet":
            yield from self._pods(live, f"{COMPUTE},app.kubernetes.io/instance={ref.name}")
        for condition in _unmet(obj) if ref.api_version == API else ():
            yield from self._below(live, obj, condition.get("type", ""))
            if condition.get("reason") == "Error":
                fix = f"Correct what the condition names. See: kubectl describe -n {ref.namespace} {ref.subject}"
                said = f"{ref.subject}: {_as_text(condition)}"
                yield _Cause(f"{ref}/{condition['type']}", said, Id.CLUSTER_ERROR, fix, _ERROR)

    def _below(self, live: Live, obj: Object, condition: str) -> Iterator[_Cause]:
        name, namespace = self.description.name, self.description.namespace
        if condition == "NodePoolsAvailable":
            groups = {each["name"] for each in dig(obj, "spec", "nodes", default=[])}
            for pool in live.peek(NODE_POOLS, "NodePool") or []:
                yield from _pool(pool) if Ref.of(pool).name in groups else ()
        elif condition == "NodeSetsAvailable":
            yield from self._pods(live, COMPUTE)
        elif condition == "SlurmClusterAvailable":
            for inner in (each for each in live.peek(API, "SlurmCluster", namespace) or [] if _belongs(each, name)):
                pending = ", ".join(_as_text(each) for each in _unmet(inner) if each.get("type") != "Ready")
                yield from [_Cause("", f"{Ref.of(inner).subject}: {pending}")] if pending else ()
                yield from self._causes(live, inner)
        elif condition == "DatabaseAvailable":
            for database in mysql_clusters(self.description, live):
                yield from self._pods(live, prefix=f"moco-{Ref.of(database).name}-")
        elif workload := _WORKLOADS.get(condition):
            yield from self._pods(live, prefix=f"{name}-{workload}")

    def _pods(self, live: Live, labels: str = "", prefix: str = "") -> Iterator[_Cause]:
        found = live.peek("v1", "Pod", self.description.namespace, labels) or []
        for pod in _current([each for each in found if Ref.of(each).name.startswith(prefix)]):
            yield from _pod(pod)


def _pool(pool: Object) -> Iterator[_Cause]:
    has, wanted = dig(pool, "status", "currentNodes", default=0), dig(pool, "spec", "targetNodes", default=0)
    if has >= wanted:
        return
    text = f"{Ref.of(pool)} has {has} of {wanted} nodes of type {dig(pool, 'spec', 'instanceType')}"
    unmet = _unmet(pool)
    # A pool that lacks only capacity is in a queue, and gets its nodes in time.
    refusals = (each for each in unmet if each.get("status") == "False" and each.get("reason") != "NotSet")
    refusal = next((each for each in refusals if each.get("type") in _POOL_FIXES), None)
    if refusal:
        yield _Cause(str(Ref.of(pool)), f"{text}: {_as_text(refusal)}", Id.NODEPOOL_STUCK, _POOL_FIXES[refusal["type"]])
    else:
        yield _Cause("", ": ".join(filter(None, (text, ", ".join(map(_as_text, unmet))))))


def _current(pods: Sequence[Object]) -> list[Object]:
    """The pods, without those that are going or that a pod of another revision has come to replace."""

    def family(pod: Object) -> tuple[str, str]:
        labels = dig(pod, "metadata", "labels", default={})
        return labels.get("app.kubernetes.io/name", ""), labels.get("app.kubernetes.io/instance", "")

    def revision(pod: Object) -> str:
        labels = dig(pod, "metadata", "labels", default={})
        return str(labels.get("pod-template-hash") or labels.get("controller-revision-hash"))

    staying = [pod for pod in pods if not dig(pod, "metadata", "deletionTimestamp")]
    by_age = sorted(staying, key=lambda pod: dig(pod, "metadata", "creationTimestamp", default=""))
    newest = {family(pod): revision(pod) for pod in by_age}
    return [pod for pod in staying if revision(pod) == newest[family(pod)]]


def _pod(pod: Object) -> Iterator[_Cause]:
    for trouble in troubles(pod):
        subject = f"{dig(pod, 'metadata', 'uid')}/{trouble.container}"
        if trouble.reason in UNPULLABLE:
            fix = "Correct the versions that make up the image's tag, or its pull Secret."
            yield _Cause(subject, str(trouble), Id.IMAGE_UNAVAILABLE, fix, of_pod=True)
        elif trouble.reason in CRASHING:
            logs = f"kubectl logs -n {Ref.of(pod).namespace} {trouble.pod} -c {trouble.container} --previous"
            yield _Cause(subject, str(trouble), Id.POD_FAILING, f"See: {logs}", _CRASHING, of_pod=True)
        else:
            yield _Cause(subject, str(trouble))
