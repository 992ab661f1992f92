"""Login sets: one that all login groups share, and one more for each group that asks for its own."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ..._config.description.cluster import Description
from ..._config.description.common import tolerations
from ..._config.description.login import LoginPods
from ..._core.objects import Object
from ..._core.tree import merge, pruned
from ..base import login_cost, owned, volumes
from ..base.volumes import Shared
from . import credentials, names

SHARED = "slinky"


@dataclass(frozen=True)
class LoginSet:
    """One set of login pods. `layers` are its settings, most general first. With no `groups`, everyone may log in."""

    key: str
    entity: str
    setting: str
    replicas: int
    groups: tuple[str, ...]
    layers: tuple[LoginPods, ...]
    volumes: list[Shared]


def login_sets(description: Description) -> Iterator[LoginSet]:
    login = description.login
    if not login.enabled:
        return
    common = [
        *volumes.everywhere(description, names.HOME),
        *volumes.mounted(description, "slipway_login.volumes", login.volumes),
    ]
    key, replicas = login.name or SHARED, 1 if login.replicas is None else login.replicas
    groups = tuple(each.name for each in login.groups)
    yield LoginSet(key, key, "slipway_login.name", replicas, groups, (login,), common)
    own = [*common, *volumes.mounted(description, "slipway_login.group_pods.volumes", login.group_pods.volumes)]
    for index, group in enumerate(login.groups):
        if group.group_pods:
            key = re.sub(r"[^a-z0-9]+", "-", group.name.lower()).strip("-")
            setting = f"slipway_login.groups[{index}].name"
            yield LoginSet(key, group.name, setting, 1, (group.name,), (login, login.group_pods), own)


def values(description: Description, login_set: LoginSet) -> Object:
    login = description.login
    ca_volumes, ca_mounts = credentials.ca_volumes(description)
    sudo_volumes, sudo_mounts = _sudo_volumes(description)
    image = next(filter(None, (layer.image for layer in reversed(login_set.layers))), description.images.login)
    return {
        "enabled": True,
        "replicas": login_set.replicas,
        "login": {
            "image": names.image(description, image, "login"),
            "securityContext": {"privileged": False},
            "resources": merge({}, *(layer.resources.as_kubernetes() for layer in login_set.layers)),
            "volumeMounts": [*(each.mount for each in login_set.volumes), *ca_mounts, *sudo_mounts],
        },
        "initconf": names.helper(description),
        "rootSshAuthorizedKeys": "\n".join(login.root_keys) or None,
        "extraSshdConfig": _sshd_config(description, login_set.groups) or None,
        "podSpec": {
            "nodeSelector": {"kubernetes.io/os": "linux", **login.node_selector},
            "tolerations": tolerations(login.tolerations),
            "volumes": [*(each.volume for each in login_set.volumes), *ca_volumes, *sudo_volumes],
        },
        "service": merge({"spec": {"type": "ClusterIP"}}, *(_service(login_set, each) for each in login_set.layers)),
    }


def _service(login_set: LoginSet, layer: LoginPods) -> Object:
    service = layer.service
    metadata = {
        "annotations": login_cost.for_entity(service.annotations, login_set.entity),
        "labels": login_cost.for_entity(service.labels, login_set.entity),
    }
    spec = {
        "type": service.type,
        "loadBalancerSourceRanges": list(service.source_ranges),
        "loadBalancerClass": service.load_balancer_class,
    }
    return pruned({"metadata": metadata, "spec": spec})


def _sshd_config(description: Description, groups: tuple[str, ...]) -> str:
    """sshd_config, with our lines first: sshd keeps a key's first value, and the user's may open a Match block."""
    lines = []
    if groups:
        admitted = (*groups, *(["root"] if description.login.root_keys else []))
        lines.append("AllowGroups " + " ".join(f'"{name}"' if " " in name else name for name in admitted))
    return "\n".join(filter(None, [*lines, directory_keys(description), description.login.sshd_config]))


def directory_keys(description: Description) -> str:
    """The sshd settings that fetch a user's keys from the directory."""
    if not description.identity.ldap:
        return ""
    return "AuthorizedKeysCommand /usr/bin/sss_ssh_authorizedkeys\nAuthorizedKeysCommandUser nobody"


def sudoers(description: Description) -> list[Object]:
    groups = description.identity.sudo_groups
    text = "".join(f'"%{name}" ALL=(ALL:ALL) NOPASSWD: ALL\n' for name in groups)
    name = f"{description.name}-sudoers"
    return [owned.manifest(description, "v1", "ConfigMap", name, data={"slipway": text})] if groups else []


def _sudo_volumes(description: Description) -> tuple[list[Object], list[Object]]:
    """The sudoers mount: one file, so that the image's own stay. It is never refreshed, so the stamp restarts pods."""
    mount = {"name": "sudoers", "mountPath": "/etc/sudoers.d/slipway", "subPath": "slipway", "readOnly": True}
    sources = [{"name": each["metadata"]["name"], "defaultMode": 0o440} for each in sudoers(description)]
    return [{"name": "sudoers", "configMap": source} for source in sources], [mount] * len(sources)
