"""The reasons and messages that SunkCluster and SlurmCluster have in common."""

from collections.abc import Sequence

from sandbox.standin.conditions import Condition


def waiting_for(name: str, what: str, pending: Sequence[str]) -> Condition:
    if pending:
        return Condition(name, False, "InProgress", f"{what}: [{', '.join(pending)}]")
    return Condition(name, True, "Ready")


def aggregate(parts: Sequence[Condition], reason: str) -> Condition:
    pending = [part.type for part in parts if not part.holds]
    if pending:
        return Condition("Ready", False, reason, f"Waiting for conditions: {', '.join(pending)}")
    return Condition("Ready", True, "Ready")
