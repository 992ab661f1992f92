"""Volumes and the accounting database."""

from collections.abc import Mapping
from dataclasses import dataclass

from ..schema.containers import Conf, ListOf, Section
from ..schema.core import setting
from ..schema.scalars import FLAG, LABEL, MOUNT_PATH, OBJECT_NAME, PASSWORD, SIZE, Choice, Count, Credential, Text
from .common import CERTIFICATE, RESOURCES, Resources, SecretKey, SecretName

_CLASS = "Its StorageClass. Default: `slipway_storage.storage_class`."

WITHOUT_DATABASE = ("none", "slurmdbd")


@dataclass(frozen=True, kw_only=True)
class State:
    size: str | None = setting(SIZE, "Its size. Default: the platform's.", None)
    storage_class: str | None = setting(OBJECT_NAME, _CLASS, None)


@dataclass(frozen=True, kw_only=True)
class Volume:
    claim: str | None = setting(OBJECT_NAME, "An existing ReadWriteMany claim.", None)
    size: str | None = setting(SIZE, "Make a claim of this size instead. It outlives the cluster.", None)
    storage_class: str | None = setting(OBJECT_NAME, _CLASS, None)


@dataclass(frozen=True, kw_only=True)
class Home(Volume):
    path: str | None = setting(MOUNT_PATH, "Where it is mounted. Default: `/home`, or `/mnt/home` on SUNK.", None)


@dataclass(frozen=True, kw_only=True)
class Mount(Volume):
    path: str = setting(MOUNT_PATH, "Where it is mounted.")
    name: str | None = setting(LABEL, "The volume's name. Default: made from the path.", None)
    read_only: bool = setting(FLAG, "Mount it read-only.", False)


MOUNTS = ListOf(Section(Mount), unique="path")


@dataclass(frozen=True, kw_only=True)
class Storage:
    storage_class: str | None = setting(OBJECT_NAME, "The StorageClass of new claims. Default: Kubernetes'.", None)
    state: State = setting(Section(State), "The volume with slurmctld's state.", State())
    home: Home = setting(Section(Home), "Home directories, on login and worker pods.", Home())
    shared: tuple[Mount, ...] = setting(MOUNTS, "More volumes for login and worker pods.", ())


_HOST = Text(r"[A-Za-z0-9:][A-Za-z0-9._:-]{0,252}", "a host name or address, with no port")
_SQL_NAME = Text(r"[A-Za-z0-9_][A-Za-z0-9_.@-]{0,63}", "a name of up to 64 letters, digits and . _ - @", "name")


@dataclass(frozen=True, kw_only=True)
class Database:
    backend: str | None = setting(
        Choice("none", "mariadb", "moco", "cwdb", "external", "bitnami", "slurmdbd"),
        "Where accounting records go. `mariadb` is a bundled server; `slurmdbd` is a remote slurmdbd."
        " Default: `none` on Slinky, and the vendor's database on SUNK.",
        None,
    )
    host: str | None = setting(_HOST, "The external server.", None)
    port: int | None = setting(Count(1, 65535), "Its port. Default: 3306, or 6819 for a remote slurmdbd.", None)
    name: str = setting(_SQL_NAME, "The database's name.", "slurm_acct_db")
    user: str | None = setting(_SQL_NAME, "The database user. Default: `slurm`, or the backend's own.", None)
    password: Credential | None = setting(PASSWORD, "Its password. Default for `mariadb`: made once.", None)
    password_secret: SecretKey | None = setting(SecretName("password"), "The same, from a Secret.", None)
    ca: str | None = setting(
        CERTIFICATE,
        "The CA of an external server's certificate, as PEM. Going without needs `database-unverified`.",
        None,
    )
    ca_secret: SecretKey | None = setting(SecretName("ca.crt"), "The same, from a Secret.", None)
    size: str | None = setting(SIZE, "The size of its volume. Default for `mariadb`: 8Gi.", None)
    storage_class: str | None = setting(OBJECT_NAME, _CLASS, None)
    replicas: int | None = setting(Count(1), "MySQL instances.", None)
    resources: Resources = setting(RESOURCES, "The server's resources. Default for `mariadb`: 1 CPU, 2Gi.", Resources())
    conf: Mapping[str, str] = setting(Conf(), "Keys for slurmdbd.conf.", {})
