"""A stage's release as an Application, in three waves: CRDs, operator, cluster."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ...._config.description.cluster import Description
from ...._config.description.reading import credentials
from ...._config.description.rules import unsupported
from ...._core.findings import Finding, Id, blocker, warning
from ...._core.objects import Object
from ...._core.tree import merge
from ...._core.yaml_text import dump_documents
from ...._kubernetes.manifests import CRD
from ...._kubernetes.release import Chart, ReleaseSpec
from ...._kubernetes.secret import SecretSpec
from ...._platforms.base.interface import Part, Stage

API, KIND = "argoproj.io/v1alpha1", "Application"
_WAVE = "argocd.argoproj.io/sync-wave"
_LABELS = {"app.kubernetes.io/managed-by": "slipway"}
_CREDENTIAL_KEY = re.compile(r"(password|token|authtok|storagepass)$", re.IGNORECASE)
# A shorter password may well be a word that the values hold for another reason.
_MIN_PASSWORD_LENGTH = 12


def application(description: Description, stage: Stage, release: ReleaseSpec) -> Object:
    """The release's Application. It has no finalizer, so deleting it deletes nothing that it installed."""
    argocd = description.argocd
    # The operator's Applications are shared by all clusters, so they are named after their releases alone.
    name = release.name if stage.part is Part.OPERATOR else argocd.application or f"{description.name}-slurm"
    brings_crds = any(target.kind == CRD for target in stage.waits)
    wave = 0 if brings_crds else 1 if stage.part is Part.OPERATOR else 2
    repository, chart = _location(release.chart)
    # As text, since the API server drops nulls from an object, and a null tells Helm to drop a default.
    helm = {"releaseName": release.name, "values": dump_documents([dict(release.values)])}
    ignored = [_ignored_difference(*each) for each in release.volatile]
    spec = {
        "project": argocd.project,
        "destination": {
            "server" if argocd.destination.startswith("https://") else "name": argocd.destination,
            "namespace": release.namespace,
        },
        "source": {"repoURL": repository, "chart": chart, "targetRevision": release.chart.version, "helm": helm},
        "syncPolicy": {
            "automated": {"prune": not brings_crds, "selfHeal": True},
            "syncOptions": [
                "ServerSideApply=true",
                "CreateNamespace=true",
                *(["RespectIgnoreDifferences=true"] if ignored else []),
            ],
            # Waves wait for an Application only where its health check was put back, so one may start too early.
            "retry": {"limit": 8, "backoff": {"duration": "5s", "factor": 2, "maxDuration": "1m"}},
        },
        **({"ignoreDifferences": ignored} if ignored else {}),
    }
    metadata = {"name": name, "namespace": argocd.namespace, "labels": dict(_LABELS), "annotations": {_WAVE: str(wave)}}
    return {"apiVersion": API, "kind": KIND, "metadata": metadata, "spec": spec}


def with_sources(app: Object) -> Object:
    """The Application with its `source` as `sources`. Where the live one has those, Argo CD ignores a `source`."""
    spec = dict(app["spec"])
    spec["sources"] = [spec.pop("source")]
    return {**app, "spec": spec}


def in_wave(stage: Stage, obj: Object) -> Object:
    """The object with its sync wave. A claim may bind only when a pod uses it, so it is in that pod's wave."""
    return merge(obj, {"metadata": {"annotations": {_WAVE: "1" if stage.part is Part.DATABASE else "2"}}})


def _location(chart: Chart) -> tuple[str, str]:
    """The chart's repository and name. Argo CD takes an OCI registry's address without its scheme."""
    if chart.repository:
        return chart.repository, chart.ref
    repository, _, name = chart.ref.removeprefix("oci://").rpartition("/")
    return repository, name


def _ignored_difference(kind: str, name: str, path: str | tuple[str, ...]) -> Object:
    keys = path.split(".") if isinstance(path, str) else path
    group = "admissionregistration.k8s.io" if kind.endswith("WebhookConfiguration") else "" if kind == "Secret" else "*"
    steps = "".join("[]?" if key == "*" else f".{key if key.isalnum() else json.dumps(key)}" for key in keys)
    where = {"jqPathExpressions": [steps]}
    if all(key.isalnum() for key in keys):
        where = {"jsonPointers": [f"/{'/'.join(keys)}"]}
    return {**({"group": group} if group else {}), "kind": kind, **({} if name == "*" else {"name": name}), **where}


def repository_secrets(description: Description, stages: Iterable[Stage]) -> list[SecretSpec]:
    """The chart login, where Argo CD looks for one: in a Secret of its own namespace."""
    charts = {_location(each.release.chart)[0]: each.release.chart for each in stages if each.release}
    specs = []
    for url, chart in charts.items():
        name = f"slipway-repository-{hashlib.sha256(url.encode()).hexdigest()[:10]}"
        entries = {"type": "helm", "name": name, "url": url, "username": chart.username, "password": chart.password}
        entries["enableOCI"] = "false" if chart.repository else "true"
        data = {key: text.encode(errors="surrogateescape") for key, text in entries.items()}
        labels = {**_LABELS, "argocd.argoproj.io/secret-type": "repository"}
        specs += [SecretSpec(name, description.argocd.namespace, data, labels=labels)] if chart.username else []
    return specs


def check(description: Description, stages: Sequence[Stage]) -> Iterator[Finding]:
    known = [each for each in credentials(description) if len(each) >= _MIN_PASSWORD_LENGTH]
    for stage in stages:
        if not (release := stage.release):
            continue
        if not release.chart.repository and not release.chart.ref.startswith("oci://"):
            reason = f"Argo CD cannot fetch {release.chart.label}, which is in no Helm repository or OCI registry."
            yield unsupported("slipway_charts", reason, "Publish the chart, and name its repository.")
        setting = "slipway_operator.overrides" if stage.part is Part.OPERATOR else "slipway_overrides"
        for path, text in _strings(release.values, setting):
            if (text and _CREDENTIAL_KEY.search(path)) or any(each in text for each in known):
                reason = "This looks like a credential, and anyone who may read the Application would see it."
                yield blocker(Id.SECRET_IN_VALUES, path, reason, "Put it in a Secret, and give the chart its name.")
    if description.charts.ca_file or description.charts.plain_http:
        reason = "ca_file and plain_http serve only this run, which reads the charts to plan. Argo CD is not told."
        yield warning(Id.ARGOCD_REPOSITORY_TRUST, "slipway_charts", reason, "Set up the repository in Argo CD too.")


def _strings(tree: Any, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(tree, str):
        yield path, tree
    elif isinstance(tree, list | tuple):
        for index, item in enumerate(tree):
            yield from _strings(item, f"{path}[{index}]")
    elif isinstance(tree, dict):
        for key, value in tree.items():
            # An environment variable has its name beside its value.
            yield from _strings(value, f"{path}.{tree.get('name', key) if key == 'value' else key}")
