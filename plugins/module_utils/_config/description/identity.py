"""Where users and groups come from."""

from dataclasses import dataclass

from ..schema.containers import ListOf, Section
from ..schema.core import setting
from ..schema.scalars import FLAG, GROUP, MOUNT_PATH, PASSWORD, TEXT, URL, WORD, Choice, Count, Credential, Text
from .common import CERTIFICATE, SecretKey, SecretName

_LDAP_URL = Text(r"ldaps?://[A-Za-z0-9.:_\[\]-]+/?", "an ldaps:// or ldap:// URL of a server", "URL")
_ATTRIBUTE = Text(r"[A-Za-z][A-Za-z0-9-]*", "an LDAP attribute or class name", "name")


@dataclass(frozen=True, kw_only=True)
class Ldap:
    uri: tuple[str, ...] = setting(ListOf(_LDAP_URL), "The servers, in the order in which to try them.")
    base: str = setting(TEXT, "The search base.")
    user_base: str | None = setting(TEXT, "A narrower base for users.", None)
    group_base: str | None = setting(TEXT, "A narrower base for groups.", None)
    bind_dn: str | None = setting(TEXT, "Who reads the directory. Default: an anonymous bind.", None)
    bind_password: Credential | None = setting(PASSWORD, "Its password.", None)
    bind_password_secret: SecretKey | None = setting(SecretName("password"), "The same, from a Secret.", None)
    start_tls: bool = setting(FLAG, "Use StartTLS on `ldap://` servers. Without it passwords travel in clear.", True)
    schema: str = setting(Choice("rfc2307", "rfc2307bis", "ad"), "How the directory stores groups.", "rfc2307")
    user_name_attribute: str | None = setting(_ATTRIBUTE, "The attribute with the login name.", None)
    ssh_key_attribute: str = setting(_ATTRIBUTE, "The attribute with SSH public keys.", "sshPublicKey")


@dataclass(frozen=True, kw_only=True)
class Scim:
    url: str | None = setting(URL, "The SCIM base URL. A SunkCluster knows its own; there it serves the checks.", None)
    token: Credential | None = setting(PASSWORD, "The bearer token.", None)
    token_secret: SecretKey | None = setting(SecretName("nsscache-scim-auth-token"), "The same, from a Secret.", None)


@dataclass(frozen=True, kw_only=True)
class Identity:
    ldap: Ldap | None = setting(Section(Ldap), "An LDAP directory.", None)
    scim: Scim | None = setting(Section(Scim), "A SCIM directory.", None)
    sssd: Credential | None = setting(PASSWORD, "A whole `sssd.conf` of your own.", None)
    sssd_secret: SecretKey | None = setting(SecretName("sssd.conf"), "The same, from a Secret.", None)
    provider: str | None = setting(
        Choice("nsscache", "sssd"), "What reads the directory on SUNK. Default: nsscache; for LDAP on 6.x, SSSD.", None
    )
    groups: tuple[str, ...] = setting(
        ListOf(GROUP), "Groups that nsscache fetches and provisions, besides the login and sudo groups.", ()
    )
    refresh: int | None = setting(Count(1), "Seconds between two reads of the directory. Default: 60.", None)
    provision_users: bool = setting(
        FLAG, "Let SUNK make a Slurm user of each member of its groups, and delete every other Slurm user.", True
    )
    provision_account: str | None = setting(WORD, "The Slurm account of those users. Default: `cw-sup`.", None)
    ca: str | None = setting(
        CERTIFICATE, "The directory's private CA, as PEM. Slinky mounts it at `/etc/ssl/ldap-ca/ca.crt`.", None
    )
    ca_secret: SecretKey | None = setting(SecretName("ca.crt"), "The same, from a Secret.", None)
    sudo_groups: tuple[str, ...] = setting(ListOf(GROUP), "Groups whose members may use sudo on login pods.", ())
    default_shell: str | None = setting(MOUNT_PATH, "The shell of users who have none. Default: `/bin/bash`.", None)
    create_homes: bool = setting(FLAG, "Make the missing homes of those who may log in, on the home volume.", True)
    home: str | None = setting(
        Text(r"/[\w./-]*%u[\w./-]*", "an absolute path with one %u for the user's name", "path"),
        "Every user's home, with `%u` for the name. Default: below the home volume; with SSSD, the directory's.",
        None,
    )
