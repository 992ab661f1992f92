"""Waits until Slurm itself says that the cluster works. Ready pods do not show that."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping

from ..._clients.slurm import SlurmError
from ..._model.findings import Failure, Finding, blocker, warning
from ..._model.objects import Ref
from ..._model.plan import Action, Change, Impact, Plan
from ..._model.slurm import Node
from ..._platforms.interface import Workers
from .retire import REASON
from .survey import Survey

_PAUSE_SECONDS = (0.5, 5.0)
_PROGRESS_SECONDS = 15
# A node that stays invalid this long has registered with less than its record says, and will not mend by itself.
_INVALID_SECONDS = 60
_NODES_SHOWN = 5

Members = list[tuple[Workers, str, Node | None]]


def await_usable(survey: Survey) -> Plan:
    """Returns what it noticed, and the nodes of an unfinished scale-in that it put back to work."""
    started = said = time.monotonic()
    pause, longest = _PAUSE_SECONDS
    while True:
        members, lacks = _look(survey)
        if not lacks:
            return Plan(_resume(survey, members), tuple(_observations(members)))
        now = time.monotonic()
        invalid = any(node and "INVALID_REG" in node.states for _, _, node in members)
        if now - started > (
            min(_INVALID_SECONDS, survey.description.timeout) if invalid else survey.description.timeout
        ):
            reason = f"The pods are ready, but after {now - started:.0f} s {lacks}."
            fix = "Correct what Slurm's reason names, or look at the daemon's log. Then run again."
            raise Failure(blocker("slurm-unusable", f"Slurm in {survey.description.namespace}", reason, fix))
        if now - said > _PROGRESS_SECONDS:
            survey.tools.progress(f"Waiting for Slurm: {lacks}")
            said = now
        time.sleep(pause)
        pause = min(pause * 1.3, longest)


def _look(survey: Survey) -> tuple[Members, str]:
    try:
        nodes = survey.slurm.nodes()
        if survey.desired.backend != "none" and not survey.slurm.accounting_clusters():
            return [], "slurmctld has not registered with slurmdbd"
    except SlurmError as error:
        return [], f"Slurm gives no answer: {error.why}"
    members = _members(survey, nodes)
    lacking = [
        str(node) if node else f"{name} has not registered"
        for _, name, node in members
        if not node or not (node.usable or _set_aside(node))
    ]
    more = f", and {len(lacking) - _NODES_SHOWN} more nodes" if len(lacking) > _NODES_SHOWN else ""
    return members, ", ".join(lacking[:_NODES_SHOWN]) + more


def _members(survey: Survey, nodes: Mapping[str, Node]) -> Members:
    return [(group, name, nodes.get(name)) for group in survey.desired.workers for name in survey.worker_pods(group)]


def _set_aside(node: Node) -> bool:
    """Somebody took it out of service on purpose, which is theirs to undo."""
    return node.drained and "INVALID_REG" not in node.states and node.reason != REASON


def _resume(survey: Survey, members: Members) -> tuple[Change, ...]:
    ours = [name for _, name, node in members if node and node.drained and node.reason == REASON]
    survey.slurm.undrain(ours)
    refs = (Ref("slurm", "SlurmNode", name, survey.description.namespace) for name in ours)
    return tuple(Change(Action.UPDATE, ref, impact=Impact.NONE, detail="resumes it") for ref in refs)


def _observations(members: Members) -> Iterator[Finding]:
    aside = [node for _, _, node in members if node and _set_aside(node)]
    if aside:
        reason = f"{len(aside)} nodes take no jobs: {', '.join(map(str, aside[:_NODES_SHOWN]))}."
        yield warning("nodes-drained", "slipway_nodes", reason, "Resume them with scontrol when the cause is gone.")
    wrong = {group.path: (group, node) for group, _, node in members if node and group.gpus not in (0, node.gpus)}
    for path, (group, node) in wrong.items():
        reason = f"Slurm knows {node.gpus} GPUs on {node.name}, where the description has {group.gpus}."
        yield blocker("gpus-missing", f"{path}.gpus", reason, "Look at slurmd's log for what it detected.")
