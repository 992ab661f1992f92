"""Keeps slurmctld or slurmdbd stopped, and a database in place, whatever their operator does.

Operators put a replica count back at once, and may be shared or somebody else's. So an admission policy refuses
the daemon's pods. It can be created before the daemon's workload exists, and outlives the run that created it.
"""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from ..._clients.kube.api import ApiError, Forbidden, NotFound
from ..._config.description.cluster import Description
from ..._core.findings import Finding, Id, blocker
from ..._core.objects import Object, Ref
from ..._core.tree import dig
from ..._kubernetes.pod_trouble import pod_selector
from ..._kubernetes.readiness import Target
from ..._platforms.base import owned
from ..._platforms.base.interface import Daemon
from ..._resources.wait import touch, wait_for
from ..clients import Clients
from ..live import Snapshot
from ..pods import CONFINED, NON_ROOT, end_pods, workload_name, workload_of
from ..preflight.permissions import missing_permissions
from ..waiting import until

DAEMONS = (Daemon.CONTROLLER, Daemon.ACCOUNTING)
"""In the order in which to stop them: slurmctld hands its last records to slurmdbd."""
_GROUP = "admissionregistration.k8s.io"
_API = f"{_GROUP}/v1"
_POLICY, _BINDING = "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"
_RETRY_TRIGGER = "slipway.slurm/released"
# A daemon exits until the one that it needs is up, and the kubelet backs off meanwhile.
_GRACE = 300


def check_stopping(clients: Clients, description: Description) -> Iterator[Finding]:
    kube = clients.kube
    if not kube.serves(_API, _POLICY):
        reason = "Keeping Slurm's daemons stopped takes a ValidatingAdmissionPolicy, which this Kubernetes lacks."
        yield blocker(Id.KUBERNETES_TOO_OLD, "slipway_kubernetes", reason, "Use Kubernetes 1.30 or later.")
        return
    needed = {
        (_GROUP, "validatingadmissionpolicies", ""): ("get", "create", "patch", "delete"),
        (_GROUP, "validatingadmissionpolicybindings", ""): ("get", "create", "patch", "delete"),
        ("", "pods", description.namespace): ("create", "delete"),
        ("apps", "statefulsets", description.namespace): ("patch",),
        ("apps", "replicasets", description.namespace): ("list", "patch"),
    }
    yield from missing_permissions(kube, ((verb, *where) for where, verbs in needed.items() for verb in verbs))


def stop_daemons(clients: Clients, description: Description, *daemons: Daemon) -> None:
    """Deletes the daemons' pods, and keeps them from getting others. Where that is so already, this is quick."""
    for daemon in daemons:
        _refuse_pods(clients, description, daemon)
    for daemon in daemons:
        _await_admission(clients, description, daemon, refused=True)
        while pods := _pods(clients, description, daemon):
            end_pods(clients, description, pods)
    if Daemon.CONTROLLER in daemons:
        end_private(clients, description)


def private_name(description: Description) -> str:
    """The name of the pod in which a restore runs a private slurmctld, and of that pod's ConfigMap."""
    return f"{description.name}-slipway-slurmctld"


def end_private(clients: Clients, description: Description) -> None:
    """Deletes a restore's private slurmctld, as two must never run on one state."""
    pod, config = (Ref("v1", kind, private_name(description), description.namespace) for kind in ("Pod", "ConfigMap"))
    end_pods(clients, description, filter(None, [clients.kube.get(pod)]))
    if clients.kube.get(config):
        clients.kube.delete(config)


def start_daemon(clients: Clients, description: Description, daemon: Daemon, *, wait: bool = True) -> None:
    if daemon is Daemon.CONTROLLER:
        end_private(clients, description)
    for kind in (_BINDING, _POLICY):
        clients.kube.delete(Ref(_API, kind, _policy_name(description, daemon)))
    _await_admission(clients, description, daemon, refused=False)
    if not (workload := workload_of(description, daemon, Snapshot(clients.kube))):
        return
    # A controller that has been refused for long tries again only every quarter of an hour, unless its object changes.
    owners = [workload]
    if workload["kind"] == "Deployment":
        owners = clients.kube.list("apps/v1", "ReplicaSet", description.namespace, pod_selector(workload))
    for owner in (each for each in owners if dig(each, "spec", "replicas")):
        with suppress(NotFound):
            touch(clients.kube, Ref.of(owner), _RETRY_TRIGGER)
    if wait:
        wait_for(clients.kube, [Target.of(Ref.of(workload), grace=_GRACE)], description.timeout, clients.progress)


def start_all(clients: Clients, description: Description) -> None:
    for daemon in reversed(DAEMONS):
        with suppress(Forbidden):  # An account that may not read policies has created none.
            if clients.kube.get(Ref(_API, _POLICY, _policy_name(description, daemon))):
                start_daemon(clients, description, daemon, wait=False)
    with suppress(Forbidden):
        lift_deletion_protection(clients, description)


def _protection_name(description: Description) -> str:
    """The name of the policy that keeps a database from being deleted while its records move."""
    return f"slipway-hold.{description.namespace}.{description.name}-database"


def protect_from_deletion(clients: Clients, description: Description, refs: Sequence[Ref]) -> None:
    """Refuses the deletion of these, as what an operator does with a database that it stops using is not public."""
    kube, name = clients.kube, _protection_name(description)
    resources = {ref: kube.resource(ref.api_version, ref.kind) for ref in refs}
    rules = [
        {
            "apiGroups": [ref.api_version.rpartition("/")[0]],
            "apiVersions": ["*"],
            "operations": ["DELETE"],
            "resources": [resource.plural],
            "resourceNames": [ref.name],
        }
        for ref, resource in resources.items()
        if resource
    ]
    expression = "has(namespaceObject.metadata.deletionTimestamp)"
    message = "slipway.slurm keeps this database while its records move"
    _apply_policy(clients, description, {"name": name}, rules, {"expression": expression, "message": message})

    def pending() -> str | None:
        try:
            kube.delete(refs[0], dry_run=True)
        except ApiError as error:
            return None if name in error.message else error.message
        return f"{refs[0]} can still be deleted"

    until(clients, description, "the source's protection", pending)


def lift_deletion_protection(clients: Clients, description: Description) -> None:
    for kind in (_BINDING, _POLICY):
        if clients.kube.get(ref := Ref(_API, kind, _protection_name(description))):
            clients.kube.delete(ref)


def _policy_name(description: Description, daemon: Daemon) -> str:
    return f"slipway-hold.{description.namespace}.{workload_name(description, daemon)}"


def _pattern(description: Description, daemon: Daemon) -> str:
    """Matches the generateName of a StatefulSet's pods, or of a Deployment's, whose hash has no vowels."""
    name = workload_name(description, daemon).replace(".", "[.]")
    return f"^{name}-([bcdfghjklmnpqrstvwxz2456789]+-)?$"


def _pods(clients: Clients, description: Description, daemon: Daemon) -> list[Object]:
    pods = clients.kube.list("v1", "Pod", description.namespace)
    return [pod for pod in pods if re.match(_pattern(description, daemon), pod["metadata"].get("generateName", ""))]


def _refuse_pods(clients: Clients, description: Description, daemon: Daemon) -> None:
    metadata: Object = {"name": _policy_name(description, daemon)}
    with suppress(Forbidden):  # With an owner, a policy goes when its namespace does.
        uid = dig(clients.kube.get(Ref("v1", "Namespace", description.namespace)), "metadata", "uid")
        owner = {"apiVersion": "v1", "kind": "Namespace", "name": description.namespace, "uid": uid}
        metadata["ownerReferences"] = [owner]
    ours = f"object.metadata.generateName.matches({json.dumps(_pattern(description, daemon))})"
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}
    expression = f"!has(object.metadata.generateName) || !{ours}"
    message = f"slipway.slurm keeps {daemon} stopped while it works on its data"
    _apply_policy(clients, description, metadata, [rule], {"expression": expression, "message": message})


def _apply_policy(
    clients: Clients, description: Description, metadata: Object, rules: Sequence[Object], validation: Object
) -> None:
    """Applies an admission policy for the cluster's namespace, and then its binding."""
    metadata = {**metadata, "labels": owned.labels(description)}
    namespace = {"matchLabels": {"kubernetes.io/metadata.name": description.namespace}}
    policy = {"matchConstraints": {"namespaceSelector": namespace, "resourceRules": rules}, "validations": [validation]}
    binding = {"policyName": metadata["name"], "validationActions": ["Deny"]}
    for kind, spec in ((_POLICY, policy), (_BINDING, binding)):
        clients.kube.apply({"apiVersion": _API, "kind": kind, "metadata": metadata, "spec": spec}, force=True)


def _await_admission(clients: Clients, description: Description, daemon: Daemon, *, refused: bool) -> None:
    """Waits until a dry run of the daemon's pod shows that the policy has taken effect, or lost it."""
    workload = workload_of(description, daemon, Snapshot(clients.kube))
    containers = dig(workload, "spec", "template", "spec", "containers", default=[{"image": "none"}])
    container = {"name": "probe", "image": containers[0]["image"], "securityContext": {**CONFINED, **NON_ROOT}}
    name = f"{description.name}-slipway-probe"
    probe = owned.manifest(description, "v1", "Pod", name, spec={"containers": [container]})
    probe["metadata"]["generateName"] = f"{workload_name(description, daemon)}-"

    def pending() -> str | None:
        try:
            clients.kube.create(probe, dry_run=True)
            said = "its pods are still admitted"
        except Forbidden:
            raise
        except ApiError as error:
            said = error.message
        return None if (_policy_name(description, daemon) in said) == refused else said

    until(clients, description, f"the policy that stops {daemon}", pending)
