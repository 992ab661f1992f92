"""Runs probe jobs, and leaves none behind."""

import re
from collections.abc import Callable
from contextlib import nullcontext, suppress
from math import ceil

from ..._cluster.waiting import Poll
from ..._core.findings import Failure, Id, blocker, warning
from ..._slurm.state import Node
from . import probes
from .context import CheckContext
from .partitions import in_service, require_known
from .probes import JOB_NAME, Probe, ProbeJob, ProbeResult, ProbeStatus
from .slurm_state import PartitionState, plain_state
from .users import submitter

Submit = Callable[[Probe], "str | ProbeResult"]
"""Gives the job's id, or why there is none."""

_SMALL_MIB = 256
_CANCEL_SECONDS = 20


def nodes_for(context: CheckContext, partition: str, gpus: int = 0) -> list[Node]:
    return in_service([node for node in context.nodes().values() if partition in node.partitions and node.gpus >= gpus])


def open_partitions(context: CheckContext) -> list[PartitionState]:
    """The partitions that get probes: the default first, and those that admit only some last."""
    found, only = context.partitions(), context.settings.partitions
    require_known(only, found, "slipway_verify.partitions")
    served = {name for node in in_service(list(context.nodes().values())) for name in node.partitions}
    usable = (each for name, each in found.items() if each.state == "UP" and name in served and name in (only or found))
    return sorted(usable, key=lambda each: (each.restricted, not each.default, each.name))


def _minutes(context: CheckContext) -> int:
    return ceil(context.settings.run_time / 60)


def deadline_seconds(context: CheckContext) -> int:
    """The seconds after which Slurm itself removes a probe that a killed run left in the queue."""
    return context.settings.patience + 60 * (_minutes(context) + 2)


def small_memory(context: CheckContext, probe: Probe) -> int:
    return max(1, min([_SMALL_MIB, *(node.memory_mib for node in nodes_for(context, probe.partition))]))


def run(context: CheckContext, probe: Probe, submit: Submit | None = None, fix: str = "") -> ProbeResult:
    subject = f"partition {probe.partition}"
    nodes = nodes_for(context, probe.partition, probe.gpus)
    idle = sum(plain_state(node) == "idle" for node in nodes)
    preempts = context.config().get("preempttype", "none").rpartition("/")[2] != "none"
    if preempts and idle < probe.nodes:
        reason = "The nodes are in use and preemption is on, so no probe was submitted: it could have ended a job."
        queued = warning(Id.PROBE_QUEUED, subject, reason, "Run again when a node is idle.")
        return ProbeResult(ProbeStatus.UNPROVEN, finding=queued)
    # Side by side, probes could use up the idle nodes, and the last would preempt.
    with context.lock(run) if preempts else nullcontext():
        job = submit(probe) if submit else _sbatch(context, probe)
        if isinstance(job, ProbeResult):
            return job
        last = None
        try:
            last = _follow(context, job)
        finally:
            if not (last and last.ended):
                _cancel(context, job)
    return probes.outcome(last, subject, contended=len(nodes) >= probe.nodes, fix=fix)


def _sbatch(context: CheckContext, probe: Probe) -> str | ProbeResult:
    who = submitter(context)
    options = [
        *("--parsable", f"--job-name={JOB_NAME}", "--no-requeue", "--chdir=/tmp", "--output=/dev/null"),
        *(f"--partition={probe.partition}", f"--nodes={probe.nodes}"),
        *(f"--time={_minutes(context)}", "--time-min=1", f"--deadline=now+{deadline_seconds(context)}"),
        *([f"--mem={small_memory(context, probe)}M"] if probe.small else []),
        *([f"--gres=gpu:{probe.gpus}"] if probe.gpus else []),
        *context.settings.job_options,
    ]
    done = who.shell.exec_or_kill("sbatch", *options, *probe.options, stdin=probe.batch_script)
    if not done.code and (job := re.search(r"^[0-9]+(?=;|$)", done.output, flags=re.MULTILINE)):
        return job[0]
    return refused(context, probe, f"Slurm refuses a job of {who.user.name}: {done.said}.")


def refused(context: CheckContext, probe: Probe, reason: str) -> ProbeResult:
    subject, partition = f"partition {probe.partition}", context.partitions().get(probe.partition)
    if partition and partition.restricted:
        fix = "It admits only some. Name one of them as slipway_verify.user, or list the other partitions."
        return ProbeResult(ProbeStatus.UNPROVEN, finding=warning(Id.PROBE_NOT_ADMITTED, subject, reason, fix))
    fix = "Give the user an association, or see slipway_verify.user and job_options."
    return ProbeResult(ProbeStatus.FAILED, finding=blocker(Id.PROBE_REFUSED, subject, reason, fix))


def _follow(context: CheckContext, id: str) -> ProbeJob:
    """The job once it has ended, is held, or has used up its time in the queue or on the nodes."""
    settings, poll = context.settings, Poll(context.cluster.clients, 0.3, 3.0)
    started, state, limit = False, "submitted", settings.patience
    while True:
        poll.sleep(f"Waiting for probe job {id}: {state}")
        job = probes.read_job(context.cluster.slurm, id)
        if job.state != "PENDING" and not started:
            started, limit = True, settings.run_time
            poll.restart()
        if job.ended or job.held or poll.elapsed > limit:
            return job
        state = f"{job.state} ({job.reason})"


def _cancel(context: CheckContext, id: str) -> None:
    slurm, poll = context.cluster.slurm, Poll(context.cluster.clients, 0.5, 0.5, timeout=_CANCEL_SECONDS)
    slurm.change("scancel", id, repeatable=False)
    with suppress(Failure):  # It is cancelled. This only lets it stop writing before its file is removed.
        poll.until(f"probe job {id}", lambda: None if probes.read_job(slurm, id).ended else "it is ending")
