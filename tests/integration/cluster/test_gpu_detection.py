"""What the real slurmd of 26.05 or later offers under our gres.conf, on a host with two GPUs.

Files in the place of NVIDIA's /proc/driver/nvidia stand in for the GPUs. Slurm's own plugin detects them.
"""

import shlex

from sandbox.image import rootfs
from tests.support import real_slurm
from tests.support.clusters import SLINKY, desired

CPU, GPU = {"name": "cpu", "count": 1}, {"name": "gpu", "count": 1, "gpus": 2}
HOST = """
set -e
python3 -c 'import ctypes; exit(ctypes.CDLL(None).mount(b"none", b"/proc/driver", b"tmpfs", 0, None))'
for each in 0 1; do
  mkdir -p /proc/driver/nvidia/gpus/0000:0$each:00.0 && mknod /dev/nvidia$each c 1 3
  printf 'Model: H100\\nGPU UUID: GPU-%s\\nDevice Minor: %s\\n' $each $each \\
    >/proc/driver/nvidia/gpus/0000:0$each:00.0/information
done
mkdir -p /var/spool/judge /run/slurm && cd /etc/slurm
head -c 1024 /dev/urandom >slurm.key && chmod 600 slurm.key
echo CgroupPlugin=disabled >cgroup.conf
printf %s {conf} >slurm.conf
slurmctld
registered() {{
  rm -f gres.conf && [ -z "$3" ] || printf %s "$3" >gres.conf
  slurmd -D -Z -N "$1" --conf "$2" >/slurmd.log 2>&1 &
  for _ in $(seq 200); do scontrol -ao show node "$1" 2>&1 | grep -q 'SlurmdStartTime=2' && break; sleep 0.1; done
  scontrol -ao show node "$1" | grep -oE ' (Gres|State)=[^ ]*' | tr -d '\\n' || cat /slurmd.log >&2
  echo && kill $! && wait $! || true
  scontrol delete "NodeName=$1"
}}
"""


def node(name, variables, gres_conf=None):
    """The arguments that the operator gives the slurmd of this name, and the file that it fetches."""
    values = desired(variables).files["values.yaml"]
    line = values["nodesets"][name.partition("-")[0]].get("extraConfMap", {})
    conf = " ".join(f"{key}={value}" for key, value in {"Features": "any", **line}.items())
    return shlex.join(
        ["registered", name, conf, values["configFiles"]["gres.conf"] if gres_conf is None else gres_conf]
    )


def test_only_a_group_with_gpus_offers_them():
    mixed = {**SLINKY, "nodes": [CPU, GPU]}
    own_file = {**mixed, "overrides": {"configFiles": {"gres.conf": "AutoDetect=nvidia\n"}}}
    nodes = {
        "no gres.conf": node("cpu-0", SLINKY, gres_conf=""),
        "one line for all": node("cpu-1", mixed, gres_conf="AutoDetect=nvidia\n"),
        "no group has GPUs": node("cpu-2", SLINKY),
        "beside a GPU group": node("cpu-4711", mixed),
        "under a gres.conf of the user's": node("cpu-4", own_file),
        "the GPU group": node("gpu-0", mixed),
    }
    conf = real_slurm.BASE["slurm.conf"].replace("NodeName=n0 NodeAddr=127.0.0.1\n", "")
    script = "\n".join([HOST.format(conf=shlex.quote(conf)), *nodes.values()])
    lines = real_slurm.run(rootfs.UNSTABLE, "bash", "-c", script).splitlines()
    found = {case: dict(word.split("=", 1) for word in line.split()) for case, line in zip(nodes, lines, strict=True)}
    assert {each["State"] for each in found.values()} == {"IDLE+DYNAMIC_NORM"}
    offering = [case for case, each in found.items() if ":2" in each["Gres"]]
    # The first two are what the defaults prevent, and show that the stand-in's GPUs are found.
    assert offering == ["no gres.conf", "one line for all", "the GPU group"]
