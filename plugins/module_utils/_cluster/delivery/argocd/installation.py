"""Reads how an Application installs a running cluster."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ...._config.description.software import ArgoCd
from ...._config.schema.containers import RAW
from ...._core.findings import Failure, Finding, Id, blocker
from ...._core.helm_values import read_saved
from ...._core.objects import Object, Ref
from ...._core.tree import dig, merge, nested
from ...._core.version import Version
from ...._platforms.base.adoption import DiscoveredCluster, Installation
from ...._platforms.base.interface import Live
from ...._platforms.base.read_back import helm_owner
from ...._platforms.registry import is_plugin_parent
from . import status
from .tracking import TRACKING_ID, TRACKING_LABELS, application_in

_WORDS = {"true": True, "false": False, "null": None}


def _tracker(obj: Object) -> str:
    """The name of the Application that an object's marks point to. Before Argo CD 3 the mark is a common label."""
    labels = dig(obj, "metadata", "labels", default={})
    marks = (dig(obj, "metadata", "annotations", TRACKING_ID), *map(labels.get, TRACKING_LABELS))
    return application_in(str(next(filter(None, marks), "")))


def _manages(application: Object, obj: Object) -> bool:
    ref = Ref.of(obj)
    if _destination(application) in status.THIS_CLUSTER and ref in status.tracked(application):
        return True
    return _tracker(obj) == Ref.of(application).name and not helm_owner(obj)[0]


def _destination(application: Object) -> str:
    return str(dig(application, "spec", "destination", "server") or dig(application, "spec", "destination", "name"))


def read_application(
    found: DiscoveredCluster, live: Live, files: Mapping[str, bytes]
) -> tuple[Installation, str | None] | None:
    """What the cluster's Application installs, if it has one, and the chart that wraps the vendor's, if one does."""
    others = status.all_applications(live, ArgoCd().namespace)
    if not (application := next((each for each in others if _manages(each, found.anchor)), None)):
        return None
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
    # Only a parent that holds nothing but this cluster is ours to remove.
    paths = (str(dig(each, "path")) for each in status.sources(dig(parent, "spec")))
    adopted = {"parent_application": Ref.of(parent).name} if parent and is_plugin_parent(paths, ref.name) else {}
    variables = {
        "delivery": "argocd",
        "argocd": {
            "application": ref.name,
            "namespace": ref.namespace,
            "project": spec.get("project"),
            "destination": _destination(application),
        },
        "charts": {"repository": _repository(direct)} if direct else {},
        "adopted": adopted,
    }
    version = found.version or (Version.find(str(source.get("targetRevision"))) if direct else None)
    wrapper = None if direct else source.get("chart") or source.get("path", "")
    return Installation(version, helm.get("releaseName") or ref.name, values, {}, variables), wrapper


def _repository(source: Object) -> str:
    """The source's chart repository. Argo CD writes an OCI registry without its scheme."""
    url = str(source.get("repoURL"))
    return url if "://" in url else f"oci://{url}"


def _within_limits(values: Object, source: str) -> Object:
    faults: list[Finding] = []
    RAW.read(values, source, faults, {})
    if faults:
        raise Failure(*faults)
    return values


def _parameters(helm: Object, ref: Ref) -> Iterator[Object]:
    """The source's Helm parameters as values, as --set reads them."""
    for parameter in helm.get("parameters") or ():
        name, text = parameter["name"], parameter.get("value", "")
        if "[" in name or text.startswith("{"):
            fix = "Move it to the Application's values, then run again."
            raise Failure(blocker(Id.VALUES_UNREADABLE, str(ref), f"The parameter {name} sets part of a list.", fix))
        value: Any = text
        if not parameter.get("forceString"):
            value = int(text) if re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text) else _WORDS.get(text.lower(), text)
        yield nested([key.replace("\\.", ".") for key in re.split(r"(?<!\\)\.", name)], value)
