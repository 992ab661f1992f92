"""A stand-in for exec: the product's scripts run on this machine, with the programs on a given PATH."""

import os
import subprocess
import tempfile
from dataclasses import dataclass

from ansible_collections.slipway.slurm.plugins.module_utils._clients.kube.stream import Ended
from ansible_collections.slipway.slurm.plugins.module_utils._clients.shell import Shell


@dataclass(frozen=True)
class LocalShell(Shell):
    """`lose` drops that many bytes from the end of the output, as a faulty runtime would."""

    kube: object = None
    namespace: str = "here"
    pod: str = "local"
    container: str = ""
    patience: float = 60
    path: str = os.defpath
    lose: int = 0

    def _start(self, argv):
        return _Process(argv, self.path, self.lose)


class _Process:
    def __init__(self, argv, path, lose):
        self._lose, self._errors = lose, tempfile.TemporaryFile()  # noqa: SIM115 It lives until close.
        self._process = subprocess.Popen(
            argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._errors, env={"PATH": path}, bufsize=0
        )

    def write(self, data):
        try:
            self._process.stdin.write(data)
        except BrokenPipeError:
            raise Ended from None

    def end_input(self):
        self._process.stdin.close()

    def output(self):
        data = self._process.stdout.read()
        yield data[: len(data) - self._lose]

    def exit_code(self):
        return self._process.wait()

    @property
    def errors(self):
        self._errors.seek(0)
        return self._errors.read()

    def close(self):
        with self._process, self._errors:
            self._process.stdin.close()
