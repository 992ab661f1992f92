"""Kubernetes as a front end sees it. Reads are free, and a write that would change nothing is not sent."""

import base64
import json
import logging
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime

from sandbox.standin.api import DEPLOYMENT, SECRET, Api, ApiError, Kind, Object
from sandbox.standin.store import Store, key_of

_MERGE = "application/merge-patch+json"
_log = logging.getLogger(__name__)


class SyncError(Exception):
    """A resource cannot be reconciled as things stand. It is tried again."""


class Kube:
    """Objects that are read belong to the store: copy one before changing it."""

    def __init__(self, api: Api, store: Store, manager: str) -> None:
        self.api = api
        self.next_pass = math.inf
        self._store = store
        self._manager = manager
        self._applied: dict[str, tuple[str, object]] = {}
        self._errors: dict[str, str] = {}

    def find(self, kind: Kind, namespace: str = "", labels: Mapping[str, str] | None = None) -> list[Object]:
        wanted = (labels or {}).items()
        return [
            item
            for (space, _), item in sorted(self._store.objects(kind).items())
            if namespace in ("", space) and wanted <= item["metadata"].get("labels", {}).items()
        ]

    def get(self, kind: Kind, namespace: str, name: str) -> Object | None:
        return self._store.objects(kind).get((namespace, name))

    def need(self, kind: Kind, namespace: str, name: str) -> Object:
        item = self.get(kind, namespace, name)
        if item is None:
            raise SyncError(f'{kind.name} "{name}" not found')
        return item

    def secret(self, namespace: str, name: str, key: str) -> bytes:
        data = self.need(SECRET, namespace, name).get("data", {})
        if key not in data:
            raise SyncError(f'Secret "{name}" has no key "{key}"')
        return base64.b64decode(data[key])

    def apply(self, item: Object, owner: Object | None = None) -> Object:
        """Server-side apply, by force. Returns the live object."""
        item = _owned(item, owner)
        path, text = _path(item), json.dumps(item, sort_keys=True)
        live = self.get(_kind(item), *key_of(item))
        if live is None or self._applied.get(path) != (text, _revision(live)):
            query = f"?fieldManager={self._manager}&force=true"
            live = self._write("PATCH", path + query, item, "application/apply-patch+yaml")
            self._applied[path] = (text, _revision(live))
        return live

    def create(self, item: Object, owner: Object | None = None) -> Object:
        """Create an object unless it exists. Returns the live object."""
        live = self.get(_kind(item), *key_of(item))
        return live or self._write("POST", _kind(item).path(key_of(item)[0]), _owned(item, owner))

    def patch(self, item: Object, change: Object) -> Object:
        """A JSON merge patch."""
        return self._write("PATCH", _path(item), change, _MERGE)

    def set_status(self, item: Object, status: Object) -> None:
        """Merge fields into the status. None removes a field."""
        if any(item.get("status", {}).get(name) != value for name, value in status.items()):
            self._write("PATCH", _path(item) + "/status", {"status": status}, _MERGE)

    def delete(self, item: Object) -> None:
        if deleting(item):
            return
        options = {"propagationPolicy": "Background", "preconditions": {"uid": item["metadata"]["uid"]}}
        try:
            self._write("DELETE", _path(item), options)
        except ApiError as error:
            if error.status not in (404, 409):
                raise

    def again_in(self, seconds: float) -> None:
        """Ask for another pass even if no object changes, to follow something outside Kubernetes."""
        self.next_pass = min(self.next_pass, seconds)

    @contextmanager
    def syncing(self, item: Object) -> Iterator[None]:
        """Turn a failure into a SyncFailed event on the resource and a retry, so that it holds up no other."""
        uid = item["metadata"]["uid"]
        try:
            yield
        except Exception as error:
            self.again_in(5)
            if self._errors.get(uid) != str(error):
                self._errors[uid] = str(error)
                expected = isinstance(error, SyncError | ApiError)
                _log.warning("%s: %s", _path(item), error, exc_info=not expected)
                self._report(item, str(error))
        else:
            self._errors.pop(uid, None)

    def _report(self, item: Object, message: str) -> None:
        namespace, name = key_of(item)
        event = {
            "metadata": {"generateName": f"{name}."},
            "involvedObject": {**reference(item), "namespace": namespace},
            "type": "Warning",
            "reason": "SyncFailed",
            "message": message[:1000],
            "lastTimestamp": now(),
            "source": {"component": self._manager},
        }
        try:
            self.api.call("POST", Kind("v1", "Event").path(namespace or "default"), event)
        except ApiError as error:
            _log.warning("No event for %s: %s", name, error)

    def _write(self, method: str, path: str, body: Object, content: str = "application/json") -> Object:
        answer = self.api.call(method, path, body, content)
        if answer["kind"] != "Status":
            self._store.remember(_kind(answer), answer)
        return answer


@dataclass(frozen=True)
class FrontEnd:
    """One stand-in. `reconcile` brings all of its resources up to date, and is called whenever an object changes."""

    name: str
    reconcile: Callable[[Kube], None]
    images: tuple[str, ...] = ()
    """More names for the sandbox's Slurm image, with registry and tag."""
    node_labels: Mapping[str, str] = field(default_factory=dict)


def operator_version(kube: Kube, chart: str, labels: Mapping[str, str]) -> str | None:
    """The chart version of an available operator Deployment with these labels, once its rollout is over."""
    for deployment in kube.find(DEPLOYMENT, labels=labels):
        status, metadata = deployment.get("status", {}), deployment["metadata"]
        current = status.get("observedGeneration") == metadata["generation"]
        if current and status.get("availableReplicas") and status.get("updatedReplicas") == status["replicas"]:
            return str(metadata["labels"].get("helm.sh/chart", "")).removeprefix(f"{chart}-")
    return None


def reference(item: Object) -> Object:
    metadata = item["metadata"]
    return {"apiVersion": item["apiVersion"], "kind": item["kind"], "name": metadata["name"], "uid": metadata["uid"]}


def deleting(item: Object) -> bool:
    return "deletionTimestamp" in item["metadata"]


def ready(pod: Object) -> bool:
    conditions = pod.get("status", {}).get("conditions", [])
    return not deleting(pod) and any(each["type"] == "Ready" and each["status"] == "True" for each in conditions)


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _owned(item: Object, owner: Object | None) -> Object:
    if owner is None:
        return item
    owners = [{**reference(owner), "controller": True, "blockOwnerDeletion": True}]
    return {**item, "metadata": {**item["metadata"], "ownerReferences": owners}}


def _kind(item: Object) -> Kind:
    return Kind(item["apiVersion"], item["kind"])


def _path(item: Object) -> str:
    return _kind(item).path(*key_of(item))


def _revision(item: Object) -> object:
    """What changes when someone else edits an object, but not with its status."""
    metadata = item["metadata"]
    return metadata["uid"], metadata.get("generation", metadata["resourceVersion"])
