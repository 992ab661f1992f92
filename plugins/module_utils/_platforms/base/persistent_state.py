"""Where a running cluster keeps what cannot be made again."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from ..._core.objects import Ref
from ..._kubernetes.readiness import Target
from ..._kubernetes.secret import SecretKeyRef
from .interface import ExecTarget, Stage

STATE_ROOT = "/var/spool/slurmctld"


@dataclass(frozen=True)
class DatabaseAccess:
    """slurmdbd's own login. `exec_target` is the server's pod, which has a client; an external server has none."""

    host: str
    port: int
    name: str
    user: str
    password: SecretKeyRef
    exec_target: ExecTarget | None = None


class DatabaseOwner(Enum):
    """What makes a database's server. An operator does so only once slurmdbd is pointed at it."""

    NOBODY = auto()
    STAGE = auto()
    RELEASE = auto()
    OPERATOR = auto()


@dataclass(frozen=True)
class DatabaseLocation:
    """Where a description's database is, whether or not slurmdbd uses it. `access` is None until that can be said.

    `objects` are those of the server that are in no release, and `size` is that of its volume, if it is described.
    When `passed_on` are met after the release, slurmdbd's next pod would use this database.
    """

    maker: DatabaseOwner = DatabaseOwner.NOBODY
    access: DatabaseAccess | None = None
    stage: Stage | None = None
    objects: Sequence[Ref] = ()
    size: str | None = None
    passed_on: Sequence[Target] = ()


@dataclass(frozen=True)
class PersistentState:
    """Where a cluster keeps its state, records and keys.

    `keys` are Secrets that a restore puts back. `passwords` must match a server, so it only replaces lost ones.
    `state_folder` is StateSaveLocation. `host_key_volume` is a pattern for the name of the login pods' volume with SSH
    host keys, where they are not in a Secret.
    `cluster_name` and `slurm_tag` (a release, such as 25.11, if the image's tag names one) are the description's.
    """

    cluster_name: str
    state_folder: str
    slurm_tag: str = ""
    database: DatabaseAccess | None = None
    keys: Sequence[Ref] = ()
    passwords: Sequence[Ref] = ()
    host_key_volume: str = ""
    values: Mapping[str, Any] = field(default_factory=dict, repr=False)
    jwt: SecretKeyRef | None = None
    """The key that signs REST tokens, where the operator takes a new one."""
    token_trigger: Ref | None = None
    """An object whose change makes the operator sign its own token anew, which it otherwise does every 12 minutes."""
