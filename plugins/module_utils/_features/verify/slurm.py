"""Checks of what Slurm says about itself."""

from __future__ import annotations

from ..._clients.kube.errors import KubeError
from ..._clients.slurm import SlurmError
from ..._core.findings import Failure, Id, blocker
from ..._core.wording import some
from . import nodes, slurm_queries
from . import partitions as partition_rules
from .checks import Verdict, skipped
from .evidence import Evidence


def controller(evidence: Evidence) -> Verdict:
    try:
        config = evidence.config()
    except KubeError:
        raise
    except Failure as failure:
        return Verdict("No answer", failure.findings)
    return Verdict(f"Slurm {config.get('SLURM_VERSION')}, cluster {config.get('ClusterName')}")


def has_accounting(evidence: Evidence) -> bool:
    """By the description or in fact, so that neither hides the other."""
    return evidence.desired.backend != "none" or evidence.config().get("AccountingStorageType", "").endswith("slurmdbd")


def accounting(evidence: Evidence) -> Verdict:
    name, subject = evidence.config().get("ClusterName", ""), f"slurmdbd in {evidence.namespace}"
    if not has_accounting(evidence):
        return skipped("No accounting")
    fix = "Look at slurmdbd's log and at the database. slurmctld keeps records for a while, and then drops them."
    try:
        registered = evidence.cluster.slurm.accounting_clusters()
    except SlurmError as error:
        return Verdict("No answer", [blocker(Id.ACCOUNTING_SILENT, subject, f"It gives no answer: {error.why}.", fix)])
    if name.lower() not in registered:
        reason = f"The cluster {name} is not registered with it. Those that are: {some(registered) or 'none'}."
        return Verdict("Not registered", [blocker(Id.ACCOUNTING_UNREGISTERED, subject, reason, fix)])
    return Verdict(f"{name} is registered")


def node_counts(evidence: Evidence) -> Verdict:
    return nodes.counts(evidence.groups(), evidence.nodes())


def node_states(evidence: Evidence) -> Verdict:
    return nodes.states(evidence.groups(), evidence.nodes())


def resources(evidence: Evidence) -> Verdict:
    return nodes.resources(evidence.groups(), evidence.nodes())


def partitions(evidence: Evidence) -> Verdict:
    wanted, described = evidence.desired.partitions, evidence.description.partitions
    return partition_rules.verdict(wanted, described, evidence.partitions(), evidence.groups(), evidence.nodes())


def completing(evidence: Evidence) -> Verdict:
    return nodes.completing(evidence.nodes(), evidence.queue(), evidence.clock(), evidence.settings.stuck_after)


def reservations(evidence: Evidence) -> Verdict:
    slurm = evidence.cluster.slurm
    stuck = nodes.busy_without_job(evidence.nodes(), evidence.queue())
    if stuck:  # A job may have started or ended between the two readings.
        stuck &= nodes.busy_without_job(slurm.nodes(), slurm_queries.queue(slurm, evidence.slurm_version()))
    reason = f"Slurm counts these reserved nodes as busy, and no job runs on them: {some(sorted(stuck))}."
    fix = "Set them down and resume them. SUNK does so after 30 minutes from 6.6 on."
    reserved = sum(bool(node.states & {"RESERVED", "MAINTENANCE"}) for node in evidence.nodes().values())
    return Verdict(
        f"{reserved:,} reserved", [blocker(Id.BUSY_WITHOUT_JOB, "slipway_nodes", reason, fix)] if stuck else []
    )
