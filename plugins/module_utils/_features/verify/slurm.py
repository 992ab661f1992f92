"""Checks of what Slurm says about itself."""

from collections.abc import Callable

from ..._clients.kube.errors import KubeError
from ..._clients.slurm import SlurmError
from ..._core.findings import Failure, Id, blocker
from ..._core.wording import listed_few
from ..._slurm.state import Node
from . import nodes
from . import partitions as partition_rules
from .context import CheckContext
from .slurm_state import read_queue
from .verdict import Verdict, skipped


def controller(context: CheckContext) -> Verdict:
    try:
        config = context.config()
    except KubeError:
        raise
    except Failure as failure:
        return Verdict("No answer", failure.findings)
    return Verdict(f"Slurm {config.get('slurm_version')}, cluster {config.get('clustername')}")


def has_accounting(context: CheckContext) -> bool:
    """Whether there is a slurmdbd, by the description or in fact, so that neither hides the other."""
    return context.desired.backend != "none" or context.config().get("accountingstoragetype", "").endswith("slurmdbd")


def accounting(context: CheckContext) -> Verdict:
    name, subject = context.config().get("clustername", ""), f"slurmdbd in {context.namespace}"
    if not has_accounting(context):
        return skipped("No accounting")
    fix = "Look at slurmdbd's log and at the database. slurmctld keeps records for a while, and then drops them."
    try:
        registered = context.cluster.slurm.accounting_clusters()
    except SlurmError as error:
        return Verdict("No answer", [blocker(Id.ACCOUNTING_SILENT, subject, f"It gives no answer: {error.why}.", fix)])
    if name.lower() not in registered:
        reason = f"The cluster {name} is not registered with it. Those that are: {listed_few(registered) or 'none'}."
        return Verdict("Not registered", [blocker(Id.ACCOUNTING_UNREGISTERED, subject, reason, fix)])
    return Verdict(f"{name} is registered")


def on_nodes(judge: Callable[[list[nodes.ObservedGroup], dict[str, Node]], Verdict], context: CheckContext) -> Verdict:
    return judge(context.groups(), context.nodes())


def partitions(context: CheckContext) -> Verdict:
    wanted, described = context.desired.partitions, context.description.partitions
    return partition_rules.verdict(
        wanted, described, context.partitions(), context.groups(), context.nodes(), context.closed_partitions_ok
    )


def completing(context: CheckContext) -> Verdict:
    return nodes.completing(context.nodes(), context.queue(), context.slurm_time(), context.settings.stuck_after)


def reservations(context: CheckContext) -> Verdict:
    slurm = context.cluster.slurm
    stuck = nodes.busy_without_job(context.nodes(), context.queue())
    if stuck:  # A job may have started or ended between the two readings.
        stuck &= nodes.busy_without_job(slurm.nodes(), read_queue(slurm, context.config()))
    reason = f"Slurm counts these reserved nodes as busy, and no job runs on them: {listed_few(sorted(stuck))}."
    fix = "Set them down and resume them."
    reserved = sum(bool(node.states & {"RESERVED", "MAINTENANCE"}) for node in context.nodes().values())
    findings = [blocker(Id.BUSY_WITHOUT_JOB, "slipway_nodes", reason, fix)] if stuck else []
    return Verdict(f"{reserved:,} reserved", findings)
