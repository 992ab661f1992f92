"""Settings of single components, which 8.x has only for the control plane as a whole."""

from __future__ import annotations

from ....._core.findings import Id
from ..draft import Draft
from ..paths import each, is_empty, lookup
from .forms import affinity
from .rows import move
from .tables import CONTROL_PLANE

_SPEC = "slurmCluster.spec"
_PLACED = "controller accounting rest syncer scheduler"
_WITH_METADATA = "controller accounting rest syncer nsscache cleanupCompleting"
_SELECTOR = "global.nodeSelector.affinity"

# Where they disagree, the first key prevails.
_WIDENED = {
    "labels": each(_WITH_METADATA, "labels"),
    "annotations": each(_WITH_METADATA, "annotations"),
    "priorityClassName": each(CONTROL_PLANE, "priorityClassName"),
    "tolerations": each(f"{CONTROL_PLANE} secretJob", "tolerations"),
    "affinity": (*each(_PLACED, "nodeSelector.affinity"), *each(CONTROL_PLANE, "affinity")),
}


def check_switches(draft: Draft) -> None:
    for key in each("controlPlane controller", "enabled"):
        if not draft.was_on(key, default=True):
            draft.block(
                Id.CONTROL_PLANE_DISABLED,
                key,
                "This release runs no controller, but 8.x always starts one, which would make a second cluster.",
                "Move this release's compute.nodes into the release that runs the controller, and convert that.",
            )
    for key, what in (("syncer.enabled", "the syncer"), ("accounting.enabled", "slurmdbd and a database")):
        if not draft.was_on(key, default=True):
            draft.warn(Id.ALWAYS_ON, key, f"It was off, but 8.x always runs {what}.", "Leave room for the new pods.")


def convert_placement(draft: Draft) -> None:
    """Runs after the login pods have got their own affinity, which the global one must not replace."""
    selector = draft.get(_SELECTOR)
    if not is_empty(selector):
        to_login = draft.options.keep_behaviour and not draft.has("login.common.pod.affinity")
        targets = [f"{_SPEC}.affinity", *(["login.common.pod.affinity"] if to_login else [])]
        move(_SELECTOR, *targets, convert=affinity).apply(draft)
    elif selector is not None and selector != []:
        draft.remove(_SELECTOR, "An empty map leaves the chart's default in force.")
    for key in (_SELECTOR, "global.nodeSelector"):
        if lookup(draft.tree, key) in (None, []):
            # Null, since Helm would merge an empty map with the chart's default.
            draft.move(key, f"{_SPEC}.affinity", value=None)
    if lookup(draft.tree, "global.nodeSelector") == {}:
        draft.remove("global.nodeSelector", "Empty.")
    if not draft.has(f"{_SPEC}.affinity"):
        draft.note(
            Id.DEFAULT_AFFINITY,
            f"{_SPEC}.affinity",
            "The control plane needs nodes labelled node.coreweave.cloud/class=cpu. Login pods do not inherit that.",
            "If your nodes lack the label, set this key. Use login.common.pod.affinity for login pods.",
        )


def widen(draft: Draft) -> None:
    for field, keys in _WIDENED.items():
        for key in keys:
            if draft.get(key) == "":
                draft.remove(key, "Empty.")
        used = [key for key in keys if not is_empty(draft.get(key))]
        for key in keys:
            move(key, f"{_SPEC}.{field}", convert=affinity if field == "affinity" else None).apply(draft)
        if used:
            draft.warn(
                Id.NOW_CLUSTER_WIDE,
                f"{_SPEC}.{field}",
                f"What {', '.join(used)} said now applies to every control-plane component.",
                "Check that it suits them all.",
            )
