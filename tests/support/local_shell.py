"""A stand-in for exec: the product's scripts run on this machine, with the programs on a given PATH."""

import math
import os
import shutil
import subprocess
import tempfile

from ansible_collections.slipway.slurm.plugins.module_utils._clients.kube.stream import InputClosed
from ansible_collections.slipway.slurm.plugins.module_utils._clients.pod_exec import PodExec
from ansible_collections.slipway.slurm.plugins.module_utils._core.clock import Clock


class LocalKube:
    """`lose` drops that many bytes from the end of the first `cuts` outputs, as a faulty runtime would."""

    read_only = False

    def __init__(self, path=os.defpath, lose=0, cuts=math.inf):
        self.path, self.lose, self.cuts, self.clock, self.commands = path, lose, cuts, Clock(), []

    def exec(self, namespace, pod, container, argv, stdin, timeout):
        self.commands.append(argv)
        return _Process(argv, stdin, self.path, self.lose if len(self.commands) <= self.cuts else 0)


class LocalShell(PodExec):
    def __init__(self, kube=None, namespace="here", pod="local", container="", timeout=60, prefix=(), **faults):
        super().__init__(kube or LocalKube(**faults), namespace, pod, container, timeout, prefix)


class _Process:
    def __init__(self, argv, stdin, path, lose):
        self._lose, self._errors = lose, tempfile.TemporaryFile()  # noqa: SIM115 It lives until close.
        self._process = subprocess.Popen(
            argv,
            executable=shutil.which(argv[0], path=path) or shutil.which(argv[0]),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            env={"PATH": path},
            bufsize=0,
        )
        if not stdin:
            self.end_input()

    def write(self, data):
        try:
            if data:
                self._process.stdin.write(data)
        except BrokenPipeError:
            raise InputClosed from None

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
