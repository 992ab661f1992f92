"""Settings from the shapes that every chart's values share."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from ..._config.description.cluster import Description
from ..._core.objects import Object, Ref
from ..._core.tree import dig
from ..._core.version import Version
from ..._kubernetes.placement import REQUIRED
from ..._kubernetes.release import ReleaseRecord
from . import mariadb, owned
from .adoption import ReadBack
from .interface import Live


def maps(items: Any) -> list[Object]:
    """The maps in a list. A chart ignores much, so values may hold anything."""
    return [each for each in items if isinstance(each, dict)] if isinstance(items, list) else []


def entries(section: Any) -> Object:
    return dict(section) if isinstance(section, Mapping) else {}


def unless(value: Any, *defaults: Any) -> Any:
    return None if value in defaults else value


def resources(container: Any) -> Object:
    given = dig(container, "resources")
    return {
        "cpu": dig(given, "requests", "cpu"),
        "memory": dig(given, "requests", "memory") or dig(given, "limits", "memory"),
    }


def size(container: Any) -> Object:
    """A worker's CPUs, memory and GPUs. Slurm sees the limits."""
    amounts = {**entries(dig(container, "resources", "requests")), **entries(dig(container, "resources", "limits"))}
    gpu = next((name for name in amounts if name.endswith("/gpu") or name.startswith("gpu.")), None)
    gpus = {"gpus": amounts[gpu], "gpu_resource": gpu} if gpu and amounts[gpu] not in (0, "0") else {}
    return {"cpu": amounts.get("cpu"), "memory": amounts.get("memory"), **gpus}


def image(given: Any) -> str | None:
    repository, tag = dig(given, "repository"), dig(given, "tag")
    return f"{repository}:{tag}" if repository and tag else None


def pull_secrets(values: Any) -> list[str]:
    return [each["name"] for each in maps(dig(values, "imagePullSecrets")) if "name" in each]


def taken(conf: Object, key: str) -> Any:
    """Remove a Slurm key in whatever case it has, and return its value."""
    spelt = next((name for name in conf if name.lower() == key.lower()), None)
    return conf.pop(spelt) if spelt else None


def pairs(words: Iterable[str]) -> dict[str, str]:
    return {key: value for key, equals, value in (word.partition("=") for word in words) if equals}


def partition(name: str, conf: Mapping[str, Any], nodes: Iterable[str] = (), default: bool = False) -> Object:
    rest = dict(conf)
    groups = [*nodes, *filter(None, str(taken(rest, "Nodes") or "").split(","))]
    return {
        "name": name,
        "nodes": [] if "ALL" in groups else groups,
        "default": str(taken(rest, "Default")).lower() in ("yes", "true") or default,
        "max_time": unless(taken(rest, "MaxTime"), "UNLIMITED"),
        "conf": rest,
    }


def mounts(pod: Any, container: Any) -> list[Object]:
    """The whole claims that a container mounts."""
    claims = {each.get("name"): dig(each, "persistentVolumeClaim", "claimName") for each in maps(dig(pod, "volumes"))}
    return [
        {"name": each["name"], "path": each.get("mountPath"), "claim": claim, "read_only": bool(each.get("readOnly"))}
        for each in maps(dig(container, "volumeMounts"))
        if (claim := claims.get(each.get("name"))) and not each.get("subPath")
    ]


def in_all(lists: list[list[Object]]) -> list[Object]:
    return [each for each in lists[0] if all(each in other for other in lists)] if lists else []


def storage(shared: list[Object], home_path: str) -> Object:
    """The storage settings. Only a volume named `home` can be the home: any other name would change the pods."""
    home = next((each for each in shared if each["name"] == "home" and not each["read_only"]), None)
    return {
        "home": home and {"claim": home["claim"], "path": unless(home["path"], home_path)},
        "shared": [each for each in shared if each is not home],
    }


def bundled_database(description: Description, live: Live) -> Object | None:
    """The settings of the MariaDB that this collection made for the cluster, if it made one."""
    claim = live.get(owned.claim_ref(description, mariadb.need(description).name))
    if not owned.labels(description).items() <= dig(claim, "metadata", "labels", default={}).items():
        return None
    server = live.get(Ref("apps/v1", "StatefulSet", mariadb.host(description), description.namespace))
    container: Object = next(iter(dig(server, "spec", "template", "spec", "containers", default=[])), {})
    database = {
        "backend": "mariadb",
        "size": dig(claim, "spec", "resources", "requests", "storage"),
        "storage_class": dig(claim, "spec", "storageClassName"),
        "resources": resources(container),
    }
    return {"database": database, "images": {"database": unless(container.get("image"), mariadb.IMAGE)}}


def helm_owner(obj: Object | None) -> tuple[str, str]:
    """The name and namespace of the Helm release that holds the object, or two empty texts."""
    marks = dig(obj, "metadata", "annotations", default={})
    return marks.get("meta.helm.sh/release-name", ""), marks.get("meta.helm.sh/release-namespace", "")


def helm_record(live: Live, name: str, namespace: str) -> ReleaseRecord | None:
    """Helm's record of a release, where the account may read it."""
    readable = name and live.peek("v1", "Secret", namespace, f"owner=helm,name={name}")
    return live.release(name, namespace) if readable else None


@dataclass(frozen=True)
class OperatorRelease:
    record: ReleaseRecord
    version: Version


def operator_release(
    bare: Description, cluster: ReadBack, live: Live, deployments: Iterable[Object], name: str
) -> OperatorRelease | None:
    """The operator's release, if it is the vendor's chart under our name for it, with the cluster's pull Secrets."""
    if not bare.delivered_by_helm:  # One setting says how both the operator and the cluster are delivered.
        return None
    needed = set(dig(cluster.variables, "images", "pull_secrets", default=[]))
    for release, namespace in map(helm_owner, deployments):
        record = helm_record(live, name, namespace) if release == name else None
        version = Version.find(record.chart_version) if record else None
        if record and version and (record.status, record.chart_name) == ("deployed", name):
            return OperatorRelease(record, version) if needed <= set(pull_secrets(record.values)) else None
    return None


def placed(pod: Any) -> Object:
    """The node selector and tolerations of a pod that is placed by affinity."""
    return {"node_selector": labels_of(matches_of(dig(pod, "affinity"))), "tolerations": dig(pod, "tolerations")}


def operator(release: OperatorRelease, version: Version, usual_namespace: str) -> Object:
    pod = dig(release.record.values, "operator")
    return {
        "version": unless(str(release.version), str(version)),
        "namespace": unless(release.record.namespace, usual_namespace),
        "replicas": dig(pod, "replicas"),
        "resources": resources(pod),
        **placed(pod),
    }


def labels_of(matches: Any) -> dict[str, str]:
    """The match expressions that a node selector can say."""
    single = (each for each in maps(matches) if each.get("operator") == "In" and len(each.get("values") or ()) == 1)
    return {each["key"]: each["values"][0] for each in single if "key" in each}


def matches_of(affinity: Any) -> list[Object]:
    terms = maps(dig(affinity, "nodeAffinity", REQUIRED, "nodeSelectorTerms"))
    return maps(terms[0].get("matchExpressions")) if len(terms) == 1 else []
