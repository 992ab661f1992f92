"""Pins the defaults that 8.x changes to their 7.x values, or reports them."""

from dataclasses import dataclass
from typing import Any

from ....._core.findings import Id
from ....._core.helm_scalars import spelled
from ..editor import ValuesEditor
from ..paths import ABSENT, lookup, split
from .images import PROTOCOL
from .login import has_user_pods


@dataclass(frozen=True)
class Pin:
    """A changed default. `was` is that of 7.x, and `becomes` says what 8.x does instead."""

    key: str
    was: Any
    becomes: str
    applies: bool = True


def pins(editor: ValuesEditor) -> tuple[Pin, ...]:
    options = editor.options
    scheduler_on = bool(editor.get("scheduler.enabled"))
    user_pods = has_user_pods(editor)
    timeout = _cleanup_timeout(editor)
    return (
        # The release note's table. The backend, pull Secrets, slurmrestd and affinity have rules of their own.
        Pin("controller.stateVolume.storageClassName", "shared-vast", "uses the cluster's default storage class"),
        Pin("scheduler.scope.type", "namespace", "schedules pods of the whole cluster", scheduler_on),
        Pin("slurmConfig.cgroupConfig.CgroupPlugin", "autodetect", "assumes cgroup v2"),
        Pin("compute.ssh.enabled", False, "runs SSH on compute nodes"),
        Pin("compute.pyxis.enabled", False, "turns Pyxis on"),
        Pin("cleanupCompleting.deleteInvalidNodes", True, "leaves invalid nodes in place"),
        Pin("cleanupCompleting.verbose", True, "logs less"),
        # Its prose.
        Pin("login.userPods.pod.resources.requests.cpu", "500m", "requests 4 CPUs for each user", user_pods),
        Pin("login.userPods.pod.resources.requests.memory", "300Mi", "requests 8Gi for each user", user_pods),
        Pin(
            "slurmConfig.SlurmctldParameters",
            "conmgr_max_connections=512,conmgr_threads=32,idle_on_node_suspend,node_reg_mem_percent=95",
            "limits the rate of RPCs",
        ),
        Pin("compute.lowProfileRequests", False, "lowers slurmd's requests", not scheduler_on),
        Pin("cleanupCompleting.intervalSeconds", 60, "cleans up every 300 seconds"),
        Pin(
            "cleanupCompleting.timeoutSeconds",
            timeout,
            "waits 2400 seconds, whatever UnkillableStepTimeout is",
            timeout != 2400,
        ),
        # Not in the note.
        Pin(
            "scheduler.config.scheduler.name",
            f"{options.namespace}-{options.release}-scheduler",
            f"calls it {options.release}-scheduler, and pods that use the old name stay Pending",
            scheduler_on,
        ),
    )


def _cleanup_timeout(editor: ValuesEditor) -> int:
    """The 7.x default timeout. The release note says twice KillWait, but that ended with 6.9.0."""
    unkillable = str(editor.get("slurmConfig.UnkillableStepTimeout"))
    return 2 * (int(unkillable) if unkillable.isdecimal() and len(unkillable) < 10 else 900) + 600


def pin_defaults(editor: ValuesEditor) -> None:
    for pin in pins(editor):
        if not pin.applies or _user_set(editor, pin):
            continue
        if editor.options.keep_behaviour or editor.has(pin.key):
            editor.add(pin.key, pin.was, f"As in 7.x; by default 8.x {pin.becomes}.")
        else:
            reason = f"By default 8.x {pin.becomes}."
            editor.warn(Id.DEFAULT_CHANGED, pin.key, reason, f"To keep 7.x's, set it to {spelled(pin.was)}.")


def _user_set(editor: ValuesEditor, pin: Pin) -> bool:
    *section, name = split(pin.key)
    if section[0] == "slurmConfig":  # Slurm ignores the case of a name.
        return name.lower() in map(str.lower, editor.get(tuple(section), {}))
    if any(not isinstance(editor.get(tuple(section[:depth]), {}), dict) for depth in range(1, len(section) + 1)):
        return True
    value = lookup(editor.tree, pin.key)
    # Null clears a default and is a setting like any other, but a switch that it left off would now come on.
    return value is not ABSENT and not (value is None and pin.was is False)


def keep_switches_off(editor: ValuesEditor) -> None:
    """Writes false for null switches: in 8.x null leaves them to the operator, which turns them on."""
    for key in ("nsscache.enabled", "cleanupCompleting.enabled"):
        if lookup(editor.tree, key) is None:
            editor.rewrite(key, False)


def share_pull_secrets(editor: ValuesEditor) -> None:
    """Copies the pull secrets. The top-level key stays, because in 8.0 compute pods still read it."""
    if editor.get("imagePullSecrets"):
        editor.copy("imagePullSecrets", "slurmCluster.spec.imagePullSecrets")
        reason = "These Secrets do not reach login pods."
        fix = "If the login image is private, add them to the login pods' ServiceAccount."
        editor.note(Id.LOGIN_PULL_SECRETS, "slurmCluster.spec.imagePullSecrets", reason, fix)


def report_changes(editor: ValuesEditor) -> None:
    """Reports the changes that no value can undo, or that are not worth undoing."""
    release = editor.options.release
    if lookup(editor.source, "compute.pyxis.enabled") is ABSENT:
        editor.warn(
            Id.PYXIS_DEFAULT_UNCLEAR,
            "compute.pyxis.enabled",
            "The sources disagree on Pyxis's 7.x default: the release note says off, and a deployment guide says on.",
            "If 'srun --container-image' works on your cluster, set this to true; otherwise to false.",
        )
    if editor.get("scheduler.enabled"):
        editor.warn(
            Id.LOW_PROFILE_FORCED,
            "compute.lowProfileRequests",
            "With the scheduler on, 8.x always gives slurmd low CPU and memory requests, so nodes pack differently.",
            "Check that other pods do not crowd onto the compute nodes.",
        )
    if editor.get("rest.enabled"):
        reason = f"The workload and Service {release}-rest become {release}-restd."
        editor.warn(Id.REST_RENAMED, "rest.enabled", reason, "Repoint every client, dashboard and script.")
    elif editor.old("rest") and not editor.has("rest.enabled"):
        reason = "slurmrestd has settings, but 8.x runs it only if this key is true."
        editor.warn(Id.REST_OFF, "rest.enabled", reason, "Set it to true if you use the REST API.")
    if editor.has("clusterName"):
        reason = "The 8.x reference does not list this key. It was kept, as records and saved state need the name."
        fix = "Confirm with the vendor that 8.x keeps your cluster's name."
        editor.warn(Id.CLUSTER_NAME, "clusterName", reason, fix)


def note_new_releases(editor: ValuesEditor) -> None:
    """Notes what each 8.x release up to the target changes for every cluster."""
    fix = "To change the protocol in a later step, set this key to the quoted text 25_05."
    editor.note(Id.SLURM_UPGRADED, PROTOCOL, "Slurm goes from 25.05 to 25.11, and the protocol with it.", fix)
    reason = "SUNKNodeDashboardURL and SUNKJobDashboardURL now point at CoreWeave's Grafana by default."
    editor.note(Id.DASHBOARD_LINKS, "slurmConfig", reason, 'Set them to your own dashboards, or to "" for no link.')
    if editor.options.minor >= 2:
        reason = "Since 8.2 a generated topology.yaml replaces topology.conf."
        reason += " Other defaults changed too, and are not pinned."
        fix = "Read the 8.2 release note, and upgrade the sunk chart before the slurm chart."
        editor.note(Id.TOPOLOGY_YAML, "compute.generateTopology", reason, fix)
    if editor.options.minor >= 3:
        reason = "Since 8.3 provisioning selects groups by POSIX name, not by display name."
        fix = "Check that the names here are the POSIX ones, or their Slurm users will be deleted."
        editor.note(Id.POSIX_GROUP_NAMES, "nsscache.groups", reason, fix)
