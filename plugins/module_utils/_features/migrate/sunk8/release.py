"""The releases of a rebuild, and what they would delete."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from ...._cluster.context import Cluster
from ...._cluster.data.retention import CLAIM, KEPT
from ...._cluster.planning.stages import plan_stages
from ...._core.objects import Ref
from ...._core.plan import Action, Change, Impact, Plan
from ...._core.tree import dig
from ...._kubernetes.deletion_guard import holds_key
from ...._platforms.base import owned
from ...._platforms.base.interface import Part
from ...._platforms.coreweave.kinds import MOCO
from ...._resources.deletions import DeletionPolicy
from ...backup.keys import named_secrets
from ..database.servers import claims_of

_KEPT_KINDS = (("v1", CLAIM), ("v1", "Secret"), (MOCO, "MySQLCluster"))


def plan_operator(cluster: Cluster) -> Plan:
    stages = [each for each in cluster.desired.stages if each.part is Part.OPERATOR]
    return plan_stages(cluster, stages) if stages else Plan()


def plan_own(cluster: Cluster, earlier: Sequence[Change] = (), kept: Collection[Ref] = ()) -> Plan:
    """The cluster's own stages, with no wait for Slurm, as they will be once `kept` are protected.

    A StatefulSet may go, since its claims are kept.
    """
    own = (each for each in cluster.desired.stages if each.part is not Part.OPERATOR)
    stages = [replace(each, waits=()) if each.part is Part.CLUSTER else each for each in own]
    deletions = DeletionPolicy(kept=kept, unguarded=lambda ref: ref.kind == "StatefulSet")
    return plan_stages(cluster, stages, earlier, deletions=deletions)


def objects_to_keep(old: Cluster, release: Plan) -> list[Ref]:
    """All that holds data or a key: what the release would delete, and what the daemons use."""
    persistent, namespace = old.persistent_state, old.description.namespace
    dropped = [old.live.get(each.ref) for each in release.changes if each.action is Action.DELETE]
    found = [Ref.of(obj) for obj in dropped if obj and (obj["kind"] in (CLAIM, "MySQLCluster") or holds_key(obj))]
    # The user's own are in no danger, and once labelled they would go with a clean-up or a purge.
    ours = {*persistent.keys, *persistent.passwords} - named_secrets(old.description)
    found += [ref for ref in ours if ref.namespace == namespace]
    state = (each for each in old.desired.needs.claims if each.path == "slipway_storage.state")
    found += [owned.claim_ref(old.description, each.name) for each in state]
    if persistent.database and persistent.database.exec_target:
        found += claims_of(old, persistent.database.exec_target)
    uids = {dig(old.live.get(ref), "metadata", "uid") for ref in found}
    for claim in old.live.find("v1", CLAIM, namespace):
        if any(each["uid"] in uids for each in dig(claim, "metadata", "ownerReferences", default=[])):
            found.append(Ref.of(claim))
    return sorted(ref for ref in set(found) if old.live.get(ref))


def already_kept(old: Cluster) -> list[Ref]:
    namespace, label = old.description.namespace, f"{KEPT}={old.description.name}"
    return [Ref.of(obj) for kind in _KEPT_KINDS for obj in old.live.find(*kind, namespace, label)]


def keep_changes(kept: Sequence[Ref]) -> tuple[Change, ...]:
    return tuple(Change(Action.UPDATE, ref, impact=Impact.NONE, detail="keeps it") for ref in kept)
