"""What a platform says about upgrading one of its running clusters."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from ..._config.description.cluster import Description
from ..._core.findings import Finding, Id, hazard, warning
from ..._core.objects import Object, Ref
from ..._kubernetes.readiness import Test
from .version_changes import VersionChanges


@dataclass(frozen=True)
class Rollout:
    """How to read a node group's object and its pods while they roll.

    `finished` tests that object, `image` gives its slurmd's, and `outdated` takes a pod and that object.
    """

    finished: Test
    image: Callable[[Object], str]
    outdated: Callable[[Object, Object], bool]


@dataclass(frozen=True)
class ManualRoll:
    """A roll in which the upgrade replaces the pods itself. `patch` on each group keeps the operator from it.

    `stop_reason` is what a stopping pod leaves on its node. `may_reopen` tells a pod that is going, or that the
    operator has picked, and whose node the operator may undrain before its slurmd has ended.
    """

    patch: Object
    stop_reason: str
    may_reopen: Callable[[Object], bool]


@dataclass(frozen=True)
class UpgradeStrategy:
    """How a platform's upgrade is staged.

    Under `canary_overrides` no more than a canary rolls, and `rolling` are the overrides for the other nodes.
    Without a `manual_roll` the operator rolls, and `chosen` tells from a pod when it was picked. `requeues` says
    that it carries out the requeue policy too. `while_rolling` has, by kind, the test for an object that may not be
    ready before the roll ends. `disposable` objects are deleted where they stand in a release's way.
    """

    versions: VersionChanges
    rollout: Rollout
    canary_overrides: Object = field(default_factory=dict)
    rolling: Object = field(default_factory=dict)
    manual_roll: ManualRoll | None = None
    chosen: Callable[[Object], datetime | None] | None = None
    requeues: bool = False
    while_rolling: Mapping[str, Test] = field(default_factory=dict)
    disposable: Sequence[Ref] = ()
    findings: Sequence[Finding] = ()


def shared_operator(
    description: Description, running: str, others: Sequence[str] | None, effect: str, disrupts: bool
) -> Iterator[Finding]:
    """A finding for each of the operator's other clusters: NAMESPACE/NAME, or None if the user may not look."""
    path, move = "slipway_operator", f"The operator goes from {running} to {description.operator_version}"
    fix = "Back that cluster up, and upgrade it next."
    if others is None:
        reason = f"{move}, and this account may not list the other clusters that it serves. {effect}"
        yield hazard(Id.OPERATOR_SHARED, path, reason, "Use an account that may, or find them by hand.")
    for other in sorted(set(others or ())):
        reason = f"{move}, and also serves the cluster {other}. {effect}"
        if disrupts:
            yield hazard(Id.OPERATOR_SHARED, path, reason, fix, subject=other)
        else:
            yield warning(Id.OPERATOR_SHARED, path, reason, fix)
