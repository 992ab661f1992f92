"""Stands in for Argo CD: when an Application's source changes, it renders the chart, applies it, and prunes.

It has no self-healing, health checks, hooks, retries, Git or repository logins.
"""

import os
import re
import subprocess
import tempfile
from collections.abc import Sequence
from typing import Any

import yaml

from sandbox import tools
from sandbox.standin.api import DEPLOYMENT, ApiError, Kind, Object
from sandbox.standin.kube import FrontEnd, Kube, SyncError, now
from sandbox.standin.store import key_of

_APPLICATION = Kind("argoproj.io/v1alpha1", "Application")


def reconcile(kube: Kube) -> None:
    for controller in kube.find(DEPLOYMENT, labels={"app.kubernetes.io/component": "application-controller"}):
        if controller["status"].get("availableReplicas"):
            for app in kube.find(_APPLICATION, key_of(controller)[0]):
                if app.get("status", {}).get("sync", {}).get("comparedTo", {}).get("source") != app["spec"]["source"]:
                    # An Application has no status subresource.
                    kube.patch(app, {"status": _sync(kube, app)})


def _sync(kube: Kube, app: Object) -> Object:
    spec, resources = app["spec"], app.get("status", {}).get("resources", [])
    try:
        applied = [_apply(kube, app, item) for item in _render(spec)]
        resources = [*applied, *_prune(kube, spec, [each for each in resources if _synced(each) not in applied])]
        phase, message = "Succeeded", "successfully synced"
    except (SyncError, ApiError) as error:
        phase, message = "Failed", str(error)
    synced = phase == "Succeeded" and all(each["status"] == "Synced" for each in resources)
    compared = {"source": spec["source"], "destination": spec["destination"]}
    result = {"source": spec["source"], "revision": spec["source"]["targetRevision"]}
    return {
        "resources": resources,
        "sync": {"status": "Synced" if synced else "OutOfSync", "comparedTo": compared},
        "operationState": {
            "operation": {},
            "phase": phase,
            "message": message,
            "startedAt": now(),
            "syncResult": result,
        },
    }


def _render(spec: Object) -> list[Object]:
    source = spec["source"]
    command = [str(tools.program("helm")), "template", source["helm"]["releaseName"], source["chart"]]
    command += ["--repo", source["repoURL"], "--version", source["targetRevision"], "--include-crds", "--no-hooks"]
    command += ["--namespace", spec["destination"]["namespace"], "--values", "-"]
    with tempfile.TemporaryDirectory() as home:
        environment = {**os.environ, "HELM_CACHE_HOME": home, "HELM_CONFIG_HOME": home}
        values = source["helm"]["values"]
        done = subprocess.run(command, input=values, capture_output=True, text=True, env=environment, check=False)
    if done.returncode:
        raise SyncError(done.stderr)
    return list(filter(None, yaml.load_all(done.stdout, yaml.CSafeLoader)))


def _synced(resource: Object) -> Object:
    return {**{key: value for key, value in resource.items() if key != "requiresPruning"}, "status": "Synced"}


def _locate(kube: Kube, resource: Object) -> tuple[str, bool]:
    """The object's path, and whether it has a namespace."""
    root = f"/apis/{resource['group']}/{resource['version']}" if resource["group"] else "/api/v1"
    served = (each for each in kube.api.call("GET", root)["resources"] if "/" not in each["name"])
    if not (entry := next((each for each in served if each["kind"] == resource["kind"]), None)):
        raise SyncError(f"The Kubernetes API could not find {resource['kind']}")
    scope = f"/namespaces/{resource['namespace']}" if entry["namespaced"] else ""
    return f"{root}{scope}/{entry['name']}/{resource['name']}", entry["namespaced"]


def _live(kube: Kube, path: str) -> Object | None:
    try:
        return kube.api.call("GET", path)
    except ApiError as error:
        if error.status != 404:
            raise
        return None


def _apply(kube: Kube, app: Object, item: Object) -> Object:
    (group, _, version), metadata = item["apiVersion"].rpartition("/"), item["metadata"]
    namespace = metadata.get("namespace") or app["spec"]["destination"]["namespace"]
    resource = {"group": group, "version": version, "kind": item["kind"], "name": metadata["name"]}
    path, namespaced = _locate(kube, {**resource, "namespace": namespace})
    mark = f"{key_of(app)[1]}:{group}/{item['kind']}:{namespace}/{metadata['name']}"
    metadata["annotations"] = {**(metadata.get("annotations") or {}), "argocd.argoproj.io/tracking-id": mark}
    respected = "RespectIgnoreDifferences=true" in app["spec"]["syncPolicy"]["syncOptions"]
    for rule in app["spec"].get("ignoreDifferences", []) if respected else []:
        named = (rule.get("group", ""), rule["kind"], rule.get("name", metadata["name"]))
        if named == (group, item["kind"], metadata["name"]) and (live := _live(kube, path)):
            for field in (*rule.get("jsonPointers", []), *rule.get("jqPathExpressions", [])):
                item = _keeping(item, live, re.findall(r"\w+|\[\]", field))
    kube.api.call("PATCH", f"{path}?fieldManager=argocd-controller&force=true", item, "application/apply-patch+yaml")
    return _synced({**resource, **({"namespace": namespace} if namespaced else {})})


def _keeping(new: Any, live: Any, steps: Sequence[str]) -> Any:
    if not steps:
        return live
    if steps[0] == "[]":
        return [*(_keeping(*pair, steps[1:]) for pair in zip(new, live, strict=False)), *new[len(live) :]]
    return {
        key: _keeping(each, live[key], steps[1:]) if key == steps[0] and key in live else each
        for key, each in new.items()
    }


def _prune(kube: Kube, spec: Object, dropped: list[Object]) -> list[Object]:
    """Returns those that may not be pruned."""
    left = []
    for resource in dropped:
        path, _ = _locate(kube, resource)
        if live := _live(kube, path):
            options = live["metadata"].get("annotations", {}).get("argocd.argoproj.io/sync-options", "")
            if spec["syncPolicy"]["automated"]["prune"] and "Prune=false" not in options:
                kube.api.call("DELETE", path)
            else:
                left.append({**resource, "status": "OutOfSync", "requiresPruning": True})
    return left


FRONT_END = FrontEnd("argocd", reconcile)
