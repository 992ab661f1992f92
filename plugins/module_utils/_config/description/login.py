"""Login pods, and who may use them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..._core.findings import Finding
from ..schema.containers import LABELS, ListOf, Section
from ..schema.core import Invalid, setting
from ..schema.scalars import FLAG, GROUP, IMAGE, LABEL, TEXT, Choice, Count, Lines, Network, Text
from .common import RESOURCES, TOLERATIONS, Resources, Toleration
from .storage import MOUNTS, Mount, State


class _PublicKey(Text):
    def parse(self, value: Any, path: str, findings: list[Finding]) -> str:
        try:
            return super().parse(value, path, findings)
        except Invalid:
            # Not quoted back: the usual mistake is to give the private key.
            raise Invalid("This is not an SSH public key.", "Give the one line of a .pub file.") from None


PUBLIC_KEY = _PublicKey(
    r"([^\x00-\x1f]+ )?(ssh|ecdsa|sk)-[\w@.-]+ AAAA[A-Za-z0-9+/]+={0,2}( [^\x00-\x1f]*)?", label="SSH public key"
)


@dataclass(frozen=True, kw_only=True)
class LoginGroup:
    name: str = setting(GROUP, "A directory group whose members may log in.")
    user_pods: bool | None = setting(FLAG, "Give each member a pod. Default: true on SUNK, false on Slinky.", None)
    group_pods: bool | None = setting(FLAG, "Give the group a pod. Default: true on SUNK, false on Slinky.", None)
    members: int | None = setting(Count(), "How many members to count in the cost until the directory says.", None)


@dataclass(frozen=True, kw_only=True)
class Service:
    type: str | None = setting(
        Choice("ClusterIP", "NodePort", "LoadBalancer"), "Default: ClusterIP on Slinky, LoadBalancer on SUNK.", None
    )
    annotations: Mapping[str, str] = setting(
        LABELS, "Annotations. `%s` stands for the user or group, and `%h` for a 7-character hash of it.", {}
    )
    labels: Mapping[str, str] = setting(LABELS, "Labels, with `%s` and `%h` likewise.", {})
    source_ranges: tuple[str, ...] = setting(ListOf(Network()), "Who may reach a LoadBalancer.", ())
    load_balancer_class: str | None = setting(TEXT, "The load balancer's class.", None)


@dataclass(frozen=True, kw_only=True)
class LoginPods:
    resources: Resources = setting(RESOURCES, "Each pod's resources.", Resources())
    image: str | None = setting(IMAGE, "Their image. Default: `slipway_images.login`.", None)
    volumes: tuple[Mount, ...] = setting(MOUNTS, "Volumes that workers do not get.", ())
    service: Service = setting(Section(Service), "Their Services.", Service())


@dataclass(frozen=True, kw_only=True)
class Login(LoginPods):
    enabled: bool = setting(FLAG, "Run login pods at all.", True)
    name: str | None = setting(LABEL, "The name of the shared login set. Default: `slinky`.", None)
    replicas: int | None = setting(Count(), "Pods that all users share. Default: 1.", None)
    groups: tuple[LoginGroup, ...] = setting(
        ListOf(Section(LoginGroup, shorthand="name"), unique="name"), "Who may log in.", ()
    )
    user_pods: LoginPods = setting(Section(LoginPods), "What differs for the pods of single users.", LoginPods())
    group_pods: LoginPods = setting(Section(LoginPods), "What differs for the pods of groups.", LoginPods())
    root_keys: tuple[str, ...] = setting(ListOf(PUBLIC_KEY, separator="\n"), "Keys that may log in as root.", ())
    host_keys: State = setting(Section(State), "The ReadWriteMany volume with the SSH host keys.", State())
    sshd_config: str | None = setting(Lines(), "More lines for sshd_config.", None)
    node_selector: Mapping[str, str] = setting(LABELS, "Labels of the nodes that may run login pods.", {})
    tolerations: tuple[Toleration, ...] = setting(TOLERATIONS, "The login pods' tolerations.", ())
