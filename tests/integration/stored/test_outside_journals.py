"""The samples that only a server can open: a Helm revision, and the mark of a half copy."""

import os
from dataclasses import replace

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._features.migrate.database.copy import (
    contents,
    review_existing_tables,
)

from sandbox.process import Daemons
from tests.support import database_servers
from tests.support.modules import changed, run_module, write_chart
from tests.support.stored.samples import COMMITS, FOLDER, read


@pytest.mark.parametrize("commit", COMMITS)
def test_a_helm_revision_is_known_for_current_with_no_render(commit, apiserver, tools, tmp_path, monkeypatch):
    """Its description has the chart's digest. The Helm on the path fails when it is run."""
    sample = read(commit, "release.json")
    (helm := tmp_path / "helm").write_text("#!/bin/sh\nexit 1\n")
    helm.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    made = [tools.kube.create(each) for each in sample["objects"]]
    chart = {"ref": str(write_chart(tmp_path / "chart"))}
    arguments = {"name": "demo", "namespace": "default", "chart": chart, "values": sample["values"]}
    result = run_module("release", {**arguments, "kubeconfig": str(apiserver.kubeconfig)})
    for each in made:
        tools.kube.delete_this(each)
    assert (changed(result), result["release"]["revision"]) == ([], 1)


def test_a_half_copy_is_known_for_the_clusters_own(tmp_path):
    daemons = Daemons(tmp_path)
    try:
        admin = database_servers.mariadb(daemons, tmp_path)
        for commit in COMMITS:
            mark, target = (FOLDER / commit / "slipway_copy.sql").read_text(), replace(admin, name=f"d{commit}")
            admin.query(f"CREATE DATABASE d{commit}; USE d{commit}; CREATE TABLE half (n INT);\n{mark}")
            found = {
                who: review_existing_tables(target, contents(target), who, "it", "") for who in ("six/six", "a/six")
            }
            assert {who: [each.id for each in findings] for who, findings in found.items()} == {
                "six/six": [],
                "a/six": ["database-target-not-empty"],
            }
    finally:
        daemons.stop_all()
