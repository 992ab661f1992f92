"""Whether privileged workers would be admitted, by Pod Security and by OpenShift."""

from collections.abc import Iterator

from ..._clients.kube.api import ApiError
from ..._clients.kube.openshift_policy import may_use, privileged_constraints
from ..._core.findings import Finding, Id, hazard, note
from ..._core.objects import Ref
from ..._core.tree import dig
from ..context import Cluster

_ENFORCE = "pod-security.kubernetes.io/enforce"


def check(cluster: Cluster) -> Iterator[Finding]:
    if cluster.desired.needs.privileged_account:
        yield from _pod_security(cluster)
        yield from _openshift(cluster, cluster.desired.needs.privileged_account)


def _pod_security(cluster: Cluster) -> Iterator[Finding]:
    name = cluster.description.namespace
    for namespace in cluster.live.peek_one(Ref("v1", "Namespace", name)) or ():
        if (level := dig(namespace, "metadata", "labels", _ENFORCE)) in ("baseline", "restricted"):
            reason = f"Workers are privileged, and the namespace enforces the level '{level}'."
            fix = f"Run: kubectl label --overwrite namespace {name} {_ENFORCE}=privileged"
            yield hazard(Id.PRIVILEGED_REFUSED, "slipway_namespace", reason, fix)


def _openshift(cluster: Cluster, account: str) -> Iterator[Finding]:
    kube, namespace = cluster.clients.kube, cluster.description.namespace
    if (constraints := privileged_constraints(kube)) is None:
        return
    fix = f"Run: oc adm policy add-scc-to-user privileged -z {account} -n {namespace}"
    try:
        if not any(may_use(kube, each, namespace, account) for each in constraints):
            reason = f"Workers are privileged, and OpenShift does not allow that to the service account {account}."
            yield hazard(Id.PRIVILEGED_REFUSED, "slipway_namespace", reason, fix)
    except ApiError as error:
        reason = f"OpenShift would not say whether it admits privileged workers: {error.message}."
        yield note(Id.NOT_CHECKED, "slipway_namespace", reason, fix)
