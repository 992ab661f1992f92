"""Kubernetes objects as plain dictionaries, and references to them."""

from __future__ import annotations

import base64
from dataclasses import dataclass
from typing import Any

from .tree import dig

Object = dict[str, Any]


@dataclass(frozen=True, order=True)
class Ref:
    """A reference to one object. `namespace` is empty for a cluster-scoped one."""

    api_version: str
    kind: str
    name: str
    namespace: str = ""

    @classmethod
    def of(cls, obj: Object) -> Ref:
        metadata = obj["metadata"]
        return cls(obj["apiVersion"], obj["kind"], metadata["name"], metadata.get("namespace") or "")

    @property
    def subject(self) -> str:
        """The object as an entry of the allow list names it."""
        return f"{self.kind}/{self.name}"

    def blank(self) -> Object:
        """An object with this name and nothing else."""
        metadata = {"name": self.name, "namespace": self.namespace}
        return {"apiVersion": self.api_version, "kind": self.kind, "metadata": metadata}

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}" if self.namespace else f"{self.kind} {self.name}"


def secret_bytes(secret: Object | None, key: str) -> bytes:
    """The value under a Secret's key, which is empty if either is missing."""
    return base64.b64decode(dig(secret, "data", key) or "")
