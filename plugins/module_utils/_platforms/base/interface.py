"""The types in which every platform describes a cluster."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Flag, StrEnum, auto
from typing import Any

from ..._core.findings import Finding
from ..._core.objects import Object, Ref
from ..._core.version import Version
from ..._kubernetes.placement import Placement
from ..._kubernetes.readiness import Target
from ..._kubernetes.release import ReleaseRecord, ReleaseSpec
from ..._kubernetes.secret import SecretSpec
from .access import Access


class Live:
    """Read-only access to what runs. This class is an empty Kubernetes, which is all that `render` may assume."""

    def get(self, ref: Ref) -> Object | None:
        return None

    def find(self, api_version: str, kind: str, namespace: str = "", labels: str = "") -> list[Object]:
        return []

    def peek(self, api_version: str, kind: str, namespace: str = "", labels: str = "") -> list[Object] | None:
        """As `find`, or None where the user may not look."""
        return []

    def namesakes(self, api_version: str, kind: str, name: str) -> list[Object]:
        """The objects of this name in all namespaces, and none where the user may not look."""
        return [obj for obj in self.peek(api_version, kind) or () if Ref.of(obj).name == name]

    def peek_one(self, ref: Ref) -> list[Object] | None:
        """The object in a list, an empty list, or None where the user may not look."""
        return []

    def serves(self, api_version: str, kind: str) -> bool:
        return False

    def release(self, name: str, namespace: str) -> ReleaseRecord | None:
        return None


class Part(StrEnum):
    """The role that a stage belongs to. A role used alone runs its own stages, and then those of CLUSTER."""

    OPERATOR = "operator"
    BASE = "base"
    DATABASE = "database"
    IDENTITY = "identity"
    LOGIN = "login"
    CLUSTER = "cluster"


@dataclass(frozen=True)
class Stage:
    """Things that are applied together, in the order of the fields. The next stage starts when `waits` are met."""

    part: Part
    secrets: Sequence[SecretSpec] = ()
    objects: Sequence[Object] = ()
    release: ReleaseSpec | None = None
    waits: Sequence[Target] = ()
    explain: Callable[[Live, Object], str | Finding | None] | None = None
    """A Target's `explain` for all of `waits`, which also gets a fresh look at the cluster."""


@dataclass(frozen=True)
class Workers:
    """One node group. A pod's Slurm node name is its label `node_label`, or with none its own name.

    `leave_first` are annotations that make the operator remove a pod before the others, if it can be steered.
    """

    name: str
    count: int
    ref: Ref
    pods: str
    path: str = "slipway_nodes"
    node_label: str = ""
    gpus: int = 0
    placement: Placement | None = None
    leave_first: Mapping[str, str] = field(default_factory=dict)
    limits: Mapping[str, object] = field(default_factory=dict)
    """The `cpu` and `memory` that Slurm should see, where it keeps a node's record past its pod."""
    needs_reconcile_trigger: bool = False
    """Whether its operator must be woken after Slurm was away."""
    container: str = "slurmd"
    """The container in which slurmd runs."""


class Daemon(StrEnum):
    CONTROLLER = "slurmctld"
    ACCOUNTING = "slurmdbd"
    REST = "slurmrestd"
    LOGIN = "login"
    DATABASE = "database"


@dataclass(frozen=True)
class ExecTarget:
    """Where a command runs: a container in the pods that a selector matches."""

    pods: str
    container: str


@dataclass(frozen=True)
class ClaimNeed:
    """A claim that the setting `path` needs. `storage_class` matters only while a `new` one does not exist."""

    path: str
    name: str
    new: bool
    shared: bool = False
    storage_class: str | None = None
    read_only: bool = False


@dataclass(frozen=True)
class Needs:
    """What preflight checks. `secrets` maps a setting to the Secrets that it names and that are not read."""

    kubernetes: Version
    claims: Sequence[ClaimNeed] = ()
    secrets: Sequence[tuple[str, Ref]] = ()
    cgroup_v2: bool = False
    privileged_account: str = ""


@dataclass(frozen=True)
class Webhook:
    """An admission webhook that may serve a stale certificate. A dry run of `probe` goes through it.

    `deployment` is what to restart then, and None where the operator is not ours.
    """

    deployment: Ref | None
    probe: Object


@dataclass(frozen=True)
class RestartOnChange:
    """A credential that pods read only when they start. Those of `pods` that use the Secret restart when it changes."""

    secret: Ref
    key: str
    pods: str


@dataclass(frozen=True)
class Desired:
    """The state that a description asks for.

    `files` is what `render` writes, by file name; a list is a stream of YAML documents.
    `exec_targets` has the daemons that this cluster runs in pods.
    """

    stages: Sequence[Stage]
    needs: Needs
    exec_targets: Mapping[Daemon, ExecTarget]
    files: Mapping[str, Any]
    workers: Sequence[Workers] = ()
    partitions: Collection[str] = ()
    backend: str = "none"
    webhook: Webhook | None = None
    database_probe: Object | None = None
    findings: Sequence[Finding] = ()
    restarts_on_change: Sequence[RestartOnChange] = ()
    access: Access = field(default_factory=Access)


@dataclass(frozen=True)
class Installed:
    """The cluster that already runs under the description's name."""

    version: Version | None
    backend: str
    workers: Sequence[Workers] = ()
    partitions: Collection[str] = ()


class Handled(Flag):
    """The changes that a run carries out safely itself, so that a review does not report them."""

    NOTHING = 0
    VERSION = auto()
    """Another version of the cluster, of its operator or of Slurm."""
    MAJOR_VERSION = auto()
    """A version that only a migration can reach."""
    DATABASE = auto()
    """Another database or backend."""
    DISPOSABLE = auto()
    """Deleting `UpgradeStrategy.disposable` where it is in a release's way."""


def keys_of(**sections: str) -> list[str]:
    """Keys for `supported_settings`: `rest="enabled replicas"` gives `rest.enabled` and `rest.replicas`."""
    return [f"{section}.{name}" for section, settings in sections.items() for name in settings.split()]
