"""The clients, clock and output that work on a cluster is given."""

from collections.abc import Mapping
from typing import Any, Protocol

from .._clients.helm.cli import Helm
from .._clients.kube.api import Kube
from .._core.clock import Clock


class Clients(Protocol):
    check_mode: bool

    @property
    def clock(self) -> Clock: ...

    @property
    def kube(self) -> Kube: ...

    @property
    def helm(self) -> Helm: ...

    def connect(self, options: Mapping[str, Any]) -> None: ...

    def hide(self, secret: str | bytes) -> None: ...

    def progress(self, text: str) -> None: ...
