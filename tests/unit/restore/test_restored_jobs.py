"""What a restore decides for each job, record and job ID."""

import random
import re
import struct
from dataclasses import replace

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.data.job_records import JobRecord, RecordState
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.data.queued_jobs import (
    HOLD_MARK,
    QueueEntry,
    parse_queue,
)
from ansible_collections.slipway.slurm.plugins.module_utils._features.restore import private_config as private
from ansible_collections.slipway.slurm.plugins.module_utils._features.restore.job_rules import Treatment, treat
from ansible_collections.slipway.slurm.plugins.module_utils._slurm.job_state import (
    MAX_JOB_ID,
    Header,
    IdRange,
    KnownId,
    NextId,
    next_id,
    unseen_gap,
)

MOMENT = 1000
WAITS, RUNS = QueueEntry(7, "PENDING", submitted=900), QueueEntry(7, "RUNNING", submitted=900)
ARRAY = replace(WAITS, array=7, tasks=(3, 4, 5))
PENDING, RUNNING, COMPLETED, CANCELLED, FAILED, NODE_FAIL, REQUEUED = (
    RecordState[name] for name in ("PENDING", "RUNNING", "COMPLETED", "CANCELLED", "FAILED", "NODE_FAIL", "REQUEUED")
)


def row(state, started=0, submitted=900, key=1, job=7):
    return JobRecord(key, job, submitted, started, state)


@pytest.mark.parametrize(
    ("job", "records", "list_of", "changes"),
    [
        (WAITS, [row(PENDING)], None, {}),
        (WAITS, None, None, {}),
        (WAITS, [], "unrecorded", {}),
        (WAITS, [row(COMPLETED, 5, submitted=4)], "unrecorded", {}),
        (WAITS, [row(CANCELLED)], "finished", {"close": {1: CANCELLED}}),
        (WAITS, [row(COMPLETED, 1001)], "finished", {"close": {1: COMPLETED}}),
        (WAITS, [row(RUNNING, 1001)], None, {"reopen": [1]}),
        (WAITS, [row(NODE_FAIL, 1001), row(PENDING, 0, 1002, 2)], None, {"reopen": [1], "delete": [2]}),
        (replace(WAITS, batch=False), [row(PENDING)], "end", {"close": {1: CANCELLED}}),
        (RUNS, [row(RUNNING, 950)], "requeue", {"close": {1: REQUEUED}}),
        (RUNS, [row(PENDING)], "requeue", {"close": {1: REQUEUED}}),
        (RUNS, [row(NODE_FAIL, 950)], "requeue", {"close": {1: NODE_FAIL}}),
        (RUNS, [row(FAILED, 950)], "finished", {"close": {1: FAILED}}),
        (replace(RUNS, state="SUSPENDED"), None, "requeue", {}),
        (replace(RUNS, requeue=False), [row(RUNNING, 950)], "end", {"close": {1: NODE_FAIL}}),
        (replace(RUNS, batch=False), [row(RUNNING, 950)], "end", {"close": {1: NODE_FAIL}}),
        (replace(RUNS, state="COMPLETING"), [row(COMPLETED, 950)], None, {}),
        (replace(RUNS, state="COMPLETING"), [row(REQUEUED, 950), row(PENDING, 0, 1002, 2)], None, {"delete": [2]}),
        (ARRAY, [row(CANCELLED)], "finished", {"close": {1: CANCELLED}}),
        (ARRAY, [row(COMPLETED, 1001)], None, {"reopen": [1]}),
        (ARRAY, [row(CANCELLED, 1001)], None, {"reopen": [1]}),
    ],
)
def test_a_job_and_its_records_are_brought_into_agreement(job, records, list_of, changes):
    assert treat([job], records, MOMENT) == Treatment(**({list_of: [job]} if list_of else {}), **changes)


@pytest.mark.parametrize(("dependency", "finished"), [("afterok:7(unfulfilled)", False), ("afterany:7", True)])
def test_a_job_runs_again_if_another_needs_its_success(dependency, finished):
    other = QueueEntry(8, "PENDING", submitted=900, dependency=dependency)
    result = treat([WAITS, other], [row(COMPLETED, 1001), row(PENDING, key=2, job=8)], MOMENT)
    assert (bool(result.finished), result.reopen) == (finished, [] if finished else [1])


def test_open_records_without_a_job_are_closed():
    records = [row(PENDING), row(RUNNING, 1001, key=2, job=8), row(COMPLETED, 1001, key=3, job=9)]
    assert treat([], records, MOMENT) == Treatment(absent={7, 8}, close={1: CANCELLED, 2: NODE_FAIL})


def test_a_task_that_started_after_the_moment_is_still_in_its_array():
    records = [row(PENDING), replace(row(RUNNING, 1001, key=2, job=8), array=7)]
    assert treat([ARRAY], records, MOMENT) == Treatment(close={2: NODE_FAIL})


@pytest.mark.parametrize("seed", range(200))
def test_a_restore_that_is_killed_after_the_records_decides_the_same(seed):
    pick = random.Random(seed).choice
    job = replace(pick([WAITS, RUNS, ARRAY]), batch=pick([True, True, False]), requeue=pick([True, False]))
    states = [pick(list(RecordState)) for _ in range(pick([1, 1, 2, 3]))]
    records = [row(state, 0 if state == PENDING else 1001, [900, 1002, 1003][n], n) for n, state in enumerate(states)]
    first = treat([job], records, MOMENT)
    changed = [
        replace(each, state=PENDING, started=0)
        if each.key in first.reopen
        else replace(each, state=first.close.get(each.key, each.state))
        for each in records
        if each.key not in first.delete
    ]
    stays = job.waiting and not (first.end or first.finished)
    assert [each.key for each in changed if each.open] == [0] * stays
    second = treat([job], changed, MOMENT)
    if not first.delete:
        assert (second.requeue, second.end + second.finished) == (first.requeue, first.end + first.finished)


def test_the_tasks_that_share_a_record_are_named_together():
    def line(id, task, comment="(null)"):
        words = (id, 7, task, "N/A", "PENDING", 1, "None", 900, 1, 1, "root", "(null)", comment)
        return "\x1f".join(map(str, words)) + "\x1e\n"

    jobs = parse_queue(line(7, 5) + line(7, 3) + line(7, 4) + line(7, 9) + line(8, 1, "two\nlines") + line(9, "N/A"))
    assert [(job.names, job.comment) for job in jobs] == [(["7_[3-5,9]"], ""), (["7_1"], "two\nlines"), (["9"], "")]
    with pytest.raises(ValueError, match="unpack"):
        parse_queue("7\x1fPENDING\x1e\n")


@pytest.mark.parametrize("comment", ["", "site: 1", "ends; "])
def test_the_mark_leaves_an_admins_comment_as_it_was(comment):
    marked = replace(WAITS, comment=replace(WAITS, comment=comment).comment_with_mark)
    assert (marked.marked, marked.comment_with_mark, marked.comment_without_mark) == (True, marked.comment, comment)


@pytest.mark.parametrize(
    ("priority", "reason", "comment", "ours"),
    [
        (0, "JobHeldAdmin", HOLD_MARK, True),
        (0, "JobHeldAdmin", "", False),
        (0, "JobHeldUser", HOLD_MARK, False),
        (1, "None", HOLD_MARK, False),
    ],
)
def test_only_a_restores_hold_is_released(priority, reason, comment, ours):
    assert replace(WAITS, priority=priority, reason=reason, comment=comment).held_by_restore == ours


def test_a_job_that_was_cancelled_while_held_is_not_released():
    assert not replace(WAITS, state="CANCELLED", priority=0, reason="JobHeldAdmin", comment=HOLD_MARK).held_by_restore


def test_the_header_of_job_state_is_read():
    data = b"\0\0\0\x11PROTOCOL_VERSION\0" + struct.pack(">HqI", 0x2A00, 1_800_000_000, 94)
    assert Header.decode(data + b"more") == Header(1_800_000_000, 94)
    assert [Header.decode(each) for each in (b"", data[:-1], b"x" + data)] == [None] * 3


@pytest.mark.parametrize(
    ("start", "last", "others", "ids", "expected"),
    [
        (93, KnownId(200, True), [], IdRange(), NextId(5200, True, False)),
        (93, None, [], IdRange(), NextId(1_000_093, False, False)),
        (93, None, [KnownId(3_000_000, False)], IdRange(), NextId(4_000_000, False, False)),
        (93, KnownId(200, False), [], IdRange(), NextId(1_000_200, False, False)),
        (93, KnownId(2, True), [], IdRange(), NextId(1_000_093, False, False)),
        (60_000_000, KnownId(2, False), [], IdRange(), NextId(61_000_000, False, False)),
        (MAX_JOB_ID - 5, KnownId(100, True), [], IdRange(), NextId(5100, True, True)),
        (93, None, [], IdRange(first=500), NextId(1_000_500, False, False)),
        (90_000, None, [], IdRange(limit=100_001), NextId(15_000, False, True)),
    ],
)
def test_job_ids_go_on_past_all_that_may_have_been_given(start, last, others, ids, expected):
    assert next_id(start, last, others, unseen_gap(0, 60), ids) == expected


def test_the_gap_grows_with_the_clusters_pace_and_the_backups_age():
    assert unseen_gap(300_000, 6.5 * 86400) == 4_200_000


CONF = (
    "#SlurmctldHost=old\nslurmctldhost = a-0.b(a.ns) MaxJobCount=99999\r\nSlurmctldHost=backup\n"
    "SlurmctldAddr=10.0.0.1\n"
    "SlurmctldParameters=reconfig_on_restart,idle_on_node_suspend\nMaxJobId=8\nMinJobAge=2 maxjobid=9 # MaxJobId=7"
)


def test_the_private_slurmctld_answers_at_loopback_and_schedules_nothing():
    conf = private.private_conf(CONF)
    expected = {
        "SlurmctldHost": "a-0(127.0.0.1)",
        "SlurmctldAddr": "",
        "SlurmctldParameters": "enable_configless,idle_on_node_suspend",
        "SchedulerParameters": "sched_interval=-1,bf_interval=-1,requeue_delay=0",
        "MinJobAge": "0",
        "MaxJobCount": "99999",
        "MaxJobId": "9",
    }
    assert {key: private.setting(conf, key) for key in expected} == expected
    assert (private.host_name(conf), "backup" in conf) == ("a-0", False)


def test_no_limit_ends_a_job_in_the_private_slurmctld():
    conf = private.private_conf(
        f"{CONF}\nAccountingStorageEnforce=qos,limits\nPartitionName=a OverTimeLimit=5 State=UP"
    )
    assert re.findall(r"OverTimeLimit=(\S+)", conf) == ["UNLIMITED"]
    assert "PartitionName=a  State=UP\n" in conf
    assert [private.setting(conf, key) for key in ("ResvOverRun", "SlurmdTimeout", "AccountingStorageEnforce")] == [
        *("UNLIMITED", "0", "qos,limits,safe")
    ]


def test_its_pod_has_the_copy_wherever_the_original_was_mounted():
    def spec(name):
        sources = [{"configMap": {"name": name}}, {"configMap": {"name": "scripts"}}, {"secret": {"name": "conf"}}]
        return {"volumes": [{"configMap": {"name": name}}, {"projected": {"sources": sources}}]}

    original = {**spec("conf"), "subdomain": "service"}
    assert private.private_pod(original, "a-0", "conf", "copy") == {**spec("copy"), "hostname": "a-0"}
    assert original["volumes"] == spec("conf")["volumes"]
