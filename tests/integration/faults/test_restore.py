"""A restore that cannot finish, on a real API server with no pods."""

import json

from ansible_collections.slipway.slurm.plugins.module_utils._core.objects import Ref
from ansible_collections.slipway.slurm.plugins.module_utils._features.backup.format import CONTENTS
from ansible_collections.slipway.slurm.plugins.module_utils._features.backup.store import Folder

from tests.support import archives
from tests.support.modules import ids, obj, ok


def test_a_run_that_fails_halfway_reports_what_it_created(cluster, tmp_path):
    name = "restored"
    key = obj("Secret", f"{name}-auth-slurm", name, data={"slurm.key": "a2V5"})
    contents = json.dumps({"keys": [key], "passwords": [], "description": {}}).encode()
    made = {"cluster": name, "namespace": name, "cluster_name": name, "version": "1.2.1", "slurm_tag": ""}
    archives.write(Folder(str(tmp_path), name), parts={**archives.PARTS, CONTENTS: contents}, **made)
    nodes = [{"name": "cpu", "count": 1, "cpu": 2, "memory": "4Gi"}]
    backup = {"folder": str(tmp_path), "key": archives.KEY.secret}
    settings = {"nodes": nodes, "database": {"backend": "mariadb"}, "backup": backup, "timeout": 5}
    described = cluster.describe("slinky", name, version="1.2.1", **settings)

    planned = ok(cluster.run("restore", described, check=True, backup="latest"))  # With no confirmation.
    assert ids(cluster.run("restore", described, backup="latest")) == ["not-confirmed"]
    assert not cluster.kube.get(Ref("v1", "Namespace", name))

    result = cluster.run("restore", described, backup="latest", confirm=[name])  # No operator makes slurmctld.
    assert (ids(result), result["changed"], result["backup"]) == (["wait-timeout"], True, archives.FIRST)
    reported, expected = ({(each["kind"], each["name"]) for each in run["changes"]} for run in (result, planned))
    assert {("Namespace", name), ("Secret", f"{name}-auth-slurm"), ("Controller", name)} <= reported
    assert expected - reported == {("SlurmState", name), ("AccountingDatabase", name)}
    assert cluster.kube.get(Ref.of(key))["data"] == key["data"]
