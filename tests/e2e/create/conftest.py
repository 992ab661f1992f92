"""Two Slinky clusters side by side, made once in one run."""

from dataclasses import dataclass

import pytest

from tests.support.clusters import PUBLIC_KEY, SANDBOX_SLINKY, copy_of, inventory

MARKERS = {"database": "Mk-db-7f3a91c2", "bind": "Mk bind $%'\"5e8d", "jwt": "Mk-jwt-0123456789abcdef0123456789abcdef"}

ALPHA = {
    **SANDBOX_SLINKY,
    "namespace": "alpha",
    "keys": {"jwt": MARKERS["jwt"]},
    "nodes": [
        {"name": "cpu", "count": 2, "cpu": 2, "memory": "1Gi"},
        {"name": "gpu", "count": 1, "cpu": 2, "memory": "1Gi", "gpus": 2, "gpu_type": "h100", "features": ["fast"]},
    ],
    "partitions": [
        {"name": "batch", "nodes": ["cpu"], "max_time": "1-00:00:00"},
        {"name": "accel", "nodes": ["gpu"]},
    ],
    "storage": {"home": {"size": "1Gi"}},
    "database": {"backend": "mariadb", "password": MARKERS["database"], "resources": {"memory": "512Mi"}},
    "login": {"root_keys": [PUBLIC_KEY]},
    "scripts": {"prolog": {"10-mark.sh": "#!/bin/sh\ntouch /home/prolog-$SLURM_JOB_ID\n"}},
}
BETA = {
    **SANDBOX_SLINKY,
    "namespace": "beta",
    "nodes": [{"name": "cpu", "count": 1}],
    "identity": {
        "ldap": {
            "uri": "ldaps://127.0.0.1:1",
            "base": "dc=example,dc=org",
            "bind_dn": "cn=reader,dc=example,dc=org",
            "bind_password": MARKERS["bind"],
        }
    },
    "login": {"enabled": False},
}


@dataclass
class Fleet:
    sandbox: object
    temporary: object
    rehearsal: object = None
    rehearsal_writes: list = None
    first: object = None

    def create(self, *words, env=None, **hosts):
        env = {"TMPDIR": str(self.temporary), "ANSIBLE_LOCAL_TEMP": str(self.temporary), **(env or {})}
        return self.sandbox.playbook("slipway.slurm.create", inventory(**hosts), *words, env=env)

    def slurm(self, name, *words):
        return self.sandbox.in_pod(name, f"{name}-controller-0", *words, container="slurmctld")

    def login(self, *words):
        return self.sandbox.in_pod("alpha", "deploy/alpha-login-slinky", *words, container="login")

    def submit(self, *options):
        return self.login("sbatch", "--parsable", "--chdir=/home", *options).strip()

    def await_state(self, job, state):
        def reached():
            return self.login("sacct", "-nPX", f"--jobs={job}", "--format=State").startswith(state)

        self.sandbox.wait_for(f"job {job} to be {state}", reached)


@pytest.fixture(scope="package")
def fleet(sandbox, tmp_path_factory):
    fleet = Fleet(sandbox, tmp_path_factory.mktemp("leftovers"))
    mark = sandbox.audit.mark()
    fleet.rehearsal = fleet.create("--check", "--diff", "-vvv", alpha=ALPHA, beta=BETA)
    fleet.rehearsal_writes = sandbox.audit.writes(mark)
    fleet.first = fleet.create("--diff", "-vvv", alpha=ALPHA, beta=BETA)
    assert fleet.first.rc == 0, fleet.first.output[-6000:]
    return fleet


@pytest.fixture
def alpha():
    return copy_of(ALPHA)


@pytest.fixture
def beta():
    return copy_of(BETA)


@pytest.fixture
def markers():
    return list(MARKERS.values())
