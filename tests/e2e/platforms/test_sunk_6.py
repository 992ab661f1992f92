"""SUNK 6.x, with Bitnami's MySQL and SCIM."""

import pytest

from tests.support.directory import Directories
from tests.support.sunk import SANDBOX_SUNK, SIX
from tests.support.sunk_cluster import Cluster


@pytest.mark.soak
def test_a_job_runs_and_a_second_run_changes_nothing(own_sandbox):
    variables = {**SANDBOX_SUNK, "version": SIX, "nodes": [{"name": "cpu", "count": 1}]}
    cluster = Cluster(own_sandbox, "six", variables)
    cluster.create(identity=Directories(own_sandbox).scim(), login={"groups": ["hpc-admins"]})
    assert cluster.run_job("id", "-u", "alice") == "2001\n"
    assert cluster.create().changed == 0
    assert cluster.refuses(database={"backend": "mariadb"})[0] == {"database-backend-change"}
