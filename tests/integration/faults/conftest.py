import pytest

from tests.support.podless import podless


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with podless(tmp_path_factory.mktemp("charts")) as running:
        yield running
