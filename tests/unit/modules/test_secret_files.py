import os
import subprocess
import tempfile
from contextlib import closing

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._clients.secret_files import SecretFiles


@pytest.mark.parametrize("in_memory", [True, False])
def test_a_child_reads_a_secret_that_no_folder_holds(in_memory, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    if not in_memory:
        monkeypatch.delattr(os, "memfd_create", raising=False)
    with closing(SecretFiles()) as files:
        path = files.add(b"hush")
        assert (
            subprocess.run(["cat", path], pass_fds=files.descriptors, capture_output=True, check=True).stdout == b"hush"
        )
        assert list(tmp_path.iterdir()) == []
