"""Probe jobs: their scripts, and what their outcome means.

A probe leaves the end of its output in its own Comment. That needs no shared volume, and leaves no file.
"""

import base64
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from ..._clients.slurm import Slurm
from ..._core.findings import Finding, Id, blocker, warning
from .verdict import Status, Verdict

JOB_NAME = "slipway-verify"
STATUS_FORMAT = "JobID:|,State:|,NodeList:|,Comment:|,Reason:"

_REPORTING = """#!/bin/bash
said=$(bash -c {script} 2>&1)
code=$?
printf '%s\\n' "$said"
scontrol update JobId="$SLURM_JOB_ID" Comment="said:$(printf %s "$said" | tail -c 700 | base64 -w0)"
exit $code
"""
_ENDED = ("COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "NODE_FAIL", "BOOT_FAIL", "DEADLINE", "OUT_OF_MEMORY")
_FOR_NODES = ("None", "Resources", "Priority", "Reservation", "ReqNodeNotAvail", "Nodes required", "Nodes_required")


@dataclass(frozen=True)
class Probe:
    script: str
    partition: str
    nodes: int = 1
    gpus: int = 0
    """On each node."""
    options: tuple[str, ...] = ()
    small: bool = True
    """It needs next to no memory, and should not wait for the default amount."""

    @property
    def batch_script(self) -> str:
        return _REPORTING.format(script=shlex.quote(self.script))


@dataclass(frozen=True)
class ProbeJob:
    """A probe job as squeue shows it."""

    id: str
    state: str
    nodes: str = ""
    said: str = ""
    reason: str = ""

    @property
    def ended(self) -> bool:
        return self.state in (*_ENDED, "PREEMPTED")

    @property
    def held(self) -> bool:
        """Whether it will not start unless somebody releases it."""
        return self.state == "PENDING" and "held" in self.reason.lower()

    @property
    def waits_for_nodes(self) -> bool:
        return self.state == "PENDING" and self.reason.startswith(_FOR_NODES)


def parse_job(text: str) -> ProbeJob:
    """Read one line of `squeue --Format=STATUS_FORMAT`. Raises ValueError for anything else."""
    id, state, nodes, comment, reason = (each.strip() for each in text.strip().split("|", 4))
    said = base64.b64decode(comment.removeprefix("said:")) if comment.startswith("said:") else b""
    return ProbeJob(id, state, nodes, said.decode(errors="replace"), reason)


def read_job(slurm: Slurm, job: str) -> ProbeJob:
    options = ("--all", "--states=all", "--noheader", f"--jobs={job}", f"--Format={STATUS_FORMAT}")
    return slurm.read(parse_job, "squeue", *options)


class ProbeStatus(StrEnum):
    FINISHED = "finished"
    UNPROVEN = "unproven"
    FAILED = "failed"


@dataclass(frozen=True)
class ProbeResult:
    status: ProbeStatus
    job: ProbeJob | None = None
    finding: Finding | None = None

    @property
    def finished(self) -> ProbeJob | None:
        """The job, if it ended well."""
        return self.job if self.status is ProbeStatus.FINISHED else None


def outcome(job: ProbeJob, subject: str, contended: bool, fix: str = "") -> ProbeResult:
    """The result of a job that has ended or was given up. `contended` says that other jobs use its nodes."""
    if job.state == "COMPLETED":
        return ProbeResult(ProbeStatus.FINISHED, job)
    if (job.waits_for_nodes and contended) or job.state == "PREEMPTED":
        what = "was preempted" if job.ended else f"stayed queued ({job.reason}), and was cancelled"
        reason = f"The nodes are in use: probe job {job.id} {what}."
        fix = "Run again when a node is free, or raise slipway_verify.patience."
        return ProbeResult(ProbeStatus.UNPROVEN, job, warning(Id.PROBE_QUEUED, subject, reason, fix))
    if job.state == "PENDING":
        reason = f"Probe job {job.id} did not start ({job.reason}), and was cancelled."
        fix = "Correct what Slurm's reason names. For a limit of the user's, see slipway_verify.user and job_options."
        return ProbeResult(ProbeStatus.FAILED, job, blocker(Id.PROBE_HELD, subject, reason, fix))
    said = f" It said: {job.said.strip()}" if job.said.strip() else ""
    what = f"ended as {job.state}" if job.ended else f"was still {job.state} when its time was up, and was cancelled,"
    where = f" on {job.nodes}" if job.nodes else ""
    reason = f"Probe job {job.id} {what}{where} ({job.reason}).{said}"
    fix = fix or "Look at slurmd's log on that node, and at its prolog."
    return ProbeResult(ProbeStatus.FAILED, job, blocker(Id.PROBE_FAILED, subject, reason, fix))


def verdict(summary: str, outcomes: Sequence[ProbeResult]) -> Verdict:
    findings = [each.finding for each in outcomes if each.finding]
    return Verdict(summary, findings, Status.PASSED if all(each.finished for each in outcomes) else Status.INCONCLUSIVE)
