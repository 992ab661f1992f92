"""Login pods: per user and per group on 8.x, and shared and individual before."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..._config.description.cluster import Description
from ..._config.description.login import LoginGroup, LoginPods
from ..._core.findings import Finding
from ..._core.objects import Object, secret_bytes
from ..._core.tree import dig, merge, pruned
from ..._kubernetes.placement import affinity, expressions
from ..base import login_cost, owned, volumes
from ..base.access import DENY_KEYWORD, denying
from ..base.interface import Live
from ..base.login_cost import LoginLoad
from . import compute, identity, names, scheduling

SOURCE_RANGES = "service.beta.kubernetes.io/load-balancer-source-ranges"
_SIZE = {"requests": {"cpu": "4", "memory": "8Gi"}, "limits": {"memory": "8Gi"}}
_INDIVIDUAL_SIZE = {"requests": {"cpu": "500m", "memory": "300Mi"}, "limits": {"memory": "300Mi"}}


def user_groups(description: Description) -> list[LoginGroup]:
    """The groups whose members each get a pod."""
    login = description.login
    return [group for group in login.groups if login.enabled and group.user_pods is not False]


def kinds(description: Description) -> dict[str, tuple[LoginPods, ...]]:
    """The settings that apply to each kind of pod, most general first."""
    login = description.login
    return {"user_pods": (login, login.user_pods), "group_pods": (login, login.group_pods)}


def own_volumes(description: Description, kind: str = "") -> list[volumes.Shared]:
    """What login pods mount and workers do not."""
    login = description.login
    more = volumes.mounted(description, f"slipway_login.{kind}.volumes", getattr(login, kind).volumes) if kind else []
    return [*volumes.mounted(description, "slipway_login.volumes", login.volumes), *more]


def values(description: Description) -> Object:
    login = description.login
    if not login.enabled:
        off = {"login": {"enabled": False}, "slurm-login": {"enabled": False}}
        return {} if names.is_8(description) else off
    common = {
        "s6": compute.s6_map(description, "login"),
        "sshdConfig": dict(sshd_entries(login.sshd_config)),
        "sshKeyVolume": {"size": login.host_keys.size, "storageClassName": host_key_class(description)},
    }
    return merge({"login": common}, _values_8(description) if names.is_8(description) else _values_7(description))


def host_key_class(description: Description) -> str | None:
    return description.login.host_keys.storage_class or description.storage.storage_class


def sshd_entries(text: str | None) -> list[tuple[str, str]]:
    """sshd_config as the map that the chart takes."""
    lines = (line.strip() for line in (text or "").splitlines())
    pairs = ([*re.split(r"\s*=\s*|\s+", line, maxsplit=1), ""] for line in lines if line and not line.startswith("#"))
    return [(pair[0], pair[1]) for pair in pairs]


def still_denied(description: Description, live: Live) -> Description:
    """The description with the users whom the release denies, unless it has a list of its own from this run.

    These are users past their end date, who must be kept out whether or not sshd uses PAM. No LDAP filter can compare
    with the present time, so a run that lists the directory names them to sshd.
    """
    if not identity.access(description).denies_expired or not description.login.enabled:
        return description
    if DENY_KEYWORD in dict(sshd_entries(description.login.sshd_config)):
        # An empty list says that nobody is denied, and sshd would not start on it.
        lines = (line for line in (description.login.sshd_config or "").splitlines() if line != DENY_KEYWORD)
        return replace(description, login=replace(description.login, sshd_config="\n".join(lines)))
    release = live.release(description.name, description.namespace)
    running = dig(release.values, "login", "sshdConfig", DENY_KEYWORD) if release else None
    return denying(description, str(running).split()) if running else description


def _image(description: Description, layers: Sequence[LoginPods]) -> Object:
    own = next(filter(None, (layer.image for layer in reversed(layers))), description.images.login)
    return names.image(description, own, "controller-extras")


def _resources(default: Object, layers: Sequence[LoginPods]) -> Object:
    return merge(default, *(layer.resources.as_kubernetes() for layer in layers))


def service(layers: Sequence[LoginPods]) -> Object:
    chosen: Object = {"enabled": True, "type": "LoadBalancer"}
    for given in (layer.service for layer in layers):
        # No chart is known to have a key for source ranges, and this is the annotation that Kubernetes defines.
        ranges = {SOURCE_RANGES: ",".join(given.source_ranges)} if given.source_ranges else {}
        own = {"annotations": {**given.annotations, **ranges}, "labels": given.labels}
        chosen = merge(chosen, pruned({"type": given.type, "loadBalancerClass": given.load_balancer_class, **own}))
    # The chart's default, Local, is invalid on a ClusterIP Service.
    return {**chosen, "externalTrafficPolicy": "" if chosen["type"] == "ClusterIP" else "Local"}


def _values_8(description: Description) -> Object:
    """The values for 8.x. Each kind is written whole, so nothing depends on how the operator merges `common`."""
    login = description.login

    def pods(kind: str) -> Object:
        layers = kinds(description)[kind]
        pod = {
            "image": _image(description, layers),
            "resources": _resources(_SIZE, layers),
            # Unlike in 7.x, they inherit neither the cluster's affinity nor the workers' volumes.
            "affinity": affinity(login.node_selector),
            "tolerations": scheduling.tolerating(description, login.tolerations),
            **volumes.pod_values([*volumes.everywhere(description, names.HOME), *own_volumes(description, kind)]),
        }
        return {"pod": pod, "service": service(layers)}

    # The release note and the reference disagree on these defaults.
    groups = [
        {"name": group.name, "userPods": group.user_pods is not False, "groupPods": group.group_pods is not False}
        for group in login.groups
    ]
    return {"login": {"groups": groups, "userPods": pods("user_pods"), "groupPods": pods("group_pods")}}


def _values_7(description: Description) -> Object:
    login, chosen = description.login, service([description.login])
    admitted = " ".join(f'"{group.name}"' if " " in group.name else group.name for group in login.groups)
    shared = not login.groups or any(group.group_pods is not False for group in login.groups)
    individual = [group.name for group in user_groups(description)]
    metadata = {key: chosen.pop(key, None) for key in ("annotations", "labels")}
    pods = {
        "enabled": True,
        "replicas": int(shared) if login.replicas is None else login.replicas,
        "image": _image(description, [login]),
        "resources": _resources(_SIZE, kinds(description)["group_pods"]),
        "individualResources": _resources(_INDIVIDUAL_SIZE, kinds(description)["user_pods"]),
        "nodeSelector": {"affinity": expressions(login.node_selector)},
        "affinity": affinity(login.node_selector),
        "tolerations": scheduling.tolerating(description, login.tolerations),
        "service": {**chosen, "metadata": {"global": metadata}},
        "sshdConfig": {"AllowGroups": admitted or None},
        # The chart adds the workers' volumes by itself.
        **volumes.pod_values(own_volumes(description)),
    }
    cache = {
        "source": identity.provider(description) or "nsscache",
        "selectGroups": individual,
        "directoryService": identity.directory_service(description),
    }
    controller = {"tolerations": scheduling.tolerating(description, description.control_plane.tolerations)}
    subchart = {"directoryCache": cache, "loginController": controller} if individual else {}
    return {"login": pods, "slurm-login": {"enabled": bool(individual), **subchart}}


def has_pods(description: Description, chosen: Object) -> bool:
    return bool(dig(chosen, "login", "groups" if names.is_8(description) else "enabled"))


def cost(description: Description, chosen: Object, live: Live) -> Finding:
    """What the login pods cost, by the merged values, so that overrides count."""
    login = dig(chosen, "login", default={})
    if names.is_8(description):
        listed = [group["name"] for group in dig(login, "groups", default=[]) if group["userPods"]]
    else:
        cache = dig(chosen, "slurm-login", "directoryCache") if dig(chosen, "slurm-login", "enabled") else {}
        listed = dig(cache, "selectGroups", default=[])
    users, unknown = _members(description, listed, live)
    caveat = f"That leaves out a pod for each member of {', '.join(unknown)}; give 'members' to count them."
    loads = _loads_8(login, users) if names.is_8(description) else _loads_7(login, users)
    return login_cost.cost(loads, caveat if unknown else "")


def _members(description: Description, groups: Sequence[str], live: Live) -> tuple[int, list[str]]:
    """How many users the groups have, and the groups of unknown size. A user in two groups has one pod."""
    secrets = live.peek_one(owned.secret_ref(description, f"{description.name}-nsscache-group")) or [{}]
    cache = secret_bytes(secrets[0], "group.cache").decode(errors="replace")
    rows = (line.split(":") for line in cache.splitlines())
    cached = {row[0]: row[3].split(",") for row in rows if len(row) > 3}
    stated = {group.name: group.members for group in description.login.groups if group.members is not None}
    known = {user for name in groups for user in cached.get(name, ()) if user}
    others = [name for name in groups if name not in cached]
    return len(known) + sum(stated.get(name, 0) for name in others), [name for name in others if name not in stated]


def _load(pods: int, resources: Object | None, given: Object | None, services: int) -> LoginLoad:
    requests = dig(resources, "requests", default={})
    balanced = dig(given, "enabled", default=True) and dig(given, "type") in (None, "LoadBalancer")
    return LoginLoad(pods, requests.get("cpu"), requests.get("memory"), services if balanced else 0)


def _loads_8(login: Object, users: int) -> Iterator[LoginLoad]:
    shared = sum(group["groupPods"] for group in dig(login, "groups", default=[]))
    for kind, pods in (("userPods", users), ("groupPods", shared)):
        yield _load(pods, dig(login, kind, "pod", "resources"), dig(login, kind, "service"), pods)


def _loads_7(login: Object, users: int) -> Iterator[LoginLoad]:
    if login.get("enabled"):
        replicas = dig(login, "replicas", default=1)
        # One Service for all the shared pods, and one for each.
        yield _load(replicas, login.get("resources"), login.get("service"), replicas + 1)
        yield _load(users, login.get("individualResources"), login.get("service"), users)
