"""Waits by watching: bounded, with progress, and ending early on what cannot recover."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from .._clients.kube.api import Forbidden, Kube, in_parallel
from .._clients.kube.informer import Informer, Query
from .._core.findings import Failure, Finding, Id, Unhealthy, blocker
from .._core.objects import Object, Ref
from .._core.tree import dig
from .._kubernetes.pod_trouble import (
    CRASHING,
    UNPULLABLE,
    RolloutBlocker,
    Trouble,
    is_current,
    pod_selector,
    rollout_blocker,
    rollout_failure,
    troubles,
)
from .._kubernetes.readiness import Target, absent

_TICK_SECONDS = 1
_EXPLAIN_SECONDS = 3
_PROGRESS_SECONDS = (2, 30)  # At most this often, and at least.
_DETAILS_SHOWN = 5


def wait_for(
    kube: Kube, targets: Sequence[Target], timeout: float, progress: Callable[[str], object] = lambda text: None
) -> list[Object]:
    """The targets' objects, once all are as wanted at the same time. Otherwise it raises with why each is pending."""
    deadline = kube.clock.monotonic() + timeout
    changed, stop = threading.Event(), threading.Event()
    new_informer = partial(Informer, kube, changed=changed, stop=stop)
    waits = in_parallel(lambda target: _Wait(kube, target, new_informer(_query(target)), new_informer), targets)
    said, said_at, trigger = "", kube.clock.monotonic(), ReconcileTrigger(kube)
    try:
        while pending := {wait: why for wait in waits if (why := wait.pending_reason())}:
            if failures := [finding for wait in pending for finding in wait.failures()]:
                raise (Unhealthy if any(isinstance(each, RolloutBlocker) for each in failures) else Failure)(*failures)
            now = kube.clock.monotonic()
            if now >= deadline:
                raise Unhealthy(*(wait.timed_out(why, timeout) for wait, why in pending.items()))
            text = "; ".join(f"{wait.target}: {why}" for wait, why in list(pending.items())[:_DETAILS_SHOWN])
            if now - said_at >= _PROGRESS_SECONDS[text == said]:
                progress(f"Waiting for {text}")
                said, said_at = text, now
            trigger.poll(Ref.of(obj) for wait in pending if wait.target.needs_reconcile_trigger for obj in wait.awaited)
            for wait in waits:
                wait.informer.follow()
            changed.wait(min(_TICK_SECONDS, deadline - now))
            changed.clear()
    finally:
        stop.set()
    return [obj for wait in waits for obj in wait.seen]


def _query(target: Target) -> Query:
    fields = f"metadata.name={target.name}" if target.name else ""
    return Query(target.api_version, target.kind, target.namespace, target.labels, fields)


@dataclass(eq=False)
class _Wait:
    """One target's state. `pending_reason` takes a fresh look, and the other methods speak of what it saw."""

    kube: Kube
    target: Target
    informer: Informer
    new_informer: Callable[[Query], Informer]
    seen: list[Object] = field(default_factory=list)
    awaited: list[Object] = field(default_factory=list)
    related: dict[Query, Informer | None] = field(default_factory=dict)
    crashing_since: dict[tuple[str, str], float] = field(default_factory=dict)
    explanations: list[str | Finding] = field(default_factory=list)
    explained_at: float = float("-inf")

    def pending_reason(self) -> str:
        self.seen = self.informer.objects()
        verdicts = [(obj, verdict) for obj in self.seen if (verdict := self.target.test(obj))]
        self.awaited = [obj for obj, _ in verdicts]
        if not self.seen and self.target.test is not absent:
            if self.kube.serves(self.target.api_version, self.target.kind):
                return "it does not exist"
            return f"the cluster does not serve {self.target.kind} in {self.target.api_version}"
        named = [text if self.target.name else f"{obj['metadata']['name']}: {text}" for obj, text in verdicts]
        return ", ".join(named[:_DETAILS_SHOWN])

    def failures(self) -> Iterator[Finding]:
        if self.target.explain and self.kube.clock.monotonic() - self.explained_at >= _EXPLAIN_SECONDS:
            self.explanations = [said for obj in self.awaited if (said := self.target.explain(obj))]
            self.explained_at = self.kube.clock.monotonic()
        yield from (said for said in self.explanations if isinstance(said, Finding))
        for obj in self.awaited if self.target.test is not absent else ():
            if why := rollout_failure(obj):
                reason = f"It cannot become ready: {'; '.join([why.rstrip('.'), *self._details(obj)])}."
                yield rollout_blocker(Id.ROLLOUT_FAILED, str(Ref.of(obj)), reason, "Correct the cause, then run again.")
            elif stuck := next(self._stuck(obj), None):
                yield stuck

    def timed_out(self, why: str, timeout: float) -> Finding:
        details = [*map(str, self.explanations), *(text for obj in self.awaited[:2] for text in self._details(obj))]
        reason = f"Still waiting after {timeout:g} s: {'; '.join([why, *details]).rstrip('.')}."
        fix = "Correct the cause or allow more time, and run again."
        return blocker(Id.WAIT_TIMEOUT, str(self.target), reason, fix)

    def _stuck(self, obj: Object) -> Iterator[Finding]:
        if self.target.caught_up and not self.target.caught_up(obj):
            return
        for pod in self._pods(obj):
            found = [each for each in troubles(pod) if each.reason in (*UNPULLABLE, *CRASHING)]
            if found and is_current(pod, obj, self._replica_sets(obj)):
                yield from filter(None, (self._verdict(obj, pod, trouble) for trouble in found))

    def _verdict(self, obj: Object, pod: Object, trouble: Trouble) -> Finding | None:
        path = str(Ref.of(obj))
        if trouble.reason in UNPULLABLE:
            fix = "Correct the image's name and tag, or its pull Secret."
            return rollout_blocker(Id.IMAGE_UNAVAILABLE, path, f"An image cannot be pulled: {trouble}.", fix)
        since = self.crashing_since.setdefault((pod["metadata"]["uid"], trouble.container), self.kube.clock.monotonic())
        if self.kube.clock.monotonic() - since < self.target.grace:
            return None
        logs = f"kubectl logs -n {pod['metadata']['namespace']} {trouble.pod} -c {trouble.container} --previous"
        return rollout_blocker(Id.POD_FAILING, path, f"A container does not start: {trouble}.", f"See: {logs}")

    def _pods(self, obj: Object) -> list[Object]:
        if obj["kind"] == "Pod":
            return [obj]
        selector = self.target.pods or pod_selector(obj)
        return self._related(Query("v1", "Pod", Ref.of(obj).namespace, selector)) if selector else []

    def _replica_sets(self, obj: Object) -> list[Object]:
        query = Query("apps/v1", "ReplicaSet", Ref.of(obj).namespace, pod_selector(obj))
        return self._related(query) if obj["kind"] == "Deployment" else []

    def _related(self, query: Query) -> list[Object]:
        """The objects that match. They only explain a wait, so an account that may not read them gets none."""
        if query not in self.related:
            self.related[query] = None
            with suppress(Forbidden):
                self.related[query] = self.new_informer(query)
        if informer := self.related[query]:
            informer.follow()
            return informer.objects()
        return []

    def _details(self, obj: Object) -> list[str]:
        """The reasons that its conditions, pods and claims give, and the latest warning about each."""
        namespace = Ref.of(obj).namespace
        pods = [pod for pod in self._pods(obj) if any(troubles(pod))][:2]
        details = [str(trouble) for pod in pods for trouble in troubles(pod)][:_DETAILS_SHOWN]
        details += [
            f"{each['type']}: {each.get('message')}"
            for each in dig(obj, "status", "conditions", default=[])
            if (each.get("type"), each.get("status")) == ("ReplicaFailure", "True")
        ]
        volumes = [volume for pod in pods for volume in dig(pod, "spec", "volumes", default=[])]
        names = filter(None, (dig(volume, "persistentVolumeClaim", "claimName") for volume in volumes))
        with suppress(Failure):
            claims = self.kube.get_all(Ref("v1", "PersistentVolumeClaim", name, namespace) for name in names)
            unbound = {ref: claim for ref, claim in claims.items() if dig(claim, "status", "phase") != "Bound"}
            details += [f"claim {ref.name} {'is not bound' if it else 'does not exist'}" for ref, it in unbound.items()]
            for subject in (obj, *pods, *filter(None, unbound.values())):
                details += self._last_event(subject)
        return list(dict.fromkeys(details))

    def _last_event(self, obj: Object) -> list[str]:
        ref = Ref.of(obj)
        # A claim that waits for a storage class or a provisioner says so in an ordinary event.
        severity = "" if ref.kind == "PersistentVolumeClaim" else ",type=Warning"
        fields = f"involvedObject.uid={obj['metadata']['uid']}{severity}"
        events = self.kube.list("v1", "Event", ref.namespace, fields=fields)
        events.sort(key=lambda event: event.get("lastTimestamp") or event.get("eventTime") or "")
        return [f"{ref.subject}: {event.get('reason')}: {event.get('message')}" for event in events[-1:]]


FIRST_SECONDS, _LONGEST_SECONDS = 20, 160


def touch(kube: Kube, ref: Ref, annotation: str = "slipway.slurm/touched") -> None:
    """Changes an object twice, which leaves it as it was."""
    for value in ("true", None):
        kube.patch(ref, {"metadata": {"annotations": {annotation: value}}})


class ReconcileTrigger:
    """Touches objects during one wait, as an operator may back off for up to 1,000 s after Slurm was away."""

    def __init__(self, kube: Kube) -> None:
        self._kube, self._pause, self._triggered = kube, FIRST_SECONDS, kube.clock.monotonic()

    def poll(self, refs: Iterable[Ref]) -> None:
        """Touches the objects if it is time: ever less often, and not at all in a short wait."""
        if self._kube.clock.monotonic() - self._triggered < self._pause:
            return
        for ref in refs:
            with suppress(Failure):  # The operator comes back by itself, only later.
                touch(self._kube, ref)
        self._pause, self._triggered = min(self._pause * 2, _LONGEST_SECONDS), self._kube.clock.monotonic()
