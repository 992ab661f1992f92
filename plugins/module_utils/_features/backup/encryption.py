"""Zstandard and age, on streams. Each backup has an age key of its own, encrypted with the user's key."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from ..._clients.pod_exec import Write

LEVEL = 3


class Unreadable(Exception):
    """The data is damaged, or the key is wrong."""


@dataclass(frozen=True)
class MasterKey:
    """The user's key or passphrase. `kind` is `key`, `passphrase` or `none`."""

    kind: str
    secret: str = field(default="", repr=False)

    def identities(self) -> list[Any]:
        """The keys in a file from age-keygen. Raises Unreadable unless it has some, and nothing else."""
        import pyrage

        lines = [line.strip() for line in self.secret.removeprefix("\ufeff").splitlines()]
        try:
            found = [pyrage.x25519.Identity.from_str(line) for line in lines if line and not line.startswith("#")]
        except pyrage.IdentityError:
            found = []
        if not found:
            raise Unreadable
        return found

    def encrypt(self, data_key: DataKey) -> bytes:
        import pyrage

        text = f"{data_key.identity}\n".encode()
        if self.kind == "passphrase":
            return bytes(pyrage.passphrase.encrypt(text, self.secret))
        return bytes(pyrage.encrypt(text, [each.to_public() for each in self.identities()]))

    def decrypt(self, encrypted: bytes) -> DataKey:
        import pyrage

        try:
            if self.kind == "passphrase":
                text = pyrage.passphrase.decrypt(encrypted, self.secret)
            else:
                text = pyrage.decrypt(encrypted, self.identities())
        except pyrage.DecryptError as error:
            raise Unreadable(str(error)) from None
        return DataKey(MasterKey("key", text.decode(errors="replace")).identities()[0])


@dataclass(frozen=True)
class DataKey:
    """The key of one backup's files. With no identity, it only compresses."""

    identity: Any = field(default=None, repr=False)

    @classmethod
    def new(cls) -> DataKey:
        import pyrage

        return cls(pyrage.x25519.Identity.generate())

    def pack(self, chunks: Iterable[bytes], write: Write) -> None:
        import pyrage

        if self.identity:
            _FileAdapter(_compressed(chunks), write).run(pyrage.encrypt_io, self.identity.to_public())
        else:
            for data in _compressed(chunks):
                write(data)

    def unpack(self, chunks: Iterable[bytes], write: Write) -> None:
        """Decrypts and expands. Without encryption a cut goes unnoticed, so the caller compares the length."""
        import pyrage
        import zstandard

        sink: Any = _FileAdapter(iter(()), write)
        expand = zstandard.ZstdDecompressor().stream_writer(sink, closefd=False).write
        try:
            if self.identity:
                _FileAdapter(iter(chunks), expand).run(pyrage.decrypt_io, self.identity)
            else:
                for data in chunks:
                    expand(data)
        except (pyrage.DecryptError, zstandard.ZstdError, _StreamError) as error:
            raise Unreadable(str(error)) from None


def _compressed(chunks: Iterable[bytes]) -> Iterator[bytes]:
    import zstandard

    compressor = zstandard.ZstdCompressor(level=LEVEL, write_checksum=True).compressobj()
    for data in chunks:
        yield compressor.compress(data)
    yield compressor.flush()


class _StreamError(Exception):
    """age found a fault in the middle of a stream, which its binding reports as an OSError of its own."""


class _FileAdapter:
    """A source and a sink as the file that pyrage wants. It would turn their exceptions into text, or drop them."""

    def __init__(self, chunks: Iterator[bytes], write: Write) -> None:
        self._chunks, self._write = chunks, write
        self._pending = memoryview(b"")
        self._raised: BaseException | None = None

    def run(self, function: Callable[..., object], key: object) -> None:
        try:
            function(self, self, [key])
        except OSError as error:
            raise self._raised or _StreamError(str(error)) from None
        except Exception as error:
            raise self._raised or error from None
        if self._raised:
            raise self._raised

    def read(self, size: int) -> bytes:
        if not self._pending:
            self._pending = memoryview(self._guarded(lambda: next(filter(None, self._chunks), b"")))
        data, self._pending = self._pending[:size], self._pending[size:]
        return bytes(data)

    def write(self, data: bytes) -> int:
        self._guarded(lambda: self._write(data))
        return len(data)

    def flush(self) -> None:
        """Nothing is buffered here."""

    def _guarded(self, call: Callable[[], Any]) -> Any:
        if self._raised:
            raise self._raised
        try:
            return call()
        except BaseException as error:
            self._raised = error
            raise
