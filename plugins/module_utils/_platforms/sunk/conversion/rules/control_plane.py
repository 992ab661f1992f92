"""Converts the settings of single components, which 8.x has only for the control plane as a whole."""

from ....._core.findings import Id
from ..editor import ValuesEditor
from ..paths import each, is_empty, lookup
from .forms import affinity
from .rows import move
from .tables import CONTROL_PLANE

_SPEC = "slurmCluster.spec"
_PLACED = "controller accounting rest syncer scheduler"
_WITH_METADATA = "controller accounting rest syncer nsscache cleanupCompleting"
_SELECTOR = "global.nodeSelector.affinity"

# Where they disagree, the first key prevails.
_NOW_SHARED = {
    "labels": each(_WITH_METADATA, "labels"),
    "annotations": each(_WITH_METADATA, "annotations"),
    "priorityClassName": each(CONTROL_PLANE, "priorityClassName"),
    "tolerations": each(f"{CONTROL_PLANE} secretJob", "tolerations"),
    "affinity": (*each(_PLACED, "nodeSelector.affinity"), *each(CONTROL_PLANE, "affinity")),
}


def check_switches(editor: ValuesEditor) -> None:
    for key in each("controlPlane controller", "enabled"):
        if not editor.was_on(key, default=True):
            reason = "This release runs no controller, but 8.x always starts one, which would make a second cluster."
            fix = "Move this release's compute.nodes into the release that runs the controller, and convert that."
            editor.block(Id.CONTROL_PLANE_DISABLED, key, reason, fix)
    for key, what in (("syncer.enabled", "the syncer"), ("accounting.enabled", "slurmdbd and a database")):
        if not editor.was_on(key, default=True):
            editor.warn(Id.ALWAYS_ON, key, f"It was off, but 8.x always runs {what}.", "Leave room for the new pods.")


def convert_placement(editor: ValuesEditor) -> None:
    """Converts affinities. It runs after login pods have got their own, which the global one must not replace."""
    selector = editor.get(_SELECTOR)
    if not is_empty(selector):
        to_login = editor.options.keep_behaviour and not editor.has("login.common.pod.affinity")
        targets = [f"{_SPEC}.affinity", *(["login.common.pod.affinity"] if to_login else [])]
        move(_SELECTOR, *targets, convert=affinity).apply(editor)
    elif selector is not None and selector != []:
        editor.remove(_SELECTOR, "An empty map leaves the chart's default in force.")
    for key in (_SELECTOR, "global.nodeSelector"):
        if lookup(editor.tree, key) in (None, []):
            # Null, since Helm would merge an empty map with the chart's default.
            editor.move(key, f"{_SPEC}.affinity", value=None)
    if lookup(editor.tree, "global.nodeSelector") == {}:
        editor.remove("global.nodeSelector", "Empty.")
    if not editor.has(f"{_SPEC}.affinity"):
        editor.note(
            Id.DEFAULT_AFFINITY,
            f"{_SPEC}.affinity",
            "The control plane needs nodes labelled node.coreweave.cloud/class=cpu. Login pods do not inherit that.",
            "If your nodes lack the label, set this key. Use login.common.pod.affinity for login pods.",
        )


def apply_to_control_plane(editor: ValuesEditor) -> None:
    for field, keys in _NOW_SHARED.items():
        for key in keys:
            if editor.get(key) == "":
                editor.remove(key, "Empty.")
        used = [key for key in keys if not is_empty(editor.get(key))]
        for key in keys:
            move(key, f"{_SPEC}.{field}", convert=affinity if field == "affinity" else None).apply(editor)
        if used:
            reason = f"What {', '.join(used)} said now applies to every control-plane component."
            editor.warn(Id.NOW_CLUSTER_WIDE, f"{_SPEC}.{field}", reason, "Check that it suits them all.")
