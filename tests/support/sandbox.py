"""A running sandbox, as the end-to-end tests use it."""

import json
import re
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from sandbox.image.archive import SLURM
from sandbox.state import CHECKOUT, State

_RECAP = re.compile(r"^(\S+)\s+: ((?:\w+=\d+\s*)+)$", re.MULTILINE)


@dataclass(frozen=True)
class Play:
    """The outcome of ansible-playbook. `recap` maps each host to its counts: ok, changed, failed and so on."""

    rc: int
    output: str

    @property
    def recap(self):
        lines = _RECAP.findall(self.output.rpartition("PLAY RECAP")[2])
        return {host: {key: int(n) for key, n in re.findall(r"(\w+)=(\d+)", counts)} for host, counts in lines}

    @property
    def changed(self):
        return self._total("changed")

    @property
    def failed(self):
        return self._total("failed") + self._total("unreachable")

    def _total(self, key):
        # Without this, a play that never started would pass for one that changed nothing.
        assert self.recap, f"ansible-playbook printed no recap:\n{self.output}"
        return sum(counts[key] for counts in self.recap.values())


@dataclass(frozen=True)
class Sandbox:
    state: State

    @property
    def kubeconfig(self):
        return self.state.api.kubeconfig

    @property
    def audit(self):
        return self.state.api.audit

    def command(self, *words, cwd=CHECKOUT):
        """The command line that runs something inside, for Popen. Give it `state.environment()`."""
        return self.state.enter(list(map(str, words)), cwd)

    def run(self, *words, check=True, env=None, stdin="", cwd=CHECKOUT, timeout=900):
        done = subprocess.run(
            self.command(*words, cwd=cwd),
            env={**self.state.environment(), **(env or {})},
            input=stdin,
            capture_output=True,
            text=True,
            timeout=timeout,
            check=False,
        )
        assert not (check and done.returncode), f"{words} ended with {done.returncode}:\n{done.stdout}{done.stderr}"
        return done

    def kubectl(self, *words):
        """The parsed answer, or None if there is none, as with --ignore-not-found."""
        return json.loads(self.run("kubectl", "--output=json", *words).stdout or "null")

    def apply(self, *objects):
        self.run("kubectl", "apply", "--server-side", "-f", "-", stdin="\n".join(map(json.dumps, objects)))

    def in_pod(self, namespace, pod, *words, container=None, check=True, stdin=""):
        """Run a command in a pod, or in a workload such as deploy/NAME, and return its output."""
        flags = [*(["--container", container] if container else []), *(["--stdin"] if stdin else [])]
        return self.run("kubectl", "exec", "-n", namespace, pod, *flags, "--", *words, check=check, stdin=stdin).stdout

    def playbook(self, playbook, inventory, *words, env=None, cwd=CHECKOUT):
        """Run a playbook, given by path or by full name, on an inventory given as a dict or as a path."""
        with tempfile.TemporaryDirectory() as folder:
            if isinstance(inventory, dict):
                text, inventory = json.dumps(inventory), Path(folder, "inventory.yml")
                inventory.write_text(text)
            env = {"ANSIBLE_NOCOLOR": "1", **(env or {})}
            done = self.run("ansible-playbook", "-i", inventory, playbook, *words, check=False, env=env, cwd=cwd)
        return Play(done.returncode, done.stdout + done.stderr)

    def wait_for(self, what, probe, seconds=180):
        """Call `probe` until its answer is true, and return that answer."""
        deadline = time.monotonic() + seconds
        while not (answer := probe()):
            if time.monotonic() > deadline:
                pods = self.run("kubectl", "get", "pods", "--all-namespaces").stdout
                raise AssertionError(f"Waited {seconds} s for {what}.\n{pods}")
            time.sleep(1)
        return answer

    def ask_slinky_admission(self):
        probe = {"apiVersion": "slinky.slurm.net/v1beta1", "kind": "RestApi", "metadata": {"name": "probe"}}
        text = json.dumps({**probe, "spec": {"controllerRef": {"name": "probe"}}})
        return self.run("kubectl", "create", "--dry-run=server", "-f", "-", stdin=text, check=False)

    def await_slinky_admission(self):
        """The webhook's Service answers a moment after its pod is ready."""
        self.wait_for("admission", lambda: self.ask_slinky_admission().returncode == 0)

    def tag_image(self, name, source=SLURM):
        """Give a Slurm image, by default the newest, one more name, which includes its registry."""
        self.run("ctr", "--namespace", "k8s.io", "images", "tag", "--force", source, name)

    def remove_namespace(self, *names, wait=False):
        """Delete namespaces and end their pods at once. Wait only if a name is to be used again."""
        self.run("kubectl", "delete", "namespace", *names, "--ignore-not-found", "--wait=false")
        for name in names:
            self.run("kubectl", "delete", "pods", "--all", "-n", name, "--grace-period=1", "--wait=false")
        if wait:
            self.run("kubectl", "wait", "--for=delete", "--timeout=180s", *(f"namespace/{name}" for name in names))
