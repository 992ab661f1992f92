"""Certificates, and ports that misbehave."""

import socket

import pytest

from sandbox.directory import keys as directory_keys
from tests.support.directory_servers import LOOPBACK


@pytest.fixture(scope="session")
def keys(tmp_path_factory):
    return directory_keys.make(tmp_path_factory.mktemp("keys"))


@pytest.fixture
def closed_port():
    """A port of ours that refuses connections."""
    with socket.socket() as held:
        held.bind((LOOPBACK, 0))
        yield held.getsockname()[1]


@pytest.fixture
def silent_port():
    """A port of ours that takes connections and never answers."""
    with socket.create_server((LOOPBACK, 0)) as held:
        yield held.getsockname()[1]
