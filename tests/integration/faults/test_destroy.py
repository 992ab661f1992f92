"""destroy lists what goes and what stays, on a real API server with no pods."""

import json
import os

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._core.objects import Ref

from tests.support.modules import ids, obj, ok
from tests.support.playbooks import play


def lines(text, start):
    return "\n".join(line for line in text if line.startswith(start))


@pytest.mark.parametrize(("platform", "version"), [("slinky", "1.2.1"), ("sunk", "7.5.0"), ("sunk", "8.3.0")])
def test_check_mode_and_the_real_run_list_the_same_and_name_what_no_backup_holds(cluster, tmp_path, platform, version):
    name = cluster.namespace()
    spec = {"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1Gi"}}}
    cluster.kube.create(obj("PersistentVolumeClaim", "theirs", name, spec=spec))
    storage = {"home": {"size": "2Gi"}, "shared": [{"path": "/data", "size": "3Gi"}, {"path": "/x", "claim": "theirs"}]}
    settings = {"version": version, "nodes": [{"name": "cpu", "count": 1, "cpu": 2, "memory": "4Gi"}], "timeout": 20}
    described = cluster.describe(platform, name, storage=storage, **settings)
    described["allow"] += ["version-skew", "slurm-silent"]
    ok(cluster.run("cluster", described))
    for claim in cluster.kube.list("v1", "PersistentVolumeClaim", name):  # No controller would remove them.
        cluster.kube.patch(Ref.of(claim), {"metadata": {"finalizers": None}})
    home = f"PersistentVolumeClaim/{name}-home (2Gi): the users' home directories, which no backup holds"

    keeping = ok(cluster.run("destroy", described, check=True, purge=["PersistentVolumeClaim/hme"]))
    assert home in lines(keeping["text"], "Stays") and "PersistentVolumeClaim" not in lines(keeping["text"], "Goes")
    assert [each["id"] for each in keeping["findings"] if each["severity"] == "warning"] == ["invalid-value"]

    before = cluster.stateful(name)
    variables = {**described, "purge": "claims", "kubernetes": {"kubeconfig": str(cluster.server.kubeconfig)}}
    host = {"ansible_connection": "local", **{f"slipway_{key}": value for key, value in variables.items()}}
    (tmp_path / "hosts.yml").write_text(json.dumps({"slurm_clusters": {"hosts": {name: host}}}))
    checked = play(tmp_path, "-i", "hosts.yml", "slipway.slurm.destroy", "--check", env={"PATH": os.environ["PATH"]})
    assert checked.rc == 0 and cluster.stateful(name) == before, checked.output

    real = ok(cluster.run("destroy", described, purge=["claims"], confirm=[name]))
    assert [line for line in real["text"] if line not in checked.output] == []
    assert home in lines(real["text"], "Goes")
    warned = [each["path"].rpartition("/")[2] for each in real["findings"] if each["id"] == "not-in-backup"]
    assert sorted(warned) == [f"{name}-data", f"{name}-home"]
    after = cluster.stateful(name)
    assert {ref.name for ref in after if ref.kind == "PersistentVolumeClaim"} == {"theirs"}
    assert [ref for ref in after if ref.subject not in lines(real["text"], "Stays")] == []
    assert [ref for ref in before.keys() - after.keys() if ref.name not in lines(real["text"], "Goes")] == []


def test_a_cluster_that_argo_cd_would_bring_back_is_refused(cluster):
    name = cluster.namespace()
    nodes = [{"name": "cpu", "count": 1, "instance_type": "cd-gp-a192-genoa"}]
    nodes.append({**nodes[0], "name": "control", "control_plane": True})
    described = cluster.describe("sunkcluster", name, version="8.0.0", nodes=nodes)
    ok(cluster.run("cluster", described))
    ok(cluster.run("destroy", described, check=True))
    (found,) = cluster.kube.list("sunk.coreweave.com/v1alpha1", "SunkCluster", name)
    cluster.kube.patch(Ref.of(found), {"metadata": {"annotations": {"argocd.argoproj.io/tracking-id": "parent:x"}}})
    assert ids(cluster.run("destroy", described, confirm=[name])) == ["comes-back"]
    assert cluster.kube.get(Ref.of(found))


def test_a_run_that_fails_halfway_reports_what_it_deleted(cluster):
    name = cluster.namespace()
    nodes = [{"name": "cpu", "count": 1, "cpu": 2, "memory": "4Gi"}]
    described = cluster.describe("slinky", name, version="1.2.1", nodes=nodes, database={"backend": "mariadb"})
    ok(cluster.run("cluster", described))
    before = cluster.stateful(name)
    # No controller removes the claims' finalizers, so they never go.
    result = cluster.run("destroy", {**described, "timeout": 1}, purge=["claims"], confirm=[name])
    assert (ids(result), result["changed"]) == (["wait-timeout"], True)
    gone = {(ref.kind, ref.name) for ref in before.keys() - cluster.stateful(name).keys()}
    assert ("Controller", name) in gone
    assert gone <= {(each["kind"], each["name"]) for each in result["changes"] if each["action"] == "delete"}
