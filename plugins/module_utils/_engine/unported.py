"""The protocol for operations that do not use the runner yet."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace

from .._cluster.clients import Clients
from .._cluster.description import accept
from .._cluster.journal import JournalEntry, unfinished
from .._config.description.cluster import Description
from .._core.findings import Finding
from .._core.plan import Plan
from .gate import allowed, in_the_way
from .journal import Journal
from .run import abandon, cluster_lease


def settled(description: Description, plan: Plan) -> Plan:
    return replace(plan, findings=tuple(allowed(description, plan.findings)))


def obstacles(
    clients: Clients, description: Description, operation: str, goal: str = "", supersedes: Collection[str] = ()
) -> list[Finding]:
    entry = unfinished(clients, description)
    if not entry or (entry.operation, entry.goal) == (operation, goal) or entry.operation in supersedes:
        return []
    return [in_the_way(description, entry)]


@contextmanager
def journaled(
    clients: Clients, description: Description, operation: str, goal: str = "", supersedes: Collection[str] = ()
) -> Iterator[Journal]:
    with cluster_lease(clients, description) as lease:
        entry = unfinished(clients, description)
        if accept(description, obstacles(clients, description, operation, goal, supersedes)):
            abandon(clients, description)
        if entry and (entry.operation, entry.goal) == (operation, goal):
            clients.progress(f"{operation} {description.name}: going on with the run of {entry.started}")
        else:
            entry = JournalEntry(operation, goal, clients.clock.now().strftime("%Y-%m-%dT%H:%M:%SZ"))
        journal = Journal(clients, description, lease, entry)
        yield journal
        journal.close()
