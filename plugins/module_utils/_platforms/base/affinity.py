"""Required node affinity from node labels."""

from collections.abc import Mapping

from ..._core.objects import Object

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def expressions(labels: Mapping[str, str]) -> list[Object]:
    return [{"key": key, "operator": "In", "values": [value]} for key, value in labels.items()]


def requiring(matches: list[Object]) -> Object | None:
    return {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [{"matchExpressions": matches}]}}} if matches else None


def affinity(labels: Mapping[str, str]) -> Object | None:
    return requiring(expressions(labels))
