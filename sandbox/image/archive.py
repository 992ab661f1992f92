"""The sandbox's images, and how they get into containerd.

Unpacking the Debian trees at every start would take longer than all the rest. So the images' lower layer holds
only a marker, and a cached tree is mounted, read-only, over the place where containerd unpacked that.
"""

import hashlib
import io
import json
import platform
import re
import tarfile
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from sandbox.image import rootfs
from sandbox.process import run

SLURM = "sandbox.local/slurm:1"
_SLURM_TAGS = tuple(f"sandbox.local/slurm:{tag}" for tag in ("1", "2", "3", "24.11", "25.05", "25.11", "26.05"))
_MARIADB_TAGS = ("sandbox.local/mariadb:11.4", "docker.io/library/mariadb:11.4")

_FILES = Path(__file__).parent / "files"
_MARKER = "sandbox-rootfs"
_SNAPSHOTS = Path("/var/lib/containerd/io.containerd.snapshotter.v1.overlayfs/snapshots")
# The daemons run as root in some pods and as other users in others.
_OPEN_FOLDERS = ("etc/slurm", "run/slurm", "run/slurmctld", "run/slurmdbd", "run/mysqld", "var/spool/slurmctld")
_EMPTY_FILES = ("etc/standin-gres.conf",)
_LINKS = {f"etc/{name}.cache": f"nsscache/{name}.cache" for name in ("passwd", "group", "shadow")}


class _Image(NamedTuple):
    suite: str
    tags: Sequence[str]
    command: dict[str, list[str]]


def load(archive: Path) -> None:
    run("ctr", "--namespace", "k8s.io", "images", "import", archive)


def load_ours(archive: Path, suites: Collection[str], aliases: Iterable[str]) -> None:
    """Load every image. Unless `suites` has unstable, every tag runs stable's Slurm."""
    tags: dict[str, list[str]] = {suite: [] for suite in suites}
    for tag in (*_SLURM_TAGS, *aliases):
        tags[_suite_of(tag) if rootfs.UNSTABLE in suites else rootfs.STABLE].append(tag)
    images = [_Image(suite, names, {"Cmd": ["tini", "--", "sleep", "infinity"]}) for suite, names in tags.items()]
    images.append(_Image(rootfs.STABLE, _MARIADB_TAGS, {"Entrypoint": ["standin-mariadb"], "Cmd": ["mariadbd"]}))
    archive.write_bytes(_archive(images))
    load(archive)
    # Once a tree is mounted, it hides its marker.
    for marker in _SNAPSHOTS.glob(f"*/fs/{_MARKER}"):
        run("mount", "--bind", "--read-only", rootfs.build(marker.read_text()), marker.parent)


def _suite_of(tag: str) -> str:
    """Debian has no Slurm 25.05 or 25.11, so every tag that names a release before 26.05 runs stable's."""
    named = re.search(r":v?(\d\d\.\d\d)", tag)
    return rootfs.STABLE if named and named[1] < "26.05" else rootfs.UNSTABLE


def _archive(images: Iterable[_Image]) -> bytes:
    """A docker-archive."""
    upper = _tar(_upper_layer())
    files: dict[str, bytes] = {}
    manifest = []
    for index, (suite, tags, command) in enumerate(images):
        layers = {f"{suite}.tar": _tar([_file(_MARKER, suite.encode())]), "upper.tar": upper}
        files.update(layers)
        config = {
            "architecture": {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()],
            "os": "linux",
            "config": {**command, "Env": ["PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"]},
            "rootfs": {
                "type": "layers",
                "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}" for layer in layers.values()],
            },
        }
        files[f"{index}.json"] = json.dumps(config).encode()
        manifest.append({"Config": f"{index}.json", "RepoTags": tags, "Layers": list(layers)})
    files["manifest.json"] = json.dumps(manifest).encode()
    return _tar(_file(name, data) for name, data in files.items())


_Entry = tuple[tarfile.TarInfo, bytes]


def _upper_layer() -> list[_Entry]:
    scripts = [path for path in sorted(_FILES.rglob("*")) if path.is_file() and "__pycache__" not in path.parts]
    return [
        *(_special(name, tarfile.DIRTYPE) for name in _OPEN_FOLDERS),
        *(_special(name, tarfile.SYMTYPE, target) for name, target in _LINKS.items()),
        *(_file(name, b"") for name in _EMPTY_FILES),
        *(_file(str(path.relative_to(_FILES)), path.read_bytes()) for path in scripts),
    ]


def _file(name: str, data: bytes) -> _Entry:
    info = tarfile.TarInfo(name)
    info.size, info.mode = len(data), 0o755 if data.startswith(b"#!") else 0o644
    return info, data


def _special(name: str, kind: bytes, target: str = "") -> _Entry:
    info = tarfile.TarInfo(name)
    info.type, info.mode, info.linkname = kind, 0o777, target
    return info, b""


def _tar(entries: Iterable[_Entry]) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for info, data in entries:
            tar.addfile(info, io.BytesIO(data))
    return buffer.getvalue()
