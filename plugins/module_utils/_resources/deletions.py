"""What a caller allows a plan to delete."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from .._clients.kube.api import Kube
from .._core.findings import Finding
from .._core.objects import Object, Ref
from .._core.plan import Change, Plan
from .._kubernetes.comparison import change_between
from .._kubernetes.deletion_guard import deletion_hazards
from .._platforms.kind_registry import LOSSES


@dataclass(frozen=True)
class DeletionPolicy:
    """Exceptions to the rule that deleting a stateful object is a hazard."""

    kept: Collection[Ref] = ()
    """Objects that an earlier step marks to be kept, so that leaving the release does not delete them."""
    unguarded: Callable[[Ref], bool] = lambda ref: False
    """Whether the caller answers for this deletion itself."""
    disposable: Collection[Ref] = ()
    """Objects that are deleted first, and made again, if the release cannot update or take over the live ones."""

    def changes(self, going: Iterable[Object], detail: str = "") -> list[Change]:
        return [change_between(Ref.of(obj), obj, None, detail) for obj in going if Ref.of(obj) not in self.kept]

    def hazards(self, going: Iterable[Object]) -> list[Finding]:
        guarded = (obj for obj in going if Ref.of(obj) not in self.kept and not self.unguarded(Ref.of(obj)))
        return [finding for obj in guarded for finding in deletion_hazards(obj, LOSSES)]

    def resolve(self, kube: Kube, conflicts: Sequence[tuple[Ref, Finding]]) -> Plan:
        """A plan that deletes the disposable objects among those that cannot be written, and reports the others."""
        in_the_way = dict.fromkeys(ref for ref, _ in conflicts if ref in self.disposable)
        findings = tuple(finding for ref, finding in conflicts if ref not in in_the_way)
        return Plan(findings=findings, calls=tuple(partial(kube.delete, ref) for ref in in_the_way))


GUARDED = DeletionPolicy()
UNGUARDED = DeletionPolicy(unguarded=lambda ref: True)
