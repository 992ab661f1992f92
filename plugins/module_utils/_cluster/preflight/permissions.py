"""Whether the account may make the planned changes, watch them arrive, and do what an operation does besides."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from ..._clients.kube.api import Kube, in_parallel
from ..._core.findings import Finding, Id, blocker
from ..._core.objects import Ref
from ..._core.plan import Action, Change
from ..._platforms.base.interface import Part, Stage
from ..context import Cluster
from ..delivery.registry import delivery_of

Permission = tuple[str, str, str, str]
"""A verb, an API group, a resource and a namespace."""
Needs = Sequence[tuple[str, str, Sequence[str]]]
"""Groups and resources in the cluster's namespace, each with its verbs."""

LEASES: Needs = (("coordination.k8s.io", "leases", ("get", "create", "patch", "delete")),)
SLURM: Needs = (("", "pods", ("list", "watch")), ("", "pods/exec", ("get", "create")))
# Helm's releases, the journal and the last description are Secrets.
RECORDS: Needs = (("", "secrets", ("get", "list", "create", "update", "patch", "delete")),)
RESTARTS: Needs = (("", "pods", ("get", "delete")),)
HELPER_PODS: Needs = (("", "pods", ("get", "create", "delete")),)
SCALE_IN: Needs = (("", "pods", ("patch",)),)
DATABASE_PROBE: Needs = (*HELPER_PODS, ("", "serviceaccounts", ("list", "watch")))

_VERBS = {Action.CREATE: ("create", "patch"), Action.UPDATE: ("patch",), Action.DELETE: ("delete",)}
# Changes to what is no Kubernetes object: a Helm revision alone, a backup, Slurm's own data.
_NO_OBJECTS = ("helm.sh/v3", "slipway", "slurm")


def check(cluster: Cluster, changes: Sequence[Change], *needs: Needs) -> list[Finding]:
    """The missing permissions of a run that takes the cluster's Lease, keeps its Secrets and asks Slurm."""
    needed = chain(within(cluster, LEASES, RECORDS, SLURM, *needs), _changing(cluster, changes))
    return missing_permissions(cluster.clients.kube, needed)


def check_stages(cluster: Cluster, stages: Sequence[Stage], changes: Sequence[Change], *needs: Needs) -> list[Finding]:
    """The missing permissions for these stages. The operator's alone need none in the cluster's namespace."""
    own = any(stage.part is not Part.OPERATOR for stage in stages)
    needed = [*within(cluster, LEASES, RECORDS, SLURM, *needs)] if own else []
    needed += _changing(cluster, changes)
    for target in (target for stage in stages for target in stage.waits):
        needed += _on(cluster, Ref(target.api_version, target.kind, "", target.namespace), "list", "watch")
    # A release of the operator has its Lease and Helm's Secrets in its own namespace, whatever objects it changes.
    shared = {each.ref.namespace for each in changes} - {cluster.description.namespace}
    for namespace in delivery_of(cluster.description).state_namespaces(stages):
        if namespace in shared or "" in shared:
            needed += _in_namespace((*LEASES, *RECORDS), namespace)
    return missing_permissions(cluster.clients.kube, needed)


def within(cluster: Cluster, *needs: Needs) -> Iterator[Permission]:
    return _in_namespace(list(chain(*needs)), cluster.description.namespace)


def _in_namespace(needs: Needs, namespace: str) -> Iterator[Permission]:
    return ((verb, group, resource, namespace) for group, resource, verbs in needs for verb in verbs)


def _changing(cluster: Cluster, changes: Sequence[Change]) -> Iterator[Permission]:
    for change in changes:
        restart = change.ref.kind == "Pod" and change.action is Action.UPDATE and not change.after
        yield from _on(cluster, change.ref, *(("delete",) if restart else _VERBS[change.action]))


def _on(cluster: Cluster, ref: Ref, *verbs: str) -> Iterator[Permission]:
    if ref.api_version in _NO_OBJECTS:
        return
    served = cluster.live.serves(ref.api_version, ref.kind) and cluster.clients.kube.resource(ref.api_version, ref.kind)
    plural = served.plural if served else f"{ref.kind.lower()}s"
    yield from ((verb, ref.api_version.rpartition("/")[0], plural, ref.namespace) for verb in verbs)


def missing_permissions(kube: Kube, needed: Iterable[Permission]) -> list[Finding]:
    """One finding for each resource and namespace. A read-only plan is for another account to carry out."""
    if kube.read_only or kube.can("*", "*", "*"):
        return []
    asked = sorted(set(needed))
    refused: dict[tuple[str, str], list[str]] = defaultdict(list)
    answers = in_parallel(lambda each: kube.can(*each), asked)
    for (verb, group, resource, namespace), allowed in zip(asked, answers, strict=True):
        if not allowed:
            where = f"in the namespace {namespace}" if namespace else "across the cluster"
            refused[f"{resource}.{group}".rstrip("."), where].append(verb)
    reasons = (f"The account may not {', '.join(verbs)} {what} {where}." for (what, where), verbs in refused.items())
    fix = "Grant that, or use another account. docs/permissions.md has the roles."
    return [blocker(Id.PERMISSION_MISSING, "slipway_kubernetes", reason, fix) for reason in reasons]
