"""What each frozen commit stored opens whole, and today's code would store the same bytes."""

import base64
import io
import json
import tarfile
from types import SimpleNamespace

import pytest
import yaml
from ansible_collections.slipway.slurm.plugins.module_utils._ansible.execution import FILES_TO_WRITE
from ansible_collections.slipway.slurm.plugins.module_utils._clients.output_files import plan_file
from ansible_collections.slipway.slurm.plugins.module_utils._cluster import last_applied
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.journal import JOURNAL
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.nodes.saved_drains import SAVED_DRAINS
from ansible_collections.slipway.slurm.plugins.module_utils._core.findings import Failure, blockers
from ansible_collections.slipway.slurm.plugins.module_utils._core.objects import Ref
from ansible_collections.slipway.slurm.plugins.module_utils._core.plan import Action, Change, Impact
from ansible_collections.slipway.slurm.plugins.module_utils._engine.approval import approved_fingerprint, fingerprint
from ansible_collections.slipway.slurm.plugins.module_utils._features.backup.encryption import MasterKey
from ansible_collections.slipway.slurm.plugins.module_utils._features.backup.format import CONTENTS, DATABASE, STATE
from ansible_collections.slipway.slurm.plugins.module_utils._features.backup.names import find
from ansible_collections.slipway.slurm.plugins.module_utils._features.backup.store import Folder
from ansible_collections.slipway.slurm.plugins.module_utils._features.migrate.database.previous import (
    PREVIOUS_DATABASES,
)
from ansible_collections.slipway.slurm.plugins.module_utils._features.migrate.sunk8 import baseline

from sandbox.rehearsal.run import Kit
from tests.support import archives
from tests.support.clusters import SANDBOX_SLINKY, checked
from tests.support.modules import ok, run_module
from tests.support.stored.samples import COMMITS, FIRST, FOLDER, PASSPHRASE, SECOND, Capture, captures, read
from tests.support.sunk import Listed
from tests.support.upgrading import ADMIN_REASON

HPC, SIX = (checked(Capture.of(FIRST, name).description)[0] for name in ("rotate", "migrate-upgrade"))
DOCUMENTS = {
    "hpc-slipway": (last_applied.LAST_APPLIED, HPC, "record-unreadable"),
    "hpc-slipway-drains": (SAVED_DRAINS, HPC, "journal-unreadable"),
    "six-slipway-left": (PREVIOUS_DATABASES, SIX, "record-unreadable"),
}


@pytest.fixture(params=COMMITS)
def commit(request):
    return request.param


def stored(commit, name):
    return read(commit, f"objects/{name}.json")


def test_every_version_of_every_journal(commit):
    every = captures(commit)
    assert len(every) == 11
    for capture in every:
        description = checked(capture.description)[0]
        for version in capture.versions:
            entry = JOURNAL.read(description, Listed([secret := capture.secret_at(*version)]).get)
            assert (entry.step, len(entry.done)) == tuple(version)
            assert JOURNAL.manifest(description, entry) == secret


@pytest.mark.parametrize(("running", "version"), [(HPC, "1.1.2"), (SIX, "6.10.0")], ids=["slinky", "sunk"])
def test_the_saved_description(commit, running, version):
    secret = stored(commit, f"{running.name}-slipway")
    saved = last_applied.last_applied(running, Listed([secret]))
    assert (str(saved.version), saved.nodes) == (version, running.nodes)
    assert last_applied.spec(saved).data == {"record.json": base64.b64decode(secret["data"]["record.json"])}


def test_the_saved_drains(commit):
    configmap = stored(commit, "hpc-slipway-drains")
    drains = SAVED_DRAINS.read(HPC, Listed([configmap]).get)
    assert {node: each.reason for node, each in drains.items()} == {"cpu-1": ADMIN_REASON}
    assert SAVED_DRAINS.manifest(HPC, drains) == configmap


def test_the_previous_databases(commit):
    secret, moved = stored(commit, "six-slipway-left"), Capture.of(commit, "migrate-database").journal["done"]
    digests = PREVIOUS_DATABASES.read(SIX, Listed([secret]).get)
    assert digests == {"six-mysql:3306/slurm_acct_db": moved["commit"]["digest"]}
    assert PREVIOUS_DATABASES.manifest(SIX, digests) == secret


def test_the_baseline_of_a_migration(commit):
    clients = SimpleNamespace(kube=Listed([stored(commit, "six-slipway-census-0")]))
    counted = baseline.stored(clients, SIX, Capture.of(commit, "migrate-rebuild").journal["done"]["census"])
    assert counted.keys() == {"jobs", "next-job-id", "associations", "qos", "uids"}
    assert ("3" in counted["jobs"], "urgent" in counted["qos"], counted["uids"]["alice"]) == (True, True, "2001:2001")


@pytest.mark.parametrize("name", DOCUMENTS)
@pytest.mark.parametrize(
    ("text", "why"), [('{"format": 2}', "It has format 2"), ('{"format": 1}', "It is not a"), ("Mk{", "It is not a")]
)
def test_a_newer_or_damaged_document_is_reported_alike(name, text, why):
    (document, description, id), obj = DOCUMENTS[name], stored(FIRST, name)
    obj["data"][document.key] = base64.b64encode(text.encode()).decode() if obj["kind"] == "Secret" else text
    with pytest.raises(Failure, match=rf"\[{id}\] {obj['kind']} \w+/{name}: .*cannot be read. {why}.*that wrote it"):
        document.read(description, Listed([obj]).get)


def test_a_backup(commit):
    store = Folder(str(FOLDER / commit / "backups"), "hpc")
    parts = archives.read(store, find(store, "latest"), MasterKey("passphrase", PASSPHRASE))
    contents = json.loads(parts[CONTENTS])
    assert {"hpc-auth-slurm", "hpc-auth-jwt"} <= {each["metadata"]["name"] for each in contents["keys"]}
    assert "'naïve'" in parts[DATABASE].decode().partition("INSERT INTO `hpc_job_table`")[2]
    with tarfile.open(fileobj=io.BytesIO(parts[STATE])) as state:
        assert b"held" in state.extractfile("./job_state").read()


def test_a_rehearsal(commit):
    kit = Kit.read(FOLDER / commit / "output/six/rehearsal")
    assert kit.manifest["cluster_name"] == "six"
    for variables, version in ((kit.before, "6.10.0"), (kit.after, "8.0.0")):
        description, findings = checked(variables)
        assert (str(description.version), [each for each in blockers(findings) if not each.allow_keys]) == (version, [])


@pytest.mark.parametrize(("commit", "format"), [(FIRST, 1), (SECOND, 2)])
def test_what_adopt_wrote(commit, format):
    variables = yaml.safe_load((FOLDER / commit / "output/host_vars/hpc.yml").read_bytes())
    description, findings = checked({key.removeprefix("slipway_"): value for key, value in variables.items()})
    assert (blockers(findings), description.adopted.format) == ([], format)


def test_the_digest_of_an_output_file():
    """The first commit wrote none, so its files count as edited."""
    edited = [plan_file(FOLDER / each / "output/host_vars/hpc.yml", "other").edited for each in (FIRST, SECOND)]
    assert edited == [True, False]


@pytest.mark.parametrize("name", ["plan", "verify", "site"])
def test_a_report_of_the_same_results_is_the_same(commit, name):
    report = read(commit, f"output/{name}.json")
    (cluster,) = report["clusters"]
    results = [{key: value} for key, value in cluster.items() if value is not None]
    files = ok(run_module("report", {"name": name, "clusters": {"hpc": results}}))[FILES_TO_WRITE]
    (text,) = (each["content"] for each in files if each["path"].endswith(".json"))
    assert {**json.loads(text), "time": report["time"]} == report


def test_an_approved_plan_is_for_the_same_description(commit):
    variables = Capture.of(commit, "rotate").description
    nodes = [{**variables["nodes"][0], "count": 1}]
    planned = checked({**variables, "nodes": nodes, "charts": SANDBOX_SLINKY["charts"]})[0]
    approved = approved_fingerprint(read(commit, "output/plan.json"), "hpc")
    assert approved.startswith(f"{fingerprint(planned, [])}.")


def test_the_same_plan_has_the_same_fingerprint(commit):
    def of(description, changes):
        made = [
            Change(Action(action), Ref(*ref), before, after, Impact(impact))
            for action, ref, before, after, impact in changes
        ]
        return fingerprint(checked(description)[0], made)

    plans = json.loads((FOLDER / "plans.json").read_text())
    assert {name: of(**plan) for name, plan in plans.items()} == read(commit, "fingerprints.json")
