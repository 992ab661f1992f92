"""A chart on disk: what it is, and whether its render can depend on the cluster."""

import gzip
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

from ..._core.findings import Failure, Id, blocker
from ..._kubernetes.manifests import check_size

MAX_UNPACKED_BYTES = 100 * 2**20  # Helm's own limit.
_MAX_NESTING = 8
_DAMAGE = (OSError, ValueError, EOFError, OverflowError, RecursionError, tarfile.TarError, zlib.error, yaml.YAMLError)
_LOOKUP = re.compile(rb"\{\{(?:[^{}l]++|(?!\{\{|\}\}|\blookup\b).)*+\blookup\b", re.DOTALL)


@dataclass(frozen=True)
class Package:
    """A chart on disk. `digest` covers every file; `looks_up` and `asks_apis` say what its templates may ask."""

    path: Path
    name: str
    version: str
    digest: str
    looks_up: bool
    asks_apis: bool


def inspect(path: Path, label: str) -> Package:
    """Reads a chart. `label` names it in an error."""
    digest = hashlib.sha256()
    looks_up = asks_apis = False
    metadata = None
    fix = "Name a chart's folder or .tgz file."
    try:
        for name, content in _files(path):
            digest.update(f"{name}\0{len(content)}\0".encode(errors="replace") + content)
            looks_up = looks_up or (b"lookup" in content and bool(_LOOKUP.search(content)))
            asks_apis = asks_apis or b"APIVersions" in content
            if name == "Chart.yaml":
                check_size(content, label)
                metadata = yaml.load(content, yaml.CBaseLoader)
    except _DAMAGE as error:
        said = str(error).partition("\n")[0].rstrip(":")[:200]
        raise Failure(blocker(Id.INVALID_CHART, label, f"The chart cannot be read: {said}.", fix)) from None
    if not isinstance(metadata, dict) or not all(_is_text(metadata.get(key)) for key in ("name", "version")):
        raise Failure(blocker(Id.INVALID_CHART, label, "There is no Chart.yaml with a name and a version here.", fix))
    return Package(path, metadata["name"], metadata["version"], digest.hexdigest(), looks_up, asks_apis)


def _is_text(value: object) -> bool:
    return isinstance(value, str) and bool(value)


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
        # Unpacked first, since tarfile would read a header of any size that it claims.
        tar = gzip.GzipFile(fileobj=io.BytesIO(content)).read(left + 1)
        spend(len(tar))
        with tarfile.open(fileobj=io.BytesIO(tar), mode="r:") as archive:
            for member in archive:
                if member.size < 0 or member.issparse():
                    raise ValueError("it holds a file that is sparse, or of no possible size")
                if member.isfile() and (file := archive.extractfile(member)):
                    inner = member.name.partition("/")[2] or member.name
                    yield from expanded(f"{name}/{inner}".lstrip("/"), file.read(), depth + 1)

    if not path.is_dir():
        spend(path.stat().st_size)
        yield from expanded("", path.read_bytes(), 0)
    for folder, subfolders, names in os.walk(path, followlinks=True):
        spend(0)  # Links can make a folder endless.
        subfolders[:] = sorted(name for name in subfolders if name != ".git")
        for file in (Path(folder, name) for name in sorted(names)):
            spend(file.stat().st_size)
            yield from expanded(file.relative_to(path).as_posix(), file.read_bytes(), 0)
