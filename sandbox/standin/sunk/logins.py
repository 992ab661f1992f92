"""Which login pods a cluster has, by its groups and the members that nsscache found for them."""

import hashlib
import json
import re

from sandbox.standin.api import CONFIG_MAP, SECRET, SERVICE, STATEFUL_SET, Object
from sandbox.standin.kube import Kube
from sandbox.standin.sunk import library


def entities(kube: Kube, cluster: Object) -> list[Object]:
    """The `logins` of the library chart."""
    members = _members(kube, cluster)
    groups = cluster["login"].get("groups") or []
    users = {user for group in groups if group["userPods"] for user in members.get(group["name"], [])}
    return [
        *(_entity(cluster, "groupPods", group["name"]) for group in groups if group["groupPods"]),
        *(_entity(cluster, "userPods", user) for user in sorted(users)),
    ]


def reconcile_individual(kube: Kube) -> None:
    """The login controller of 6.x and 7.x."""
    for config in kube.find(CONFIG_MAP, labels={"app.kubernetes.io/component": "login-controller"}):
        with kube.syncing(config):
            cluster = json.loads(config["data"]["cluster"])
            wanted = library.render({**cluster, "logins": entities(kube, cluster)}, "logins")
            library.converge(kube, config, wanted, (STATEFUL_SET, SERVICE))


def _members(kube: Kube, cluster: Object) -> dict[str, list[str]]:
    where = cluster["namespace"], f"{cluster['name']}-nsscache-group"
    lines = kube.secret(*where, "group.cache").decode().splitlines() if kube.get(SECRET, *where) else []
    return {fields[0]: list(filter(None, fields[3].split(","))) for fields in (line.split(":") for line in lines)}


def _entity(cluster: Object, kind: str, name: str) -> Object:
    short_hash = hashlib.sha256(name.encode()).hexdigest()[:7]
    settings = _merged(cluster["login"].get("common") or {}, cluster["login"].get(kind) or {})
    service = settings.get("service") or {}
    service = _merged(service, (service.get("individual") or {}).get(name, {}))
    for field in ("annotations", "labels"):
        given = service.get(field) or {}
        service[field] = {key: text.replace("%s", name).replace("%h", short_hash) for key, text in given.items()}
    label = re.sub("[^a-z0-9]+", "-", name.lower())
    user = kind == "userPods"
    return {
        "name": f"{cluster['name']}-login-{label}" + (f"-{short_hash}" if user else ""),
        "replicas": 1,
        "allow": f'{"AllowUsers" if user else "AllowGroups"} "{name}"',
        "pod": {"resources": {"requests": {"cpu": "4", "memory": "8Gi"}}, **(settings.get("pod") or {})},
        "service": service,
    }


def _merged(base: Object, over: Object) -> Object:
    """Maps merge, and anything else is replaced."""
    both = {key for key in over if isinstance(over[key], dict) and isinstance(base.get(key), dict)}
    return {**base, **over, **{key: _merged(base[key], over[key]) for key in both}}
