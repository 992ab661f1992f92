"""Runs one module of the earlier commit that is on the path, and logs the documents that it stores.

The order is JSON on standard input, and so is the result on standard output. At `kill_at` the process sends itself
SIGKILL, so its Lease and its helper pods stay behind.
"""

import base64
import json
import os
import signal
import sys
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from unittest.mock import patch

from tests.support.killing import watching
from tests.support.modules import run_module

# Where the frozen commits have it.
_PACKAGE = "ansible_collections.slipway.slurm.plugins.module_utils"
Kube = import_module("._clients.kube", _PACKAGE).Kube


def obey(order, log):
    def note(**event):
        print(json.dumps(event), file=log, flush=True)

    def logged(write):
        def method(kube, obj, dry_run=False, **options):
            written = write(kube, obj, dry_run, **options)
            if not dry_run and obj["kind"] in ("Secret", "ConfigMap") and "-slipway" in obj["metadata"]["name"]:
                note(stored=json.loads(json.dumps(obj, default=base64.b64encode)))
            return written

        return method

    def at(point):
        note(point=point)
        if list(point) == order["kill_at"]:
            print(json.dumps({"killed": True}), flush=True)
            os.kill(os.getpid(), signal.SIGKILL)

    with ExitStack() as stack:
        stack.enter_context(watching(at))
        for name in ("apply", "create"):
            stack.enter_context(patch.object(Kube, name, logged(getattr(Kube, name))))
        return run_module(order["module"], order["arguments"], order["check"])


if __name__ == "__main__":
    given = json.load(sys.stdin)
    with Path(given["log"]).open("a") as file:
        json.dump(obey(given, file), sys.stdout)
