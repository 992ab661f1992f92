"""Slurm in pods: a pod template for each daemon, for every vendor's front end.

Each container runs the image's `standin` script, whose header lists the files and variables that it takes.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal

from sandbox.standin.api import Object

SLURMCTLD_PORT, SLURMD_PORT, SLURMDBD_PORT, SLURMRESTD_PORT, SSH_PORT = 6817, 6818, 6819, 6820, 22
IDLE = ["tini", "--", "sleep", "infinity"]

_SLURM_USER = {"runAsUser": 401, "runAsGroup": 401}
_NOBODY = {"runAsUser": 65534, "runAsGroup": 65534}
_UNITS = {
    **{f"{prefix}i": Decimal(1024) ** power for power, prefix in enumerate("KMGTP", 1)},
    **{prefix: Decimal(1000) ** power for power, prefix in enumerate("kMGTP", 1)},
    "m": Decimal("0.001"),
    "": Decimal(1),
}


@dataclass(frozen=True)
class Pod:
    """What a front end decides about a pod."""

    container: Object
    """The daemon's container: its name and image, and whatever else the resource passes through."""
    files: Sequence[Object]
    """Sources of the files in /etc/standin; see `objects.from_config_map` and `objects.from_secret`."""
    labels: Mapping[str, str]
    annotations: Mapping[str, str] = field(default_factory=dict)
    spec: Object = field(default_factory=dict)
    """Laid over the pod spec. Lists such as volumes and containers are added to."""


def slurmctld(pod: Pod, *, reconfigure: bool) -> Object:
    """The front end mounts the state claim. With `reconfigure`, changed files take effect without a restart."""
    return _template(pod, "slurmctld", SLURMCTLD_PORT, _SLURM_USER, {"STANDIN_RECONFIGURE": "1" if reconfigure else ""})


def slurmdbd(pod: Pod) -> Object:
    return _template(pod, "slurmdbd", SLURMDBD_PORT, _SLURM_USER, {})


def slurmrestd(pod: Pod) -> Object:
    return _template(pod, "slurmrestd", SLURMRESTD_PORT, _NOBODY, {})


def slurmd(pod: Pod, *, controller: str, conf: str, ssh: bool = False) -> Object:
    """A worker named after the pod's hostname, with the CPUs, memory and GPUs of its limits and `conf` besides."""
    limits = {**pod.spec.get("resources", {}).get("limits", {}), **pod.container.get("resources", {}).get("limits", {})}
    env = {
        "STANDIN_CONTROLLER": controller,
        "STANDIN_NODE_CONF": conf,
        "STANDIN_SSH": "1" if ssh else "",
        "POD_CPUS": str(math.ceil(quantity(limits.get("cpu", 0)))),
        "POD_MEMORY": str(quantity(limits.get("memory", 0)) // 2**20),
        "POD_GPUS": str(limits.get("nvidia.com/gpu", 0)),
    }
    # The originals are privileged. This is harmless to the host, and Pod Security admission refuses it just the same.
    return _template(pod, "slurmd", SLURMD_PORT, {"capabilities": {"add": ["SYS_NICE"]}}, env)


def login(pod: Pod, *, controller: str) -> Object:
    return _template(pod, "login", SSH_PORT, {}, {"STANDIN_CONTROLLER": controller})


def quantity(value: object) -> Decimal:
    number = str(value).rstrip("kmKMGTPi")
    return Decimal(number) * _UNITS[str(value).removeprefix(number)]


def overlay(base: Object, extra: Object) -> Object:
    """Merge maps key by key and join lists. Nulls and empty values add nothing."""
    merged = dict(base)
    for key, value in extra.items():
        if isinstance(value, dict) and isinstance(base.get(key), dict):
            merged[key] = overlay(base[key], value)
        elif isinstance(value, list) and isinstance(base.get(key), list):
            merged[key] = base[key] + value
        elif value not in (None, "", [], {}):
            merged[key] = value
    return merged


def _template(pod: Pod, role: str, port: int, security: Object, env: Mapping[str, str]) -> Object:
    container = {
        "command": ["tini", "-g", "--", "standin", role],
        "imagePullPolicy": "IfNotPresent",
        "env": [{"name": name, "value": value} for name, value in env.items() if value],
        "ports": [{"name": role, "containerPort": port, "protocol": "TCP"}],
        "securityContext": security,
        # The only probe, so that a running pod costs the node nothing.
        "startupProbe": {"tcpSocket": {"port": port}, "periodSeconds": 1, "failureThreshold": 3600},
        "volumeMounts": [{"name": "standin", "mountPath": "/etc/standin", "readOnly": True}],
    }
    base = {
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "terminationGracePeriodSeconds": 10,
        "containers": [overlay(container, pod.container)],
        "volumes": [{"name": "standin", "projected": {"sources": list(pod.files)}}],
    }
    spec = overlay(base, pod.spec)
    if "affinity" in spec:
        # There is one node, so pods cannot keep away from each other.
        spec["affinity"] = {name: rule for name, rule in spec["affinity"].items() if name != "podAntiAffinity"}
    return {"metadata": {"labels": dict(pod.labels), "annotations": dict(pod.annotations)}, "spec": spec}
