"""The work of the comparison with kubernetes.core: each cluster's 30 objects and release, and both playbooks."""

import base64
import hashlib
from pathlib import Path
from typing import Any

Object = dict[str, Any]

GROUP = "bench.slipway.test"
KINDS = ("Pool", "Queue", "Gateway")
RELEASE = "services"
# Helm's own record of the release is among the Secrets.
COMPARED = (
    *(("v1", kind) for kind in ("Secret", "ConfigMap", "Service", "ServiceAccount")),
    ("apps/v1", "Deployment"),
    *((f"{GROUP}/v1", kind) for kind in KINDS),
)

CHART = {
    "Chart.yaml": "apiVersion: v2\nname: services\nversion: 1.0.0\n",
    "templates/services.yaml": """
apiVersion: v1
kind: ServiceAccount
metadata: {name: services}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: services}
data: {cluster: {{ quote .Values.cluster }}}
{{- range .Values.daemons }}
---
apiVersion: v1
kind: Service
metadata: {name: {{ .name }}}
spec:
  clusterIP: None
  selector: {app: {{ .name }}}
  ports: [{name: main, port: {{ .port }}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .name }}}
spec:
  replicas: 1
  selector: {matchLabels: {app: {{ .name }}}}
  template:
    metadata: {labels: {app: {{ .name }}}}
    spec:
      serviceAccountName: services
      containers:
        - name: main
          image: example.test/{{ .name }}:1
          ports: [{name: main, containerPort: {{ .port }}}]
          resources: {requests: {cpu: 500m, memory: 1Gi}}
{{- end }}
""",
}


def crds() -> list[Object]:
    """All clusters share them, as they share an operator's."""
    fields = {"size": {"type": "integer"}, **{f"setting{index}": {"type": "string"} for index in range(40)}}
    schema = {"type": "object", "properties": {"spec": {"type": "object", "properties": fields}}}
    return [
        {
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": f"{kind.lower()}s.{GROUP}"},
            "spec": {
                "group": GROUP,
                "scope": "Namespaced",
                "names": {"kind": kind, "plural": f"{kind.lower()}s"},
                "versions": [{"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}],
            },
        }
        for kind in KINDS
    ]


def objects(cluster: str, namespace: str) -> list[Object]:
    """In an order that needs no wait between them, so that the peer can send them all in one task."""

    def named(api_version: str, kind: str, index: int, **body: object) -> Object:
        metadata = {"name": f"{kind.lower()}-{index}", "namespace": namespace, "labels": {"cluster": cluster}}
        return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **body}

    def key(index: int) -> str:
        return base64.b64encode(hashlib.sha512(f"{cluster} {index}".encode()).hexdigest().encode()).decode()

    conf = "".join(f"Setting{line}={cluster}\n" for line in range(40))
    return [
        *crds(),
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}},
        *(named("v1", "Secret", index, data={"key": key(index)}) for index in range(8)),
        *(named("v1", "ConfigMap", index, data={"file.conf": conf}) for index in range(9)),
        *(
            named(f"{GROUP}/v1", kind, index, spec={"size": index + 1, "setting0": cluster})
            for kind in KINDS
            for index in range(3)
        ),
    ]


def values(cluster: str) -> Object:
    return {"cluster": cluster, "daemons": [{"name": "controller", "port": 6817}, {"name": "rest", "port": 6820}]}


def playbooks(chart: Path) -> dict[str, list[Object]]:
    """Each host has the variables `manifests`, `home` and `chart_values`."""
    ours = {"name": RELEASE, "namespace": "{{ home }}", "values": "{{ chart_values }}"}
    tasks = {
        "slipway.slurm": [
            {"slipway.slurm.resources": {"src": ["{{ manifests }}"]}},
            {"slipway.slurm.release": {**ours, "chart": {"ref": str(chart)}}},
        ],
        "kubernetes.core": [
            # By default it would first try a strategic merge, which fails for every custom resource.
            {"kubernetes.core.k8s": {"src": "{{ manifests }}", "merge_type": ["merge"]}},
            {"kubernetes.core.helm": {**ours, "chart_ref": str(chart)}},
        ],
    }
    return {side: [{"hosts": "all", "gather_facts": False, "tasks": each}] for side, each in tasks.items()}
