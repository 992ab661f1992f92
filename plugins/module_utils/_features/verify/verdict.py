"""The result of one check."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from ..._core.findings import Finding, Severity


class Status(StrEnum):
    """A check's status, worst first. Only the first two fail a run.

    `error` could not run, and `inconclusive` ran and proved nothing.
    """

    FAILED = "failed"
    ERROR = "error"
    WARNING = "warning"
    INCONCLUSIVE = "inconclusive"
    PASSED = "passed"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Verdict:
    """What one check found.

    `summary` says what was looked at, in a few words. `unless_worse` is the status where no finding overrules it.
    """

    summary: str
    findings: Sequence[Finding] = ()
    unless_worse: Status = Status.PASSED

    @property
    def status(self) -> Status:
        severities = {finding.severity for finding in self.findings}
        if self.unless_worse is Status.ERROR:
            return Status.ERROR
        if Severity.BLOCKER in severities:
            return Status.FAILED
        warned = Severity.WARNING in severities and self.unless_worse is Status.PASSED
        return Status.WARNING if warned else self.unless_worse


def skipped(why: str) -> Verdict:
    """The verdict where the cluster has nothing of this kind."""
    return Verdict(why, unless_worse=Status.SKIPPED)


def inconclusive(summary: str, *findings: Finding) -> Verdict:
    return Verdict(summary, findings, Status.INCONCLUSIVE)
