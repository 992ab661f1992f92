import secrets

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._config.description.reading import read_description

from tests.support.modules import obj


@pytest.fixture
def cluster(tools):
    namespace = f"journal-{secrets.token_hex(4)}"
    tools.kube.create(obj("Namespace", namespace))
    return read_description({"platform": "slinky", "version": "1.2.1", "namespace": namespace}, "lab")[0]
