"""Stands in for a storage driver: a folder on the node for each claim, in any access mode."""

import shutil
from pathlib import Path

from sandbox.standin.api import CLAIM, Kind, Object
from sandbox.standin.kube import FrontEnd, Kube, deleting, reference

PROVISIONER = "sandbox.local/host-path"
DEFAULT_CLASS: Object = {
    "apiVersion": "storage.k8s.io/v1",
    "kind": "StorageClass",
    "metadata": {"name": "standard", "annotations": {"storageclass.kubernetes.io/is-default-class": "true"}},
    "provisioner": PROVISIONER,
}

_CLASS = Kind("storage.k8s.io/v1", "StorageClass")
_VOLUME = Kind("v1", "PersistentVolume")
_PROVISIONED_BY = "pv.kubernetes.io/provisioned-by"
_FOLDER = Path("/var/lib/volumes")


def reconcile(kube: Kube) -> None:
    for claim in kube.find(CLAIM):
        storage_class = kube.get(_CLASS, "", claim["spec"].get("storageClassName", ""))
        # The control plane sets this once it has found no existing volume for the claim.
        asked = claim["metadata"].get("annotations", {}).get("volume.kubernetes.io/storage-provisioner")
        if storage_class and asked == PROVISIONER and not claim["spec"].get("volumeName") and not deleting(claim):
            with kube.syncing(claim):
                _provision(kube, claim, storage_class)
    for volume in kube.find(_VOLUME):
        ours = volume["metadata"].get("annotations", {}).get(_PROVISIONED_BY) == PROVISIONER
        released = volume["status"].get("phase") == "Released"
        if ours and released and volume["spec"]["persistentVolumeReclaimPolicy"] == "Delete":
            shutil.rmtree(_FOLDER / volume["metadata"]["name"], ignore_errors=True)
            kube.delete(volume)


def _provision(kube: Kube, claim: Object, storage_class: Object) -> None:
    folder = _FOLDER / f"pvc-{claim['metadata']['uid']}"
    folder.mkdir(parents=True, exist_ok=True)
    # The kubelet applies no fsGroup to a host path.
    folder.chmod(0o777)
    kube.create(
        {
            "apiVersion": "v1",
            "kind": _VOLUME.name,
            "metadata": {"name": folder.name, "annotations": {_PROVISIONED_BY: PROVISIONER}},
            "spec": {
                "accessModes": claim["spec"]["accessModes"],
                "capacity": claim["spec"]["resources"]["requests"],
                "claimRef": {**reference(claim), "namespace": claim["metadata"]["namespace"]},
                "hostPath": {"path": str(folder)},
                "persistentVolumeReclaimPolicy": storage_class["reclaimPolicy"],
                "storageClassName": storage_class["metadata"]["name"],
            },
        }
    )


FRONT_END = FrontEnd("volumes", reconcile)
