"""What the operator builds from a release: its node groups, and what "rolled out" means for each part."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ..._config.description.cluster import Description
from ..._core.objects import Object, Ref
from ..._core.tree import dig
from ..._kubernetes.placement import Placement
from ..._kubernetes.readiness import Target, is_observed, rolled_out
from ..base import mariadb
from ..base.interface import Daemon, ExecTarget, Workers
from . import names
from .identity import CONF_HASH
from .values import enabled

# slurmdbd, slurmd and sackd exit until the daemon that they need is up, and the kubelet backs off meanwhile.
_GRACE = 300


def described_workers(description: Description, values: Object) -> Iterator[Workers]:
    """The node groups in the merged values, so that one changed or added in the overrides is guarded like any other."""
    paths = {group.name: f"slipway_nodes[{index}]" for index, group in enumerate(description.nodes)}
    for key, entry in enabled(values, "nodesets").items():
        pod, resources = dig(entry, "podSpec", default={}), dig(entry, "slurmd", "resources")
        placement = Placement(
            requests={**dig(resources, "limits", default={}), **dig(resources, "requests", default={})},
            node_selector=dig(pod, "nodeSelector", default={}),
            affinity=dig(pod, "affinity", default={}),
            tolerations=dig(pod, "tolerations", default=[]),
            alone=not entry.get("oversubscribeNode"),
        )
        gpus = re.findall(r"\bgpu(?::[^:,]+)?:([0-9]+)\b", dig(entry, "extraConfMap", "Gres", default=""))
        ref = names.ref(description, "NodeSet", names.node_set(description, key))
        yield replace(
            _workers(ref, key, dig(entry, "replicas", default=1)),
            path=paths.get(key, f"slipway_overrides.nodesets.{key}"),
            gpus=sum(map(int, gpus)),
            placement=placement,
            limits=dig(resources, "limits", default={}),
        )


def running_workers(description: Description, node_set: Object) -> Workers:
    ref = Ref.of(node_set)
    return _workers(ref, ref.name.removeprefix(names.node_set(description, "")), node_set["spec"].get("replicas", 1))


def _workers(ref: Ref, name: str, count: int) -> Workers:
    return Workers(
        name=name,
        count=count,
        ref=ref,
        pods=names.pods("slurmd", ref.name),
        node_label=f"{names.WORKER_PREFIX}pod-hostname",
        leave_first={f"{names.WORKER_PREFIX}pod-deletion-cost": "-1000"},
        needs_reconcile_trigger=True,
    )


def exec_targets(description: Description, values: Object) -> Iterator[tuple[Daemon, ExecTarget]]:
    for daemon in (Daemon.CONTROLLER, Daemon.REST, *([Daemon.ACCOUNTING] if values["accounting"]["enabled"] else [])):
        yield daemon, ExecTarget(names.pods(daemon.value, description.name), daemon.value)
    if sets := ",".join(names.login_set(description, key) for key in enabled(values, "loginsets")):
        yield Daemon.LOGIN, ExecTarget(f"app.kubernetes.io/name=login,app.kubernetes.io/instance in ({sets})", "login")
    if description.database.backend == "mariadb":
        yield Daemon.DATABASE, mariadb.exec_target(mariadb.host(description))


def waits(description: Description, values: Object, sssd_hash: str | None = None) -> Iterator[Target]:
    """The waits for the workloads behind Slinky's resources, none of which has a Ready condition."""
    name, namespace = description.name, description.namespace
    daemons = [("StatefulSet", f"{name}-controller", values["controller"])]
    if values["accounting"]["enabled"]:
        daemons.append(("StatefulSet", f"{name}-accounting", values["accounting"]))
    daemons.append(("Deployment", f"{name}-restapi", values["restapi"]))
    for key, each in enabled(values, "loginsets").items():
        daemons.append(("Deployment", names.login_set(description, key), each))
    for kind, workload, section in daemons:
        test, stamped = partial(_carries, section, sssd_hash), partial(_stamped, section)
        yield Target("apps/v1", kind, workload, namespace, test=test, grace=_GRACE, caught_up=stamped)
    for group in described_workers(description, values):
        node_set = Target(names.API, "NodeSet", group.ref.name, namespace, test=node_set_rolled_out, pods=group.pods)
        yield replace(node_set, grace=_GRACE, needs_reconcile_trigger=group.needs_reconcile_trigger)


def accounting_passed_on(description: Description, values: Object) -> Target:
    def test(workload: Object) -> str | None:
        passed = _stamped(values["accounting"], workload) and is_observed(workload)
        return None if passed else "the operator has not passed the change on to it"

    return Target("apps/v1", "StatefulSet", f"{description.name}-accounting", description.namespace, test=test)


def stamp(obj: Object | None) -> str | None:
    found: str | None = dig(obj, "metadata", "annotations", names.STAMP)
    return found


def _stamped(section: Object, workload: Object) -> bool:
    return stamp(workload["spec"]["template"]) == stamp(section)


def _carries(section: Object, sssd_hash: str | None, workload: Object) -> str | None:
    spec = workload["spec"]
    if not _stamped(section, workload) or spec["replicas"] != section.get("replicas", spec["replicas"]):
        return "the operator has not passed the change on to it"
    if sssd_hash and dig(spec, "template", "metadata", "annotations", CONF_HASH, default=sssd_hash) != sssd_hash:
        return "the operator has not passed the new sssd.conf on to it"
    return rolled_out(workload)


def node_set_rolled_out(node_set: Object) -> str | None:
    if not is_observed(node_set):
        return "the operator has not seen the current generation; if this lasts, restart the operator"
    wanted = dig(node_set, "spec", "replicas", default=1)
    for words, key in (("exist", "replicas"), ("are updated", "updatedReplicas"), ("are ready", "readyReplicas")):
        if (count := dig(node_set, "status", key, default=0)) != wanted:
            return f"{count} pods {words}, and {wanted} should"
    return None
