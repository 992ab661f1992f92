"""Converts the database settings, for which 8.x has one backend."""

from ....._core.findings import Id
from ..editor import ValuesEditor
from ..paths import is_empty
from .tables import CONNECTION

BACKEND = "accounting.database.backend"

_DATABASE = "accounting.database"
_SWITCHES = {"moco": "moco.enabled", "external": "accounting.externalDB.enabled"}
_CONNECTIONS = {"moco": "moco.mysqlCluster.auth", "external": "accounting.externalDB"}


def check_database(editor: ValuesEditor) -> None:
    """Refuses the databases that 8.x would leave behind."""
    bitnami = editor.old("mysql.enabled") is True
    if editor.old("moco.migration.enabled") is True or (bitnami and editor.old("moco.enabled") is True):
        editor.block(
            Id.MOCO_MIGRATION_UNFINISHED,
            "moco.migration.enabled" if editor.old("moco.migration.enabled") else "mysql.enabled",
            "The move from Bitnami MySQL to MOCO is not finished, and 8.x cannot finish it.",
            "While still on 7.x, check that MOCO holds the accounting data, then set moco.migration.enabled and"
            " mysql.enabled to false and deploy that.",
        )
    elif bitnami:
        editor.block(
            Id.BITNAMI_MYSQL,
            "mysql.enabled",
            "Accounting is kept in Bitnami MySQL. SUNK 8.x has neither that database nor a migration from it,"
            " so the upgrade would delete it.",
            "Move to MOCO while still on 7.x: deploy with moco.enabled and moco.migration.enabled true, check the"
            " data, then set moco.migration.enabled and mysql.enabled to false.",
        )
    if editor.old("accounting.external.enabled") is True:
        reason = "The cluster reports to a remote slurmdbd, and 8.x supports only an external database."
        fix = "While still on 7.x, give the cluster its own slurmdbd, on MOCO or accounting.externalDB; or stay on 7.x."
        editor.block(Id.REMOTE_SLURMDBD, "accounting.external.enabled", reason, fix)


def convert_database(editor: ValuesEditor) -> None:
    backend = _backend(editor)
    for name, switch in _SWITCHES.items():
        if name == backend and editor.old(switch):
            editor.move(switch, BACKEND, value=backend)
        editor.remove(switch, f"{BACKEND} selects the database.")
        for field in CONNECTION.split():
            key = f"{_CONNECTIONS[name]}.{field}"
            if name == backend and editor.get(key, "") != "":
                editor.move(key, f"{_DATABASE}.{field}")
            editor.remove(key, "Empty." if name == backend else f"The backend is {backend}.")
    editor.add(BACKEND, backend, "Left empty, the backend would be cwdb.")
    _name_secret(editor)
    if backend == "external":
        _check_external(editor)


def _backend(editor: ValuesEditor) -> str:
    chosen = {name: switch for name, switch in _SWITCHES.items() if editor.old(switch)}
    if stated := editor.old(BACKEND):
        chosen.setdefault(str(stated), BACKEND)
    if len(chosen) > 1:
        reason = f"{' and '.join(chosen.values())} select different databases, and 8.x takes one."
        editor.block(Id.SETTINGS_DISAGREE, BACKEND, reason, "Turn off the one that does not hold the accounting data.")
    if not chosen:
        _report_unstated(editor)
    return next(iter(chosen), "moco")


def _report_unstated(editor: ValuesEditor) -> None:
    if editor.old("mysql.enabled") or editor.old("moco.migration.enabled") or editor.old("accounting.external.enabled"):
        return  # Already refused.
    if not editor.was_on("accounting.enabled", default=True):
        return  # There are no records to lose.
    tunes_bitnami = not is_empty(editor.old("mysql")) and editor.was_on("mysql.enabled", default=True)
    if tunes_bitnami or not editor.was_on("moco.enabled", default=True):
        reason = "MOCO is not turned on and no external database is named, so accounting may be in Bitnami MySQL."
        fix = "Include the file that selects the database. If it is Bitnami MySQL, move to MOCO while still on 7.x."
        editor.block(Id.DATABASE_UNKNOWN, "moco.enabled", reason, fix)
    else:
        editor.warn(
            Id.DATABASE_ASSUMED,
            BACKEND,
            "The values do not say which database is in use, so MOCO was assumed.",
            f"Check that 'kubectl get mysqlclusters -n {editor.options.namespace}' lists one. If not, move to MOCO"
            " while still on 7.x.",
        )


def _name_secret(editor: ValuesEditor) -> None:
    toggle, secret = "accounting.useExistingSecret", f"{_DATABASE}.existingSecret"
    if editor.old(toggle) and not editor.get(secret):
        editor.block(
            Id.DATABASE_SECRET_UNNAMED,
            toggle,
            "An existing Secret holds the database password, but the values do not name it, and 8.x needs the name.",
            "Name it in moco.mysqlCluster.auth.existingSecret or accounting.externalDB.existingSecret.",
        )
    editor.remove(toggle, f"Naming a Secret in {secret} is enough.")


def _check_external(editor: ValuesEditor) -> None:
    for field in ("storageHost", "storageUser", "existingSecret"):
        if not editor.get(f"{_DATABASE}.{field}"):
            reason = f"SUNK 8.x refuses an external database without {field}."
            fix = f"Set accounting.externalDB.{field}."
            editor.block(Id.EXTERNAL_DATABASE_INCOMPLETE, f"accounting.externalDB.{field}", reason, fix)
    reason = "SUNK 8.x reads an external database's password from the key db-password of this Secret."
    fix = "Check that the Secret has that key, and that the password holds no '#'."
    editor.warn(Id.EXTERNAL_DATABASE_SECRET, f"{_DATABASE}.existingSecret", reason, fix)
