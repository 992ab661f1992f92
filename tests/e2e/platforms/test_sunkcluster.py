"""Self-service SUNK against its stand-in, in a sandbox of its own: it cannot be installed beside the `sunk` chart."""

import pytest

from sandbox import charts
from tests.support.clusters import inventory
from tests.support.modules import changed, ids, ok
from tests.support.sunkcluster import CONTROL, CPU, SMALL, run_inside

NAMESPACE = "tenant-slurm"
DESCRIBED = {**SMALL, "timeout": 400}
FIELDS = {"name": "hpc", "sunk_version": "8.0.0", "nodes": [CONTROL, CPU], "wait_timeout": 400}


@pytest.fixture(scope="module")
def cluster(own_sandbox):
    source = ("sunk-self-service", "--repo", f"{charts.URL}/sunk")
    own_sandbox.run("helm", "install", "provider", *source, "-n", "cw-sunk", "--create-namespace", "--wait")
    play = own_sandbox.playbook("slipway.slurm.create", inventory(hpc=DESCRIBED))
    assert play.rc == 0, play.output
    return own_sandbox


def slurm(cluster, *words):
    return cluster.in_pod(NAMESPACE, "deploy/hpc-controller", *words, container="slurmctld")


def test_a_job_runs_and_sacct_lists_it(cluster):
    job = slurm(cluster, "sbatch", "--parsable", "--chdir=/tmp", "--output=/dev/null", "--wrap=true").strip()
    cluster.wait_for("sacct", lambda: "COMPLETED" in slurm(cluster, "sacct", "-nXj", job, "--format=State"))


def test_a_second_run_writes_nothing(cluster):
    mark = cluster.audit.mark()
    assert changed(run_inside(cluster, "cluster", description=DESCRIBED)) == []
    assert changed(run_inside(cluster, "sunk_cluster", **FIELDS)) == []
    assert cluster.audit.writes(mark) == []


def test_the_module_waits_for_the_end_of_a_roll(cluster):
    before = cluster.kubectl("get", "pods", "-n", NAMESPACE, "-l", "app.kubernetes.io/component=compute")["items"]
    result = ok(run_inside(cluster, "sunk_cluster", **FIELDS, cuda_version="13.1"))
    assert [(each["impact"], each["detail"]) for each in result["changes"]] == [
        ("rolls-nodes", "rolls 1 nodes, each once idle")
    ]
    (pod,) = cluster.kubectl("get", "pods", "-n", NAMESPACE, "-l", "app.kubernetes.io/component=compute")["items"]
    assert pod["metadata"]["uid"] != before[0]["metadata"]["uid"]
    assert "cu131" in pod["spec"]["containers"][0]["image"]


def test_a_stuck_node_pool_ends_in_one_message(cluster):
    nodes = [CONTROL, CPU, {"name": "gpu", "instance_type": "gb300-4x-e", "count": 2}]
    result = run_inside(
        cluster, "cluster", description={**DESCRIBED, "nodes": nodes, "images": {"cuda_version": "13.1"}}
    )
    assert ids(result) == ["nodepool-stuck"]
    assert "has regressed" in result["msg"]
    assert "NodePool gpu has 0 of 2 nodes of type gb300-4x-e: Quota is False (Over: There is no quota" in result["msg"]
    assert "Fix: Ask CoreWeave for more quota" in result["msg"]
