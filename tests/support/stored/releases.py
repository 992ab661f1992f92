"""Runs the collection as an earlier commit had it, in a sandbox of today."""

import base64
import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from sandbox.state import CHECKOUT
from tests.support.clusters import inventory


@dataclass(frozen=True)
class Release:
    """`logs` gets a file for each label, with the steps reached and the documents stored."""

    tree: Path
    logs: Path

    @classmethod
    def of(cls, commit, folder):
        """Needs the commit, so not a shallow clone."""
        (tree := folder / commit).mkdir(parents=True, exist_ok=True)
        archive = subprocess.run(["git", "archive", commit], cwd=CHECKOUT, stdout=subprocess.PIPE, check=True).stdout
        subprocess.run(["tar", "-x", "-C", tree], input=archive, check=True)
        return cls(tree, tree)

    def run(self, site, module, label="other", *, kill_at=None, check=False, **options):
        """The module's result, or `killed`."""
        return self.call(site.sandbox, module, {"description": site.description, **options}, label, kill_at, check)

    def call(self, sandbox, module, arguments, label="other", kill_at=None, check=False):
        order = {"module": module, "arguments": arguments, "check": check, "kill_at": kill_at}
        text = json.dumps({**order, "log": str(self.logs / f"{label}.jsonl")})
        return self.script(sandbox, "driver.py", text)

    def script(self, sandbox, name, text):
        """Run a script of this folder on the release's code. It prints JSON."""
        env = {"PYTHONPATH": f"{self.tree}/.collections:{self.tree}"}
        words = (sys.executable, "-P", Path(__file__).with_name(name))
        done = sandbox.run(*words, stdin=text, env=env, cwd=self.tree, check=False, timeout=3600)
        assert done.stdout, done.stderr
        return json.loads(done.stdout)

    def play(self, site, playbook, *words):
        env = {"ANSIBLE_COLLECTIONS_PATH": f"{self.tree}/.collections"}
        hosts = inventory(**{site.name: site.description})
        play = site.sandbox.playbook(f"slipway.slurm.{playbook}", hosts, *words, env=env, cwd=self.tree)
        assert not play.rc, play.output

    def events(self, label, kind):
        lines = map(json.loads, (self.logs / f"{label}.jsonl").read_text().splitlines())
        return [each[kind] for each in lines if kind in each]

    def journal(self, label):
        """The last one stored."""
        texts = [
            each["data"]["journal.json"] for each in self.events(label, "stored") if "journal.json" in each["data"]
        ]
        return json.loads(base64.b64decode(texts[-1]))
