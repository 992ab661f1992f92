"""Kubernetes objects as people and charts write them: parsing, checking and ordering."""

import base64
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import yaml

from .._core.findings import Failure, Finding, Id, blocker
from .._core.helm_scalars import Scalar, key_text, resolve
from .._core.masking import is_secret
from .._core.objects import Object, Ref

MAX_BYTES = 32 * 2**20
MAX_DEPTH = 100
MAX_NODES = 2_000_000
CRD_API = "apiextensions.k8s.io/v1"
CRD = "CustomResourceDefinition"

# What others depend on comes first. Unlisted kinds, such as workloads and custom resources, go in the gap.
_FIRST = (
    ("Namespace", CRD, "PriorityClass", "StorageClass", "RuntimeClass"),
    ("ResourceQuota", "LimitRange", "NetworkPolicy", "ServiceAccount", "Secret", "ConfigMap", "ClusterRole", "Role"),
    ("PersistentVolume", "PersistentVolumeClaim", "ClusterRoleBinding", "RoleBinding", "Service"),
)
_LAST = ("APIService", "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")
_TAG = "tag:yaml.org,2002:"
_PLAIN = "!plain"


class _ManifestLoader(yaml.CSafeLoader):
    """Reads YAML as Kubernetes and Helm do: every key is text, and a merge wins over the keys above it."""

    def resolve(self, kind: type[yaml.Node], value: str, implicit: tuple[bool, bool]) -> str:
        if kind is yaml.ScalarNode:
            return _PLAIN if implicit[0] else f"{_TAG}str"
        return f"{_TAG}seq" if kind is yaml.SequenceNode else f"{_TAG}map"

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        if not isinstance(node, yaml.MappingNode):
            raise ValueError("a tag calls this a map")
        mapping: dict[str, Any] = {}
        for key_node, value_node in node.value:
            key, value = (self.construct_object(each, deep=True) for each in (key_node, value_node))
            if key == "<<" and key_node.tag != f"{_TAG}str":
                for layer in reversed(value) if isinstance(value, list) else [value]:
                    mapping.update(layer)
            elif isinstance(key, Scalar):
                mapping[key_text(key)] = value
            else:
                raise ValueError("a key is a map or a list")
        return mapping

    def text(self, node: yaml.ScalarNode) -> str:
        return str(self.construct_scalar(node))

    def plain(self, node: yaml.ScalarNode) -> Scalar:
        return resolve(self.text(node))


for _tag in (_PLAIN, f"{_TAG}merge", f"{_TAG}int", f"{_TAG}float", f"{_TAG}bool"):
    _ManifestLoader.add_constructor(_tag, _ManifestLoader.plain)
for _tag in ("timestamp", "value", "binary"):
    _ManifestLoader.add_constructor(f"{_TAG}{_tag}", _ManifestLoader.text)


def parse(text: str | bytes, source: str) -> list[Any]:
    """The YAML documents that are not empty. An error gives the line's number, never its text."""
    try:
        check_size(text, source)
        return [document for document in yaml.load_all(text, _ManifestLoader) if document is not None]
    except (yaml.YAMLError, ValueError, TypeError) as error:
        mark = getattr(error, "problem_mark", None)
        reason = f"This is not valid YAML{f' at line {mark.line + 1}, column {mark.column + 1}' if mark else ''}."
        raise Failure(blocker(Id.INVALID_YAML, source, reason, "Correct the file, and save it as UTF-8.")) from None


def check_size(text: str | bytes, source: str) -> None:
    """Raises if the text is too large, counting what its aliases would expand to."""
    limits = f"{MAX_BYTES // 2**20} MiB, {MAX_DEPTH} levels or {MAX_NODES} values with aliases expanded"
    too_large = Failure(blocker(Id.INPUT_TOO_LARGE, source, f"The YAML exceeds {limits}.", "Split or simplify it."))
    if len(text) > MAX_BYTES:
        raise too_large
    count = 0
    sizes: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, yaml.CSafeLoader):
        count += 1
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, count))
            sizes[event.anchor] = MAX_NODES  # An alias inside its own anchor never ends.
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            sizes[anchor] = count - start
        elif isinstance(event, yaml.AliasEvent):
            count += sizes.get(event.anchor, 0)
        if count > MAX_NODES or len(opened) > MAX_DEPTH:
            raise too_large


def objects_in(documents: Sequence[Any], source: str) -> list[Object]:
    """The objects, with Lists unpacked and a Secret's stringData folded into its data. Raises with every fault."""
    entries = list(_unpacked(documents, source))
    faults = [fault for path, entry in entries for fault in _faults(entry, path)]
    if faults:
        raise Failure(*faults)
    return [with_data_only(entry) for _, entry in entries]


def _unpacked(documents: Sequence[Any], source: str) -> Iterator[tuple[str, Any]]:
    for index, document in enumerate(documents):
        path = f"{source}[{index}]"
        if isinstance(document, list):
            yield from _unpacked(document, path)
        elif isinstance(document, dict) and str(document.get("kind")).endswith("List") and "items" in document:
            yield from _unpacked([document["items"] or []], path)
        elif document:
            yield path, document


def _faults(entry: Any, path: str) -> Iterator[Finding]:
    def fault(field: str, expected: str) -> Finding:
        return blocker(Id.INVALID_OBJECT, f"{path}{field}", f"This must be {expected}.", "Correct it; quote numbers.")

    if not isinstance(entry, dict) or not isinstance(metadata := entry.get("metadata"), dict):
        yield fault("", "a Kubernetes object, with apiVersion, kind and metadata")
        return
    texts = {
        ".apiVersion": entry.get("apiVersion"),
        ".kind": entry.get("kind"),
        ".metadata.name": metadata.get("name"),
        ".metadata.namespace": metadata.get("namespace") or "default",
    }
    yield from (fault(field, "a text") for field, value in texts.items() if not (value and isinstance(value, str)))
    maps = {f".metadata.{name}": metadata.get(name) for name in ("labels", "annotations")}
    if is_secret(entry):
        maps |= {f".{name}": entry.get(name) for name in ("data", "stringData")}
    for field, entries in maps.items():
        if not isinstance(entries or {}, dict):
            yield fault(field, "a dictionary")
        else:
            wrong = (key for key, value in (entries or {}).items() if not isinstance(value, str | None))
            yield from (fault(f"{field}.{key}", "a text") for key in wrong)


def with_data_only(obj: Object) -> Object:
    """The Secret with its stringData as data. The server would never remove a key dropped from stringData."""
    if not is_secret(obj) or "stringData" not in obj:
        return obj
    encoded = {key: base64.b64encode((text or "").encode()).decode() for key, text in (obj["stringData"] or {}).items()}
    rest = {key: value for key, value in obj.items() if key != "stringData"}
    return {**rest, "data": {**(obj.get("data") or {}), **encoded}}


def identity(ref: Ref) -> tuple[str, str, str, str]:
    """What makes two references the same object, whichever version of its API they use."""
    return ref.api_version.rpartition("/")[0], ref.kind, ref.namespace, ref.name


def in_stages(objects: Iterable[Object]) -> list[list[Object]]:
    """Groups that depend only on earlier groups."""

    def stage(obj: Object) -> int:
        early = (index for index, kinds in enumerate(_FIRST) if obj["kind"] in kinds)
        return next(early, len(_FIRST) + (obj["kind"] in _LAST))

    stages: dict[int, list[Object]] = {}
    for obj in objects:
        stages.setdefault(stage(obj), []).append(obj)
    return [stages[index] for index in sorted(stages)]
