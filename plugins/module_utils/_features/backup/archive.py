"""Writing, reading and checking backups in a store. A backup exists from the moment its manifest does."""

import hashlib
import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from itertools import islice

from ..._clients.pod_exec import Feed, Write
from ..._core.findings import Failure, Id, blocker
from ..._core.objects import Object
from ..._kubernetes.manifests import objects_in
from .encryption import DataKey, MasterKey, Unreadable
from .format import CONTENTS, KEY, MANIFEST, NAME, Manifest, StoredFile, abandoned, expired, file_name
from .store import Store

MAX_READ_BYTES = 64 * 2**20
Progress = Callable[[str], object]
_PROGRESS_BYTES = 256 * 1024 * 1024


class _ByteCounter:
    """Counts the bytes that pass through it."""

    def __init__(self, label: str = "", progress: Progress | None = None) -> None:
        self.size = 0
        self._label, self._progress = label, progress

    def add(self, data: bytes) -> bytes:
        before, self.size = self.size, self.size + len(data)
        if self._progress and before // _PROGRESS_BYTES != self.size // _PROGRESS_BYTES:
            self._progress(f"{self._label}: {self.size >> 20} MiB")
        return data


class _Digest(_ByteCounter):
    def __init__(self) -> None:
        super().__init__()
        self.sha256 = hashlib.sha256()

    def add(self, data: bytes) -> bytes:
        self.sha256.update(data)
        return super().add(data)


@dataclass(frozen=True)
class Archive:
    """An open backup."""

    store: Store
    manifest: Manifest
    data_key: DataKey = field(repr=False)
    progress: Progress

    def __str__(self) -> str:
        return f"{self.store}/{self.manifest.name}"

    def send(self, part: str, write: Write) -> None:
        """Streams a part to `write`. If it is damaged this raises, but perhaps only at the end."""
        expected, file = self.manifest.parts[part], file_name(part, self.manifest.encryption)
        stored, plain = _Digest(), _ByteCounter(f"Reading {part}", self.progress)
        chunks = map(stored.add, self.store.read(self.manifest.name, file))
        fault = ""

        def bounded(data: bytes) -> None:
            if plain.size + len(data) > expected.length:
                raise Unreadable("too long")
            write(plain.add(data))

        try:
            self.data_key.unpack(chunks, bounded)
        except Unreadable as error:
            fault = str(error)
        for _ in chunks:  # To the end, so that the size can tell a cut from other damage.
            pass
        if stored.size != expected.size:
            raise _damaged(self, f"{file} has {stored.size} bytes, and should have {expected.size}.")
        if stored.sha256.hexdigest() != expected.sha256:
            raise _damaged(self, f"{file} does not match its checksum.")
        if fault or plain.size != expected.length:
            raise _damaged(self, f"{file} does not unpack to what was stored ({fault or 'wrong length'}).")

    def feed(self, part: str) -> Feed:
        return partial(self.send, part)

    def read(self, part: str) -> bytes:
        if self.manifest.parts[part].length > MAX_READ_BYTES:
            raise _damaged(self, f"{part} is longer than the limit of {MAX_READ_BYTES // 2**20} MiB.")
        chunks: list[bytes] = []
        self.send(part, chunks.append)
        return b"".join(chunks)

    def secrets(self) -> tuple[list[Object], list[Object]]:
        """The Secrets that hold the cluster's keys, and those with its passwords."""
        try:
            contents = json.loads(self.read(CONTENTS))
            return objects_in(contents["keys"], CONTENTS), objects_in(contents["passwords"], CONTENTS)
        except (ValueError, KeyError, TypeError, RecursionError):
            raise _damaged(self, f"{CONTENTS} does not list the keys and passwords.") from None

    def description(self) -> Object:
        """The description that was last applied, or an empty one."""
        try:
            return dict(json.loads(self.read(CONTENTS))["description"])
        except (ValueError, KeyError, TypeError, RecursionError):
            raise _damaged(self, f"{CONTENTS} has no place for the description.") from None

    def verify(self) -> None:
        for part in self.manifest.parts:
            self.send(part, len)


class ArchiveWriter:
    """A backup being written. Unless `finish` succeeds, `discard` it."""

    def __init__(self, store: Store, name: str, master_key: MasterKey, progress: Progress) -> None:
        self._store, self._name, self._master_key, self._progress = store, name, master_key, progress
        self._data_key = DataKey() if master_key.kind == "none" else DataKey.new()
        self._parts: dict[str, StoredFile] = {}

    def add(self, part: str, chunks: Iterable[bytes]) -> None:
        stored, plain = _Digest(), _ByteCounter(f"Writing {part}", self._progress)
        with self._store.writing(self._name, file_name(part, self._master_key.kind)) as write:
            self._data_key.pack(map(plain.add, chunks), lambda data: write(stored.add(data)))
        self._parts[part] = StoredFile(stored.size, stored.sha256.hexdigest(), plain.size)

    def finish(self, details: Manifest) -> Manifest:
        """Reads everything back as a restore would, and only then writes the manifest."""
        manifest = replace(details, name=self._name, encryption=self._master_key.kind, parts=self._parts)
        if self._data_key.identity:
            self._put(KEY, self._master_key.encrypt(self._data_key))
        _opened(self._store, manifest, self._master_key, self._progress).verify()
        self._put(MANIFEST, manifest.encode())
        if read_manifest(self._store, self._name) != manifest:
            raise _damaged(f"{self._store}/{self._name}", "Its manifest changed on the way to the store.")
        return manifest

    def discard(self) -> None:
        with suppress(Failure):  # An error here would hide the first, and what is left has no manifest.
            remove(self._store, self._name)

    def _put(self, file: str, data: bytes) -> None:
        with self._store.writing(self._name, file) as write:
            write(data)


def list_backups(store: Store) -> tuple[list[str], list[str]]:
    """The backups, oldest first, and those that were begun and not finished. Whatever else is there is not ours."""
    files = {name: each for name, each in sorted(store.files().items()) if NAME.fullmatch(name)}
    return [name for name in files if MANIFEST in files[name]], [name for name in files if MANIFEST not in files[name]]


def prune(store: Store, newest: Manifest, keep: int | None, now: datetime) -> list[str]:
    """Removes expired and abandoned backups, and returns their names. One with an unreadable manifest stays."""
    finished, unfinished = list_backups(store)
    old = expired(manifests(store, finished), newest, keep) if keep else []
    names = [*old, *abandoned(unfinished, now)]
    for name in names:
        remove(store, name)
    return names


def remove(store: Store, name: str) -> None:
    """Removes a backup. The manifest goes first, so that one which is half removed does not count."""
    store.delete(name, MANIFEST)
    store.remove(name)


def manifests(store: Store, names: Iterable[str]) -> list[Manifest]:
    """The manifests of these backups, where they can be read."""
    found = []
    for name in names:
        with suppress(Failure):
            found.append(read_manifest(store, name))
    return found


def read_manifest(store: Store, name: str) -> Manifest:
    try:
        return replace(Manifest.decode(_small_file(store, name, MANIFEST)), name=name)
    except ValueError as error:
        fix = "Restore another backup, or use the release of slipway.slurm that wrote this one."
        raise Failure(blocker(Id.BACKUP_UNREADABLE, f"{store}/{name}", str(error), fix)) from None


def open_archive(store: Store, name: str, master_key: MasterKey, progress: Progress) -> Archive:
    return _opened(store, read_manifest(store, name), master_key, progress)


def _opened(store: Store, manifest: Manifest, master_key: MasterKey, progress: Progress) -> Archive:
    location, encrypted = f"{store}/{manifest.name}", manifest.encryption != "none"
    files = {*(file_name(part, manifest.encryption) for part in manifest.parts), *([KEY] if encrypted else [])}
    if lost := sorted(files - store.files().get(manifest.name, set())):
        raise _damaged(location, f"It lacks {', '.join(lost)}.")
    if not encrypted:
        return Archive(store, manifest, DataKey(), progress)
    path = f"slipway_backup.{manifest.encryption}"
    fix = f"Set {path} to the one that the backup was made with."
    if master_key.kind != manifest.encryption:
        raise Failure(blocker(Id.BACKUP_KEY_WRONG, path, f"{location} needs a {manifest.encryption}.", fix))
    try:
        return Archive(store, manifest, master_key.decrypt(_small_file(store, manifest.name, KEY)), progress)
    except Unreadable as error:
        if "work parameter" in str(error):  # age measures the machine, and refuses what would take it too long.
            reason = f"This machine is now too slow to try the passphrase on {location}."
            raise Failure(blocker(Id.BACKUP_UNREADABLE, path, reason, "Run again when it is less busy.")) from None
        reason = f"This {master_key.kind} does not open {location}, or its {KEY} is damaged ({error})."
        raise Failure(blocker(Id.BACKUP_KEY_WRONG, path, reason, fix)) from None


def _small_file(store: Store, name: str, file: str) -> bytes:
    return b"".join(islice(store.read(name, file), 2))


def _damaged(location: object, why: str) -> Failure:
    fix = "Use another copy of it, or another backup. If it was being written, check the store and run again."
    return Failure(blocker(Id.BACKUP_DAMAGED, str(location), f"The backup is damaged. {why}", fix))
