"""Where pods run. SUNK's charts take required node affinity, and ignore node selectors."""

from collections.abc import Mapping
from typing import Any

from ..._config.description.cluster import Description
from ..._config.description.common import Toleration, tolerations
from ..._core.objects import Object
from ..._core.tree import dig
from ..._kubernetes.placement import REQUIRED, requiring

LOCK = {"key": "sunk.coreweave.com/lock", "operator": "Exists", "effect": "NoExecute"}
STATE = "node.coreweave.cloud/state"


def required(given: Mapping[str, Any] | None) -> list[Object] | None:
    """The match expressions, or None for an affinity that holds anything else: the chart would drop that."""
    terms = dig(given, "nodeAffinity", REQUIRED, "nodeSelectorTerms")
    matches = dig(terms[0], "matchExpressions") if isinstance(terms, list) and terms else []
    if not isinstance(matches, list) or not all(isinstance(dig(each, "key"), str) for each in matches):
        return None
    return matches if (given or None) == requiring(matches) else None


def tolerating(description: Description, given: tuple[Toleration, ...]) -> list[Object]:
    """The tolerations of pods that outside CoreWeave may share a node with a worker, whose lock would evict them."""
    listed = tolerations(given)
    return [*listed, LOCK] if description.outside_coreweave and LOCK not in listed else listed
