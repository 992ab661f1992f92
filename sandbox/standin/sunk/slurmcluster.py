"""SlurmCluster: from 8.0 the operator builds all of a cluster but its NodeSets."""

import secrets

from sandbox.standin import conditions, objects
from sandbox.standin.api import CLAIM, DEPLOYMENT, POD, SECRET, SERVICE, STATEFUL_SET, Kind, Object
from sandbox.standin.conditions import Condition
from sandbox.standin.kube import Kube, deleting
from sandbox.standin.store import key_of
from sandbox.standin.sunk import database, library, logins
from sandbox.standin.sunk.status import aggregate, waiting_for

SLURM_CLUSTER = Kind("sunk.coreweave.com/v1alpha1", "SlurmCluster")

_CONDITIONS = {
    "controller": "SlurmctldAvailable",
    "login": "LoginAvailable",
    "accounting": "AccountingAvailable",
    "scheduler": "SchedulerAvailable",
    "syncer": "SyncerAvailable",
    "nsscache": "NsscacheAvailable",
    "rest": "RestdAvailable",
    "cleanup-completing": "CleanupCompletingAvailable",
}


def reconcile(kube: Kube, *, adopt: bool) -> None:
    for resource in kube.find(SLURM_CLUSTER):
        if not deleting(resource) and not _old_controller_remains(kube, resource):
            with kube.syncing(resource):
                _build(kube, resource, _describe(kube, resource, adopt))


def _old_controller_remains(kube: Kube, resource: Object) -> bool:
    """After Helm has deleted the 7.x Deployment, its pod may still be writing the state."""
    namespace, name = key_of(resource)
    pods = kube.find(POD, namespace, {"sunk.coreweave.com/cluster": name, "app.kubernetes.io/name": "slurmctld"})
    return bool(pods) and not kube.get(DEPLOYMENT, namespace, f"{name}-controller")


def _describe(kube: Kube, resource: Object, adopt: bool) -> Object:
    """The argument of the library chart."""
    namespace, name = key_of(resource)
    spec = resource["spec"]

    def choose(kind: Kind, old: str, new: str) -> str:
        survivor = kube.get(kind, namespace, old) if adopt else None
        return old if survivor and not deleting(survivor) else new

    after_7 = kube.get(CLAIM, namespace, f"{name}-slurmctld-state")
    own_jwt = kube.get(SECRET, namespace, f"{name}-jwt-key") or (after_7 and not adopt)
    settings = spec["accounting"]["database"]
    kind = database.KINDS.get(settings["backend"])
    backend = choose(kind, f"{name}-moco", name) if kind else ""
    cluster = {
        **spec,
        "name": name,
        "namespace": namespace,
        "stateClaim": choose(CLAIM, f"{name}-slurmctld-state", f"{name}-controller-state"),
        "hostKeyClaim": choose(CLAIM, f"{name}-ssh-keys", f"{name}-login-host-keys"),
        "jwtSecret": f"{name}-jwt-key" if own_jwt else f"{name}-jwt",
        "restName": f"{name}-restd",
        "slurmdbd": f"{name}-accounting.{namespace}",
        "db": database.connection(settings, backend),
        "databaseObject": kind and {"apiVersion": kind.api_version, "kind": kind.name, "name": backend},
        "nodeKeys": sorted(spec["nodeSets"]),
        "partitionLines": _partitions(spec["partitions"], spec["nodeSets"]),
    }
    return {**cluster, "logins": logins.entities(kube, cluster)}


def _partitions(given: Object, node_sets: Object) -> dict[str, str]:
    named = {name: each for name, each in given.items() if each.get("enabled", True)}
    partitions = {}
    if (auto := named.pop("auto", None)) is not None:
        for key, own in node_sets.items():
            if own["create"]:
                partitions[key] = {"Nodes": key, **(auto.get("config") or {}), **own["config"]}
    for name, each in named.items():
        default = {"Default": "YES"} if each.get("default") else {}
        partitions[name] = {"Nodes": each.get("feature") or "ALL", **(each.get("config") or {}), **default}
    if "all" in partitions and not any(str(each.get("Default")).upper() == "YES" for each in partitions.values()):
        partitions["all"]["Default"] = "YES"
    return {name: " ".join(f"{key}={value}" for key, value in each.items()) for name, each in partitions.items()}


def _build(kube: Kube, resource: Object, cluster: Object) -> None:
    for key, name in {"munge": f"{cluster['name']}-munge", "jwt": cluster["jwtSecret"]}.items():
        metadata = objects.meta(cluster["namespace"], name, {})
        kube.create(objects.secret(metadata, {f"{key}.key": secrets.token_bytes(1024)}), resource)

    parts = ["stateful", "control", "hooks"]
    parts += ["nsscache"] if cluster["nsscache"].get("enabled") else []
    parts += ["loginCommon", "logins"] if cluster["login"].get("groups") else []
    wanted = library.render(cluster, *parts)
    backend = next((item for item in wanted if item["kind"] in ("MySQLCluster", "CWDBCluster")), None)
    listed = [database.provide(kube, resource, backend)]
    library.converge(
        kube, resource, [item for item in wanted if item is not backend], (DEPLOYMENT, STATEFUL_SET, SERVICE)
    )

    workloads = library.owned(kube, DEPLOYMENT, resource) + library.owned(kube, STATEFUL_SET, resource)
    listed += [_available(name, component, workloads) for component, name in _CONDITIONS.items()]
    kube.set_status(resource, {"conditions": conditions.stamped(resource, [aggregate(listed, "InProgress"), *listed])})


def _available(name: str, component: str, workloads: list[Object]) -> Condition:
    """Ready pods of any revision count, so this can hold in the middle of a rollout."""
    pending = [
        each["metadata"]["name"]
        for each in workloads
        if each["metadata"]["labels"]["app.kubernetes.io/component"] == component
        and each["status"].get("readyReplicas", 0) < each["spec"]["replicas"]
    ]
    return waiting_for(name, "Workloads not ready", pending)
