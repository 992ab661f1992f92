"""Helm releases: what is wanted, and what Helm recorded."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from .._core.objects import Object


@dataclass(frozen=True)
class Chart:
    """A Helm chart. `ref` is an oci:// address, a name in `repository`, a .tgz's URL, or a local folder or .tgz."""

    ref: str
    version: str = ""
    repository: str = ""
    username: str = ""
    password: str = field(default="", repr=False)
    ca_file: str = ""
    plain_http: bool = False

    @property
    def label(self) -> str:
        return public_url(self.ref) if "://" in self.ref else self.ref


def public_url(url: str) -> str:
    """The URL without a login or a signed query."""
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="").geturl()


class VolatileField(NamedTuple):
    """A field that a chart makes anew on each render.

    `path` is dotted, or a tuple where a key holds a dot; `*` is any key or list item, as in "data.*".
    """

    kind: str
    name: str
    path: str | tuple[str, ...]


@dataclass(frozen=True)
class ReleaseSpec:
    name: str
    namespace: str
    chart: Chart
    values: Mapping[str, Any] = field(default_factory=dict, repr=False)
    volatile: Sequence[tuple[str, str, str | tuple[str, ...]]] = ()


@dataclass(frozen=True)
class ReleaseRecord:
    """A release's newest revision, as Helm stored it. `values` are the user's alone, and `defaults` the chart's.

    `baseline` is what Helm compares an upgrade with: the objects of the last deployed revision, if there is one.
    Objects are as the chart wrote them, so perhaps without a namespace. `started` is in seconds since the epoch, and
    `ours` says that this collection made the revision. `unswept` is the baseline of that upgrade, for as long as
    nobody has checked that the objects which it dropped are gone.
    """

    name: str
    namespace: str
    revision: int
    status: str
    chart_name: str
    chart_version: str
    app_version: str = ""
    description: str = ""
    started: float = 0
    ours: bool = False
    values: Mapping[str, Any] = field(default_factory=dict, repr=False)
    objects: Sequence[Object] = field(default=(), repr=False)
    baseline: Sequence[Object] = field(default=(), repr=False)
    defaults: Mapping[str, Any] = field(default_factory=dict, repr=False)
    unswept: Sequence[Object] = field(default=(), repr=False)

    @property
    def pending(self) -> bool:
        return self.status.startswith("pending-") or self.status == "uninstalling"
