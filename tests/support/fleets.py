"""Playbooks on a fleet, with no pods: in check mode, or refused before the first write."""

import json
import os
import subprocess
import sys
from pathlib import Path

from sandbox.state import CHECKOUT
from sandbox.tools import bin_folder, program
from tests.support.sandbox import Play


def run_playbook(folder, playbook, inventory, *words):
    """With the inventory, and the reports, in `folder`."""
    program("helm")
    (folder / "hosts.yml").write_text(json.dumps(inventory))
    env = {
        **os.environ,
        "ANSIBLE_CONFIG": str(CHECKOUT / "ansible.cfg"),
        "ANSIBLE_NOCOLOR": "1",
        "PATH": f"{bin_folder()}:{os.environ['PATH']}",
    }
    command = [Path(sys.executable).with_name("ansible-playbook"), "-i", folder / "hosts.yml", playbook, *words]
    (elsewhere := folder / "cwd").mkdir(exist_ok=True)
    command += ["-e", f"slipway_output_dir={folder}"]
    done = subprocess.run(command, env=env, cwd=elsewhere, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    return Play(done.returncode, done.stdout + done.stderr)


def reported(folder, name="site"):
    return {each["name"]: each for each in json.loads((folder / f"{name}.json").read_text())["clusters"]}


def outcomes(folder, name="site"):
    """Each cluster's status, and the ids of its blockers."""
    return {
        host: (each["status"], *(found["id"] for found in each["findings"] if found["severity"] == "blocker"))
        for host, each in reported(folder, name).items()
    }


def logging_hooks(folder, *names):
    """Hooks that add `HOST NAME` to the file `log`, also in check mode. The paths start at the inventory."""
    for name in names:
        line = f"echo {{{{ inventory_hostname }}}} {name} >>{folder / 'log'}"
        task = {"ansible.builtin.shell": line, "check_mode": False, "changed_when": False}
        (folder / f"{name}.yml").write_text(json.dumps([task]))
    return {name: f"{name}.yml" for name in names}


def logged(folder):
    return (folder / "log").read_text().splitlines() if (folder / "log").exists() else []
