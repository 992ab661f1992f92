"""Long operations as named steps that a second run skips, under the cluster's Lease.

    with journaled(tools, description, "upgrade", goal="1.2.1") as journal:
        states = journal.step("note-partitions", slurm.partition_states, harmless=True)
        journal.step("close-partitions", close)

The journal is the key `journal.json` of the Secret `NAME-slipway-journal`. It exists from the first step that changes
something until the block ends without an exception.
"""

from __future__ import annotations

import base64
import json
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, TypeVar, cast

from ..._clients.lease import Lease
from ..._model.description.cluster import Description
from ..._model.findings import Failure, Finding, blocker
from ..._model.journal import Entry
from ..._model.objects import Object, Ref
from ..._model.tree import dig
from ..._platforms import owned
from . import holds
from .describe import accept
from .tools import Tools

_KEY = "journal.json"
_Saved = TypeVar("_Saved")


def cluster_lease(tools: Tools, description: Description) -> Lease:
    """Held by whatever changes the cluster. Its namespace must exist."""
    return Lease(tools.kube, f"slipway-{description.name}", description.namespace)


def unfinished(tools: Tools, description: Description) -> Entry | None:
    """Only reads, so it serves check mode too."""
    return read_entry(tools, journal_ref(description))


def as_secret(description: Description, ref: Ref, entry: Entry) -> Object:
    data = {_KEY: base64.b64encode(entry.encode()).decode()}
    return owned.manifest(description, "v1", "Secret", ref.name, data=data)


def read_entry(tools: Tools, ref: Ref) -> Entry | None:
    if not (secret := tools.kube.get(ref)):
        return None
    try:
        return Entry.decode(base64.b64decode(dig(secret, "data", _KEY, default="")))
    except ValueError as error:
        fix = "Use the release of slipway.slurm that wrote it, or delete this Secret to abandon the operation."
        raise Failure(blocker("journal-unreadable", str(ref), f"The journal cannot be read. {error}", fix)) from None


def obstacles(
    tools: Tools, description: Description, operation: str, goal: str = "", supersedes: Collection[str] = ()
) -> list[Finding]:
    """What `journaled` would refuse, for a plan to show. The consent `operation-unfinished:NAME` abandons it."""
    return _obstacles(description, unfinished(tools, description), operation, goal, supersedes)


def abandon(tools: Tools, description: Description) -> None:
    """Give up the unfinished operation, and let the daemons that it held start. Call it with the Lease held."""
    holds.release_all(tools, description)
    tools.kube.delete(journal_ref(description))


class Journal:
    def __init__(self, tools: Tools, description: Description, lease: Lease, entry: Entry) -> None:
        self._tools, self._description, self._entry = tools, description, entry
        self.lease = lease
        self.resumed = self._stored = bool(entry.step)

    def done(self, name: str) -> bool:
        return name in self._entry.done

    def saved(self, name: str) -> Any:
        """What a step that is done returned."""
        return self._entry.done[name]

    def step(self, name: str, work: Callable[[], _Saved], *, harmless: bool = False) -> _Saved:
        """What `work` returned, now or in an earlier run: None or a little JSON data, which may be secret.

        A run may die inside `work` or just after it, so `work` must bear being done again. A `harmless` step changes
        nothing in the cluster: a run that has only done such steps leaves no journal, and the next one starts afresh.
        """
        if not self.done(name):
            self.lease.check()
            self._entry = replace(self._entry, step=name)
            self._stored = self._stored or not harmless
            self._store()
            self._tools.progress(f"{self._entry.operation} {self._description.name}: {name}")
            # Through JSON at once, so that the first run sees what a resumed one would.
            saved = json.loads(json.dumps(work()))
            self.lease.check()
            self._entry = replace(self._entry, done={**self._entry.done, name: saved})
            self._store()
        return cast("_Saved", self._entry.done[name])

    def take_up(self, done: Mapping[str, object]) -> None:
        """Go on from the steps of an operation that had finished. They are stored with the next step."""
        self._entry = replace(self._entry, done={**done, **self._entry.done})

    def close(self) -> None:
        """Nothing is left half done. Call it before raising from an operation that has undone its own work."""
        self.lease.check()
        if self._stored:
            self._tools.kube.delete(journal_ref(self._description))
            self._stored = False

    def _store(self) -> None:
        if self._stored:
            self._tools.kube.apply(
                as_secret(self._description, journal_ref(self._description), self._entry), force=True
            )


@contextmanager
def journaled(
    tools: Tools, description: Description, operation: str, goal: str = "", supersedes: Collection[str] = ()
) -> Iterator[Journal]:
    """Begin `operation`, named as its playbook, or go on with an unfinished one that has the same `goal`.

    Any other unfinished operation is refused, unless its name is in `supersedes`. Its journal then stays until this
    one's first change. Not for check mode.
    """
    with cluster_lease(tools, description) as lease:
        entry = unfinished(tools, description)
        if accept(description, _obstacles(description, entry, operation, goal, supersedes)):
            abandon(tools, description)
        if entry and (entry.operation, entry.goal) == (operation, goal):
            tools.progress(f"{operation} {description.name}: going on with the run of {entry.started}")
        else:
            entry = Entry(operation, goal, datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"))
        journal = Journal(tools, description, lease, entry)
        yield journal
        journal.close()


def _obstacles(
    description: Description, entry: Entry | None, operation: str, goal: str, supersedes: Collection[str]
) -> list[Finding]:
    if not entry or (entry.operation, entry.goal) == (operation, goal) or entry.operation in supersedes:
        return []
    return [entry.in_the_way(str(journal_ref(description)))]


def journal_ref(description: Description) -> Ref:
    return owned.secret_ref(description, f"{description.name}-slipway-journal")
