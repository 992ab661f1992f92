"""Sandboxes for the end-to-end suites."""

import os
from contextlib import contextmanager
from pathlib import Path

import pytest

from sandbox import lifecycle
from sandbox.state import State
from tests.support.sandbox import Sandbox


@pytest.fixture(scope="session")
def sandbox():
    """The running sandbox that SLIPWAY_SANDBOX names, which is left up, or else one for this run alone."""
    yield from _sandbox(os.environ.get("SLIPWAY_SANDBOX") or f"tests-{os.getpid()}")


@pytest.fixture(scope="module")
def own_sandbox():
    """A fresh one, for a file that installs another operator or removes one."""
    yield from _sandbox(f"tests-{os.getpid()}-own")


@contextmanager
def fresh_sandbox():
    """For a parametrised fixture that needs one for each of its parameters."""
    for each in (running := _sandbox(f"tests-{os.getpid()}-fresh")):
        try:
            yield each
        finally:
            next(running, None)


def _sandbox(name):
    state = State.named(name)
    if state.running:
        yield Sandbox(state)
        return
    if reason := lifecycle.unsupported():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)
    vendor_data = Path(__file__).resolve().parents[3] / "shared" / "data"
    lifecycle.up(state, real_crds=vendor_data if vendor_data.is_dir() else None)
    yield Sandbox(state)
    lifecycle.down(state)
