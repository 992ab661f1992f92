"""The check that `create` would change nothing."""

from ..._cluster import last_applied
from ..._core.findings import Id, blocker, blockers
from ..._core.plan import Change
from ..._core.tree import leaves
from ..._core.wording import counted, listed_few
from ..._engine.gate import allowed
from ..create.planning import plan_cluster
from .context import CheckContext
from .verdict import Verdict

_CREATE = "Run the create playbook to undo it, or put it into the description. The plan playbook shows the cost."


def drift(context: CheckContext) -> Verdict:
    """What `create` would change, apart from the last applied description and new users' homes."""
    plan = plan_cluster(context.cluster.clients, context.described).whole
    recorded = last_applied.spec(context.described).name
    changes = [each for each in plan.changes if each.ref.name != recorded and each.ref.api_version != "slurm"]
    refusals = blockers(allowed(context.described, plan.findings))
    findings = [*(blocker(Id.DRIFT, str(each.ref), _difference(each), _CREATE) for each in changes), *refusals]
    return Verdict(f"{counted(len(changes), 'object')} to change" if changes or not refusals else "Refused", findings)


def _difference(change: Change) -> str:
    before, after = (dict(leaves(side or {})) for side in (change.before, change.after))
    fields = [".".join(path) for path in {**before, **after} if before.get(path) != after.get(path)]
    what = {
        "create": "It is missing",
        "delete": "It is not in the description",
        "update": "It differs from the description" + (f" in {listed_few(fields)}" if fields else ""),
    }
    return what[change.action.value] + (f" (create: {change.detail})." if change.detail else ".")
