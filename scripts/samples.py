"""Valid descriptions that between them put each platform in every state that changes which settings it honours."""

from collections.abc import Iterator
from typing import Any

from ansible_collections.slipway.slurm.plugins.module_utils._core.tree import merge

Variables = dict[str, Any]

_LDAP = {"uri": "ldap://ldap.example.org", "base": "dc=example", "bind_dn": "cn=reader", "bind_password": "secret"}
_SCIM = {"url": "https://scim.example.org/v2", "token": "secret"}
_VOLUME = {"path": "/data", "size": "1Ti"}
_TOLERATIONS = {"tolerations": [{"key": "dedicated"}]}
_S6 = [
    {"name": "first", "type": "oneshot", "targets": ["login", "compute"], "packages": ["htop"]},
    {"name": "agent", "type": "longrun", "targets": ["compute"], "script": "run", "timeout_up": 1000},
]
_LOGIN_PODS = {"service": {"type": "LoadBalancer"}}
_BY_HELM = {
    "charts": {"repository": "oci://example.org/charts", "username": "me", "password": "secret"},
    "nodes": [{"name": "cpu", "count": 1}, {"name": "gpu", "count": 2, "gpus": 8, **_TOLERATIONS}],
    "partitions": [{"name": "batch"}, {"name": "debug"}],
    "operator": _TOLERATIONS,
    "control_plane": _TOLERATIONS,
    "storage": {"home": {"size": "1Ti"}, "shared": [_VOLUME]},
    "identity": {"ldap": _LDAP},
    "login": {"groups": [{"name": "users", "group_pods": True}], **_LOGIN_PODS, **_TOLERATIONS},
}
_BUNDLED = {"database": {"backend": "mariadb"}}
_EXTERNAL = {
    "database": {"backend": "external", "host": "db.example.org", "password": "secret"},
    "allow": ["database-unverified"],
}
_LEAST = {"nodes": [{"name": "cpu", "count": 1}]}
_SUNK = merge(
    _BY_HELM,
    {
        "s6": _S6,
        "rest": {"enabled": True},
        "scheduler": {"enabled": True},
        "operator": {"device_plugin": {"enabled": True}},
        "login": {"groups": [{"name": "users", "user_pods": True, "group_pods": True}]},
    },
)
_SELF_SERVICE = {
    "nodes": [
        {"name": "control", "count": 1, "instance_type": "epyc", "control_plane": True},
        {"name": "gpu", "count": 2, "instance_type": "h100"},
    ]
}

_STATES: dict[str, list[tuple[str, Variables]]] = {
    "slinky": [
        ("1.2.1", _LEAST),
        ("1.2.1", merge(_BY_HELM, _BUNDLED, {"delivery": "argocd"})),
        ("1.1.2", merge(_BY_HELM, _EXTERNAL)),
    ],
    "sunk": [
        ("8.0.0", _LEAST),
        ("8.3.0", merge(_SUNK, {"delivery": "argocd"})),
        ("8.0.0", {**_SUNK, **_EXTERNAL, "identity": {"scim": _SCIM}}),
        ("7.6.1", merge(_SUNK, _BUNDLED)),
        ("6.10.0", merge(_SUNK, {"database": {"backend": "bitnami"}, "identity": {"provider": "sssd"}})),
    ],
    "sunkcluster": [
        ("8.0.0", _SELF_SERVICE),
        (
            "8.1.0",
            {**_SELF_SERVICE, "s6": _S6, "storage": {"shared": [_VOLUME]}, "login": {"groups": [{"name": "users"}]}},
        ),
    ],
}


def samples(platform: str) -> Iterator[Variables]:
    for version, state in _STATES[platform]:
        yield {"platform": platform, "version": version, "name": "hpc", **state}
