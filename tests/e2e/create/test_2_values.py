"""Overrides, mounts and credentials on a cluster with jobs. It has a cluster of its own, and removes it."""

import json

import pytest

from tests.support.clusters import SANDBOX_SLINKY, blocker_ids

PASSWORD, LEFT = "Mk-comp-4c1d77e0", "Mk-left-90ab"
EPSILON = {
    **SANDBOX_SLINKY,
    "namespace": "epsilon",
    "nodes": [{"name": "cpu", "count": 1, "cpu": 2, "memory": "1Gi"}],
    "storage": {"home": {"size": "1Gi"}, "shared": [{"path": "/data", "size": "1Gi"}]},
    "database": {"backend": "mariadb", "password": PASSWORD, "resources": {"memory": "512Mi"}},
    "login": {"enabled": False},
    "control_plane": {"job_comp_password": PASSWORD},
    "slurm_conf": {
        "JobCompType": "jobcomp/mysql",
        "JobCompHost": "epsilon-mariadb",
        "JobCompUser": "slurm",
        "JobCompLoc": "slurm_acct_db",
    },
    "overrides": {
        "nodesets": {
            "cpu": {
                "slurmd": {"volumeMounts": [{"name": "scratch", "mountPath": "/scratch"}]},
                "podSpec": {"volumes": [{"name": "scratch", "emptyDir": {"medium": "Memory"}}]},
            }
        }
    },
}


@pytest.fixture(scope="module")
def epsilon(fleet):
    play = fleet.create("--diff", "-vvv", epsilon=EPSILON)
    assert play.rc == 0, play.output[-6000:]
    yield play
    fleet.sandbox.remove_namespace("epsilon", wait=True)


def test_a_job_sees_the_described_volumes_beside_the_overrides(fleet, epsilon):
    mounted = fleet.slurm("epsilon", "srun", "--chdir=/tmp", "cut", "-d", " ", "-f2", "/proc/mounts").split()
    assert {"/home", "/data", "/scratch"} <= set(mounted)


def test_slurmctld_alone_gets_the_password_and_records_completions_with_it(fleet, epsilon):
    fleet.slurm("epsilon", "srun", "--chdir=/tmp", "--job-name=recorded", "true")
    query = ("mariadb", "-uslurm", f"-p{PASSWORD}", "-N", "slurm_acct_db", "-e", "SELECT name FROM jobcomp_table")
    fleet.sandbox.wait_for(
        "the record", lambda: "recorded" in fleet.sandbox.in_pod("epsilon", "epsilon-mariadb-0", *query)
    )
    values = fleet.sandbox.run("helm", "get", "values", "epsilon", "-n", "epsilon").stdout
    assert "JobCompPassScript" in values
    assert PASSWORD not in epsilon.output + values + fleet.slurm("epsilon", "scontrol", "show", "config")
    pods = fleet.sandbox.kubectl("get", "pods", "-n", "epsilon")["items"]
    assert [each["metadata"]["name"] for each in pods if "epsilon-job-comp" in str(each["spec"])] == [
        "epsilon-controller-0"
    ]


def test_a_moved_volume_is_refused_with_its_data_and_jobs(fleet, epsilon):
    def submit():
        return fleet.slurm("epsilon", "sbatch", "--parsable", "--exclusive", "--chdir=/tmp", "--wrap=sleep 900").strip()

    running, queued = submit(), submit()
    fleet.sandbox.wait_for("a job", lambda: fleet.slurm("epsilon", "squeue", "-h", "--states=RUNNING"))
    mark = fleet.sandbox.audit.mark()
    play = fleet.create(epsilon={**EPSILON, "storage": {"shared": [{"path": "/datasets", "size": "1Gi"}]}})
    fleet.slurm("epsilon", "scancel", running, queued)
    assert (blocker_ids(play), fleet.sandbox.audit.writes(mark)) == ({"volume-unmounted"}, []), play.output
    said = " ".join(play.output.split())
    assert "/data is the claim epsilon-data" in said
    assert "/home is the claim epsilon-home" in said
    assert f"Running there: 1 job ({running} of " in said
    assert f"would start without it: 1 job ({queued} of " in said


def test_the_old_side_of_a_diff_hides_a_credential_that_the_cluster_has(fleet, epsilon):
    conf = fleet.sandbox.kubectl("get", "controller/epsilon", "-n", "epsilon")["spec"]["extraConf"]
    patch = json.dumps({"spec": {"extraConf": f"{conf}\nJobCompPass={LEFT}"}})
    fleet.sandbox.run("kubectl", "patch", "controller/epsilon", "-n", "epsilon", "--type=merge", "-p", patch)
    play = fleet.create("--check", "--diff", "-vvv", epsilon=EPSILON)
    assert "-    JobCompPass=********" in play.output
    assert LEFT not in play.output
