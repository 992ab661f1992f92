"""What the charts' checks of raw values share."""

from __future__ import annotations

from .._model.findings import Finding, blocker

ROOT = "slipway_overrides"


def trap(path: tuple[str, ...], reason: str, fix: str) -> Finding:
    return blocker("values-trap", ".".join((ROOT, *path)), reason, fix)
