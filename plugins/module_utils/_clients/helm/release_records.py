"""Helm's release records, read straight from their Secrets: one request, where `helm get` is a process each."""

import base64
import gzip
import io
import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any

from ..._core.findings import Failure, Id, blocker
from ..._core.objects import Object, Ref
from ..._core.tree import dig, merge
from ..._kubernetes.manifests import objects_in, parse
from ..._kubernetes.release import ReleaseRecord
from ..kube.api import Kube

# Helm copies labels from one revision to the next, so the value is the revision that we wrote.
REVISION_LABEL = "slipway.slurm/v1.revision"
SWEEP_LABEL = "slipway.slurm/v1.unswept"
MAX_RECORD_BYTES = 64 * 2**20


def read_release(kube: Kube, name: str, namespace: str) -> ReleaseRecord | None:
    stored = kube.list("v1", "Secret", namespace, labels=f"owner=helm,name={name},status!=superseded")
    if not stored:  # Helm supersedes the old revision before it marks the new one, and can die in between.
        stored = kube.list("v1", "Secret", namespace, labels=f"owner=helm,name={name}")
    if not stored:
        return None
    stored.sort(key=_revision)
    newest = _decode(stored[-1])
    objects = _objects(newest)
    deployed = [secret for secret in stored[:-1] if secret["metadata"]["labels"]["status"] == "deployed"]
    status = newest["info"]["status"]
    chart = dig(newest, "chart", "metadata", default={})
    return ReleaseRecord(
        name=name,
        namespace=namespace,
        revision=newest["version"],
        status=status,
        chart_name=chart.get("name", ""),
        chart_version=chart.get("version", ""),
        app_version=chart.get("appVersion", ""),
        description=newest["info"].get("description", ""),
        started=datetime.fromisoformat(stored[-1]["metadata"]["creationTimestamp"]).timestamp(),
        ours=stored[-1]["metadata"]["labels"].get(REVISION_LABEL) == str(newest["version"]),
        values=newest.get("config") or {},
        defaults=dig(newest, "chart", "values", default={}),
        objects=objects,
        baseline=_objects(_decode(deployed[-1])) if deployed and status != "deployed" else objects,
        unswept=_unswept(kube, stored[-1]) if status == "deployed" else (),
    )


def _unswept(kube: Kube, secret: Object) -> Sequence[Object]:
    metadata, labels = secret["metadata"], secret["metadata"]["labels"]
    if labels.get(SWEEP_LABEL) != labels["version"]:
        return ()
    earlier = kube.list("v1", "Secret", metadata["namespace"], f"owner=helm,name={labels['name']},status=superseded")
    return _objects(_decode(max(earlier, key=_revision))) if earlier else ()


def _revision(secret: Object) -> int:
    return int(secret["metadata"]["labels"]["version"])


def _ref(record: ReleaseRecord) -> Ref:
    return Ref("v1", "Secret", f"sh.helm.release.v1.{record.name}.v{record.revision}", record.namespace)


def mark_pruned(kube: Kube, record: ReleaseRecord) -> None:
    kube.patch(_ref(record), {"metadata": {"labels": {SWEEP_LABEL: None}}})


def mark_failed(kube: Kube, record: ReleaseRecord) -> None:
    """Ends a revision that its Helm never finished. Helm upgrades from a failed one, and nothing need be deleted."""
    if secret := kube.get(ref := _ref(record)):
        content = merge(_decode(secret), {"info": {"status": "failed", "description": "Interrupted"}})
        encoded = base64.b64encode(base64.b64encode(gzip.compress(json.dumps(content).encode()))).decode()
        kube.patch(ref, {"metadata": {"labels": {"status": "failed"}}, "data": {"release": encoded}})


def _decode(secret: Object) -> Object:
    try:
        packed = io.BytesIO(base64.b64decode(base64.b64decode(secret["data"]["release"])))
        content: Object = json.loads(gzip.GzipFile(fileobj=packed).read(MAX_RECORD_BYTES))
        _ = content["name"], content["version"], content["info"]["status"]
    except (KeyError, TypeError, ValueError, RecursionError, OSError, EOFError, zlib.error):
        reason, fix = "This is not a Helm release record that can be read.", "Restore it from a backup, or delete it."
        raise Failure(blocker(Id.RELEASE_RECORD_DAMAGED, str(Ref.of(secret)), reason, fix)) from None
    return content


def _objects(content: Object) -> Sequence[Object]:
    return _Manifest(f"release {content['name']}", content.get("manifest") or "")


@dataclass(frozen=True)
class _Manifest(Sequence[Object]):
    """A release's objects, parsed on first use: CRDs make that slow, and most readers want only its values."""

    source: str
    text: str = field(repr=False)

    @cached_property
    def _parsed(self) -> list[Object]:
        return objects_in(parse(self.text, self.source), self.source)

    def __len__(self) -> int:
        return len(self._parsed)

    def __getitem__(self, index: Any) -> Any:
        return self._parsed[index]
