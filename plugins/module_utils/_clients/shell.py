"""Bash scripts in one container, with proof that their output arrived to its last byte."""

from __future__ import annotations

import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass

from .._core.findings import Failure, Id, blocker
from .kube.api import Kube
from .kube.exec import tail_lost
from .kube.stream import Ended, Stream

Write = Callable[[bytes], object]
Feed = Callable[[Write], object]
"""Hands a whole input, piece by piece, to the function that it is given."""


class ScriptError(Failure):
    def __init__(self, subject: str, said: str) -> None:
        fix = "Correct what that names, then run again."
        super().__init__(blocker(Id.COMMAND_FAILED, subject, f"A command in it failed: {said}.", fix))
        self.said = said


@dataclass(frozen=True)
class Shell:
    kube: Kube
    namespace: str
    pod: str
    container: str
    patience: float

    def __str__(self) -> str:
        return f"Pod {self.namespace}/{self.pod}"

    def run(
        self, script: str, *arguments: str, secret: bytes = b"", stdin: bytes = b"", feed: Feed | None = None
    ) -> Iterator[bytes]:
        """The output. Only an iterator that ends without raising has given all of it, from a script that succeeded.

        Arguments show in the audit log. `secret` does not: it is one line, which the script finds in `$secret`.
        The input is `stdin`, which has no end, or what `feed` gives; until that has ended the script must write little.
        """
        # A runtime can drop the tail of the output and still report success, so the script signs off.
        mark = secrets.token_hex(16).encode()
        wrapped = f"set -euo pipefail\nIFS= read -r secret\n({script}\n)\nprintf {mark.decode()}"
        with closing(self._start(["bash", "-c", wrapped, "bash", *arguments])) as stream:
            with suppress(Ended):
                stream.write(secret + b"\n" + stdin)
                if feed:
                    feed(stream.write)
                    stream.end_input()
            tail = b""
            for data in stream.output():
                tail += data
                if len(tail) > len(mark):
                    yield tail[: -len(mark)]
                    tail = tail[-len(mark) :]
            if code := stream.exit_code():
                said = " ".join(stream.errors.decode(errors="replace").split())[-600:].rstrip(".")
                raise ScriptError(str(self), said or f"exit code {code}")
        if tail != mark:
            raise tail_lost(str(self))

    def text(self, script: str, *arguments: str, feed: Feed | None = None) -> str:
        return b"".join(self.run(script, *arguments, feed=feed)).decode(errors="replace")

    def _start(self, argv: Sequence[str]) -> Stream:
        socket = self.kube.exec_socket(self.namespace, self.pod, self.container, argv)
        return Stream(socket, str(self), self.patience)
