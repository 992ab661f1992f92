"""Where the software comes from, and how it gets to the cluster."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..._core.version import Version
from ..schema.containers import LABELS, RAW, ListOf, Section
from ..schema.core import setting
from ..schema.scalars import (
    FLAG,
    IMAGE,
    LABEL,
    OBJECT_NAME,
    PASSWORD,
    RELEASE,
    TEXT,
    Choice,
    Count,
    Credential,
    Series,
    Text,
)
from .common import RESOURCES, TOLERATIONS, Resources, SecretKey, SecretName, Toleration

_LOCATION = Text(r"(?![a-z]+://[^/]*@)[^\x00-\x1f-][^\x00-\x1f]*", "a URL with no login in it, or a path", "location")


@dataclass(frozen=True, kw_only=True)
class Charts:
    repository: str | None = setting(
        _LOCATION,
        "Where the charts are: an `oci://` prefix, a Helm repository's URL, or a folder of `NAME-VERSION.tgz` files."
        " Default: the vendor's registry.",
        None,
    )
    crds: str | None = setting(_LOCATION, "The CRD chart itself, as an `oci://` reference, folder or archive.", None)
    operator: str | None = setting(_LOCATION, "The operator chart itself.", None)
    cluster: str | None = setting(_LOCATION, "The `slurm` chart itself.", None)
    username: str | None = setting(TEXT, "The registry or repository login.", None)
    password: Credential | None = setting(PASSWORD, "Its password or token.", None)
    password_secret: SecretKey | None = setting(SecretName("password"), "The same, from a Secret.", None)
    ca_file: str | None = setting(TEXT, "A file with the registry's CA certificate, where the modules run.", None)
    plain_http: bool = setting(FLAG, "Reach an OCI registry without TLS.", False)


@dataclass(frozen=True, kw_only=True)
class Images:
    registry: str | None = setting(
        Text(r"[a-z0-9]([a-z0-9._/:-]*[a-z0-9])?", "a registry and path with no scheme, such as example.org/mirror"),
        "A mirror that replaces the registry and path of the vendor's Slurm and operator images.",
        None,
    )
    slurm_version: str | None = setting(
        Series(r"v?[0-9]{2}\.[0-9]{2}(\.[0-9]+)?(-[a-z0-9.]+)?", "a Slurm version, such as 25.11 or 25.11.6"),
        "The Slurm version in the images' tags. Default: the one that the release ships with.",
        None,
    )
    ubuntu_version: str | None = setting(
        Series(r"[0-9]{2}\.[0-9]{2}", "an Ubuntu version, such as 24.04"), "The images' Ubuntu version.", None
    )
    cuda_version: str | None = setting(
        Series(r"[0-9]{2}\.[0-9]", "a CUDA version, such as 13.0", decimals=1), "The workers' CUDA version.", None
    )
    pull_secrets: tuple[str, ...] = setting(
        ListOf(OBJECT_NAME), "Image pull Secrets, which must exist in each namespace that gets pods.", ()
    )
    pull_policy: str | None = setting(Choice("Always", "IfNotPresent", "Never"), "The image pull policy.", None)
    controller: str | None = setting(IMAGE, "The slurmctld image.", None)
    accounting: str | None = setting(IMAGE, "The slurmdbd image.", None)
    rest: str | None = setting(IMAGE, "The slurmrestd image.", None)
    worker: str | None = setting(IMAGE, "The slurmd image.", None)
    login: str | None = setting(IMAGE, "The login image.", None)
    helper: str | None = setting(IMAGE, "The image of the log and init containers.", None)
    database: str | None = setting(IMAGE, "The database image.", None)
    nsscache: str | None = setting(IMAGE, "The image that reads the directory, such as one that trusts its CA.", None)
    operator: str | None = setting(IMAGE, "The operator image.", None)
    webhook: str | None = setting(IMAGE, "The operator's webhook image.", None)


@dataclass(frozen=True, kw_only=True)
class DevicePlugin:
    enabled: bool | None = setting(FLAG, "Install it. Default: as the platform does; `sunk` does not.", None)
    health_checks: bool = setting(FLAG, "Let it report GPUs as unhealthy, which can drain sound nodes.", False)


@dataclass(frozen=True, kw_only=True)
class Operator:
    manage: bool = setting(FLAG, "Install the operator. With false it must be there already.", True)
    crds: bool | None = setting(FLAG, "Install the CRDs. Default: as `manage`.", None)
    version: Version | None = setting(RELEASE, "The operator's release. Default: `slipway_version`.", None)
    namespace: str | None = setting(LABEL, "The operator's namespace. Default: the vendor's usual one.", None)
    cert_manager: bool | None = setting(FLAG, "Use cert-manager for the operator's certificates.", None)
    moco: bool = setting(FLAG, "Install MOCO with SUNK's operator. Set it to false where MOCO is already there.", True)
    device_plugin: DevicePlugin = setting(Section(DevicePlugin), "NVIDIA's device plugin.", DevicePlugin())
    replicas: int | None = setting(Count(1), "Operator pods.", None)
    resources: Resources = setting(RESOURCES, "The operator's resources.", Resources())
    node_selector: Mapping[str, str] = setting(LABELS, "Labels of the nodes that may run the operator.", {})
    tolerations: tuple[Toleration, ...] = setting(TOLERATIONS, "The operator's tolerations.", ())
    overrides: Mapping[str, Any] = setting(RAW, "Raw values for the operator's chart, merged last.", {})


@dataclass(frozen=True, kw_only=True)
class Keys:
    slurm: Credential | None = setting(PASSWORD, "The key between Slurm's daemons. Default: made once.", None)
    slurm_secret: SecretKey | None = setting(SecretName("slurm.key"), "The same, from a Secret.", None)
    jwt: Credential | None = setting(PASSWORD, "The key that signs REST tokens. Default: made once.", None)
    jwt_secret: SecretKey | None = setting(SecretName("jwt.key"), "The same, from a Secret.", None)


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
