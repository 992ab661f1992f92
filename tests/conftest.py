"""Fixtures for every suite."""

import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from sandbox import apiserver as apiservers
from sandbox.tools import program

# The same examples on every run, and no limits that a busy machine could miss.
settings.register_profile(
    "slipway", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("slipway")


@pytest.fixture(scope="session")
def apiserver():
    """etcd and kube-apiserver on loopback, with no controllers and no node."""
    with apiservers.running() as server:
        yield server


@pytest.fixture(scope="session")
def shared():
    """The folder of vendor data beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        reason = "needs the vendor data in ../shared, which is not beside this checkout"
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)
    return folder


@pytest.fixture(scope="session", params=["helm3", "helm"], ids=["helm3", "helm4"])
def helm(request):
    """The path of Helm 3, then of Helm 4."""
    return program(request.param)
