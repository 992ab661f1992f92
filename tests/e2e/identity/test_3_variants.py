"""The other ways in which a cluster reads a directory. Their operators exclude each other, so each has a sandbox."""

import os

import pytest

from sandbox import charts, lifecycle
from sandbox.directory import LDAP_HOST, openldap
from sandbox.directory.people import GROUPS
from sandbox.state import State
from tests.support.clusters import SANDBOX_SLINKY
from tests.support.directory import Directories
from tests.support.logins import ODD_PASSWORD, Cluster, found, sunk_with
from tests.support.modules import changed, ok
from tests.support.sandbox import Sandbox
from tests.support.sunkcluster import SMALL

pytestmark = pytest.mark.soak


@pytest.fixture
def own():
    if reason := lifecycle.unsupported():
        pytest.skip(reason)
    state = State.named(f"identity-{os.getpid()}")
    lifecycle.up(state)
    yield Directories(Sandbox(state))
    lifecycle.down(state)


def nsscache(directories, version, schema):
    """In clear, since SUNK's chart cannot give nsscache the sandbox's CA."""
    login = directories.reader("odd", ODD_PASSWORD)
    ldap = directories.ldap(schema, f"ldap://{LDAP_HOST}", start_tls=False, **login)["ldap"]
    description = sunk_with(version, {"ldap": ldap})
    return {**description, "allow": [*description["allow"], "cleartext-ldap"]}


def active_directory(directories):
    """A user with no `uid`, as most have there, must not stop the others from being read."""
    directories.modify(f"cn=carol,ou=people,{openldap.BASES['ad']}", "delete: uid")
    return nsscache(directories, "8.3.0", "ad")


def sssd(directories, version, schema):
    """The stand-in's sshd asks no PAM, and the original's may not either."""
    identity = directories.ldap(schema, **directories.reader("odd", ODD_PASSWORD))
    return sunk_with(version, {**identity, "provider": "sssd", "refresh": 2})


def self_service(directories):
    identity = directories.scim()
    chart = ("sunk-self-service", "--repo", f"{charts.URL}/sunk", f"--set=scimUrl={identity['scim']['url']}")
    directories.sandbox.run("helm", "install", "provider", *chart, "-n", "cw-sunk", "--create-namespace", "--wait")
    return {
        **SMALL,
        "namespace": "tenant-slurm",
        "allow": ["cleartext-scim"],
        "timeout": 400,
        "identity": {**identity, "sudo_groups": ["hpc-admins"]},
        "login": {"groups": [{"name": "slurm-users", "user_pods": False}]},
    }


def slinky(directories):
    return {
        **SANDBOX_SLINKY,
        "version": "1.1.2",
        "nodes": [{"name": "cpu", "count": 1}],
        "storage": {"home": {"size": "1Gi", "path": "/mnt/home"}},
        "identity": {**directories.ldap("rfc2307bis", f"ldap://{LDAP_HOST}"), "sudo_groups": ["hpc-admins"]},
        "login": {"groups": ["slurm-users"]},
    }


VARIANTS = {
    "sunk7-nsscache-rfc2307bis": lambda directories: nsscache(directories, "7.6.1", "rfc2307bis"),
    "sunk6-sssd-ldaps": lambda directories: sssd(directories, "6.10.0", "rfc2307"),
    "sunk8-nsscache-ad": active_directory,
    "sunkcluster-scim": self_service,
    "sunk7-scim": lambda directories: sunk_with("7.6.1", directories.scim()),
    "slinky1.1-starttls-rfc2307bis": slinky,
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_only_the_right_people_get_in_and_have_sudo(own, variant):
    cluster = Cluster(own, "hpc", VARIANTS[variant](own), "/mnt/home")
    warnings = found(ok(cluster.run()), "warning")
    assert cluster.says("alice", "pwd && sudo -n id -u") == "/mnt/home/alice\n0"
    assert cluster.says("bob", "! sudo -n true && stat -c %a . && id -u") == "700\n2002"
    job = "srun sh -c 'echo $SLURM_JOB_USER $(id -u)'"
    own.sandbox.wait_for("bob's job to run", lambda: cluster.ssh("bob", job).stdout == "bob 2002\n")
    assert cluster.refuses("dave")
    if variant == "sunk8-nsscache-ad":
        assert warnings["ssh-keys-unread"].endswith(": carol.")
        assert cluster.refuses("carol")
    assert cluster.refuses("erin")
    assert changed(cluster.run()) == []


# Each end date is in 2020.
@pytest.mark.parametrize(
    ("described", "schema", "attribute", "end"),
    [
        (lambda own: sssd(own, "6.10.0", "rfc2307bis"), "rfc2307bis", "shadowExpire", 18262),
        (lambda own: sssd(own, "7.6.1", "ad"), "ad", "accountExpires", 132223104000000000),
        (lambda own: nsscache(own, "8.3.0", "ad"), "ad", "accountExpires", 132223104000000000),
    ],
    ids=["sunk6-sssd", "sunk7-sssd-ad", "sunk8-nsscache-ad"],
)
def test_an_account_past_its_end_date_is_refused_until_the_date_moves(own, described, schema, attribute, end):
    bob = f"{'cn' if schema == 'ad' else 'uid'}=bob,ou=people,{openldap.BASES[schema]}"
    own.modify(bob, f"replace: {attribute}\n{attribute}: {end}")
    cluster = Cluster(own, "hpc", described(own), "/mnt/home")
    assert "bob" in found(ok(cluster.run()), "note")["accounts-expired"]
    assert [cluster.refuses(name) for name in ("alice", "bob", "erin")] == [False, True, True]
    assert cluster.as_root("ls /mnt/home").split() == ["alice", "carol"]
    assert changed(cluster.run()) == changed(cluster.run(part="database")) == []

    own.modify(bob, f"replace: {attribute}\n{attribute}: {end * 2}")
    ok(cluster.run(part="identity"))
    assert cluster.says("bob", "pwd") == "/mnt/home/bob"


def test_a_user_whose_gid_is_of_a_nested_group_gets_a_home(own):
    base = openldap.BASES["ad"]
    own.modify(f"cn=slurm-users,ou=groups,{base}", f"add: member\nmember: cn=biology,ou=groups,{base}")
    own.modify(f"cn=dave,ou=people,{base}", f"replace: gidNumber\ngidNumber: {GROUPS['biology']}")
    cluster = Cluster(own, "hpc", sssd(own, "7.6.1", "ad"), "/mnt/home")
    assert found(ok(cluster.run()), "warning")["membership-unsteady"].endswith(": dave.")
    assert "dave" in cluster.as_root("ls /mnt/home").split()
