"""A Slinky cluster on LDAP through SSSD, and a SUNK cluster on SCIM through nsscache, made in one run."""

import pytest

from tests.support.clusters import SANDBOX_SLINKY, inventory
from tests.support.directory import Directories
from tests.support.logins import ODD_PASSWORD, Cluster, sunk_with

ACCOUNTS = {"accounts": [{"name": name, "groups": [name]} for name in ("physics", "biology")]}


@pytest.fixture(scope="package")
def directories(sandbox):
    return Directories(sandbox)


@pytest.fixture(scope="package")
def clusters(sandbox, directories):
    ldap = {
        **SANDBOX_SLINKY,
        "nodes": [{"name": "cpu", "count": 1}, {"name": "ssh", "count": 1, "ssh": True}],
        "storage": {"home": {"size": "1Gi"}},
        "database": {"backend": "mariadb", "resources": {"memory": "512Mi"}},
        "identity": {
            **directories.ldap(**directories.reader("slinky", ODD_PASSWORD)),
            "sudo_groups": ["hpc-admins"],
            "refresh": 2,
        },
        "login": {"groups": ["slurm-users"]},
        "accounts": ACCOUNTS,
    }
    scim = sunk_with("8.3.0", {**directories.scim(), "refresh": 3, "provision_users": False}, accounts=ACCOUNTS)
    made = {
        "ldap": Cluster(directories, "ldap", ldap, "/home"),
        "scim": Cluster(directories, "scim", scim, "/mnt/home"),
    }
    play = sandbox.playbook(
        "slipway.slurm.create", inventory(**{name: each.described() for name, each in made.items()})
    )
    assert play.rc == 0, play.output[-6000:]
    return made


@pytest.fixture(params=["ldap", "scim"])
def cluster(request, clusters):
    return clusters[request.param]
