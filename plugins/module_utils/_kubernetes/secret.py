"""What a Secret should hold."""

import string
from collections.abc import Mapping
from dataclasses import dataclass, field

ALPHANUMERIC = string.ascii_letters + string.digits


@dataclass(frozen=True)
class Generate:
    """A random value, made when the key is missing and never again."""

    length: int = 32
    alphabet: str = ALPHANUMERIC


@dataclass(frozen=True)
class SecretKeyRef:
    """One key of another Secret. An empty namespace means that of the Secret being written."""

    name: str
    key: str
    namespace: str = ""


@dataclass(frozen=True)
class SecretSpec:
    """The keys to set. Keys that it does not name are left alone."""

    name: str
    namespace: str
    data: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    generate: Mapping[str, Generate] = field(default_factory=dict)
    copy: Mapping[str, SecretKeyRef] = field(default_factory=dict)
    type: str = "Opaque"
    immutable: bool = False
    labels: Mapping[str, str] = field(default_factory=dict)
    annotations: Mapping[str, str] = field(default_factory=dict)
