"""The configuration and the pod of a slurmctld that starts no job, and that no user or worker can reach."""

import re
from collections.abc import Iterator
from copy import deepcopy

from ..._core.objects import Object

CONF = "slurm.conf"
_SETTINGS = {
    "SchedulerParameters": "sched_interval=-1,bf_interval=-1,requeue_delay=0",
    "MinJobAge": "0",
    # Fairshare would charge each running job for all the time since the backup.
    "PriorityType": "priority/basic",
    # That time must end no job either, and workers that do not answer must stay up.
    "OverTimeLimit": "UNLIMITED",
    "ResvOverRun": "UNLIMITED",
    "InactiveLimit": "0",
    "SlurmdTimeout": "0",
}


def _settings(key: str) -> re.Pattern[str]:
    """Matches what comes before the key in its line, and its value."""
    return re.compile(rf"^([^#\n]*?)(?<!\S){key}[ \t]*=[ \t]*([^\s#]*)", re.IGNORECASE | re.MULTILINE)


def setting(conf: str, key: str) -> str:
    """The key's last value, or an empty one."""
    return ["", *(found[2] for found in _settings(key).finditer(conf))][-1]


def host_name(conf: str) -> str:
    """SlurmctldHost's name, without which slurmctld does not start, or an empty one."""
    found = _settings("SlurmctldHost").search(conf)
    return re.split(r"[.(]", found[2])[0] if found else ""


def private_conf(conf: str) -> str:
    """The private slurm.conf. It has no reconfig_on_restart, which would hand it to the workers."""
    kept = _settings("(?:SlurmctldHost|SlurmctldAddr|OverTimeLimit)").sub(r"\1", conf)  # A partition may have the last.
    kept = re.sub(r"(?i)\breconfig_on_restart\b", "enable_configless", kept)
    own = {"SlurmctldHost": f"{host_name(conf)}(127.0.0.1)", **_SETTINGS}
    if "limits" in (enforced := setting(conf, "AccountingStorageEnforce")).lower():
        own["AccountingStorageEnforce"] = f"{enforced},safe"  # With this, no limit ends a job that runs.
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
