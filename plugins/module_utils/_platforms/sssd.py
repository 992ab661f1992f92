"""sssd.conf from the LDAP settings."""

from __future__ import annotations

from .._model.description.identity import Identity, Ldap

CA_FOLDER = "/etc/ssl/ldap-ca"
CA_FILE = "ca.crt"

_FRAME = {"sssd": {"services": "nss,pam,ssh"}, "nss": {"filter_groups": "root,slurm", "filter_users": "root,slurm"}}


def sssd_conf(identity: Identity, home_root: str) -> str:
    """With no directory, a file that resolves local accounts only: SSSD does not start without a domain."""
    if not identity.ldap:
        local = {
            "id_provider": "proxy",
            "proxy_lib_name": "files",
            "auth_provider": "none",
        }
        return _ini({**_FRAME, "sssd": {**_FRAME["sssd"], "domains": "LOCAL"}, "domain/LOCAL": local})
    domain = {
        **_ldap(identity.ldap),
        "ldap_tls_cacert": f"{CA_FOLDER}/{CA_FILE}" if identity.ca or identity.ca_secret else None,
        "default_shell": identity.default_shell or "/bin/bash",
        "fallback_homedir": f"{home_root}/%u",
        "override_homedir": identity.home,
    }
    return _ini({**_FRAME, "sssd": {**_FRAME["sssd"], "domains": "LDAP"}, "domain/LDAP": domain})


def _ldap(ldap: Ldap) -> dict[str, str | None]:
    plain = any(uri.startswith("ldap://") for uri in ldap.uri)
    return {
        "id_provider": "ldap",
        "auth_provider": "ldap",
        "ldap_uri": ", ".join(ldap.uri),
        "ldap_search_base": ldap.base,
        "ldap_user_search_base": ldap.user_base,
        "ldap_group_search_base": ldap.group_base,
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
