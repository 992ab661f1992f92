"""Checks of the operator's admission webhook, and of the certificates that the cluster depends on."""

import base64
from collections.abc import Iterator
from dataclasses import dataclass, replace

from ..._clients.kube.errors import ApiError, Forbidden, WebhookUnavailable
from ..._config.schema.scalars import HIDDEN
from ..._core.findings import Finding, Id, blocker, note, warning
from ..._core.objects import Object, Ref
from ..._core.tree import dig, merge
from ..._core.wording import counted
from . import certificates as expiry
from .context import CheckContext, once
from .verdict import Verdict, inconclusive, skipped

_API = "admissionregistration.k8s.io/v1"
_KINDS = ("ValidatingWebhookConfiguration", "MutatingWebhookConfiguration")
_UNSEEN = note(
    Id.NOT_CHECKED, "admission webhooks", "The account may not list them.", "Have their owner check them, or skip this."
)


@dataclass(frozen=True)
class AdmissionHook:
    configuration: Ref
    spec: Object

    @property
    def service(self) -> tuple[str, str]:
        service = dig(self.spec, "clientConfig", "service", default={})
        return service.get("namespace", ""), service.get("name", "")

    def matches(self, key: str, value: str) -> bool:
        return any(value in rule.get(key, ()) for rule in self.spec.get("rules", ()))


@once
def _webhooks(context: CheckContext) -> list[AdmissionHook] | None:
    """The webhooks of the servers that admit the cluster's own kinds. None if they may not be listed."""
    listed = [context.cluster.live.peek(_API, kind) for kind in _KINDS]
    if None in listed:
        return None
    configurations = (each for kind in listed for each in kind or ())
    found = [AdmissionHook(Ref.of(each), spec) for each in configurations for spec in each.get("webhooks", ())]
    apis = {target.api_version for stage in context.desired.stages for target in stage.waits}
    groups = {api.partition("/")[0] for api in apis if "." in api and ".k8s.io/" not in api}
    servers = {hook.service for hook in found if any(hook.matches("apiGroups", group) for group in groups)}
    return [hook for hook in found if hook.service in servers]


def webhook(context: CheckContext) -> Verdict:
    """Sends a dry run, which goes through admission and persists nothing."""
    found, known = _webhooks(context), context.desired.webhook
    node_set = next((group.ref for group in context.desired.workers), None)
    if found == []:
        return skipped("No webhook")
    findings = list(_blocks_pods(found or []))
    try:
        if known:
            # In the cluster's namespace, since its admin may write nothing in the operator's.
            context.kube.create(merge(known.probe, {"metadata": {"namespace": context.namespace}}), dry_run=True)
        elif node_set:
            context.kube.patch(node_set, {"metadata": {"annotations": {"slipway.slurm/probe": "1"}}}, dry_run=True)
        else:
            return inconclusive("Nothing to ask it about", *findings)
    except WebhookUnavailable as error:
        return Verdict("No answer", [_refusal(error), *findings])
    if found is None:  # With no webhook at all, the dry run passes too.
        return inconclusive("A dry run is admitted", _UNSEEN)
    return Verdict("It admits a dry run", findings)


def _refusal(error: ApiError) -> Finding:
    refused = f"every change is refused: {error.message}."
    if "x509" in error.message:
        reason = f"The API server does not trust the webhook's certificate, so {refused}"
        return blocker(Id.WEBHOOK_STALE, "slipway_operator", reason, "Restart the webhook's pods, as create does.")
    reason = f"The webhook does not answer, so {refused}"
    return blocker(Id.WEBHOOK_UNAVAILABLE, "slipway_operator", reason, "Check the webhook's pods and its Service.")


def _blocks_pods(found: list[AdmissionHook]) -> Iterator[Finding]:
    for hook in found:
        if hook.matches("resources", "pods/binding") and hook.spec.get("failurePolicy") == "Fail":
            reason = "While the webhook is down, no pod of any namespace can be scheduled."
            yield warning(Id.WEBHOOK_BLOCKS_PODS, str(hook.configuration), reason, "Set its failurePolicy to Ignore.")


def certificates(context: CheckContext) -> Verdict:
    found = _webhooks(context)
    trusted = dict.fromkeys((hook.configuration, dig(hook.spec, "clientConfig", "caBundle")) for hook in found or ())
    pems = [expiry.Certificates(str(ref), base64.b64decode(bundle)) for ref, bundle in trusted if bundle]
    if (ca := context.description.identity.ca) and ca != HIDDEN:
        pems.append(expiry.Certificates("slipway_identity.ca", ca.encode(errors="replace")))
    unseen = [] if found is not None else [_UNSEEN]
    for namespace, name in sorted({hook.service for hook in found or () if hook.service[0]}):
        try:
            pems += _served(context, namespace, name)
        except Forbidden:
            reason = f"The account may not read the certificate of the webhook {name} in the namespace {namespace}."
            unseen.append(replace(_UNSEEN, reason=reason, fix="Have its owner check it, or skip this."))
    verdict = expiry.verdict(pems, context.clock.now(), context.settings.certificate_days)
    return inconclusive(counted(len(pems), "certificate"), *verdict.findings, *unseen) if unseen else verdict


def _served(context: CheckContext, namespace: str, name: str) -> Iterator[expiry.Certificates]:
    """The certificates in the Secrets that the pods behind a webhook's Service mount."""
    live = context.cluster.live
    selector = dig(live.get(Ref("v1", "Service", name, namespace)), "spec", "selector", default={})
    pods = live.find("v1", "Pod", namespace, ",".join(map("=".join, selector.items()))) if selector else []
    mounted = {dig(volume, "secret", "secretName") for pod in pods for volume in pod["spec"].get("volumes", ())}
    for ref in (Ref("v1", "Secret", each, namespace) for each in sorted(filter(None, mounted))):
        if pem := dig(live.get(ref), "data", "tls.crt"):
            yield expiry.Certificates(str(ref), base64.b64decode(pem), chain=True)
