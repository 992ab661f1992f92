"""Reads the samples in tests/stored."""

import base64
import json
from dataclasses import dataclass

from sandbox.state import CHECKOUT

FOLDER = CHECKOUT / "tests/stored"
COMMITS = FIRST, SECOND = "0e59830", "90032e9"
PASSPHRASE = "only-for-this-test"


def read(commit, path):
    return json.loads((FOLDER / commit / path).read_text())


@dataclass(frozen=True)
class Capture:
    """One run of an operation, with every version of its journal."""

    commit: str
    name: str
    module: str
    options: dict
    description: dict
    secret: dict
    versions: list
    journal: dict

    @classmethod
    def of(cls, commit, name):
        return cls(commit, name, **read(commit, f"journals/{name}.json"))

    @property
    def stored_steps(self):
        """In order. Those at the start that change nothing are stored only with the first that does."""
        return list(dict.fromkeys(step for step, _ in self.versions))

    def during(self, step):
        """The version that was stored as the step began."""
        return next(each for each in self.versions if each[0] == step)

    def journal_at(self, step, count):
        return {**self.journal, "step": step, "done": dict(list(self.journal["done"].items())[:count])}

    def secret_at(self, step, count):
        text = json.dumps(self.journal_at(step, count))
        return {**self.secret, "data": {"journal.json": base64.b64encode(text.encode()).decode()}}


def captures(commit):
    return [Capture.of(commit, path.stem) for path in sorted((FOLDER / commit / "journals").iterdir())]
