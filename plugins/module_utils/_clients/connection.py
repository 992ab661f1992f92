"""Finds the API server and the credentials for it, once, for both the Kubernetes client and Helm."""

from __future__ import annotations

import base64
import copy
import os
import tempfile
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import yaml

from .._model.findings import Failure, blocker
from .._model.tree import pruned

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


@dataclass(frozen=True)
class Credentials:
    """Certificates are PEM text, and `authorization` is the HTTP header."""

    host: str
    ca: bytes = b""
    certificate: bytes = b""
    key: bytes = field(default=b"", repr=False)
    authorization: str = field(default="", repr=False)
    verify: bool = True
    server_name: str = ""
    proxy: str = field(default="", repr=False)
    as_user: str = ""
    as_groups: tuple[str, ...] = ()

    def headers(self) -> list[tuple[str, str]]:
        pairs = [("Authorization", self.authorization), ("Impersonate-User", self.as_user)]
        return [pair for pair in pairs if pair[1]] + [("Impersonate-Group", group) for group in self.as_groups]

    def kubeconfig(self) -> dict[str, Any]:
        def encoded(pem: bytes) -> str | None:
            return base64.b64encode(pem).decode() or None

        cluster = {
            "server": self.host,
            "certificate-authority-data": encoded(self.ca) if self.verify else None,
            "insecure-skip-tls-verify": not self.verify,
            "tls-server-name": self.server_name or None,
            "proxy-url": self.proxy or None,
        }
        user = {
            "client-certificate-data": encoded(self.certificate),
            "client-key-data": encoded(self.key),
            "token": self.authorization.removeprefix("Bearer ") or None,
            "as": self.as_user or None,
            "as-groups": list(self.as_groups),
        }
        return {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "slipway",
            "contexts": [{"name": "slipway", "context": {"cluster": "slipway", "user": "slipway"}}],
            "clusters": [{"name": "slipway", "cluster": pruned(cluster)}],
            "users": [{"name": "slipway", "user": pruned(user)}],
        }


class Connection:
    """`options` have kubernetes.core's names. Those that are not given come from K8S_AUTH_* in `environment`."""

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
        self._environment = environment
        self._hide = hide
        self._lock = threading.Lock()
        self._credentials: Credentials | None = None

    def credentials(self, *, renew: bool = False) -> Credentials:
        """`renew` reads files and runs credential plugins again, for a token that has expired."""
        with self._lock:
            if renew or self._credentials is None:
                self._credentials = self._with_options(self._base())
                self._hide(self._credentials.authorization.partition(" ")[2])
                self._hide(self._credentials.key)
                self._hide(urlsplit(self._credentials.proxy).password or "")
            return self._credentials

    def _base(self) -> Credentials:
        options, environment = self._options, self._environment
        if options["kubeconfig"]:
            return _from_kubeconfig(options["kubeconfig"], options["context"])
        if options["host"] and not options["context"]:
            # The default kubeconfig's credentials belong to another server, and must not be sent to this one.
            return Credentials(options["host"])
        default = Path(environment.get("HOME") or Path.home(), ".kube", "config")
        if environment.get("KUBECONFIG") or default.exists() or options["context"]:
            return _from_kubeconfig(environment.get("KUBECONFIG") or str(default), options["context"])
        if (address := environment.get("KUBERNETES_SERVICE_HOST")) and (SERVICE_ACCOUNT / "token").exists():
            address = f"[{address}]" if ":" in address else address
            return Credentials(
                f"https://{address}:{environment.get('KUBERNETES_SERVICE_PORT', '443')}",
                ca=_read(SERVICE_ACCOUNT / "ca.crt", "ca_cert"),
                authorization=f"Bearer {_read(SERVICE_ACCOUNT / 'token', 'api_key').decode().strip()}",
            )
        raise Failure(
            blocker(
                "no-connection",
                "kubeconfig",
                "No Kubernetes cluster is configured.",
                "Set the option kubeconfig, or host and api_key; or KUBECONFIG or K8S_AUTH_* in the environment.",
            )
        )

    def _with_options(self, base: Credentials) -> Credentials:
        options = self._options
        host = _server_url(options["host"] or base.host)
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
        pems: dict[str, Any] = {name: _read(options[opt], opt) for name, opt in files.items() if options[opt]}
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
    url = (host if "://" in host else f"https://{host}").rstrip("/")
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url
    except ValueError:
        pass
    reason = "The API server's address is not a URL."
    raise Failure(blocker("invalid-connection", "host", reason, "Give it as https://NAME:PORT."))


def _read(path: str | Path, option: str) -> bytes:
    try:
        return Path(path).expanduser().read_bytes()
    except OSError as error:  # The path is not shown: people put the key itself there by mistake.
        reason = f"The file that {option} names cannot be read: {error.strerror}."
        raise Failure(blocker("invalid-connection", option, reason, "Give the path of a readable file.")) from None


def _from_kubeconfig(source: Any, context: str | None) -> Credentials:
    from kubernetes.client import Configuration
    from kubernetes.config.config_exception import ConfigException
    from kubernetes.config.kube_config import KubeConfigLoader

    label = source if isinstance(source, str) and "\n" not in source else "kubeconfig"

    def refusal(reason: str) -> Failure:
        fix = "Name a kubeconfig file, or give its content as a dictionary, that works with kubectl."
        return Failure(blocker("invalid-kubeconfig", label, reason, fix))

    # The loader spills embedded keys into files, and removes them only at an exit that Ansible's workers skip.
    with tempfile.TemporaryDirectory(prefix="slipway-") as folder:
        try:
            content = copy.deepcopy(source) if isinstance(source, dict) else _merged(source)
            if not content:
                raise refusal("The kubeconfig does not exist, or is empty.")
            loader = KubeConfigLoader(content, context, config_base_path=None, temp_file_path=folder)
            loaded = Configuration(host="")
            loader.load_and_set(loaded)
        except ConfigException as error:
            # Its own text goes on to quote the entry at fault, credentials included.
            raise refusal(f"{str(error).partition(' in ')[0].rstrip('.')}.") from None
        except (yaml.YAMLError, OSError, ValueError, TypeError, KeyError, AttributeError) as error:
            raise refusal(f"The kubeconfig cannot be read as one ({type(error).__name__}).") from None
        user = loader._user.value if loader._user else {}
        authorization = next(iter(loaded.api_key.values()), "")
        if "exec" in user and not authorization and not loaded.cert_file:
            raise refusal(f"The credential plugin {user['exec'].get('command')} is missing or failed.")
        return Credentials(
            host=loaded.host,
            ca=_read(loaded.ssl_ca_cert, "ca_cert") if loaded.ssl_ca_cert else b"",
            certificate=_read(loaded.cert_file, "client_cert") if loaded.cert_file else b"",
            key=_read(loaded.key_file, "client_key") if loaded.key_file else b"",
            authorization=authorization.strip(),
            verify=loaded.verify_ssl,
            server_name=loaded.tls_server_name or "",
            proxy=loader._cluster.safe_get("proxy-url") or "",
            as_user=user.get("as", ""),
            as_groups=tuple(user.get("as-groups", ())),
        )


def context_names(paths: str) -> list[str]:
    from kubernetes.config.config_exception import ConfigException

    try:
        return [str(each["name"]) for each in _merged(paths)["contexts"]]
    except (ConfigException, yaml.YAMLError, OSError, ValueError, TypeError, KeyError, AttributeError):
        reason = "The kubeconfig does not exist, has no contexts, or cannot be read as one."
        raise Failure(blocker("invalid-kubeconfig", paths, reason, "Name one that works with kubectl.")) from None


def _merged(paths: str) -> Any:
    """As in kubectl, the first file to give a name or a current context wins.

    The library's own merger takes the last file's context, and needs seconds to parse a fleet's kubeconfig.
    """
    from kubernetes.config.kube_config import ConfigNode

    named: dict[str, dict[str, Any]] = {"clusters": {}, "contexts": {}, "users": {}}
    current = None
    files = [path for each in os.fspath(paths).split(os.pathsep) if each and (path := Path(each).expanduser()).exists()]
    for path in files:
        content = yaml.load(path.read_bytes(), yaml.CSafeLoader) or {}
        current = current or content.get("current-context")
        for section, entries in named.items():
            for entry in content.get(section) or ():
                # The node knows its file, beside which relative paths start.
                entries.setdefault(entry["name"], ConfigNode(f"{path}/{section}", entry, str(path)))
    sections = {section: list(entries.values()) for section, entries in named.items()}
    return ConfigNode(paths, {**sections, "current-context": current}) if any(sections.values()) else None
