"""The real ansible-playbook of this Python, in a folder of its own and with no Kubernetes configured."""

import os
import subprocess
import sys

from sandbox.state import CHECKOUT
from tests.support.sandbox import Play

COMMAND = (sys.executable, "-m", "ansible", "playbook")
INVENTORY = """\
slurm_clusters:
  hosts:
    lab:
      ansible_connection: local
      slipway_platform: slinky
      slipway_version: "1.2.1"
      slipway_nodes: [{name: cpu, count: 2}]
      slipway_database: {backend: mariadb}
"""


def environment(folder):
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("K8S_AUTH_", "KUBERNETES_"))}
    return {
        **kept,
        "ANSIBLE_COLLECTIONS_PATH": str(CHECKOUT / ".collections"),
        "ANSIBLE_CALLBACK_RESULT_FORMAT": "json",
        "ANSIBLE_NOCOLOR": "1",
        "KUBECONFIG": str(folder / "no-kubeconfig"),
    }


def play(folder, *words, env=None):
    done = subprocess.run(
        [*COMMAND, *map(str, words)],
        cwd=folder,
        env={**environment(folder), **(env or {})},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    return Play(done.returncode, done.stdout + done.stderr)
