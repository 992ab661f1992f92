"""containerd and the kubelet."""

import json
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

from sandbox.image.archive import SLURM
from sandbox.process import Daemons
from sandbox.state import ADDRESS, NODE_NAME, State
from sandbox.tools import CNI_PLUGINS, program

POD_NETWORK = "10.251.0.0/22"
CPUS, MEMORY_GIB, PODS, GPUS = 512, 4096, 250, 64

_CONTAINERD = """\
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.internal.v1.restart"]
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "{image}"
  restrict_oom_score_adj = true
  disable_cgroup = true
  disable_apparmor = true
  stats_collect_period = 3600
  cni = {{bin_dir = "{plugins}", conf_dir = "{folder}"}}
  containerd.runtimes.runc = {{runtime_type = "io.containerd.runc.v2", options = {{BinaryName = "{folder}/runc"}}}}
"""

# Routed rather than bridged, so that Services work without hiding a pod's address, which Slurm calls back.
_CNI = {
    "cniVersion": "0.4.0",
    "name": "pods",
    "plugins": [
        {"type": "ptp", "ipam": {"type": "host-local", "subnet": POD_NETWORK, "routes": [{"dst": "0.0.0.0/0"}]}}
    ],
}

_KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
    "authorization": {"mode": "AlwaysAllow"},
    "cgroupsPerQOS": False,
    "clusterDNS": [ADDRESS],
    "clusterDomain": "cluster.local",
    "crashLoopBackOff": {"maxContainerRestartPeriod": "15s"},
    "enforceNodeAllocatable": [],
    "evictionHard": {"memory.available": "1Mi"},
    "failCgroupV1": False,
    "failSwapOn": False,
    "featureGates": {"KubeletCrashLoopBackOffMax": True},
    "imageGCHighThresholdPercent": 100,
    "maxPods": PODS,
    "resolvConf": "",
    # How soon a changed ConfigMap or Secret shows in a pod.
    "syncFrequency": "10s",
    "volumePluginDir": "/var/lib/kubelet/volume-plugins",
    "volumeStatsAggPeriod": "1h",
}

# Pods get no cgroups. In rootless mode runc does without, unless the bundle asks for one, as containerd 2 always does.
_RUNC = """\
#!/bin/sh
case " $* " in *" create --bundle "*) {python} -IS {folder}/no_cgroups.py "$@" || exit ;; esac
exec {runc} --rootless=true "$@"
"""
_NO_CGROUPS = """\
import json, sys
with open(sys.argv[sys.argv.index("--bundle") + 1] + "/config.json", "r+") as file:
    bundle = json.load(file)
    bundle["linux"].update(cgroupsPath=None, resources=None)
    file.seek(0)
    file.truncate()
    json.dump(bundle, file)
"""

# The kubelet alone sees a larger machine. Its other mounts must still reach containerd.
_ENLARGE = """
mount --make-private /proc && mount --make-private /sys &&
mount --bind "$0/meminfo" /proc/meminfo && mount --bind "$0/system" /sys/devices/system && exec "$@"
"""


def start_containerd(daemons: Daemons, state: State) -> None:
    folder = state.folder / "runtime"
    folder.mkdir()
    (folder / "no_cgroups.py").write_text(_NO_CGROUPS)
    (folder / "runc").write_text(_RUNC.format(python=sys.executable, folder=folder, runc=shutil.which("runc")))
    (folder / "runc").chmod(0o755)
    (folder / "pods.conflist").write_text(json.dumps(_CNI))
    (folder / "containerd.toml").write_text(_CONTAINERD.format(image=SLURM, plugins=CNI_PLUGINS, folder=folder))
    daemons.start("containerd", "containerd", "--config", folder / "containerd.toml")


def start_kubelet(daemons: Daemons, state: State, labels: Mapping[str, str]) -> None:
    config = state.folder / "kubelet.json"
    config.write_text(json.dumps(_KUBELET))
    daemons.start(
        *("kubelet", "unshare", "--mount", "--propagation=unchanged", "sh", "-c", _ENLARGE, _large_machine()),
        *(program("kubelet"), f"--config={config}", f"--kubeconfig={state.api.system_kubeconfig}"),
        *(f"--node-ip={ADDRESS}", f"--hostname-override={NODE_NAME}", "--oom-score-adj=0"),
        *("--housekeeping-interval=1m", f"--node-labels={','.join(map('='.join, labels.items()))}"),
    )


def _large_machine() -> Path:
    folder = Path("/run/machine")
    for cpu in range(CPUS):
        topology = folder / f"system/cpu/cpu{cpu}/topology"
        topology.mkdir(parents=True)
        (topology / "core_id").write_text(f"{cpu}\n")
        (topology / "physical_package_id").write_text("0\n")
    (folder / "system/cpu/online").write_text(f"0-{CPUS - 1}\n")
    _, *rest = Path("/proc/meminfo").read_text().splitlines(keepends=True)
    (folder / "meminfo").write_text(f"MemTotal: {MEMORY_GIB * 2**20} kB\n" + "".join(rest))
    return folder
