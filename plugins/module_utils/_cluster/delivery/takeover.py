"""Takes an adopted cluster's Secrets out of its release, before the release is first written."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from ..._core.plan import Action, Change, Impact, Plan
from ..._kubernetes.comparison import covers
from ..._platforms.base import owned
from .argocd.tracking import untracked

if TYPE_CHECKING:
    from ..context import Cluster


def plan_secret_takeover(cluster: Cluster) -> Plan:
    """The plan that marks these Secrets to be kept. The new values only name them, so the chart no longer has them."""
    plans = []
    for name in dict.fromkeys(cluster.description.adopted.secrets):
        ref = owned.secret_ref(cluster.description, name)
        secret = cluster.live.get(ref)
        if secret and not covers(secret, {"metadata": {"annotations": owned.KEEP}}):
            metadata = untracked(secret)
            metadata["annotations"].update(owned.KEEP)
            change = Change(Action.UPDATE, ref, impact=Impact.NONE, detail="takes it out of the release, unchanged")
            plans.append(Plan((change,), calls=(partial(cluster.clients.kube.patch, ref, {"metadata": metadata}),)))
    return Plan.of(plans)
