"""Checks that the operator's webhook admits objects, and restarts one that serves a stale certificate.

A chart that makes a new CA on each render leaves the running pod with the old certificate. Asking the webhook, and
not remembering that it is due, also repairs what a killed run or somebody else's upgrade left behind.
"""

from functools import partial

from ..._clients.kube.api import Kube
from ..._clients.kube.errors import ApiError, WebhookUnavailable
from ..._core.findings import Failure, Id, blocker
from ..._core.plan import Action, Change, Impact, Plan
from ..._kubernetes.readiness import Target
from ..._platforms.base.interface import Webhook
from ..._resources.wait import wait_for
from ..context import Cluster
from ..waiting import Poll

# The API server takes a moment to see a new CA, and kube-proxy a new pod.
_PROPAGATION_SECONDS = 60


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
    calls = (partial(_await_admission, cluster, webhook, restart),) if restart or operator.changes else ()
    return Plan((change,) if restart else (), calls=calls)


def _refusal(kube: Kube, webhook: Webhook) -> ApiError | None:
    """The error of a dry run, if the webhook could not be called."""
    if not kube.read_only and kube.serves(webhook.probe["apiVersion"], webhook.probe["kind"]):
        try:
            kube.create(webhook.probe, dry_run=True)
        except WebhookUnavailable as error:
            return error
        except ApiError:  # It is no fault of the webhook's, and shows where it matters.
            pass
    return None


def _is_stale(error: ApiError | None) -> bool:
    return bool(error and "x509" in error.message)


def _await_admission(cluster: Cluster, webhook: Webhook, restart: bool) -> None:
    kube = cluster.clients.kube
    # Another host's run may have installed the operator meanwhile, so a stale certificate counts here too.
    if (restart or _is_stale(_refusal(kube, webhook))) and (ref := webhook.deployment):
        stamp = {"kubectl.kubernetes.io/restartedAt": cluster.clients.clock.now().isoformat()}
        kube.patch(ref, {"spec": {"template": {"metadata": {"annotations": stamp}}}})
        wait_for(kube, [Target.of(ref)], cluster.description.timeout, cluster.clients.progress)
    poll = Poll(cluster.clients, 0.5, 0.5, timeout=_PROPAGATION_SECONDS)
    while error := _refusal(kube, webhook):
        if poll.expired:
            raise Failure(*error.findings)
        poll.sleep("Waiting for the operator's webhook")
