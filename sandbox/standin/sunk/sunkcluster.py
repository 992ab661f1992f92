"""SunkCluster, the self-service resource, and the NodePools that it asks for."""

from sandbox.standin import conditions, objects
from sandbox.standin.api import CLAIM, CONFIG_MAP, NODE, SECRET, Kind, Object
from sandbox.standin.conditions import Condition
from sandbox.standin.kube import Kube, deleting, now
from sandbox.standin.store import key_of
from sandbox.standin.sunk import library
from sandbox.standin.sunk.nodesets import NODE_SET
from sandbox.standin.sunk.slurmcluster import SLURM_CLUSTER
from sandbox.standin.sunk.status import aggregate, waiting_for

_SUNK_CLUSTER = Kind("sunk.coreweave.com/v1alpha1", "SunkCluster")
_NODE_POOL = Kind("compute.coreweave.com/v1alpha1", "NodePool")
_MANAGED = {"app.kubernetes.io/managed-by": "sunk"}
# The one node joins a pool by getting this label, which the pool's pods require.
_POOL_LABEL = "pool.standin.slipway.dev/{}"
_OUT_OF_QUOTA = "gb300-4x-e"


def reconcile(kube: Kube) -> None:
    provider = next((each["data"] for each in kube.find(CONFIG_MAP) if key_of(each)[1] == "sunk-self-service"), None)
    if provider is None:
        return
    clusters = [each for each in kube.find(_SUNK_CLUSTER) if not deleting(each)]
    clusters.sort(key=lambda each: each["metadata"]["creationTimestamp"])
    short = _pools(kube, clusters[0]["spec"].get("nodes", []) if clusters else [])
    for resource in clusters:
        with kube.syncing(resource):
            if resource is clusters[0]:
                _build(kube, resource, provider, short)
            else:
                refusal = Condition("Ready", False, "Error", f"SunkCluster {key_of(clusters[0])[1]} is already active")
                kube.set_status(resource, {"conditions": conditions.stamped(resource, [refusal])})


def _pools(kube: Kube, entries: list[Object]) -> list[str]:
    """Returns the pools that are short of nodes."""
    node = kube.find(NODE)[0]
    labels: dict[str, str | None] = {key: None for key in node["metadata"]["labels"] if _POOL_LABEL.format("") in key}
    short = []
    for entry in entries:
        spec = {"instanceType": entry["instanceType"], "targetNodes": entry["count"]}
        pool = kube.apply(objects.make(_NODE_POOL, {"name": entry["name"], "labels": _MANAGED}, spec=spec))
        no_quota = f"There is no quota for {_OUT_OF_QUOTA}" if entry["instanceType"] == _OUT_OF_QUOTA else ""
        stuck = pool["metadata"].get("annotations", {}).get("standin.slipway.dev/stuck", no_quota)
        quota = Condition("Quota", not stuck, "Over" if stuck else "Under", stuck)
        current = 0 if stuck else entry["count"]
        kube.set_status(pool, {"currentNodes": current, "conditions": conditions.stamped(pool, [quota])})
        labels[_POOL_LABEL.format(entry["name"])] = "true" if current else None
        short += [entry["name"]] if current < entry["count"] else []
    for pool in kube.find(_NODE_POOL, labels=_MANAGED):
        if key_of(pool)[1] not in {entry["name"] for entry in entries}:
            kube.delete(pool)
    if any(node["metadata"]["labels"].get(key) != value for key, value in labels.items()):
        kube.patch(node, {"metadata": {"labels": labels}})
    return short


def _build(kube: Kube, resource: Object, provider: Object, short: list[str]) -> None:
    namespace, name = key_of(resource)
    spec = resource["spec"]
    volumes = _volumes(resource)
    for claim, volume in volumes.items():
        size = {"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": volume["size"]}}}
        kube.create(objects.make(CLAIM, objects.meta(namespace, claim, {}), spec=size))
    shared = {
        # The version goes into the tag as it is, so one without its `v` names an image that does not exist.
        "slurmImage": {"tag": f"{spec['slurmVersion']}-ubuntu{spec['ubuntuVersion']}"},
        "sharedVolumes": [{"name": claim, "persistentVolumeClaim": {"claimName": claim}} for claim in volumes],
        "sharedMounts": [{"name": claim, "mountPath": volume["path"]} for claim, volume in volumes.items()],
    }
    compute = _compute(spec)
    slurm_spec = {**shared, **_control_plane(spec, compute), "nsscache": _nsscache(kube, resource, provider["scimUrl"])}
    slurm = kube.apply(objects.make(SLURM_CLUSTER, objects.meta(namespace, name, {}), spec=slurm_spec), resource)
    wanted = library.render({**shared, "name": name, "namespace": namespace, "compute": compute}, "nodeSets")
    library.converge(kube, resource, wanted, (NODE_SET,))
    _report(kube, resource, slurm, short, current=provider["schema"] == "current")


def _volumes(resource: Object) -> dict[str, Object]:
    name, storage = key_of(resource)[1], resource["spec"]["storage"]
    additional = {f"{name}-mount-{objects.digest(each['path'])}": each for each in storage.get("additionalMounts", [])}
    return {f"{name}-home": storage["homeDir"], **additional}


def _in_pools(names: list[str]) -> Object:
    terms = [{"matchExpressions": [{"key": _POOL_LABEL.format(name), "operator": "Exists"}]} for name in names]
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}}


def _s6(spec: Object, target: str) -> list[Object]:
    return [service for service in spec.get("s6", []) if target in service["targets"]]


def _compute(spec: Object) -> Object:
    nodes = {
        entry["name"]: {
            "enabled": True,
            "replicas": entry["count"],
            "definitions": [entry["instanceType"]],
            "affinity": _in_pools([entry["name"]]),
        }
        for entry in spec.get("nodes", [])
        if not entry["controlPlane"]
    }
    return {"nodes": nodes, "cudaVersion": spec["cudaVersion"], "maxUnavailable": 1, "s6": _s6(spec, "compute")}


def _control_plane(spec: Object, compute: Object) -> Object:
    login = spec.get("login", {})
    groups = [{**group, "groupPods": group["groupPod"]} for group in login.get("groups", [])]
    kinds = {}
    for kind in ("userPods", "groupPods"):
        own = login.get(kind, {})
        pod = {"resources": {"requests": own["resources"]}} if "resources" in own else {}
        kinds[kind] = {"pod": pod, "service": own.get("access", login.get("access", {}))}
    return {
        "sunkImage": {"tag": f"v{spec['sunkVersion'].removeprefix('v')}"},
        "affinity": _in_pools([each["name"] for each in spec.get("nodes", []) if each["controlPlane"]] or ["none"]),
        "accounting": {"database": {"backend": "cwdb"}},
        "controller": {},
        "compute": {},
        "login": {"groups": groups, "s6": _s6(spec, "login"), **kinds},
        "nodeSets": {key: {"create": True, "config": {}} for key in compute["nodes"]},
        "partitions": {"all": {}, "auto": {}},
        "scheduler": spec["scheduler"],
        "slurmConfig": spec.get("slurmConfig", {}),
    }


def _nsscache(kube: Kube, resource: Object, url: str) -> Object:
    namespace, name = key_of(resource)
    login, secret = resource["spec"].get("login", {}), f"{name}-nsscache-scim-secret"
    return {
        "enabled": True,
        "existingSecret": secret,
        "fetchInterval": 10,
        "groups": [group["name"] for group in login.get("groups", [])],
        "sudoGroups": login.get("sudoGroups", []),
        "overrideHomeDirectory": f"{resource['spec']['storage']['homeDir']['path']}/%%u",
        "slurmUserProvisioning": {"enabled": True, "defaultSlurmAccount": "cw-sup"},
        "nsscacheConfig": {"default": {"scim_base_url": url if kube.get(SECRET, namespace, secret) else ""}},
    }


def _report(kube: Kube, resource: Object, slurm: Object, short: list[str], *, current: bool) -> None:
    # Ready pods of any revision count, so Ready can be true long before a roll ends.
    unready = []
    for node_set in library.owned(kube, NODE_SET, resource):
        ready, wanted = node_set.get("status", {}).get("numberReady", 0), node_set["spec"]["replicas"]
        key = key_of(node_set)[1].removeprefix(f"{key_of(resource)[1]}-")
        unready += [f"{key} ({ready}/{wanted} ready)"] if ready < wanted else []
    up = conditions.holds(slurm, "Ready")
    always = ["ControllerManagerAvailable", "NvidiaDevicePluginAvailable"]
    always += ["ValidationSucceeded", "VolumesAvailable", "TunablesAvailable"] if current else ["CertManagerAvailable"]
    message = conditions.find(slurm, "Ready").get("message", "")
    listed = [
        waiting_for("NodePoolsAvailable", "NodePools not at target", short),
        waiting_for("NodeSetsAvailable", "NodeSets not ready", unready),
        Condition("SlurmClusterAvailable", up, "Ready" if up else "InProgress", message),
        *(Condition(name, True, "Ready") for name in always),
    ]
    last_ready = resource.get("status", {}).get("lastReadyTime")
    overall = aggregate(listed, ("Degraded" if current else "InProgress") if last_ready else "Bootstrapping")
    if overall.holds and not conditions.holds(resource, "Ready"):
        last_ready = now()
    status = {"conditions": conditions.stamped(resource, [overall, *listed]), "lastReadyTime": last_ready}
    kube.set_status(resource, status)
