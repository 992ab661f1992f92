"""Whether a status speaks of the current spec. SUNK documents no observedGeneration for any of its kinds."""

from ..._core.clock import Stopwatch
from ..._core.objects import Object
from ..._core.tree import dig
from ..._kubernetes.readiness import find_condition

# How long an operator gets to answer a change. One that leaves the status as it is shows no sign of having been seen.
_REACTION_SECONDS = 10
UNSEEN = "the operator has not seen the current generation"


def unseen(watch: Stopwatch, obj: Object) -> str | None:
    """The test that the operator has seen an object's current spec."""
    generation = dig(obj, "metadata", "generation", default=1)
    observed = find_condition(obj, "Ready").get("observedGeneration") or dig(obj, "status", "observedGeneration")
    if observed:
        return None if observed >= generation else UNSEEN
    if generation == 1 or _last_write(obj, "f:status") > _last_write(obj, "f:spec"):
        return None
    return None if watch.seconds((dig(obj, "metadata", "uid"), generation)) >= _REACTION_SECONDS else UNSEEN


def _last_write(obj: Object, part: str) -> str:
    entries = dig(obj, "metadata", "managedFields", default=[])
    return max((each.get("time", "") for each in entries if part in each.get("fieldsV1", {})), default="")
