"""Self-service SUNK, in a sandbox of its own: it cannot be installed beside the `sunk` chart."""

from sandbox import charts
from tests.support.modules import ok
from tests.support.sunkcluster import CONTROL, CPU, SMALL, run_inside
from tests.support.verifying import Verified, statuses


def test_a_sunk_cluster_passes(own_sandbox):
    source = ("sunk-self-service", "--repo", f"{charts.URL}/sunk")
    own_sandbox.run("helm", "install", "provider", *source, "-n", "cw-sunk", "--create-namespace", "--wait")
    described = {**SMALL, "namespace": "tenant-slurm", "timeout": 400, "nodes": [CONTROL, {**CPU, "count": 2}]}
    ok(run_inside(own_sandbox, "cluster", description=described))
    cluster = Verified(own_sandbox, described, "deploy/hpc-controller")
    found = statuses(ok(cluster.verify()))
    assert {name for name, status in found.items() if status != "passed"} <= {
        "webhook",
        "certificates",
        "identity",
        "login",
        "rest",
    }, found
    assert cluster.queue() == []
