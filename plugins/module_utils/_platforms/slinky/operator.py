"""The CRD and operator releases, which every Slinky cluster of a Kubernetes shares."""

from collections.abc import Iterator, Sequence

from ..._config.description.cluster import Description
from ..._config.description.common import tolerations
from ..._core.findings import Finding, Id, blocker, hazard, warning
from ..._core.objects import Object, Ref
from ..._core.plan import Action, Change
from ..._core.tree import dig, pruned
from ..._core.version import Version, image_values
from ..._kubernetes.manifests import CRD, CRD_API
from ..._kubernetes.placement import affinity
from ..._kubernetes.readiness import Target, is_observed
from ..._kubernetes.release import ReleaseSpec, VolatileField
from ..base import charts, policy
from ..base.interface import Handled, Live, Part, Stage, Webhook
from ..base.overrides import Overridden
from . import names

CRDS = "slurm-operator-crds"
OPERATOR = "slurm-operator"
WEBHOOK = "slurm-operator-webhook"
NODE_SET_CRD = Ref(CRD_API, CRD, "nodesets.slinky.slurm.net")
_PLURALS = ("accountings", "controllers", "loginsets", "nodesets", "restapis", "tokens")
# Without cert-manager, each render makes a new CA.
_VOLATILE = (
    VolatileField("Secret", f"{WEBHOOK}-ca", "data"),
    VolatileField("ValidatingWebhookConfiguration", WEBHOOK, "webhooks.*.clientConfig.caBundle"),
    VolatileField("MutatingWebhookConfiguration", WEBHOOK, "webhooks.*.clientConfig.caBundle"),
)


def namespace(description: Description) -> str:
    return description.operator.namespace or "slinky"


def manages_crds(description: Description) -> bool:
    return description.operator.manage if description.operator.crds is None else description.operator.crds


def stages(description: Description) -> Iterator[Stage]:
    where, source, version = namespace(description), description.charts, description.operator_version
    if manages_crds(description):
        release = ReleaseSpec(CRDS, where, charts.locate(source, source.crds, names.CHARTS, CRDS, version))
        waits = [Target(CRD_API, CRD, f"{plural}.slinky.slurm.net") for plural in _PLURALS]
        yield Stage(Part.OPERATOR, release=release, waits=waits)
    if description.operator.manage:
        chart = charts.locate(source, source.operator, names.CHARTS, OPERATOR, version)
        chosen = values(description)
        waits = [
            Target("apps/v1", "Deployment", name, where)
            for name, section in ((OPERATOR, "operator"), (WEBHOOK, "webhook"))
            if dig(chosen, section, "enabled", default=True)
        ]
        yield Stage(Part.OPERATOR, release=ReleaseSpec(OPERATOR, where, chart, chosen, _VOLATILE), waits=waits)


def values(description: Description) -> Object:
    return overridden(description).values


def overridden(description: Description) -> Overridden:
    operator, images = description.operator, description.images

    def workload(own: str | None, name: str) -> Object:
        mirrored = {"repository": f"{images.registry}/{name}"} if images.registry else None
        return {
            "image": image_values(own) if own else mirrored,
            "imagePullPolicy": images.pull_policy,
            # Chart 1.1 has no nodeSelector for the operator's own pod.
            "affinity": affinity(operator.node_selector),
            "tolerations": tolerations(operator.tolerations),
        }

    tree = {
        "crds": {"enabled": False},
        "certManager": {"enabled": bool(operator.cert_manager)},
        "imagePullSecrets": [{"name": name} for name in images.pull_secrets],
        "operator": {
            **workload(images.operator, OPERATOR),
            "replicas": operator.replicas,
            "resources": operator.resources.as_kubernetes(),
        },
        "webhook": workload(images.webhook, WEBHOOK),
    }
    return Overridden(description, description.adopted.operator_values.applied(pruned(tree)), of_operator=True)


def webhook(description: Description) -> Webhook:
    ours = description.operator.manage
    where = namespace(description) if ours else description.namespace
    probe = {
        "apiVersion": names.API,
        "kind": "RestApi",
        "metadata": {"name": "slipway-admission-probe", "namespace": where},
        "spec": {"controllerRef": {"name": description.name}},
    }
    return Webhook(Ref("apps/v1", "Deployment", WEBHOOK, where) if ours else None, probe)


def deployments(live: Live) -> list[Object] | None:
    return live.peek("apps/v1", "Deployment", labels=f"app.kubernetes.io/name={OPERATOR}")


def review(description: Description, live: Live, handled: Handled) -> Iterator[Finding]:
    running = deployments(live)
    crds = live.peek_one(NODE_SET_CRD)
    if manages_crds(description):
        yield from _managed(description, "The CRD chart", CRDS, "crds", crds or [], handled)
    elif not live.serves(names.API, "NodeSet"):
        yield policy.operator_missing("crds", "Slinky's CRDs are not installed.")
    else:
        yield from _skew(description, "CRDs", crds or [])
    if description.operator.manage:
        yield from _managed(description, "The operator", OPERATOR, "manage", running or [], handled)
    elif running == []:
        yield policy.operator_missing("manage", "No Slinky operator is installed.")
    else:
        yield from _skew(description, "operator", running or [])
    if description.operator.cert_manager and not live.serves("cert-manager.io/v1", "Certificate"):
        fix = "Install cert-manager, or set this to false."
        yield blocker(Id.PREREQUISITE_MISSING, "slipway_operator.cert_manager", "cert-manager is not installed.", fix)
    if description.monitoring.scrape and not live.serves("monitoring.coreos.com/v1", "ServiceMonitor"):
        reason = "The Prometheus operator is not installed."
        yield blocker(Id.PREREQUISITE_MISSING, "slipway_monitoring.scrape", reason, "Install it, or remove this.")
    yield from _binding_hook(live)


def review_restart(changes: Sequence[Change], live: Live) -> Iterator[Finding]:
    """Hazards of a restart during a roll: until a new operator has a Slurm client, it counts every node as drained."""
    subject = f"Deployment/{OPERATOR}"
    updates = (each for each in changes if each.action is Action.UPDATE and each.ref.subject == subject)
    if all(dig(each.before, "spec") == dig(each.after, "spec") for each in updates):
        return
    risk = "An operator that restarts then may delete pods under running jobs."
    fix = "Let the roll or the scale-in end first, or drain that cluster."
    if (node_sets := live.peek(names.API, "NodeSet")) is None:
        reason = f"This account may not list the NodeSets, so one may be replacing or removing pods. {risk}"
        yield hazard(Id.OPERATOR_MID_ROLL, "slipway_operator", reason, fix)
    for ref in map(Ref.of, filter(_deletes_pods, node_sets or ())):
        reason = f"{ref} is replacing or removing pods. {risk}"
        yield hazard(Id.OPERATOR_MID_ROLL, "slipway_operator", reason, fix, subject=f"{ref.namespace}/{ref.name}")


def _deletes_pods(node_set: Object) -> bool:
    """Whether it has pods that the operator is to delete once they are drained. A count of zero is left out."""
    status = node_set.get("status")
    pods, updated, wanted = (dig(status, key, default=0) for key in ("replicas", "updatedReplicas", "desired"))
    rolls = dig(node_set, "spec", "updateStrategy", "type") != "OnDelete"
    return bool(pods > wanted or (pods and rolls and (updated < pods or not is_observed(node_set))))


def _managed(
    description: Description, what: str, release: str, switch: str, found: list[Object], handled: Handled
) -> Iterator[Finding]:
    for obj in found:
        version = names.chart_version(obj)
        if foreign := policy.foreign_operator(description, obj, (release, namespace(description)), switch):
            yield foreign
        elif version and version != description.operator_version and Handled.VERSION not in handled:
            path = "slipway_operator.version" if description.operator.version else "slipway_version"
            yield policy.version_change(path, what, version, description.operator_version)


def _skew(description: Description, what: str, found: list[Object]) -> Iterator[Finding]:
    for version in filter(None, map(names.chart_version, found)):
        if version.series != description.version.series:
            yield skew("slipway_version", what, version, description.version)


def skew(path: str, what: str, theirs: Version, chart: Version) -> Finding:
    reason = f"Chart {chart} has fields that the {what} of {theirs} would refuse or ignore."
    return blocker(Id.VERSION_SKEW, path, reason, "Use one minor release for the CRDs, the operator and the cluster.")


def _binding_hook(live: Live) -> Iterator[Finding]:
    ref = Ref("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", WEBHOOK)
    for configuration in live.peek_one(ref) or []:
        if any(hook.get("failurePolicy") == "Fail" for hook in configuration.get("webhooks", ())):
            reason = "While the webhook is down, no pod of any namespace can be scheduled."
            yield warning(Id.WEBHOOK_BLOCKS_PODS, str(ref), reason, "Set webhook.mutating.failurePolicy to Ignore.")
