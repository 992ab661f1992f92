"""Converts `slurmConfig` and the other values whose form changes in place."""

from ....._core.findings import Id
from ..editor import ValuesEditor
from ..paths import lookup, matches
from .images import PROTOCOL
from .tables import NOW_LISTS

_CONTAINER = "slurmConfig.JobContainerType"


def wrap_scalars(editor: ValuesEditor) -> None:
    for key in NOW_LISTS:
        value = editor.get(key)
        if isinstance(value, dict):
            editor.refuse(Id.WRONG_TYPE, key, "It must name one or more ConfigMaps.", "Give a name or a list of names.")
        elif value in (None, ""):
            editor.remove(key, "Empty.")
        elif not isinstance(value, list):
            editor.rewrite(key, [str(value)])


def convert_slurm_conf(editor: ValuesEditor) -> None:
    _drop_job_container(editor)
    for path in (*matches(editor.tree, "slurmConfig.*"), *matches(editor.tree, "slurmConfig.cgroupConfig.*")):
        value = lookup(editor.tree, path)
        if value is None and path[-1] != "namespaceConfig":
            # Null deleted the chart's default. It cannot reach the operator's, which only "" drops.
            editor.rewrite(path, "")
        elif isinstance(value, bool):
            editor.rewrite(path, "yes" if value else "no")


def _drop_job_container(editor: ValuesEditor) -> None:
    paths = [path for path in matches(editor.tree, "slurmConfig.*") if path[-1].lower() == "jobcontainertype"]
    private = any("tmpfs" in str(editor.get(path)) for path in paths)
    for path in paths:
        editor.remove(path, "slurmd cannot load this plugin on 8.x.")
    if editor.options.minor == 0:
        obstacle = "SUNK 8.0 has no replacement"
    elif editor.get(PROTOCOL) == "25_05":
        obstacle = "the replacement is off with protocolVersion 25_05"
    elif "nohold" in str(editor.get("slurmConfig.PrologFlags")).lower():
        obstacle = "the replacement is off while PrologFlags has NoHold"
    else:
        reason = "Since 8.1 each job has a private /tmp and /dev/shm, and sees only its own processes."
        fix = "To turn that off, set slurmConfig.namespaceConfig.enabled to false."
        editor.note(Id.JOB_NAMESPACES, "slurmConfig.namespaceConfig", reason, fix)
        return
    reason = f"lose their private /tmp and /dev/shm: JobContainerType must go, and {obstacle}."
    fix = "If jobs rely on them, go to 8.1 or later, with protocol 25_11 and without NoHold."
    if private:
        editor.warn(Id.PRIVATE_TMP_LOST, _CONTAINER, f"Jobs {reason}", fix)
    elif not paths:
        editor.note(Id.PRIVATE_TMP_LOST, _CONTAINER, f"Coming from 7.6, jobs {reason}", fix)
