"""The store and the key that `slipway_backup` describes, and their checks."""

from collections.abc import Iterator

from ..._config.description.backup import Backup
from ..._config.description.cluster import Description
from ..._config.description.rules import conflict, missing
from ..._config.schema.scalars import HIDDEN
from ..._core.findings import Failure, Finding, Id, blocker, blockers, hazard
from .encryption import MasterKey, Unreadable
from .s3 import Bucket
from .store import Folder, Store

_SHORTEST_PASSPHRASE = 12


def store_of(description: Description) -> Store:
    backup = description.backup
    return Bucket(backup.s3, description.name) if backup.s3 else Folder(backup.folder or "", description.name)


def master_key_of(backup: Backup) -> MasterKey:
    if backup.key:
        return MasterKey("key", backup.key.value)
    # The same passphrase ends in a line end when it comes from a file, and not when it is typed.
    return MasterKey("passphrase", backup.passphrase.value.rstrip("\r\n")) if backup.passphrase else MasterKey("none")


def unencrypted(reason: str, fix: str) -> Finding:
    return hazard(Id.UNENCRYPTED_BACKUP, "slipway_backup.key", reason, fix)


def check_destination(description: Description, *, writing: bool = True) -> list[Finding]:
    """Checks the store and the key, once their Secrets have been read. It writes nothing, even with `writing`."""
    backup = description.backup
    findings = list(_review_store(backup))
    if writing and not blockers(findings):
        try:
            store_of(description).check()
        except Failure as failure:
            findings += failure.findings
    return [*findings, *_review_key(backup)]


def _review_store(backup: Backup) -> Iterator[Finding]:
    if backup.folder and backup.s3:
        yield conflict("slipway_backup", "Backups go to one place, and this has folder and s3.", "Keep one.")
    elif not backup.folder and not backup.s3:
        yield missing("slipway_backup", "There is no place for backups.", "Set folder or s3.")
    elif backup.s3 and bool(backup.s3.access_key_id) != bool(backup.s3.secret_access_key):
        fix = "Set both, or neither."
        yield missing("slipway_backup.s3", "A login needs access_key_id and secret_access_key.", fix)


def _review_key(backup: Backup) -> Iterator[Finding]:
    master_key = master_key_of(backup)
    if backup.key and backup.passphrase:
        yield conflict("slipway_backup", "A backup has a key or a passphrase, and this has both.", "Keep one.")
    elif master_key.secret == HIDDEN:
        reason = f"The Secret with the {master_key.kind} cannot be read."
        yield missing(f"slipway_backup.{master_key.kind}_secret", reason, f"Put it back, or set {master_key.kind}.")
    elif master_key.kind == "passphrase" and len(master_key.secret) < _SHORTEST_PASSPHRASE:
        reason = f"It has fewer than {_SHORTEST_PASSPHRASE} characters."
        yield blocker(Id.INVALID_VALUE, "slipway_backup.passphrase", reason, "Choose a longer one.")
    elif master_key.kind == "key":
        try:
            master_key.identities()
        except Unreadable:
            fix = "Give what age-keygen prints, with its line that starts AGE-SECRET-KEY-1. Or use passphrase."
            yield blocker(Id.INVALID_VALUE, "slipway_backup.key", "This is not a secret key of age.", fix)
