"""Node groups, partitions and the control plane."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..schema.containers import LABELS, RAW, Conf, ListOf
from ..schema.core import setting
from ..schema.scalars import (
    CPU,
    FLAG,
    IMAGE,
    LABEL,
    OBJECT_NAME,
    PASSWORD,
    SIZE,
    WORD,
    Count,
    Credential,
    Duration,
    Series,
    Text,
)
from .common import RESOURCES, TOLERATIONS, Resources, SecretKey, SecretName, Toleration

_RESOURCE_NAME = Text(r"[a-z0-9.-]+/[\w.-]+", "a Kubernetes resource name, such as amd.com/gpu")


@dataclass(frozen=True, kw_only=True)
class NodeGroup:
    name: str = setting(LABEL, "The group's name, which is also a Slurm feature of its nodes.")
    count: int = setting(Count(0, 65533), "How many nodes; 0 keeps the group with none.")
    cpu: str | None = setting(CPU, "CPUs of each node.", None)
    memory: str | None = setting(SIZE, "Memory of each node.", None)
    gpus: int = setting(Count(0, 1024), "GPUs of each node. All of Slurm's GRES settings follow from it.", 0)
    gpu_type: str | None = setting(WORD, "The GPU type that jobs can ask for, as in `--gres=gpu:h100:1`.", None)
    gpu_resource: str = setting(_RESOURCE_NAME, "The Kubernetes resource that stands for a GPU.", "nvidia.com/gpu")
    instance_type: str | None = setting(WORD, "The CoreWeave instance type.", None)
    control_plane: bool = setting(FLAG, "The group hosts Slurm's control plane, and runs no jobs.", False)
    definitions: tuple[str, ...] = setting(ListOf(WORD), "SUNK compute definitions, applied in order.", ())
    features: tuple[str, ...] = setting(ListOf(WORD), "More Slurm features.", ())
    image: str | None = setting(IMAGE, "This group's slurmd image. Default: `slipway_images.worker`.", None)
    node_selector: Mapping[str, str] = setting(LABELS, "Labels of the Kubernetes nodes that may run it.", {})
    affinity: Mapping[str, Any] = setting(RAW, "A Kubernetes affinity.", {})
    tolerations: tuple[Toleration, ...] = setting(TOLERATIONS, "Taints that its pods tolerate.", ())
    runtime_class: str | None = setting(OBJECT_NAME, "The RuntimeClass of its pods.", None)
    priority_class: str | None = setting(OBJECT_NAME, "The PriorityClass of its pods.", None)
    share_node: bool = setting(FLAG, "Let its pods share a Kubernetes node with other workers.", False)
    ssh: bool | None = setting(FLAG, "Run sshd, and resolve directory users, on its nodes.", None)
    pyxis: bool | None = setting(FLAG, "Let its jobs run in containers, with Pyxis and enroot. Default: false.", None)
    conf: Mapping[str, str] = setting(Conf(one_line=True), "More keys for its nodes' line, such as `Weight`.", {})


@dataclass(frozen=True, kw_only=True)
class Partition:
    name: str = setting(WORD, "The partition's name.")
    nodes: tuple[str, ...] = setting(ListOf(LABEL), "Its node groups. Default: all of them.", ())
    default: bool = setting(FLAG, "Jobs that name no partition go here. Default: the first partition.", False)
    max_time: str | None = setting(Duration(), "The longest time limit of a job. Default: none.", None)
    conf: Mapping[str, str] = setting(Conf(one_line=True), "More keys for its line, such as `PriorityTier`.", {})


@dataclass(frozen=True, kw_only=True)
class ControlPlane:
    node_selector: Mapping[str, str] = setting(LABELS, "Labels of the nodes that may run the control plane.", {})
    tolerations: tuple[Toleration, ...] = setting(TOLERATIONS, "The control plane's tolerations.", ())
    controller: Resources = setting(RESOURCES, "slurmctld's resources.", Resources())
    accounting: Resources = setting(RESOURCES, "slurmdbd's resources.", Resources())
    job_comp_password: Credential | None = setting(
        PASSWORD, "The password of `JobCompUser`, for `jobcomp/mysql`. Only slurmctld gets it.", None
    )
    job_comp_password_secret: SecretKey | None = setting(SecretName("password"), "The same, from a Secret.", None)
    protocol_version: str | None = setting(
        Series(r"[0-9]{2}\.[0-9]{2}", "a Slurm release, such as 25.05"),
        "The Slurm release whose protocol SUNK speaks to slurmctld. Default: the one that it ships with.",
        None,
    )
