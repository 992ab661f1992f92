"""Whole runs against an API server that has no node, and so no pods.

The plans, the guards, Helm, the journal, the Lease and every write are real. The waits for pods and for Slurm are left
out, and each operator is a Deployment that never runs, since no pod could serve its webhook.
"""

import os
import secrets
import subprocess
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import yaml
from ansible_collections.slipway.slurm.plugins.module_utils._clients.kube.api import Kube
from ansible_collections.slipway.slurm.plugins.module_utils._clients.kube.connection import Connection
from ansible_collections.slipway.slurm.plugins.module_utils._core.objects import Ref
from ansible_collections.slipway.slurm.plugins.module_utils._core.plan import Plan

from sandbox import apiserver as apiservers
from sandbox import charts
from sandbox.state import CHECKOUT
from sandbox.tools import program
from tests.support.modules import obj, ok, run_module, workload

_SOURCE = "ansible_collections.slipway.slurm.plugins.module_utils"
_LEFT_OUT = {
    "_cluster.waiting.wait_for": lambda *arguments: [],
    "_cluster.daemons.stopping.wait_for": lambda *arguments: [],
    "_features.create.operation.await_usable": lambda *arguments: Plan(),
    "_features.create.operation.probe_database": lambda *arguments: [],
    "_features.rotate.operation.await_control_plane": lambda *arguments, **options: None,
}
_CRD_CHARTS = ("slinky/slurm-operator-crds-1.2.1", "sunk/sunk-8.3.0", "sunk/sunk-self-service-1.0.0", "moco/moco-*")
STATEFUL = {
    "v1": ("PersistentVolumeClaim", "Secret"),
    "apps/v1": ("StatefulSet",),
    "moco.cybozu.com/v1beta2": ("MySQLCluster",),
    "slinky.slurm.net/v1beta1": ("Controller", "Accounting", "NodeSet", "LoginSet"),
    "sunk.coreweave.com/v1alpha1": ("NodeSet", "SlurmCluster", "SunkCluster"),
}


@dataclass(frozen=True)
class Podless:
    server: apiservers.ApiServer
    kube: Kube
    charts: Path

    def namespace(self, name=None):
        """A new one. Only one SunkCluster may exist, so any earlier one goes."""
        for each in self.kube.list("sunk.coreweave.com/v1alpha1", "SunkCluster"):
            self.kube.delete_this(each)
        name = name or f"n{secrets.token_hex(4)}"
        self.kube.create(obj("Namespace", name))
        return name

    def describe(self, platform, namespace, **settings):
        by_helm = {"charts": {"repository": str(self.charts / platform)}, "operator": {"manage": False}}
        return {
            "platform": platform,
            "name": namespace,
            "namespace": namespace,
            "allow": ["node-capacity"],
            **({} if platform == "sunkcluster" else by_helm),
            **settings,
        }

    def run(self, module, description, kubeconfig=None, check=False, **options):
        connection = {"kubernetes": {"kubeconfig": str(kubeconfig or self.server.kubeconfig)}}
        return run_module(module, {"description": {**description, **connection}, **options}, check)

    def stateful(self, namespace):
        """Each object of a kind that may hold state, but for Helm's records."""
        kinds = ((api, kind) for api, each in STATEFUL.items() for kind in each)
        found = (each for api, kind in kinds for each in self.kube.list(api, kind, namespace, "owner!=helm"))
        return {Ref.of(each): each for each in found if "deletionTimestamp" not in each["metadata"]}


@contextmanager
def podless(folder, operators=True):
    """With the vendors' own CRDs where their data is beside the checkout, since those add defaults.

    Without `operators` there are no CRDs either, and a description has to install its own.
    """
    vendor_data = CHECKOUT.parent / "shared" / "data"
    charts.package(folder, vendor_data if vendor_data.is_dir() else None)
    with ExitStack() as stack:
        server = stack.enter_context(apiservers.running())
        kube = stack.enter_context(closing(Kube(Connection({"kubeconfig": str(server.kubeconfig)}, {}))))
        stack.enter_context(patch.dict(os.environ, PATH=f"{program('helm').parent}{os.pathsep}{os.environ['PATH']}"))
        for name, stand_in in _LEFT_OUT.items():
            stack.enter_context(patch(f"{_SOURCE}.{name}", stand_in))
        definitions = [*_storage_classes(), *(_operators(folder) if operators else ())]
        ok(run_module("resources", {"kubeconfig": str(server.kubeconfig), "definitions": definitions}))
        yield Podless(server, kube, folder)


def _storage_classes():
    default = {"annotations": {"storageclass.kubernetes.io/is-default-class": "true"}}
    yield obj(
        "StorageClass",
        "standard",
        api="storage.k8s.io/v1",
        metadata=default,
        provisioner="a.b/c",
        allowVolumeExpansion=True,
    )
    for name in ("fast", "shared-vast"):
        yield obj("StorageClass", name, api="storage.k8s.io/v1", provisioner="a.b/c")


def _operators(folder):
    crds = {}
    for pattern in _CRD_CHARTS:
        command = [program("helm"), "template", "--include-crds", max(folder.glob(f"{pattern}.tgz"))]
        for each in yaml.load_all(subprocess.run(command, capture_output=True, check=True).stdout, yaml.CSafeLoader):
            if each and each["kind"] == "CustomResourceDefinition":
                crds[each["metadata"]["name"]] = each
            elif each and each["kind"] == "Deployment" and "moco" not in pattern and "self" not in pattern:
                yield {**each, "metadata": {**each["metadata"], "namespace": "default"}}
    yield from crds.values()
    operator = workload("slurm-operator", "default")
    operator["metadata"]["labels"] = {"app.kubernetes.io/name": "slurm-operator"}
    yield operator
