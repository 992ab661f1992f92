"""Identity and login values, and what login costs."""

import configparser
import json

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.sunk.platform import Sunk

from tests.support.clusters import CERTIFICATE, checked, desired, secret
from tests.support.sunk import EIGHT, LDAP, SCIM, SEVEN, SIX, Listed, sunk, values, written

STAFF = {"groups": ["staff"]}
REVISION = "slipway.slurm/sssd-revision"


def on(live, version=EIGHT, **sections):
    return Sunk().desired(checked(sunk(version, **sections))[0], live)


def cost(version=EIGHT, live=None, **sections):
    (finding,) = on(live or Listed(), version, **sections).findings
    return finding.reason


@pytest.mark.parametrize(
    ("version", "identity", "expected"),
    [
        (SIX, {}, None),
        (SIX, {"ldap": LDAP}, "sssdContainer"),
        (SIX, SCIM, "nsscache"),
        (SEVEN, {"ldap": LDAP}, "nsscache"),
        (SEVEN, {"ldap": LDAP, "provider": "sssd"}, "sssdContainer"),
    ],
)
def test_never_both_providers(version, identity, expected):
    chosen = values(version, identity=identity)
    assert [key for key in ("nsscache", "sssdContainer") if chosen[key]["enabled"]] == ([expected] if expected else [])
    assert "Mk-" not in json.dumps(chosen)


def test_scim_groups_in_each_spelling():
    sections = {"identity": {**SCIM, "sudo_groups": ["admins"], "groups": ["bots"]}, "login": STAFF}
    six, seven, eight = (values(version, **sections)["nsscache"] for version in (SIX, SEVEN, EIGHT))
    default = seven["nsscacheConfig"]["default"]
    assert default["scim_users_parameters"] == 'filter=active eq "true"&groups=staff,admins,bots'
    assert default["scim_groups_parameters"] == "excludeInactiveUsers=true&includeVirtualUserGroups=staff,admins,bots"
    assert six["nsscacheConfig"]["default"]["base_url"] == default["scim_base_url"] == SCIM["scim"]["url"]
    assert (eight["groups"], eight["overrideHomeDirectory"]) == (["staff", "admins", "bots"], "/mnt/home/%%u")
    assert written(**sections)[eight["existingSecret"]].data == {"nsscache-scim-auth-token": b"Mk-token"}


def test_nsscache_reads_back_the_ldap_settings():
    ldap = {**LDAP, "uri": "ldap://a,ldap://b", "base": "o=100% $x", "user_name_attribute": "cn"}
    sections = values(identity={"ldap": ldap})["nsscache"]["nsscacheConfig"]
    parser = configparser.ConfigParser(default_section="default")
    parser.read_dict(sections)
    assert all(isinstance(value, str) for section in sections.values() for value in section.values())
    assert dict(parser["group"]) == {
        "source": "ldap",
        "maps": "passwd,shadow,group,sshkey",
        "ldap_uri": "ldap://a ldap://b",
        "ldap_base": "o=100% $x",
        "ldap_scope": "sub",
        "ldap_bind_dn": "cn=reader,dc=org",
        "ldap_rfc2307bis": "0",
        "ldap_tls_starttls": "1",
        "ldap_tls_require_cert": "demand",
        "ldap_filter": "(&(objectClass=posixGroup)(gidNumber=*))",
    }
    assert parser["sshkey"]["ldap_filter"] == parser["passwd"]["ldap_filter"]
    assert written(identity={"ldap": ldap})["hpc-nsscache-ldap-secret"].data == {"nsscache-ldap-password": b"Mk-bind"}


def test_deactivated_users_are_left_out():
    identity = {"ldap": {**LDAP, "schema": "ad"}}
    sections = values(identity=identity)["nsscache"]["nsscacheConfig"]
    assert "(!(userAccountControl:1.2.840.113556.1.4.803:=2))" in sections["sshkey"]["ldap_filter"]
    (directory,) = values(SIX, identity=identity)["directoryService"]["directories"]
    assert "ldap_account_expire_policy = ad\n" in directory["additionalConfig"]
    assert "dc=org?subtree?(!(userAccountControl:1.2.840.113556.1.4.803:=2))\n" in directory["additionalConfig"]
    assert "ldap_ignore_unreadable_references = true\n" in directory["additionalConfig"]


@pytest.mark.parametrize(
    ("ldap", "needed"),
    [
        ({"schema": "ad"}, {"passwd": "pwdLastSet", "shadow": "pwdLastSet", "sshkey": "uid"}),
        ({"user_name_attribute": "mail"}, dict.fromkeys(("passwd", "shadow", "sshkey"), "mail")),
    ],
)
def test_an_entry_at_which_nsscache_would_give_up_is_not_fetched(ldap, needed):
    sections = values(identity={"ldap": {**LDAP, **ldap}})["nsscache"]["nsscacheConfig"]
    assert [name for name, each in needed.items() if f"({each}=*)" not in sections[name]["ldap_filter"]] == []


def test_sssd_gets_a_snippet_and_the_ca():
    sections = {"identity": {"ldap": LDAP, "ca": CERTIFICATE}, "login": STAFF}
    chosen, secrets = values(SIX, **sections), written(SIX, **sections)
    (directory,) = chosen["directoryService"]["directories"]
    snippet = b"[domain/default]\nldap_default_authtok = Mk-bind\n"
    assert secrets[directory["user"]["existingSecret"]].data == {"ldap-password.conf": snippet}
    assert secrets[directory["ldapsCert"]].data == {"tls.crt": CERTIFICATE.encode()}
    cache = chosen["slurm-login"]["directoryCache"]
    assert (cache["source"], cache["directoryService"]) == ("sssd", chosen["directoryService"])


@pytest.mark.parametrize(("password", "revision"), [("Mk-bind", "3"), ("(hidden)", "3"), ("Mk-new", "4")])
def test_a_changed_sssd_password_rolls_the_workers(password, revision):
    snippet = {"ldap-password.conf": "[domain/default]\nldap_default_authtok = Mk-bind\n"}
    stored = secret("hpc-sssd-bind", "tenant-slurm", **snippet)
    stored["metadata"]["annotations"] = {REVISION: "3"}
    built = on(Listed([stored]), SIX, identity={"ldap": {**LDAP, "bind_password": password}})
    assert built.files["values.yaml"]["compute"]["annotations"] == {REVISION: revision}
    assert [spec.annotations[REVISION] for stage in built.stages for spec in stage.secrets] == [revision]


def test_fifty_users_at_the_defaults():
    login = {"groups": [{"name": "staff", "members": 50}]}
    assert cost(login=login) == "Login takes 51 pods, 204 CPUs, 408Gi of memory and 51 load balancers."
    assert cost(SEVEN, login=login) == "Login takes 51 pods, 29 CPUs, 23192Mi of memory and 52 load balancers."


def test_the_cache_counts_a_member_of_two_groups_once():
    cache = secret(
        "hpc-nsscache-group", "tenant-slurm", **{"group.cache": "staff:x:1:ann,bo\nops:x:2:bo,cy\nno:x:3:\n"}
    )
    groups = [{"name": name, "group_pods": False, "members": 50} for name in ("staff", "ops", "no")]
    assert cost(live=Listed([cache]), login={"groups": groups}).startswith("Login takes 3 pods, 12 CPUs")


def test_the_cost_says_what_it_cannot_count():
    assert "a pod for each member of staff" in cost(login=STAFF)


def test_overrides_are_costed():
    overrides = {"login": {"groupPods": {"pod": {"resources": {"requests": {"cpu": 16}}}}}}
    assert cost(login=STAFF, overrides=overrides).startswith("Login takes 1 pod, 16 CPUs")


def test_each_kind_has_its_own_settings():
    login = {
        **STAFF,
        "resources": {"cpu": 2},
        "service": {"type": "ClusterIP", "annotations": {"a": "%s-%h"}},
        "group_pods": {"service": {"type": "LoadBalancer", "source_ranges": ["192.0.2.0/24", "2001:db8::/32"]}},
        "user_pods": {"resources": {"memory": "1Gi"}, "image": "example.org/login:1"},
    }
    user, group = (values(login=login)["login"][kind] for kind in ("userPods", "groupPods"))
    assert user["pod"] == {
        "image": {"repository": "example.org/login", "tag": "1"},
        "resources": {"requests": {"cpu": "2", "memory": "1Gi"}, "limits": {"memory": "1Gi"}},
    }
    assert (user["service"]["externalTrafficPolicy"], group["service"]["externalTrafficPolicy"]) == ("", "Local")
    assert group["service"]["annotations"] == {
        "a": "%s-%h",
        "service.beta.kubernetes.io/load-balancer-source-ranges": "192.0.2.0/24,2001:db8::/32",
    }


def test_shared_and_individual_pods_before_8():
    login = {"groups": ["staff", {"name": "Domain Users", "user_pods": False}], "sshd_config": "# x\nMaxStartups=50"}
    chosen = values(SEVEN, login=login)
    assert chosen["login"]["sshdConfig"] == {"MaxStartups": "50", "AllowGroups": 'staff "Domain Users"'}
    assert (chosen["login"]["replicas"], chosen["slurm-login"]["directoryCache"]["selectGroups"]) == (1, ["staff"])
    assert values(SEVEN, login={"groups": [{"name": "staff", "group_pods": False}]})["login"]["replicas"] == 0


def test_only_credentials_are_reread():
    assert not desired(sunk()).restarts_on_change
    assert [(each.secret.name, each.key) for each in desired(sunk(identity=SCIM)).restarts_on_change] == [
        ("hpc-nsscache-scim-secret", "nsscache-scim-auth-token")
    ]
