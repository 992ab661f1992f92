"""The journal of an unfinished operation, as it is stored:

    {"format": 1, "operation": "upgrade", "goal": "1.2.1", "started": "2026-01-31T12:00:00Z",
     "step": "slurmdbd", "done": {"backup": "...", "operator": null}}

`step` is the last one begun, and `done` holds what each finished step returned.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from .._config.description.cluster import Description
from .._core.objects import Object
from .clients import Clients
from .stored import StoredDocument


@dataclass(frozen=True)
class JournalEntry:
    operation: str
    goal: str
    started: str
    step: str = ""
    done: Mapping[str, Any] = field(default_factory=dict, repr=False)


def _encode(entry: JournalEntry) -> Object:
    head = {"operation": entry.operation, "goal": entry.goal, "started": entry.started}
    return {**head, "step": entry.step, "done": entry.done}


def _decode(fields: Object) -> JournalEntry:
    operation, goal, started, step = (str(fields[key]) for key in ("operation", "goal", "started", "step"))
    return JournalEntry(operation, goal, started, step, dict(fields["done"]))


JOURNAL = StoredDocument("journal", "slipway-journal", "journal.json", _encode, _decode, "to abandon the operation")


def unfinished(clients: Clients, description: Description) -> JournalEntry | None:
    """The journal of the operation that has begun and not ended, if there is one."""
    return JOURNAL.read(description, clients.kube.get)
