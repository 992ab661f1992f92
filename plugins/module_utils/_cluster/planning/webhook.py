"""Proves that the operator's webhook admits objects, and restarts one that serves a stale certificate.

A chart that makes a new CA on each render leaves the running pod with the old certificate. Asking the webhook, and
not remembering that it is due, also mends what a killed run or somebody else's upgrade left behind.
"""

from __future__ import annotations

import time
from datetime import UTC, datetime
from functools import partial

from ..._clients.kube.api import ApiError, Kube
from ..._core.findings import Failure, Id, blocker
from ..._core.plan import Action, Change, Impact, Plan
from ..._kubernetes.readiness import Target
from ..._platforms.base.interface import Webhook
from ..._resources.wait import wait_for
from ..context import Cluster

# The API server takes a moment to see a new CA, and kube-proxy a new pod.
_SETTLE_SECONDS = 60


def plan_admission(cluster: Cluster, operator: Plan) -> Plan:
    if not (webhook := cluster.desired.webhook):
        return Plan()
    stale = _is_stale(_refusal(cluster.clients.kube, webhook))
    hooks = [change for change in operator.changes if change.ref.kind == "ValidatingWebhookConfiguration"]
    if not webhook.deployment:
        reason = "The operator's webhook serves a certificate that the API server does not trust."
        finding = blocker(Id.WEBHOOK_STALE, "slipway_operator", reason, "Have its owner restart the webhook's pods.")
        return Plan(findings=(finding,) if stale else ())
    restart = stale or any(change.action is Action.UPDATE for change in hooks)
    change = Change(Action.UPDATE, webhook.deployment, impact=Impact.RESTARTS, detail="restarts it for its new CA")
    steps = (partial(_prove, cluster, webhook, restart),) if restart or operator.changes else ()
    return Plan((change,) if restart else (), calls=steps)


def _refusal(kube: Kube, webhook: Webhook) -> ApiError | None:
    """Any other error is no fault of the webhook's, and shows where it matters."""
    if not kube.read_only and kube.serves(webhook.probe["apiVersion"], webhook.probe["kind"]):
        try:
            kube.create(webhook.probe, dry_run=True)
        except ApiError as error:
            return error if error.findings[0].id == Id.WEBHOOK_UNAVAILABLE else None
    return None


def _is_stale(error: ApiError | None) -> bool:
    return bool(error and "x509" in error.message)


def _prove(cluster: Cluster, webhook: Webhook, restart: bool) -> None:
    kube = cluster.clients.kube
    deadline = time.monotonic() + _SETTLE_SECONDS
    # Another host's run may have installed the operator meanwhile, so a stale certificate counts here too.
    if (restart or _is_stale(_refusal(kube, webhook))) and (ref := webhook.deployment):
        stamp = {"kubectl.kubernetes.io/restartedAt": datetime.now(UTC).isoformat()}
        kube.patch(ref, {"spec": {"template": {"metadata": {"annotations": stamp}}}})
        target = Target(ref.api_version, ref.kind, ref.name, ref.namespace)
        wait_for(kube, [target], cluster.description.timeout, cluster.clients.progress)
        deadline = time.monotonic() + _SETTLE_SECONDS
    while error := _refusal(kube, webhook):
        if time.monotonic() > deadline:
            raise Failure(*error.findings)
        time.sleep(0.5)
