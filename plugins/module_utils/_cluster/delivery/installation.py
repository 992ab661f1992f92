"""The values that a running cluster was installed with, whichever delivery installed it."""

from collections.abc import Mapping
from dataclasses import replace

from ..._core.findings import Failure, Id, blocker, warning
from ..._core.tree import dig, merge
from ..._core.version import Version
from ..._platforms.base.adoption import DiscoveredCluster, Installation
from ..._platforms.base.interface import Live
from ..._platforms.base.read_back import helm_owner
from .argocd.installation import read_application


def read_installation(found: DiscoveredCluster, live: Live, files: Mapping[str, bytes]) -> Installation:
    """How the cluster was installed. `files` are the values files that an Application takes from Git, by name."""
    if not found.chart:
        return Installation(found.version)
    installed, wrapper = read_application(found, live, files) or _read_release(found, live)
    if wrapper is None:
        return installed
    shared = {"global": installed.values["global"]} if installed.values.get("global") else {}
    reason = (
        f"The chart {wrapper} wraps the vendor's. create uses the vendor's alone, without the wrapper's own objects."
    )
    fix = "Check the planned deletions, and move those objects first."
    wrapped = warning(Id.WRAPPER_CHART, str(found), reason, fix)
    return replace(installed, values=merge(dig(installed.values, found.chart, default={}), shared), findings=[wrapped])


def _read_release(found: DiscoveredCluster, live: Live) -> tuple[Installation, str | None]:
    """What Helm recorded, and the chart that wraps the vendor's, if one does."""
    name, namespace = helm_owner(found.anchor)
    if name and namespace != found.namespace:
        reason = f"Its Helm release is in {namespace}, and create keeps a release in its cluster's namespace."
        raise Failure(blocker(Id.RELEASE_ELSEWHERE, str(found), reason, "Back it up, and restore it as a new cluster."))
    if not name or not (record := live.release(name, namespace)):
        reason = "Neither a Helm release nor an Argo CD Application that this account can read holds its values."
        fix = "Use an account that may list Applications, if Argo CD in this Kubernetes installed it."
        raise Failure(blocker(Id.ORIGIN_UNKNOWN, str(found), reason, fix))
    if record.status != "deployed":
        revision = f"Revision {record.revision} of the release {name}"
        reason = f"{revision} is {record.status}, so its values may not be in use."
        raise Failure(blocker(Id.RELEASE_UNSETTLED, str(found), reason, "Finish it or roll it back, then run again."))
    if record.chart_name == found.chart:
        return Installation(Version.find(record.chart_version), name, record.values, record.defaults), None
    return Installation(found.version, name, merge(record.defaults, record.values)), record.chart_name
