"""The password of jobcomp/mysql, which only slurmctld's pod gets.

An Include would not do: every daemon and client that reads slurm.conf must be able to open it. From Slurm 25.11,
JobCompPassScript names a program that prints the password, and only slurmctld runs it.
"""

from collections.abc import Iterator

from ..._config.description.cluster import Description
from ..._core.objects import Object
from . import owned
from .interface import Part, Stage

SETTINGS = ("control_plane.job_comp_password", "control_plane.job_comp_password_secret")

_FOLDER = "/etc/slipway/job-comp"
_KEY, _PROGRAM = "password", "print-password"
# Slurm runs it with no PATH.
_SCRIPT = f"""#!/bin/sh
IFS= read -r password <{_FOLDER}/{_KEY}
printf 'TOKEN=%s\\n' "$password"
"""


def _wanted(description: Description) -> bool:
    plane = description.control_plane
    return bool(plane.job_comp_password or plane.job_comp_password_secret)


def _name(description: Description) -> str:
    return f"{description.name}-job-comp"


def conf(description: Description) -> dict[str, str]:
    return {"JobCompPassScript": f"{_FOLDER}/{_PROGRAM}"} if _wanted(description) else {}


def mounts(description: Description) -> list[Object]:
    return [{"name": "job-comp", "mountPath": _FOLDER, "readOnly": True}] if _wanted(description) else []


def volumes(description: Description) -> list[Object]:
    """The password's volume. Any user of that container may read it, as slurmctld's UID differs by platform."""
    theirs, name = description.control_plane.job_comp_password_secret, _name(description)
    item = {"key": (theirs and theirs.key) or _KEY, "path": _KEY}
    sources = [{"configMap": {"name": name}}, {"secret": {"name": theirs.name if theirs else name, "items": [item]}}]
    volume = {"name": "job-comp", "projected": {"defaultMode": 0o555, "sources": sources}}
    return [volume] if _wanted(description) else []


def stages(description: Description) -> Iterator[Stage]:
    plane, name = description.control_plane, _name(description)
    if _wanted(description):
        ours = None if plane.job_comp_password_secret else plane.job_comp_password
        secrets = [owned.secret(description, name, {_KEY: ours.value})] if ours else []
        script = owned.manifest(description, "v1", "ConfigMap", name, data={_PROGRAM: _SCRIPT})
        yield Stage(Part.BASE, secrets, [script])
