"""Verdicts on nodes: what Slurm says of them, beside their pods and the description."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from math import ceil, floor

from ..._core.findings import Finding, Id, blocker, note, warning
from ..._core.quantity import MI, amount
from ..._core.wording import counted, listed_few
from ..._slurm.state import Node
from .pods import Container, Pod
from .slurm_state import NODE_STATES, ActiveJob, plain_state
from .verdict import Verdict, skipped

# The kernel keeps some of a host's memory, so a node that was given all of it registers with a little less.
_MEMORY_SLACK = 0.05
_CAUSES_SHOWN = 8
_NODES = "slipway_nodes"


@dataclass(frozen=True)
class ObservedGroup:
    """A node group as it is described, and its pods by Slurm node name."""

    name: str
    count: int
    pods: Mapping[str, Pod]
    path: str = _NODES
    cpu: str | None = None
    memory: str | None = None
    gpus: int = 0
    preset: bool = False
    """Whether a definition or an instance type may give it GPUs that the description does not count."""
    container: str = "slurmd"


def counts(groups: Sequence[ObservedGroup], nodes: Mapping[str, Node]) -> Verdict:
    served = {name for group in groups for name in group.pods}
    podless = [node for name, node in nodes.items() if name not in served and plain_state(node) != "off"]
    findings = [finding for group in groups for finding in _count(group, nodes, podless)]
    if podless and not findings:
        reason = f"Slurm knows {counted(len(podless), 'node')} that no worker pod serves: {listed_few(podless)}."
        fix = "If they are gone for good, and no queued job names them, remove them with scontrol delete."
        findings.append(note(Id.NODES_WITHOUT_POD, _NODES, reason, fix))
    wanted = sum(group.count for group in groups)
    return Verdict(f"{len(served & nodes.keys()):,} of {counted(wanted, 'node')}", findings)


def _count(group: ObservedGroup, nodes: Mapping[str, Node], podless: Sequence[Node]) -> Iterator[Finding]:
    if len(group.pods) != group.count:
        left = f" Slurm's nodes without a pod: {listed_few(podless)}." if podless else ""
        reason = f"Group {group.name} has {counted(len(group.pods), 'pod')}, and is described with {group.count}.{left}"
        fix = "Run the create playbook. If nothing changes, look at the group's events and restart the operator."
        yield blocker(Id.NODE_COUNT, f"{group.path}.count", reason, fix)
    if unknown := [pod for name, pod in group.pods.items() if name not in nodes]:
        which = listed_few([pod.troubles[0] if pod.troubles else f"pod {pod.name}" for pod in unknown], "; ")
        reason = f"Slurm does not know {counted(len(unknown), 'worker')} of group {group.name}: {which}."
        fix = "Look at slurmd's log. A pod whose node record was deleted registers again when it restarts."
        yield blocker(Id.NODE_UNREGISTERED, group.path, reason, fix)


def states(groups: Sequence[ObservedGroup], nodes: Mapping[str, Node]) -> Verdict:
    served = {name for group in groups for name in group.pods}
    causes: dict[tuple[str, str], list[str]] = defaultdict(list)
    for name, node in nodes.items():
        if (state := plain_state(node)) in ("down", "drained"):
            kind = "invalid" if "INVALID_REG" in node.states else state if name in served else "left"
            causes[kind, node.reason or ("Not responding" if "NOT_RESPONDING" in node.states else "")].append(name)
    findings = [finding for kind in _OUT for finding in _out_of_service(kind, causes)]
    tally = Counter(map(plain_state, nodes.values()))
    if served and tally["drained"] and not (tally["idle"] or tally["busy"] or tally["reserved"] or tally["off"]):
        findings.append(blocker(Id.NO_USABLE_NODE, _NODES, "No node takes jobs.", "Resume the drained nodes."))
    summary = ", ".join(f"{tally[state]:,} {state}" for state in NODE_STATES if tally[state])
    return Verdict(summary, findings) if nodes else skipped("Slurm has no nodes")


_OUT = {
    "invalid": (
        blocker,
        Id.NODE_INVALID,
        "registered with less than Slurm's record has",
        "Make the record and the pod agree, restart the pod, and resume the node only once its resources are back.",
    ),
    "down": (blocker, Id.NODE_DOWN, "down", "Look at the pod and at slurmd's log, then resume the node with scontrol."),
    "drained": (warning, Id.NODES_DRAINED, "drained", "Resume them with scontrol when the cause is gone."),
    "left": (warning, Id.NODES_WITHOUT_POD, "out of service, with no pod", "Bring the pod back, or delete the record."),
}


def _out_of_service(kind: str, causes: Mapping[tuple[str, str], list[str]]) -> Iterator[Finding]:
    """One finding for each of the commonest reasons, and one for the rest."""
    make, id, words, fix = _OUT[kind]
    ranked = sorted(((why, names) for (each, why), names in causes.items() if each == kind), key=lambda x: -len(x[1]))
    for why, names in ranked[:_CAUSES_SHOWN]:
        said = f" Slurm's reason: {why}" if why else ""
        yield make(id, _NODES, f"{counted(len(names), 'node')} {words}: {listed_few(names)}.{said}", fix)
    if rest := [name for _, names in ranked[_CAUSES_SHOWN:] for name in names]:
        reason = f"{counted(len(rest), 'more node')} {words}, for other reasons: {listed_few(rest)}."
        yield make(id, _NODES, reason, fix)


def resources(groups: Sequence[ObservedGroup], nodes: Mapping[str, Node]) -> Verdict:
    wrong: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    compared = 0
    for group in groups:
        for name, pod in group.pods.items():
            if name in nodes and group.container in pod.containers:
                compared += 1
                for kind, text in _mismatches(group, pod.containers[group.container], nodes[name]):
                    wrong[group.path, kind, text].append(name)
    findings = []
    for (path, kind, text), names in wrong.items():
        id, fix = _MISMATCH[kind]
        findings.append(blocker(id, f"{path}.{kind.split()[0]}", f"On {listed_few(names)}, Slurm knows {text}.", fix))
    return Verdict(counted(compared, "node"), findings[: _CAUSES_SHOWN * 3]) if compared else skipped("No workers")


_STALE = "If the pod is right, the record is stale: drain the node, delete its record, and restart the pod."
_MISMATCH = {
    "cpu": (Id.CPUS_DIFFER, _STALE),
    "memory": (Id.MEMORY_DIFFERS, _STALE),
    "gpus": (Id.GPUS_MISSING, "The pod's limit, the node's Gres, GresTypes and gres.conf must agree: set gpus alone."),
    "gpus surplus": (
        Id.GPUS_SURPLUS,
        "Jobs would run on GPUs that Kubernetes has not granted. Run the create playbook, which turns their detection"
        " off unless slipway_adopted leaves gres.conf as it was.",
    ),
}


def _mismatches(group: ObservedGroup, slurmd: Container, node: Node) -> Iterator[tuple[str, str]]:
    """How Slurm's node differs from the group. A pod without a limit may use its host, so Slurm may know more."""
    limits = slurmd.limits or {}
    if group.cpu:
        # Slurm sets whole cores aside, and a core may have two threads.
        fewest, most = 2 * floor(amount(group.cpu) / 2), 2 * ceil(amount(group.cpu) / 2)
        if node.cpus < fewest or ("cpu" in limits and node.cpus > most):
            yield "cpu", f"{counted(node.cpus, 'CPU')}, where the description has {group.cpu}"
    if group.memory:
        share = node.memory_mib * MI / amount(group.memory)
        if share < 1 - _MEMORY_SLACK or ("memory" in limits and share > 1 + _MEMORY_SLACK):
            yield "memory", f"{node.memory_mib} MiB of memory, where the description has {group.memory}"
    granted = sum(int(amount(value)) for key, value in limits.items() if key.endswith("/gpu"))
    if node.gpus != (wanted := group.gpus or granted) and wanted:
        yield "gpus", f"{counted(node.gpus, 'GPU')}, where the {'description' if group.gpus else 'pod'} has {wanted}"
    elif node.gpus and not (wanted or group.preset or slurmd.may_have_gpus):
        yield "gpus surplus", f"{counted(node.gpus, 'GPU')}, where the description and the pod have none"


def mixed_images(group: ObservedGroup, queue: Sequence[ActiveJob]) -> Iterator[Finding]:
    """A blocker if some pods run another image than the newest, which shows what the group is rolling to."""
    runs = {name: slurmd for name, pod in group.pods.items() if (slurmd := pod.containers.get(group.container))}
    if not runs:
        return
    current = runs[max(runs, key=lambda name: group.pods[name].created)]
    if old := {name: each for name, each in runs.items() if _differs(each, current)}:
        occupying = [job for job in queue if not job.nodes.isdisjoint(old)]
        held = f" They are held by {listed_few(occupying)}." if occupying else ""
        reason = (
            f"Group {group.name} has its newest pod on {_named(current)}, and {counted(len(old), 'node')} on"
            f" {listed_few(dict.fromkeys(map(_named, old.values())))}: {listed_few(old)}.{held}"
        )
        fix = "Wait for their jobs, or requeue them. If only the digest differs, the tag has moved: pin a digest."
        yield blocker(Id.MIXED_IMAGES, group.path, reason, fix)


def _differs(one: Container, other: Container) -> bool:
    return one.image != other.image or bool(one.digest and other.digest and one.digest != other.digest)


def _named(container: Container) -> str:
    return f"{container.image} ({container.digest[:19]})" if container.digest else container.image


def completing(nodes: Mapping[str, Node], queue: Sequence[ActiveJob], now: datetime, stuck_after: int) -> Verdict:
    def overdue(since: str) -> bool:
        try:
            return (now - datetime.fromisoformat(since)).total_seconds() > stuck_after
        except ValueError:  # Slurm gives a word such as Unknown in place of a time.
            return False

    late = [job for job in queue if job.state == "COMPLETING" and overdue(job.ended)]
    flagged = {name: node for name, node in nodes.items() if "COMPLETING" in node.states}
    in_use = {name for job in queue for name in job.nodes}
    stuck = [f"{listed_few(sorted(job.nodes))} with {job}, which ended at {job.ended}" for job in late]
    stuck += [f"{name} with no job" for name, node in flagged.items() if name not in in_use and overdue(node.last_busy)]
    reason = f"Still completing after more than {stuck_after} s: {listed_few(stuck, '; ')}."
    fix = "Look for a hung epilog or an unkillable process there. Setting the node down and resuming it frees it."
    findings = [blocker(Id.STUCK_COMPLETING, _NODES, reason, fix)] if stuck else []
    return Verdict(f"{counted(len(flagged), 'node')} completing", findings)


def busy_without_job(nodes: Mapping[str, Node], queue: Sequence[ActiveJob]) -> set[str]:
    in_use = {name for job in queue for name in job.nodes}
    return {
        name
        for name, node in nodes.items()
        if node.states & {"RESERVED", "MAINTENANCE"} and node.states & {"ALLOCATED", "MIXED"} and name not in in_use
    }
