"""The little that the checks need of a pod, so that thousands fit in memory."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from ..._core.objects import Object
from ..._core.tree import dig
from ..._kubernetes.pod_spec import may_have_gpus
from ..._kubernetes.pod_trouble import troubles
from ..._kubernetes.readiness import find_condition


@dataclass(frozen=True, slots=True)
class Container:
    image: str
    digest: str = ""
    running: bool = False
    limits: Mapping[str, str] | None = None
    may_have_gpus: bool = False


@dataclass(frozen=True, slots=True)
class Pod:
    name: str
    labels: Mapping[str, str]
    containers: Mapping[str, Container]
    created: str = ""
    ready: bool = True
    leaving: bool = False
    claims: tuple[str, ...] = ()
    troubles: tuple[str, ...] = ()

    @classmethod
    def of(cls, pod: Object) -> Pod:
        metadata, spec = pod["metadata"], pod["spec"]
        statuses = {each["name"]: each for each in dig(pod, "status", "containerStatuses", default=[])}
        claims = (dig(each, "persistentVolumeClaim", "claimName") for each in spec.get("volumes", ()))
        ready = find_condition(pod, "Ready").get("status") == "True"
        return cls(
            name=metadata["name"],
            labels=metadata.get("labels") or {},
            containers={each["name"]: _container(each, statuses.get(each["name"], {})) for each in spec["containers"]},
            created=metadata.get("creationTimestamp") or "",
            ready=ready,
            leaving=bool(metadata.get("deletionTimestamp")) or dig(pod, "status", "phase") in ("Failed", "Succeeded"),
            claims=tuple(filter(None, claims)),
            troubles=() if ready else tuple(map(str, troubles(pod))),
        )

    def runs(self, container: str) -> bool:
        return not self.leaving and container in self.containers and self.containers[container].running


def _container(spec: Object, status: Object) -> Container:
    digest = status.get("imageID", "").rpartition("@")[2]
    resources, running = spec.get("resources"), "running" in status.get("state", {})
    return Container(spec["image"], digest, running, dig(resources, "limits"), may_have_gpus(resources))


def selects(selector: str) -> Callable[[Mapping[str, str]], bool]:
    """A Kubernetes label query, as a test of labels."""
    terms = [_term(each.strip()) for each in re.findall(r"(?:[^,(]|\([^)]*\))+", selector)]
    return lambda labels: all(
        (key in labels if values is None else labels.get(key) in values) == wanted for key, values, wanted in terms
    )


def _term(term: str) -> tuple[str, set[str] | None, bool]:
    if match := re.fullmatch(r"(\S+) (in|notin) \((.*)\)", term):
        return match[1], {each.strip() for each in match[3].split(",")}, match[2] == "in"
    if match := re.fullmatch(r"([^!=]+)(!=|==|=)(.*)", term):
        return match[1], {match[3]}, match[2] != "!="
    return term.removeprefix("!"), None, not term.startswith("!")
