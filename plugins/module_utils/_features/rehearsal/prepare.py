"""What a rehearsal starts from: a backup without its keys and passwords, and the descriptions before and after.

The copy is encrypted with the backup's own key or passphrase. The store is only read, and Kubernetes is never asked.
"""

import json
import os
import tempfile
from functools import partial
from pathlib import Path

from ..._clients.job_disk import is_thrown_away, thrown_away
from ..._config.description.cluster import DESCRIPTION, Description
from ..._config.description.reading import settings
from ..._core.credential_text import without_credentials
from ..._core.findings import Failure, Finding, Id, blocker
from ..._core.objects import Ref
from ..._core.plan import Action, Change, Impact, Plan
from ..._core.yaml_text import dump_documents
from ..._engine.gate import require_allowed
from ..backup import archive
from ..backup import format as form
from ..backup.destination import check_destination, master_key_of, store_of
from ..backup.encryption import MasterKey
from ..backup.names import find
from ..backup.store import BLOCK, Folder, store_failure

FORMAT = 1
FILE = "rehearsal.yml"
_EXTERNAL_SETTINGS = ("kubernetes", "backup", "charts", "hooks", "approved_plan", "output_dir", "accounts")
_EMPTY = json.dumps({"keys": [], "passwords": [], "values": {}, "description": {}}).encode()


def plan_rehearsal(
    description: Description, wanted: str, folder: Path, progress: archive.Progress
) -> tuple[Plan, str, str]:
    """The plan that copies the backup, the backup's name, and the text of FILE."""
    require_allowed(description, _review(description, folder) or check_destination(description, writing=False))
    store, master_key = store_of(description), master_key_of(description.backup)
    opened = archive.open_archive(store, find(store, wanted), master_key, progress)
    name = opened.manifest.name
    if not (before := opened.description()):
        reason = "The backup holds no description, so nothing says what the migration starts from."
        fix = "Run the adopt and create playbooks, and take another backup."
        raise Failure(blocker(Id.RECORD_MISSING, str(opened), reason, fix))
    sides = {"before": before, "after": DESCRIPTION.dump(description)}
    sides = {side: {k: v for k, v in each.items() if k not in _EXTERNAL_SETTINGS} for side, each in sides.items()}
    sides = without_credentials(sides)
    copies, plan = Folder(str(folder / "backups"), description.name), Plan()
    if master_key.kind not in (each.encryption for each in archive.manifests(copies, [name])):
        ref = Ref("slipway", "Backup", name, description.namespace)
        change = Change(Action.CREATE, ref, impact=Impact.NONE, detail=f"copies it to {copies}")
        plan = Plan((change,), calls=(partial(_copy, opened, copies, master_key, folder),))
    return plan, name, dump_documents([{"format": FORMAT, "backup": name, **sides}])


def _review(description: Description, folder: Path) -> list[Finding]:
    reason = "A rehearsal never asks the real cluster, so it cannot read this Secret."
    found = [
        blocker(Id.UNSUPPORTED_SETTING, given.path, reason, f"Give {given.path.removesuffix('_secret')} for this run.")
        for given in settings(description)
        if given.key.startswith("backup.") and given.key.endswith("_secret")
    ]
    if is_thrown_away(folder):
        found.append(thrown_away("slipway_output_dir", folder, "Or run this playbook on the sandbox's machine."))
    kept = description.backup.folder and Path(os.path.expanduser(description.backup.folder), description.name)  # noqa: PTH111
    if kept and (folder.resolve().is_relative_to(kept.resolve()) or kept.resolve().is_relative_to(folder.resolve())):
        reason = f"The rehearsal's folder {folder} overlaps the backups in {kept}."
        found.append(blocker(Id.INVALID_VALUE, "slipway_output_dir", reason, "Name another folder."))
    return found


def _copy(opened: archive.Archive, copies: Folder, master_key: MasterKey, folder: Path) -> None:
    for name in copies.files():
        archive.remove(copies, name)
    draft = archive.ArchiveWriter(copies, opened.manifest.name, master_key, opened.progress)
    try:
        draft.add(form.CONTENTS, [_EMPTY])
        for part in (each for each in (form.DATABASE, form.STATE) if each in opened.manifest.parts):
            with tempfile.TemporaryFile(dir=folder) as plain:
                opened.send(part, plain.write)
                plain.seek(0)
                draft.add(part, iter(partial(plain.read, BLOCK), b""))
        draft.finish(opened.manifest)
    except BaseException as error:
        draft.discard()
        if isinstance(error, OSError):
            raise store_failure(copies, error.strerror or str(error), "Name a folder with room for the dump.") from None
        raise
