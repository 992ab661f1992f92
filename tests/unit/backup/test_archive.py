"""Backups in a folder: what is written comes back, and no damage goes unnoticed."""

import errno
import io
import json
import os
import random
import shutil
import tarfile
from pathlib import Path

import pyrage
import pytest
import zstandard
from ansible_collections.slipway.slurm.plugins.module_utils._core.findings import Failure, blocker
from ansible_collections.slipway.slurm.plugins.module_utils._features.backup.archive import list_backups
from ansible_collections.slipway.slurm.plugins.module_utils._features.backup.encryption import MasterKey
from ansible_collections.slipway.slurm.plugins.module_utils._features.backup.format import CONTENTS, DATABASE, STATE
from ansible_collections.slipway.slurm.plugins.module_utils._features.backup.names import find
from ansible_collections.slipway.slurm.plugins.module_utils._features.backup.store import Folder
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.archives import FIRST, KEY, PARTS, read, write

PLAIN = MasterKey("none")
SAMPLE = Path(__file__).parent / "format-1"
SECOND = "20260102T000000Z-backup"


@pytest.fixture
def store(tmp_path):
    return Folder(str(tmp_path), "hpc")


@pytest.mark.parametrize(
    "lock", [KEY, PLAIN, MasterKey("passphrase", "größer als zwölf Zeichen")], ids=lambda each: each.kind
)
def test_what_is_written_comes_back_and_only_its_owner_can_read_it(store, tmp_path, lock):
    write(store, lock=lock)
    assert read(store, lock=lock) == PARTS
    assert {path.stat().st_mode & 0o077 for path in tmp_path.rglob("*")} == {0}


@settings(max_examples=25)
@given(st.lists(st.sampled_from([0, 1, 8191, 65536, 65537, 300_000]), max_size=5))
def test_any_chunks_come_back(tmp_path_factory, sizes):
    store, chunks = Folder(str(tmp_path_factory.mktemp("s")), "hpc"), list(map(random.Random(1).randbytes, sizes))
    write(store, parts={**PARTS, DATABASE: chunks})
    assert read(store)[DATABASE] == b"".join(chunks)


def test_age_and_zstd_alone_open_a_backup(store, tmp_path):
    write(store)
    folder, identity = tmp_path / "hpc" / FIRST, pyrage.x25519.Identity.from_str
    own = pyrage.decrypt((folder / "key.age").read_bytes(), [identity(KEY.secret)]).decode().strip()
    packed = pyrage.decrypt((folder / "database.sql.zst.age").read_bytes(), [identity(own)])
    assert zstandard.ZstdDecompressor().decompressobj().decompress(packed) == PARTS[DATABASE]


def test_any_key_of_a_key_file_opens_it(store):
    other = str(pyrage.x25519.Identity.generate())
    write(store, lock=MasterKey("key", f"\ufeff# created: today\r\n{other}\r\n\r\n{KEY.secret}\r\n"))
    assert read(store) == read(store, lock=MasterKey("key", other)) == PARTS


@pytest.mark.parametrize(
    "wrong", [MasterKey("key", str(pyrage.x25519.Identity.generate())), MasterKey("passphrase", "x"), PLAIN]
)
def test_a_wrong_key_is_named_as_that(store, wrong):
    write(store)
    with pytest.raises(Failure, match=r"\[backup-key-wrong\] slipway_backup.key"):
        read(store, lock=wrong)


@pytest.mark.parametrize("lock", [KEY, PLAIN], ids=lambda each: each.kind)
@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (lambda data: data[:-1], "bytes, and should have"),
        (lambda data: data[:70_000], "has 70000 bytes"),
        (lambda data: b"", "has 0 bytes"),
        (lambda data: data + b"\0", "bytes, and should have"),
        (lambda data: data[:99_000] + bytes([data[99_000] ^ 1]) + data[99_001:], "checksum"),
        (lambda data: b"x" + data[1:], "checksum"),
        (None, "lacks database.sql"),
    ],
)
def test_damage_is_found(store, tmp_path, lock, damage, said):
    write(store, lock=lock, parts={**PARTS, DATABASE: random.Random(1).randbytes(200_000)})
    (dump,) = tmp_path.glob("*/*/database*")
    if damage:
        dump.write_bytes(damage(dump.read_bytes()))
    else:
        dump.unlink()
    with pytest.raises(Failure, match=f"backup-damaged.*{said}"):
        read(store, lock=lock)


def test_a_part_of_another_backup_is_refused_even_with_its_checksum(store, tmp_path):
    write(store)
    other, folder = write(store, SECOND), tmp_path / "hpc"
    shutil.copy(folder / SECOND / "database.sql.zst.age", folder / FIRST)
    manifest = json.loads((folder / FIRST / "manifest.json").read_text())
    manifest["parts"][DATABASE] = vars(other.parts[DATABASE])
    (folder / FIRST / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(Failure, match="does not unpack"):
        read(store)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda text: text[:50], "damaged"),
        (lambda text: "[]", "damaged"),
        (lambda text: text.replace('"1.2.0"', "1"), "damaged"),
        (lambda text: text.replace("database.sql", "../other"), "damaged"),
        (lambda text: text.replace('"format": 2', '"format": 3'), "format 3"),
    ],
)
def test_a_manifest_that_cannot_be_read_is_explained(store, tmp_path, change, said):
    write(store)
    manifest = tmp_path / "hpc" / FIRST / "manifest.json"
    manifest.write_text(change(manifest.read_text()))
    with pytest.raises(Failure, match=f"backup-unreadable.*{said}"):
        read(store)


@pytest.mark.parametrize("lock", [KEY, PLAIN], ids=lambda each: each.kind)
def test_a_source_that_breaks_gives_its_own_error_and_no_backup(store, lock):
    def breaking():
        yield os.urandom(300_000)
        raise Failure(blocker("exec-interrupted", "Pod", "It broke.", "Run again."))

    write(store, lock=lock)
    with pytest.raises(Failure, match="exec-interrupted"):
        write(store, SECOND, lock, {**PARTS, DATABASE: breaking()})
    assert list_backups(store) == ([FIRST], [SECOND])
    assert find(store, "latest") == FIRST


@pytest.mark.parametrize("size", [10, 300_000])
def test_a_full_disk_leaves_the_earlier_backup_as_the_latest(store, tmp_path, size):
    write(store)
    (tmp_path / "hpc" / SECOND).mkdir()
    (tmp_path / "hpc" / SECOND / "database.sql.zst.age.partial").symlink_to("/dev/full")
    with pytest.raises(Failure, match=f"backup-no-space.*{os.strerror(errno.ENOSPC)}"):
        write(store, SECOND, parts={**PARTS, DATABASE: os.urandom(size)})
    assert read(store, find(store, "latest")) == PARTS


def test_a_store_that_returns_other_bytes_gets_no_manifest(tmp_path):
    class Forgetful(Folder):
        def read(self, backup, file):
            return (data[:-1] if "database" in file else data for data in super().read(backup, file))

    store = Forgetful(str(tmp_path), "hpc")
    with pytest.raises(Failure, match="backup-damaged"):
        write(store)
    assert list_backups(store)[0] == []


def test_latest_passes_over_what_a_restore_saved(store, tmp_path):
    saved = "20260103T000000Z-restore"
    for name in (FIRST, saved):
        write(store, name)
    (tmp_path / "hpc" / "notes").mkdir()
    assert (find(store, "latest"), find(store, saved), list_backups(store)[1]) == (FIRST, saved, [])
    for wanted in ("", "../hpc", "notes"):
        with pytest.raises(Failure, match=f"backup-not-found.*{saved}, {FIRST}"):
            find(store, wanted)


def test_the_sample_of_format_1_is_still_read():
    """It was made by `backup` on the sandbox. Never make it anew: it stands for the backups that users have."""
    store = Folder(str(SAMPLE), "sample")
    parts = read(store, find(store, "latest"), MasterKey("key", (SAMPLE / "sample.key").read_text()))
    contents = json.loads(parts[CONTENTS])
    assert "sample-auth-jwt" in [each["metadata"]["name"] for each in contents["keys"]]
    assert [each["metadata"]["name"] for each in contents["passwords"]] == ["sample-mariadb"]
    assert (contents["values"]["clusterName"], contents["description"]["version"]) == ("sample", "1.2.1")
    assert "'naïve'" in parts[DATABASE].decode().partition("INSERT INTO `sample_job_table`")[2]
    with tarfile.open(fileobj=io.BytesIO(parts[STATE])) as state:
        assert state.extractfile("./clustername").read().startswith(b"sample")
        assert state.getmember("./job_state").size > 0
