"""The Debian file trees under the sandbox's images, one for each Slurm release."""

import hashlib
import re
import shutil
import sys
from pathlib import Path

from sandbox import cache
from sandbox.process import run

STABLE, UNSTABLE = SUITES = ("stable", "unstable")

_PACKAGES = (
    *("slurmctld", "slurmd", "slurmdbd", "slurmrestd", "sackd", "slurm-client", "slurm-wlm-jwt-plugin", "munge"),
    *("mariadb-server", "mariadb-client", "slapd", "ldap-utils"),
    *("sssd-ldap", "sssd-proxy", "libnss-sss", "libpam-sss", "nsscache", "libnss-cache", "python3-ldap"),
    *("openssh-server", "openssh-client", "sudo", "python3", "curl", "ca-certificates", "procps", "tini", "mawk"),
)

# The vendors' images and the official MariaDB image use these ids, and pods name them.
_USERS = (
    r"printf 'slurm:x:401:401::/tmp:/bin/bash\nmysql:x:999:999::/nonexistent:/bin/false\n' >> $1/etc/passwd; "
    r"printf 'slurm:x:401:\nmysql:x:999:\n' >> $1/etc/group"
)
# What the packages generate for one machine: keys, a first database, and a server that listens on loopback alone.
_TIDY = (
    "cd $1 && rm -rf etc/ssh/ssh_host_* etc/munge/munge.key var/lib/mysql/* var/lib/mariadb "
    "etc/mysql/mariadb.conf.d/* etc/slurm/*"
)
_ARGUMENTS = (
    "--variant=essential",
    "--dpkgopt=force-unsafe-io",
    *(f"--dpkgopt=path-exclude=/usr/share/{name}/*" for name in ("man", "doc", "locale")),
    f"--include={','.join(_PACKAGES)}",
    f"--essential-hook={_USERS}",
    f"--customize-hook={_TIDY}",
    "--format=directory",
)
_SOURCES = {
    STABLE: ("trixie",),
    # Its index expires after a week, and mirrors lag. Its containerd is the newest that the sandbox is tested with.
    UNSTABLE: ('--aptopt=Acquire::Check-Valid-Until "false"', "--include=containerd", "unstable"),
}


def build(suite: str = STABLE) -> Path:
    """The tree's folder in the cache, where it is built first if it is not there."""
    arguments = (*_ARGUMENTS, *_SOURCES[suite])
    folder = cache.root() / "rootfs" / hashlib.sha256(repr(arguments).encode()).hexdigest()[:12]
    if folder.exists():
        return folder
    with cache.locked(f"rootfs-{suite}"):
        if not folder.exists():
            print(f"Building the Slurm image from Debian {suite}'s packages, which is done once", file=sys.stderr)
            partial = folder.with_suffix(".partial")
            shutil.rmtree(partial, ignore_errors=True)
            # The tree holds setuid programs, which other users of the host have no business with.
            partial.parent.mkdir(mode=0o700, exist_ok=True)
            # In a mount namespace, so that an interrupted build leaves no mounts behind.
            run("unshare", "--mount", "mmdebstrap", *arguments, partial)
            partial.rename(folder)
    return folder


def slurm_version(suite: str) -> str:
    """The Slurm in a suite's tree, such as 24.11.5. Debian unstable moves, so nothing may assume its version."""
    packages = (build(suite) / "var/lib/dpkg/status").read_text()
    return str(re.findall(r"^Package: slurmctld\n(?:.+\n)*?Version: ([\d.]+)", packages, re.MULTILINE)[0])
