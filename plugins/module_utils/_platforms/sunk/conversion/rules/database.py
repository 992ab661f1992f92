"""Accounting consolidates on one database backend."""

from __future__ import annotations

from ....._core.findings import Id
from ..draft import Draft
from ..paths import is_empty
from .tables import CONNECTION

BACKEND = "accounting.database.backend"

_DATABASE = "accounting.database"
_SWITCHES = {"moco": "moco.enabled", "external": "accounting.externalDB.enabled"}
_CONNECTIONS = {"moco": "moco.mysqlCluster.auth", "external": "accounting.externalDB"}


def check_database(draft: Draft) -> None:
    """Refuse the databases that 8.x would leave behind."""
    bitnami = draft.old("mysql.enabled") is True
    if draft.old("moco.migration.enabled") is True or (bitnami and draft.old("moco.enabled") is True):
        draft.block(
            Id.MOCO_MIGRATION_UNFINISHED,
            "moco.migration.enabled" if draft.old("moco.migration.enabled") else "mysql.enabled",
            "The move from Bitnami MySQL to MOCO is not finished, and 8.x cannot finish it.",
            "While still on 7.x, check that MOCO holds the accounting data, then set moco.migration.enabled and"
            " mysql.enabled to false and deploy that.",
        )
    elif bitnami:
        draft.block(
            Id.BITNAMI_MYSQL,
            "mysql.enabled",
            "Accounting is kept in Bitnami MySQL. SUNK 8.x has neither that database nor a migration from it,"
            " so the upgrade would delete it.",
            "Move to MOCO while still on 7.x: deploy with moco.enabled and moco.migration.enabled true, check the"
            " data, then set moco.migration.enabled and mysql.enabled to false.",
        )
    if draft.old("accounting.external.enabled") is True:
        draft.block(
            Id.REMOTE_SLURMDBD,
            "accounting.external.enabled",
            "The cluster reports to a remote slurmdbd, and 8.x supports only an external database.",
            "While still on 7.x, give the cluster its own slurmdbd, on MOCO or accounting.externalDB; or stay on 7.x.",
        )


def convert_database(draft: Draft) -> None:
    backend = _backend(draft)
    for name, switch in _SWITCHES.items():
        if name == backend and draft.old(switch):
            draft.move(switch, BACKEND, value=backend)
        draft.remove(switch, f"{BACKEND} selects the database.")
        for field in CONNECTION.split():
            key = f"{_CONNECTIONS[name]}.{field}"
            if name == backend and draft.get(key, "") != "":
                draft.move(key, f"{_DATABASE}.{field}")
            draft.remove(key, "Empty." if name == backend else f"The backend is {backend}.")
    draft.add(BACKEND, backend, "Left empty, the backend would be cwdb.")
    _name_secret(draft)
    if backend == "external":
        _check_external(draft)


def _backend(draft: Draft) -> str:
    chosen = {name: switch for name, switch in _SWITCHES.items() if draft.old(switch)}
    if stated := draft.old(BACKEND):
        chosen.setdefault(str(stated), BACKEND)
    if len(chosen) > 1:
        draft.block(
            Id.SETTINGS_DISAGREE,
            BACKEND,
            f"{' and '.join(chosen.values())} select different databases, and 8.x takes one.",
            "Turn off the one that does not hold the accounting data.",
        )
    if not chosen:
        _report_unstated(draft)
    return next(iter(chosen), "moco")


def _report_unstated(draft: Draft) -> None:
    if draft.old("mysql.enabled") or draft.old("moco.migration.enabled") or draft.old("accounting.external.enabled"):
        return  # Already refused.
    if not draft.was_on("accounting.enabled", default=True):
        return  # There are no records to lose.
    tunes_bitnami = not is_empty(draft.old("mysql")) and draft.was_on("mysql.enabled", default=True)
    if tunes_bitnami or not draft.was_on("moco.enabled", default=True):
        draft.block(
            Id.DATABASE_UNKNOWN,
            "moco.enabled",
            "MOCO is not turned on and no external database is named, so accounting may be in Bitnami MySQL.",
            "Include the file that selects the database. If it is Bitnami MySQL, move to MOCO while still on 7.x.",
        )
    else:
        draft.warn(
            Id.DATABASE_ASSUMED,
            BACKEND,
            "The values do not say which database is in use, so MOCO was assumed.",
            f"Check that 'kubectl get mysqlclusters -n {draft.options.namespace}' lists one. If not, move to MOCO"
            " while still on 7.x.",
        )


def _name_secret(draft: Draft) -> None:
    toggle, secret = "accounting.useExistingSecret", f"{_DATABASE}.existingSecret"
    if draft.old(toggle) and not draft.get(secret):
        draft.block(
            Id.DATABASE_SECRET_UNNAMED,
            toggle,
            "An existing Secret holds the database password, but the values do not name it, and 8.x needs the name.",
            "Name it in moco.mysqlCluster.auth.existingSecret or accounting.externalDB.existingSecret.",
        )
    draft.remove(toggle, f"Naming a Secret in {secret} is enough.")


def _check_external(draft: Draft) -> None:
    for field in ("storageHost", "storageUser", "existingSecret"):
        if not draft.get(f"{_DATABASE}.{field}"):
            draft.block(
                Id.EXTERNAL_DATABASE_INCOMPLETE,
                f"accounting.externalDB.{field}",
                f"SUNK 8.x refuses an external database without {field}.",
                f"Set accounting.externalDB.{field}.",
            )
    draft.warn(
        Id.EXTERNAL_DATABASE_SECRET,
        f"{_DATABASE}.existingSecret",
        "SUNK 8.x reads an external database's password from the key db-password of this Secret.",
        "Check that the Secret has that key, and that the password holds no '#'.",
    )
