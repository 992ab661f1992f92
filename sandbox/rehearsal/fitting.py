"""Fits a real cluster's description to the sandbox. Only what is named here is kept, so nothing in it leads outside."""

import copy
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from sandbox import charts, directory
from sandbox.directory import openldap
from sandbox.errors import SandboxError

Tree = dict[str, Any]
NAMESPACE = "rehearsal-servers"
PASSWORD = "rehearsal-password"

_ALLOW = (
    "node-capacity",
    "cgroup-v1",
    "cleartext-ldap",
    "unencrypted-backup",
    "restore-upgrades",
    "database-unverified",
    "database-snapshot-isolation",
    "cleartext-scim",
)
_WHOLE = ("platform", "name", "namespace", "release", "outside_coreweave", "partitions", "scheduler")
_PARTS = {
    "rest": ("enabled",),
    "upgrade": ("max_unavailable", "requeue", "verify"),
    "migrate": ("stop_after", "stage_protocol"),
    "verify": ("level", "checks", "skip", "partitions"),
    "login": ("enabled",),
}
# Keys of slurm.conf that name another machine, or a plugin whose files are not here. Enforcement would refuse the
# sandbox's users, who have no association.
_CONF_ASIDE = re.compile(
    r"(JobSubmit|CliFilter|Topology|JobComp|AcctGather|BurstBuffer|Switch|Mpi|Auth|Include|Suspend|Resume).*"
    r"|.*(Host|Addr|Enforce)",
    re.IGNORECASE,
)
# Chart values that name images, nodes, volumes, credentials or servers, or that run the site's own programs.
_VALUES_ASIDE = re.compile(
    r".*(image|secret|affinity|selector|volume|mounts|class|claim|container|script|configmap|host|url|uri|password).*"
    r"|s6|env|resources|scalingMode|storage|definitions|directoryService|nsscacheConfig|external(DB)?|extra.*Objects",
    re.IGNORECASE,
)


@dataclass
class Fitter:
    """`servers` maps each external database to the name of the pod that stands in for it, and that of its database."""

    cluster_name: str
    servers: dict[tuple[object, ...], tuple[str, str]] = field(default_factory=dict)

    def fit(self, real: Tree) -> Tree:
        if (platform := real.get("platform")) not in ("slinky", "sunk"):
            raise SandboxError(f"The platform {platform} has no migration to rehearse.")
        fitted = {key: real[key] for key in _WHOLE if key in real}
        fitted |= {section: _only(real.get(section), *keys) for section, keys in _PARTS.items()}
        fitted |= {
            "version": nearest(platform, str(real["version"])),
            "charts": {"repository": f"{charts.URL}/{platform}"},
            "nodes": [_only(each, "name", "features", "count") for each in _groups(real)],
            "storage": {"home": {"size": "1Gi", **_only(real.get("storage", {}).get("home"), "path")}},
            "slurm_conf": self._conf(real),
            "database": self._database(real.get("database", {})),
            "identity": _identity(real),
            "overrides": _scrubbed(real.get("overrides", {})),
            "allow": [*real.get("allow", ()), *_ALLOW],
            "timeout": 900,
        }
        if via := real.get("migrate", {}).get("via"):
            fitted["migrate"]["via"] = nearest(platform, str(via))
        if fitted["identity"] and fitted["login"].get("enabled", True):
            fitted["login"]["groups"] = [
                {"name": "slurm-users", **({"user_pods": False} if platform == "sunk" else {})}
            ]
        return with_workers({key: value for key, value in fitted.items() if value not in ({}, [])}, 1)

    def _conf(self, real: Tree) -> Tree:
        kept = {
            key: value
            for key, value in real.get("slurm_conf", {}).items()
            if not _CONF_ASIDE.fullmatch(key) and not str(value).startswith("/") and key.lower() != "clustername"
        }
        return kept if self.cluster_name == real["name"] else {**kept, "ClusterName": self.cluster_name}

    def _database(self, real: Tree) -> Tree:
        fitted = _only(real, "backend", "name")
        if real.get("backend") == "slurmdbd":
            return {"backend": "none"}
        if real.get("backend") == "external":
            name = real.get("name", "slurm_acct_db")
            place = (real.get("host"), real.get("port", 3306), name)
            pod, _ = self.servers.setdefault(place, (f"database-{len(self.servers) + 1}", name))
            fitted |= {"host": f"{pod}.{NAMESPACE}.svc.cluster.local", "password": PASSWORD}
        return fitted


def with_workers(description: Tree, most: int) -> Tree:
    """No node group has more, even if the overrides make it."""
    capped: Tree = copy.deepcopy(description)
    for group in capped.get("nodes", ()):
        group["count"] = min(group["count"], most)
    for group in _overridden(capped).values():
        if "replicas" in group:
            group["replicas"] = min(int(group["replicas"] or 0), most)
    return capped


def nearest(platform: str, version: str) -> str:
    """The stand-in chart of the same major release that is next, or else the last."""

    def numbers(text: str) -> list[int]:
        return [int(each) for each in re.findall(r"\d+", text)[:3]]

    wanted = numbers(version)
    served = sorted(
        (each for each in charts.versions(platform, "slurm") if numbers(each)[:1] == wanted[:1]), key=numbers
    )
    if not served:
        raise SandboxError(f"The sandbox has no stand-in for {platform} {version}.")
    return next((each for each in served if numbers(each) >= wanted), served[-1])


def _only(section: Tree | None, *keys: str) -> Tree:
    return {key: value for key, value in (section or {}).items() if key in keys}


def _groups(real: Tree) -> list[Tree]:
    """With those that only the overrides make, whose own images are left out."""
    described = [each for each in real.get("nodes", ()) if not each.get("control_plane")]
    names, on = {each["name"] for each in described}, real["platform"] == "slinky"
    more = (name for name, each in _overridden(real).items() if name not in names and each.get("enabled", on))
    return [*described, *({"name": name, "count": 1} for name in more)]


def _overridden(description: Tree) -> dict[str, Tree]:
    overrides = description.get("overrides", {})
    groups = overrides.get("nodesets") or (overrides.get("compute") or {}).get("nodes") or {}
    return {name: each for name, each in groups.items() if each}


def _identity(real: Tree) -> Tree:
    """The sandbox's directory of the same kind. Provisioning is off, or it would delete the real cluster's users."""
    identity = real.get("identity", {})
    fitted = _only(identity, "provider", "home", "default_shell")
    if "scim" in identity:
        url = f"http://{directory.SCIM_HOST}:{directory.SCIM_PORTS['http']}/v2"
        fitted["scim"] = {"url": url, "token": directory.SCIM_TOKENS[0]}
    elif identity.keys() & {"ldap", "sssd", "sssd_secret"}:
        login = {"bind_dn": openldap.READER, "bind_password": openldap.READER_PASSWORD}
        address = {"uri": f"ldap://{directory.LDAP_HOST}", "start_tls": False, "base": openldap.BASES["rfc2307"]}
        fitted["ldap"] = {**address, **login}
    else:
        return {}
    default = "sssd" if "ldap" in fitted and str(real["version"]).startswith("6.") else "nsscache"
    if real["platform"] == "sunk" and fitted.get("provider", default) == "nsscache":
        fitted["provision_users"] = False
    return fitted


def _scrubbed(values: Any) -> Any:
    if isinstance(values, list):
        return list(map(_scrubbed, values))
    if not isinstance(values, dict):
        return values
    kept = {key: _scrubbed(value) for key, value in values.items() if not _VALUES_ASIDE.fullmatch(str(key))}
    return {key: value for key, value in kept.items() if value != {} or values[key] == {}}


def departures(real: Any, fitted: Any, path: str = "") -> Iterator[str]:
    """The settings that the rehearsal leaves out or replaces."""
    if isinstance(real, dict) and isinstance(fitted, dict):
        for key, value in real.items():
            yield from departures(value, fitted.get(key), f"{path}.{key}" if path else f"slipway_{key}")
    elif real != fitted and path not in ("slipway_allow", "slipway_timeout"):
        yield path
