"""The programs that the sandbox runs: pinned ones from conda-forge, and the host's own from Debian."""

import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from sandbox import cache
from sandbox.errors import SandboxError
from sandbox.process import run

KUBERNETES = "1.34.3"
CNI_PLUGINS = Path("/usr/lib/cni")


@dataclass(frozen=True)
class Bundle:
    """conda-forge packages that share a prefix. `programs` maps our name for a program to the package's."""

    packages: tuple[str, ...]
    programs: dict[str, str]

    @property
    def prefix(self) -> Path:
        return cache.root() / "conda" / self.packages[0].replace("=", "-")


def _same(*names: str) -> dict[str, str]:
    return {name: name for name in names}


_STANDARD = (
    Bundle(
        (f"kubernetes-server={KUBERNETES}", f"kubernetes-node={KUBERNETES}", f"kubernetes-client={KUBERNETES}"),
        _same("kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy", "kubelet", "kubectl"),
    ),
    Bundle(("etcd=3.4.16",), _same("etcd")),
    Bundle(("coredns=1.8.4",), _same("coredns")),
    Bundle(("kubernetes-helm=4.2.0",), _same("helm")),
    Bundle(("kubernetes-helm=3.19.0",), {"helm3": "helm"}),
)
_ON_DEMAND = (
    Bundle(("mysql-server=9.6.0",), _same("mysqld")),
    Bundle(("mysql-client=9.6.0",), _same("mysql", "mysqldump")),
    Bundle(("minio-server=2025.01.20.14.49.07",), _same("minio")),
)

# A file that each Debian package brings, by which it is known to be there.
_DEBIAN = {
    "containerd": "containerd",
    "runc": "runc",
    "containernetworking-plugins": str(CNI_PLUGINS / "bridge"),
    "nftables": "nft",
    "iproute2": "ip",
    "mmdebstrap": "mmdebstrap",
    "openssh-client": "ssh",
    "util-linux": "nsenter",
}


def bin_folder() -> Path:
    """The folder that links to every installed conda-forge program, for use on PATH."""
    return cache.root() / "bin"


def program(name: str) -> Path:
    """The path of a conda-forge program, which is installed first if the cache lacks it."""
    for bundle in _STANDARD + _ON_DEMAND:
        if name in bundle.programs:
            _install(bundle)
            return bin_folder() / name
    raise SandboxError(f"The sandbox has no program called {name}.")


def install_programs() -> None:
    for bundle in _STANDARD:
        _install(bundle)


def install_host_packages() -> None:
    """Install what a node needs from Debian. Needs root unless everything is there."""
    if not _missing_packages():
        return
    with cache.locked("apt"):
        missing = _missing_packages()
        if not missing:
            return
        if not shutil.which("apt-get"):
            raise SandboxError(
                f"The sandbox needs the Debian packages {', '.join(missing)}, and this host has no apt-get. "
                "Run it on Debian or Ubuntu, or install their equivalents."
            )
        print(f"Installing {', '.join(missing)} with apt-get", file=sys.stderr)
        env = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
        apt = ("apt-get", "-qq", "-o", "DPkg::Lock::Timeout=300")
        run(*apt, "update", env=env)
        run(*apt, "install", "--yes", "--no-install-recommends", *missing, env=env)


def _missing_packages() -> list[str]:
    return [package for package, file in _DEBIAN.items() if not shutil.which(file)]


def _links(bundle: Bundle) -> dict[Path, Path]:
    return {bin_folder() / ours: bundle.prefix / "bin" / theirs for ours, theirs in bundle.programs.items()}


def _installed(bundle: Bundle) -> bool:
    # The links are made last, so an interrupted install is not taken for a finished one.
    return all(link.exists() and link.readlink() == target for link, target in _links(bundle).items())


def _install(bundle: Bundle) -> None:
    if _installed(bundle):
        return
    with cache.locked("conda"):
        if _installed(bundle):
            return
        micromamba = shutil.which("micromamba")
        if not micromamba:
            raise SandboxError(
                f"The sandbox installs {', '.join(bundle.programs)} with micromamba, which is not on PATH. "
                "Install it (https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html) "
                "and try again."
            )
        print(f"Installing {', '.join(bundle.packages)} from conda-forge", file=sys.stderr)
        shutil.rmtree(bundle.prefix, ignore_errors=True)
        run(
            *(micromamba, "create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge"),
            *(f"--root-prefix={cache.root() / 'mamba'}", f"--prefix={bundle.prefix}", *bundle.packages),
        )
        bin_folder().mkdir(exist_ok=True)
        for link, target in _links(bundle).items():
            link.unlink(missing_ok=True)
            link.symlink_to(target)
