"""Fixtures for the suites that need an API server and no pods."""

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._ansible.task import Context


@pytest.fixture
def tools(apiserver):
    context = Context({"kubeconfig": str(apiserver.kubeconfig)})
    with context.cleanup:
        yield context
