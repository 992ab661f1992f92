"""The table of checks, and which of them a run takes."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from functools import partial
from typing import Any

from ..._config.description.verify import CustomCheck, Verify
from ..._core.findings import Finding, Id, blocker
from . import admission, drift, extras, images, jobs, login, nodes, rest, slurm, users, workloads
from .context import CheckContext
from .verdict import Verdict


@dataclass(frozen=True)
class Check:
    """A check. One that `writes` submits jobs; one with a `setting` of slipway_verify runs only if that is set."""

    name: str
    area: str
    title: str
    run: Callable[[CheckContext], Verdict]
    writes: bool = False
    setting: str = ""

    def is_enabled(self, settings: Verify) -> bool:
        return not self.setting or bool(getattr(settings, self.setting))


BUILT_IN = (
    Check("conditions", "kubernetes", "The operator's resources report no fault", workloads.conditions),
    Check("rollouts", "kubernetes", "Every workload is rolled out", workloads.rollouts),
    Check("claims", "kubernetes", "Volume claims are bound", workloads.claims),
    Check("webhook", "kubernetes", "The admission webhook answers", admission.webhook),
    Check("certificates", "kubernetes", "Certificates are valid", admission.certificates),
    Check("images", "kubernetes", "Each group runs one image", images.images),
    Check("drift", "kubernetes", "The cluster is as described", drift.drift),
    Check("controller", "slurm", "slurmctld answers", slurm.controller),
    Check("accounting", "slurm", "slurmdbd answers", slurm.accounting),
    Check("node-counts", "slurm", "Slurm knows every node", partial(slurm.on_nodes, nodes.counts)),
    Check("node-states", "slurm", "Nodes take jobs", partial(slurm.on_nodes, nodes.states)),
    Check("resources", "slurm", "CPUs, memory and GPUs are as described", partial(slurm.on_nodes, nodes.resources)),
    Check("partitions", "slurm", "Partitions are open", slurm.partitions),
    Check("completing", "slurm", "No node is stuck completing", slurm.completing),
    Check("reservations", "slurm", "No reserved node is busy without a job", slurm.reservations),
    Check("identity", "user", "A user has one UID everywhere", users.identity),
    Check("login", "user", "Login Services answer", login.login),
    Check("jobs", "user", "A job finishes in each partition", jobs.jobs, writes=True),
    Check("multi-node", "user", "A job spans two nodes", jobs.multi_node, writes=True),
    Check("output", "user", "A job's output reaches the login pod", jobs.output, writes=True),
    Check("sacct", "user", "Accounting records a job", jobs.sacct, writes=True),
    Check("rest", "user", "slurmrestd takes a job", rest.rest, writes=True),
    Check("gpu", "optional", "A job gets a GPU", jobs.gpu, writes=True, setting="gpu"),
    Check("nccl", "optional", "NCCL reaches its bandwidth", jobs.nccl, writes=True, setting="nccl"),
    Check("metrics", "optional", "Metrics carry slurm_cluster", extras.metrics, setting="metrics_url"),
)
CUSTOM = "custom"
AREAS = ("kubernetes", "slurm", "user", "optional", CUSTOM)


def _custom(check: CustomCheck) -> Check:
    place = "a job" if check.where == "job" else f"the {check.where} pod"
    run = partial(extras.custom, check)
    return Check(check.name, CUSTOM, f"Your script, in {place}", run, writes=not check.read_only)


def selected(settings: Verify, skip: Collection[str] = ()) -> list[Check]:
    unwanted = {*settings.skip, *skip}
    return [
        check
        for check in (*BUILT_IN, *map(_custom, settings.custom))
        if not settings.checks or check.name in settings.checks or check.area in settings.checks
        if check.is_enabled(settings) and not unwanted.intersection((check.name, check.area))
    ]


def validate(settings: Verify) -> Iterator[Finding]:
    """The faults in slipway_verify. A misspelt name would otherwise check less than was meant, and pass."""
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
    idle = [check for check in BUILT_IN if check.name in settings.checks and not check.is_enabled(settings)]
    for each in idle:
        reason = f"The check {each.name} is selected, and does nothing without this setting."
        yield blocker(Id.MISSING_SETTING, f"slipway_verify.{each.setting}", reason, "Set it.")
    if not (unknown or idle or selected(settings)):
        yield blocker(Id.NO_CHECK_SELECTED, "slipway_verify", "No check is left to run.", "Correct checks or skip.")


@dataclass(frozen=True)
class CheckResult:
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
