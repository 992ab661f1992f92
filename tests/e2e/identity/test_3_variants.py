"""The other ways in which a cluster reads a directory. Their operators exclude each other, so each has a sandbox."""

import os

import pytest

from sandbox import charts, lifecycle
from sandbox.directory import LDAP_HOST, openldap
from sandbox.image.archive import SLURM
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
    dn = f"cn=carol,ou=people,{openldap.BASES['ad']}"
    change = f"dn: {dn}\nchangetype: modify\ndelete: uid\n"
    admin = ("-x", "-H", f"ldap://{LDAP_HOST}", "-D", openldap.ADMIN, "-w", openldap.ADMIN_PASSWORD)
    pod = ("kubectl", "run", "edit", "--rm", "--stdin", "--restart=Never", f"--image={SLURM}", "--command", "--")
    directories.sandbox.run(*pod, "ldapmodify", *admin, stdin=change)
    return nsscache(directories, "8.3.0", "ad")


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
    "sunk6-sssd-ldaps": lambda directories: sunk_with(
        "6.10.0", directories.ldap(**directories.reader("odd", ODD_PASSWORD))
    ),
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
    if variant == "sunk6-sssd-ldaps":  # The stand-in's sshd asks no PAM, and the original's may not either.
        assert "erin" in warnings["deactivated-may-log-in"]
        own.put("erin", groups=[])
        own.sandbox.wait_for("erin to be refused", lambda: cluster.refuses("erin"), 600)
    assert cluster.refuses("erin")
    assert changed(cluster.run()) == []
