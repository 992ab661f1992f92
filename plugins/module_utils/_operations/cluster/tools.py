"""What a run on a cluster is given."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Protocol

from ..._clients.helm import Helm
from ..._clients.kube import Kube


class Tools(Protocol):
    check_mode: bool

    @property
    def kube(self) -> Kube: ...

    @property
    def helm(self) -> Helm: ...

    def connect(self, options: Mapping[str, Any]) -> None: ...

    def hide(self, secret: str | bytes) -> None: ...

    def progress(self, text: str) -> None: ...
