"""Makes the host names of pods known in their namespaces. Slurm 24.11 calls srun back by its host's name."""

from pathlib import Path

from sandbox.standin.api import POD, SERVICE
from sandbox.standin.kube import FrontEnd, Kube, deleting

# CoreDNS reads this.
HOSTS = Path("/run/pod-hosts")


def reconcile(kube: Kube) -> None:
    text = ""
    for pod in kube.find(POD):
        metadata, spec, address = pod["metadata"], pod["spec"], pod["status"].get("podIP")
        name, namespace = spec.get("hostname", metadata["name"]), metadata["namespace"]
        # A Service keeps its name, unless it is the one for a single pod of a StatefulSet.
        taken = kube.get(SERVICE, namespace, name) and "statefulset.kubernetes.io/pod-name" not in metadata.get(
            "labels", {}
        )
        if address and not deleting(pod) and not taken:
            text += f"{address} {name}.{namespace}.svc.cluster.local\n"
    if not HOSTS.exists() or HOSTS.read_text() != text:
        draft = HOSTS.with_suffix(".new")
        draft.write_text(text)
        draft.replace(HOSTS)


FRONT_END = FrontEnd("hostnames", reconcile)
