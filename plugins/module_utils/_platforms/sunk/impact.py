"""What each change to a SUNK cluster costs."""

from ..._config.description.cluster import Description
from ..._core.objects import Object
from ..._core.plan import Action, Change, Impact
from ..._core.tree import dig
from . import operator

_WORKLOADS = {
    "controller": "slurmctld",
    "accounting": "slurmdbd",
    "rest": "slurmrestd",
    "syncer": "the syncer",
    "scheduler": "the scheduler",
    "login": "login pods",
    "mysql": "MySQL",
    "mariadb": "MariaDB",
}
# A SlurmCluster's fields are not documented, so each is known by a word in its name. One with none is unclassified.
_FIELDS = {
    **_WORKLOADS,
    "slurmctld": "slurmctld",
    "database": "MySQL",
    "nsscache": "nsscache",
    **dict.fromkeys(("image", "affinity", "tolerations", "labels", "annotations", "protocol"), "the control plane"),
    **dict.fromkeys(("partition", "nodeset", "slurmconfig", "compute", "cleanup"), ""),
}
_HARMLESS = ("ConfigMap", "Secret", "PersistentVolumeClaim", "CronJob")


def impact(description: Description, change: Change) -> tuple[Impact, str] | None:
    kind, name = change.ref.kind, change.ref.name
    if change.action is not Action.UPDATE:
        return (Impact.NONE, "") if kind in ("ConfigMap", "PodMonitor", "VMPodScrape") else None
    before, after = (dig(side, "spec", default={}) for side in (change.before, change.after))
    if kind == "NodeSet":
        return _node_set(before, after)
    if kind == "SlurmCluster":
        return _slurm_cluster(before, after)
    if kind == "MySQLCluster":
        return Impact.RESTARTS, "restarts MySQL"
    if kind in ("Deployment", "StatefulSet") and before.get("template") != after.get("template"):
        known = {f"{description.name}-{part}": daemon for part, daemon in _WORKLOADS.items()}
        return Impact.RESTARTS, f"restarts {'the operator' if name == operator.MANAGER else known.get(name, name)}"
    return (Impact.NONE, "") if kind in _HARMLESS else None


def _node_set(before: Object, after: Object) -> tuple[Impact, str]:
    old, new = before.get("replicas", 0), after.get("replicas", 0)
    scaled = [f"scales from {old} to {new} nodes"] if old != new else []
    kept = min(old, new) if "replicas" in before else new
    if kept and before.get("template") != after.get("template"):
        return Impact.ROLLS_NODES, ", ".join([f"rolls {kept} nodes, each once idle", *scaled])
    return Impact.NONE, "".join(scaled)


def _slurm_cluster(before: Object, after: Object) -> tuple[Impact, str] | None:
    changed = sorted(key.lower() for key in {*before, *after} if before.get(key) != after.get(key))
    daemons = [next((daemon for word, daemon in _FIELDS.items() if word in key), None) for key in changed]
    if None in daemons:
        return None
    restarted = ", ".join(dict.fromkeys(filter(None, daemons)))
    return (Impact.RESTARTS, f"restarts {restarted}") if restarted else (Impact.NONE, "")
