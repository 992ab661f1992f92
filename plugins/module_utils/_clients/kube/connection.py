"""Finds the API server and the credentials for it, once, for both the Kubernetes client and Helm."""

import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ..._core.findings import Failure, Id, blocker
from ..._core.quoting import split_login
from ..job_disk import IN_JOB
from .credentials import Credentials, read_file
from .kubeconfig import credentials_in

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
# Each option, and its name in the environment after K8S_AUTH_, which is also its alias.
_VARIABLES = {
    **{name: name for name in ("kubeconfig", "context", "host", "api_key", "proxy", "no_proxy")},
    **{name: name for name in ("impersonate_user", "impersonate_groups")},
    "ca_cert": "ssl_ca_cert",
    "client_cert": "cert_file",
    "client_key": "key_file",
    "validate_certs": "verify_ssl",
}


class Connection:
    """The way to one API server, from kubernetes.core's options, or else from K8S_AUTH_* in `environment`."""

    def __init__(
        self,
        options: Mapping[str, Any],
        environment: Mapping[str, str],
        hide: Callable[[str | bytes], object] = lambda secret: None,
    ) -> None:
        self._options: dict[str, Any] = {}
        for name, alias in _VARIABLES.items():
            sources = (options.get(name), options.get(alias), environment.get(f"K8S_AUTH_{alias.upper()}"))
            self._options[name] = next((value for value in sources if value not in (None, "", [], {})), None)
        # AWX turns verification off for every credential that has no CA, and would send the token to anyone.
        if environment.get(IN_JOB) and options.get("validate_certs") is None and options.get("verify_ssl") is None:
            self._options["validate_certs"] = None
        self._server_is_named = bool(options.get("kubeconfig") or options.get("context")) and not options.get("host")
        self._environment = environment
        self._hide = hide
        self._lock = threading.Lock()
        self._credentials: Credentials | None = None

    def credentials(self, *, renew: bool = False) -> Credentials:
        """The credentials. `renew` reads files and runs credential plugins again, for a token that has expired."""
        with self._lock:
            if renew or self._credentials is None:
                self._credentials = self._with_options(self._base())
                self._hide(self._credentials.authorization.partition(" ")[2])
                self._hide(self._credentials.key)
                self._hide(split_login(self._credentials.proxy)[1].partition(":")[2])
            return self._credentials

    def _base(self) -> Credentials:
        options, environment = self._options, self._environment
        if options["kubeconfig"]:
            return credentials_in(options["kubeconfig"], options["context"])
        if options["host"] and not options["context"]:
            # The default kubeconfig's credentials belong to another server, and must not be sent to this one.
            return Credentials(options["host"])
        default = Path(environment.get("HOME") or Path.home(), ".kube", "config")
        if environment.get("KUBECONFIG") or default.exists() or options["context"]:
            return credentials_in(environment.get("KUBECONFIG") or str(default), options["context"])
        if (address := environment.get("KUBERNETES_SERVICE_HOST")) and (SERVICE_ACCOUNT / "token").exists():
            address = f"[{address}]" if ":" in address else address
            return Credentials(
                f"https://{address}:{environment.get('KUBERNETES_SERVICE_PORT', '443')}",
                ca=read_file(SERVICE_ACCOUNT / "ca.crt", "ca_cert"),
                authorization=f"Bearer {read_file(SERVICE_ACCOUNT / 'token', 'api_key').decode().strip()}",
            )
        fix = "Set the option kubeconfig, or host and api_key; or KUBECONFIG or K8S_AUTH_* in the environment."
        raise Failure(blocker(Id.NO_CONNECTION, "kubeconfig", "No Kubernetes cluster is configured.", fix))

    def _with_options(self, base: Credentials) -> Credentials:
        options = self._options
        host = _server_url(options["host"] or base.host)
        if self._server_is_named and host != _server_url(base.host):
            reason = "K8S_AUTH_HOST names another server than the kubeconfig or context that this cluster is given."
            fix = "Unset K8S_AUTH_HOST, or give that address as host beside them."
            raise Failure(blocker(Id.INVALID_CONNECTION, "host", reason, fix))
        groups = options["impersonate_groups"] or base.as_groups
        verify = base.verify if options["validate_certs"] is None else options["validate_certs"]
        found = replace(
            base,
            host=host,
            verify=str(verify).lower() not in ("false", "no", "off", "0"),
            proxy=self._proxy(host, base.proxy),
            as_user=options["impersonate_user"] or base.as_user,
            as_groups=tuple(groups.split(",") if isinstance(groups, str) else groups),
        )
        if options["api_key"]:  # The server would prefer the kubeconfig's certificate, and act as somebody else.
            found = replace(found, authorization=f"Bearer {options['api_key'].strip()}", certificate=b"", key=b"")
        files = {"ca": "ca_cert", "certificate": "client_cert", "key": "client_key"}
        pems: dict[str, Any] = {name: read_file(options[opt], opt) for name, opt in files.items() if options[opt]}
        return replace(found, **pems)

    def _proxy(self, host: str, from_kubeconfig: str) -> str:
        from requests.utils import should_bypass_proxies

        def variable(name: str) -> str:
            return self._environment.get(name.upper()) or self._environment.get(name, "")

        chosen: str = self._options["proxy"] or from_kubeconfig
        proxy = chosen or variable(f"{urlsplit(host).scheme}_proxy")
        # As with kubectl, the environment's proxy is never used for this machine itself.
        direct = self._options["no_proxy"] or ("" if chosen else f"localhost,127.0.0.0/8,::1,{variable('no_proxy')}")
        return "" if proxy and direct and should_bypass_proxies(host, no_proxy=direct) else proxy


def _server_url(host: str) -> str:
    host = split_login(host)[0]  # Kubernetes takes no login from a URL, and messages name the server.
    url = (host if "://" in host else f"https://{host}").rstrip("/")
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url
    reason = "The API server's address is not a URL."
    raise Failure(blocker(Id.INVALID_CONNECTION, "host", reason, "Give it as https://NAME:PORT."))
