"""A Slinky resource, and the names, labels and pod settings that follow from it."""

import base64
import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sandbox.standin import builder, objects
from sandbox.standin.api import POD, SECRET, Kind, Object
from sandbox.standin.kube import Kube, ready

ACCOUNTING, CONTROLLER, LOGIN_SET, NODE_SET, REST_API = (
    Kind("slinky.slurm.net/v1beta1", name) for name in ("Accounting", "Controller", "LoginSet", "NodeSet", "RestApi")
)

# The main container, which is also the field that describes it, and the component label.
_ROLES = {
    "Accounting": ("slurmdbd", "accounting"),
    "Controller": ("slurmctld", "controller"),
    "LoginSet": ("login", "login"),
    "NodeSet": ("slurmd", "worker"),
    "RestApi": ("slurmrestd", "restapi"),
}


@dataclass(frozen=True)
class Resource:
    kube: Kube
    item: Object
    version: str
    """The operator's."""

    @property
    def since_1_2(self) -> bool:
        return not self.version.startswith("1.1.")

    @property
    def name(self) -> str:
        return str(self.item["metadata"]["name"])

    @property
    def namespace(self) -> str:
        return str(self.item["metadata"]["namespace"])

    def field(self, path: str, default: Any = None) -> Any:
        value = self.item["spec"]
        for key in path.split("."):
            value = (value or {}).get(key)
        return default if value is None else value

    def follow(self, kind: Kind, field: str) -> "Resource":
        return replace(self, item=self.kube.need(kind, self.namespace, self.field(f"{field}.name")))

    @property
    def controller(self) -> "Resource":
        return self.follow(CONTROLLER, "controllerRef")

    def users(self, kind: Kind) -> list["Resource"]:
        """The resources that name this Controller."""
        found = (replace(self, item=item) for item in self.kube.find(kind, self.namespace))
        return [each for each in found if each.field("controllerRef.name") == self.name]

    @property
    def workload(self) -> str:
        """The name of its workload and Service. A set's own name already says what it is."""
        kind = self.item["kind"]
        return self.name if kind.endswith("Set") else f"{self.name}-{_ROLES[kind][1]}"

    @property
    def host(self) -> str:
        return f"{self.workload}.{self.namespace}"

    @property
    def workers_service(self) -> str:
        """The headless Service of a Controller's workers."""
        return f"slurm-workers-{self.name}"

    @property
    def workers_domain(self) -> str:
        return f"{self.workers_service}.{self.namespace}.svc.cluster.local"

    @property
    def selector(self) -> dict[str, str]:
        return {"app.kubernetes.io/name": _ROLES[self.item["kind"]][0], "app.kubernetes.io/instance": self.name}

    @property
    def selector_text(self) -> str:
        return ",".join(map("=".join, sorted(self.selector.items())))

    @property
    def labels(self) -> dict[str, str]:
        component = {"app.kubernetes.io/component": _ROLES[self.item["kind"]][1]}
        return {**self.item["metadata"].get("labels", {}), **self.selector, **component}

    def meta(self, name: str = "") -> Object:
        return objects.meta(self.namespace, name or self.workload, self.labels)

    def pods(self) -> list[Object]:
        return self.kube.find(POD, self.namespace, self.selector)

    def ready_pods(self) -> list[Object]:
        return [pod for pod in self.pods() if ready(pod)]

    def secret_file(self, field: str, name: str) -> Object:
        """The key of a Secret that a field refers to, as a file for a pod."""
        return objects.from_secret(self.field(f"{field}.name"), {self.field(f"{field}.key"): name})

    def secret_digest(self, field: str) -> str:
        secret = self.kube.get(SECRET, self.namespace, self.field(f"{field}.name")) or {}
        return hashlib.sha256(base64.b64decode(secret.get("data", {}).get(self.field(f"{field}.key"), ""))).hexdigest()

    def pod(self, files: Sequence[Object], hashes: Mapping[str, str], *helpers: str) -> builder.Pod:
        """`hashes` restart the pod when they change. `helpers` name the original's other containers, which idle."""
        name = _ROLES[self.item["kind"]][0]
        return builder.Pod(
            container={**self.field(name, {}), "name": name},
            files=files,
            labels={**self.field("template.metadata.labels", {}), **self.labels},
            annotations={
                # As in the original, so a new annotation on the resource restarts its daemon.
                **self.item["metadata"].get("annotations", {}),
                **self.field("template.metadata.annotations", {}),
                **{f"slinky.slurm.net/{key}-hash": value for key, value in hashes.items()},
                "kubectl.kubernetes.io/default-container": name,
            },
            spec=builder.overlay({"initContainers": list(map(self._helper, helpers))}, self.field("template.spec", {})),
        )

    def _helper(self, name: str) -> Object:
        runs = {"command": ["true"]} if name == "initconf" else {"command": builder.IDLE, "restartPolicy": "Always"}
        return {**self.field(name, {}), "name": name, **runs}

    def apply(self, item: Object) -> Object:
        return self.kube.apply(item, self.item)

    def expose(self, port: int, **spec: Any) -> None:
        service = objects.service(self.meta(), self.selector, {self.selector["app.kubernetes.io/name"]: port}, **spec)
        service["spec"]["ports"][0] |= {"port": self.field("service.port") or port, "targetPort": port}
        if node_port := self.field("service.nodePort"):
            service["spec"]["ports"][0]["nodePort"] = node_port
        self.apply(builder.overlay(service, {key: self.field(f"service.{key}") for key in ("metadata", "spec")}))
