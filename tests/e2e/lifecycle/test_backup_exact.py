"""Backups of a cluster whose jobs come and go, and what each restore makes of them. One cluster serves all."""

import json
import re
import time
from dataclasses import asdict
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pyrage
import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._features.backup.archive import ArchiveWriter, open_archive
from ansible_collections.slipway.slurm.plugins.module_utils._features.backup.encryption import MasterKey
from ansible_collections.slipway.slurm.plugins.module_utils._features.backup.format import (
    DATABASE,
    MANIFEST,
    backup_name,
)
from ansible_collections.slipway.slurm.plugins.module_utils._features.backup.store import Folder

from tests.support.backups import Site
from tests.support.clusters import SANDBOX_SLINKY
from tests.support.directory import Directories
from tests.support.job_stream import Stream, queue, queued_ids, runs, unended
from tests.support.modules import ids, ok

BACKUPS, IN_CI = 20, 2
LATER = "--begin=now+1day"


@pytest.fixture(scope="module")
def site(sandbox, tmp_path_factory):
    description = {
        **SANDBOX_SLINKY,
        "name": "flow",
        "namespace": "flow",
        "nodes": [{"name": "cpu", "count": 2, "cpu": 2, "memory": "1Gi"}],
        "slurm_conf": {"SchedulerParameters": "batch_sched_delay=0,bf_interval=1", "SelectTypeParameters": "CR_CPU"},
        "database": {"backend": "mariadb", "resources": {"memory": "512Mi"}, "conf": {"CommitDelay": 1}},
        "login": {"groups": ["slurm-users"]},
        "identity": Directories(sandbox).ldap(),
        "storage": {"home": {"size": "1Gi"}},
        "backup": {"folder": str(tmp_path_factory.mktemp("backups")), "key": str(pyrage.x25519.Identity.generate())},
    }
    site = Site(sandbox, description)
    ok(site.call("cluster"))
    yield site
    sandbox.remove_namespace("flow")


@pytest.fixture(scope="module")
def flowed(site, request):
    """One backup for each selected test, all from one stream, and what really became of its jobs."""
    wanted = [item.callspec.params["turn"] for item in request.session.items if "flowed" in item.fixturenames]
    stream, backups = Stream(site), {}
    stream.start()
    for turn in wanted:
        began = time.time()
        backups[turn] = (ok(site.call("backup"))["backup"], began)
    done = stream.stop()
    named = {what: id for what, id, _ in done}
    return SimpleNamespace(backups=backups, done=done, named=named, truth=runs(site), given=set(runs(site)))


def store(site):
    return Folder(site.description["backup"]["folder"], site.description["name"])


def opened(site, name):
    return open_archive(store(site), name, MasterKey("key", site.description["backup"]["key"]), print)


def run_all(site, but=()):
    """Let the released jobs start now, whatever time they asked for."""

    def left():
        waiting = {name: job for name, job in queue(site).items() if name not in but}
        if late := [name for name, job in waiting.items() if job.state == "PENDING" and job.priority]:
            site.slurm(f"scontrol update JobId={','.join(late)} StartTime=now || true")
        return waiting

    site.sandbox.wait_for("the released jobs to end", lambda: not left())


@pytest.mark.parametrize(
    "turn", [pytest.param(turn, marks=[pytest.mark.soak] * (turn >= IN_CI)) for turn in range(BACKUPS)]
)
def test_a_backup_from_a_stream_of_jobs_accounts_for_each(site, flowed, turn):
    (name, began), named = flowed.backups[turn], flowed.named
    if turn % 10 == 1:
        site.sandbox.remove_namespace(site.namespace, wait=True)
    listed = ok(site.restore(name))["jobs"]
    queued, records = queue(site), runs(site)
    in_queue = queued_ids(site)

    # Nothing runs or has run, and each job is held by the restore or by whoever held it before.
    others = {str(named["user-held"]): "JobHeldUser", str(named["admin-held"]): "JobHeldAdmin"}
    others[f"{named['array']}_2"] = "JobHeldUser"
    assert {(job.state, job.priority) for job in queued.values()} == {("PENDING", 0)}
    assert {name: queued[name].reason for name in others} == others
    assert not set(others) & set(listed["held"])
    assert f"{named['array']}_3" not in queued
    assert all(row.start in (0, flowed.truth[id][-1].start) for id, rows in records.items() for row in rows)
    assert str(named["long"]) in set(listed["requeued"]) & set(listed["held"])
    assert str(named["once"]) in listed["ended"]
    assert [records[named[each]][0].state for each in ("long", "once")] == ["REQUEUED", "NODE_FAIL"]
    assert began - 1 <= records[named["long"]][0].end <= began + 120
    assert listed["unrecorded"] == []
    assert set(site.on_workers("stat", "--format=%u", "/home/alice")) == {"2001"}

    # What had happened when the backup began is there as it was, and no job that was open then is lost.
    before = [(what, id) for what, id, when in flowed.done if when < began]
    ended = {id: rows for id, rows in flowed.truth.items() if rows[-1].end < int(began)}
    assert ended and {id: records.get(id) for id in ended} == ended
    for what, id in before:
        assert id in records
        if what == "cancelled":
            assert records[id][-1].state == "CANCELLED"
            assert str(id) not in queued
        elif id not in in_queue and id != named["once"]:
            assert records[id][-1].state == flowed.truth[id][-1].state
    assert unended(site) == in_queue

    fresh = site.submit()
    assert fresh > max(flowed.given)
    flowed.given.add(fresh)

    assert ok(site.call("release_jobs"))["jobs"] == listed["held"]
    assert site.slurm(f"squeue -h -t all -j {named['commented']} -O admin_comment:") == 'a; "b" | $c'
    run_all(site, but=others)
    assert {name: job.reason for name, job in queue(site).items()} == others
    still = queued_ids(site)
    site.sandbox.wait_for("the records", lambda: unended(site) == still)
    after = runs(site)
    assert {after[id][-1].state for id in {*in_queue, fresh} - still} == {"COMPLETED"}
    assert {id: after[id] for id in ended} == ended
    flowed.given.update(after)


def test_a_backup_has_the_records_that_slurmctld_holds_or_does_not_count(site):
    kubectl = partial(site.sandbox.run, "kubectl", "--namespace", site.namespace)
    before = store(site).files()
    kubectl("create", "quota", "no-pods", "--hard=pods=0")
    try:
        kubectl("delete", "pod", "flow-accounting-0")
        job = site.submit()
        site.sandbox.wait_for("the job's end", lambda: str(job) not in queue(site))
        assert ids(site.call("backup")) == ["records-unsent"]
        assert store(site).files() == before
    finally:
        kubectl("delete", "quota", "no-pods")
    kubectl("annotate", "statefulset", "flow-accounting", f"try-again={job}", "--overwrite")
    site.sandbox.wait_for("slurmdbd", lambda: site.slurm("sacctmgr -nP show clusters || true"))
    dump = opened(site, ok(site.call("backup"))["backup"]).read(DATABASE).decode()
    ((key, end),) = site.sql(f"SELECT job_db_inx, time_end FROM {site.job_table} WHERE id_job = {job}")
    assert end != "0"
    assert re.search(rf"\({key},[^\n]*,{end},", dump)


@pytest.mark.soak
def test_a_job_that_was_cancelled_on_a_quiet_cluster_stays_cancelled(site):
    """Nothing but the backup makes slurmctld save after that."""
    job = site.submit(LATER)
    ok(site.call("backup"))
    site.slurm(f"scancel {job}")
    listed = ok(site.restore(ok(site.call("backup"))["backup"]))["jobs"]
    assert str(job) not in {*queue(site), *listed["finished"]}
    assert [row.state for row in runs(site)[job]] == ["CANCELLED"]


@pytest.mark.soak
def test_fairshare_is_kept_and_not_charged_for_the_time_since_the_backup(site):
    def usage():
        return int(site.slurm("sshare -hP -U -u slurm -A root -o RawUsage"))

    def restart():
        site.sandbox.run("kubectl", "delete", "pod", "--namespace", site.namespace, "flow-controller-0")
        ok(site.call("cluster"))

    site.slurm("scancel --user=$UID; sacctmgr -i add user slurm Account=root")
    charged = site.submit(command="sleep 9000")
    site.await_state(charged, "RUNNING")
    # slurmctld charges running jobs when it starts, and saves that when it stops. Otherwise each takes minutes.
    site.sandbox.wait_for("usage", lambda: restart() or usage() > 2)
    site.slurm(f"scancel {charged}")
    restart()
    before = usage()
    site.await_state(site.submit(command="sleep 9000"), "RUNNING")
    name = ok(site.call("backup"))["backup"]
    ok(site.restore(name, changed={"allow": [*site.description["allow"], "ends-jobs"]}))
    assert before > 2
    assert usage() == pytest.approx(before, abs=1)


def format_1(site, state, dump):
    """As the first release wrote them: the state and the dump are of different moments."""
    archives = {DATABASE: opened(site, dump)}
    archives |= {part: opened(site, state) for part in archives[DATABASE].manifest.parts if part != DATABASE}
    name = backup_name(datetime.now(UTC), "old")
    draft = ArchiveWriter(store(site), name, MasterKey("key", site.description["backup"]["key"]), print)
    for part, archive in archives.items():
        draft.add(part, [archive.read(part)])
    manifest = asdict(draft.finish(archives[DATABASE].manifest)) | {"format": 1}
    del manifest["next_job_id"]
    Path(str(store(site)), name, MANIFEST).write_text(json.dumps(manifest))
    return name


@pytest.mark.soak
def test_format_1_restores_as_well_as_its_content_allows(site):
    """Its dump may lack the last jobs, and its state a cancellation. The restore is killed at each new step."""
    site.slurm("scancel --user=$UID")
    site.sandbox.wait_for("an empty queue", lambda: not queue(site))
    site.slurm("salloc --no-shell --mem=10 -D /tmp")
    (interactive,) = queue(site)
    cancelled, completed, awaited = (site.submit(LATER) for _ in range(3))
    dependent = site.submit(LATER, f"--dependency=afterok:{awaited}")
    unrecorded, once = site.submit(LATER, "-J late"), site.submit("--hold --no-requeue")
    pair = site.submit("--mem=10 : --mem=10", command="sleep 9000")
    site.sandbox.wait_for("the jobs", lambda: [job.state for job in queue(site).values()].count("RUNNING") == 3)
    state = ok(site.call("backup"))["backup"]
    site.slurm(f"scancel {cancelled}; scontrol update JobId={completed},{awaited} StartTime=now")
    site.sandbox.wait_for("their records", lambda: not unended(site) & {cancelled, completed, awaited})
    site.sql(f"DELETE FROM {site.job_table} WHERE id_job IN ({unrecorded}, {once})")
    absent, truth = site.submit(LATER), runs(site)
    name = format_1(site, state, dump=ok(site.call("backup"))["backup"])

    points = [[step, True] for step in ("job-id", "advance", "find-jobs", "hold-jobs")]
    result = ok(site.restore(name, kill=points, changed={"allow": [*site.description["allow"], "ends-jobs"]}))
    assert result["jobs"] == {
        "held": [str(job) for job in (awaited, dependent, unrecorded, pair, pair + 1)],
        "requeued": [str(pair), str(pair + 1)],
        "ended": [interactive],
        "finished": [str(cancelled), str(completed)],
        "absent": [str(absent)],
        "unrecorded": [],
    }
    assert site.submit() == result["next_job_id"] > absent
    assert site.slurm(f"squeue -h -j {once} -O Reason:/,Requeue:") == "JobHeldUser/0"
    site.slurm(f"scancel {pair}; scontrol release {once}")
    ok(site.call("release_jobs"))
    run_all(site)
    site.sandbox.wait_for("the records", lambda: not unended(site))
    records = runs(site)
    assert [records[job] for job in (cancelled, completed)] == [truth[cancelled], truth[completed]]
    assert {records[job][-1].state for job in (awaited, dependent, unrecorded, once)} == {"COMPLETED"}
    assert records[unrecorded][-1].name == "late"
