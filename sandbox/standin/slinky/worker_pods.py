"""The pods of a NodeSet, and the objects that a cluster's NodeSets share."""

from sandbox.standin import builder, objects
from sandbox.standin.api import POD, Kind, Object
from sandbox.standin.kube import SyncError, reference
from sandbox.standin.slinky import conf
from sandbox.standin.slinky.resource import NODE_SET, Resource

PREFIX = "nodeset.slinky.slurm.net/"
REVISION = "controller.kubernetes.io/hash"
REASON = "slurm-operator: "

_CLUSTER = "slinky.slurm.net/cluster"
_MARK_DOWN = f"scontrol update nodename=$(hostname) state=down reason='{REASON}Pod is terminating'"
_FORGET = "scontrol delete nodename=$(hostname)"
# In the original's image, slurmd runs under supervisord and still answers for a moment after the hook.
_LINGER = "sleep 2"


def revision(node_set: Resource) -> str:
    fields = [node_set.field(name) for name in ("template", "slurmd", "logfile", "extraConf", "ssh", "ordinalPadding")]
    # So an upgrade of the operator alone rolls every worker.
    return objects.digest(fields, node_set.field("oversubscribeNode", False) if node_set.since_1_2 else None)


def build(node_set: Resource, ordinal: int) -> Object:
    controller, ssh = node_set.controller, node_set.field("ssh.enabled", False)
    index = str(ordinal).zfill(node_set.field("ordinalPadding", 0))
    name = f"{node_set.name}-{index}"
    hostname = node_set.field("template.spec.hostname", f"{node_set.name}-") + index
    sources = [controller.secret_file("slurmKeyRef", "slurm.key")]
    if ssh:
        sources.append(node_set.secret_file("ssh.sssdConfRef", "sssd.conf"))
    # The hash is not in the revision, so it rolls nothing.
    pod = node_set.pod(sources, {"sssd-conf": node_set.secret_digest("ssh.sssdConfRef")} if ssh else {}, "logfile")
    template = builder.slurmd(pod, controller=controller.host, conf=_node_conf(node_set), ssh=ssh)

    spec = template["spec"] | {"hostname": hostname, "subdomain": controller.workers_service}
    spec.setdefault("dnsConfig", {"searches": [controller.workers_domain]})
    on_stop = f"{_MARK_DOWN}; {_LINGER}" if node_set.since_1_2 else f"{_MARK_DOWN} && {_FORGET}; {_LINGER}"
    spec["containers"][0]["lifecycle"] = {"preStop": {"exec": {"command": ["timeout", "4", "sh", "-c", on_stop]}}}
    own = {
        "pod-name": name,
        "pod-index": index,
        "pod-hostname": hostname,
        "scaling-mode": node_set.field("scalingMode", "StatefulSet"),
    }
    labels = {_CLUSTER: controller.name, REVISION: revision(node_set), **{PREFIX + key: own[key] for key in own}}
    metadata = builder.overlay(template["metadata"], objects.meta(node_set.namespace, name, labels))
    return objects.make(POD, metadata, spec=spec)


def _node_conf(node_set: Resource) -> str:
    features, others = [conf.slurm_name(node_set)], []
    for word in node_set.field("extraConf", "").split():
        key, equals, value = word.partition("=")
        if not equals:
            raise SyncError(f"panic: extraConf holds {word!r}, which is no KEY=VALUE")
        if key.lower() in ("feature", "features"):
            features.append(value)
        else:
            others.append(word)
    return " ".join([f"Features={','.join(features)}", *others])


def name_clash(node_set: Resource) -> SyncError | None:
    """The original looks for the shared objects' owners in every namespace, and trips over a namesake's."""
    for item in node_set.kube.find(NODE_SET):
        namesake = item["spec"]["controllerRef"]["name"] == node_set.field("controllerRef.name")
        if namesake and item["metadata"]["namespace"] != node_set.namespace:
            return SyncError(f"cross-namespace owner references are disallowed: {item['metadata']['namespace']}")
    return None


def apply_shared(controller: Resource) -> None:
    owners = {"ownerReferences": [reference(each.item) for each in controller.users(NODE_SET)]}
    selector = {"app.kubernetes.io/name": "slurmd", _CLUSTER: controller.name}
    service = objects.meta(controller.namespace, controller.workers_service, selector) | owners
    ports = {"slurmd": builder.SLURMD_PORT}
    controller.kube.apply(objects.service(service, selector, ports, clusterIP="None", publishNotReadyAddresses=True))
    budget = objects.meta(controller.namespace, f"slurm-workers-pdb-{controller.name}", selector) | owners
    spec = {"maxUnavailable": 0, "selector": {"matchLabels": {**selector, f"{PREFIX}pod-protect": "true"}}}
    controller.kube.apply(objects.make(Kind("policy/v1", "PodDisruptionBudget"), budget, spec=spec))
