"""The Kubernetes API, on plain dictionaries. Safe to share between threads."""

import builtins
import json
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar
from urllib.parse import quote

from ..._core.clock import Clock
from ..._core.findings import Failure, Id, blocker
from ..._core.masking import secret_values
from ..._core.objects import Object, Ref
from ..._core.tree import dig
from ..._kubernetes.comparison import covers
from ..retry import RetryPolicy, retry
from .connection import Connection
from .errors import ApiError, ApiUnreachable, Conflict, Forbidden, NotFound
from .http import PARALLEL_REQUESTS, Request, Transport
from .stream import ExecStream

__all__ = ["MANAGER", "ApiError", "Conflict", "Forbidden", "Kube", "NotFound", "in_parallel"]

MANAGER = "slipway.slurm"
PAGE = 500
_BULK = 3  # From this many objects of a kind in a namespace, one list is cheaper than a request for each.
_DISCOVERY_LAG_ATTEMPTS = 5
_Item = TypeVar("_Item")
_Answer = TypeVar("_Answer")


def in_parallel(work: Callable[[_Item], _Answer], items: Iterable[_Item]) -> list[_Answer]:
    """The answers in the items' order. The first failure cancels what has not started."""
    pending = list(items)
    if len(pending) < 2:
        return [work(item) for item in pending]
    with ThreadPoolExecutor(PARALLEL_REQUESTS) as pool:
        return list(pool.map(work, pending))


@dataclass(frozen=True)
class Resource:
    api_version: str
    plural: str
    namespaced: bool

    def path(self, namespace: str = "", name: str = "") -> str:
        scope = f"/namespaces/{quote(namespace, safe='')}" if namespace and self.namespaced else ""
        return f"{_root(self.api_version)}{scope}/{self.plural}" + (f"/{quote(name, safe='')}" if name else "")


def _root(api_version: str) -> str:
    return f"/apis/{quote(api_version)}" if "/" in api_version else f"/api/{quote(api_version)}"


class _NotServed(Failure):
    """Discovery does not list the kind."""


class Kube:
    def __init__(self, connection: Connection, retries: RetryPolicy | None = None, clock: Clock | None = None) -> None:
        self.connection = connection
        self.read_only = False
        """Set by a plan whose account may not write, and so may not ask for a dry run either."""
        self.retries, self.clock = retries or RetryPolicy(), clock or Clock()
        self.transport = Transport(connection, self.retries, self.clock)
        self._resources: dict[tuple[str, str], Resource] = {}
        self._discovering = threading.Lock()
        self._version = ""

    def close(self) -> None:
        self.transport.close()

    def version(self) -> str:
        """The server's release, such as 1.34.3, with a vendor's suffix if it has one."""
        self._version = self._version or self._read("/version", "the version")["gitVersion"].removeprefix("v")
        return self._version

    def api_versions(self) -> builtins.list[str]:
        """Every "group/version" and "group/version/Kind" that is served, as a chart's Capabilities lists them."""
        # Asked in this form, the server answers for every group at once, even one whose own server is down.
        forms = (f"application/json;g=apidiscovery.k8s.io;v={v};as=APIGroupDiscoveryList" for v in ("v2", "v2beta1"))
        accept = ",".join(forms)
        served = []
        for path in ("/api", "/apis"):
            for group in self._json(Request("GET", path, "list", "the API groups", accept=accept))["items"]:
                for version in group["versions"]:
                    name = f"{group['metadata'].get('name', '')}/{version['version']}".lstrip("/")
                    kinds = (dig(each, "responseKind", "kind") for each in version.get("resources", ()))
                    served += [name, *(f"{name}/{kind}" for kind in kinds if kind)]
        return served

    def resource(self, api_version: str, kind: str) -> Resource | None:
        """The kind's resource, if it is served. Only what is found is cached, since a CRD may arrive at any moment."""
        with self._discovering:
            if (api_version, kind) not in self._resources:
                self._discover(api_version)
            return self._resources.get((api_version, kind))

    def _discover(self, api_version: str) -> None:
        with suppress(NotFound):
            for entry in self._read(_root(api_version), f"the API {api_version}").get("resources", ()):
                if "/" not in entry["name"]:
                    found = Resource(api_version, entry["name"], entry["namespaced"])
                    self._resources[api_version, entry["kind"]] = found

    def serves(self, api_version: str, kind: str) -> bool:
        return self.resource(api_version, kind) is not None

    def get(self, ref: Ref) -> Object | None:
        resource = self.resource(ref.api_version, ref.kind)
        try:
            return self._read(resource.path(ref.namespace, ref.name), str(ref)) if resource else None
        except NotFound:
            return None

    def get_all(self, refs: Iterable[Ref]) -> dict[Ref, Object | None]:
        wanted = builtins.list(dict.fromkeys(refs))
        served = {key for key in {(ref.api_version, ref.kind) for ref in wanted} if self.serves(*key)}
        places = Counter((ref.api_version, ref.kind, ref.namespace) for ref in wanted if ref.namespace)
        crowded = [(*place, count) for place, count in places.items() if count >= _BULK and place[:2] in served]
        pages = in_parallel(lambda each: self._first_page(*each), crowded)
        found: dict[Ref, Object | None] = {Ref.of(obj): obj for page in pages for obj in page}
        # A page proves what is there, never what is not.
        rest = [ref for ref in wanted if ref not in found and (ref.api_version, ref.kind) in served]
        found.update(zip(rest, in_parallel(self.get, rest), strict=True))
        return {ref: found.get(ref) for ref in wanted}

    def _first_page(self, api_version: str, kind: str, namespace: str, wanted: int) -> builtins.list[Object]:
        """One page of a list, as fresh as single reads.

        It stays small in a crowded namespace, and leaves out Helm's release Secrets.
        """
        query = {"limit": min(3 * wanted, PAGE), "labelSelector": "owner!=helm"}
        path = self._served(api_version, kind).path(namespace)
        try:
            items = self._json(Request("GET", path, "list", f"{kind} in {namespace}", query))["items"]
        except (Forbidden, NotFound):  # An account may get by name what it may not list.
            return []
        return [{**item, "apiVersion": api_version, "kind": kind} for item in items or ()]

    def list(
        self, api_version: str, kind: str, namespace: str = "", labels: str = "", fields: str = ""
    ) -> builtins.list[Object]:
        return self.snapshot(api_version, kind, namespace, labels, fields)[0]

    def snapshot(
        self, api_version: str, kind: str, namespace: str = "", labels: str = "", fields: str = ""
    ) -> tuple[builtins.list[Object], str]:
        """The objects, and the resource version to watch from: none if the kind is not served."""
        return self.snapshot_as(lambda obj: obj, api_version, kind, namespace, labels, fields)

    def snapshot_as(
        self,
        make: Callable[[Object], _Item],
        api_version: str,
        kind: str,
        namespace: str,
        labels: str = "",
        fields: str = "",
    ) -> tuple[builtins.list[_Item], str]:
        """As `snapshot`, with what `make` makes of each object. Only one page of whole objects is in memory."""
        resource = self.resource(api_version, kind)
        items: builtins.list[_Item] = []
        query = {"labelSelector": labels, "fieldSelector": fields, "limit": PAGE}
        while resource:
            subject = f"{resource.plural} in {namespace or 'the cluster'}"
            try:
                page = self._json(Request("GET", resource.path(namespace), "list", subject, query))
            except NotFound:
                break
            except ApiError as error:
                if error.status != 410 or not query["limit"]:
                    raise
                items, query = [], {**query, "limit": 0, "continue": ""}  # The pages expired: read all at once.
                continue
            items += [make({**item, "apiVersion": api_version, "kind": kind}) for item in page["items"] or ()]
            if not page["metadata"].get("continue"):
                return items, page["metadata"].get("resourceVersion", "")
            query = {**query, "continue": page["metadata"]["continue"]}
        return [], ""

    def watch(
        self, api_version: str, kind: str, namespace: str, since: str, labels: str = "", fields: str = ""
    ) -> Iterator[tuple[str, Object]]:
        """Each event's type and object, for up to 30 s. When it ends, breaks or expires, take a new snapshot."""
        from urllib3.exceptions import HTTPError

        path = self._served(api_version, kind).path(namespace)
        query = {"watch": 1, "resourceVersion": since, "labelSelector": labels, "fieldSelector": fields}
        try:
            request = Request("GET", path, "watch", kind, {**query, "timeoutSeconds": 30}, stream=True)
            response = self.transport.send(request)
        except ApiError as error:
            if error.status in (404, 410):
                return
            raise
        try:
            with suppress(HTTPError, ValueError):
                rest = b""
                while received := response.read1(2**16):  # Whatever has arrived, however a proxy frames it.
                    *lines, rest = (rest + received).split(b"\n")
                    for event in map(json.loads, lines):
                        if event["type"] == "ERROR":
                            return
                        yield event["type"], event["object"]
        finally:
            response.close()

    def apply(self, obj: Object, dry_run: bool = False, force: bool = False, manager: str = MANAGER) -> Object:
        """Server-side apply. `force` takes over the fields that other managers own."""
        query = {"fieldManager": manager, "force": force and "true", "fieldValidation": "Strict"}
        return self._write("apply", Ref.of(obj), obj, dry_run, query, "application/apply-patch+yaml")

    def create(self, obj: Object, dry_run: bool = False) -> Object:
        """Creates it. Raises Conflict if it exists, unless from our own attempt whose answer was lost."""
        ref = Ref.of(obj)
        try:
            return self._write("create", ref, obj, dry_run, {"fieldManager": MANAGER}, "application/json")
        except Conflict as conflict:
            if conflict.repeated and (live := self.get(ref)) and _is_made_from(live, obj):
                return live
            raise

    def patch(self, ref: Ref, body: Object, dry_run: bool = False) -> Object:
        """A JSON merge patch. With metadata.resourceVersion in it, a changed object raises Conflict."""
        return self._write("patch", ref, body, dry_run, {"fieldManager": MANAGER}, "application/merge-patch+json")

    def delete(
        self, ref: Ref, resource_version: str = "", *, orphan: bool = False, uid: str = "", dry_run: bool = False
    ) -> None:
        """Deletes the object, if it exists.

        With `resource_version`, a changed object raises Conflict. `orphan` leaves the objects that it owns.
        """
        options: Object = {"propagationPolicy": "Orphan" if orphan else "Background"}
        if dry_run:
            options["dryRun"] = ["All"]
        if conditions := {key: text for key, text in (("resourceVersion", resource_version), ("uid", uid)) if text}:
            options["preconditions"] = conditions
        if resource := self.resource(ref.api_version, ref.kind):
            with suppress(NotFound):
                self._json(Request("DELETE", resource.path(ref.namespace, ref.name), "delete", str(ref), body=options))

    def delete_this(self, live: Object) -> None:
        """Deletes by UID, so that a repeated request never deletes a successor of the same name."""
        try:
            self.delete(Ref.of(live), uid=live["metadata"]["uid"])
        except Conflict:
            if dig(self.get(Ref.of(live)), "metadata", "uid") == live["metadata"]["uid"]:
                raise

    def can(self, verb: str, group: str, resource: str, namespace: str = "") -> bool:
        """Whether RBAC allows it. `resource` is plural, and may name a subresource, as in pods/exec."""
        plural, _, subresource = resource.partition("/")
        asked = {"verb": verb, "group": group, "resource": plural, "subresource": subresource, "namespace": namespace}
        path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
        review = Request("POST", path, "review", f"access to {resource}", body={"spec": {"resourceAttributes": asked}})
        return bool(self._json(review)["status"]["allowed"])

    def kubelet_metrics(self, node: str) -> str:
        path = f"/api/v1/nodes/{quote(node, safe='')}/proxy/metrics"
        request = Request("GET", path, "read the metrics of", f"Node {node}", accept="*/*")
        return str(self.transport.send(request).data.decode(errors="replace"))

    def exec(
        self, namespace: str, pod: str, container: str, argv: Sequence[str], stdin: bool, timeout: float
    ) -> ExecStream:
        """Starts a command. This is for `PodExec`, which also checks that the output arrives whole."""
        query = {"container": container, "command": argv, "stdin": stdin and "true", "stdout": "true", "stderr": "true"}
        path = Resource("v1", "pods", namespaced=True).path(namespace, pod) + "/exec"
        return ExecStream(self.transport, Request("GET", path, "exec in", f"Pod {namespace}/{pod}", query), timeout)

    def _served(self, api_version: str, kind: str) -> Resource:
        def find() -> Resource:
            if resource := self.resource(api_version, kind):
                return resource
            reason = f"The cluster does not serve {kind} in {api_version}."
            fix = "Install its CRD, or correct apiVersion and kind."
            raise _NotServed(blocker(Id.KIND_NOT_SERVED, kind, reason, fix))

        def pause(_: Failure, failures: int) -> float | None:  # Discovery trails a new CRD by a moment.
            return self.retries.delay(failures - 1) if failures < _DISCOVERY_LAG_ATTEMPTS else None

        return retry(find, _NotServed, pause, self.clock)

    def _write(self, verb: str, ref: Ref, body: Object, dry_run: bool, query: Object, content_type: str) -> Object:
        resource = self._served(ref.api_version, ref.kind)
        method, name = ("POST", "") if verb == "create" else ("PATCH", ref.name)
        secrets = tuple(secret_values({**body, "apiVersion": ref.api_version, "kind": ref.kind}))
        query = {**query, "dryRun": dry_run and "All"}
        path = resource.path(ref.namespace, name)
        return self._json(Request(method, path, verb, str(ref), query, body, content_type, secrets))

    def _read(self, path: str, subject: str) -> Object:
        return self._json(Request("GET", path, "get", subject))

    def _json(self, request: Request) -> Object:
        try:
            answer: Object = json.loads(self.transport.send(request).data)
        except ValueError:
            host = self.connection.credentials().host
            reason = "What answers at this address is not a Kubernetes API server."
            fix = "Check the address and any proxy."
            raise ApiUnreachable(blocker(Id.API_UNREACHABLE, host, reason, fix)) from None
        return answer


def _is_made_from(live: Object, obj: Object) -> bool:
    if obj["kind"] != "Pod":
        return covers(live, obj)
    # Admission adds to a pod's lists, so only its maker can tell.
    makers = {each.get("manager") for each in dig(live, "metadata", "managedFields", default=[])}
    return MANAGER in makers and "deletionTimestamp" not in live["metadata"]
