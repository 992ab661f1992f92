"""The sandbox that all end-to-end suites share."""

import os
from pathlib import Path

import pytest

from sandbox import lifecycle
from sandbox.state import State
from tests.support.sandbox import Sandbox


@pytest.fixture(scope="session")
def sandbox():
    """The running sandbox that SLIPWAY_SANDBOX names, which is left up, or else one for this run alone."""
    state = State.named(os.environ.get("SLIPWAY_SANDBOX") or f"tests-{os.getpid()}")
    if state.running:
        yield Sandbox(state)
        return
    if reason := lifecycle.unsupported():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)
    vendor_data = Path(__file__).resolve().parents[3] / "shared" / "data"
    lifecycle.up(state, real_crds=vendor_data if vendor_data.is_dir() else None)
    yield Sandbox(state)
    lifecycle.down(state)
