"""How to reach Kubernetes, in kubernetes.core's option names."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ..._core.findings import Finding
from ..._core.quoting import is_content
from ..schema.containers import RAW, ListOf
from ..schema.core import Type, setting
from ..schema.scalars import FLAG, HIDDEN, PASSWORD, TEXT, Credential, Lines


@dataclass(frozen=True)
class KubeconfigSource:
    value: str | Mapping[str, Any] = field(repr=False)


class _Kubeconfig(Type):
    label = "path, or a whole kubeconfig"
    json_type = ("string", "object")

    def parse(self, value: Any, path: str, findings: list[Finding]) -> KubeconfigSource:
        return KubeconfigSource((RAW if isinstance(value, Mapping) else Lines()).parse(value, path, findings))

    def dump(self, value: KubeconfigSource) -> str:
        """The path, or for a whole kubeconfig the placeholder of a credential."""
        return value.value if isinstance(value.value, str) and not is_content(value.value) else HIDDEN


@dataclass(frozen=True, kw_only=True)
class Kubernetes:
    kubeconfig: KubeconfigSource | None = setting(_Kubeconfig(), "The kubeconfig.", None)
    context: str | None = setting(TEXT, "The context in it.", None)
    host: str | None = setting(TEXT, "The API server's URL.", None)
    api_key: Credential | None = setting(PASSWORD, "A bearer token.", None)
    ca_cert: str | None = setting(TEXT, "A file with the API server's CA certificate.", None)
    client_cert: str | None = setting(TEXT, "A file with a client certificate.", None)
    client_key: str | None = setting(TEXT, "A file with its key.", None)
    validate_certs: bool | None = setting(FLAG, "Verify the API server's certificate. Default: true.", None)
    proxy: str | None = setting(TEXT, "An HTTP proxy's URL.", None)
    no_proxy: str | None = setting(TEXT, "Hosts to reach without the proxy.", None)
    impersonate_user: str | None = setting(TEXT, "The user to act as.", None)
    impersonate_groups: tuple[str, ...] = setting(ListOf(TEXT), "The groups to act as.", ())

    def options(self) -> dict[str, Any]:
        """The settings as the modules' own connection options."""
        plain = {**vars(self), "impersonate_groups": list(self.impersonate_groups) or None}
        return {name: getattr(value, "value", value) for name, value in plain.items()}
