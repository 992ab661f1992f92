"""The Slurm clusters in a kubeconfig's contexts."""

import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from ..._clients.kube.api import Kube
from ..._clients.kube.connection import Connection
from ..._clients.kube.kubeconfig import context_names
from ..._clients.retry import RetryPolicy
from ..._cluster.live import Snapshot
from ..._core.findings import Failure, Finding, Id, blocker
from ..._core.masking import Scrubber
from .discovery import discover

# Most of the time goes into waiting, for a credential plugin or for a server that is not there.
_AT_ONCE = 16
_RETRIES = RetryPolicy(first_contact=1, outage=10)


@dataclass(frozen=True)
class InventoryCluster:
    """A cluster found in a context. `version` is empty where the cluster does not show it."""

    context: str
    platform: str
    version: str
    namespace: str
    name: str


def kubeconfig_paths(given: str | None, folder: Path, environment: Mapping[str, str]) -> str:
    if given:
        return os.pathsep.join(str(folder / Path(each).expanduser()) for each in given.split(os.pathsep))
    default = Path(environment.get("HOME") or Path.home(), ".kube", "config")
    return environment.get("K8S_AUTH_KUBECONFIG") or environment.get("KUBECONFIG") or str(default)


def search(
    kubeconfig: str, patterns: Sequence[str], namespaces: Sequence[str], environment: Mapping[str, str]
) -> tuple[list[InventoryCluster], list[Finding]]:
    """The clusters, and a blocker for each context that could not be read."""
    known = context_names(kubeconfig)
    matching = {each: [name for name in known if name == each or fnmatchcase(name, each)] for each in patterns or ["*"]}
    fix = f"Name one of: {', '.join(known) or 'none'}."
    unread = [
        blocker(Id.CONTEXT_UNREACHABLE, f"context {pattern}", f"{kubeconfig} has no such context.", fix)
        for pattern, names in matching.items()
        if not names
    ]
    # K8S_AUTH_HOST or its token would send every context's requests to one server, or one token to every server.
    neutral = {name: value for name, value in environment.items() if not name.startswith("K8S_AUTH_")}
    contexts = sorted({name for names in matching.values() for name in names})
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        answers = list(pool.map(lambda context: _search_context(kubeconfig, context, namespaces, neutral), contexts))
    unread += [each for each in answers if isinstance(each, Finding)]
    return [cluster for each in answers if isinstance(each, list) for cluster in each], unread


def _search_context(
    kubeconfig: str, context: str, namespaces: Sequence[str], environment: Mapping[str, str]
) -> list[InventoryCluster] | Finding:
    secrets = Scrubber()
    connection = Connection({"kubeconfig": kubeconfig, "context": context}, environment, secrets.add)
    try:
        with closing(Kube(connection, _RETRIES)) as kube:
            kube.version()  # A server that is not Kubernetes answers 404 to all, which would pass for no cluster.
            found = discover(Snapshot(kube), namespaces)
    except Failure as failure:
        cause = failure.findings[0]
        reason = secrets.text(f"Its clusters are missing from the inventory. {cause.reason}")
        return blocker(Id.CONTEXT_UNREACHABLE, f"context {context}", reason, cause.fix)
    return [InventoryCluster(context, it.platform, str(it.version or ""), it.namespace, it.name) for it in found]
