"""A Slinky cluster on LDAP, a SUNK cluster on SCIM, and a slurmctld with six racks on record, made in one run."""

import pytest

from tests.support.clusters import SANDBOX_SLINKY, inventory
from tests.support.directory import Directories
from tests.support.logins import sunk_with
from tests.support.verifying import Verified, with_records

SIZE = {"cpu": 2, "memory": "1Gi"}
RACKS = "".join(f"BlockName=rack-{rack} Nodes=r{rack}-[01-18]\n" for rack in range(1, 7)) + "BlockSizes=18\n"


@pytest.fixture(scope="package")
def clusters(sandbox):
    directories = Directories(sandbox)
    lab = {
        **SANDBOX_SLINKY,
        "nodes": [{"name": "cpu", "count": 2, **SIZE}, {"name": "gpu", "count": 1, "gpus": 2, **SIZE}],
        "partitions": ["batch", {"name": "accel", "nodes": ["gpu"]}],
        "upgrade": {"max_unavailable": "100%"},
        "storage": {"home": {"size": "1Gi"}},
        "database": {"backend": "mariadb", "resources": {"memory": "512Mi"}},
        "identity": directories.ldap(),
        "login": {"groups": ["slurm-users"]},
        "scripts": {"epilog": {"10-hang.sh": "#!/bin/sh\nwhile [ -e /home/hang ]; do sleep 1; done\n"}},
    }
    hub = sunk_with(
        "8.3.0",
        {**directories.scim(), "refresh": 3},
        nodes=[{"name": "cpu", "count": 2, **SIZE}],
        rest={"enabled": True},
        monitoring={"node_dashboard": "https://grafana.example.org/d/nodes"},
    )
    made = {
        "lab": Verified(sandbox, {**lab, "name": "lab", "namespace": "lab"}, "lab-controller-0"),
        "hub": Verified(sandbox, {**hub, "name": "hub", "namespace": "hub"}, "deploy/hub-controller"),
        "racks": Verified(sandbox, with_records("racks", "r[1-6]-[01-18]", 108, RACKS), "racks-controller-0"),
    }
    play = sandbox.playbook("slipway.slurm.create", inventory(**{name: made[name].description for name in made}))
    assert play.rc == 0, play.output[-6000:]
    return made


@pytest.fixture
def lab(clusters):
    return clusters["lab"]


@pytest.fixture
def hub(clusters):
    return clusters["hub"]


@pytest.fixture
def racks(clusters):
    return clusters["racks"]
