"""Debian's Slurm daemons with no Kubernetes, in namespaces and a throw-away layer over the sandbox's tree."""

import json
import subprocess
import tempfile
from pathlib import Path

from sandbox.image import rootfs

_ENTER = """
ulimit -c 0; mount -t tmpfs none "$2"; cd "$2"; mkdir upper work root
mount -t overlay -o "lowerdir=$1,upperdir=upper,workdir=work" none root
mount -t proc none root/proc; mount -t sysfs -o ro none root/sys; mount -t tmpfs none root/dev
mknod -m 666 root/dev/null c 1 3; mknod -m 666 root/dev/urandom c 1 9
for each in 0 1 2 3; do mknod root/dev/gpu$each c 1 3; done
# getaddrinfo finds nothing on a host whose only address is 127.0.0.1.
ip link set lo up; ip address add 127.0.0.2/8 dev lo; hostname localhost; echo 127.0.0.1 localhost > root/etc/hosts
cp "$3" root/judge.py; shift 3
exec env -i PATH=/usr/sbin:/usr/bin chroot root "$@"
"""
BASE = {
    "slurm.conf": """ClusterName=judge
SlurmctldHost=localhost
AuthType=auth/slurm
CredType=cred/slurm
StateSaveLocation=/var/spool/judge
SlurmdSpoolDir=/var/spool/judge
ProctrackType=proctrack/pgid
MpiDefault=none
MaxNodeCount=16
GresTypes=gpu
NodeName=n0 NodeAddr=127.0.0.1
PartitionName=all Nodes=ALL
""",
    "slurmdbd.conf": "DbdHost=localhost\nAuthType=auth/slurm\nStorageType=accounting_storage/mysql\n",
    "cgroup.conf": "CgroupPlugin=disabled\n",
    "gres.conf": "",
}


def release(suite):
    return rootfs.slurm_version(suite)[:5]


def run(suite, *command, stdin=""):
    namespaces = ("unshare", "--net", "--mount", "--pid", "--uts", "--ipc", "--fork", "--kill-child")
    with tempfile.TemporaryDirectory() as folder:
        paths = (rootfs.build(suite), folder, Path(__file__).with_name("slurm_judge.py"))
        words = [*namespaces, "sh", "-ec", _ENTER, "sh", *map(str, paths), *command]
        done = subprocess.run(words, input=stdin, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def verdicts(suite, cases):
    """Each case is the text to add to some files, by name, and the daemons to start."""
    whole = [
        {"files": {name: text + added.get(name, "") for name, text in BASE.items()}, "daemons": daemons}
        for added, daemons in cases
    ]
    return json.loads(run(suite, "python3", "/judge.py", stdin=json.dumps(whole)))
