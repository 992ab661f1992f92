"""Writes an operation's journal, so that a second run skips the steps that are done."""

import json
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, TypeVar, cast

from .._clients.kube.lease import Lease
from .._cluster.clients import Clients
from .._cluster.journal import JOURNAL, JournalEntry
from .._config.description.cluster import Description

_Saved = TypeVar("_Saved")


class Journal:
    """The journal of one run. It is stored from the first step that changes something until `close`."""

    def __init__(self, clients: Clients, description: Description, lease: Lease, entry: JournalEntry) -> None:
        self._clients, self._description, self.entry = clients, description, entry
        self.lease = lease
        self.resumed = self._stored = bool(entry.step)

    def done(self, name: str) -> bool:
        return name in self.entry.done

    def saved(self, name: str) -> Any:
        return self.entry.done[name]

    def take_up(self, done: Mapping[str, object]) -> None:
        self.entry = replace(self.entry, done={**done, **self.entry.done})

    def step(self, name: str, work: Callable[[], _Saved], *, harmless: bool = False) -> _Saved:
        """What `work` returned, now or in an earlier run. After only `harmless` steps, nothing is stored."""
        if name not in self.entry.done:
            self.lease.check()
            self._stored = self._stored or not harmless
            self._store(replace(self.entry, step=name))
            self._clients.progress(f"{self.entry.operation} {self._description.name}: {name}")
            # Through JSON at once, so that the first run sees what a resumed one would.
            saved = json.loads(json.dumps(work()))
            self.lease.check()
            self._store(replace(self.entry, done={**self.entry.done, name: saved}))
        return cast("_Saved", self.entry.done[name])

    def close(self) -> None:
        """Deletes the journal, as nothing is left half done."""
        self.lease.check()
        if self._stored:
            self._clients.kube.delete(JOURNAL.ref(self._description))
            self._stored = False

    def _store(self, entry: JournalEntry) -> None:
        self.entry = entry
        if self._stored:
            self._clients.kube.apply(JOURNAL.manifest(self._description, entry), force=True)
