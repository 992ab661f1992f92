"""Objects that live beside a release, so that they outlive it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

from ..._config.description.cluster import Description
from ..._core.objects import Object, Ref
from ..._core.tree import pruned
from ..._kubernetes.secret import Generate, SecretSpec

CLUSTER_LABEL = "slipway.slurm/cluster"
KEEP = {"helm.sh/resource-policy": "keep", "argocd.argoproj.io/sync-options": "Prune=false,Delete=false"}


def labels(description: Description) -> dict[str, str]:
    return {"app.kubernetes.io/managed-by": "slipway", CLUSTER_LABEL: description.name}


def manifest(description: Description, api_version: str, kind: str, name: str, **body: object) -> Object:
    metadata = {"name": name, "namespace": description.namespace, "labels": labels(description)}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **body}


def claim(description: Description, name: str, size: str, storage_class: str | None, access: str) -> Object:
    spec = {"accessModes": [access], "storageClassName": storage_class, "resources": {"requests": {"storage": size}}}
    obj = manifest(description, "v1", "PersistentVolumeClaim", name, spec=pruned(spec))
    obj["metadata"]["annotations"] = dict(KEEP)
    return obj


def secret(description: Description, name: str, entries: Mapping[str, str | Generate]) -> SecretSpec:
    return SecretSpec(
        name,
        description.namespace,
        data={key: each.encode(errors="surrogateescape") for key, each in entries.items() if isinstance(each, str)},
        generate={key: each for key, each in entries.items() if isinstance(each, Generate)},
        labels=labels(description),
        annotations=KEEP,
    )


@dataclass(frozen=True)
class SecretSource:
    """One key of a Secret. `spec` is set where the Secret is ours to write."""

    name: str
    key: str
    spec: SecretSpec | None = None

    @classmethod
    def of(cls, description: Description, suffix: str, key: str, value: str | Generate) -> SecretSource:
        name = f"{description.name}-{suffix}"
        return cls(name, key, secret(description, name, {key: value}))

    def immutable(self) -> SecretSource:
        return replace(self, spec=self.spec and replace(self.spec, immutable=True))

    @property
    def ref(self) -> dict[str, str]:
        return {"name": self.name, "key": self.key}


def secret_ref(description: Description, name: str) -> Ref:
    return Ref("v1", "Secret", name, description.namespace)


def claim_ref(description: Description, name: str) -> Ref:
    return Ref("v1", "PersistentVolumeClaim", name, description.namespace)
