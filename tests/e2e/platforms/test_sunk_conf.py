"""What Slurm's settings cost on SUNK, also in a restore and a migration."""

import pytest

from tests.e2e.conftest import fresh_sandbox
from tests.support.clusters import blocker_ids, inventory
from tests.support.sunk import EIGHT, SANDBOX_SUNK, SEVEN
from tests.support.sunk_cluster import Cluster


@pytest.fixture(params=[SEVEN, EIGHT])
def cluster(request, tmp_path):
    variables = {
        **SANDBOX_SUNK,
        "version": request.param,
        "outside_coreweave": True,
        "nodes": [{"name": "cpu", "count": 1}],
        "login": {"enabled": False},
        "slurm_conf": {"MaxJobCount": 100000, "MaxArraySize": 20000},
        "database": {"conf": {"PurgeJobAfter": "120months"}},
        "backup": {"folder": str(tmp_path), "passphrase": "only-for-this-test"},
    }
    with fresh_sandbox() as sandbox:
        made = Cluster(sandbox, "costs", variables)
        made.create()
        yield made


@pytest.mark.soak
def test_dropped_keys_are_judged_against_the_queue_the_records_and_a_backup(cluster):
    cluster.slurm("sbatch", "--chdir=/tmp", "--hold", "--array=1-12002", "--wrap=true")
    older = {"slurm_conf": {"MaxArraySize": 20000}, "database": {}}
    ids, output = cluster.refuses(**older)
    said = " ".join(output.split())
    assert ids == {"slurm-key-loses-jobs"}, output
    assert "holds 12,002 jobs, and would drop 2,002" in said
    assert "for 12months, not for 120months. It deletes 0 job records" in said

    described = {**cluster.variables, "namespace": "costs"}
    play = cluster.sandbox.playbook("slipway.slurm.backup", inventory(costs=described))
    assert play.rc == 0, play.output
    options = ("--check", "-e", "slipway_confirm=costs", "-e", "slipway_restore_from=latest")
    play = cluster.sandbox.playbook("slipway.slurm.restore", inventory(costs={**described, **older}), *options)
    assert blocker_ids(play) == {"slurm-key-loses-jobs", "purges-records"}, play.output
    assert "the backup's jobs are not counted" in " ".join(play.output.split())

    if described["version"] == SEVEN:
        migrated = inventory(costs={**described, **older, "version": EIGHT, "operator": {}})
        play = cluster.sandbox.playbook("slipway.slurm.migrate", migrated, "--check")
        assert "slurm-key-loses-jobs" in blocker_ids(play), play.output
        assert "holds 12,002 jobs" in " ".join(play.output.split())
