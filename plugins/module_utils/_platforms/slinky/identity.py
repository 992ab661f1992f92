"""SSSD in Slinky's pods: who it lets in, and the restarts that make it read new settings.

The operator marks each pod with a hash of its sssd.conf. It replaces login pods when that changes, but not workers.
"""

import hashlib

from ..._config.description.cluster import Description
from ..._config.schema.scalars import HIDDEN
from ..._core.objects import Object, secret_bytes
from ..._core.tree import dig, pruned
from ..base import owned, volumes
from ..base.access import Access
from ..base.interface import Live
from . import credentials, names

CONF_HASH = "slinky.slurm.net/sssd-conf-hash"
REVISION, _CA = "slipway.slurm/sssd-revision", "slipway.slurm/ldap-ca"


def access(description: Description) -> Access:
    identity = description.identity
    return Access(
        login_groups=tuple(group.name for group in description.login.groups),
        home_volume=volumes.home_mount(description, names.HOME),
        home=identity.home or f"{volumes.home_root(description, names.HOME)}/%u",
        own_homes=not identity.home,
    )


def conf_hash(description: Description, values: Object, live: Live) -> str | None:
    """The hash of the sssd.conf that pods should have. Where its text is not at hand, the Secret stays as it is."""
    source, ref = credentials.sssd_conf(description), values["sssd"]["secretRef"]
    text = source.spec.data[source.key] if source.spec and ref == source.ref else None
    if text is None or HIDDEN.encode() in text:
        text = secret_bytes(live.get(owned.secret_ref(description, ref["name"])), ref["key"])
    return hashlib.sha256(text).hexdigest() if text else None


def worker_stamps(description: Description, node_sets: dict[str, Object], wanted: str | None, live: Live) -> Object:
    """Annotations that roll the workers with SSSD when its file or its CA changes, and no others."""
    ca = description.identity.ca
    stamps = {
        key: {
            REVISION: _revision(description, names.node_set(description, key), wanted, live),
            _CA: f"r{hashlib.sha256(ca.encode()).hexdigest()[:12]}" if ca else None,
        }
        for key, entry in node_sets.items()
        if dig(entry, "ssh", "enabled")
    }
    return pruned({"nodesets": {key: {"metadata": {"annotations": each}} for key, each in stamps.items()}})


def _revision(description: Description, node_set: str, wanted: str | None, live: Live) -> str | None:
    """A count of SSSD's changes, read from the pods so that no run loses it. A hash would give a weak password away."""
    running = live.get(names.ref(description, "NodeSet", node_set))
    current: str | None = dig(running, "spec", "template", "metadata", "annotations", REVISION)
    pods = live.find("v1", "Pod", description.namespace, names.pods("slurmd", node_set)) if running and wanted else []
    marks = (dig(pod, "metadata", "annotations", default={}) for pod in pods)
    if not any(each.get(REVISION) == current and each.get(CONF_HASH, wanted) != wanted for each in marks):
        return current
    count = (current or "").removeprefix("r")
    return f"r{int(count) + 1 if count.isdecimal() else 1}"
