"""slurmctld's state and the SSH host keys, as tar streams out of their claims and into them."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass

from ..._clients.shell import Feed, Shell, Write
from ..._model.findings import Failure, blocker
from ..._model.job_ids import HEADER_BYTES, ID_OFFSET, Header
from ..._model.objects import Object
from ..._model.pod_spec import ClaimMount, claim_mounts, container_of, first_pod
from ..._model.tree import dig
from ..._model.version import Version, slurm_release
from ..._platforms import owned
from ..._platforms.holdings import Holdings, workload_name, workload_of
from ..._platforms.interface import Daemon
from ..cluster.live import Snapshot
from ..cluster.pods import helper, running_pod, shell_in
from ..cluster.survey import Survey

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
class Volume:
    shell: Shell
    folder: str

    def pack(self, without: str = "") -> Iterator[bytes]:
        return self.shell.run(_PACK, self.folder, without)

    def replace(self, tar: Feed) -> None:
        sent = hashlib.sha256()

        def feed(write: Write) -> None:
            def counted(data: bytes) -> None:
                sent.update(data)
                write(data)

            tar(counted)

        if not self.shell.text(_UNPACK, self.folder, feed=feed).startswith(sent.hexdigest()):
            reason = f"Not all that was sent to {self.folder} arrived."
            raise Failure(blocker("exec-interrupted", str(self.shell), reason, "Run again."))


@dataclass(frozen=True)
class State(Volume):
    origin: str
    slurm_tag: str
    in_use: bool = False
    """Whether `shell` is in the container of a slurmctld that runs on it."""

    def replace(self, tar: Feed) -> None:
        super().replace(tar)
        self.shell.text(_COMPLETE, self.folder)

    def cluster_name(self) -> str:
        """Empty if slurmctld has never run here."""
        text = self.shell.text('[ ! -e "$1/clustername" ] || cat "$1/clustername"', self.folder)
        return text.partition("|")[0].strip()

    def header(self) -> Header | None:
        """None if slurmctld has never saved its jobs here."""
        return Header.decode(b"".join(self.shell.run(_HEADER, self.folder, str(HEADER_BYTES))))

    def set_next_job_id(self, id: int) -> None:
        """Only while slurmctld is stopped, and for a state that has a header."""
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


def daemon_pod(survey: Survey, daemon: Daemon) -> Object | None:
    """The spec that the daemon's next pod will have."""
    workload = workload_of(survey.description, daemon, Snapshot(survey.tools.kube))
    return first_pod(workload) if workload else None


def slurm_tag(daemon: Daemon, spec: Object) -> str:
    return slurm_release(container_of(spec, daemon).get("image", "")) or ""


def newest_slurm(survey: Survey, state: State) -> str:
    """Halfway through an upgrade, slurmdbd has converted the records to a release that slurmctld does not have yet."""
    spec = daemon_pod(survey, Daemon.ACCOUNTING)
    return state.slurm_tag and max(state.slurm_tag, slurm_tag(Daemon.ACCOUNTING, spec) if spec else "")


@contextmanager
def open_state(survey: Survey, holdings: Holdings) -> Iterator[State]:
    """Through slurmctld's pod, or while that does not run, through a helper with the same image, user and claim."""
    tools, description, door = survey.tools, survey.description, survey.desired.doors[Daemon.CONTROLLER]
    pod = running_pod(tools, description, door)
    spec = pod["spec"] if pod else daemon_pod(survey, Daemon.CONTROLLER)
    mount = _state_mount(spec, door.container, holdings.state_folder)
    if not spec or not mount:
        name = workload_name(description, Daemon.CONTROLLER)
        reason = f"There is no workload {name} that keeps {holdings.state_folder} on a claim."
        fix = "Give slurmctld a persistent volume, and check that its operator runs."
        raise Failure(blocker("state-not-found", f"Slurm in {description.namespace}", reason, fix))
    running = nullcontext(shell_in(tools, description, pod, door.container)) if pod else None
    with running or _twin(survey, spec, mount) as shell:
        yield State(shell, holdings.state_folder, _origin(survey, mount), slurm_tag(Daemon.CONTROLLER, spec), bool(pod))


def state_origin(survey: Survey) -> str:
    """What a backup of this cluster would have as its origin. It is empty where there is no cluster."""
    if not survey.installed:
        return ""
    folder = survey.platform.holdings(survey.description, survey.live).state_folder
    container = survey.desired.doors[Daemon.CONTROLLER].container
    mount = _state_mount(daemon_pod(survey, Daemon.CONTROLLER), container, folder)
    return _origin(survey, mount) if mount else ""


def _origin(survey: Survey, mount: ClaimMount) -> str:
    claim = survey.tools.kube.get(owned.claim_ref(survey.description, mount.claim))
    return str(dig(claim, "metadata", "uid", default=""))


def _state_mount(spec: Object | None, container: str, folder: str) -> ClaimMount | None:
    mounts = sorted(claim_mounts(spec, container) if spec else (), key=lambda each: -len(each.path))
    return next((each for each in mounts if f"{folder}/".startswith(f"{each.path}/")), None)


def _twin(survey: Survey, spec: Object, mount: ClaimMount) -> AbstractContextManager[Shell]:
    door = survey.desired.doors[Daemon.CONTROLLER]
    original = container_of(spec, door.container)
    # A pod that only crashes still has the volume attached to its node.
    pods = survey.tools.kube.list("v1", "Pod", survey.description.namespace, door.pods)
    pod = {
        **{key: spec.get(key) for key in _PLACEMENT},
        "affinity": {"nodeAffinity": dig(spec, "affinity", "nodeAffinity")},
        "nodeName": next((dig(each, "spec", "nodeName") for each in pods), None),
        "volumes": [{"name": mount.mount["name"], "persistentVolumeClaim": {"claimName": mount.claim}}],
    }
    container = {key: original.get(key) for key in ("image", "imagePullPolicy", "securityContext", "resources")}
    return helper(survey.tools, survey.description, "state", pod, {**container, "volumeMounts": [mount.mount]})


def host_key_volume(survey: Survey, holdings: Holdings) -> Volume | None:
    """All login pods share it, so any that runs will do."""
    door = survey.desired.doors.get(Daemon.LOGIN)
    if not door or not holdings.host_key_volume or not (pod := running_pod(survey.tools, survey.description, door)):
        return None
    for each in claim_mounts(pod["spec"], door.container):
        if re.search(holdings.host_key_volume, each.mount["name"]):
            return Volume(shell_in(survey.tools, survey.description, pod, door.container), each.path)
    return None
