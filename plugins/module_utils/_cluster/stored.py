"""The one codec for the JSON documents that are kept in a cluster.

A document is `{"format": N, ...}` under one key of a Secret or ConfigMap. Its other keys are written out by the
`encode` and `decode` of its kind, so the names of classes and fields are no part of it.
"""

import base64
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from .._config.description.cluster import Description
from .._core.findings import Failure, Id, blocker
from .._core.objects import Object, Ref
from .._core.tree import dig
from .._platforms.base import owned

_Value = TypeVar("_Value")


class UnreadableDocument(ValueError):
    """A document that cannot be read. The text says why, and quotes nothing of it but its format."""


@dataclass(frozen=True)
class StoredDocument(Generic[_Value]):
    """A kind of document, in the object `NAME-suffix`. `if_deleted` ends the advice for one that cannot be read."""

    noun: str
    suffix: str
    key: str
    encode: Callable[[_Value], Object]
    decode: Callable[[Any], _Value]
    if_deleted: str
    unreadable: Id = Id.JOURNAL_UNREADABLE
    kind: str = "Secret"
    format: int = 1
    sort_keys: bool = False

    def ref(self, description: Description) -> Ref:
        return Ref("v1", self.kind, f"{description.name}-{self.suffix}", description.namespace)

    def text(self, value: _Value) -> str:
        return json.dumps({"format": self.format, **self.encode(value)}, sort_keys=self.sort_keys)

    def manifest(self, description: Description, value: _Value) -> Object:
        text = self.text(value)
        data = base64.b64encode(text.encode()).decode() if self.kind == "Secret" else text
        return owned.manifest(description, "v1", self.kind, self.ref(description).name, data={self.key: data})

    def parse(self, text: str | bytes) -> _Value:
        """The value of a document's text. Raises UnreadableDocument."""
        try:
            fields = json.loads(text)
            if fields["format"] == self.format:
                return self.decode(fields)
        except UnreadableDocument:
            raise
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            raise UnreadableDocument(f"It is not a {self.noun}.") from None
        raise UnreadableDocument(f"It has format {fields['format']}, and this release reads format {self.format}.")

    def read(self, description: Description, get: Callable[[Ref], Object | None]) -> _Value | None:
        """The stored value, or None if its object does not exist."""
        if not (obj := get(ref := self.ref(description))):
            return None
        data = dig(obj, "data", self.key, default="")
        try:
            return self.parse(base64.b64decode(data) if self.kind == "Secret" else data)
        except UnreadableDocument as error:
            raise self.failure(ref, error) from None

    def failure(self, ref: Ref, error: UnreadableDocument) -> Failure:
        fix = f"Use the release of slipway.slurm that wrote it, or delete this {self.kind} {self.if_deleted}."
        return Failure(blocker(self.unreadable, str(ref), f"The {self.noun} cannot be read. {error}", fix))
