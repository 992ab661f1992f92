"""Changes that `create` refuses on every platform."""

from __future__ import annotations

from collections.abc import Iterator

from .._model.description.cluster import Description
from .._model.findings import Finding, blocker
from .._model.objects import Object, Ref
from .._model.quantity import amount
from .._model.tree import dig
from .interface import Desired, Installed, Live


def review(description: Description, desired: Desired, installed: Installed | None, live: Live) -> Iterator[Finding]:
    if installed and installed.version and installed.version != description.version:
        yield version_change("slipway_version", "The cluster", installed.version, description.version)
    if installed and installed.backend not in ("none", desired.backend):
        yield blocker(
            "database-backend-change",
            "slipway_database.backend",
            f"The accounting records are in the backend '{installed.backend}', and would not follow to"
            f" '{desired.backend}'.",
            f"Set it back to '{installed.backend}'. Moving the records is a migration, which create does not do.",
        )
    for stage in desired.stages:
        for obj in stage.objects:
            if obj["kind"] == "PersistentVolumeClaim" and (claim := live.get(Ref.of(obj))):
                yield from _claim_change(obj, claim)


def version_change(path: str, what: str, running: object, wanted: object) -> Finding:
    return blocker(
        "version-change",
        path,
        f"{what} runs {running}, and the description asks for {wanted}.",
        f"Run the upgrade playbook, or set it back to {running}. A version change restarts every daemon and may"
        " convert the database for good, so create does not make one.",
    )


def _claim_change(wanted: Object, claim: Object) -> Iterator[Finding]:
    path = str(Ref.of(claim))
    size, asked = (dig(each, "spec", "resources", "requests", "storage") for each in (claim, wanted))
    if amount(asked) < amount(size):
        reason = f"The claim has {size}, and cannot shrink to {asked}."
        yield blocker("volume-shrink", path, reason, f"Set its size to {size} or more.")
    storage_class, asked = (dig(each, "spec", "storageClassName") for each in (claim, wanted))
    if asked and asked != storage_class:
        reason = f"The claim has the class '{storage_class}', which cannot change to '{asked}'."
        yield blocker("immutable-setting", path, reason, f"Set its storage_class back to '{storage_class}'.")
