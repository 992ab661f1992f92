"""Checks that submit jobs as a user would."""

import secrets
import shlex
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

from ..._clients.pod_exec import PodExec
from ..._cluster.waiting import Poll
from ..._core.findings import Failure, Id, blocker, warning
from ..._core.wording import counted
from ..._slurm.hostlist import hosts
from . import measurements, prober, probes
from .context import CheckContext, once
from .probes import Probe, ProbeResult
from .slurm import has_accounting
from .slurm_state import PartitionState
from .users import submitter
from .verdict import Verdict, inconclusive, skipped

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


def first_partition(context: CheckContext, nodes: int = 1, gpus: int = 0) -> PartitionState | None:
    for each in prober.open_partitions(context):
        if len(prober.nodes_for(context, each.name, gpus)) >= nodes and (each.max_nodes or nodes) >= nodes:
            return each
    return None


def no_nodes(context: CheckContext, what: str, nodes: int = 1) -> Verdict:
    """The verdict where no partition can take a probe. A cluster described with too few nodes is skipped."""
    if sum(group.count for group in context.desired.workers) < nodes:
        return skipped(f"Fewer than {counted(nodes, 'node')}")
    reason = f"No open partition has {what} in service."
    return inconclusive("Not submitted", warning(Id.NO_PROBE_NODES, "slipway_partitions", reason, "Bring nodes back."))


@once
def _each_partition(context: CheckContext) -> list[ProbeResult]:
    check_uid = f'[ "$(id -u)" = {submitter(context).user.uid} ] || {{ echo "It ran as $(id)"; exit 1; }}'
    asked = [Probe(check_uid, each.name, each.min_nodes) for each in prober.open_partitions(context)]
    with ThreadPoolExecutor(_PARTITIONS_AT_ONCE) as pool:
        return list(pool.map(partial(prober.run, context), asked))


def jobs(context: CheckContext) -> Verdict:
    if not (outcomes := _each_partition(context)):
        return no_nodes(context, "a node")
    finished = sum(bool(each.finished) for each in outcomes)
    summary = f"{finished} of {counted(len(outcomes), 'partition')}, as {submitter(context).user.name}"
    return probes.verdict(summary, outcomes)


def multi_node(context: CheckContext) -> Verdict:
    if not (partition := first_partition(context, nodes=2)):
        sizes = [sum(name in node.partitions for node in context.nodes().values()) for name in context.partitions()]
        return skipped("No partition has two nodes") if max(sizes, default=2) < 2 else no_nodes(context, "two nodes", 2)
    script = """
names=$(srun --ntasks-per-node=1 printenv SLURMD_NODENAME) || exit
[ "$(sort -u <<<"$names" | wc -l)" = "$SLURM_JOB_NUM_NODES" ] || { echo "Tasks ran only on:" $names; exit 1; }
"""
    fix = "Check that worker pods resolve and reach each other, and look at slurmd's log on those nodes."
    done = prober.run(context, Probe(script, partition.name, max(2, partition.min_nodes)), fix=fix)
    return probes.verdict(_where(done), [done])


def _where(done: ProbeResult) -> str:
    return f"Job {done.job.id} on {done.job.nodes}" if done.job and done.job.nodes else "Did not start"


def output(context: CheckContext) -> Verdict:
    who, volume = submitter(context), context.desired.access.home_volume
    if not (context.settings.folder or volume):
        return skipped("No home volume")
    if not (partition := first_partition(context)):
        return no_nodes(context, "a node")
    folder = context.settings.folder or (who.user.home if who.shell != who.own_shell else volume) or ""
    if (prepared := who.shell.bash(_PREPARE, folder)).code:
        reason = f"{who.user.name} cannot use {folder} in {who.shell}: {prepared.said}."
        fix = "Run the create playbook, which makes homes, or name another folder as slipway_verify.folder."
        return Verdict(folder, [blocker(Id.HOME_UNUSABLE, "slipway_storage.home", reason, fix)])
    token = secrets.token_hex(8)
    path = f"{folder.rstrip('/')}/{_FILE}{token}.out"
    options = (f"--output={path.replace('%', '%%')}",)
    probe = Probe(f"echo {token}", partition.name, partition.min_nodes, options=options)
    unshared = f"Check that workers mount the same volume at {folder} as login pods do."
    try:
        done = prober.run(context, probe, fix=unshared)
        if (job := done.finished) and (read := who.shell.bash(_READ, path, token)).code:
            _remove_from_worker(context, job.nodes, path)
            reason = f"Job {job.id} wrote its output on {job.nodes}, and {who.shell} says: {read.said}."
            return Verdict(folder, [blocker(Id.OUTPUT_UNREADABLE, "slipway_storage.home", reason, unshared)])
        return probes.verdict(folder, [done])
    finally:
        with suppress(Failure):  # An error here would hide the check's own.
            who.shell.exec_or_kill("rm", "-f", "--", path)


def _remove_from_worker(context: CheckContext, nodes: str, path: str) -> None:
    ran_on = hosts(nodes)
    for group in context.groups():
        for pod in (pod for name, pod in group.pods.items() if name in ran_on):
            PodExec(context.kube, context.namespace, pod.name, group.container).exec_or_kill("rm", "-f", "--", path)


def sacct(context: CheckContext) -> Verdict:
    if not has_accounting(context):
        return skipped("No accounting")
    outcomes = _each_partition(context)
    if not (job := next((each.finished for each in outcomes if each.finished), None)):
        lacking = warning(Id.NO_PROBE_JOB, "slipway_verify", "No probe job finished.", "See the check jobs.")
        return inconclusive("No job to look for", lacking) if outcomes else no_nodes(context, "a node")
    who, poll = submitter(context), Poll(context.cluster.clients, 1, 1, timeout=context.settings.patience)
    while True:
        done = who.shell.exec_or_kill("sacct", "--noheader", "--parsable2", "-X", f"--jobs={job.id}", "--format=State")
        if done.output.split() == ["COMPLETED"]:
            return Verdict(f"Job {job.id}")
        if done.code or poll.expired:
            said = done.said if done.code or done.output.strip() else "nothing"
            reason = f"Job {job.id} has finished, and sacct tells {who.user.name}: {said}."
            fix = "Look at slurmdbd's log, and at 'DBD Agent queue size' in sdiag."
            return Verdict(f"Job {job.id}", [blocker(Id.JOB_UNRECORDED, "slipway_database", reason, fix)])
        poll.sleep(f"Waiting for the accounting record of probe job {job.id}")


def gpu(context: CheckContext) -> Verdict:
    if not (partition := first_partition(context, gpus=1)):
        return _no_gpus("slipway_verify.gpu", 1)
    fix = "Check the driver on that host, the pod's runtime class, and gres.conf."
    done = prober.run(context, Probe(_GPU, partition.name, partition.min_nodes, gpus=1), fix=fix)
    model = f": {done.finished.said.splitlines()[0]}" if done.finished and done.finished.said else ""
    return probes.verdict(_where(done) + model, [done])


def _no_gpus(path: str, nodes: int) -> Verdict:
    reason = f"No open partition has {counted(nodes, 'node')} with a GPU in service."
    return Verdict("No GPUs", [blocker(Id.NO_GPU_NODES, path, reason, "See the checks resources and node-states.")])


def nccl(context: CheckContext) -> Verdict:
    if not (wanted := context.settings.nccl):
        return skipped("Not asked for")
    first = first_partition(context, wanted.nodes, gpus=1)
    partition = wanted.partition or (first.name if first else "")
    sizes = sorted((node.gpus for node in prober.nodes_for(context, partition, gpus=1)), reverse=True)
    if len(sizes) < wanted.nodes:
        return _no_gpus("slipway_verify.nccl", wanted.nodes)
    gpus = sizes[wanted.nodes - 1]
    script = f"""
printed=$(bash -c {shlex.quote(wanted.command)} 2>&1) || {{ code=$?; echo "$printed"; exit $code; }}
grep -E 'Avg bus bandwidth|Out of bounds values' <<<"$printed" || echo "$printed"
"""
    options = ("--exclusive", "--mem=0", f"--ntasks-per-node={gpus}")
    probe = Probe(script, partition, wanted.nodes, gpus, options, small=False)
    done = prober.run(context, probe, fix="Check that the workers' image has the program, or change the command.")
    if not done.finished:
        return probes.verdict(_where(done), [done])
    return measurements.nccl(done.finished.said, wanted.min_bandwidth, done.finished.nodes)
