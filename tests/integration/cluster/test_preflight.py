"""Preflight against a real API server. Nothing is installed: it has no pods to serve a webhook."""

import subprocess
import uuid

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._ansible.execution import execute
from ansible_collections.slipway.slurm.plugins.module_utils._clients.kube.api import Kube
from ansible_collections.slipway.slurm.plugins.module_utils._clients.kube.connection import Connection
from ansible_collections.slipway.slurm.plugins.module_utils._core.version import Version
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.slinky import names
from ansible_collections.slipway.slurm.plugins.modules import preflight

from sandbox import apiserver as apiservers
from sandbox import charts
from sandbox.tools import bin_folder, program
from tests.support.clusters import SLINKY, secret


@pytest.fixture(scope="module")
def server():
    """Its own, since these tests add nodes, a default class and an OpenShift API."""
    with apiservers.running() as server:
        yield server


@pytest.fixture(scope="module")
def kube(server):
    kube = Kube(Connection({"kubeconfig": str(server.kubeconfig)}, {}))
    default = {"name": "standard", "annotations": {"storageclass.kubernetes.io/is-default-class": "true"}}
    kube.apply({"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": default, "provisioner": "a.b/c"})
    for name, taints in (("one", []), ("two", []), ("gpu", [{"key": "gpu", "effect": "NoSchedule"}])):
        status = {
            "allocatable": {"cpu": "16", "memory": "64Gi", "pods": "110", "nvidia.com/gpu": "8" if taints else "0"}
        }
        metadata = {"name": name, "labels": {"kubernetes.io/os": "linux"}}
        node = {"apiVersion": "v1", "kind": "Node", "metadata": metadata}
        kube.create({**node, "status": status})
        kube.apply({**node, "spec": {"taints": taints}}, force=True)
    yield kube
    kube.close()


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("charts")
    charts.package(folder)
    return str(folder / "slinky")


@pytest.fixture
def namespace(kube):
    name = f"n{uuid.uuid4().hex[:8]}"
    kube.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
    return name


@pytest.fixture
def check(server, namespace, repository, monkeypatch):
    program("helm")
    monkeypatch.setenv("PATH", str(bin_folder()), prepend=":")

    def run(severity="blocker", **settings):
        description = {
            **SLINKY,
            "namespace": namespace,
            "charts": {"repository": repository},
            "kubernetes": {"kubeconfig": str(server.kubeconfig)},
            # These nodes have no kubelet to ask.
            "cgroup_conf": {"CgroupPlugin": "disabled"},
            **settings,
        }
        mark = server.audit.mark()
        result = execute(preflight.TASK, {"description": description})
        assert (result["changed"], server.audit.writes(mark)) == (False, [])
        return [each for each in result["findings"] if each["severity"] == severity]

    return run


def ids(findings):
    return sorted((each["id"], each["path"]) for each in findings)


def test_a_sound_description_passes(check):
    assert check(database={"backend": "mariadb"}) == []


def test_all_that_is_missing_is_reported_at_once(check, kube, namespace):
    kube.apply(secret("sssd", namespace, wrong="x"))
    kube.apply(secret("db", namespace, password="ends-in-newline\n"))
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    metadata = {"name": "home", "namespace": namespace}
    kube.apply({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata, "spec": spec})
    found = check(
        identity={"sssd_secret": "sssd", "ca_secret": "absent"},
        database={"backend": "mariadb", "password_secret": "db", "storage_class": "absent"},
        storage={"home": {"claim": "home"}, "shared": [{"path": "/data", "claim": "absent"}]},
        images={"pull_secrets": ["absent"]},
        operator={"manage": False},
        nodes=[{"name": "cpu", "count": 3}],
    )
    assert ids(found) == [
        ("claim-missing", "slipway_storage.shared[0]"),
        ("claim-not-shared", "slipway_storage.home"),
        ("node-capacity", "slipway_nodes[0].count"),
        ("operator-missing", "slipway_operator.crds"),
        ("operator-missing", "slipway_operator.manage"),
        ("secret-key-missing", "slipway_identity.sssd_secret"),
        ("secret-missing", "slipway_identity.ca_secret"),
        ("secret-missing", "slipway_images.pull_secrets"),
        ("storage-class", "slipway_database"),
        ("unusable-password", "slipway_database.password"),
    ]


def test_capacity_counts_taints_gpus_and_all_groups_together(check):
    gpu = {"name": "gpu", "count": 1, "gpus": 2}
    (finding,) = check(nodes=[gpu])
    assert "2 short of nvidia.com/gpu" in finding["reason"]
    assert "1 tainted gpu" in finding["reason"]
    tolerant = {**gpu, "tolerations": [{"key": "gpu", "operator": "Exists"}]}
    assert ids(check("warning", nodes=[tolerant])) == [("gpus-not-confined", "slipway_nodes[0].gpus")]
    both = [{"name": "a", "count": 2}, {"name": "b", "count": 1}]
    assert ids(check(nodes=both)) == [("node-capacity", "slipway_nodes")]
    assert check(nodes=[{**each, "share_node": True} for each in both]) == []


def test_an_old_kubernetes_is_refused(check, monkeypatch):
    monkeypatch.setattr(names, "KUBERNETES", Version(1, 99))
    assert ids(check()) == [("kubernetes-too-old", "slipway_version")]


def test_pod_security_that_would_refuse_workers(check, kube, namespace):
    labels = {"pod-security.kubernetes.io/enforce": "baseline"}
    kube.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace, "labels": labels}})
    assert ids(check()) == [("privileged-refused", "slipway_namespace")]


def grant(kube, subject, namespace, rule):
    name, api = f"grant-{uuid.uuid4().hex[:8]}", "rbac.authorization.k8s.io"
    kube.apply({"apiVersion": f"{api}/v1", "kind": "ClusterRole", "metadata": {"name": name}, "rules": [rule]})
    role = {"apiGroup": api, "kind": "ClusterRole", "name": name}
    account = {"kind": "ServiceAccount", "name": subject, "namespace": namespace}
    binding = {"metadata": {"name": name}, "roleRef": role, "subjects": [account]}
    kube.apply({"apiVersion": f"{api}/v1", "kind": "ClusterRoleBinding", **binding})


def test_missing_permissions_are_listed(check, kube, namespace, server):
    grant(kube, "reader", namespace, {"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "watch"]})
    user = {"kubeconfig": str(server.kubeconfig), "impersonate_user": f"system:serviceaccount:{namespace}:reader"}
    reasons = [each["reason"] for each in check(kubernetes=user) if each["id"] == "permission-missing"]
    assert f"The account may not create pods/exec in the namespace {namespace}." in reasons
    assert (
        "The account may not create, patch customresourcedefinitions.apiextensions.k8s.io across the cluster."
        in reasons
    )


def crd(group, kind, plural, version, scope, labels=None):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    versions = [{"name": version, "served": True, "storage": True, "schema": schema}]
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}", "labels": labels or {}},
        "spec": {"group": group, "scope": scope, "names": {"kind": kind, "plural": plural}, "versions": versions},
    }


@pytest.fixture
def install_crd(kube, server):
    def kubectl(*words):
        subprocess.run([program("kubectl"), f"--kubeconfig={server.kubeconfig}", *words], check=True)

    installed = []

    def install(definition):
        kube.apply(definition)
        installed.append(f"crd/{definition['metadata']['name']}")
        kubectl("wait", "--for=condition=Established", installed[-1])

    yield install
    kubectl("delete", *installed)


def test_crds_of_another_release_or_owner(check, install_crd):
    labels = {"helm.sh/chart": "slurm-operator-crds-1.1.2"}
    install_crd(crd("slinky.slurm.net", "NodeSet", "nodesets", "v1beta1", "Namespaced", labels))
    assert ids(check(operator={"crds": False})) == [("version-skew", "slipway_version")]
    assert ids(check()) == [("operator-foreign", "slipway_operator.crds")]


def test_openshift_must_admit_privileged_workers(check, kube, namespace, install_crd):
    """A stand-in for OpenShift: its SecurityContextConstraints as a CRD, under real RBAC."""
    group, plural = "security.openshift.io", "securitycontextconstraints"
    install_crd(crd(group, "SecurityContextConstraints", plural, "v1", "Cluster"))
    constraint = {"metadata": {"name": "privileged"}, "allowPrivilegedContainer": True}
    kube.apply({"apiVersion": f"{group}/v1", "kind": "SecurityContextConstraints", **constraint})
    (finding,) = check()
    assert f"oc adm policy add-scc-to-user privileged -z default -n {namespace}" in finding["fix"]
    rule = {"apiGroups": [group], "resources": [plural], "resourceNames": ["privileged"], "verbs": ["use"]}
    grant(kube, "default", namespace, rule)
    assert check() == []
