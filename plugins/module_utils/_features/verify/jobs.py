"""Checks that submit jobs as a user would."""

from __future__ import annotations

import secrets
import shlex
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

from ..._clients.pod_exec import PodExec
from ..._core.findings import Failure, Id, blocker, warning
from ..._core.wording import counted
from ..._slurm.hostlist import hosts
from . import measurements, prober, probes
from .checks import Verdict, inconclusive, skipped
from .evidence import Evidence, once
from .nodes import SLURMD
from .people import submitter
from .probes import Fate, Outcome, Probe
from .slurm import has_accounting
from .slurm_state import Partition

_PARTITIONS_AT_ONCE = 16
_FILE = ".slipway-verify-"
# It also removes what a killed run left there.
_PREPARE = f"""
cd -- "$1" || exit
[ -w . ] || {{ echo "it is not writable"; exit 1; }}
find . -maxdepth 1 -name '{_FILE}*.out' -user "$(id -u)" -mmin +1440 -delete
"""
# A shared file system may take a moment to show another node's file.
_READ = 'for _ in $(seq 30); do grep -qsF -- "$2" "$1" && exit; sleep 0.5; done; cat -- "$1"; exit 1'
_GPU = """
devices=${CUDA_VISIBLE_DEVICES:-${ROCR_VISIBLE_DEVICES:-${ZE_AFFINITY_MASK:-}}}
[ -n "$devices" ] || { echo "Slurm named no GPU in the job's environment"; exit 1; }
if command -v nvidia-smi >/dev/null; then nvidia-smi --query-gpu=name --format=csv,noheader; exit; fi
echo "device $devices"
"""


def first_partition(evidence: Evidence, nodes: int = 1, gpus: int = 0) -> Partition | None:
    fitting = (
        each
        for each in prober.open_partitions(evidence)
        if len(prober.nodes_for(evidence, each.name, gpus)) >= nodes and (each.max_nodes or nodes) >= nodes
    )
    return next(fitting, None)


def nowhere(evidence: Evidence, what: str, nodes: int = 1) -> Verdict:
    """A cluster that is described with too few nodes has nothing to prove."""
    if sum(group.count for group in evidence.desired.workers) < nodes:
        return skipped(f"Fewer than {counted(nodes, 'node')}")
    reason = f"No open partition has {what} in service."
    return inconclusive("Not submitted", warning(Id.NO_PROBE_NODES, "slipway_partitions", reason, "Bring nodes back."))


@once
def _each_partition(evidence: Evidence) -> list[Outcome]:
    check_uid = f'[ "$(id -u)" = {submitter(evidence).user.uid} ] || {{ echo "It ran as $(id)"; exit 1; }}'
    asked = [Probe(check_uid, each.name, each.min_nodes) for each in prober.open_partitions(evidence)]
    with ThreadPoolExecutor(_PARTITIONS_AT_ONCE) as pool:
        return list(pool.map(partial(prober.run, evidence), asked))


def jobs(evidence: Evidence) -> Verdict:
    if not (outcomes := _each_partition(evidence)):
        return nowhere(evidence, "a node")
    finished = sum(each.fate is Fate.FINISHED for each in outcomes)
    summary = f"{finished} of {counted(len(outcomes), 'partition')}, as {submitter(evidence).user.name}"
    return probes.verdict(summary, outcomes)


def multi_node(evidence: Evidence) -> Verdict:
    if not (partition := first_partition(evidence, nodes=2)):
        sizes = [sum(name in node.partitions for node in evidence.nodes().values()) for name in evidence.partitions()]
        return skipped("No partition has two nodes") if max(sizes, default=2) < 2 else nowhere(evidence, "two nodes", 2)
    script = """
names=$(srun --ntasks-per-node=1 printenv SLURMD_NODENAME) || exit
[ "$(sort -u <<<"$names" | wc -l)" = "$SLURM_JOB_NUM_NODES" ] || { echo "Tasks ran only on:" $names; exit 1; }
"""
    fix = "Check that worker pods resolve and reach each other, and look at slurmd's log on those nodes."
    done = prober.run(evidence, Probe(script, partition.name, max(2, partition.min_nodes)), fix=fix)
    return probes.verdict(_where(done), [done])


def _where(done: Outcome) -> str:
    return f"Job {done.job.id} on {done.job.nodes}" if done.job and done.job.nodes else "Did not start"


def output(evidence: Evidence) -> Verdict:
    who, volume = submitter(evidence), evidence.desired.access.home_volume
    if not (evidence.settings.folder or volume):
        return skipped("No home volume")
    if not (partition := first_partition(evidence)):
        return nowhere(evidence, "a node")
    folder = evidence.settings.folder or (who.user.home if who.seat != who.own else volume) or ""
    if (prepared := who.seat.bash(_PREPARE, folder)).code:
        reason = f"{who.user.name} cannot use {folder} in {who.seat}: {prepared.said}."
        fix = "Run the create playbook, which makes homes, or name another folder as slipway_verify.folder."
        return Verdict(folder, [blocker(Id.HOME_UNUSABLE, "slipway_storage.home", reason, fix)])
    token = secrets.token_hex(8)
    path = f"{folder.rstrip('/')}/{_FILE}{token}.out"
    options = (f"--output={path.replace('%', '%%')}",)
    probe = Probe(f"echo {token}", partition.name, partition.min_nodes, options=options)
    unshared = f"Check that workers mount the same volume at {folder} as login pods do."
    try:
        done = prober.run(evidence, probe, fix=unshared)
        if done.fate is Fate.FINISHED and done.job and (read := who.seat.bash(_READ, path, token)).code:
            _remove_from_worker(evidence, done.job.nodes, path)
            reason = f"Job {done.job.id} wrote its output on {done.job.nodes}, and {who.seat} says: {read.said}."
            return Verdict(folder, [blocker(Id.OUTPUT_UNREADABLE, "slipway_storage.home", reason, unshared)])
        return probes.verdict(folder, [done])
    finally:
        with suppress(Failure):  # An error here would hide the check's own.
            who.seat.exec_or_kill("rm", "-f", "--", path)


def _remove_from_worker(evidence: Evidence, nodes: str, path: str) -> None:
    ran_on = hosts(nodes)
    for pod in (pod for group in evidence.groups() for name, pod in group.pods.items() if name in ran_on):
        PodExec(evidence.kube, evidence.namespace, pod.name, SLURMD).exec_or_kill("rm", "-f", "--", path)


def sacct(evidence: Evidence) -> Verdict:
    if not has_accounting(evidence):
        return skipped("No accounting")
    outcomes = _each_partition(evidence)
    if not (job := next((each.job for each in outcomes if each.job and each.fate is Fate.FINISHED), None)):
        lacking = warning(Id.NO_PROBE_JOB, "slipway_verify", "No probe job finished.", "See the check jobs.")
        return inconclusive("No job to look for", lacking) if outcomes else nowhere(evidence, "a node")
    who, deadline = submitter(evidence), time.monotonic() + evidence.settings.patience
    while True:
        done = who.seat.exec_or_kill("sacct", "--noheader", "--parsable2", "-X", f"--jobs={job.id}", "--format=State")
        if done.output.split() == ["COMPLETED"]:
            return Verdict(f"Job {job.id}")
        if done.code or time.monotonic() > deadline:
            said = done.said if done.code or done.output.strip() else "nothing"
            reason = f"Job {job.id} has finished, and sacct tells {who.user.name}: {said}."
            fix = "Look at slurmdbd's log, and at 'DBD Agent queue size' in sdiag."
            return Verdict(f"Job {job.id}", [blocker(Id.JOB_UNRECORDED, "slipway_database", reason, fix)])
        time.sleep(1)


def gpu(evidence: Evidence) -> Verdict:
    if not (partition := first_partition(evidence, gpus=1)):
        return _no_gpus("slipway_verify.gpu", 1)
    fix = "Check the driver on that host, the pod's runtime class, and gres.conf."
    done = prober.run(evidence, Probe(_GPU, partition.name, partition.min_nodes, gpus=1), fix=fix)
    model = f": {done.job.said.splitlines()[0]}" if done.fate is Fate.FINISHED and done.job and done.job.said else ""
    return probes.verdict(_where(done) + model, [done])


def _no_gpus(path: str, nodes: int) -> Verdict:
    reason = f"No open partition has {counted(nodes, 'node')} with a GPU in service."
    return Verdict("No GPUs", [blocker(Id.NO_GPU_NODES, path, reason, "See the checks resources and node-states.")])


def nccl(evidence: Evidence) -> Verdict:
    if not (wanted := evidence.settings.nccl):
        return skipped("Not asked for")
    first = first_partition(evidence, wanted.nodes, gpus=1)
    partition = wanted.partition or (first.name if first else "")
    sizes = sorted((node.gpus for node in prober.nodes_for(evidence, partition, gpus=1)), reverse=True)
    if len(sizes) < wanted.nodes:
        return _no_gpus("slipway_verify.nccl", wanted.nodes)
    gpus = sizes[wanted.nodes - 1]
    script = f"""
printed=$(bash -c {shlex.quote(wanted.command)} 2>&1) || {{ code=$?; echo "$printed"; exit $code; }}
grep -E 'Avg bus bandwidth|Out of bounds values' <<<"$printed" || echo "$printed"
"""
    options = ("--exclusive", "--mem=0", f"--ntasks-per-node={gpus}")
    probe = Probe(script, partition, wanted.nodes, gpus, options, small=False)
    done = prober.run(evidence, probe, fix="Check that the workers' image has the program, or change the command.")
    if done.fate is not Fate.FINISHED or not done.job:
        return probes.verdict(_where(done), [done])
    return measurements.nccl(done.job.said, wanted.min_bandwidth, done.job.nodes)
