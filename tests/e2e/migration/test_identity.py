"""SUNK 7.x goes from SSSD to nsscache and SCIM, and back."""

import json

import pytest

from sandbox.directory import openldap
from sandbox.state import ADDRESS
from tests.support.directory import Directories
from tests.support.migrating import USERS, Migrant
from tests.support.modules import changed, ids, ok
from tests.support.sunk import SANDBOX_SUNK, SEVEN

pytestmark = pytest.mark.soak
_RENUMBER = """
import sys, ldap3
address, admin, password, dn, uid = sys.argv[1:]
with ldap3.Connection(address, admin, password, raise_exceptions=True) as connection:
    connection.modify(dn, {"uidNumber": [(ldap3.MODIFY_REPLACE, [uid])]})
"""


@pytest.fixture(scope="module")
def site(own_sandbox):
    described = {
        **SANDBOX_SUNK,
        "name": "hpc",
        "namespace": "hpc",
        "version": SEVEN,
        "nodes": [{"name": "cpu", "count": 1}],
        "storage": {"home": {"size": "1Gi"}},
        "identity": {**Directories(own_sandbox).ldap(), "provider": "sssd"},
        "login": {"groups": [{"name": "slurm-users", "user_pods": False}]},
        "upgrade": {"verify": False},
    }
    made = Migrant(own_sandbox, described)
    made.create()
    return made


@pytest.fixture
def scim(site):
    return site.but(identity=Directories(site.sandbox).scim())


def renumber_in_ldap(site, name, uid):
    dn = f"uid={name},ou=people,{openldap.BASES['rfc2307']}"
    site.sandbox.run("python", "-c", _RENUMBER, ADDRESS, openldap.ADMIN, openldap.ADMIN_PASSWORD, dn, uid)


def accounts(site):
    return [[line.split(":")[field] for field in (0, 2, 3, 5)] for line in site.slurm(USERS).splitlines()]


def logs_in(site, name):
    return Directories(site.sandbox).ssh(name, "hpc-login.hpc.svc.cluster.local", "id -u").stdout.strip()


def test_another_uid_or_home_blocks_before_any_write(site, scim):
    renumber_in_ldap(site, "bob", 7002)
    mark = site.sandbox.audit.mark()
    result = scim.migrate()
    renumber_in_ldap(site, "bob", 2002)
    assert ids(result) == ["id-changes"]
    (listing,) = (each["fix"] for each in result["findings"] if each["id"] == "ids-to-set")
    assert listing == "Set there: bob sunkPosixUserId=7002 sunkPosixGroupId=2002."
    elsewhere = scim.but(identity={**scim.description["identity"], "home": "/mnt/home/new/%u"})
    assert ids(elsewhere.migrate()) == ["home-changes"] * 3
    assert not site.sandbox.audit.writes(mark)


def test_the_users_stay_the_same_through_kills(site, scim):
    before = accounts(site)
    result = ok(scim.migrate_through_kills())
    assert [(leg["name"], leg["facts"]) for leg in result["legs"]] == [("identity", {"users": 3})]
    assert (accounts(site), logs_in(site, "bob")) == (before, "2002")
    assert "sssd" not in {each["name"] for each in site.pods(site.controller)[0]["spec"]["containers"]}
    assert changed(scim.call("cluster", check=True)) == []


def test_pods_that_do_not_know_the_users_take_the_cluster_back(site, scim):
    before, sssd = accounts(site), site.but(identity={**site.description["identity"], "refresh": 1})
    sssd.migrate(kill=[("prove", False)], finish=False)
    # The directory can still be read from here, but not by the pods.
    wrong = {"ldap-password.conf": "[domain/default]\nldap_default_authtok = wrong\n"}
    site.sandbox.kubectl("patch", "secret", "hpc-sssd-bind", "-n", "hpc", "-p", json.dumps({"stringData": wrong}))
    site.sandbox.run("kubectl", "delete", "pods", "-n", "hpc", "-l", site.controller)
    result = sssd.migrate()
    assert (ids(result), "migration-undone" in str(result)) == (["users-unresolved"], True)
    assert (accounts(site), logs_in(site, "bob")) == (before, "2002")
    assert changed(scim.call("cluster", check=True)) == []
