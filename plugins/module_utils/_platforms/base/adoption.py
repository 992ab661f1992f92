"""The types in which a platform describes a cluster that `adopt` has found."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ..._config.description.cluster import Description
from ..._core.findings import Finding
from ..._core.objects import Object
from ..._core.version import Version


@dataclass(frozen=True)
class DiscoveredCluster:
    """A running cluster. `anchor` shows who installed it, and `chart` is empty if that object is all there is."""

    platform: str
    name: str
    namespace: str
    version: Version | None
    anchor: Object = field(repr=False)
    chart: str = "slurm"

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name} ({self.platform})"


@dataclass(frozen=True)
class Installation:
    """What a cluster was made from. `values` are the user's, and `defaults` the chart's, where they are known.

    `variables` are the settings that say how it is delivered.
    """

    version: Version | None
    release: str = ""
    values: Mapping[str, Any] = field(default_factory=dict, repr=False)
    defaults: Mapping[str, Any] = field(default_factory=dict, repr=False)
    variables: Mapping[str, Any] = field(default_factory=dict)
    findings: Sequence[Finding] = ()


@dataclass(frozen=True)
class TargetValues:
    """The values that a description must reproduce: `written` must give `running`, or its equal under `defaults`.

    In the dotted paths of `own` and `respelt`, * is any key. At those of `own` the description's value stands. At
    those of `respelt` the running one stands in for it only until the description changes. `operator` says that these
    are the operator's values.
    """

    written: Callable[[Description], Object]
    running: Mapping[str, Any] = field(repr=False)
    defaults: Mapping[str, Any] = field(default_factory=dict, repr=False)
    own: Sequence[str] = ()
    respelt: Sequence[str] = ()
    operator: bool = False


@dataclass(frozen=True)
class ReadBack:
    """A running cluster's settings, spelt as in an inventory without the prefix, and the values that they must give.

    A setting may be wrong or partial: one that the platform refuses is dropped, and the goals bring back the rest.
    """

    variables: Mapping[str, Any]
    goals: Sequence[TargetValues] = ()
    findings: Sequence[Finding] = ()

    def with_operator(self, settings: Object, *goals: TargetValues) -> "ReadBack":
        return replace(self, variables={**self.variables, "operator": settings}, goals=[*self.goals, *goals])
