"""Writes an operation's journal, so that a second run skips the steps that are done."""

import json
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar, cast

from .._clients.kube.lease import Lease
from .._cluster.clients import Clients
from .._cluster.journal import JOURNAL, JournalEntry
from .._config.description.cluster import Description

_Saved = TypeVar("_Saved")


class Journal:
    """The journal of one run. It is stored from the first step that changes something until `close`."""

    def __init__(self, clients: Clients, description: Description, lease: Lease, entry: JournalEntry) -> None:
        self._clients, self._description, self.entry = clients, description, entry
        self._lease, self._stored = lease, bool(entry.step)

    def step(self, name: str, work: Callable[[], _Saved], *, harmless: bool = False) -> _Saved:
        """What `work` returned, now or in an earlier run. After only `harmless` steps, nothing is stored."""
        if name not in self.entry.done:
            self._lease.check()
            self._stored = self._stored or not harmless
            self._store(replace(self.entry, step=name))
            self._clients.progress(f"{self.entry.operation} {self._description.name}: {name}")
            # Through JSON at once, so that the first run sees what a resumed one would.
            saved = json.loads(json.dumps(work()))
            self._lease.check()
            self._store(replace(self.entry, done={**self.entry.done, name: saved}))
        return cast("_Saved", self.entry.done[name])

    def close(self) -> None:
        """Deletes the journal, as nothing is left half done."""
        self._lease.check()
        if self._stored:
            self._clients.kube.delete(JOURNAL.ref(self._description))
            self._stored = False

    def _store(self, entry: JournalEntry) -> None:
        self.entry = entry
        if self._stored:
            self._clients.kube.apply(JOURNAL.manifest(self._description, entry), force=True)
