"""The sandbox's images, and how they get into containerd.

Unpacking the Debian tree at every start would take longer than all the rest. So the images' lower layer holds
only a marker, and the cached tree is mounted, read-only, over the place where containerd unpacked that.
"""

import hashlib
import io
import json
import platform
import tarfile
from collections.abc import Iterable
from pathlib import Path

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


def load(archive: Path) -> None:
    run("ctr", "--namespace", "k8s.io", "images", "import", archive)


def load_ours(archive: Path, rootfs: Path, aliases: Iterable[str]) -> None:
    archive.write_bytes(_archive((*_SLURM_TAGS, *aliases)))
    load(archive)
    # Once the tree is mounted, it hides the marker.
    for marker in _SNAPSHOTS.glob(f"*/fs/{_MARKER}"):
        run("mount", "--bind", "--read-only", rootfs, marker.parent)


def _archive(slurm_tags: tuple[str, ...]) -> bytes:
    """A docker-archive."""
    layers = {"lower.tar": _tar([_file(_MARKER, b"")]), "upper.tar": _tar(_upper_layer())}
    images: list[tuple[tuple[str, ...], dict[str, list[str]]]] = [
        (slurm_tags, {"Cmd": ["tini", "--", "sleep", "infinity"]}),
        (_MARIADB_TAGS, {"Entrypoint": ["standin-mariadb"], "Cmd": ["mariadbd"]}),
    ]
    files, manifest = dict(layers), []
    for index, (tags, command) in enumerate(images):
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
