"""What a platform says about migrating one of its running clusters."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from ..._config.description.cluster import Description
from ..._config.description.software import Charts
from ..._config.description.upgrade import DATABASE, IDENTITY
from ..._core.findings import Finding, Id
from ..._core.objects import Object, Ref
from ..._kubernetes.readiness import Target
from .interface import Live

Transition = Callable[[Description], Description]
"""Gives the description after a phase from the one before it."""


@dataclass(frozen=True)
class RebuildSpec:
    """The details of a release across which the operator builds anew what the chart used to render.

    `closed` are the overrides that keep every partition inactive, and `staged` those that keep the old protocol.
    `opens` says that some partition is not inactive without `closed`. `pending` says what the operator has yet to
    make, and `user_caches` must be ready before slurmctld can know the users. `root` is the object from which the
    operator builds. `old_values` are those that run, `plain_values` what the old description gives without its
    overrides, and `new_values` those to come. `notices` say what will be different afterwards.
    """

    closed: Object
    staged: Object
    opens: bool
    pending: Callable[[Live], str | None]
    user_caches: Sequence[Target]
    root: Ref
    old_values: Object
    plain_values: Object
    new_values: Object
    findings: Sequence[Finding]
    notices: Sequence[Finding]


class Migration:
    """A platform's phases. On any platform the database and the source of users can move."""

    def pinned(self, description: Description) -> Description:
        """The description with the defaults written out that depend on the version."""
        return description

    def transitions(self, before: Description, target: Description) -> Iterator[tuple[str, Transition]]:
        """The phases that may be needed, in order. Both descriptions are pinned."""
        yield DATABASE, lambda now: with_database(now, target)
        yield IDENTITY, lambda now: with_identity(now, target)

    def current(self, before: Description, live: Live) -> Description:
        """The description that holds now, as something that the cluster shares may have moved on since `before`."""
        return before

    def charts(self, before: Description, target: Description) -> Charts:
        """Where the charts for `before` are, on the way to `target`."""
        return target.charts

    def is_rebuilt(self, description: Description) -> bool:
        """Whether its release is past the rebuild."""
        return False

    def check(self, before: Description, target: Description) -> Iterator[Finding]:
        """What is wrong with the migration as a whole."""
        yield from ()

    def rebuild_spec(self, before: Description, after: Description, live: Live) -> RebuildSpec:
        """The details of the rebuild. It is asked only of a platform whose `transitions` have that phase."""
        raise NotImplementedError


def with_database(now: Description, source: Description) -> Description:
    return replace(now, database=source.database, images=replace(now.images, database=source.images.database))


def with_identity(now: Description, source: Description) -> Description:
    return replace(now, identity=source.identity, images=replace(now.images, nsscache=source.images.nsscache))


def under_newer_operator(description: Description) -> Description:
    """The description for a cluster whose operator was upgraded for a neighbour, and must not be downgraded."""
    operator = replace(description.operator, manage=False)
    return replace(description, operator=operator, allow=(*description.allow, Id.VERSION_SKEW))
