"""What a platform says about migrating one of its running clusters."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from ..._config.description.cluster import Description
from ..._config.description.migrate import DATABASE, IDENTITY
from ..._core.findings import Finding, Id
from ..._core.objects import Object, Ref
from ..._kubernetes.readiness import Target

if TYPE_CHECKING:
    from .interface import Live

Move = Callable[[Description], Description]
"""From what holds before a leg to what holds after it."""


@dataclass(frozen=True)
class Rebuilding:
    """A release across which the operator builds anew what the chart used to hold.

    `closed` are the overrides that keep every partition inactive, and `staged` those that hold the protocol back.
    `opens` says that some partition is not inactive without `closed`. `built` says what the operator has yet to make,
    and `users` is what must be ready before slurmctld can know the users. `root` is the object from which the operator
    builds. `old_values` are those that run, `plain_values` what the old description gives without its overrides, and
    `new_values` those to come. `notices` are for after it.
    """

    closed: Object
    staged: Object
    opens: bool
    built: Callable[[Live], str | None]
    users: Sequence[Target]
    root: Ref
    old_values: Object
    plain_values: Object
    new_values: Object
    findings: Sequence[Finding]
    notices: Sequence[Finding]


class Migration:
    """On any platform the database and the users' source can move."""

    def pinned(self, description: Description) -> Description:
        """With the defaults written out that depend on the version."""
        return description

    def moves(self, before: Description, target: Description) -> Iterator[tuple[str, Move]]:
        """The legs that may be needed, in order. Both descriptions are pinned."""
        yield DATABASE, lambda now: with_database(now, target)
        yield IDENTITY, lambda now: with_identity(now, target)

    def standing(self, before: Description, live: Live) -> Description:
        """What holds now, where something that the cluster shares has moved on since `before` was applied."""
        return before

    def check(self, before: Description, target: Description) -> Iterator[Finding]:
        """What is wrong with the route as a whole."""
        yield from ()

    def rebuilding(self, before: Description, after: Description, live: Live) -> Rebuilding:
        """Asked only of a platform whose `moves` have that leg."""
        raise NotImplementedError


def with_database(now: Description, source: Description) -> Description:
    return replace(now, database=source.database, images=replace(now.images, database=source.images.database))


def with_identity(now: Description, source: Description) -> Description:
    return replace(now, identity=source.identity, images=replace(now.images, nsscache=source.images.nsscache))


def under_newer_operator(description: Description) -> Description:
    """For a cluster whose operator has moved on with a neighbour, and must not be taken back."""
    operator = replace(description.operator, manage=False)
    return replace(description, operator=operator, allow=(*description.allow, Id.VERSION_SKEW))
