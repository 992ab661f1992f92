"""What a release comes to: its node groups and claims, and what "rolled out" means for each part."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ..._config.description.cluster import Description
from ..._core.objects import Object, Ref
from ..._core.tree import dig
from ..._kubernetes.placement import Placement, requiring
from ..._kubernetes.readiness import Target, Test, condition, rolled_out
from ..base.interface import Live, Workers
from ..base.persistent_state import STATE_ROOT
from ..coreweave import nodesets
from ..coreweave.kinds import API, MOCO
from . import compute, database, names, scheduling

_DAEMONS = ("controller", "accounting", "rest", "syncer", "scheduler", "nsscache")
_PRODUCTION = {"key": scheduling.STATE, "operator": "In", "values": ["production"]}


def described_workers(description: Description, chosen: Object) -> Iterator[Workers]:
    """The node groups in the merged values, so that one changed or added in the overrides is guarded like any other."""
    paths = {group.name: f"slipway_nodes[{index}]" for index, group in enumerate(description.nodes)}
    for key, entry in compute.enabled(chosen).items():
        gpus = re.search(r"(?:^|:)([0-9]{1,4})$", str(entry.get("gresGpu")))
        path = paths.get(key, f"slipway_overrides.compute.nodes.{key}")
        group = nodesets.workers(description, key, entry["replicas"], path)
        yield replace(group, gpus=int(gpus[1]) if gpus else 0, placement=_placed(entry))


def _placed(entry: Object) -> Placement:
    """Where a group's pods may run. A definition inside the chart may narrow this, which only the wait can tell."""
    matches = {each["key"]: each for each in (_PRODUCTION, *(scheduling.required(entry.get("affinity")) or ()))}
    resources = entry.get("resources")
    return Placement(
        requests={**dig(resources, "limits", default={}), **dig(resources, "requests", default={})},
        affinity=requiring(list(matches.values())) or {},
        tolerations=[*dig(entry, "tolerations", default=[]), scheduling.LOCK],
    )


def running_workers(description: Description, live: Live) -> Iterator[Workers]:
    """The groups that run. Another cluster's name may start with ours, so a NodeSet must name no other release."""
    for node_set in live.find(API, "NodeSet", description.namespace):
        release = dig(node_set, "metadata", "annotations", "meta.helm.sh/release-name", default=description.name)
        if release == description.name and names.ours(description, node_set, ""):
            key = Ref.of(node_set).name.removeprefix(f"{description.name}-")
            yield nodesets.workers(description, key, nodesets.size(node_set))


def state_claim(description: Description, live: Live) -> str:
    """The state's claim, read from slurmctld's pod as 8.x does not document its name; empty while there is none."""
    pod = dig(nodesets.deployment(description, live, "controller"), "spec", "template", "spec", default={})
    mounts = (mount for container in pod.get("containers", ()) for mount in container.get("volumeMounts", ()))
    mounted = {mount["name"] for mount in mounts if mount["mountPath"].startswith(STATE_ROOT)}
    volumes = (volume for volume in pod.get("volumes", ()) if volume["name"] in mounted)
    claims = filter(None, (dig(volume, "persistentVolumeClaim", "claimName") for volume in volumes))
    return str(next(claims, "" if names.is_8(description) else f"{description.name}-slurmctld-state"))


def waits(description: Description, chosen: Object) -> Iterator[Target]:
    """The waits for the workloads themselves, since a SlurmCluster is Ready with pods of any revision."""
    name, namespace, backend = description.name, description.namespace, database.backend(description)

    def each(api_version: str, kind: str, test: Test, *parts: str) -> Target:
        def only_ours(obj: Object) -> str | None:
            return test(obj) if Ref.of(obj).name == name or names.ours(description, obj, *parts) else None

        return Target(api_version, kind, namespace=namespace, test=only_ours, grace=names.GRACE)

    yield each("apps/v1", "Deployment", rolled_out, *_DAEMONS)
    if names.is_8(description):
        if any(group["groupPods"] for group in dig(chosen, "login", "groups", default=[])):
            yield each("apps/v1", "StatefulSet", rolled_out, "login-")
    else:
        if dig(chosen, "login", "enabled") and dig(chosen, "login", "updateStrategy") is None:
            yield Target("apps/v1", "StatefulSet", f"{name}-login", namespace, grace=names.GRACE)
        if backend == "bitnami":
            yield Target("apps/v1", "StatefulSet", f"{name}-mysql", namespace)
        elif backend == "moco":
            yield each(MOCO, "MySQLCluster", condition("Available"), "")
    yield from map(nodesets.target, described_workers(description, chosen))
