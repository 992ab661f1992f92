"""Commands in a container, with a check that their output arrived to its last byte."""

from __future__ import annotations

import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace

from .._core.findings import Failure, Id, blocker
from .._core.objects import Object
from .._core.tree import dig
from .._core.users import User
from .kube.api import Kube
from .kube.stream import ExecInterrupted, InputClosed

Write = Callable[[bytes], object]
Feed = Callable[[Write], object]
"""Hands a whole input, piece by piece, to the function that it is given."""

SECONDS = 45
MAX_OUTPUT_BYTES = 128 * 2**20
_KILLED_BY_TIMEOUT = (124, 137)


def last_words(text: str) -> str:
    """The end of a command's output, on one line."""
    return " ".join(text.split())[-600:].rstrip(".")


@dataclass(frozen=True)
class Completed:
    """A command that has ended, well or not."""

    code: int
    stdout: bytes = field(repr=False)
    stderr: bytes = field(repr=False)

    @property
    def output(self) -> str:
        return self.stdout.decode(errors="replace")

    @property
    def errors(self) -> str:
        return self.stderr.decode(errors="replace")

    @property
    def said(self) -> str:
        """The end of what it printed, or else why it printed nothing."""
        silent = "its time ran out" if self.code in _KILLED_BY_TIMEOUT else f"exit code {self.code}"
        return last_words(f"{self.output} {self.errors}") or silent


class ScriptError(Failure):
    """A script ended with an exit code other than 0."""

    def __init__(self, subject: str, said: str) -> None:
        fix = "Correct what that names, then run again."
        super().__init__(blocker(Id.COMMAND_FAILED, subject, f"A command in it failed: {said}.", fix))
        self.said = said


def find_pod(kube: Kube, namespace: str, labels: str, container: str, *, ready: bool = False) -> Object | None:
    """The first pod in which the container runs. With `ready`, the newest in which it is ready."""
    pods = [
        pod
        for pod in kube.list("v1", "Pod", namespace, labels)
        if not dig(pod, "metadata", "deletionTimestamp")
        for status in dig(pod, "status", "containerStatuses", default=[])
        if status["name"] == container and (status["ready"] if ready else "running" in status.get("state", {}))
    ]
    if ready:  # The newest has the newest settings.
        pods.sort(key=lambda pod: (pod["metadata"]["creationTimestamp"], pod["metadata"]["name"]), reverse=True)
    return pods[0] if pods else None


@dataclass(frozen=True)
class PodExec:
    """Runs commands in one container. Arguments show in the audit log, so a secret travels on standard input.

    `timeout` is the seconds that a buffered command may take, and that a streamed one may neither read nor write.
    """

    kube: Kube
    namespace: str
    pod: str
    container: str
    timeout: float = SECONDS
    prefix: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"Pod {self.namespace}/{self.pod}"

    def as_user(self, user: User) -> PodExec:
        """The same container, for commands of this user. The container must run as root."""
        ids = (f"--reuid={user.uid}", f"--regid={user.gid}", "--init-groups")
        names = (f"HOME={user.home}", f"USER={user.name}", f"LOGNAME={user.name}")
        return replace(self, prefix=("setpriv", *ids, "env", *names))

    def exec(self, *argv: str, stdin: str | bytes = "", timeout: float = 0) -> Completed:
        """Runs a command to its end, whatever its exit code. The image needs only `sh` and `head`."""
        timeout, clock, output = timeout or self.timeout, self.kube.clock, bytearray()
        given = stdin.encode(errors="replace") if isinstance(stdin, str) else stdin
        with closing(_Command(self, argv, given, None, timeout)) as command:
            deadline = clock.monotonic() + timeout
            for data in command.output():
                output += data
                if len(output) > MAX_OUTPUT_BYTES:
                    reason = f"The command wrote more than {MAX_OUTPUT_BYTES // 2**20} MiB."
                    raise Failure(blocker(Id.OUTPUT_TOO_LARGE, str(self), reason, "Run it by hand to see why."))
                if clock.monotonic() > deadline:
                    reason = f"The command did not end within {timeout:g} s."
                    fix = "Check the container's health and load, then run again."
                    raise Failure(blocker(Id.EXEC_TIMEOUT, str(self), reason, fix))
            return Completed(command.code, bytes(output), command.stderr)

    def exec_or_kill(self, *argv: str, stdin: str = "", seconds: int = SECONDS) -> Completed:
        """As `exec`, with the limit kept inside the pod, so that a command which overruns it does not stay behind."""
        limited = replace(self, prefix=("timeout", "--kill-after=5", str(seconds), *self.prefix))
        return limited.exec(*argv, stdin=stdin, timeout=seconds + 20)

    def bash(self, script: str, *arguments: str, stdin: str = "", seconds: int = SECONDS) -> Completed:
        """As `exec_or_kill`, for a Bash script."""
        return self.exec_or_kill("bash", "-c", script, "bash", *arguments, stdin=stdin, seconds=seconds)

    def stream(
        self, script: str, *arguments: str, secret: bytes = b"", stdin: bytes = b"", feed: Feed | None = None
    ) -> Iterator[bytes]:
        """A Bash script's output as it arrives. It is whole, and the script has succeeded, only if nothing is raised.

        `secret` is one line, which the script finds in `$secret`. The input is `stdin`, or what `feed` gives; until
        that has ended the script must write little.
        """
        argv = ["bash", "-c", f"set -euo pipefail\nIFS= read -r secret\n{script}", "bash", *arguments]
        with closing(_Command(self, argv, secret + b"\n" + stdin, feed, self.timeout)) as command:
            yield from filter(None, command.output())
            if command.code:
                said = last_words(command.stderr.decode(errors="replace"))
                raise ScriptError(str(self), said or f"exit code {command.code}")

    def text(self, script: str, *arguments: str, stdin: bytes = b"", feed: Feed | None = None) -> str:
        """All that `stream` gives, as text."""
        return b"".join(self.stream(script, *arguments, stdin=stdin, feed=feed)).decode(errors="replace")


class _Command:
    """A running command. `code` and `stderr` are set once `output` has ended.

    A runtime can drop the tail of the output and still report success, and half a list of jobs reads as a whole one.
    So a command that succeeds is followed by a marker.
    """

    def __init__(self, pod: PodExec, argv: Sequence[str], stdin: bytes, feed: Feed | None, timeout: float) -> None:
        self._subject, self._stdin, self._feed, self._marker = str(pod), stdin, feed, secrets.token_hex(16)
        self.code, self.stderr = 0, b""
        head = f"head -c {len(stdin)} | " if stdin and not feed else ""  # A server before 1.30 cannot close the input.
        wrapped = ["sh", "-c", f'{head}"$@" && printf {self._marker}', "sh", *pod.prefix, *argv]
        self._stream = pod.kube.exec(pod.namespace, pod.pod, pod.container, wrapped, bool(stdin), timeout)

    def close(self) -> None:
        self._stream.close()

    def output(self) -> Iterator[bytes]:
        stream, marker, tail = self._stream, self._marker.encode(), b""
        with suppress(InputClosed):  # A command need not read all of its input.
            stream.write(self._stdin)
            if self._feed:
                self._feed(stream.write)
                stream.end_input()
        for data in stream.output():
            tail += data
            yield tail[: -len(marker)]
            tail = tail[-len(marker) :]
        self.code, self.stderr = stream.exit_code(), stream.errors
        if self.code:
            yield tail
        elif tail != marker:
            raise ExecInterrupted(self._subject, "The command succeeded, but the end of its output did not arrive.")
