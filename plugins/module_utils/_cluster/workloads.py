"""The StatefulSets and Deployments of slurmctld and slurmdbd, under the names that their platform gives them."""

from .._config.description.cluster import Description
from .._core.objects import Object, Ref
from .._platforms.base.interface import Daemon, Live
from .._platforms.registry import PLATFORMS


def workload_name(description: Description, daemon: Daemon) -> str:
    return PLATFORMS[description.platform].workload_name(description, daemon)


def workload_of(description: Description, daemon: Daemon, live: Live) -> Object | None:
    name = workload_name(description, daemon)
    found = (live.get(Ref("apps/v1", kind, name, description.namespace)) for kind in ("StatefulSet", "Deployment"))
    return next(filter(None, found), None)
