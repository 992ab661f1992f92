"""A description beside what runs."""

from __future__ import annotations

from dataclasses import dataclass

from ..._clients.slurm import Slurm
from ..._model.description import rules
from ..._model.description.cluster import Description
from ..._model.findings import Finding, blocker
from ..._model.objects import Object
from ..._model.tree import dig
from ..._platforms.interface import Daemon, Desired, Installed, Live, Platform, Workers
from ..._platforms.registry import PLATFORMS
from .describe import with_secrets
from .tools import Tools


@dataclass(frozen=True)
class Survey:
    """`description` has its Secrets read, and `findings` says which of them are missing or unusable."""

    tools: Tools
    description: Description
    platform: Platform
    live: Live
    desired: Desired
    installed: Installed | None
    slurm: Slurm
    findings: tuple[Finding, ...]

    def worker_pods(self, group: Workers) -> dict[str, Object]:
        """The group's pods as they are now, by Slurm node name."""
        return {
            dig(pod, "metadata", "labels", group.node_label, default=pod["metadata"]["name"]): pod
            for pod in self.tools.kube.list("v1", "Pod", self.description.namespace, group.pods)
        }


def cluster_missing(description: Description) -> Finding:
    reason = f"No {description.platform} cluster named {description.name} runs in {description.namespace}."
    fix = "Check the name, the namespace and the connection, or run the create playbook."
    return blocker("cluster-missing", "slipway_name", reason, fix)


def survey(tools: Tools, description: Description, live: Live) -> Survey:
    platform = PLATFORMS[description.platform]
    description, findings = with_secrets(description, live, tools.hide)
    desired = platform.desired(description, live)
    door = desired.doors[Daemon.CONTROLLER]
    return Survey(
        tools,
        description,
        platform,
        live,
        desired,
        platform.installed(description, live),
        Slurm(tools.kube, description.namespace, door.pods, door.container),
        (*findings, *rules.passwords(description)),
    )
