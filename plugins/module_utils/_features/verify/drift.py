"""The check that `create` would change nothing."""

from __future__ import annotations

from ..._cluster import last_applied
from ..._core.findings import Id, apply_allow_list, blocker, blockers
from ..._core.plan import Change
from ..._core.tree import leaves
from ..._core.wording import counted, some
from ..create.planning import plan_cluster
from .checks import Verdict
from .evidence import Evidence

_CREATE = "Run the create playbook to undo it, or put it into the description. The plan playbook shows the cost."


def drift(evidence: Evidence) -> Verdict:
    """What `create` would do. The record and people's new homes are its work too, but are no drift."""
    plan = plan_cluster(evidence.cluster.clients, evidence.described).whole
    recorded = last_applied.spec(evidence.described).name
    changes = [each for each in plan.changes if each.ref.name != recorded and each.ref.api_version != "slurm"]
    refusals = blockers(apply_allow_list(plan.findings, evidence.described.allow, "slipway_allow"))
    findings = [*(blocker(Id.DRIFT, str(each.ref), _difference(each), _CREATE) for each in changes), *refusals]
    return Verdict(f"{counted(len(changes), 'object')} to change" if changes or not refusals else "Refused", findings)


def _difference(change: Change) -> str:
    before, after = (dict(leaves(side or {})) for side in (change.before, change.after))
    fields = [".".join(path) for path in {**before, **after} if before.get(path) != after.get(path)]
    what = {
        "create": "It is missing",
        "delete": "It is not in the description",
        "update": "It differs from the description" + (f" in {some(fields)}" if fields else ""),
    }
    return what[change.action.value] + (f" (create: {change.detail})." if change.detail else ".")
