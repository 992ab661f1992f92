"""What a pod's spec says about its containers, GPUs, claims and Secrets."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from .._core.objects import Object
from .._core.tree import dig


@dataclass(frozen=True)
class ClaimMount:
    claim: str
    mount: Object

    @property
    def path(self) -> str:
        return str(self.mount["mountPath"]).rstrip("/")


def container_of(spec: Object, name: str) -> Object:
    """The container of that name, or else the first."""
    found: Object = next((each for each in spec["containers"] if each["name"] == name), spec["containers"][0])
    return found


def claim_mounts(spec: Object, container: str) -> list[ClaimMount]:
    claims = {each["name"]: dig(each, "persistentVolumeClaim", "claimName") for each in spec.get("volumes", ())}
    mounts = container_of(spec, container).get("volumeMounts", ())
    return [ClaimMount(claims[mount["name"]], mount) for mount in mounts if claims.get(mount["name"])]


def first_pod(workload: Object) -> Object:
    """The spec of a Deployment's pods, or of a StatefulSet's first."""
    spec: Object = workload["spec"]["template"]["spec"]
    names = [each["metadata"]["name"] for each in dig(workload, "spec", "volumeClaimTemplates", default=[])]
    claims = {name: f"{name}-{workload['metadata']['name']}-0" for name in names}
    own = [{"name": name, "persistentVolumeClaim": {"claimName": claim}} for name, claim in claims.items()]
    return {**spec, "volumes": [*spec.get("volumes", ()), *own]}


def secrets_of(spec: Object) -> set[str]:
    """The Secrets that a pod mounts or takes variables from."""
    return set(_secrets(spec))


def _secrets(node: Any) -> Iterator[str]:
    if isinstance(node, list):
        for item in node:
            yield from _secrets(item)
    elif isinstance(node, dict):
        for key, value in node.items():
            if key in ("secret", "secretRef", "secretKeyRef"):
                yield dig(value, "secretName") or dig(value, "name", default="")
            else:
                yield from _secrets(value)


_GPU = re.compile(r"gpu|accelerator|/mig-")


def may_have_gpus(resources: Any) -> bool:
    """Whether they name a GPU, a part of one, or a claim, which does not say what it holds."""
    amounts = (dig(resources, kind) for kind in ("requests", "limits"))
    named = (name for each in amounts if isinstance(each, Mapping) for name, count in each.items() if str(count) != "0")
    return bool(dig(resources, "claims")) or any(map(_GPU.search, named))
