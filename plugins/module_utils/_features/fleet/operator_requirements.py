"""Which operator a cluster uses, and what it requires of it."""

import json
from typing import Any

from ..._cluster.clients import Clients
from ..._cluster.live import ReleaseSnapshot
from ..._config.description.cluster import Description
from ..._core.objects import Ref
from ..._core.tree import dig, digest, leaves
from ..._kubernetes.comparison import differing_paths
from ..._kubernetes.release import ReleaseRecord, ReleaseSpec
from ..._platforms.base.interface import Live, Part
from ..._platforms.registry import PLATFORMS


def operator_requirements(clients: Clients, description: Description) -> dict[str, Any]:
    """The value `uses` that operator_info returns."""
    live = ReleaseSnapshot(clients.kube, description)
    stages = PLATFORMS[description.platform].desired(description, Live()).stages
    releases = [stage.release for stage in stages if stage.part is Part.OPERATOR and stage.release]
    return {
        "operator": f"{description.platform} in {_kubernetes_id(clients, live)}",
        "wishes": {each.name: _requirements(description, each) for each in releases},
        "pending": not all(_is_met(each, live.release(each.name, each.namespace)) for each in releases),
    }


def _kubernetes_id(clients: Clients, live: Live) -> str:
    """An identity of the Kubernetes cluster. It may have several addresses, and bastions may reuse one."""
    for namespace in live.peek_one(Ref("v1", "Namespace", "kube-system")) or ():
        return str(dig(namespace, "metadata", "uid"))
    credentials = clients.kube.connection.credentials()
    return digest([credentials.host, str(credentials.ca)])


def _requirements(description: Description, release: ReleaseSpec) -> dict[str, str]:
    """A release's settings. Overrides may hold anything, so a value is given as its digest."""
    values = {f"value of {'.'.join(map(str, path))}": digest(value) for path, value in leaves(release.values)}
    version = str(description.operator_version)
    return {"version": version, "namespace": release.namespace, "delivery": description.delivery, **values}


def _is_met(release: ReleaseSpec, record: ReleaseRecord | None) -> bool:
    if not record or record.status != "deployed" or release.chart.version not in ("", record.chart_version):
        return False
    return not any(differing_paths(dict(record.values), json.loads(json.dumps(release.values))))
