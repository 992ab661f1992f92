"""The values that a cluster was installed with: from Helm's record, or from its Argo CD Application."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..._cluster.delivery.argocd import status
from ..._cluster.delivery.argocd.applications import API, KIND
from ..._cluster.delivery.argocd.tracking import TRACKING_ID, TRACKING_LABELS
from ..._config.description.argocd import IN_CLUSTER, ArgoCd
from ..._config.schema.containers import RAW
from ..._core.findings import Failure, Finding, Id, blocker, warning
from ..._core.helm_values import read_saved
from ..._core.objects import Object, Ref
from ..._core.tree import dig, merge
from ..._core.version import Version
from ..._platforms.base.adoption import Found, Origin
from ..._platforms.base.interface import Live
from ..._platforms.base.read_back import helm_owner

_WORDS = {"true": True, "false": False, "null": None}


def origin_of(found: Found, live: Live, files: Mapping[str, bytes]) -> Origin:
    """`files` are the texts of the values files that an Application takes from Git, by name."""
    if not found.chart:
        return Origin(found.version)
    applications = live.peek(API, KIND) or live.peek(API, KIND, ArgoCd().namespace) or []
    if application := next((each for each in applications if _manages(each, found.anchor)), None):
        return _from_argocd(found, application, applications, files)
    name, namespace = helm_owner(found.anchor)
    if name and namespace != found.namespace:
        reason = f"Its Helm release is in {namespace}, and create keeps a release in its cluster's namespace."
        raise Failure(blocker(Id.RELEASE_ELSEWHERE, str(found), reason, "Back it up, and restore it as a new cluster."))
    if not name or not (record := live.release(name, namespace)):
        reason = "Neither a Helm release nor an Argo CD Application that this account can read holds its values."
        fix = "Use an account that may list Applications, if Argo CD in this Kubernetes installed it."
        raise Failure(blocker(Id.ORIGIN_UNKNOWN, str(found), reason, fix))
    if record.status != "deployed":
        reason = (
            f"Revision {record.revision} of the release {name} is {record.status}, so its values may not be in use."
        )
        raise Failure(blocker(Id.RELEASE_UNSETTLED, str(found), reason, "Finish it or roll it back, then run again."))
    if record.chart_name == found.chart:
        return Origin(Version.find(record.chart_version), name, record.values, record.defaults)
    values = _unwrapped(merge(record.defaults, record.values), found.chart)
    return Origin(found.version, name, values, findings=[_wrapper(found, record.chart_name)])


def _tracker(obj: Object) -> str:
    """The name of the Application that an object's marks point to. Before Argo CD 3 the mark is a common label."""
    labels = dig(obj, "metadata", "labels", default={})
    marks = (dig(obj, "metadata", "annotations", TRACKING_ID), *map(labels.get, TRACKING_LABELS))
    # An Application outside Argo CD's own namespace is spelt NAMESPACE_NAME.
    return str(next(filter(None, marks), "")).partition(":")[0].rpartition("_")[2]


def _manages(application: Object, obj: Object) -> bool:
    ref = Ref.of(obj)
    if _destination(application) in (IN_CLUSTER, "in-cluster") and ref in status.tracked(application):
        return True
    return _tracker(obj) == Ref.of(application).name and not helm_owner(obj)[0]


def _destination(application: Object) -> str:
    return str(dig(application, "spec", "destination", "server") or dig(application, "spec", "destination", "name"))


def _from_argocd(found: Found, application: Object, others: Sequence[Object], files: Mapping[str, bytes]) -> Origin:
    ref, spec = Ref.of(application), application["spec"]
    sources = status.sources(spec)
    direct = next((each for each in sources if each.get("chart") == found.chart), None)
    source = direct or next((each for each in sources if each.get("chart") or each.get("path")), {})
    helm = source.get("helm") or {}
    if (helm.get("valueFiles") or helm.get("fileParameters") or not direct) and not files:
        reason = "Its values are in files that only Argo CD has read."
        fix = "Give those files, in the Application's order, as slipway_adopt_values. Put a wrapper chart's own first."
        raise Failure(blocker(Id.VALUES_IN_GIT, str(ref), reason, fix))
    saved = (_within_limits(read_saved(name, text).values, name) for name, text in files.items())
    inline = _within_limits(status.inline_values(application, source), f"{ref}, helm.values")
    values = merge({}, *saved, inline, *_parameters(helm, ref))
    parent = next((each for each in others if each is not application and _manages(each, application)), None)
    variables = {
        "delivery": "argocd",
        "argocd": {
            "application": ref.name,
            "namespace": ref.namespace,
            "project": spec.get("project"),
            "destination": _destination(application),
        },
        "charts": {"repository": _repository(direct)} if direct else {},
        "adopted": {"parent_application": Ref.of(parent).name} if parent and _is_plugin(parent, application) else {},
    }
    version = found.version or (Version.find(str(source.get("targetRevision"))) if direct else None)
    findings = [] if direct else [_wrapper(found, source.get("chart") or source.get("path", ""))]
    release = helm.get("releaseName") or ref.name
    return Origin(version, release, values if direct else _unwrapped(values, found.chart), {}, variables, findings)


def _is_plugin(parent: Object, application: Object) -> bool:
    """Only the Slinky plugin's Application holds nothing but this cluster. Any other parent is not ours to remove."""
    sources = status.sources(parent["spec"])
    from_plugin = any(str(dig(each, "path")).rstrip("/").endswith("plugins/slinky") for each in sources)
    return from_plugin and Ref.of(application).name.endswith("-slurm")


def _repository(source: Object) -> str:
    """Argo CD writes an OCI registry without its scheme."""
    url = str(source.get("repoURL"))
    return url if "://" in url else f"oci://{url}"


def _within_limits(values: Object, source: str) -> Object:
    faults: list[Finding] = []
    RAW.read(values, source, faults, {})
    if faults:
        raise Failure(*faults)
    return values


def _parameters(helm: Object, ref: Ref) -> Iterator[Object]:
    """As Helm's --set reads them."""
    for parameter in helm.get("parameters") or ():
        name, text = parameter["name"], parameter.get("value", "")
        if "[" in name or text.startswith("{"):
            fix = "Move it to the Application's values, then run again."
            raise Failure(blocker(Id.VALUES_UNREADABLE, str(ref), f"The parameter {name} sets part of a list.", fix))
        value: Any = text
        if not parameter.get("forceString"):
            value = int(text) if re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text) else _WORDS.get(text.lower(), text)
        for key in reversed(re.split(r"(?<!\\)\.", name)):
            value = {key.replace("\\.", "."): value}
        yield value


def _unwrapped(values: Object, chart: str) -> Object:
    return merge(dig(values, chart, default={}), {"global": values["global"]} if values.get("global") else {})


def _wrapper(found: Found, chart: str) -> Finding:
    reason = f"The chart {chart} wraps the vendor's. create uses the vendor's alone, without the wrapper's own objects."
    return warning(Id.WRAPPER_CHART, str(found), reason, "Check the planned deletions, and move those objects first.")
