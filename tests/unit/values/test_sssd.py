"""SSSD's directories as nsscache's LDAP settings."""

from configparser import ConfigParser

import pytest

from tests.support.values import assert_holds, converted, found, ids

USER = {"bindDn": "cn=reader,dc=lab", "searchBase": "dc=lab", "password": "hunter2-secret"}
DIRECTORY = {"name": "default", "enabled": True, "ldapUri": "ldap://ldap", "user": USER}


def with_directory(more=None, **fields):
    directories = [DIRECTORY | fields]
    return converted({"sssdContainer.enabled": True, "directoryService.directories": directories, **(more or {})})


def test_a_plain_directory():
    conversion = with_directory({"directoryService.sudoGroups": ["admins"]})
    users = {"ldap_filter": "(objectClass=posixAccount)"}
    assert conversion.values["nsscache"] == {
        "enabled": True,
        "existingSecret": "slurm-nsscache-ldap-secret",
        "sudoGroups": ["admins"],
        "slurmUserProvisioning": {"enabled": False},
        "nsscacheConfig": {
            "default": {
                "source": "ldap",
                "ldap_uri": "ldap://ldap",
                "ldap_bind_dn": "cn=reader,dc=lab",
                "ldap_base": "dc=lab",
                "ldap_scope": "sub",
                "ldap_rfc2307bis": "0",
            },
            "passwd": users,
            "group": {"ldap_filter": "(objectClass=posixGroup)"},
            "shadow": users,
            "sshkey": users,
        },
    }
    fix = found(conversion, "ldap-secret-needed")[0].fix
    assert "slurm-nsscache-ldap-secret" in fix
    assert "nsscache-ldap-password" in fix
    assert "hunter2" not in repr(conversion)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"schema": "rfc2307bis", "startTLS": True}, "default.ldap_rfc2307bis: '1', default.ldap_tls_starttls: '1'"),
        ({"ldapUri": "ldaps://ldap", "startTLS": True}, "default.ldap_tls_starttls: GONE"),
        ({"schema": "AD"}, "default.ldap_ad: '1', group.ldap_filter: (objectClass=group)"),
        (
            {"schema": "AD"},
            "sshkey: {ldap_filter: '(&(&(objectClass=user)(pwdLastSet=*))(uid=*))', ldap_uidattr: sAMAccountName}",
        ),
        ({"userNameAttr": "mail"}, "default.ldap_uidattr: mail, group.ldap_uidattr: cn"),
        ({"userNameAttr": "mail"}, "shadow.ldap_filter: (&(objectClass=posixAccount)(mail=*))"),
        ({"userObjectClass": "person"}, "sshkey.ldap_filter: (objectClass=person)"),
        ({"additionalConfig": "ldap_tls_reqcert = never"}, "default.ldap_tls_require_cert: never"),
        ({"additionalConfig": "ldap_group_member = uniqueMember"}, "default.ldap_rfc2307bis_alt: '1'"),
        (
            {"additionalConfig": "ldap_user_search_base = ou=people?onelevel?(a=b)"},
            "passwd: {ldap_filter: '(&(objectClass=posixAccount)(a=b))', ldap_base: ou=people, ldap_scope: one}",
        ),
    ],
)
def test_setting(fields, expected):
    conversion = with_directory(**fields)
    assert not conversion.blocked
    assert_holds(conversion.values["nsscache"]["nsscacheConfig"], expected)


def test_percent_signs_survive_the_parser_that_nsscache_uses():
    nsscache = with_directory(overrideHomeDir="/data/%u", user=USER | {"bindDn": "cn=100%"}).values["nsscache"]
    parser = ConfigParser()
    parser.read_dict(nsscache["nsscacheConfig"])
    assert parser["passwd"]["ldap_override_home_dir"] == "/data/%u"
    assert parser["default"]["ldap_bind_dn"] == "cn=100%"
    assert nsscache["overrideHomeDirectory"] == "/data/%%u"


@pytest.mark.parametrize(
    ("fields", "id"),
    [
        ({"overrideUidAttr": "employeeNumber"}, "sssd-unconvertible"),
        ({"groupNameAttr": "displayName"}, "sssd-unconvertible"),
        ({"overrideHomeDir": "/home/%d/%u"}, "sssd-unconvertible"),
        ({"additionalConfig": "ldap_id_mapping = True"}, "sssd-unconvertible"),
        ({"additionalConfig": "ldap_access_filter = memberOf=cn=hpc"}, "sssd-unconvertible"),
        ({"additionalConfig": "ldap_search_base = ou=a?subtree??ou=b?subtree?"}, "sssd-unconvertible"),
        ({"user": {"bindDn": "cn=a"}}, "sssd-incomplete"),
        ({"ldapsCert": "google", "user": {"searchBase": "dc=lab"}}, "ldap-certificate"),
    ],
)
def test_blocker(fields, id):
    assert ids(with_directory(**fields), "blocker") == {id}


def test_two_directories_block_unless_one_is_off():
    assert ids(with_directory({"directoryService.directories": [DIRECTORY] * 2}), "blocker") == {"several-directories"}
    assert not with_directory({"directoryService.directories": [{"name": "off"}, DIRECTORY]}).blocked


def test_what_cannot_carry_over_is_named_without_its_value():
    conversion = with_directory(
        fallbackHomeDir="/h/%u", additionalConfig="krb5_realm = X\nldap_default_authtok = pw1234"
    )
    assert "fallbackHomeDir, krb5_realm in additionalConfig." in found(conversion, "sssd-not-carried")[0].reason
    assert "pw1234" not in repr(conversion)


def test_dormant_nsscache_settings_do_not_wake():
    dormant = {"enabled": False, "sudoGroups": ["old"], "nsscacheConfig": {"default": {"ldap_base": "dc=old"}}}
    conversion = with_directory({"nsscache": dormant})
    assert "old" not in str(conversion.values["nsscache"])
    assert found(conversion, "nsscache-replaced")


def test_directories_that_sssd_did_not_use_are_not_given_effect():
    conversion = with_directory({"sssdContainer.enabled": False})
    assert "nsscache" not in conversion.values
    assert found(conversion, "sssd-unused")
