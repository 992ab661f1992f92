"""The queue's queries, with scripts as stand-ins for Slurm's commands. The first answer is always cut short."""

import os

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.data.job_queue import JobQueue
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.data.queued_jobs import QueueEntry

from tests.support.local_shell import LocalShell


def queue_with(folder, command, script):
    (folder / command).write_text(f"#!/bin/sh\n{script}\n")
    (folder / command).chmod(0o755)
    return JobQueue(LocalShell(path=f"{folder}:{os.defpath}", lose=5, cuts=1))


def test_only_scrontabs_jobs_recur_and_one_that_has_gone_is_no_error(tmp_path):
    script = 'case $4 in 1) echo "JobId=1 JobName=a CronJob=Yes";; 2) exit 1;; *) echo "JobId=$4 JobName=b";; esac'
    queue = queue_with(tmp_path, "scontrol", script)
    assert queue.recurring(QueueEntry(id, "PENDING") for id in (3, 1, 2)) == {1}


@pytest.mark.parametrize(
    ("script", "delay"),
    [("echo 'CommitDelay   = 5'", 5), ("echo 'CommitDelay = Yes'", 1), ("echo 'CommitDelay = No'", 0), ("false", None)],
)
def test_the_commit_delay_is_unknown_only_without_slurmdbd(tmp_path, script, delay):
    assert queue_with(tmp_path, "sacctmgr", script).commit_delay() == delay
