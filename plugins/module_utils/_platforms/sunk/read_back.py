"""SUNK clusters that run, and the description that their values come to."""

import re
from collections.abc import Iterator
from typing import Any

from ..._config.description.cluster import Description
from ..._core.objects import Object, Ref
from ..._core.tree import dig, merge, pruned
from ..._core.version import Version
from ..._kubernetes.comparison import without_nulls
from ..._kubernetes.placement import requiring
from ..base import database_tls, mariadb, owned, read_back
from ..base.adoption import DiscoveredCluster, Installation, ReadBack, TargetValues
from ..base.interface import Live
from ..base.read_back import entries, maps, unless
from ..coreweave.kinds import API
from . import compute, database, names, operator, read_access, workloads
from .values import DASHBOARDS, values

# The guards need these written out, and each says what the chart or the operator does without it.
_OWN = ("compute.nodes.*.replicas", "controller.stateVolume.size", "login.groups")
_RESPELT = ("nsscache.enabled", "sssdContainer.enabled")
_CONTROLLER = "app.kubernetes.io/component=controller"


def discover(live: Live, namespace: str) -> Iterator[DiscoveredCluster]:
    """The clusters: from 8.0 each SlurmCluster that no SunkCluster made, and before it each slurmctld Deployment."""
    built = live.find(API, "SlurmCluster", namespace)
    older = live.find("apps/v1", "Deployment", namespace, _CONTROLLER) if live.serves(API, "NodeSet") else []
    seen = {(ref.namespace, ref.name) for ref in map(Ref.of, live.find(API, "SunkCluster", namespace))}
    for anchor in (*built, *filter(_runs_slurmctld, older)):
        ref = Ref.of(anchor)
        name = ref.name if anchor in built else ref.name.removesuffix("-controller")
        if (ref.namespace, name) not in seen and not dig(anchor, "metadata", "ownerReferences"):
            seen.add((ref.namespace, name))
            version = operator.chart_version(anchor) or _recorded(anchor, live)
            yield DiscoveredCluster("sunk", name, ref.namespace, version, anchor)


def _runs_slurmctld(deployment: Object) -> bool:
    return any(each["name"] == "slurmctld" for each in deployment["spec"]["template"]["spec"]["containers"])


def _recorded(anchor: Object, live: Live) -> Version | None:
    """The version in Helm's record. No label of the version is documented."""
    record = read_back.helm_record(live, *read_back.helm_owner(anchor))
    return Version.find(record.chart_version) if record and record.chart_name == "slurm" else None


def read(bare: Description, origin: Installation, live: Live) -> ReadBack:
    given, chosen = dict(origin.values), without_nulls(merge(origin.defaults, origin.values))
    registry = dig(given, "slurmCluster", "spec", "sunkImage", "repository") == f"{names.REGISTRY}/operator"
    outside = registry or False in (dig(given, "global", "cks"), dig(given, "global", "cks", "enabled"))
    shared = read_back.mounts(chosen.get("compute"), chosen.get("compute"))
    variables = merge(
        {"outside_coreweave": outside, "storage": read_back.storage(shared, names.HOME)},
        pruned(_control_plane(bare, given, chosen, live)),
        pruned(_services(bare, given)),
        pruned(_conf(bare, given)),
        pruned(_workers(bare, chosen, live)),
        pruned(_database(bare, given, chosen, live)),
        pruned(read_access.read(bare, given, chosen, shared)),
    )
    goals = [TargetValues(values, given, origin.defaults, own=_OWN, respelt=_RESPELT)]
    return _with_operator(bare, ReadBack(variables, goals), live)


def _control_plane(bare: Description, given: Object, chosen: Object, live: Live) -> Object:
    spec = dig(given, "slurmCluster", "spec") if names.is_8(bare) else given.get("controller")
    claim = workloads.state_claim(bare, live)
    size = dig(live.get(owned.claim_ref(bare, claim)) if claim else None, "spec", "resources", "requests", "storage")
    volume = dig(chosen, "controller", "stateVolume")
    state = {"size": dig(volume, "size") or size, "storage_class": dig(volume, "storageClassName") or None}
    protocol = dig(spec, "protocolVersion") or dig(given, "syncer", "config", "slurm", "protocolVersion")
    return {
        "control_plane": {
            **read_back.placed(spec),
            "controller": read_back.resources(given.get("controller")),
            "accounting": read_back.resources(given.get("accounting")),
            "protocol_version": protocol and str(protocol).replace("_", "."),
        },
        "storage": {"state": state},
        "keys": {"jwt_secret": dig(given, "jwt", "existingSecret") or None},
        "images": {
            "registry": _mirror(dig(given, "controller", "image")),
            **{part: read_back.image(dig(given, part, "image")) for part in ("controller", "accounting", "rest")},
            "cuda_version": unless(dig(given, "compute", "cudaVersion"), names.cuda(bare)),
            "pull_secrets": read_back.pull_secrets(given),
            "pull_policy": dig(given, "global", "imagePullPolicy"),
        },
    }


def _mirror(image: Any) -> str | None:
    """The mirror of the vendor's images, which a repository with no tag names."""
    registry, _, name = str(dig(image, "repository")).rpartition("/")
    return registry if name == "controller" and not dig(image, "tag") else None


def _services(bare: Description, given: Object) -> Object:
    rest, scheduler = given.get("rest"), given.get("scheduler")
    served = {
        "enabled": True,
        "replicas": dig(rest, "replicas"),
        "resources": read_back.resources(rest),
        "service_type": dig(rest, "service", "type"),
    }
    scheduled = {
        "enabled": True,
        "name": dig(scheduler, "config", "scheduler", "name") if names.is_8(bare) else dig(scheduler, "name"),
        "namespaces": dig(scheduler, "scope", "namespaces"),
    }
    return {
        "rest": served if dig(rest, "enabled") else None,
        "scheduler": scheduled if dig(scheduler, "enabled") else None,
        "scripts": {hook: dig(given, "compute", f"managed{hook.title()}Config") for hook in ("prolog", "epilog")},
        "s6": _s6(given),
    }


def _s6(given: Object) -> list[Object]:
    services: dict[str, Object] = {}
    for target in ("compute", "login"):
        listed = dig(given, target, "s6")
        for each in maps(listed) or [{"name": key, **entries(entry)} for key, entry in entries(listed).items()]:
            service = {
                **{key: each.get(key) for key in ("name", "type", "script", "packages")},
                "depends": each.get("depends") or each.get("dependencies"),
                "timeout_up": each.get("timeoutUp"),
                "timeout_down": each.get("timeoutDown"),
            }
            services.setdefault(str(each.get("name")), {**service, "targets": []})["targets"].append(target)
    return list(services.values())


def _conf(bare: Description, given: Object) -> Object:
    conf = {key: value for key, value in entries(given.get("slurmConfig")).items() if not isinstance(value, dict)}
    name = read_back.taken(conf, "ClusterName") or (not names.is_8(bare) and given.get("clusterName")) or None
    links = {setting: conf.pop(key, None) or None for setting, key in DASHBOARDS.items()}
    return {
        "slurm_conf": {"ClusterName": unless(name, bare.name), **conf},
        "cgroup_conf": dig(given, "slurmConfig", "cgroupConfig"),
        "monitoring": links,
    }


def _workers(bare: Description, chosen: Object, live: Live) -> Object:
    running = {group.name: group.count for group in workloads.running_workers(bare, live)}
    switches = {name: dig(chosen, "compute", name, "enabled") or None for name in ("ssh", "pyxis")}
    return {
        "nodes": [
            {**_group(key, entry), "count": running.get(key, entry.get("replicas", 0)), **switches}
            for key, entry in compute.enabled(chosen).items()
        ],
        "partitions": list(_partitions(bare, chosen)),
        "upgrade": {"max_unavailable": unless(dig(chosen, "compute", "maxUnavailable"), names.MAX_UNAVAILABLE)},
    }


def _group(key: str, entry: Object) -> Object:
    size, matches = read_back.size(entry), read_back.matches_of(entry.get("affinity"))
    labels = read_back.labels_of(matches)
    others = [each for each in matches if each.get("key") not in labels]
    typed = re.fullmatch(r"([^:]+):[0-9]+", str(entry.get("gresGpu")))
    return {
        "name": key,
        **size,
        "gpu_type": typed[1] if typed and "gpus" in size else None,
        "instance_type": labels.pop(compute.INSTANCE_TYPE, None),
        "definitions": entry.get("definitions"),
        "features": [each for each in entry.get("staticFeatures") or () if each != key],
        "image": read_back.image(entry.get("image")),
        "node_selector": labels,
        "affinity": requiring(others),
        "tolerations": entry.get("tolerations"),
        "conf": entry.get("config"),
    }


def _partitions(bare: Description, chosen: Object) -> Iterator[Object]:
    if not names.is_8(bare):
        for name, line in entries(dig(chosen, "compute", "partitions")).items():
            if line:
                yield read_back.partition(name, read_back.pairs(str(line).split()))
        return
    for name, entry in entries(chosen.get("partitions")).items():
        if name != "auto" and dig(entry, "enabled", default=True):
            yield read_back.partition(name, entries(dig(entry, "config")), default=bool(dig(entry, "default")))


def _database(bare: Description, given: Object, chosen: Object, live: Live) -> Object:
    backend = database.backend_of(bare, chosen, bare.version.major)
    connection = database.connection_of(chosen, bare.version.major)
    conf = entries(dig(given, "accounting", "config"))
    port = read_back.taken(conf, "StoragePort") or connection.get("storagePort")
    settings: Object = {"backend": backend, "name": connection.get("storageLoc"), "conf": conf}
    user = {"user": unless(connection.get("storageUser"), "slurm")}
    if backend == "mariadb" and (bundled := read_back.bundled_database(bare, live)):
        return merge({"database": {**settings, **user}}, bundled)
    if backend in ("external", "mariadb"):
        password = {"name": connection.get("existingSecret"), "key": database.KEY}
        server = {"host": connection.get("storageHost"), "port": unless(port, mariadb.PORT), **user}
        settings |= database_tls.read_back(conf, dig(given, "accounting", "volumes"))
        return {"database": {**settings, "backend": "external", **server, "password_secret": password}}
    if backend == "slurmdbd":
        remote = dig(chosen, "accounting", "external")
        return {"database": {"backend": backend, **{key: remote.get(key) for key in ("host", "port", "user")}}}
    if backend == "bitnami":
        return {"database": {**settings, **_server(dig(given, "mysql", "primary"), "storageClass")}}
    if backend == "none":
        return {"database": {"backend": backend}}
    cluster = dig(given, "database" if names.is_8(bare) else "moco", "mysqlCluster")
    return {
        "database": {**settings, **_server(cluster, "storageClassName"), "replicas": dig(cluster, "replicas")},
        "images": {"database": read_back.image(dig(cluster, "image"))},
    }


def _server(server: Any, class_key: str) -> Object:
    return {
        "size": dig(server, "persistence", "size"),
        "storage_class": dig(server, "persistence", class_key),
        "resources": read_back.resources(server),
    }


def _with_operator(bare: Description, reading: ReadBack, live: Live) -> ReadBack:
    """The result with the operator, whose values must stay as recorded, as other clusters share its release."""
    managers = live.namesakes("apps/v1", "Deployment", operator.MANAGER)
    if not (release := read_back.operator_release(bare, reading, live, managers, operator.RELEASE)):
        return reading.with_operator({"manage": False})
    given = release.record.values
    settings = {
        **read_back.operator(release, bare.version, operator.namespace(bare)),
        "moco": dig(given, "moco", "enabled"),
        "device_plugin": {"enabled": dig(given, "nvidia-device-plugin", "enabled") or None},
    }
    return reading.with_operator(settings, TargetValues(operator.values, given, operator=True))
