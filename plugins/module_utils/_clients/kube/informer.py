"""A local copy of some objects, kept current by a watch."""

import threading
from typing import NamedTuple

from ..._core.findings import Failure
from ..._core.objects import Object, Ref
from .api import Forbidden, Kube

_PAUSE_SECONDS = 0.5


class Query(NamedTuple):
    api_version: str
    kind: str
    namespace: str = ""
    labels: str = ""
    fields: str = ""


class Informer:
    """The objects of one query, listed once. After `follow`, each change sets `changed`, until `stop` is set."""

    def __init__(self, kube: Kube, query: Query, changed: threading.Event, stop: threading.Event) -> None:
        self._kube = kube
        self._query = query
        self._changed = changed
        self._stop = stop
        self._failure: Failure | None = None
        self._follower = threading.Thread(target=self._follow, daemon=True)
        self._read()

    def objects(self) -> list[Object]:
        if self._failure:
            raise self._failure
        return list(self._objects.values())

    def follow(self) -> None:
        if self._follower.ident is None:
            self._follower.start()

    def _read(self) -> None:
        items, self._version = self._kube.snapshot(*self._query)
        self._objects = {Ref.of(item): item for item in items}

    def _follow(self) -> None:
        try:
            while True:
                self._watch()
                if self._stop.wait(_PAUSE_SECONDS):
                    return
                self._read()
                self._changed.set()
        except Failure as failure:
            self._failure = failure
            self._changed.set()

    def _watch(self) -> None:
        api_version, kind, namespace, labels, fields = self._query
        if not self._version:  # The kind is not served yet.
            return
        try:
            for event, obj in self._kube.watch(api_version, kind, namespace, self._version, labels, fields):
                if self._stop.is_set():
                    return
                others = {ref: each for ref, each in self._objects.items() if ref != Ref.of(obj)}
                self._objects = others if event == "DELETED" else {**others, Ref.of(obj): obj}
                self._changed.set()
        except Forbidden:
            pass  # An account that may list but not watch still gets its answer, by reading again.
