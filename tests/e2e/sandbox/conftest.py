"""A Slinky cluster made with plain Helm."""

import json
import os
from dataclasses import dataclass

import pytest

from sandbox import charts, lifecycle
from sandbox.state import State
from tests.support.sandbox import Sandbox


@dataclass(frozen=True)
class Slinky:
    sandbox: Sandbox

    def helm(self, chart, version, namespace, values, *flags, check=True):
        source = ("--repo", f"{charts.URL}/slinky", "--version", version)
        command = ("helm", "upgrade", "--install", chart, chart, *source, "-n", namespace, "--create-namespace")
        return self.sandbox.run(*command, "--values", "-", *flags, stdin=json.dumps(values), check=check)

    def operator(self, version):
        self.helm("slurm-operator-crds", version, "slinky", {})
        self.helm("slurm-operator", version, "slinky", {"certManager": {"enabled": False}}, "--wait")
        self.sandbox.await_slinky_admission()


@pytest.fixture(scope="module")
def slinky(sandbox):
    """In a sandbox of its own, like the shared one, since these tests change the operator and break its webhook."""
    state = State.named(f"slinky-tests-{os.getpid()}")
    lifecycle.up(state, real_crds=sandbox.state.real_crds)
    yield Slinky(Sandbox(state))
    lifecycle.down(state)
