"""What is refused on a running cluster, and what a change costs."""

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._core.findings import apply_allow_list, blockers
from ansible_collections.slipway.slurm.plugins.module_utils._core.objects import Ref
from ansible_collections.slipway.slurm.plugins.module_utils._core.plan import Action, Change, Impact
from ansible_collections.slipway.slurm.plugins.module_utils._kubernetes.release import ReleaseRecord
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.base import policy
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.base.interface import Handled
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.sunk.platform import Sunk

from tests.support.clusters import UNCHECKED_DATABASE, checked, secret
from tests.support.sunk import EIGHT, EXTERNAL, SEVEN, SIX, Listed, sunk, values

NAMESPACE = "tenant-slurm"
SUNK_API = "sunk.coreweave.com/v1alpha1"


def make(api_version, kind, name, namespace=NAMESPACE, metadata=None, **body):
    metadata = {"name": name, "namespace": namespace, **(metadata or {})}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **body}


def claim(name, size):
    spec = {"storageClassName": "fast", "resources": {"requests": {"storage": size}}}
    return make("v1", "PersistentVolumeClaim", name, spec=spec)


def controller(tag):
    mount = {"name": "v", "mountPath": "/var/spool/slurmctld"}
    pod = {
        "containers": [{"name": "slurmctld", "image": f"example.org/controller:{tag}", "volumeMounts": [mount]}],
        "volumes": [{"name": "v", "persistentVolumeClaim": {"claimName": "any-name"}}],
    }
    return make("apps/v1", "Deployment", "hpc-controller", spec={"template": {"spec": pod}})


def slurm_conf(gres):
    return make("v1", "ConfigMap", "hpc-slurm-conf", data={"gres.conf": gres})


def running(version=EIGHT, *objects, **sections):
    record = ReleaseRecord(
        "hpc",
        NAMESPACE,
        1,
        "deployed",
        "slurm",
        version,
        values=values(version, **sections),
        baseline=(slurm_conf("a"),),
    )
    return Listed(list(objects), [record], ("Certificate",))


def findings(live, version=EIGHT, handled=Handled.NOTHING, **sections):
    description, unsound = checked(sunk(version, **sections))
    assert not blockers(apply_allow_list(unsound, UNCHECKED_DATABASE))
    platform = Sunk()
    built = platform.desired(description, live)
    common = policy.review(description, built, platform.installed(description, live), live, handled)
    return [*common, *platform.review(description, built, live, handled)]


def ids(live, version=EIGHT, **sections):
    return {each.id for each in findings(live, version, **sections)}


@pytest.mark.parametrize(
    ("version", "backend"),
    [(SIX, "bitnami"), (SEVEN, "moco"), (SEVEN, "mariadb"), (SEVEN, "none"), (EIGHT, "mariadb"), (EIGHT, "moco")],
)
def test_an_unchanged_cluster_has_no_finding(version, backend):
    database = {"backend": backend}
    assert ids(running(version, database=database), version, database=database) == set()


def test_versions():
    assert ids(running("8.2.0")) == {"version-change"}
    assert ids(running(SEVEN)) == ids(running(), SEVEN) == {"version-change", "major-version-change"}
    assert ids(running(EIGHT, controller("v25.05.9"))) == {"version-change"}


def test_a_run_is_not_told_of_what_it_handles():
    assert ids(running(EIGHT, controller("v25.05.9")), handled=Handled.VERSION) == set()
    assert ids(running(SEVEN), handled=Handled.VERSION) == {"major-version-change"}
    assert ids(running(SEVEN), handled=Handled.VERSION | Handled.MAJOR_VERSION) == set()
    assert ids(running(SEVEN), SEVEN, handled=Handled.DATABASE, database={"name": "other"}) == set()
    live = running(SEVEN, slurm_conf("edited"), make("batch/v1", "Job", "hpc-secret-job"))
    assert ids(live, SEVEN, handled=Handled.DISPOSABLE, images={"ubuntu_version": "24.04"}) == {"gres-edited"}


def test_the_step_to_8_is_refused_with_no_helm_record():
    (finding,) = findings(Listed([controller("v25.05.9")], kinds=("Certificate",)))
    assert (finding.id, finding.allow_keys) == ("major-version-change", ())


def test_the_operators_version():
    live = running()
    live.releases.append(ReleaseRecord("sunk", "sunk", 1, "deployed", "sunk", "8.2.0"))
    assert [(each.id, each.reason[:23]) for each in findings(live)] == [("version-change", "The operator runs 8.2.0")]


@pytest.mark.parametrize(
    ("version", "before", "after", "id"),
    [
        (EIGHT, {}, {"database": EXTERNAL}, "database-backend-change"),
        (EIGHT, {"database": EXTERNAL}, {"database": {"backend": "mariadb"}}, "database-backend-change"),
        (SEVEN, {"database": {"backend": "bitnami"}}, {}, "database-backend-change"),
        (EIGHT, {"database": EXTERNAL}, {"database": {**EXTERNAL, "host": "other"}}, "database-moved"),
        (SEVEN, {}, {"database": {"name": "other"}}, "database-moved"),
        (SEVEN, {}, {"slurm_conf": {"ClusterName": "other"}}, "immutable-setting"),
        (EIGHT, {}, {"slurm_conf": {"clustername": "other"}}, "immutable-setting"),
        (EIGHT, {}, {"keys": {"jwt": "another-key"}}, "immutable-setting"),
        (SEVEN, {"login": {"host_keys": {"size": "2Gi"}}}, {"login": {"host_keys": {"size": "1Gi"}}}, "volume-shrink"),
        (EIGHT, {"scheduler": {"enabled": True}}, {"scheduler": {"enabled": True, "name": "b"}}, "scheduler-renamed"),
    ],
)
def test_refused_changes(version, before, after, id):
    assert ids(running(version, **before), version, **after) == {id}


@pytest.mark.parametrize(
    ("sections", "expected"),
    [
        ({"storage": {"state": {"size": "64Gi"}}, "database": {"replicas": 5, "size": "1Ti"}}, None),
        ({"storage": {"state": {"size": "16Gi"}}}, ("volume-shrink", "storage.state.size")),
        ({"storage": {"state": {"storage_class": "slow"}}}, ("immutable-setting", "storage.state.storage_class")),
        ({"database": {"replicas": 3, "size": "8Gi"}}, ("volume-shrink", "database.size")),
        ({"database": {"replicas": 1}}, ("immutable-setting", "database.replicas")),
    ],
)
def test_volumes_are_discovered(sections, expected):
    spec = {"replicas": 3, "volumeClaimTemplates": [claim("mysql-data", "512Gi")]}
    mysql = make("moco.cybozu.com/v1beta2", "MySQLCluster", "hpc-anything", spec=spec)
    live = running(EIGHT, controller("v25.11.8"), claim("any-name", "32Gi"), mysql)
    found = findings(live, **{"database": {"replicas": 3}, **sections})
    assert [(each.id, each.path.removeprefix("slipway_")) for each in found] == ([expected] if expected else [])


def test_a_password_that_the_bundled_server_would_not_learn():
    objects = claim("hpc-mariadb-data", "8Gi"), secret("hpc-mariadb", NAMESPACE, password="old")
    live = running(EIGHT, *objects, database={"backend": "mariadb"})
    assert ids(live, database={"backend": "mariadb", "password": "new"}) == {"database-password-change"}


def test_what_the_7_chart_trips_over():
    live = running(SEVEN, slurm_conf("edited"), make("batch/v1", "Job", "hpc-secret-job"))
    assert ids(live, SEVEN) == {"gres-edited"}
    assert ids(live, SEVEN, images={"ubuntu_version": "24.04"}) == {"gres-edited", "secret-job-left"}


@pytest.mark.parametrize(
    ("version", "sections", "expected"),
    [
        (EIGHT, {"database": {"backend": "cwdb"}}, {"database-operator-missing"}),
        (EIGHT, {"operator": {"moco": False}}, {"database-operator-missing"}),
        (EIGHT, {"operator": {"manage": False}, "database": EXTERNAL}, {"operator-missing"}),
        (SEVEN, {"monitoring": {"scrape": "victoriametrics"}}, {"prerequisite-missing"}),
    ],
)
def test_missing_operators(version, sections, expected):
    assert ids(Listed(kinds=("Certificate",)), version, **sections) == expected


def test_a_moco_of_somebody_elses():
    labels = {"labels": {"app.kubernetes.io/component": "moco-controller"}}
    live = Listed([make("apps/v1", "Deployment", "moco", "moco-system", labels)], kinds=("Certificate", "MySQLCluster"))
    assert [(each.id, each.path) for each in findings(live)] == [("operator-foreign", "slipway_operator.moco")]
    assert ids(live, operator={"moco": False}) == set()


@pytest.mark.parametrize(("tolerations", "expected"), [([], {"lock-evicts-pods"}), ([{"operator": "Exists"}], set())])
def test_pods_that_the_lock_would_evict(tolerations, expected):
    node = make("v1", "Node", "n1", "", status={"allocatable": {"cpu": 8, "memory": "8Gi", "pods": 9}})
    labels = {"labels": {"k8s-app": "kube-dns"}}
    dns = make("v1", "Pod", "dns", "kube-system", labels, spec={"nodeName": "n1", "tolerations": tolerations})
    assert ids(Listed([node, dns], kinds=("Certificate",)), outside_coreweave=True) == expected


@pytest.mark.parametrize(
    ("kind", "name", "after", "expected"),
    [
        ("NodeSet", "hpc-cpu", {"replicas": 5}, (Impact.NONE, "scales from 2 to 5 nodes")),
        ("NodeSet", "hpc-cpu", {"template": 1}, (Impact.ROLLS_NODES, "rolls 2 nodes, each once idle")),
        ("Deployment", "hpc-accounting", {"template": 1}, (Impact.RESTARTS, "restarts slurmdbd")),
        ("SlurmCluster", "hpc", {"restd": 1, "login": 1}, (Impact.RESTARTS, "restarts login pods, slurmrestd")),
        ("SlurmCluster", "hpc", {"partitions": 1}, (Impact.NONE, "")),
        ("SlurmCluster", "hpc", {"partitions": 1, "unheardOf": 1}, None),
    ],
)
def test_impact(kind, name, after, expected):
    before = {"replicas": 2}
    change = Change(Action.UPDATE, Ref(SUNK_API, kind, name, NAMESPACE), {"spec": before}, {"spec": before | after})
    assert Sunk().impact(checked(sunk())[0], change) == expected
