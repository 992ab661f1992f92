"""What is written down about an unfinished operation, as JSON:

    {"format": 1, "operation": "upgrade", "goal": "1.2.1", "started": "2026-01-31T12:00:00Z",
     "step": "slurmdbd", "done": {"backup": "...", "operator": null}}

`step` is the last one begun, and `done` holds what each finished step returned.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from .findings import Finding, hazard

FORMAT = 1


@dataclass(frozen=True)
class Entry:
    operation: str
    goal: str
    started: str
    step: str = ""
    done: Mapping[str, Any] = field(default_factory=dict, repr=False)

    def encode(self) -> bytes:
        return json.dumps({"format": FORMAT, **vars(self)}).encode()

    @classmethod
    def decode(cls, text: bytes) -> Entry:
        """Raises ValueError, whose text is a sentence."""
        try:
            fields = json.loads(text)
            if fields["format"] == FORMAT:
                words = (str(fields[key]) for key in ("operation", "goal", "started", "step"))
                operation, goal, started, step = words
                return cls(operation, goal, started, step, dict(fields["done"]))
        except (ValueError, KeyError, TypeError, RecursionError):
            raise ValueError("It is not a journal.") from None
        raise ValueError(f"It has format {fields['format']}, and this release reads format {FORMAT}.")

    def in_the_way(self, path: str) -> Finding:
        goal = f" ({self.goal})" if self.goal else ""
        reason = f"The {self.operation}{goal} that began at {self.started} has not finished: it is at '{self.step}'."
        fix = f"Run the {self.operation} playbook as it was run then, and it goes on from there. Or abandon it."
        return hazard("operation-unfinished", path, reason, fix, subject=self.operation, destroys_data=True)
