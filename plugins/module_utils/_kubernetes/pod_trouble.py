"""Why a workload is not ready, in Kubernetes' own words, and whether waiting can help."""

from collections.abc import Iterator
from dataclasses import dataclass

from .._core.findings import Finding, Id, Severity
from .._core.objects import Object
from .._core.tree import dig
from .readiness import find_condition, is_observed

WORKLOADS = ("Deployment", "StatefulSet", "DaemonSet", "Job")
UNPULLABLE = ("ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull")
# These pass when a peer or a Secret arrives.
CRASHING = ("CrashLoopBackOff", "CreateContainerConfigError", "CreateContainerError", "RunContainerError")


class RolloutBlocker(Finding):
    """A blocker about pods that cannot become ready. A wait that ends on one raises Unhealthy."""


def rollout_blocker(id: Id, path: str, reason: str, fix: str) -> Finding:
    return RolloutBlocker(id, Severity.BLOCKER, path, reason, fix)


@dataclass(frozen=True)
class Trouble:
    pod: str
    container: str
    reason: str
    message: str

    def __str__(self) -> str:
        where = f"pod {self.pod}, container {self.container}" if self.container else f"pod {self.pod}"
        return f"{where}: {self.reason}" + (f" ({self.message})" if self.message else "")


def troubles(pod: Object) -> Iterator[Trouble]:
    name = pod["metadata"]["name"]
    scheduled = find_condition(pod, "PodScheduled")
    if scheduled.get("status") == "False":
        yield Trouble(name, "", scheduled.get("reason", "Unscheduled"), scheduled.get("message", ""))
    for kind in ("initContainerStatuses", "containerStatuses"):
        for status in dig(pod, "status", kind, default=[]):
            if not status.get("ready") and (trouble := _container_trouble(name, status)):
                yield trouble


def _container_trouble(pod: str, status: Object) -> Trouble | None:
    waiting, ended = dig(status, "state", "waiting", default={}), dig(status, "state", "terminated", default={})
    last = ended or dig(status, "lastState", "terminated", default={})
    reason, message = waiting.get("reason", "NotReady"), waiting.get("message", "")
    if reason in UNPULLABLE:
        message = f"image {status.get('image')}: {message}"
    elif reason == "CrashLoopBackOff" or (ended.get("exitCode") and status.get("restartCount")):
        # Between two back-offs the container shows as terminated.
        reason = "CrashLoopBackOff"
        message = f"exit code {last.get('exitCode')}, {last.get('message') or last.get('reason')}" if last else message
    elif ended:
        return Trouble(pod, status["name"], ended.get("reason", "Error"), "") if ended.get("exitCode") else None
    return Trouble(pod, status["name"], reason, message.strip())


def rollout_failure(obj: Object) -> str:
    """Why the object will never roll out, if it says so itself."""
    if obj["kind"] == "Pod" and dig(obj, "status", "phase") == "Failed":
        return f"it failed: {dig(obj, 'status', 'message') or '; '.join(map(str, troubles(obj)))}"
    failed, progressing = find_condition(obj, "Failed"), find_condition(obj, "Progressing")
    if obj["kind"] == "Job" and failed.get("status") == "True":
        return f"{failed.get('reason')}: {failed.get('message')}"
    if obj["kind"] == "Deployment" and is_observed(obj) and progressing.get("reason") == "ProgressDeadlineExceeded":
        return f"ProgressDeadlineExceeded: {progressing.get('message')}"
    names = find_condition(obj, "NamesAccepted")
    return f"{names.get('reason')}: {names.get('message')}" if names.get("status") == "False" else ""


def pod_selector(obj: Object) -> str:
    """A built-in workload's selector, as a label query."""
    selector = dig(obj, "spec", "selector", default={}) if obj["kind"] in WORKLOADS else {}
    terms = [f"{key}={value}" for key, value in selector.get("matchLabels", {}).items()]
    forms = {"In": "{} in ({})", "NotIn": "{} notin ({})", "Exists": "{}", "DoesNotExist": "!{}"}
    for term in selector.get("matchExpressions", ()):
        terms.append(forms[term["operator"]].format(term["key"], ",".join(term.get("values", ()))))
    return ",".join(terms)


def is_current(pod: Object, owner: Object, replica_sets: list[Object]) -> bool:
    """Whether the pod is of its owner's current revision, and is not being deleted."""
    labels = dig(pod, "metadata", "labels", default={})
    reports_generation = owner["kind"] in WORKLOADS[:3] or dig(owner, "status", "observedGeneration")
    if dig(pod, "metadata", "deletionTimestamp") or (reports_generation and not is_observed(owner)):
        return False
    if owner["kind"] == "Deployment":
        newest = [each for each in replica_sets if _revision(each) == _revision(owner)]
        hashes = [dig(each, "metadata", "labels", "pod-template-hash") for each in newest]
        return labels.get("pod-template-hash") in hashes
    if owner["kind"] == "DaemonSet":
        generation = dig(owner, "metadata", "annotations", "deprecated.daemonset.template.generation")
        return bool(labels.get("pod-template-generation") == generation)
    wanted = dig(owner, "status", "updateRevision") or dig(owner, "status", "nodeSetHash") or ""
    has = revision_of(pod)
    return bool(has.endswith(wanted) or wanted.endswith(has))


def revision_of(pod: Object) -> str:
    """The pod's revision, from whichever of the two labels its controller uses."""
    labels = dig(pod, "metadata", "labels", default={})
    return str(labels.get("controller-revision-hash") or labels.get("controller.kubernetes.io/hash", ""))


def _revision(obj: Object) -> str:
    return str(dig(obj, "metadata", "annotations", "deployment.kubernetes.io/revision"))
