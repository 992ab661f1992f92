"""The objects of a tiny cluster, and their names."""

from ..base import mariadb, owned
from ..base.interface import Daemon, ExecTarget
from .kinds import API, GROUP, KINDS

STATE = "/var/spool/slurmctld"
ROLES = {Daemon.CONTROLLER: "head", Daemon.ACCOUNTING: "ledger"}
_PLURALS = {"Strongbox": "strongboxes", "Shift": "shifts"}
_IMAGE = "sandbox.local/slurm:24.11"
_SLURM_USER = {"runAsUser": 401, "runAsGroup": 401}


def name(description, role):
    return f"{role}-of-{description.name}"


def exec_target(description, role):
    return ExecTarget(f"{GROUP}/workload={name(description, role)}", f"{role}-main")


def crds():
    for kind in KINDS:
        plural, schema = _PLURALS[kind.name], {"openAPIV3Schema": {"type": "object"}}
        yield {
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": f"{plural}.{GROUP}"},
            "spec": {
                "group": GROUP,
                "scope": "Namespaced",
                "names": {"kind": kind.name, "plural": plural},
                "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
            },
        }


def slurm_conf(description):
    head = name(description, "head")
    return f"""\
ClusterName={description.name}
SlurmctldHost=head({head})
StateSaveLocation={STATE}/saved
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost={name(description, "ledger")}
ReturnToService=2
PartitionName=all Nodes=ALL Default=YES
"""


def released(description):
    head, ledger, database = (
        name(description, "head"),
        name(description, "ledger"),
        mariadb.location(description).access,
    )
    slurmdbd_conf = (
        f"StorageType=accounting_storage/mysql\nStorageHost={database.host}\n"
        f"StorageUser={database.user}\nStorageLoc={database.name}\n"
    )
    password = {"name": database.password.name, "items": [{"key": database.password.key, "path": "storage-password"}]}
    yield owned.manifest(description, "v1", "ConfigMap", head, data={"slurm.conf": slurm_conf(description)})
    yield owned.manifest(description, "v1", "ConfigMap", ledger, data={"slurmdbd.conf": slurmdbd_conf})
    yield _service(description, "head", 6817)
    yield _service(description, "ledger", 6819)
    yield _controller(description)
    pod = _pod(description, "ledger", "slurmdbd", 6819, {"configMap": {"name": ledger}}, {"secret": password})
    yield _workload(description, "StatefulSet", "ledger", {**pod, "securityContext": _SLURM_USER})
    for group in description.nodes:
        pod = _pod(description, f"crew-{group.name}", "slurmd", 6818)
        yield _workload(description, "StatefulSet", f"crew-{group.name}", pod, replicas=group.count)
    if description.overrides.get("strongbox", True):
        yield owned.manifest(description, API, "Strongbox", description.name)


def _controller(description):
    pod = _pod(description, "head", "slurmctld", 6817, {"configMap": {"name": name(description, "head")}})
    pod["containers"][0]["volumeMounts"].append({"name": "state", "mountPath": STATE})
    pod["volumes"].append({"name": "state", "persistentVolumeClaim": {"claimName": name(description, "state")}})
    # It comes first, so that slurmctld's container is not found by its place either.
    pod["containers"].insert(
        0, {"name": "idler", "image": "sandbox.local/slurm:1", "command": ["tini", "sleep", "inf"]}
    )
    pod |= {"hostname": "head", "securityContext": _SLURM_USER}
    return _workload(description, "Deployment", "head", pod, strategy={"type": "Recreate"})


def _pod(description, role, daemon, port, *files):
    container = {
        "name": exec_target(description, role).container,
        "image": _IMAGE,
        "command": ["tini", "-g", "--", "standin", daemon],
        "env": [{"name": "STANDIN_CONTROLLER", "value": name(description, "head")}],
        "startupProbe": {"tcpSocket": {"port": port}, "periodSeconds": 1, "failureThreshold": 3600},
        "volumeMounts": [{"name": "files", "mountPath": "/etc/standin"}],
    }
    sources = [{"secret": {"name": name(description, "keys")}}, *files]
    return {
        "enableServiceLinks": False,
        "terminationGracePeriodSeconds": 10,
        "containers": [container],
        "volumes": [{"name": "files", "projected": {"sources": sources}}],
    }


def _workload(description, kind, role, pod, **spec):
    labels = {f"{GROUP}/workload": name(description, role)}
    spec |= {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}}
    return owned.manifest(description, "apps/v1", kind, name(description, role), spec={"replicas": 1, **spec})


def _service(description, role, port):
    spec = {"selector": {f"{GROUP}/workload": name(description, role)}, "ports": [{"port": port}]}
    return owned.manifest(description, "v1", "Service", name(description, role), spec=spec)
