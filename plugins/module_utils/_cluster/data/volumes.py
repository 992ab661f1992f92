"""slurmctld's state and the SSH host keys, as tar streams out of their claims and into them."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass

from ..._clients.kube.stream import ExecInterrupted
from ..._clients.pod_exec import Feed, PodExec, Write
from ..._core.findings import Failure, Id, blocker
from ..._core.objects import Object, Ref
from ..._core.tree import dig
from ..._core.version import Version, slurm_release
from ..._kubernetes.pod_spec import ClaimMount, claim_mounts, container_of, first_pod
from ..._platforms.base import owned
from ..._platforms.base.interface import Daemon
from ..._platforms.base.persistent_state import PersistentState
from ..._slurm.job_state import HEADER_BYTES, ID_OFFSET, Header
from ..context import Cluster
from ..live import Snapshot
from ..pods import helper, running_pod, shell_in, workload_name, workload_of

# Files come before folders, so that each job in job_state still finds its script. slurmctld replaces a file and never
# rewrites it, so each is whole. tar ends with 1 when something changed under it, and a finished job's folder may go.
_PACK = """
shopt -s nullglob dotglob
[ ! -d "$1" ] || cd "$1"
{
  if [ -d "$1" ]; then
    for name in *; do [[ -d $name || $name == *.new || $name == "${2-}" ]] || printf './%s\\0' "$name"; done
    for name in */; do [[ $name == lost+found/ || $name == .snapshot/ ]] || printf './%s\\0' "$name"; done
  fi
} | { said=$(LC_ALL=C tar --create --numeric-owner --hard-dereference --null --files-from=- 2>&1 >&3) ||
  ! grep -v -e 'No such file' -e 'File removed' -e 'file changed' -e 'previous errors' <<<"${said:-tar failed}" >&2
} 3>&1
"""
# Where the container starts as root, a new state folder must go to SlurmUser, or slurmctld refuses it.
_UNPACK = """
shopt -s nullglob dotglob
mkdir -p "$1"
cd "$1"
for name in *; do [[ $name == lost+found || $name == .snapshot ]] || rm -rf -- "$name"; done
{ tee /dev/fd/3 | tar --extract --ignore-zeros --numeric-owner --preserve-permissions >&2; } 3>&1 | sha256sum
if [[ $UID == 0 && -e clustername ]]; then chown --reference=clustername .; fi
sync -f .
"""
# From 25.05 slurmctld does not start if one of these is missing, unless it takes the start for its first. It writes
# some only every five minutes, and each is gone for a moment while it is replaced. With no ID in clustername, it asks
# slurmdbd for the ID as at a first start, and loads what there is.
_COMPLETE = """
cd "$1"
[ -e clustername ] || exit 0
for name in job_state node_state resv_state trigger_state assoc_usage fed_mgr_state; do
  if [[ ! -e $name && -e $name.old ]]; then cp --preserve "$name.old" "$name"; fi
  if [[ ! -e $name ]]; then cluster=$(<clustername); printf %s "${cluster%%|*}" >clustername; fi
done
sync -f .
"""
# job_state is gone for a moment while it is replaced.
_HEADER = 'head -c "$2" "$1/job_state" 2>/dev/null || head -c "$2" "$1/job_state.old" 2>/dev/null || true'
_OVERWRITE = 'printf "$3" | dd of="$1/job_state" bs=1 seek="$2" conv=notrunc,fsync status=none'
_PLACEMENT = ("securityContext", "serviceAccountName", "imagePullSecrets", "nodeSelector", "tolerations")


@dataclass(frozen=True)
class PodFolder:
    """A folder in a container."""

    shell: PodExec
    folder: str

    def pack(self, without: str = "") -> Iterator[bytes]:
        return self.shell.stream(_PACK, self.folder, without)

    def replace(self, tar: Feed) -> None:
        sent = hashlib.sha256()

        def feed(write: Write) -> None:
            def counted(data: bytes) -> None:
                sent.update(data)
                write(data)

            tar(counted)

        if not self.shell.text(_UNPACK, self.folder, feed=feed).startswith(sent.hexdigest()):
            raise ExecInterrupted(str(self.shell), f"Not all that was sent to {self.folder} arrived.")


@dataclass(frozen=True)
class HostKeys(PodFolder):
    claim: Ref


@dataclass(frozen=True)
class StateFolder(PodFolder):
    """StateSaveLocation. `origin` is the UID of its claim."""

    origin: str
    slurm_tag: str
    in_use: bool = False
    """Whether `shell` is in the container of a slurmctld that runs on it."""

    def replace(self, tar: Feed) -> None:
        super().replace(tar)
        self.shell.text(_COMPLETE, self.folder)

    def cluster_name(self) -> str:
        """The ClusterName in the state, which is empty if slurmctld has never run here."""
        text = self.shell.text('[ ! -e "$1/clustername" ] || cat "$1/clustername"', self.folder)
        return text.partition("|")[0].strip()

    def header(self) -> Header | None:
        """The header of job_state, or None if slurmctld has never saved its jobs here."""
        return Header.decode(b"".join(self.shell.stream(_HEADER, self.folder, str(HEADER_BYTES))))

    def set_next_job_id(self, id: int) -> None:
        """Writes the ID into the header, which must exist. slurmctld must be stopped."""
        self.shell.text(_OVERWRITE, self.folder, str(ID_OFFSET), "".join(f"\\x{each:02x}" for each in id.to_bytes(4)))

    def clock(self) -> int:
        """The time where slurmctld runs, which may differ from ours."""
        return int(self.shell.text("date +%s"))

    def last_write(self) -> int:
        """When a file in it was last replaced."""
        return int(self.shell.text('stat --format=%Y "$1"', self.folder))

    def slurm(self) -> str:
        """The release, such as 25.11, of the program itself."""
        version = Version.find(self.shell.text("slurmctld -V"))
        return f"{version.major}.{version.minor:02}" if version else ""


def daemon_pod(cluster: Cluster, daemon: Daemon) -> Object | None:
    """The spec that the daemon's next pod will have."""
    workload = workload_of(cluster.description, daemon, Snapshot(cluster.clients.kube))
    return first_pod(workload) if workload else None


def slurm_tag(cluster: Cluster, daemon: Daemon, spec: Object) -> str:
    """The release of Slurm that the tag of the daemon's image names, if it names one."""
    exec_target = cluster.desired.exec_targets.get(daemon)
    return slurm_release(container_of(spec, exec_target.container if exec_target else daemon).get("image", "")) or ""


def newest_slurm(cluster: Cluster, state: StateFolder) -> str:
    """The later of slurmctld's and slurmdbd's releases, which differ halfway through an upgrade."""
    spec = daemon_pod(cluster, Daemon.ACCOUNTING)
    return state.slurm_tag and max(state.slurm_tag, slurm_tag(cluster, Daemon.ACCOUNTING, spec) if spec else "")


@contextmanager
def open_state(cluster: Cluster, persistent: PersistentState) -> Iterator[StateFolder]:
    """Opens the state in slurmctld's pod or, while that does not run, in a helper with its image, user and claim."""
    clients, description = cluster.clients, cluster.description
    exec_target = cluster.desired.exec_targets[Daemon.CONTROLLER]
    pod = running_pod(clients, description, exec_target)
    spec = pod["spec"] if pod else daemon_pod(cluster, Daemon.CONTROLLER)
    mount = _state_mount(spec, exec_target.container, persistent.state_folder)
    if not spec or not mount:
        name = workload_name(description, Daemon.CONTROLLER)
        reason = f"There is no workload {name} that keeps {persistent.state_folder} on a claim."
        fix = "Give slurmctld a persistent volume, and check that its operator runs."
        raise Failure(blocker(Id.STATE_NOT_FOUND, f"Slurm in {description.namespace}", reason, fix))
    running = nullcontext(shell_in(clients, description, pod, exec_target.container)) if pod else None
    with running or _helper_pod(cluster, spec, mount) as shell:
        tag = slurm_tag(cluster, Daemon.CONTROLLER, spec)
        yield StateFolder(shell, persistent.state_folder, _origin(cluster, mount), tag, in_use=bool(pod))


def state_origin(cluster: Cluster) -> str:
    """What a backup of this cluster would have as its origin. It is empty where there is no cluster."""
    if not cluster.installed:
        return ""
    folder = cluster.persistent_state.state_folder
    container = cluster.desired.exec_targets[Daemon.CONTROLLER].container
    mount = _state_mount(daemon_pod(cluster, Daemon.CONTROLLER), container, folder)
    return _origin(cluster, mount) if mount else ""


def _origin(cluster: Cluster, mount: ClaimMount) -> str:
    claim = cluster.clients.kube.get(owned.claim_ref(cluster.description, mount.claim))
    return str(dig(claim, "metadata", "uid", default=""))


def _state_mount(spec: Object | None, container: str, folder: str) -> ClaimMount | None:
    mounts = sorted(claim_mounts(spec, container) if spec else (), key=lambda each: -len(each.path))
    return next((each for each in mounts if f"{folder}/".startswith(f"{each.path}/")), None)


def _helper_pod(cluster: Cluster, spec: Object, mount: ClaimMount) -> AbstractContextManager[PodExec]:
    exec_target = cluster.desired.exec_targets[Daemon.CONTROLLER]
    original = container_of(spec, exec_target.container)
    # A pod that only crashes still has the volume attached to its node.
    pods = cluster.clients.kube.list("v1", "Pod", cluster.description.namespace, exec_target.pods)
    pod = {
        **{key: spec.get(key) for key in _PLACEMENT},
        "affinity": {"nodeAffinity": dig(spec, "affinity", "nodeAffinity")},
        "nodeName": next((dig(each, "spec", "nodeName") for each in pods), None),
        "volumes": [{"name": mount.mount["name"], "persistentVolumeClaim": {"claimName": mount.claim}}],
    }
    container = {key: original.get(key) for key in ("image", "imagePullPolicy", "securityContext", "resources")}
    return helper(cluster.clients, cluster.description, "state", pod, {**container, "volumeMounts": [mount.mount]})


def host_key_volume(cluster: Cluster, persistent: PersistentState) -> HostKeys | None:
    """The volume of SSH host keys, in any login pod that runs, as they all share it."""
    exec_target = cluster.desired.exec_targets.get(Daemon.LOGIN)
    pattern = persistent.host_key_volume
    if not (exec_target and pattern and (pod := running_pod(cluster.clients, cluster.description, exec_target))):
        return None
    for each in claim_mounts(pod["spec"], exec_target.container):
        if re.search(pattern, each.mount["name"]):
            shell = shell_in(cluster.clients, cluster.description, pod, exec_target.container)
            return HostKeys(shell, each.path, owned.claim_ref(cluster.description, each.claim))
    return None
