"""Findings: the one form that every problem takes, and the one exception that carries them."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import TYPE_CHECKING

from .catalogue import Id as Id

if TYPE_CHECKING:
    from .plan import Change


class Severity(StrEnum):
    BLOCKER = "blocker"
    WARNING = "warning"
    NOTE = "note"


@dataclass(frozen=True)
class Finding:
    """One problem. `path` is the setting or object at fault; `allow_keys` are the entries that would accept it."""

    id: Id
    severity: Severity
    path: str
    reason: str
    fix: str
    allow_keys: tuple[str, ...] = ()

    def as_dict(self) -> dict[str, str]:
        return {
            "id": str(self.id),
            "severity": self.severity.value,
            "path": self.path,
            "reason": self.reason,
            "fix": self.fix,
        }

    def __str__(self) -> str:
        return f"[{self.id}] {self.path}: {self.reason} Fix: {self.fix}"


def blocker(id: Id, path: str, reason: str, fix: str) -> Finding:
    """A problem that stops the run, and that the allow list cannot lift."""
    return Finding(id, Severity.BLOCKER, path, reason, fix)


def warning(id: Id, path: str, reason: str, fix: str) -> Finding:
    return Finding(id, Severity.WARNING, path, reason, fix)


def note(id: Id, path: str, reason: str, fix: str) -> Finding:
    return Finding(id, Severity.NOTE, path, reason, fix)


def hazard(id: Id, path: str, reason: str, fix: str, *, subject: str = "", destroys_data: bool = False) -> Finding:
    """A blocker that the user may accept as `id` or `id:subject`; only the latter if it destroys data."""
    named = (f"{id}:{subject}",) if subject else ()
    return Finding(id, Severity.BLOCKER, path, reason, fix, named if destroys_data else (*named, id))


def hard_blockers(findings: Iterable[Finding]) -> list[Finding]:
    """The blockers that no entry of the allow list can lift."""
    return [finding for finding in blockers(findings) if not finding.allow_keys]


def as_warning(finding: Finding) -> Finding:
    return replace(finding, severity=Severity.WARNING, allow_keys=())


def apply_allow_list(findings: Iterable[Finding], allow: Collection[str], option: str = "allow") -> list[Finding]:
    """Turn accepted hazards into warnings, say how to accept the others, and put blockers first.

    `option` is what the user calls the list `allow`.
    """
    judged = []
    for finding in dict.fromkeys(findings):
        if any(key in allow for key in finding.allow_keys):
            finding = replace(finding, severity=Severity.WARNING, reason=f"{finding.reason} Accepted in {option}.")
        elif finding.allow_keys:
            finding = replace(finding, fix=f"{finding.fix} To accept this, add '{finding.allow_keys[0]}' to {option}.")
        judged.append(replace(finding, allow_keys=()))
    return sorted(judged, key=lambda finding: list(Severity).index(finding.severity))


def blockers(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.severity is Severity.BLOCKER]


class Failure(Exception):
    """The run cannot go on. This is the only exception that becomes a task's failure."""

    def __init__(self, *findings: Finding) -> None:
        self.findings = findings
        self.changes: list[Change] = []
        super().__init__("\n".join(str(finding) for finding in blockers(findings)))


class Unhealthy(Failure):
    """Pods or Slurm did not come to work after a change. Unlike a lost connection, that is a reason to roll back."""


def require(findings: Iterable[Finding], allow: Collection[str] = (), option: str = "allow") -> list[Finding]:
    """As `apply_allow_list`, but raises with all findings if a blocker remains."""
    judged = apply_allow_list(findings, allow, option)
    if blockers(judged):
        raise Failure(*judged)
    return judged
