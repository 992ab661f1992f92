"""What the `slurm` chart does with no values. Helm records that with a release; Argo CD does not."""

from ..._core.objects import Object
from ..._core.version import Version
from . import names

_POD: Object = {
    "metadata": {},
    "podSpec": {
        "resources": {},
        "initContainers": [],
        "nodeSelector": {"kubernetes.io/os": "linux"},
        "affinity": {},
        "tolerations": [],
    },
}
_SET: Object = {**_POD, "podSpec": {**_POD["podSpec"], "volumes": []}, "replicas": 1}
_SERVED: Object = {**_POD, "service": {"metadata": {}, "spec": {}}}
_DAEMON: Object = {**_SERVED, "external": False, "extraConfMap": {}}
_HELPER: Object = {"image": {"repository": "docker.io/library/alpine", "tag": "latest"}, "resources": {}}


def chart_defaults(version: Version) -> Object:
    slurm, ubuntu = names.SLURM_AND_UBUNTU.get(version.series, max(names.SLURM_AND_UBUNTU.values()))

    def container(daemon: str, **more: object) -> Object:
        image = {"repository": f"{names.IMAGES}/{daemon}", "tag": f"{slurm}-ubuntu{ubuntu}"}
        return {"image": image, "resources": {}, **more}

    old = version < (1, 2)
    login_set = {
        **_SET,
        "enabled": not old,
        "strategy": {},
        "login": container("login", env=[], volumeMounts=[], securityContext={"privileged": False}),
        "initconf": _HELPER,
        "service": {"metadata": {}, "spec": {"type": "LoadBalancer"}},
    }
    node_set = {
        **_SET,
        "enabled": True,
        "scalingMode": "StatefulSet",
        "workloadDisruptionProtection": True,
        "ordinalPadding": 0,
        "slurmd": container("slurmd", args=[], env=[], volumeMounts=[]),
        "logfile": _HELPER,
        "extraConfMap": {},
        "partition": {"enabled": False, "configMap": {}},
        "ssh": {"enabled": False},
        "updateStrategy": {"type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": "25%"}},
    }
    if old:
        sets = {"loginsets": {"slinky": login_set}, "nodesets": {"slinky": {**node_set, "taintKubeNodes": False}}}
    else:
        since = {"pinToNode": False, "pruneSlurmNodeRecords": "Never", "oversubscribeNode": False}
        sets = {"loginsetDefaults": login_set, "nodesetDefaults": {**node_set, **since}}
    partition = {"Default": "YES", "MaxTime": "UNLIMITED", **({"State": "UP"} if old else {})}
    return {
        "imagePullPolicy": "IfNotPresent",
        "imagePullSecrets": [],
        "slurmKey": {"create": True},
        "jwtKey": {"create": True},
        "controller": {
            **_DAEMON,
            "slurmctld": container("slurmctld", args=[]),
            "reconfigure": container("slurmctld"),
            "logfile": _HELPER,
            "persistence": {
                "enabled": True,
                "accessModes": ["ReadWriteOnce"],
                "resources": {"requests": {"storage": "4Gi"}},
            },
        },
        "restapi": {**_SERVED, "replicas": 1, "slurmrestd": container("slurmrestd", env=[], args=[])},
        "accounting": {
            **_DAEMON,
            "enabled": False,
            "slurmdbd": container("slurmdbd", args=[]),
            "storageConfig": {
                "host": "mariadb",
                "port": 3306,
                "database": "slurm_acct_db",
                "username": "slurm",
                "passwordKeyRef": {"name": "mariadb-password", "key": "password"},
            },
        },
        "partitions": {"all": {"enabled": old, "nodesets": ["ALL"], "configMap": partition}},
        **sets,
    }
