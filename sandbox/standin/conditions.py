"""Status conditions, as Kubernetes operators keep them."""

from collections.abc import Iterable
from typing import NamedTuple

from sandbox.standin.api import Object
from sandbox.standin.kube import now


class Condition(NamedTuple):
    type: str
    holds: bool
    reason: str
    message: str = ""


def find(item: Object | None, name: str) -> Object:
    """The condition of that type, or an empty one."""
    return next((each for each in (item or {}).get("status", {}).get("conditions", []) if each["type"] == name), {})


def holds(item: Object | None, name: str) -> bool:
    return find(item, name).get("status") == "True"


def stamped(item: Object, conditions: Iterable[Condition]) -> list[Object]:
    """The conditions for an object's status. One whose status is unchanged keeps its transition time."""
    return [
        {
            "type": each.type,
            "status": str(each.holds),
            "reason": each.reason,
            "message": each.message,
            "observedGeneration": item["metadata"]["generation"],
            "lastTransitionTime": _since(find(item, each.type), each.holds),
        }
        for each in conditions
    ]


def _since(old: Object, status: bool) -> str:
    return old["lastTransitionTime"] if old.get("status") == str(status) else now()
