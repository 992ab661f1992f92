"""A chart on disk: what it is, and whether its render can depend on the cluster."""

from __future__ import annotations

import hashlib
import io
import os
import re
import tarfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import yaml

from .._model.findings import Failure, blocker

MAX_UNPACKED_BYTES = 100 * 2**20  # Helm's own limit.
_MAX_NESTING = 8
_LOOKUP = re.compile(rb"\{\{(?:(?!\}\}).)*?\blookup\b", re.DOTALL)


@dataclass(frozen=True)
class Package:
    """`digest` covers every file. `looks_up` and `asks_apis` say what its templates may ask the cluster."""

    path: Path
    name: str
    version: str
    digest: str
    looks_up: bool
    asks_apis: bool


def inspect(path: Path, label: str) -> Package:
    """`label` names the chart in an error."""
    digest = hashlib.sha256()
    looks_up = asks_apis = False
    metadata = None
    try:
        for name, content in _files(path):
            digest.update(f"{name}\0{len(content)}\0".encode(errors="replace") + content)
            looks_up = looks_up or (b"lookup" in content and bool(_LOOKUP.search(content)))
            asks_apis = asks_apis or b"APIVersions" in content
            if name == "Chart.yaml":
                metadata = yaml.load(content, yaml.CBaseLoader)
    except (OSError, EOFError, ValueError, tarfile.TarError, zlib.error, yaml.YAMLError) as error:
        reason = f"The chart cannot be read: {str(error).splitlines()[0].rstrip(':')}."
        raise Failure(blocker("invalid-chart", label, reason, "Name a chart's folder or .tgz file.")) from None
    if not isinstance(metadata, dict) or not metadata.get("name") or not metadata.get("version"):
        reason = "There is no Chart.yaml with a name and a version here."
        raise Failure(blocker("invalid-chart", label, reason, "Name a chart's folder or .tgz file."))
    return Package(path, metadata["name"], metadata["version"], digest.hexdigest(), looks_up, asks_apis)


def _files(path: Path) -> Iterator[tuple[str, bytes]]:
    left = MAX_UNPACKED_BYTES

    def spend(size: int) -> None:
        nonlocal left
        left -= size + tarfile.BLOCKSIZE
        if left < 0:
            raise ValueError(f"it unpacks to more than {MAX_UNPACKED_BYTES // 2**20} MiB")

    def expanded(name: str, content: bytes, depth: int) -> Iterator[tuple[str, bytes]]:
        if name and not (name.endswith(".tgz") and "charts/" in name):
            yield name, content
            return
        if depth > _MAX_NESTING:
            raise ValueError(f"its subcharts nest more than {_MAX_NESTING} deep")
        with tarfile.open(fileobj=io.BytesIO(content), mode="r:gz") as archive:
            for member in archive:
                spend(member.size)
                if member.isfile() and (file := archive.extractfile(member)):
                    inner = member.name.partition("/")[2] or member.name
                    yield from expanded(f"{name}/{inner}".lstrip("/"), file.read(), depth + 1)

    if not path.is_dir():
        spend(path.stat().st_size)
        yield from expanded("", path.read_bytes(), 0)
    for folder, subfolders, names in os.walk(path, followlinks=True):
        subfolders[:] = sorted(name for name in subfolders if name != ".git")
        for file in (Path(folder, name) for name in sorted(names)):
            spend(file.stat().st_size)
            yield from expanded(file.relative_to(path).as_posix(), file.read_bytes(), 0)
