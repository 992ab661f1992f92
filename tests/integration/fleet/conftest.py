import pytest

from sandbox import charts


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("charts")
    charts.package(folder)
    return folder
