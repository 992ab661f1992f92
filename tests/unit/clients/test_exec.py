"""Commands in a pod, run on this machine by a stand-in for exec that can lose the end of their output."""

import os
import re

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._clients.kube.stream import ExecInterrupted
from ansible_collections.slipway.slurm.plugins.module_utils._clients.pod_exec import ScriptError, find_pod
from ansible_collections.slipway.slurm.plugins.module_utils._clients.slurm import Slurm, SlurmError
from ansible_collections.slipway.slurm.plugins.module_utils._features.verify import probes, slurm_state

from tests.support.local_shell import LocalKube, LocalShell

# Stand-ins for Slurm's commands.
PROGRAMS = {
    "scontrol": """case "$*" in
*config) echo "MaxDBDMsgs = 20000";;
*nodes) echo "NodeName=n0 State=IDLE";;
*partitions) echo "PartitionName=all State=UP";;
*topology) echo "BlockName=b0 Nodes=n0";;
esac""",
    "sacctmgr": 'case "$*" in *config) echo "CommitDelay = 1";; *users*) echo ann;; *) echo "hpc|10.0.0.1";; esac',
    "squeue": 'case "$*" in *--jobs=7*) echo "7|RUNNING|n0|(null)|None";; esac',
    "sdiag": 'echo "DBD Agent queue size: 3"',
    "sinfo": 'echo "all|up"',
}
QUERIES = {
    "read": lambda slurm: slurm.read(str.split, "sinfo"),
    "config": Slurm.config,
    "slurmdbd's config": lambda slurm: slurm.config("sacctmgr"),
    "users": Slurm.users,
    "nodes": Slurm.nodes,
    "jobs": Slurm.jobs,
    "accounting_clusters": Slurm.accounting_clusters,
    "unsent_records": Slurm.unsent_records,
    "most_unsent_records": Slurm.most_unsent_records,
    "partition_states": Slurm.partition_states,
    "partitions": slurm_state.read_partitions,
    "topology": slurm_state.read_topology,
    "queue": lambda slurm: slurm_state.read_queue(slurm, {}),
    "probe_job": lambda slurm: probes.read_job(slurm, "7"),
}


@pytest.fixture
def cut(tmp_path):
    """Slurm, with the first `cuts` outputs cut short, and the commands that it ran."""
    for name, script in PROGRAMS.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)

    def cut(cuts):
        kube = LocalKube(f"{tmp_path}:{os.defpath}", lose=5, cuts=cuts)
        return Slurm.in_pod(LocalShell(kube)), kube.commands

    return cut


@pytest.mark.parametrize("query", QUERIES.values(), ids=QUERIES)
def test_a_query_whose_stream_is_cut_is_repeated(cut, query):
    slurm, commands = cut(3)
    assert query(slurm) == query(cut(0)[0])
    assert len(commands) == 4


def test_a_query_that_is_always_cut_gives_no_half_answer(cut):
    with pytest.raises(SlurmError, match="did not arrive"):
        cut(4)[0].users()


def test_only_a_repeatable_change_is_repeated(cut):
    slurm, commands = cut(1)
    with pytest.raises(SlurmError, match="did not arrive"):
        slurm.change("scontrol", "requeue", "7", repeatable=False)
    assert len(commands) == 1
    slurm, commands = cut(1)
    slurm.change("scontrol", "reconfigure", repeatable=True)
    assert len(commands) == 2


@pytest.mark.parametrize("run", [lambda pod: pod.exec("echo", "whole"), lambda pod: pod.text("echo whole")])
@pytest.mark.parametrize("lose", [1, 32, 35])
def test_a_lost_tail_is_noticed(run, lose):
    with pytest.raises(ExecInterrupted):
        run(LocalShell(lose=lose))


def test_a_command_that_fails_keeps_all_of_its_output():
    done = LocalShell().exec("sh", "-c", "cat; echo oops >&2; exit 3", stdin=b"\xff" * 100)
    assert (done.code, done.stdout, done.errors) == (3, b"\xff" * 100, "oops\n")
    with pytest.raises(ScriptError, match="oops"):
        LocalShell().text("echo oops >&2; false; echo never")


def test_a_secret_is_on_no_command_line_and_the_input_ends_without_being_closed():
    pod = LocalShell()
    assert b"".join(pod.stream('echo "$secret"; cat', secret=b"hunter2", stdin=b"rest")) == b"hunter2\nrest"
    assert not re.search("hunter2|rest", str(pod.kube.commands))


def test_a_command_that_overruns_its_limit_is_killed_in_the_pod():
    assert LocalShell().exec_or_kill("sleep", "30", seconds=1).said == "its time ran out"


@pytest.mark.parametrize(("ready", "expected"), [(False, "starting"), (True, "newer")])
def test_which_pod_is_entered(ready, expected):
    def pod(name, created, state="running", ready=True, **metadata):
        status = {"containerStatuses": [{"name": "main", "ready": ready, "state": {state: {}}}]}
        return {"metadata": {"name": name, "creationTimestamp": created, **metadata}, "status": status}

    kube = LocalKube()
    kube.list = lambda *_: [
        pod("crashing", "5", "waiting", ready=False),
        pod("leaving", "4", deletionTimestamp="now"),
        pod("starting", "3", ready=False),
        pod("older", "1"),
        pod("newer", "2"),
    ]
    assert find_pod(kube, "hpc", "", "main", ready=ready)["metadata"]["name"] == expected
