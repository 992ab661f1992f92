"""A copy of the cluster's objects that watches keep current, so that a reconcile costs no requests."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

from urllib3.exceptions import HTTPError

from sandbox.standin.api import SECRET, Api, ApiError, Kind, Object

Key = tuple[str, str]


def key_of(item: Object) -> Key:
    return item["metadata"].get("namespace", ""), item["metadata"]["name"]


class Store:
    """A kind is watched from its first use. One that the API server does not serve has no objects."""

    def __init__(self, api: Api, changed: Callable[[], None]) -> None:
        self._api = api
        self._changed = changed
        self._lock = threading.RLock()
        self._objects: dict[Kind, dict[Key, Object]] = {}
        self._gone: set[str] = set()

    def objects(self, kind: Kind) -> dict[Key, Object]:
        with self._lock:
            if kind not in self._objects:
                version = self._list(kind)
                threading.Thread(target=self._watch, args=(kind, version), daemon=True).start()
            return dict(self._objects[kind])

    def remember(self, kind: Kind, item: Object) -> None:
        """Take in an object from a watch or from the answer to a write, whichever is newer."""
        with self._lock:
            if kind not in self._objects or item["metadata"]["uid"] in self._gone:
                return
            known = self._objects[kind].get(key_of(item))
            if not known or _version(known) < _version(item):
                item["metadata"].pop("managedFields", None)
                self._objects[kind][key_of(item)] = item

    def _forget(self, kind: Kind, item: Object) -> None:
        with self._lock:
            self._gone.add(item["metadata"]["uid"])
            known = self._objects[kind].get(key_of(item))
            if known and known["metadata"]["uid"] == item["metadata"]["uid"]:
                del self._objects[kind][key_of(item)]

    def _list(self, kind: Kind) -> str:
        """Read every object afresh. Returns the version to watch from, which is empty for an unserved kind."""
        try:
            listing = self._api.call("GET", _query(kind))
        except ApiError as error:
            if error.status != 404:
                raise
            listing = {"items": [], "metadata": {"resourceVersion": ""}}
        with self._lock:
            self._objects[kind] = {}
            for item in listing["items"]:
                self.remember(kind, {**item, "apiVersion": kind.api_version, "kind": kind.name})
        return str(listing["metadata"]["resourceVersion"])

    def _watch(self, kind: Kind, version: str) -> None:
        while True:
            with suppress(ApiError, HTTPError):
                if version:
                    self._follow(kind, version)
            time.sleep(2)
            with suppress(ApiError, HTTPError):
                version = self._list(kind)
                if version:
                    self._changed()

    def _follow(self, kind: Kind, version: str) -> None:
        for event in self._api.stream(f"{_query(kind)}&watch=1&resourceVersion={version}"):
            if event["type"] == "ERROR":
                return
            (self._forget if event["type"] == "DELETED" else self.remember)(kind, event["object"])
            self._changed()


def _query(kind: Kind) -> str:
    # Helm's release records are large, and no operator reads them.
    return f"{kind.path()}?fieldSelector={'type!%3Dhelm.sh/release.v1' if kind == SECRET else ''}"


def _version(item: Object) -> int:
    return int(item["metadata"]["resourceVersion"])
