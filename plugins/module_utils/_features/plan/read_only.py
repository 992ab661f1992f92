"""Planning with an account that may only read. The plan is then for another account to carry out."""

from collections.abc import Iterator, Sequence

from ..._clients.kube.api import Kube
from ..._core.findings import Finding, Id, note, warning


def may_only_read(kube: Kube, namespace: str) -> bool:
    """Whether the account cannot take the Lease, without which no run changes a cluster."""
    return not kube.can("create", "coordination.k8s.io", "leases", namespace)


def as_read_only(kube: Kube, namespace: str, findings: Sequence[Finding]) -> Iterator[Finding]:
    """The findings, with one warning in place of those about questions that this account may not put to Slurm."""
    reason = "The account may only read, so the changes were worked out with no dry run and no check of permissions."
    yield note(Id.READ_ONLY_PLAN, "slipway_kubernetes", reason, "None: the run does both before its first write.")
    unasked = [each for each in findings if each.id == Id.SLURM_SILENT or _is_refused_exec(each)]
    if unasked and not kube.can("create", "", "pods/exec", namespace):
        reason = "The account may not run commands in pods, so jobs, drains, accounts and homes were not looked at."
        yield warning(Id.SLURM_NOT_ASKED, "slipway_kubernetes", reason, "None: the run looks, and may then refuse.")
        findings = [each for each in findings if each not in unasked]
    yield from findings


def _is_refused_exec(finding: Finding) -> bool:
    return "pods/exec" in finding.reason
