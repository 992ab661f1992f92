"""sssd.conf from the LDAP settings."""

from ..._config.description.identity import Identity, Ldap

CA_FOLDER = "/etc/ssl/ldap-ca"
CA_FILE = "ca.crt"

_FRAME = {"sssd": {"services": "nss,pam,ssh"}, "nss": {"filter_groups": "root,slurm", "filter_users": "root,slurm"}}


def sssd_conf(identity: Identity, home_root: str) -> str:
    """The text of sssd.conf. With no directory it resolves local accounts, as SSSD does not start without a domain."""
    if not identity.ldap:
        local = {"id_provider": "proxy", "proxy_lib_name": "files", "auth_provider": "none"}
        return _ini({**_FRAME, "sssd": {**_FRAME["sssd"], "domains": "LOCAL"}, "domain/LOCAL": local})
    refresh = identity.refresh or 60
    domain = {
        **_ldap(identity.ldap),
        **account_rules(identity.ldap),
        "ldap_tls_cacert": f"{CA_FOLDER}/{CA_FILE}" if identity.ca or identity.ca_secret else None,
        "default_shell": identity.default_shell or "/bin/bash",
        "fallback_homedir": f"{home_root.replace('%', '%%')}/%u",
        "override_homedir": identity.home,
        # By default a revoked key or membership would go on working for 90 minutes.
        "entry_cache_timeout": str(refresh),
    }
    nss = {"memcache_timeout": str(min(refresh, 15)), "entry_negative_timeout": str(min(refresh, 15))}
    return _ini({"sssd": {**_FRAME["sssd"], "domains": "LDAP"}, "nss": {**_FRAME["nss"], **nss}, "domain/LDAP": domain})


def account_rules(ldap: Ldap) -> dict[str, str | None]:
    """The settings for who is a member and who is refused. Without them, a deactivated user logs in with a key."""
    return {
        "access_provider": "ldap",
        "ldap_access_order": "expire",
        "ldap_account_expire_policy": "ad" if ldap.schema == "ad" else "shadow",
        "ldap_group_nesting_level": None if ldap.schema == "rfc2307" else "10",
        # These list groups by SID, and we go by uidNumber and gidNumber.
        "ldap_use_tokengroups": "false" if ldap.schema == "ad" else None,
    }


def search_base(dn: str | None) -> str | None:
    """The base as SSSD needs it, which reads a `?` as the start of a scope and a filter."""
    return dn and dn.replace("?", r"\3F")


def _ldap(ldap: Ldap) -> dict[str, str | None]:
    plain = any(uri.startswith("ldap://") for uri in ldap.uri)
    return {
        "id_provider": "ldap",
        "auth_provider": "ldap",
        "ldap_uri": ", ".join(ldap.uri),
        "ldap_search_base": search_base(ldap.base),
        "ldap_user_search_base": search_base(ldap.user_base),
        "ldap_group_search_base": search_base(ldap.group_base),
        "ldap_default_bind_dn": ldap.bind_dn,
        "ldap_default_authtok": ldap.bind_password.value if ldap.bind_password else None,
        "ldap_schema": ldap.schema,
        "ldap_user_name": ldap.user_name_attribute,
        "ldap_user_ssh_public_key": ldap.ssh_key_attribute,
        # Active Directory refers searches to servers that pods often cannot reach.
        "ldap_referrals": "false" if ldap.schema == "ad" else None,
        "ldap_id_use_start_tls": "true" if plain and ldap.start_tls else "false",
        "ldap_tls_reqcert": "demand",
        "ldap_auth_disable_tls_never_use_in_production": "true" if plain and not ldap.start_tls else None,
        "cache_credentials": "true",
    }


def _ini(sections: dict[str, dict[str, str | None] | dict[str, str]]) -> str:
    return "\n".join(
        f"[{name}]\n" + "".join(f"{key} = {value}\n" for key, value in entries.items() if value)
        for name, entries in sections.items()
    )
