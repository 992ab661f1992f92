"""What runs beside Slurm's daemons: scripts, s6 services, slurmrestd, the pod scheduler and metrics."""

from collections.abc import Mapping
from dataclasses import dataclass

from ..schema.containers import ListOf, MapOf
from ..schema.core import setting
from ..schema.scalars import FILE_NAME, FLAG, LABEL, TEXT, URL, WORD, Choice, Count, Lines
from .common import RESOURCES, Resources

_SCRIPTS = MapOf(FILE_NAME, Lines("#!"), "map of file name to script")


@dataclass(frozen=True, kw_only=True)
class Scripts:
    prolog: Mapping[str, str] = setting(_SCRIPTS, "Run on each node before a job, in the order of their names.", {})
    epilog: Mapping[str, str] = setting(_SCRIPTS, "Run on each node after a job.", {})
    controller_prolog: Mapping[str, str] = setting(_SCRIPTS, "Run by slurmctld before a job.", {})
    controller_epilog: Mapping[str, str] = setting(_SCRIPTS, "Run by slurmctld after a job.", {})


@dataclass(frozen=True, kw_only=True)
class S6:
    name: str = setting(WORD, "The service's name.")
    type: str = setting(Choice("oneshot", "longrun"), "Whether it runs once or stays.")
    targets: tuple[str, ...] = setting(ListOf(Choice("login", "compute")), "The pods that run it.")
    script: str | None = setting(Lines(), "What to run.", None)
    packages: tuple[str, ...] = setting(ListOf(TEXT), "Packages to install, in place of a script.", ())
    depends: tuple[str, ...] = setting(ListOf(WORD), "Services that come first.", ())
    timeout_up: int | None = setting(Count(), "Milliseconds to start.", None)
    timeout_down: int | None = setting(Count(), "Milliseconds to stop; for `longrun` only.", None)


@dataclass(frozen=True, kw_only=True)
class Rest:
    enabled: bool | None = setting(FLAG, "Run slurmrestd. Slinky always does; SUNK by default does not.", None)
    replicas: int | None = setting(Count(1), "slurmrestd pods.", None)
    service_type: str | None = setting(Choice("ClusterIP", "NodePort", "LoadBalancer"), "Its Service's type.", None)
    resources: Resources = setting(RESOURCES, "slurmrestd's resources.", Resources())


@dataclass(frozen=True, kw_only=True)
class Scheduler:
    enabled: bool = setting(FLAG, "Let Slurm schedule Kubernetes pods.", False)
    name: str | None = setting(LABEL, "The `schedulerName` that pods give.", None)
    namespaces: tuple[str, ...] = setting(ListOf(LABEL), "Serve only these namespaces.", ())


@dataclass(frozen=True, kw_only=True)
class Monitoring:
    metrics: bool = setting(FLAG, "Have slurmctld serve metrics.", False)
    scrape: str | None = setting(
        Choice("prometheus", "victoriametrics"), "Make scrape objects for this monitoring operator.", None
    )
    mysql_exporter: bool = setting(FLAG, "Export the database's metrics.", False)
    node_dashboard: str | None = setting(URL, "The dashboard that Slurm's node output links to.", None)
    job_dashboard: str | None = setting(URL, "The dashboard that Slurm's job output links to.", None)
