"""The releases of a rebuild, and what they would delete."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

from ..._model.deletion_guard import holds_key
from ..._model.objects import Ref
from ..._model.plan import Action, Change, Plan
from ..._model.tree import dig
from ..._platforms import owned
from ..._platforms.interface import Part
from ..backup.keys import named_secrets
from ..cluster.stages import plan_stages
from ..cluster.survey import Survey
from .database_servers import claims_of
from .keeping import CLAIM

KINDS = (("v1", CLAIM), ("v1", "Secret"), ("moco.cybozu.com/v1beta2", "MySQLCluster"))
"""Of what a rebuild keeps."""


def plan_operator(seen: Survey) -> Plan:
    stages = [each for each in seen.desired.stages if each.part is Part.OPERATOR]
    return plan_stages(seen, stages) if stages else Plan()


def plan_own(seen: Survey, earlier: Sequence[Change] = ()) -> Plan:
    """With no wait for Slurm, which may be held. A StatefulSet may go, since its claims are kept."""
    stages = [
        replace(each, waits=()) if each.part is Part.CLUSTER else each
        for each in seen.desired.stages
        if each.part is not Part.OPERATOR
    ]
    plan = plan_stages(seen, stages, earlier)
    return without(plan, [each.ref for each in plan.changes if each.ref.kind == "StatefulSet"], changes=False)


def without(plan: Plan, kept: Collection[Ref], *, changes: bool = True) -> Plan:
    """As the plan will be once these are kept."""
    paths = set(map(str, kept))
    return replace(
        plan,
        changes=tuple(
            each for each in plan.changes if not (changes and each.action is Action.DELETE and each.ref in kept)
        ),
        findings=tuple(each for each in plan.findings if each.id != "deletes-stateful" or each.path not in paths),
    )


def precious(old: Survey, release: Plan) -> list[Ref]:
    """All that holds data or a key: what the release would delete, and what the daemons use."""
    holdings, namespace = old.platform.holdings(old.description, old.live), old.description.namespace
    dropped = [old.live.get(each.ref) for each in release.changes if each.action is Action.DELETE]
    found = [Ref.of(obj) for obj in dropped if obj and (obj["kind"] in (CLAIM, "MySQLCluster") or holds_key(obj))]
    # The user's own are in no danger, and once labelled they would go with a clean-up or a purge.
    ours = {*holdings.keys, *holdings.passwords} - named_secrets(old.description)
    found += [ref for ref in ours if ref.namespace == namespace]
    found += [
        owned.claim_ref(old.description, each.name)
        for each in old.desired.needs.claims
        if each.path == "slipway_storage.state"
    ]
    if holdings.database and holdings.database.door:
        found += claims_of(old, holdings.database.door)
    uids = {dig(old.live.get(ref), "metadata", "uid") for ref in found}
    for claim in old.live.find("v1", CLAIM, namespace):
        if any(each["uid"] in uids for each in dig(claim, "metadata", "ownerReferences", default=[])):
            found.append(Ref.of(claim))
    return sorted(ref for ref in set(found) if old.live.get(ref))
