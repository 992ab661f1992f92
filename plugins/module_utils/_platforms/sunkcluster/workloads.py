"""What the operator builds from a SunkCluster, and the waits for it. Its objects' names are found, not assumed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from ..._config.description.cluster import Description
from ..._core.clock import Stopwatch
from ..._core.objects import Object, Ref
from ..._kubernetes.readiness import Target
from ..base.interface import Live, Part, Stage, Workers
from ..coreweave import conditions, nodesets
from ..coreweave.kinds import API
from . import changes, shapes


def workers(description: Description, spec: Object, live: Live) -> list[Workers]:
    """The node groups. A NodeSet is named after its group, with or without the cluster's name before it."""
    existing = {Ref.of(each).name for each in live.peek(API, "NodeSet", description.namespace) or []}
    paths = {group.name: f"slipway_nodes[{index}]" for index, group in enumerate(description.nodes)}
    groups = changes.groups(spec)
    found = []
    for entry in changes.workers(spec):
        name = entry["name"]
        group = nodesets.workers(description, name, int(entry["count"]), paths.get(name, "slipway_overrides.nodes"))
        # In the cluster "a", a NodeSet "a-b" is the group "b"'s, even if a group is named "a-b".
        bare = not (name.startswith(f"{description.name}-") and name[len(description.name) + 1 :] in groups)
        names = [group.ref.name, *([name] if bare else [])]
        ref = replace(group.ref, name=next((each for each in names if each in existing), group.ref.name))
        pods = f"{nodesets.COMPUTE},app.kubernetes.io/instance in ({','.join(each[:63].rstrip('-') for each in names)})"
        found.append(replace(group, ref=ref, pods=pods))
    return found


def stages(description: Description, manifest: Object, groups: Sequence[Workers]) -> Iterator[Stage]:
    """The manifest and its waits. Each level is read only when the one above has passed the change on."""
    explain, namespace = conditions.ConditionExplainer(description), description.namespace
    yield Stage(Part.CLUSTER, objects=[manifest], waits=[conditions.target(description, shapes.KIND)], explain=explain)
    yield Stage(Part.CLUSTER, waits=[conditions.target(description, "SlurmCluster")], explain=explain)
    waits = [Target("apps/v1", "Deployment", namespace=namespace, labels="app.kubernetes.io/component=controller")]
    if any(group.count for group in groups):
        counts = {group.ref.name: group.count for group in groups}
        waits += [Target(API, "NodeSet", namespace=namespace, test=partial(_rolled_out, counts, Stopwatch()))]
    yield Stage(Part.CLUSTER, waits=waits, explain=explain)


def _rolled_out(counts: Mapping[str, int], watch: Stopwatch, node_set: Object) -> str | None:
    if counts.get(Ref.of(node_set).name) not in (None, nodesets.size(node_set)):
        return "the operator has not passed the new count on to it"
    return nodesets.rolled_out(watch, node_set)
