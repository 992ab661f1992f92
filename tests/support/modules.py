"""Running modules in process, and the objects and charts that their tests share."""

import importlib

from ansible_collections.slipway.slurm.plugins.module_utils._ansible.execution import execute

MARKER = "MARKER-s3cret<&>-7731"


def run_module(module, arguments, check=False):
    task = importlib.import_module(f"ansible_collections.slipway.slurm.plugins.modules.{module}").TASK
    return execute(task, arguments, check_mode=check, diff=True)


def ok(result):
    assert not result.get("failed"), result["msg"]
    return result


def ids(result):
    assert result.get("failed"), result
    return [finding["id"] for finding in result["findings"] if finding["severity"] == "blocker"]


def changed(result):
    return sorted(f"{change['action']} {change['kind']}/{change['name']}" for change in ok(result)["changes"])


def obj(kind, name, namespace="", api="v1", **body):
    metadata = {"name": name, **({"namespace": namespace} if namespace else {}), **body.pop("metadata", {})}
    return {"apiVersion": api, "kind": kind, "metadata": metadata, **body}


def crd(group, kind="Widget", versions=("v1",), fields=("size",)):
    spec = {"type": "object", "properties": {field: {"type": "integer"} for field in fields}}
    schema = {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}}
    plural = f"{kind.lower()}s"
    served = [{"name": name, "served": True, "storage": name == versions[-1], "schema": schema} for name in versions]
    definition = {"group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural}, "versions": served}
    return obj("CustomResourceDefinition", f"{plural}.{group}", api="apiextensions.k8s.io/v1", spec=definition)


def workload(name, namespace="", kind="Deployment", **container):
    pod = {"containers": [{"name": "main", "image": "example.test/app:1", **container}]}
    template = {"metadata": {"labels": {"app": name}}, "spec": pod}
    spec = {"replicas": 1, "selector": {"matchLabels": {"app": name}}, "template": template}
    return obj(kind, name, namespace, "apps/v1", spec=spec)


def write_chart(folder, version="1.0.0", **templates):
    """A chart that renders the list `objects` of its values, and any further templates."""
    (folder / "templates").mkdir(parents=True, exist_ok=True)
    (folder / "Chart.yaml").write_text(f"apiVersion: v2\nname: demo\nversion: {version}\n")
    for name, text in {"objects": "{{ range .Values.objects }}\n---\n{{ toYaml . }}\n{{ end }}", **templates}.items():
        (folder / "templates" / f"{name}.yaml").write_text(text)
    return folder
