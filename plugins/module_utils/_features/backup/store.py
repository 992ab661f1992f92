"""Where one cluster's backups are kept: each a folder of files. This is the interface, and the one on a disk."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Protocol

from ..._clients.job_disk import is_thrown_away, thrown_away
from ..._clients.pod_exec import Write
from ..._core.findings import Failure, Id, blocker

BLOCK = 1024 * 1024


class Store(Protocol):
    def check(self) -> None:
        """Raises if backups could not be kept here. It writes nothing."""

    def files(self) -> dict[str, set[str]]:
        """Each folder's files."""

    def writing(self, backup: str, file: str) -> AbstractContextManager[Write]:
        """Writes a file, which exists, whole and durable, only once the block has ended without an exception."""

    def read(self, backup: str, file: str) -> Iterator[bytes]: ...

    def delete(self, backup: str, file: str) -> None: ...

    def remove(self, backup: str) -> None: ...


def no_space(store: object, detail: str) -> Failure:
    reason = f"There is no room for the backup: {detail}. The earlier backups are untouched."
    return Failure(blocker(Id.BACKUP_NO_SPACE, str(store), reason, "Free some space or add some, then run again."))


def store_failure(store: object, detail: str, fix: str) -> Failure:
    return Failure(blocker(Id.BACKUP_STORE_FAILED, str(store), f"The backups' place cannot be used: {detail}.", fix))


class Folder:
    def __init__(self, folder: str, cluster: str) -> None:
        self._root = Path(os.path.expanduser(folder), cluster)  # noqa: PTH111 Path's raises for an unknown ~user.

    def __str__(self) -> str:
        return str(self._root)

    def check(self) -> None:
        if is_thrown_away(self._root):
            raise Failure(thrown_away("slipway_backup.folder", self._root, "Or keep backups in s3."))
        with self._explained():
            nearest = next(each for each in (self._root, *self._root.parents) if each.exists())
        if not (self._root.is_absolute() and nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
            raise store_failure(self, f"{nearest} is no folder that this user can write", "Name another folder.")

    def files(self) -> dict[str, set[str]]:
        with self._explained():
            folders = [each for each in self._root.iterdir() if each.is_dir()] if self._root.exists() else []
            return {folder.name: {file.name for file in folder.iterdir()} for folder in folders}

    @contextmanager
    def writing(self, backup: str, file: str) -> Iterator[Write]:
        folder = self._root / backup
        partial = folder / f"{file}.partial"
        with self._explained():
            self._root.mkdir(mode=0o700, parents=True, exist_ok=True)
            folder.mkdir(mode=0o700, exist_ok=True)
            with os.fdopen(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as stream:
                yield stream.write
                stream.flush()
                os.fsync(stream.fileno())
            partial.rename(folder / file)
            for each in (folder, self._root):
                _sync(each)

    def read(self, backup: str, file: str) -> Iterator[bytes]:
        with self._explained(), (self._root / backup / file).open("rb") as stream:
            while data := stream.read(BLOCK):
                yield data

    def delete(self, backup: str, file: str) -> None:
        with self._explained():
            (self._root / backup / file).unlink(missing_ok=True)

    def remove(self, backup: str) -> None:
        with self._explained(), suppress(FileNotFoundError):
            shutil.rmtree(self._root / backup)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise no_space(self, str(error.strerror)) from None
            raise store_failure(self, str(error), "Check the folder, its permissions and its disk.") from None


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
