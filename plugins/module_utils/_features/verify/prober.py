"""Runs probe jobs, and leaves none behind."""

from __future__ import annotations

import re
import time
from collections.abc import Callable
from contextlib import nullcontext, suppress
from math import ceil

from ..._cluster.waiting import Poll
from ..._core.findings import Failure, Id, blocker, warning
from ..._slurm.state import Node
from . import probes, slurm_queries
from .evidence import Evidence
from .partitions import in_service
from .people import submitter
from .probes import JOB_NAME, Fate, Outcome, Probe, Sighting
from .slurm_state import Partition, plain_state

Submit = Callable[[Probe], "str | Outcome"]
"""Gives the job's id, or why there is none."""

_SMALL_MIB = 256
_CANCEL_SECONDS = 20


def nodes_for(evidence: Evidence, partition: str, gpus: int = 0) -> list[Node]:
    return in_service(
        [node for node in evidence.nodes().values() if partition in node.partitions and node.gpus >= gpus]
    )


def open_partitions(evidence: Evidence) -> list[Partition]:
    """Those that get probes: the default first, and those that admit only some last."""
    found, only = evidence.partitions(), evidence.settings.partitions
    if unknown := [name for name in only if name not in found]:
        reason = f"Slurm has no partition {', '.join(unknown)}. It has: {', '.join(found)}."
        raise Failure(blocker(Id.PARTITION_MISSING, "slipway_verify.partitions", reason, "Correct the name."))
    served = {name for node in in_service(list(evidence.nodes().values())) for name in node.partitions}
    usable = (each for name, each in found.items() if each.state == "UP" and name in served and name in (only or found))
    return sorted(usable, key=lambda each: (each.restricted, not each.default, each.name))


def minutes(evidence: Evidence) -> int:
    return ceil(evidence.settings.run_time / 60)


def deadline_seconds(evidence: Evidence) -> int:
    """By then Slurm itself removes a probe that a killed run left in the queue."""
    return evidence.settings.patience + 60 * (minutes(evidence) + 2)


def small_memory(evidence: Evidence, probe: Probe) -> int:
    return max(1, min([_SMALL_MIB, *(node.memory_mib for node in nodes_for(evidence, probe.partition))]))


def run(evidence: Evidence, probe: Probe, submit: Submit | None = None, fix: str = "") -> Outcome:
    subject = f"partition {probe.partition}"
    nodes = nodes_for(evidence, probe.partition, probe.gpus)
    idle = sum(plain_state(node) == "idle" for node in nodes)
    preempts = evidence.config().get("PreemptType", "none").rpartition("/")[2] != "none"
    if preempts and idle < probe.nodes:
        reason = "The nodes are in use and preemption is on, so no probe was submitted: it could have ended a job."
        return Outcome(
            Fate.UNPROVEN, finding=warning(Id.PROBE_QUEUED, subject, reason, "Run again when a node is idle.")
        )
    # Side by side, probes could use up the idle nodes, and the last would preempt.
    with evidence.lock(run) if preempts else nullcontext():
        job = submit(probe) if submit else _sbatch(evidence, probe)
        if isinstance(job, Outcome):
            return job
        cluster = None
        try:
            cluster = _follow(evidence, job)
        finally:
            if not (cluster and cluster.ended):
                _cancel(evidence, job)
    return probes.outcome(cluster, subject, contended=len(nodes) >= probe.nodes, fix=fix)


def _sbatch(evidence: Evidence, probe: Probe) -> str | Outcome:
    who = submitter(evidence)
    options = [
        *("--parsable", f"--job-name={JOB_NAME}", "--no-requeue", "--chdir=/tmp", "--output=/dev/null"),
        *(f"--partition={probe.partition}", f"--nodes={probe.nodes}"),
        *(f"--time={minutes(evidence)}", "--time-min=1", f"--deadline=now+{deadline_seconds(evidence)}"),
        *([f"--mem={small_memory(evidence, probe)}M"] if probe.small else []),
        *([f"--gres=gpu:{probe.gpus}"] if probe.gpus else []),
    ]
    done = who.seat.exec_or_kill(
        "sbatch", *options, *evidence.settings.job_options, *probe.options, stdin=probe.batch_script
    )
    if not done.code and (job := re.search(r"^[0-9]+(?=;|$)", done.output, flags=re.MULTILINE)):
        return job[0]
    return refused(evidence, probe, f"Slurm refuses a job of {who.user.name}: {done.said}.")


def refused(evidence: Evidence, probe: Probe, reason: str) -> Outcome:
    subject, partition = f"partition {probe.partition}", evidence.partitions().get(probe.partition)
    if partition and partition.restricted:
        fix = "It admits only some. Name one of them as slipway_verify.user, or list the other partitions."
        return Outcome(Fate.UNPROVEN, finding=warning(Id.PROBE_NOT_ADMITTED, subject, reason, fix))
    fix = "Give the user an association, or see slipway_verify.user and job_options."
    return Outcome(Fate.FAILED, finding=blocker(Id.PROBE_REFUSED, subject, reason, fix))


def _follow(evidence: Evidence, job: str) -> Sighting:
    """Until it ends, is held, or has used up its time in the queue or on the nodes."""
    settings, slurm = evidence.settings, evidence.cluster.slurm
    deadline, poll = time.monotonic() + settings.patience, Poll(evidence.cluster.clients, 0.3, 3.0)
    started, state = False, "submitted"
    while True:
        poll.sleep(f"Waiting for probe job {job}: {state}")
        cluster, now = slurm_queries.sighting(slurm, job), time.monotonic()
        if cluster.state != "PENDING" and not started:
            started, deadline = True, now + settings.run_time
        if cluster.ended or cluster.held or now > deadline:
            return cluster
        state = f"{cluster.state} ({cluster.reason})"


def _cancel(evidence: Evidence, job: str) -> None:
    slurm, deadline = evidence.cluster.slurm, time.monotonic() + _CANCEL_SECONDS
    slurm.change("scancel", job, repeatable=False)
    with suppress(Failure):  # It is cancelled. This only lets it stop writing before its file is removed.
        while not slurm_queries.sighting(slurm, job).ended and time.monotonic() < deadline:
            time.sleep(0.5)
