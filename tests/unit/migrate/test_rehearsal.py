"""What a rehearsal takes from a real cluster, and what it leaves behind."""

import json
from pathlib import Path

import pytest
import yaml
from ansible_collections.slipway.slurm.plugins.module_utils._ansible.execution import FILES_TO_WRITE
from ansible_collections.slipway.slurm.plugins.module_utils._config.description.cluster import DESCRIPTION
from ansible_collections.slipway.slurm.plugins.module_utils._core.findings import Failure, apply_allow_list, blockers
from ansible_collections.slipway.slurm.plugins.module_utils._features.backup.encryption import MasterKey
from ansible_collections.slipway.slurm.plugins.module_utils._features.backup.format import (
    CONTENTS,
    DATABASE,
    HOST_KEYS,
    STATE,
)
from ansible_collections.slipway.slurm.plugins.module_utils._features.backup.store import Folder

from sandbox.errors import SandboxError
from sandbox.rehearsal.fitting import Fitter, departures, nearest, with_workers
from sandbox.rehearsal.run import Kit, rehearse
from sandbox.state import State
from tests.support import archives
from tests.support.clusters import SLINKY, checked, desired
from tests.support.modules import changed, ids, ok, run_module
from tests.support.sunk import EIGHT, EXTERNAL, LDAP, SCIM, SEVEN, SIX, sunk

REAL = {
    "namespace": "research",
    "nodes": [{"name": "gpu", "count": 400, "gpus": 8, "image": "registry.example.org/worker:1"}],
    "storage": {"home": {"claim": "homes"}, "storage_class": "vast"},
    "slurm_conf": {"MaxJobCount": "9000", "JobCompHost": "log.example.org", "MailProg": "/opt/example.org/mail"},
    "scripts": {"prolog": {"10-a.sh": "#!/bin/sh\ncurl example.org\n"}},
    "overrides": {"controller": {"service": {"hosts": ["example.org"]}, "metadata": {"labels": {"a": "b"}}}},
}
CLUSTERS = [
    {**SLINKY, **REAL, "database": EXTERNAL, "identity": {"ldap": LDAP}, "login": {"groups": ["staff"]}},
    sunk(SIX, **REAL, identity={"ldap": LDAP}),
    sunk("7.2.0", **REAL, identity={"ldap": LDAP}, database=EXTERNAL),
    sunk(SEVEN, **REAL, identity={"ldap": LDAP, "provider": "sssd"}, login={"enabled": False}),
    sunk(EIGHT, **REAL, identity=SCIM, database={"backend": "cwdb"}, login={"groups": ["staff"]}),
]


def dumped(variables):
    return DESCRIPTION.dump(checked(variables)[0])


@pytest.mark.parametrize("real", CLUSTERS, ids=lambda each: f"{each['platform']}-{each['version']}")
def test_a_fitted_description_is_valid_and_names_nothing_outside(real):
    fitted = Fitter("other").fit(dumped(real))
    assert blockers(apply_allow_list(checked(fitted)[1], fitted["allow"])) == []
    assert "example.org" not in json.dumps(fitted)
    assert fitted["slurm_conf"] == {"MaxJobCount": "9000", "ClusterName": "other"}
    assert fitted["overrides"] == {"controller": {"metadata": {"labels": {"a": "b"}}}}
    told = set(departures(dumped(real), fitted))
    assert {"slipway_nodes", "slipway_scripts", "slipway_overrides.controller.service"} <= told
    assert "slipway_slurm_conf.MaxJobCount" not in told


@pytest.mark.parametrize(
    "real",
    [
        sunk(
            SEVEN, overrides={"compute": {"nodes": {"cpu": {"replicas": 9}, "more": {"enabled": True, "replicas": 9}}}}
        ),
        {
            **SLINKY,
            "overrides": {"nodesets": {"cpu": {"replicas": 9}, "more": {"enabled": True}}},
        },
    ],
)
def test_no_worker_exists_while_the_users_jobs_could_start(real):
    fitted = Fitter("hpc").fit(dumped(real))
    for description, count in ((with_workers(fitted, 0), 0), (fitted, 1)):
        assert {each.name: each.count for each in desired(description).workers} == {"cpu": count, "more": count}


def test_each_external_database_gets_a_server_of_its_own():
    fitter = Fitter("hpc")
    places = (EXTERNAL, {**EXTERNAL, "port": 3307}, {**EXTERNAL, "user": "other"})
    first, second, same = (fitter.fit(dumped(sunk(database=each)))["database"]["host"] for each in places)
    assert first == same != second


def test_a_release_keeps_its_major():
    assert [nearest("sunk", each) for each in ("6.7.0", "7.9.0", "8.0.0")] == ["6.10.0", "7.6.1", "8.0.0"]
    with pytest.raises(SandboxError, match="no stand-in"):
        nearest("sunk", "5.7.0")


@pytest.fixture
def described(tmp_path):
    secret = {"metadata": {"name": "jwt"}, "data": {"jwt.key": "Mk-key"}}
    contents = {"keys": [secret], "passwords": [secret], "values": {}, "description": dumped(CLUSTERS[1])}
    parts = {**archives.PARTS, CONTENTS: json.dumps(contents).encode(), HOST_KEYS: b"Mk-host"}
    archives.write(Folder(str(tmp_path / "store"), "hpc"), parts=parts)
    return {
        **CLUSTERS[-1],
        "kubernetes": {"kubeconfig": str(tmp_path / "no-such-file")},
        "backup": {"folder": str(tmp_path / "store"), "key": archives.KEY.secret},
        "output_dir": str(tmp_path / "out"),
    }


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_copy_has_the_data_and_no_secret_and_the_store_is_only_read(described, tmp_path, monkeypatch):
    store = files(tmp_path / "store")
    assert changed(run_module("rehearsal", {"description": described}, check=True))
    assert not (tmp_path / "out").exists()
    result = ok(run_module("rehearsal", {"description": described}))
    assert files(tmp_path / "store") == store
    copies = Folder(f"{result['folder']}/backups", "hpc")
    with pytest.raises(Failure, match="needs a key"):
        archives.read(copies, lock=MasterKey("none"))
    copy = archives.read(copies)
    assert (set(copy), copy[DATABASE]) == ({CONTENTS, DATABASE, STATE}, archives.PARTS[DATABASE])
    (file,) = result[FILES_TO_WRITE]
    assert "Mk-" not in f"{copy}{file}"
    assert not yaml.safe_load(file["content"])["after"].keys() & {"backup", "kubernetes"}
    Path(file["path"]).write_text(file["content"])
    kit = Kit.read(Path(result["folder"]))
    assert (kit.before["version"], kit.after["version"], kit.backup.name) == (SIX, EIGHT, archives.FIRST)
    assert changed(run_module("rehearsal", {"description": described})) == []
    monkeypatch.delenv("SLIPWAY_BACKUP_KEY", raising=False)
    with pytest.raises(SandboxError, match="Set SLIPWAY_BACKUP_KEY"):
        rehearse(Path(result["folder"]), State(tmp_path / "sandbox"))


def test_a_copy_that_is_not_encrypted_is_replaced(described, tmp_path):
    copies = Folder(str(tmp_path / "out/hpc/rehearsal/backups"), "hpc")
    archives.write(copies, lock=MasterKey("none"))
    assert changed(run_module("rehearsal", {"description": described, "inventory_name": "hpc"}))
    assert not list((tmp_path / "out").rglob("*.zst"))


def test_it_writes_nothing_among_the_backups_and_reads_no_secret_of_the_cluster(described):
    among = {**described, "output_dir": described["backup"]["folder"]}
    assert ids(run_module("rehearsal", {"description": among})) == ["invalid-value"]
    in_secret = {**described, "backup": {"folder": described["backup"]["folder"], "key_secret": "age"}}
    assert ids(run_module("rehearsal", {"description": in_secret})) == ["unsupported-setting"]


def test_a_folder_that_is_no_rehearsal_is_explained(tmp_path):
    with pytest.raises(SandboxError, match=r"slipway\.slurm\.rehearsal wrote"):
        Kit.read(tmp_path)
    (tmp_path / "rehearsal.yml").write_text("format: 2\n")
    with pytest.raises(SandboxError, match="format 2"):
        Kit.read(tmp_path)
