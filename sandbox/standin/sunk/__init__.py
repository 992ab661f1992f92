"""Stands in for CoreWeave's operators: SUNK's own, its self-service side, and CWDB."""

from sandbox.standin import objects
from sandbox.standin.api import DEPLOYMENT, Kind
from sandbox.standin.kube import FrontEnd, Kube, operator_version
from sandbox.standin.sunk import database, logins, nodesets, slurmcluster, sunkcluster
from sandbox.standin.volumes import PROVISIONER

_OPERATOR = {"app.kubernetes.io/name": "sunk"}
_BUILDS = (
    *("24.11.5", "24.11.5-coreweave.2", "25.05.3-coreweave.6", "25.05.9-coreweave.1"),
    *("25.11.6-coreweave.2", "25.11.8-coreweave.1", "25.11.8-coreweave.2"),
)
_IMAGES = tuple(
    f"ghcr.io/coreweave/slurm-containers/{name}:v{build}-ubuntu{ubuntu}"
    for build in _BUILDS
    for ubuntu in ("22.04", "24.04")
    for name in ("controller", "controller-extras", "slurmd-cw-cu128", "slurmd-cw-cu130", "slurmd-cw-cu131")
)
# Where 6.x and 7.x keep their state unless told otherwise.
_SHARED_VAST = objects.make(Kind("storage.k8s.io/v1", "StorageClass"), {"name": "shared-vast"}, provisioner=PROVISIONER)


def reconcile(kube: Kube) -> None:
    kube.create(_SHARED_VAST)
    database.reconcile_cwdb(kube)
    if operator_version(kube, "sunk", _OPERATOR) is None:
        return
    annotations = kube.find(DEPLOYMENT, labels=_OPERATOR)[0]["metadata"]["annotations"]
    sunkcluster.reconcile(kube)
    slurmcluster.reconcile(kube, adopt=annotations.get("standin.slipway.dev/adopt") == "true")
    logins.reconcile_individual(kube)
    nodesets.reconcile(kube)


FRONT_END = FrontEnd(
    "sunk",
    reconcile,
    images=_IMAGES,
    node_labels={"node.coreweave.cloud/class": "cpu", "node.coreweave.cloud/state": "production"},
)
