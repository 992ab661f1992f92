"""The releases of a rebuild, and what they would delete."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

from ...._cluster.context import Cluster
from ...._cluster.data.retention import CLAIM
from ...._cluster.planning.stages import plan_stages
from ...._core.findings import Id
from ...._core.objects import Ref
from ...._core.plan import Action, Change, Plan
from ...._core.tree import dig
from ...._kubernetes.deletion_guard import holds_key
from ...._platforms.base import owned
from ...._platforms.base.interface import Part
from ...backup.keys import named_secrets
from ..database.servers import claims_of

KINDS = (("v1", CLAIM), ("v1", "Secret"), ("moco.cybozu.com/v1beta2", "MySQLCluster"))
"""Of what a rebuild keeps."""


def plan_operator(cluster: Cluster) -> Plan:
    stages = [each for each in cluster.desired.stages if each.part is Part.OPERATOR]
    return plan_stages(cluster, stages) if stages else Plan()


def plan_own(cluster: Cluster, earlier: Sequence[Change] = ()) -> Plan:
    """With no wait for Slurm, which may be held. A StatefulSet may go, since its claims are kept."""
    stages = [
        replace(each, waits=()) if each.part is Part.CLUSTER else each
        for each in cluster.desired.stages
        if each.part is not Part.OPERATOR
    ]
    plan = plan_stages(cluster, stages, earlier)
    return without(plan, [each.ref for each in plan.changes if each.ref.kind == "StatefulSet"], changes=False)


def without(plan: Plan, kept: Collection[Ref], *, changes: bool = True) -> Plan:
    """As the plan will be once these are kept."""
    paths = set(map(str, kept))
    return replace(
        plan,
        changes=tuple(
            each for each in plan.changes if not (changes and each.action is Action.DELETE and each.ref in kept)
        ),
        findings=tuple(each for each in plan.findings if each.id != Id.DELETES_STATEFUL or each.path not in paths),
    )


def precious(old: Cluster, release: Plan) -> list[Ref]:
    """All that holds data or a key: what the release would delete, and what the daemons use."""
    persistent, namespace = old.persistent_state, old.description.namespace
    dropped = [old.live.get(each.ref) for each in release.changes if each.action is Action.DELETE]
    found = [Ref.of(obj) for obj in dropped if obj and (obj["kind"] in (CLAIM, "MySQLCluster") or holds_key(obj))]
    # The user's own are in no danger, and once labelled they would go with a clean-up or a purge.
    ours = {*persistent.keys, *persistent.passwords} - named_secrets(old.description)
    found += [ref for ref in ours if ref.namespace == namespace]
    found += [
        owned.claim_ref(old.description, each.name)
        for each in old.desired.needs.claims
        if each.path == "slipway_storage.state"
    ]
    if persistent.database and persistent.database.exec_target:
        found += claims_of(old, persistent.database.exec_target)
    uids = {dig(old.live.get(ref), "metadata", "uid") for ref in found}
    for claim in old.live.find("v1", CLAIM, namespace):
        if any(each["uid"] in uids for each in dig(claim, "metadata", "ownerReferences", default=[])):
            found.append(Ref.of(claim))
    return sorted(ref for ref in set(found) if old.live.get(ref))
