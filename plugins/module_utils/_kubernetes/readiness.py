"""What to wait for. A test returns None when an object is as wanted, and otherwise what is still awaited."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from .._core.findings import Failure, Finding, Id, blocker
from .._core.objects import Object, Ref
from .._core.tree import dig

Test = Callable[[Object], str | None]


def exists(obj: Object) -> str | None:
    return None


def absent(obj: Object) -> str | None:
    """The test that is satisfied when no object matches the target."""
    finalizers = dig(obj, "metadata", "finalizers")
    if finalizers and dig(obj, "metadata", "deletionTimestamp"):
        return f"its deletion waits for the finalizers {', '.join(finalizers)}"
    return "it still exists"


def condition(type: str, status: str = "True") -> Test:
    def test(obj: Object) -> str | None:
        found = find_condition(obj, type)
        if not found:
            return f"it has no condition {type}"
        generation = dig(obj, "metadata", "generation", default=0)
        if found.get("observedGeneration", dig(obj, "status", "observedGeneration", default=generation)) < generation:
            return f"its condition {type} is of an earlier generation"
        if str(found.get("status")).lower() == status.lower():
            return None
        why = ": ".join(filter(None, (found.get("reason"), found.get("message"))))
        return f"{type} is {found.get('status')}" + (f" ({why})" if why else "")

    return test


def expression(text: str) -> Test:
    """A test that the JMESPath expression is true by JMESPath's rules, under which 0 is true."""
    import jmespath
    from jmespath.exceptions import JMESPathError, JMESPathTypeError

    def refusal(error: Exception) -> Failure:
        reason = f"The JMESPath expression is not valid: {str(error).splitlines()[0].rstrip(':')}."
        return Failure(blocker(Id.INVALID_EXPRESSION, text, reason, "Write numbers in backticks, texts in 'quotes'."))

    try:
        compiled = jmespath.compile(text)
    except (JMESPathError, RecursionError) as error:
        raise refusal(error) from None

    def test(obj: Object) -> str | None:
        try:
            value = compiled.search(obj)
        except (JMESPathTypeError, TypeError):  # Such as length() of a status that is not there yet.
            return f"{text} meets a missing value or one of another type"
        except JMESPathError as error:
            raise refusal(error) from None
        return f"{text} is {json.dumps(value)}" if value is False or value in (None, "", [], {}) else None

    return test


def rolled_out(obj: Object) -> str | None:
    """The test that the current generation runs in full. A kind not listed below must have the condition Ready."""
    if dig(obj, "metadata", "deletionTimestamp"):
        return "it is being deleted"
    if obj["kind"] in ("Deployment", "StatefulSet", "DaemonSet") and not is_observed(obj):
        return "its controller has not seen the current generation"
    return _ROLLOUTS.get(obj["kind"], condition("Ready"))(obj)


def is_observed(obj: Object) -> bool:
    return bool(dig(obj, "status", "observedGeneration", default=0) >= dig(obj, "metadata", "generation", default=1))


def find_condition(obj: Object, type: str) -> Object:
    return next((each for each in dig(obj, "status", "conditions", default=[]) if each.get("type") == type), {})


def _short_of(obj: Object, wanted: int, **counters: str) -> str | None:
    for word, counter in counters.items():
        if (count := dig(obj, "status", counter, default=0)) < wanted:
            return f"{count} of {wanted} pods are {word}"
    return None


def _surplus(obj: Object, wanted: int) -> str | None:
    extra = dig(obj, "status", "replicas", default=0) - wanted
    return f"{extra} old pods remain" if extra > 0 else None


def _deployment(obj: Object) -> str | None:
    wanted = dig(obj, "spec", "replicas", default=1)
    return _short_of(obj, wanted, updated="updatedReplicas", available="availableReplicas") or _surplus(obj, wanted)


def _stateful_set(obj: Object) -> str | None:
    wanted = dig(obj, "spec", "replicas", default=1)
    held_back = dig(obj, "spec", "updateStrategy", "rollingUpdate", "partition", default=0)
    return (
        _short_of(obj, wanted - held_back, updated="updatedReplicas")
        or _short_of(obj, wanted, ready="readyReplicas")
        or _surplus(obj, wanted)
    )


def _daemon_set(obj: Object) -> str | None:
    wanted = dig(obj, "status", "desiredNumberScheduled", default=0)
    return _short_of(obj, wanted, updated="updatedNumberScheduled", available="numberAvailable")


def _pod(obj: Object) -> str | None:
    return None if dig(obj, "status", "phase") == "Succeeded" else condition("Ready")(obj)


def _claim(obj: Object) -> str | None:
    phase = dig(obj, "status", "phase", default="Pending")
    return None if phase == "Bound" else f"it is {phase}"


_ROLLOUTS: Mapping[str, Test] = {
    "Deployment": _deployment,
    "StatefulSet": _stateful_set,
    "DaemonSet": _daemon_set,
    "Job": condition("Complete"),
    "Pod": _pod,
    "PersistentVolumeClaim": _claim,
    "CustomResourceDefinition": condition("Established"),
}


@dataclass(frozen=True)
class Target:
    """One object by `name`, or every object that the selector `labels` matches, of which there must be one.

    `pods` selects the pods behind it; a built-in workload's own selector is the default. `grace` is how many seconds
    those may crash or lack their configuration before the wait gives up. `explain` is asked now and then about an
    object that is still awaited: a text joins the explanation, and a Finding ends the wait. `caught_up` is false while
    an operator has yet to pass the change on to the object, whose failing pods are then still those from before.
    One that `needs_reconcile_trigger` is touched now and then, so that its operator looks at it again.
    """

    api_version: str
    kind: str
    name: str = ""
    namespace: str = ""
    labels: str = ""
    test: Test = rolled_out
    pods: str = ""
    grace: float = 60
    explain: Callable[[Object], str | Finding | None] | None = None
    caught_up: Callable[[Object], bool] | None = None
    needs_reconcile_trigger: bool = False

    @classmethod
    def of(cls, ref: Ref, **options: Any) -> Self:
        return cls(ref.api_version, ref.kind, ref.name, ref.namespace, **options)

    def __str__(self) -> str:
        which = self.name or f"[{self.labels}]"
        return f"{self.kind} {self.namespace}/{which}" if self.namespace else f"{self.kind} {which}"
