"""The identity and login settings that a release's values come to."""

from typing import Any
from urllib.parse import parse_qs

from ..._config.description.cluster import Description
from ..._core.objects import Object
from ..._core.tree import dig, merge, pruned
from ..base import read_back
from ..base.access import DENY_KEYWORD
from ..base.read_back import entries, maps, unless
from . import login, names


def read(bare: Description, given: Object, chosen: Object, shared: list[Object]) -> Object:
    pods = _login_8(bare, given, shared) if names.is_8(bare) else _login_7(given, chosen)
    keys = dig(chosen, "login", "sshKeyVolume")
    sshd = entries(dig(given, "login", "sshdConfig"))
    sshd.pop(DENY_KEYWORD, None)
    if pods.get("groups") and not names.is_8(bare):
        sshd.pop("AllowGroups", None)
    common = {
        "host_keys": {"size": dig(keys, "size"), "storage_class": dig(keys, "storageClassName") or None},
        "sshd_config": "".join(f"{key} {value}\n" for key, value in sshd.items()) or None,
    }
    admitted = [group["name"] for group in pods.get("groups", ())]
    return {
        "login": {**pods, **common} if pods.get("enabled", True) else pods,
        "identity": _sssd(chosen) or _nsscache(chosen, admitted),
    }


def _service(service: Any, metadata: Any) -> Object:
    annotations = entries(dig(metadata, "annotations"))
    return {
        "type": unless(dig(service, "type"), "LoadBalancer"),
        "source_ranges": annotations.pop(login.SOURCE_RANGES, None),
        "annotations": annotations,
        "labels": dig(metadata, "labels"),
        "load_balancer_class": dig(service, "loadBalancerClass"),
    }


def _login_8(bare: Description, given: Object, shared: list[Object]) -> Object:
    def kind(key: str) -> Object:
        return merge(entries(dig(given, "login", "common")), entries(dig(given, "login", key)))

    def pods(key: str) -> Object:
        pod, service = kind(key).get("pod"), kind(key).get("service")
        return {
            "resources": read_back.resources(pod),
            "image": read_back.image(dig(pod, "image")),
            "volumes": [each for each in read_back.mounts(pod, pod) if each not in shared],
            "service": _service(service, service),
        }

    # The release note of 8.0 gives each user a pod unless told otherwise, and the later reference does not.
    by_default = bare.version < (8, 1)
    groups = [
        {
            "name": each.get("name"),
            "user_pods": unless(each.get("userPods", by_default), True),
            "group_pods": unless(each.get("groupPods", True), True),
        }
        for each in maps(dig(given, "login", "groups"))
    ]
    users, others = pruned(pods("userPods")), pruned(pods("groupPods"))
    settings = users if users == others else {"user_pods": users, "group_pods": others}
    return {"groups": groups, **settings, **read_back.placed(kind("groupPods").get("pod"))}


def _login_7(given: Object, chosen: Object) -> Object:
    pod, service = given.get("login"), dig(given, "login", "service")
    if dig(chosen, "login", "enabled") is False:
        return {"enabled": False}
    individual = dig(chosen, "slurm-login", "enabled") and dig(chosen, "slurm-login", "directoryCache", "selectGroups")
    return {
        "groups": [{"name": name} for name in individual or ()],
        "replicas": unless(dig(pod, "replicas"), 1),
        "image": read_back.image(dig(pod, "image")),
        "group_pods": {"resources": read_back.resources(pod)},
        "user_pods": {"resources": read_back.resources({"resources": dig(pod, "individualResources")})},
        "volumes": read_back.mounts(pod, pod),
        "service": _service(service, dig(service, "metadata", "global")),
        **read_back.placed(pod),
    }


def _sssd(chosen: Object) -> Object | None:
    """The SSSD settings. No setting can name the password's piece of sssd.conf, so the overrides keep that."""
    service = chosen.get("directoryService")
    directory = next((each for each in maps(dig(service, "directories")) if each.get("enabled")), None)
    if not directory or dig(chosen, "sssdContainer", "enabled") is False:
        return None
    ldap = {
        "uri": directory.get("ldapUri"),
        "base": dig(directory, "user", "searchBase"),
        "schema": directory.get("schema"),
        "user_name_attribute": directory.get("userNameAttr"),
    }
    return {
        "provider": "sssd",
        "ldap": ldap,
        "sudo_groups": dig(service, "sudoGroups"),
        "default_shell": unless(directory.get("defaultShell"), "/bin/bash"),
        "home": directory.get("overrideHomeDir"),
    }


def _nsscache(chosen: Object, admitted: list[str]) -> Object | None:
    nsscache = entries(chosen.get("nsscache"))

    def option(section: str, *keys: str) -> str | None:
        found = (dig(nsscache, "nsscacheConfig", each, key) for each in (section, "default") for key in keys)
        return next((str(value).replace("%%", "%") for value in found if value not in (None, "")), None)

    secret, base = nsscache.get("existingSecret"), option("default", "ldap_base")
    if nsscache.get("enabled") is False:
        return None
    if option("default", "source") == "ldap" and base:
        bind = option("default", "ldap_bind_dn") if secret else None
        schemas = (name for name in ("ad", "rfc2307bis") if _is_on(option("default", f"ldap_{name}")))
        source = {
            "ldap": {
                "uri": (option("default", "ldap_uri") or "").split(),
                "base": base,
                "user_base": unless(option("passwd", "ldap_base"), base),
                "group_base": unless(option("group", "ldap_base"), base),
                "bind_dn": bind,
                "bind_password_secret": bind and {"name": secret, "key": "nsscache-ldap-password"},
                "start_tls": _is_on(option("default", "ldap_tls_starttls"))
                or "ldap://" not in (option("default", "ldap_uri") or ""),
                "schema": next(schemas, None),
                "user_name_attribute": option("passwd", "ldap_uidattr"),
            }
        }
    elif secret and (url := option("default", "scim_base_url", "base_url")):
        source = {"scim": {"url": url, "token_secret": secret}}
    else:
        return None
    selected = ",".join(parse_qs(option("default", "scim_users_parameters") or "").get("groups", ()))
    known = (*admitted, *(nsscache.get("sudoGroups") or ()))
    home = str(nsscache.get("overrideHomeDirectory") or "").replace("%%", "%")
    shell = nsscache.get("defaultShell") or option("passwd", "ldap_default_shell", "scim_default_shell")
    home = home or option("passwd", "ldap_override_home_dir", "scim_override_home_directory") or ""
    return {
        **source,
        "provider": "nsscache",
        "groups": [name for name in nsscache.get("groups") or selected.split(",") if name and name not in known],
        "sudo_groups": nsscache.get("sudoGroups"),
        "refresh": unless(nsscache.get("fetchInterval"), 60),
        "provision_users": dig(nsscache, "slurmUserProvisioning", "enabled"),
        "provision_account": unless(dig(nsscache, "slurmUserProvisioning", "defaultSlurmAccount"), "cw-sup"),
        "default_shell": unless(shell, "/bin/bash"),
        "home": unless(home, "", f"{names.HOME}/%u"),
    }


def _is_on(flag: str | None) -> bool:
    return (flag or "0").lower() not in ("0", "false")
