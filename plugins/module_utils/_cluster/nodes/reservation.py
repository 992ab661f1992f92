"""The Slurm reservation that keeps jobs off nodes during a roll.

A drain is not enough. A stopping pod may replace the drain's reason with the operator's, which then lifts it, and
other pods and operators delete the node's record. No operator touches a reservation, Slurm refuses to delete a
reserved node, and the reservation is part of slurmctld's state, so it outlasts the run.
"""

import re
from collections.abc import Set

from ..._clients.slurm import Slurm
from ..._slurm.hostlist import hosts

NAME = "slipway_roll"
# MAINT also keeps out the jobs of other reservations. IGNORE_JOBS leaves running jobs alone.
SETTINGS = ("Users=root", "StartTime=now", "Flags=MAINT,IGNORE_JOBS")


def reserved(slurm: Slurm, name: str = NAME) -> frozenset[str] | None:
    """The reservation's nodes, or None if it does not exist."""

    def parse(text: str) -> frozenset[str] | None:
        found = re.search(rf"^ReservationName={name} .*? Nodes=(\S*)", text, re.MULTILINE)
        return hosts(found[1].replace("(null)", "")) if found else None

    return slurm.read(parse, "scontrol", "--oneliner", "show", "reservations")


def reserve(slurm: Slurm, nodes: Set[str], before: Set[str] | None) -> None:
    """Gives it exactly these nodes, in one step. `before` is what `reserved` gave."""
    if not nodes:
        if before is not None:
            slurm.change("scontrol", "delete", f"ReservationName={NAME}", repeatable=False)
    elif nodes != before:
        if before is None:
            _with_nodes(slurm, nodes, "create", "reservation", "Duration=infinite", *SETTINGS)
        # An update marks the nodes at once, and only that keeps their records. After a create it takes up to 5 s.
        _with_nodes(slurm, nodes, "update")


def _with_nodes(slurm: Slurm, nodes: Set[str], *words: str) -> None:
    """Runs scontrol with the names on standard input, as thousands would not fit in an exec's URL."""
    script, names = 'exec scontrol "$@" "Nodes=$(head -n 1)"', ",".join(sorted(nodes)) + "\n"
    slurm.change("sh", "-c", script, "scontrol", *words, f"ReservationName={NAME}", repeatable=False, stdin=names)
