"""The `slurm` chart's values."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from ..._config.description.adopted import ValueDifferences
from ..._config.description.cluster import Description
from ..._config.description.common import tolerations
from ..._config.description.compute import NodeGroup, Partition
from ..._core.named_lists import Merge
from ..._core.objects import Object, Ref
from ..._core.tree import dig, leaves, merge, nested, pruned
from ..base import job_completion, volumes
from ..base.conf_sources import cluster_name
from ..base.overrides import Overridden
from ..base.partitions import partitions
from ..base.read_back import maps
from . import accounting, credentials, gpus, login, names, slurm_conf

SCRIPTS = {
    "prolog": "prologScripts",
    "epilog": "epilogScripts",
    "controller_prolog": "prologSlurmctldScripts",
    "controller_epilog": "epilogSlurmctldScripts",
}


def values(description: Description) -> Object:
    """The chart's values. An adopted cluster's stamp is left out until it changes, which is when pods must restart."""
    return merge(description.adopted.values.applied(stamps(description)), unstamped(description))


def unstamped(description: Description) -> Object:
    return overridden(description).values


def overridden(description: Description) -> Overridden:
    own = _differences(description).applied(_described(description))
    return Overridden(description, _with_set_defaults(own, description.overrides))


def _with_set_defaults(own: Object, overrides: Mapping[str, Any]) -> Object:
    """Our lists with the items of `nodesetDefaults` or `loginsetDefaults`, which a set's own list would hide."""
    for section in ("nodeset", "loginset"):
        for path, items in leaves(dig(overrides, f"{section}Defaults", default={})):
            for key, entry in dig(own, f"{section}s", default={}).items():
                if maps(items) and dig(entry, *path):
                    own = Merge().maps(own, nested((f"{section}s", key, *path), items))
    return own


def _differences(description: Description) -> ValueDifferences:
    """How an adopted cluster's values differ from ours. From operator 1.2 it gets the Slurm settings that 1.1 gave."""
    adopted = description.adopted
    if adopted.version and adopted.version < (1, 2) <= description.operator_version:
        lapsed = {"configFiles": {"gres.conf": None}, "controller": {"extraConfMap": None}}
        return replace(adopted.values, left_out=merge(adopted.values.left_out, lapsed))
    return adopted.values


def enabled(values: Object, section: str) -> dict[str, Object]:
    """The entries of `nodesets`, `loginsets` or `partitions` that the chart renders."""
    return {key: entry for key, entry in dig(values, section, default={}).items() if dig(entry, "enabled")}


def pod_sets(description: Description, values: Object) -> Iterator[tuple[Ref, str, str, str]]:
    """Each NodeSet and then each LoginSet that the chart renders, with its section, its key and its container."""
    for key in enabled(values, "nodesets"):
        yield names.ref(description, "NodeSet", names.node_set(description, key)), "nodesets", key, "slurmd"
    for key in enabled(values, "loginsets"):
        yield names.ref(description, "LoginSet", names.login_set(description, key)), "loginsets", key, "login"


def _described(description: Description) -> Object:
    # Chart 1.1 has a NodeSet and a partition of its own unless they are turned off by name.
    old = description.version < (1, 2)
    tree = {
        "fullnameOverride": description.name,
        "clusterName": cluster_name(description),
        "imagePullPolicy": description.images.pull_policy,
        "imagePullSecrets": [{"name": name} for name in description.images.pull_secrets],
        "slurmKey": {"create": False, "secretRef": credentials.slurm_key(description).ref},
        "jwtKey": {"create": False, "secretRef": credentials.jwt_key(description).ref},
        "sssd": {"secretRef": credentials.sssd_conf(description).ref},
        "configFiles": slurm_conf.config_files(description),
        **{key: getattr(description.scripts, setting) for setting, key in SCRIPTS.items()},
        "controller": _controller(description),
        "restapi": _rest(description),
        "accounting": accounting.values(description, _placement(description)),
        "loginsets": {each.key: login.values(description, each) for each in login.login_sets(description)},
        "nodesets": {
            **({"slinky": {"enabled": False}} if old else {}),
            **{group.name: _node_set(description, group) for group in description.workers},
        },
        "partitions": {
            **({"all": {"enabled": False}} if old else {}),
            **{each.name: _partition(each) for each in partitions(description)},
        },
    }
    return pruned(tree)


def _placement(description: Description) -> Object:
    plane = description.control_plane
    return {"nodeSelector": plane.node_selector, "tolerations": tolerations(plane.tolerations)}


def _controller(description: Description) -> Object:
    image = names.image(description, description.images.controller, "slurmctld")
    state, monitoring = description.storage.state, description.monitoring
    scraped = monitoring.scrape == "prometheus"
    return {
        "slurmctld": {
            "image": image,
            "resources": description.control_plane.controller.as_kubernetes(),
            "volumeMounts": job_completion.mounts(description),
        },
        "reconfigure": {"image": image},
        "logfile": names.helper(description),
        "persistence": {
            "enabled": True,
            "storageClassName": state.storage_class or description.storage.storage_class,
            "resources": {"requests": {"storage": state.size or "4Gi"}},
        },
        "extraConfMap": slurm_conf.slurm_conf(description),
        "podSpec": {**_placement(description), "volumes": job_completion.volumes(description)},
        "metrics": {"enabled": True, "serviceMonitor": {"enabled": scraped}} if monitoring.metrics or scraped else None,
    }


def _rest(description: Description) -> Object:
    rest = description.rest
    image = names.image(description, description.images.rest, "slurmrestd")
    return {
        "replicas": rest.replicas or 1,
        "slurmrestd": {"image": image, "resources": rest.resources.as_kubernetes()},
        "podSpec": _placement(description),
        "service": {"spec": {"type": rest.service_type}},
    }


def _node_set(description: Description, group: NodeGroup) -> Object:
    """A NodeSet's values, all written out, since in chart 1.1 only the one named `slinky` has defaults."""
    limits = {"cpu": group.cpu or "2", "memory": group.memory or "4Gi", group.gpu_resource: group.gpus or None}
    shared = volumes.everywhere(description, names.HOME)
    ca_volumes, ca_mounts = credentials.ca_volumes(description) if group.ssh else ([], [])
    gres = gpus.gres(description, group)
    budget = description.upgrade.max_unavailable or names.MAX_UNAVAILABLE
    return {
        "enabled": True,
        "scalingMode": "StatefulSet",
        "replicas": group.count,
        "ordinalPadding": 0,
        "workloadDisruptionProtection": True,
        **({"taintKubeNodes": False} if description.version < (1, 2) else {"oversubscribeNode": group.share_node}),
        "slurmd": {
            "image": names.image(description, group.image or description.images.worker, "slurmd"),
            "resources": {"requests": limits, "limits": limits},
            "volumeMounts": [*(each.mount for each in shared), *ca_mounts],
        },
        "logfile": names.helper(description),
        "extraConfMap": {"Gres": gres, "Features": ",".join(group.features) or None, **group.conf},
        "partition": {"enabled": False},
        "ssh": {
            "enabled": bool(group.ssh),
            "extraSshdConfig": (group.ssh and login.directory_keys(description)) or None,
        },
        "updateStrategy": {
            "type": "RollingUpdate",
            "rollingUpdate": {"maxUnavailable": int(budget) if budget.isdigit() else budget},
        },
        "podSpec": {
            "nodeSelector": {"kubernetes.io/os": "linux", **group.node_selector},
            "affinity": group.affinity,
            "tolerations": tolerations(group.tolerations),
            "runtimeClassName": group.runtime_class,
            "priorityClassName": group.priority_class,
            "volumes": [*(each.volume for each in shared), *ca_volumes],
        },
    }


def _partition(partition: Partition) -> Object:
    conf = {"Default": "YES" if partition.default else "NO", "MaxTime": partition.max_time or "UNLIMITED"}
    return {"enabled": True, "nodesets": list(partition.nodes or ["ALL"]), "configMap": {**conf, **partition.conf}}


def stamps(description: Description) -> Object:
    """A digest of what each daemon reads at its start.

    The operator does not restart login pods for a changed root key, nor in 1.2 slurmctld for a changed script or
    extra file. It also reports no generation for these kinds, so the stamp is how a wait knows the new pods.
    """
    values = unstamped(description)
    common = {key: values.get(key) for key in ("imagePullPolicy", "imagePullSecrets", "priorityClass")}
    common["chart"] = str(description.version)  # Its label is in every pod template.

    def stamp(section: Mapping[str, Any], *more: object, apart: tuple[str, ...] = ()) -> Object:
        read = {key: value for key, value in section.items() if key not in ("replicas", "service", *apart)}
        digest = hashlib.sha256(json.dumps([common, read, *more], sort_keys=True).encode()).hexdigest()
        return {"metadata": {"annotations": {names.STAMP: f"r{digest[:12]}"}}}

    controller = values["controller"]
    reconfigures_live = description.operator_version < (1, 2) or controller.get("inplaceReconfigure")
    if reconfigures_live:
        found = {"controller": stamp(controller, apart=("extraConf", "extraConfMap"))}
    else:
        files = [values.get(key) for key in ("configFiles", "partitions", *SCRIPTS.values())]
        groups = sorted(enabled(values, "nodesets"))
        found = {"controller": stamp(controller, files, groups, values["accounting"]["enabled"])}
    found["restapi"] = stamp(values["restapi"])
    found["accounting"] = stamp(values["accounting"]) if values["accounting"]["enabled"] else {}
    found["loginsets"] = {
        key: stamp(entry, values["sssd"], description.identity.sudo_groups, description.identity.ca)
        for key, entry in enabled(values, "loginsets").items()
    }
    return pruned(found)
