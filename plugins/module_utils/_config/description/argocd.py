"""The Argo CD that installs the charts when `delivery` is `argocd`."""

from dataclasses import dataclass

from ..schema.core import setting
from ..schema.scalars import LABEL, OBJECT_NAME, Text

IN_CLUSTER = "https://kubernetes.default.svc"


@dataclass(frozen=True, kw_only=True)
class ArgoCd:
    namespace: str = setting(LABEL, "Argo CD's namespace, which gets the Applications.", "argocd")
    project: str = setting(OBJECT_NAME, "Their AppProject.", "default")
    destination: str = setting(
        Text(r"https://[^\s/@]+(/\S*)?|(?!.*://)[\w.:/@-]+", "an https:// address with no login, or a cluster's name"),
        "The Kubernetes cluster as Argo CD knows it: its API address, or its name.",
        IN_CLUSTER,
    )
    application: str | None = setting(LABEL, "The name of the cluster's Application. Default: `NAME-slurm`.", None)
