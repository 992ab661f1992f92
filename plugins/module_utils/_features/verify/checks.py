"""The checks by name, which of them a run takes, and what each can come to."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from enum import StrEnum
from typing import Any

from ..._config.description.verify import CustomCheck, Verify
from ..._core.findings import Finding, Id, Severity, blocker


class Status(StrEnum):
    """Worst first. `error` could not run, and `inconclusive` ran and proved nothing; only the first two fail a run."""

    FAILED = "failed"
    ERROR = "error"
    WARNING = "warning"
    INCONCLUSIVE = "inconclusive"
    PASSED = "passed"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Check:
    name: str
    area: str
    title: str
    writes: bool = False


BUILT_IN = (
    Check("conditions", "kubernetes", "The operator's resources report no fault"),
    Check("rollouts", "kubernetes", "Every workload is rolled out"),
    Check("claims", "kubernetes", "Volume claims are bound"),
    Check("webhook", "kubernetes", "The admission webhook answers"),
    Check("certificates", "kubernetes", "Certificates are valid"),
    Check("images", "kubernetes", "Each group runs one image"),
    Check("drift", "kubernetes", "The cluster is as described"),
    Check("controller", "slurm", "slurmctld answers"),
    Check("accounting", "slurm", "slurmdbd answers"),
    Check("node-counts", "slurm", "Slurm knows every node"),
    Check("node-states", "slurm", "Nodes take jobs"),
    Check("resources", "slurm", "CPUs, memory and GPUs are as described"),
    Check("partitions", "slurm", "Partitions are open"),
    Check("completing", "slurm", "No node is stuck completing"),
    Check("reservations", "slurm", "No reserved node is busy without a job"),
    Check("identity", "user", "A user has one UID everywhere"),
    Check("login", "user", "Login Services answer"),
    Check("jobs", "user", "A job finishes in each partition", writes=True),
    Check("multi-node", "user", "A job spans two nodes", writes=True),
    Check("output", "user", "A job's output reaches the login pod", writes=True),
    Check("sacct", "user", "Accounting records a job", writes=True),
    Check("rest", "user", "slurmrestd takes a job", writes=True),
    Check("gpu", "optional", "A job gets a GPU", writes=True),
    Check("nccl", "optional", "NCCL reaches its bandwidth", writes=True),
    Check("metrics", "optional", "Metrics carry slurm_cluster"),
)
CUSTOM = "custom"
AREAS = ("kubernetes", "slurm", "user", "optional", CUSTOM)


def _custom(check: CustomCheck) -> Check:
    place = "a job" if check.where == "job" else f"the {check.where} pod"
    return Check(check.name, CUSTOM, f"Your script, in {place}", writes=not check.read_only)


def _switches(settings: Verify) -> dict[str, tuple[str, object]]:
    return {
        "gpu": ("gpu", settings.gpu),
        "nccl": ("nccl", settings.nccl),
        "metrics": ("metrics_url", settings.metrics_url),
    }


def selected(settings: Verify, skip: Collection[str] = ()) -> list[Check]:
    unwanted = {*settings.skip, *skip, *(name for name, (_, on) in _switches(settings).items() if not on)}
    return [
        check
        for check in (*BUILT_IN, *map(_custom, settings.custom))
        if not settings.checks or check.name in settings.checks or check.area in settings.checks
        if not unwanted.intersection((check.name, check.area))
    ]


def mistakes(settings: Verify) -> Iterator[Finding]:
    """A misspelt name would otherwise check less than was meant, and pass."""
    taken = [*(check.name for check in BUILT_IN), *AREAS]
    for index, check in enumerate(settings.custom):
        path = f"slipway_verify.custom[{index}]"
        if check.name in taken:
            yield blocker(Id.DUPLICATE, f"{path}.name", f"'{check.name}' names a built-in check or area.", "Rename it.")
        if check.where == "job" and check.read_only:
            yield blocker(Id.INVALID_VALUE, f"{path}.read_only", "A job is never read-only.", "Remove this.")
        if check.where != "job" and check.partition:
            yield blocker(Id.INVALID_VALUE, f"{path}.partition", "Only a job has a partition.", "Set where to job.")
    known = [*taken, *(check.name for check in settings.custom)]
    unknown = [(key, name) for key in ("checks", "skip") for name in getattr(settings, key) if name not in known]
    for key, name in unknown:
        fix = f"The nearest is '{get_close_matches(name, known, n=1, cutoff=0)[0]}'; docs/verify.md lists them all."
        yield blocker(Id.UNKNOWN_CHECK, f"slipway_verify.{key}", f"'{name}' is no check and no area.", fix)
    idle = {name: key for name, (key, on) in _switches(settings).items() if name in settings.checks and not on}
    for name, key in idle.items():
        reason = f"The check {name} is selected, and does nothing without this setting."
        yield blocker(Id.MISSING_SETTING, f"slipway_verify.{key}", reason, "Set it.")
    if not (unknown or idle or selected(settings)):
        yield blocker(Id.NO_CHECK_SELECTED, "slipway_verify", "No check is left to run.", "Correct checks or skip.")


@dataclass(frozen=True)
class Verdict:
    """`summary` says what was looked at, in a few words. `unless_worse` is the status where no finding overrules it."""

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
        return (
            Status.WARNING
            if severities >= {Severity.WARNING} and self.unless_worse is Status.PASSED
            else self.unless_worse
        )


def skipped(why: str) -> Verdict:
    """The cluster has nothing of this kind."""
    return Verdict(why, unless_worse=Status.SKIPPED)


def inconclusive(summary: str, *findings: Finding) -> Verdict:
    return Verdict(summary, findings, Status.INCONCLUSIVE)


@dataclass(frozen=True)
class Result:
    check: Check
    verdict: Verdict
    seconds: float = 0

    def as_dict(self) -> dict[str, Any]:
        return {
            "name": self.check.name,
            "area": self.check.area,
            "title": self.check.title,
            "status": self.verdict.status.value,
            "summary": self.verdict.summary,
            "seconds": round(self.seconds, 2),
            "findings": [finding.as_dict() for finding in self.verdict.findings],
        }
