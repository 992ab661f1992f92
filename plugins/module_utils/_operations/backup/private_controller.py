"""Runs slurmctld on a restored state while its own pod is held, so that jobs can be changed before any could start.

The pod is a copy of slurmctld's own. It lacks the labels, so no Service leads to it.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from ..._clients.shell import Shell
from ..._model import private_controller as private
from ..._model.findings import Failure, blocker
from ..._model.objects import Object, Ref
from ..._model.readiness import Target
from ..._model.tree import dig
from ..._platforms import owned
from ..._platforms.holdings import workload_of
from ..._platforms.interface import Daemon
from ..cluster import holds
from ..cluster.live import Snapshot
from ..cluster.pods import shell_in
from ..cluster.polling import until
from ..cluster.survey import Survey
from ..wait import wait_for
from .volumes import daemon_pod

# A pod without a probe is ready before its slurmctld is.
_PING = "scontrol ping >/dev/null 2>&1 || echo it gives no answer"


def controller_conf(seen: Survey) -> str:
    """The slurm.conf that slurmctld's next pod will have. It is empty if no ConfigMap of that pod holds one."""
    return str(dig(_config_map(seen), "data", private.CONF, default=""))


@contextmanager
def private_controller(seen: Survey) -> Iterator[Shell]:
    """Hold slurmctld first. Placing or lifting that hold removes what a killed run has left of this."""
    tools, description = seen.tools, seen.description
    spec, original = daemon_pod(seen, Daemon.CONTROLLER), _config_map(seen)
    if not spec or not original or not (host := private.host_name(conf := original["data"][private.CONF])):
        reason = "No ConfigMap of slurmctld's pod holds a slurm.conf that has SlurmctldHost."
        fix = "Check that its operator runs."
        raise Failure(blocker("state-not-found", f"Slurm in {description.namespace}", reason, fix))
    name, data = holds.private_name(description), {**original["data"], private.CONF: private.private_conf(conf)}
    pod = owned.manifest(
        description, "v1", "Pod", name, spec=private.private_pod(spec, host, Ref.of(original).name, name)
    )
    workload = workload_of(description, Daemon.CONTROLLER, Snapshot(tools.kube))
    pod["metadata"]["annotations"] = dig(workload, "spec", "template", "metadata", "annotations", default={})
    try:
        tools.kube.apply(owned.manifest(description, "v1", "ConfigMap", name, data=data), force=True)
        tools.kube.create(pod)
        wait_for(tools.kube, [Target("v1", "Pod", name, description.namespace)], description.timeout, tools.progress)
        shell = shell_in(tools, description, pod, seen.desired.doors[Daemon.CONTROLLER].container)
        until(tools, description, f"slurmctld in {shell}", lambda: shell.text(_PING).strip())
        yield shell
    finally:
        holds.end_private(tools, description)


def _config_map(seen: Survey) -> Object | None:
    names = (each["name"] for each in private.config_maps(daemon_pod(seen, Daemon.CONTROLLER) or {}))
    found = (seen.tools.kube.get(Ref("v1", "ConfigMap", name, seen.description.namespace)) for name in names)
    return next((each for each in found if dig(each, "data", private.CONF)), None)
