"""Files for libraries and programs that take a secret only by path."""

import os
import sys
import tempfile
from contextlib import ExitStack
from typing import IO


def _nameless() -> IO[bytes]:
    """A file with no name: in memory, except with a Python built for an old C library, as conda's are."""
    return os.fdopen(os.memfd_create("slipway"), "wb") if hasattr(os, "memfd_create") else tempfile.TemporaryFile()


class SecretFiles:
    """Temporary files. On Linux they have no name, so that even a killed run leaves none behind."""

    def __init__(self) -> None:
        self.descriptors: list[int] = []
        self._open = ExitStack()

    def add(self, content: bytes) -> str:
        """The path of a new file. A child process can read it if it is passed `descriptors`."""
        if sys.platform == "linux":
            file = self._open.enter_context(_nameless())
            self.descriptors.append(file.fileno())
            path = f"/proc/self/fd/{file.fileno()}"
        else:
            file = self._open.enter_context(tempfile.NamedTemporaryFile(prefix="slipway-"))  # noqa: SIM115
            path = file.name
        file.write(content)
        file.flush()
        return path

    def close(self) -> None:
        self.descriptors.clear()
        self._open.close()
