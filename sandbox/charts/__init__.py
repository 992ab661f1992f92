"""The stand-in charts, and the Helm repositories made from them.

Each folder here is a chart, and the first word of its name is the repository. In its Chart.yaml:

- `standin/versions` lists the versions that it serves, and `standin/app-versions` may list as many app versions.
- `standin/real-crds` is a pattern for the vendor's own CRD files, which can take the place of its crds.yaml.
- Dependencies at `file://` addresses are packaged with it.

A file such as values-1.1.yaml is the values.yaml of versions 1.1.*.
"""

import gzip
import hashlib
import io
import tarfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from sandbox.errors import SandboxError

HOST = "charts.sandbox.test"
URL = f"http://{HOST}"

_SOURCES = Path(__file__).parent
_Metadata = dict[str, Any]


def package(dest: Path, real_crds: Path | None = None) -> None:
    """Write dest/VENDOR/NAME-VERSION.tgz and dest/VENDOR/index.yaml. The same sources give the same bytes."""
    indexes: dict[Path, dict[str, list[_Metadata]]] = defaultdict(lambda: defaultdict(list))
    for source in sorted(path.parent for path in _SOURCES.glob("*/Chart.yaml")):
        repository = dest / source.name.split("-")[0]
        repository.mkdir(parents=True, exist_ok=True)
        for metadata in _releases(source):
            archive = _archive(metadata["name"], _files(source, metadata, real_crds))
            name = f"{metadata['name']}-{metadata['version']}.tgz"
            (repository / name).write_bytes(archive)
            entry = {**metadata, "urls": [name], "digest": hashlib.sha256(archive).hexdigest()}
            indexes[repository][metadata["name"]].append(entry)
    for repository, entries in indexes.items():
        (repository / "index.yaml").write_text(yaml.safe_dump({"apiVersion": "v1", "entries": dict(entries)}))


def versions(repository: str, chart: str) -> list[str]:
    sources = (path.parent for path in _SOURCES.glob(f"{repository}*/Chart.yaml"))
    return [each["version"] for source in sources for each in _releases(source) if each["name"] == chart]


def _metadata(source: Path) -> _Metadata:
    return dict(yaml.safe_load((source / "Chart.yaml").read_text()))


def _releases(source: Path) -> Iterator[_Metadata]:
    metadata = _metadata(source)
    versions, app_versions = (
        metadata.get("annotations", {}).get(f"standin/{name}", "").replace(",", " ").split()
        for name in ("versions", "app-versions")
    )
    for index, version in enumerate(versions):
        yield {**metadata, "version": version, **({"appVersion": app_versions[index]} if app_versions else {})}


def _files(source: Path, metadata: _Metadata, real_crds: Path | None) -> dict[str, bytes]:
    files = {str(path.relative_to(source)): path.read_bytes() for path in sorted(source.rglob("*")) if path.is_file()}
    files["Chart.yaml"] = yaml.safe_dump(metadata).encode()
    for name in [name for name in files if name.startswith("values-")]:
        values = files.pop(name)
        if f"{metadata['version']}.".startswith(name.removeprefix("values-").removesuffix("yaml")):
            files["values.yaml"] = values
    pattern = metadata.get("annotations", {}).get("standin/real-crds")
    if real_crds and pattern:
        name = "crds/crds.yaml" if "crds/crds.yaml" in files else "templates/crds.yaml"
        files[name] = _documents(real_crds, pattern.format(version=metadata["version"]))
    for dependency in metadata.get("dependencies", []):
        folder = source / dependency["repository"].removeprefix("file://")
        for name, data in _files(folder, _metadata(folder), real_crds).items():
            files[f"charts/{dependency['name']}/{name}"] = data
    return files


def _documents(folder: Path, pattern: str) -> bytes:
    paths = sorted(folder.glob(pattern))
    if not paths:
        raise SandboxError(f"{folder} holds no {pattern}. Name a folder that has the vendors' CRDs at that path.")
    return b"\n---\n".join(path.read_bytes() for path in paths)


def _archive(chart: str, files: dict[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for name, data in files.items():
            info = tarfile.TarInfo(f"{chart}/{name}")
            info.size = len(data)
            tar.addfile(info, io.BytesIO(data))
    return gzip.compress(buffer.getvalue(), mtime=0)
