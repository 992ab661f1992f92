"""A snapshot of Kubernetes, which reads each object at most once."""

from functools import cache

from .._clients.helm.release_records import read_release
from .._clients.kube.api import Forbidden, Kube
from .._config.description.cluster import Description
from .._core.objects import Object, Ref
from .._kubernetes.release import ReleaseRecord
from .._platforms.base.interface import Live
from .delivery.registry import delivery_of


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

    def release(self, name: str, namespace: str) -> ReleaseRecord | None:
        return self._release(self._kube, name, namespace)


class ReleaseSnapshot(Snapshot):
    """A snapshot that has a record of each release, whichever delivery installed it."""

    def __init__(self, kube: Kube, description: Description) -> None:
        super().__init__(kube)
        self._delivery = delivery_of(description)

    def release(self, name: str, namespace: str) -> ReleaseRecord | None:
        return self._delivery.record(self, name, namespace) or super().release(name, namespace)
