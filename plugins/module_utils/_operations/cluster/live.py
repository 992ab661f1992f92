"""One look at Kubernetes, which reads nothing twice."""

from __future__ import annotations

from functools import cache

from ..._clients.kube import Forbidden, Kube
from ..._clients.release_records import read_release
from ..._model.objects import Object, Ref
from ..._model.release import Record
from ..._platforms.interface import Live


class Snapshot(Live):
    def __init__(self, kube: Kube) -> None:
        self._kube = kube
        self._get = cache(kube.get)
        self._list = cache(kube.list)
        self._serves = cache(kube.serves)
        self._release = cache(read_release)

    def get(self, ref: Ref) -> Object | None:
        return self._get(ref) if self.serves(ref.api_version, ref.kind) else None

    def find(self, api_version: str, kind: str, namespace: str = "", labels: str = "") -> list[Object]:
        return self._list(api_version, kind, namespace, labels) if self.serves(api_version, kind) else []

    def peek(self, api_version: str, kind: str, namespace: str = "", labels: str = "") -> list[Object] | None:
        try:
            return self.find(api_version, kind, namespace, labels)
        except Forbidden:
            return None

    def namesakes(self, api_version: str, kind: str, name: str) -> list[Object]:
        try:  # The server picks them, or each cluster of a fleet would read the objects of all.
            return self._list(api_version, kind, fields=f"metadata.name={name}")
        except Forbidden:
            return []

    def peek_one(self, ref: Ref) -> list[Object] | None:
        try:
            return [obj] if (obj := self.get(ref)) else []
        except Forbidden:
            return None

    def serves(self, api_version: str, kind: str) -> bool:
        return self._serves(api_version, kind)

    def release(self, name: str, namespace: str) -> Record | None:
        return self._release(self._kube, name, namespace)
