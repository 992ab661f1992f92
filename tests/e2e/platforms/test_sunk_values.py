"""The job completion password and the guard for mounts, on SUNK 8.x."""

import pytest

from sandbox.image.archive import SLURM
from tests.support.sunk import EIGHT, SANDBOX_SUNK
from tests.support.sunk_cluster import Cluster

pytestmark = pytest.mark.soak

PASSWORD = "Mk-comp-4c1d77e0"


@pytest.fixture(scope="module")
def cluster(own_sandbox):
    job_comp = {"Type": "jobcomp/mysql", "Host": "eight-mariadb", "User": "slurm", "Loc": "slurm_acct_db"}
    variables = {
        **SANDBOX_SUNK,
        "version": EIGHT,
        # The sandbox has Slurm 24.11 under SUNK 8's own tags, and JobCompPassScript came with 25.11.
        "images": dict.fromkeys(("controller", "accounting", "worker"), SLURM),
        "timeout": 200,
        "nodes": [{"name": "cpu", "count": 1}],
        "storage": {"shared": [{"path": "/data", "size": "1Gi"}]},
        "database": {"backend": "mariadb", "password": PASSWORD, "resources": {"memory": "512Mi"}},
        "login": {"enabled": False},
        "control_plane": {"job_comp_password": PASSWORD},
        "slurm_conf": {f"JobComp{key}": value for key, value in job_comp.items()},
    }
    made = Cluster(own_sandbox, "eight", variables)
    assert PASSWORD not in made.create("--diff").output
    return made


def test_slurmctld_records_completions_with_the_password(cluster):
    cluster.slurm("srun", "--chdir=/tmp", "--job-name=recorded", "true")
    query = ("mariadb", "-uslurm", f"-p{PASSWORD}", "-N", "slurm_acct_db", "-e", "SELECT name FROM jobcomp_table")
    sandbox = cluster.sandbox
    sandbox.wait_for("the record", lambda: "recorded" in sandbox.in_pod("eight", "eight-mariadb-0", *query))


def test_a_removed_volume_is_refused_with_its_jobs(cluster):
    job = cluster.slurm("sbatch", "--parsable", "--hold", "--chdir=/tmp", "--wrap=true").strip()
    ids, output = cluster.refuses(storage={})
    assert ids == {"volume-unmounted"}
    assert f"would start without it: 1 job ({job} of " in " ".join(output.split())
