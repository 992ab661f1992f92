"""The keys that the `slurm` chart reads. It has no schema of its own, and ignores any other key.

A map lists a section's keys; a type stands for a value of that type, whose inside is not looked at.
"""

from collections.abc import Iterator, Mapping
from typing import TypeAlias

from ..._core.version import Version

Shape: TypeAlias = "type | Mapping[str, Shape]"

ANY = "*"


def chart_keys(version: Version) -> Mapping[str, Shape]:
    def since_1_2(**keys: Shape) -> dict[str, Shape]:
        return keys if version >= (1, 2) else {}

    # As text only: the chart drops 0 and false, writes 2000000 as 2e+06, and garbles a numeric tag.
    texts: Shape = {ANY: str}
    image: Shape = {"repository": str, "tag": str, **since_1_2(digest=str)}
    resources: Shape = {"requests": dict, "limits": dict, "claims": list}
    container: Shape = {"image": image, "resources": resources, "volumeMounts": list, ANY: object}
    metadata: Shape = {"labels": texts, "annotations": texts}
    pod: Shape = {"nodeSelector": texts, "affinity": dict, "tolerations": list, "volumes": list, ANY: object}
    workload: dict[str, Shape] = {"metadata": metadata, "podSpec": pod}
    served: dict[str, Shape] = {**workload, "service": dict}
    conf: dict[str, Shape] = {"extraConf": str, "extraConfMap": texts}
    daemon: dict[str, Shape] = {**served, **conf, "external": bool, "externalConfig": dict}
    partition: dict[str, Shape] = {"enabled": bool, "config": str, "configMap": texts}
    key: Shape = {"create": bool, "annotations": texts, "secretRef": dict}
    login_set: Shape = {
        **served,
        "enabled": bool,
        "replicas": int,
        "strategy": dict,
        "login": container,
        "initconf": container,
        "rootSshAuthorizedKeys": str,
        "extraSshdConfig": str,
    }
    node_set: Shape = {
        **workload,
        **conf,
        "enabled": bool,
        "scalingMode": str,
        "replicas": int,
        "workloadDisruptionProtection": bool,
        "ordinalPadding": int,
        "slurmd": container,
        "logfile": container,
        "partition": partition,
        "ssh": {"enabled": bool, "extraSshdConfig": str},
        "updateStrategy": dict,
        **(since_1_2(pinToNode=bool, pruneSlurmNodeRecords=str, oversubscribeNode=bool) or {"taintKubeNodes": bool}),
    }
    return {
        **dict.fromkeys(("nameOverride", "fullnameOverride", "namespaceOverride", "clusterName"), str),
        **dict.fromkeys(("configFiles", "prologScripts", "epilogScripts"), texts),
        **dict.fromkeys(("prologSlurmctldScripts", "epilogSlurmctldScripts"), texts),
        **dict.fromkeys(("priorityClass", "jwksKeys", "vendor"), dict),
        "asciiArt": bool,
        "imagePullPolicy": str,
        "imagePullSecrets": list,
        "slurmKey": key,
        "jwtKey": key,
        "sssd": {"secretRef": dict, "conf": str},
        "controller": {
            **daemon,
            **dict.fromkeys(("slurmctld", "reconfigure", "logfile"), container),
            "persistence": {"enabled": bool, "existingClaim": str, "storageClassName": str, ANY: object},
            "metrics": dict,
            **since_1_2(inplaceReconfigure=bool),
        },
        "restapi": {**served, "replicas": int, "slurmrestd": container, **since_1_2(pdb=dict)},
        "accounting": {**daemon, "enabled": bool, "slurmdbd": container, "storageConfig": dict},
        "loginsets": {ANY: login_set},
        "nodesets": {ANY: node_set},
        "partitions": {ANY: {**partition, "nodesets": list}},
        **since_1_2(loginsetDefaults=login_set, nodesetDefaults=node_set, extraObjects=list),
    }


def unknown_keys(value: object, shape: Shape, path: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    """The paths of the keys in `value` that `shape` lacks."""
    if isinstance(shape, Mapping) and isinstance(value, Mapping):
        for key, child in value.items():
            inner = shape.get(key, shape.get(ANY))
            yield from [(*path, key)] if inner is None else unknown_keys(child, inner, (*path, key))
