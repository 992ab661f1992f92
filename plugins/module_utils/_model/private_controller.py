"""The configuration and the pod of a slurmctld that starts no job, and that no user or worker can reach."""

from __future__ import annotations

import re
from collections.abc import Iterator
from copy import deepcopy

from .objects import Object

CONF = "slurm.conf"
_SETTINGS = {
    "SchedulerParameters": "sched_interval=-1,bf_interval=-1,requeue_delay=0",
    "MinJobAge": "0",
    # Fairshare would charge each running job for all the time since the backup.
    "PriorityType": "priority/basic",
}
_HOST = re.compile(r"^[ \t]*SlurmctldHost[ \t]*=[ \t]*([^\s(#]+).*$", re.IGNORECASE | re.MULTILINE)
_DROPPED = re.compile(rf"^[ \t]*(?:SlurmctldAddr|{'|'.join(_SETTINGS)})[ \t]*=.*$", re.IGNORECASE | re.MULTILINE)


def setting(conf: str, key: str) -> str:
    """The last value of a key that has a line to itself, or an empty one."""
    return ["", *re.findall(rf"^[ \t]*{key}[ \t]*=[ \t]*([^\s#]*)", conf, re.IGNORECASE | re.MULTILINE)][-1]


def host_name(conf: str) -> str:
    """The name without which slurmctld does not start, or an empty one."""
    found = _HOST.search(conf)
    return found[1].partition(".")[0] if found else ""


def private_conf(conf: str) -> str:
    """Without reconfig_on_restart, which would hand this file to the workers."""
    kept = re.sub(r"(?i)\breconfig_on_restart\b", "enable_configless", _DROPPED.sub("", _HOST.sub("", conf)))
    own = {"SlurmctldHost": f"{host_name(conf)}(127.0.0.1)", **_SETTINGS}
    return kept + "\n" + "".join(f"{key}={value}\n" for key, value in own.items())


def config_maps(spec: Object) -> Iterator[Object]:
    """Each place where a pod's volumes name a ConfigMap."""
    for volume in spec.get("volumes", ()):
        for source in (volume, *volume.get("projected", {}).get("sources", ())):
            if "configMap" in source:
                yield source["configMap"]


def private_pod(spec: Object, host: str, original: str, copy: str) -> Object:
    """The spec of slurmctld's pod, with the ConfigMap `copy` in the place of `original`."""
    private = {key: value for key, value in deepcopy(spec).items() if key not in ("subdomain", "readinessGates")}
    for source in config_maps(private):
        if source.get("name") == original:
            source["name"] = copy
    return {**private, "hostname": host}
