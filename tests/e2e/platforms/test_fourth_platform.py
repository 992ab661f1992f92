"""A platform that the product has never seen is created, backed up, restored and destroyed, on real Slurm.

The tests share one cluster, and run in order.
"""

import shutil
from pathlib import Path
from types import SimpleNamespace

import pyrage
import pytest

from sandbox.state import CHECKOUT
from tests.support.backups import Site
from tests.support.clusters import inventory
from tests.support.modules import ids, obj, ok

API = "tiny.example.org/v1"
HEAD, LEDGER = (f"tiny.example.org/workload={role}-of-shed" for role in ("head", "ledger"))
REGISTRATION = {
    "registry.py": ("from .tiny.platform import Tiny\n\nPLATFORMS", '= {"slinky"', '= {"tiny": Tiny(), "slinky"'),
    "kind_registry.py": ("from .tiny import kinds as tiny\n\nKINDS", "= (*slinky.", "= (*tiny.KINDS, *slinky."),
}


@pytest.fixture(scope="module")
def collections(tmp_path_factory):
    """A copy of the collection, with the platform's folder and its entries in the registry, and no other edit."""
    root = tmp_path_factory.mktemp("collections")
    copy = root / "ansible_collections/slipway/slurm"
    for folder in ("meta", "playbooks", "plugins", "roles"):
        shutil.copytree(CHECKOUT / folder, copy / folder)
    shutil.copy(CHECKOUT / "galaxy.yml", copy)
    platforms = copy / "plugins/module_utils/_platforms"
    shutil.copytree(Path(__file__).with_name("tiny"), platforms / "tiny")
    for file, (imported, old, new) in REGISTRATION.items():
        text = (platforms / file).read_text().replace(f"\n{imported.split()[-1]}", f"\n{imported}", 1)
        assert old in text
        (platforms / file).write_text(text.replace(old, new))
    return root


@pytest.fixture(scope="module")
def site(sandbox, collections, tmp_path_factory):
    description = {
        "platform": "tiny",
        "version": "1.0.0",
        "name": "shed",
        "namespace": "shed",
        "nodes": [{"name": "cpu", "count": 1}],
        "database": {"backend": "mariadb", "resources": {"memory": "512Mi"}},
        "backup": {"folder": str(tmp_path_factory.mktemp("backups")), "key": str(pyrage.x25519.Identity.generate())},
    }
    env = {"ANSIBLE_COLLECTIONS_PATH": str(collections)}
    try:
        play = sandbox.playbook("slipway.slurm.create", inventory(shed=description), env=env)
        assert play.rc == 0, play.output
        yield Site(sandbox, description, HEAD, container="head-main", collections=collections)
    finally:
        sandbox.remove_namespace("shed")


def names(site, kinds):
    return [
        f"{each['kind']}/{each['metadata']['name']}"
        for each in site.sandbox.kubectl("get", kinds, "-n", "shed")["items"]
    ]


def key(site):
    return site.sandbox.kubectl("get", "secret", "-n", "shed", "keys-of-shed")["data"]["slurm.key"]


@pytest.fixture(scope="module")
def before(site):
    site.make_history()
    seen = SimpleNamespace(records=site.records(), key=key(site), queued=site.submit("--hold"))
    seen.backup = ok(site.call("backup"))
    return seen


def test_it_is_created_once(site):
    assert not ok(site.call("cluster"))["changed"]


def test_its_stateful_kind_is_guarded(site):
    result = site.call("cluster", changed={"overrides": {"strongbox": False}})
    assert ids(result) == ["deletes-stateful"]
    assert "Strongbox/shed, and with it what is in the box" in result["msg"]
    box = obj("Strongbox", "shed", "shed", API)
    assert ids(site.run("resources", {"definitions": [box], "state": "absent"})) == ["deletes-stateful"]
    assert names(site, "strongboxes") == ["Strongbox/shed"]


@pytest.mark.parametrize("module", ["upgrade", "adopt"])
def test_what_it_lacks_is_refused(site, module):
    result = site.call(module)
    assert ids(result) == ["unsupported-setting"]
    assert f"The platform tiny does not support {module}" in result["msg"]


def test_its_daemons_stay_stopped_while_a_restore_replaces_their_data(site, before):
    assert len(before.records["jobs"]) == 2
    site.slurm(f"sacctmgr -i add account later; scancel {before.queued}")
    site.sandbox.run(
        "kubectl",
        "patch",
        "secret",
        "-n",
        "shed",
        "keys-of-shed",
        "-p",
        '{"stringData": {"slurm.key": "%s"}}' % ("x" * 64),
    )
    assert key(site) != before.key
    site.restore("latest", kill=[["state", True]], finish=False)

    # Their workloads still ask for a pod, and Kubernetes says why they get none.
    assert not site.sandbox.kubectl("get", "pods", "-n", "shed", "-l", HEAD)["items"]
    assert not site.sandbox.kubectl("get", "pods", "-n", "shed", "-l", LEDGER)["items"]
    events = site.sandbox.kubectl("get", "events", "-n", "shed", "--field-selector=reason=FailedCreate")["items"]
    for daemon in ("slurmctld", "slurmdbd"):
        assert any(f"keeps {daemon} stopped" in each["message"] for each in events)


def test_the_restore_brings_back_its_records_queue_and_key(site, before):
    ok(site.restore("latest"))
    assert site.records() == before.records
    assert site.slurm(f"squeue -h -j {before.queued} -o %T") == "PENDING"
    assert key(site) == before.key
    site.await_state(job := site.submit(), "COMPLETED")
    assert job > before.queued


def test_destroy_knows_which_of_its_kinds_stay(site, before):
    # This stands in for what an operator would have made for the cluster.
    site.sandbox.apply(obj("Shift", "night", "shed", API, metadata={"labels": {"slipway.slurm/cluster": "shed"}}))
    ok(site.call("destroy", confirm=["shed"]))
    assert not names(site, "deployments,statefulsets,shifts")
    assert names(site, "strongboxes") == ["Strongbox/shed"]
    assert "PersistentVolumeClaim/state-of-shed" in names(site, "persistentvolumeclaims")
    assert key(site) == before.key

    ok(site.call("destroy", confirm=["shed"], purge=["claims", "keys"]))
    assert not names(site, "strongboxes,persistentvolumeclaims,secrets")
