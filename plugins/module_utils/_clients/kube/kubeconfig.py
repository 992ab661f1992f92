"""Reads kubeconfigs as kubectl does."""

import copy
import os
import tempfile
from pathlib import Path
from typing import Any

import yaml

from ..._core.findings import Failure, Id, blocker
from ..._core.quoting import is_content
from .credentials import Credentials, read_file


def credentials_in(source: Any, context: str | None) -> Credentials:
    from kubernetes.client import Configuration
    from kubernetes.config.config_exception import ConfigException
    from kubernetes.config.kube_config import ConfigNode, KubeConfigLoader

    label = source if isinstance(source, str) and not is_content(source) else "kubeconfig"

    def refusal(reason: str) -> Failure:
        fix = "Name a kubeconfig file, or give its content as a dictionary, that works with kubectl."
        return Failure(blocker(Id.INVALID_KUBECONFIG, label, reason, fix))

    # The loader spills embedded keys into files, and removes them only at an exit that Ansible's workers skip.
    with tempfile.TemporaryDirectory(prefix="slipway-") as folder:
        try:
            content = ConfigNode("kube-config", copy.deepcopy(source)) if isinstance(source, dict) else _merged(source)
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
        user, cluster = (_entry(content, kind, loader.current_context["context"]) for kind in ("user", "cluster"))
        authorization = next(iter(loaded.api_key.values()), "")
        if "exec" in user and not authorization and not loaded.cert_file:
            raise refusal(f"The credential plugin {user['exec'].get('command')} is missing or failed.")
        return Credentials(
            host=loaded.host,
            ca=read_file(loaded.ssl_ca_cert, "ca_cert") if loaded.ssl_ca_cert else b"",
            certificate=read_file(loaded.cert_file, "client_cert") if loaded.cert_file else b"",
            key=read_file(loaded.key_file, "client_key") if loaded.key_file else b"",
            authorization=authorization.strip(),
            verify=loaded.verify_ssl,
            server_name=loaded.tls_server_name or "",
            proxy=cluster.get("proxy-url") or "",
            as_user=user.get("as", ""),
            as_groups=tuple(user.get("as-groups", ())),
        )


def _entry(config: Any, kind: str, context: dict[str, str]) -> Any:
    """The settings of the user or the cluster that a context names, or an empty dictionary."""
    entry = context.get(kind) and config.safe_get(f"{kind}s") and config[f"{kind}s"].get_with_name(context[kind], True)
    return entry[kind].value if entry else {}


def context_names(paths: str) -> list[str]:
    from kubernetes.config.config_exception import ConfigException

    try:
        return [str(each["name"]) for each in _merged(paths)["contexts"]]
    except (ConfigException, yaml.YAMLError, OSError, ValueError, TypeError, KeyError, AttributeError):
        reason = "The kubeconfig does not exist, has no contexts, or cannot be read as one."
        label = "kubeconfig" if is_content(paths) else paths
        raise Failure(blocker(Id.INVALID_KUBECONFIG, label, reason, "Name one that works with kubectl.")) from None


def _merged(paths: str) -> Any:
    """Several kubeconfigs as one. As in kubectl, the first file to give a name or a current context wins.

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
