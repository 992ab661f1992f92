"""Which Kubernetes nodes a pod may land on, and how many such pods they hold."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from .._core.objects import Object
from .._core.quantity import amount
from .._core.tree import dig

_OPERATORS: Mapping[str, Callable[[str | None, Sequence[str]], bool]] = {
    "In": lambda label, values: label in values,
    "NotIn": lambda label, values: label not in values,
    "Exists": lambda label, values: label is not None,
    "DoesNotExist": lambda label, values: label is None,
}


@dataclass(frozen=True)
class Placement:
    """What a pod needs of a node. With `alone`, no two workers of a namespace may share one."""

    requests: Mapping[str, object] = field(default_factory=dict)
    node_selector: Mapping[str, str] = field(default_factory=dict)
    affinity: Object = field(default_factory=dict)
    tolerations: Sequence[Object] = ()
    alone: bool = True

    def obstacle(self, node: Object) -> str | None:
        """Why the node takes no such pod, whatever else runs there."""
        labels = dig(node, "metadata", "labels", default={})
        if dig(node, "spec", "unschedulable"):
            return "cordoned"
        if any(labels.get(key) != value for key, value in self.node_selector.items()) or not self._affine(labels):
            return "without the wanted labels"
        for taint in dig(node, "spec", "taints", default=[]):
            if taint["effect"] != "PreferNoSchedule" and not any(_tolerates(each, taint) for each in self.tolerations):
                return f"tainted {taint['key']}"
        return next((f"short of {name}" for name, pods in self._room(node).items() if not pods), None)

    def room(self, node: Object) -> int:
        """How many such pods the node holds if nothing else runs there."""
        if self.obstacle(node):
            return 0
        return 1 if self.alone else min(self._room(node).values())

    def _room(self, node: Object) -> dict[str, int]:
        allocatable = dig(node, "status", "allocatable", default={})
        wanted = {name: amount(quantity) for name, quantity in {**self.requests, "pods": 1}.items()}
        return {name: amount(allocatable.get(name, 0)) // each for name, each in wanted.items() if each}

    def _affine(self, labels: Mapping[str, str]) -> bool:
        required = dig(self.affinity, "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution")
        return any(
            all(
                # Gt and Lt are left to the scheduler.
                _OPERATORS[each["operator"]](labels.get(each.get("key")), each.get("values") or ())
                for each in term.get("matchExpressions") or ()
                if each.get("operator") in _OPERATORS
            )
            for term in dig(required, "nodeSelectorTerms") or [{}]
        )


def _tolerates(toleration: Object, taint: Object) -> bool:
    if toleration.get("effect") not in (None, "", taint["effect"]):
        return False
    if toleration.get("operator") == "Exists":
        return toleration.get("key") in (None, "", taint["key"])
    return bool(toleration.get("key") == taint["key"] and toleration.get("value", "") == taint.get("value", ""))


REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def expressions(labels: Mapping[str, str]) -> list[Object]:
    return [{"key": key, "operator": "In", "values": [value]} for key, value in labels.items()]


def requiring(matches: list[Object]) -> Object | None:
    return {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [{"matchExpressions": matches}]}}} if matches else None


def affinity(labels: Mapping[str, str]) -> Object | None:
    return requiring(expressions(labels))
