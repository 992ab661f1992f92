"""SchedMD's own charts, and perhaps programs, in a sandbox whose Slinky stand-in is switched off."""

import hashlib
import io
import json
import os
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from sandbox import lifecycle
from sandbox.state import State
from sandbox.tools import program
from tests.support.sandbox import Sandbox

TAGS = ("1.1.2", "1.2.0", "1.2.1")
IMAGES = {"operator": "sandbox.local/real-manager:1", "webhook": "sandbox.local/real-webhook:1"}


@pytest.fixture(scope="session", params=TAGS)
def tag(request):
    return request.param


@pytest.fixture(scope="session")
def charts(tag, tmp_path_factory):
    """A folder with the three charts of a tag, packaged as the vendor does."""
    source = os.environ.get("SLIPWAY_SLINKY_SRC")
    if not source:
        pytest.fail("Set SLIPWAY_SLINKY_SRC to a clone of SlinkyProject/slurm-operator.", pytrace=False)
    folder = tmp_path_factory.mktemp("charts")
    tree = subprocess.run(["git", "-C", source, "archive", f"v{tag}"], check=True, capture_output=True).stdout
    subprocess.run(["tar", "-xC", folder], input=tree, check=True)
    helm = folder / "helm"
    shutil.copytree(
        helm / "slurm-operator-crds", helm / "slurm-operator/charts/slurm-operator-crds", dirs_exist_ok=True
    )
    for name in ("slurm-operator-crds", "slurm-operator", "slurm"):
        subprocess.run([program("helm"), "package", helm / name, "-d", folder], check=True, capture_output=True)
    return folder


@pytest.fixture(scope="session")
def programs(tag):
    """The folder with `manager` and `webhook`: SLIPWAY_SLINKY_BIN/TAG, or for the newest tag that folder itself."""
    root = os.environ.get("SLIPWAY_SLINKY_BIN")
    candidates = [Path(root, tag), *([Path(root)] if tag == TAGS[-1] else [])] if root else []
    return next((folder for folder in candidates if (folder / "manager").is_file()), None)


def tar_of(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for name, data in files.items():
            info = tarfile.TarInfo(name)
            info.size, info.mode = len(data), 0o755
            tar.addfile(info, io.BytesIO(data))
    return buffer.getvalue()


def image_of(executable, name):
    """A docker-archive of one program, with the C library if it was linked against that."""
    linked = subprocess.run(["ldd", executable], capture_output=True, text=True, check=False).stdout.split()
    files = {path[1:]: Path(path).read_bytes() for path in linked if path.startswith("/")}
    layer = tar_of({executable.name: executable.read_bytes(), **files})
    config = {
        "architecture": "arm64" if os.uname().machine == "aarch64" else "amd64",
        "os": "linux",
        "config": {"Entrypoint": [f"/{executable.name}"]},
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"]},
    }
    manifest = [{"Config": "config.json", "RepoTags": [name], "Layers": ["layer.tar"]}]
    texts = {"config.json": json.dumps(config), "manifest.json": json.dumps(manifest)}
    return tar_of({"layer.tar": layer, **{name: text.encode() for name, text in texts.items()}})


@pytest.fixture
def sandbox(programs, tmp_path):
    state = State.named(f"conformance-{os.getpid()}")
    lifecycle.up(state, without=["slinky"])
    sandbox = Sandbox(state)
    try:
        for executable, name in zip(("manager", "webhook"), IMAGES.values(), strict=True) if programs else ():
            (tmp_path / "image.tar").write_bytes(image_of(programs / executable, name))
            sandbox.run("ctr", "--namespace", "k8s.io", "images", "import", tmp_path / "image.tar")
        yield sandbox
    finally:
        lifecycle.down(state)


@pytest.fixture
def operator_settings(programs):
    if programs:
        return {"images": IMAGES}
    return {"images": {}, "operator": {"overrides": {"operator": {"enabled": False}, "webhook": {"enabled": False}}}}
