"""Users and groups through nsscache or, up to 7.x, SSSD. The charts refuse both at once."""

from collections.abc import Iterator
from dataclasses import replace

from ..._config.description.cluster import Description
from ..._config.description.identity import Ldap
from ..._config.schema.scalars import HIDDEN
from ..._core.objects import Object, secret_bytes
from ..._core.tree import dig, merge
from ..._core.users import Resolver
from ..._kubernetes.secret import SecretSpec
from ..base import owned, sssd, volumes
from ..base.access import Access
from ..base.interface import Live
from ..base.owned import SecretSource
from . import names, scheduling
from .credentials import source

REVISION = "slipway.slurm/sssd-revision"
_DEFAULT_GROUP = "slurm-users"
_SNIPPET = "ldap-password.conf"
_MAPS = ("passwd", "shadow", "group", "sshkey")
# nsscache gives up the whole update at one entry that lacks an attribute which it needs.
_POSIX_USERS = "(objectClass=posixAccount)(uidNumber=*)(gidNumber=*)"
_POSIX_GROUPS = "(&(objectClass=posixGroup)(gidNumber=*))"
# A disabled account would otherwise keep its key login.
_AD_ENABLED, _POSIX_ENABLED = "(!(userAccountControl:1.2.840.113556.1.4.803:=2))", "(!(shadowExpire=1))"
_AD_USERS = f"(objectCategory=person)(objectClass=user){_AD_ENABLED}(pwdLastSet=*)"


def provider(description: Description) -> str | None:
    identity = description.identity
    if not identity.ldap and not identity.scim:
        return None
    return identity.provider or ("sssd" if identity.ldap and description.version < (7, 0) else "nsscache")


def groups(description: Description) -> list[str]:
    """The groups whose members are fetched, and become Slurm users."""
    identity = description.identity
    logins = (group.name for group in description.login.groups)
    return list(dict.fromkeys((*logins, *identity.sudo_groups, *identity.groups)))


def access(description: Description) -> Access:
    identity, chosen = description.identity, provider(description)
    fetched = tuple(groups(description)) or (_DEFAULT_GROUP,)
    return Access(
        resolver=Resolver(chosen or "nsscache"),
        # Of a SCIM directory, the cluster knows only the groups that it fetches.
        login_groups=tuple(group.name for group in description.login.groups) or (fetched if identity.scim else ()),
        home_volume=volumes.home_mount(description, names.HOME),
        home=identity.home or _home(description),
        own_homes=chosen == "sssd" and not identity.home,
        everywhere=True,
        # nsscache gives sshd each shadowExpire in its shadow map, but does not read accountExpires.
        denies_expired=bool(identity.ldap and (chosen == "sssd" or identity.ldap.schema == "ad")),
        provisions=fetched if chosen == "nsscache" and identity.provision_users else None,
    )


def values(description: Description) -> Object:
    chosen = provider(description)
    tree: Object = {"nsscache": _nsscache(description) if chosen == "nsscache" else {"enabled": False}}
    if not names.is_8(description):
        tree["sssdContainer"] = {"enabled": chosen == "sssd"}
        tree["directoryService"] = directory_service(description)
    return tree


def credentials(description: Description) -> list[SecretSource]:
    ldap, scim = description.identity.ldap, description.identity.scim
    if provider(description) == "sssd":
        return list(_sssd_credentials(description))
    if scim:
        key = "nsscache-scim-auth-token"
        return [source(description, "nsscache-scim-secret", key, scim.token, scim.token_secret, key)]
    if ldap and ldap.bind_dn:
        password, theirs = ldap.bind_password, ldap.bind_password_secret
        return [source(description, "nsscache-ldap-secret", "nsscache-ldap-password", password, theirs, "password")]
    return []


def _home(description: Description) -> str:
    return f"{volumes.home_root(description, names.HOME)}/%u"


def _nsscache(description: Description) -> Object:
    identity, selected = description.identity, ",".join(groups(description))
    shell, home = identity.default_shell or "/bin/bash", identity.home or _home(description)
    sections = _ldap_sections(identity.ldap) if identity.ldap else {"default": _scim_section(description)}
    if names.is_8(description):
        own: Object = {
            "groups": groups(description),
            "fetchInterval": identity.refresh,
            "defaultShell": shell,
            "overrideHomeDirectory": home.replace("%", "%%"),
            "image": names.image(description, description.images.nsscache, "controller"),
        }
    else:
        own = {"tolerations": scheduling.tolerating(description, description.control_plane.tolerations)}
        if identity.ldap:
            passwd = {"ldap_default_shell": shell, "ldap_override_home_dir": home}
        else:
            passwd = {"scim_default_shell": shell, "scim_override_home_directory": home}
        # Provisioning reads its groups from this parameter, whatever the source.
        users = f'filter=active eq "true"&groups={selected}' if selected else None
        sections = merge(sections, {"default": {"scim_users_parameters": users}, "passwd": passwd})
    # nsscache reads its file with Python's ConfigParser, to which % is special.
    config: Object = {
        name: {key: value.replace("%", "%%") for key, value in section.items() if value}
        for name, section in sections.items()
    }
    config["default"]["maps"] = ",".join(_MAPS) if names.is_8(description) else list(_MAPS)
    return {
        "enabled": True,
        "existingSecret": next((each.name for each in credentials(description)), None),
        "sudoGroups": list(identity.sudo_groups),
        "slurmUserProvisioning": {
            "enabled": identity.provision_users,
            "defaultSlurmAccount": identity.provision_account or "cw-sup",
        },
        "nsscacheConfig": config,
        **own,
    }


def _scim_section(description: Description) -> Object:
    url = (getattr(description.identity.scim, "url", None) or "").rstrip("/")
    selected = ",".join(groups(description))
    return {
        "source": "scim",
        "scim_base_url": url,
        # The spelling of the 6.6.0 release note.
        "base_url": url if description.version < (7, 0) else None,
        "scim_groups_parameters": selected and f"excludeInactiveUsers=true&includeVirtualUserGroups={selected}",
    }


def _ldap_sections(ldap: Ldap) -> Object:
    """nsscache's sections for LDAP. Flags are "1" and "0", since it takes any word for true."""
    directory = ldap.schema == "ad"
    default = {
        "source": "ldap",
        "ldap_uri": " ".join(ldap.uri),
        "ldap_base": ldap.base,
        # The default is one level, which finds nobody below an organisational unit.
        "ldap_scope": "sub",
        "ldap_bind_dn": ldap.bind_dn,
        "ldap_rfc2307bis": "1" if ldap.schema == "rfc2307bis" else "0",
        "ldap_ad": "1" if directory else None,
        "ldap_nested_groups": None if ldap.schema == "rfc2307" else "1",
        "ldap_tls_starttls": "1" if _starts_tls(ldap) else "0",
        "ldap_tls_require_cert": "demand",
    }
    # Keys come from every user, not only from those who have one. nsscache will not write an empty map, so with a
    # narrower filter the last key could not be revoked.
    named = f"({ldap.user_name_attribute}=*)" if ldap.user_name_attribute else ""
    users = {
        "ldap_base": ldap.user_base,
        "ldap_filter": f"(&{_AD_USERS if directory else _POSIX_USERS}{named})",
        "ldap_uidattr": ldap.user_name_attribute,
    }
    # The map of keys has no mode for Active Directory, and needs `uid` even where it takes the name from elsewhere.
    keys = {**users, "ldap_filter": f"(&{_AD_USERS}(uid=*))", "ldap_uidattr": "sAMAccountName"} if directory else users
    group = {"ldap_base": ldap.group_base, "ldap_filter": "(objectClass=group)" if directory else _POSIX_GROUPS}
    return {"default": default, "passwd": users, "shadow": users, "sshkey": keys, "group": group}


def _starts_tls(ldap: Ldap) -> bool:
    return ldap.start_tls and any(uri.startswith("ldap://") for uri in ldap.uri)


def directory_service(description: Description) -> Object | None:
    identity, ldap = description.identity, description.identity.ldap
    if not ldap or provider(description) != "sssd":
        return None
    # SSSD's own refusal reaches only an sshd that uses PAM. A user whom it does not find is refused by any.
    enabled = _AD_ENABLED if ldap.schema == "ad" else _POSIX_ENABLED
    more = {
        "ldap_user_search_base": f"{sssd.search_base(ldap.user_base or ldap.base)}?subtree?{enabled}",
        # Or a group with a member whom that filter hides could not be looked up at all.
        "ldap_ignore_unreadable_references": None if ldap.schema == "rfc2307" else "true",
        "ldap_group_search_base": sssd.search_base(ldap.group_base),
        "ldap_user_ssh_public_key": ldap.ssh_key_attribute,
        "ldap_referrals": "false" if ldap.schema == "ad" else None,
        "ldap_tls_reqcert": "demand",
        **sssd.account_rules(ldap),
        # By default a revoked key or membership would go on working for 90 minutes.
        "entry_cache_timeout": str(identity.refresh or 60),
    }
    secrets = {each.key: each.name for each in _sssd_credentials(description)}
    bind = {"bindDn": ldap.bind_dn, "existingSecret": secrets.get(_SNIPPET), "existingSecretFileName": _SNIPPET}
    directory = {
        "name": "default",
        "enabled": True,
        "ldapUri": ",".join(ldap.uri),
        "schema": "AD" if ldap.schema == "ad" else ldap.schema,
        "startTLS": _starts_tls(ldap),
        "ldapsCert": secrets.get("tls.crt"),
        "defaultShell": identity.default_shell or "/bin/bash",
        "fallbackHomeDir": _home(description),
        "overrideHomeDir": identity.home,
        "userNameAttr": ldap.user_name_attribute,
        **({"userObjectClass": "user", "groupObjectClass": "group"} if ldap.schema == "ad" else {}),
        "user": {"searchBase": sssd.search_base(ldap.base), **(bind if ldap.bind_dn else {})},
        "additionalConfig": "".join(f"{key} = {value}\n" for key, value in more.items() if value),
    }
    directories = [{key: value for key, value in directory.items() if value is not None}]
    return {"sudoGroups": list(identity.sudo_groups), "directories": directories}


def _sssd_credentials(description: Description) -> Iterator[SecretSource]:
    """SSSD's Secrets. They are always ours, since the chart wants a piece of sssd.conf and not a bare password."""
    identity, ldap = description.identity, description.identity.ldap
    if ldap and ldap.bind_dn:
        password = ldap.bind_password.value if ldap.bind_password else HIDDEN
        snippet = f"[domain/default]\nldap_default_authtok = {password}\n"
        yield SecretSource.of(description, "sssd-bind", _SNIPPET, snippet)
    if identity.ca or identity.ca_secret:
        yield SecretSource.of(description, "sssd-ca", "tls.crt", identity.ca or "")


def secrets(description: Description, live: Live) -> tuple[list[SecretSpec], int]:
    """The Secrets to write, and a number that grows whenever one of SSSD's changes.

    Each Secret counts its own changes in an annotation: a digest in the values would give a weak password away.
    """
    specs = [each.spec for each in credentials(description) if each.spec]
    if provider(description) != "sssd":
        return specs, 0
    counted = [(spec, _revision(description, spec, live)) for spec in specs]
    marked = [replace(spec, annotations={**spec.annotations, REVISION: str(count)}) for spec, count in counted]
    return marked, 1 + sum(count - 1 for _, count in counted)


def _revision(description: Description, spec: SecretSpec, live: Live) -> int:
    stored = live.get(owned.secret_ref(description, spec.name))
    count = str(dig(stored, "metadata", "annotations", REVISION))
    # A recorded description has a placeholder for the password, which says nothing about a change.
    changed = stored and any(
        secret_bytes(stored, key) != value and HIDDEN.encode() not in value for key, value in spec.data.items()
    )
    return (int(count) if count.isdecimal() else 1) + bool(changed)
