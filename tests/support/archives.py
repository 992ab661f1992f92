"""Small backups and tar files for tests."""

import io
import tarfile
from dataclasses import replace

import pyrage
from ansible_collections.slipway.slurm.plugins.module_utils._features.backup.archive import ArchiveWriter, open_archive
from ansible_collections.slipway.slurm.plugins.module_utils._features.backup.encryption import MasterKey
from ansible_collections.slipway.slurm.plugins.module_utils._features.backup.format import (
    CONTENTS,
    DATABASE,
    STATE,
    Manifest,
)

KEY = MasterKey("key", str(pyrage.x25519.Identity.generate()))
FIRST = "20260101T000000Z-backup"
PARTS = {CONTENTS: b"{}", DATABASE: b"INSERT INTO job VALUES ('private');\n" * 9000, STATE: b""}
FACTS = Manifest(
    name=FIRST,
    cluster="hpc",
    namespace="slurm",
    origin="claim-1",
    platform="slinky",
    version="1.2.0",
    cluster_name="hpc",
    slurm="25.11",
    slurm_tag="25.11",
    backend="mariadb",
    database_server="11.4.5-MariaDB",
    encryption="key",
    parts={},
)


def tar(files):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        for name, content in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return buffer.getvalue()


def write(store, name=FIRST, lock=KEY, parts=PARTS, **facts):
    draft = ArchiveWriter(store, name, lock, print)
    for part, content in parts.items():
        draft.add(part, [content] if isinstance(content, bytes) else content)
    return draft.finish(replace(FACTS, **facts))


def read(store, name=FIRST, lock=KEY):
    archive = open_archive(store, name, lock, print)
    return {part: archive.read(part) for part in archive.manifest.parts}
