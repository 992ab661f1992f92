import pytest

from sandbox.process import Daemons


@pytest.fixture(scope="module")
def daemons(tmp_path_factory):
    started = Daemons(tmp_path_factory.mktemp("logs"))
    yield started
    started.stop_all()
