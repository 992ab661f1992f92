"""Stands in for SchedMD's slurm-operator 1.1.2, 1.2.0 and 1.2.1."""

from sandbox.standin.kube import FrontEnd, Kube, deleting, operator_version
from sandbox.standin.slinky import control, login, workers
from sandbox.standin.slinky.resource import ACCOUNTING, CONTROLLER, LOGIN_SET, NODE_SET, REST_API, Resource

_STEPS = (
    (ACCOUNTING, control.accounting),
    (CONTROLLER, control.controller),
    (REST_API, control.rest_api),
    (LOGIN_SET, login.login_set),
    (NODE_SET, workers.node_set),
)

_IMAGES = (
    "docker.io/library/alpine:latest",
    *(
        f"ghcr.io/slinkyproject/{name}:{tag}"
        for name in ("slurmctld", "slurmd", "slurmdbd", "slurmrestd", "login")
        for tag in ("25.11-ubuntu24.04", "26.05-ubuntu26.04")
    ),
    *(
        f"ghcr.io/slinkyproject/{name}:{tag}"
        for name in ("slurm-operator", "slurm-operator-webhook")
        for tag in ("1.1.2", "1.2.0", "1.2.1")
    ),
)


def reconcile(kube: Kube) -> None:
    version = operator_version(kube, "slurm-operator", {"app.kubernetes.io/name": "slurm-operator"})
    if version is None:
        return
    for kind, step in _STEPS:
        for item in kube.find(kind):
            if not deleting(item) and not item["spec"].get("external"):
                with kube.syncing(item):
                    step(Resource(kube, item, version))


FRONT_END = FrontEnd("slinky", reconcile, images=_IMAGES)
