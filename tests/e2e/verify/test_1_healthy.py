"""Clusters that work: they pass, nothing stays behind, and the reports tell of the whole fleet."""

import json
from html import escape
from xml.etree import ElementTree

import pytest

from tests.support.clusters import inventory
from tests.support.modules import ids, ok
from tests.support.verifying import HOSTILE, said, statuses

PROBES = ("jobs", "multi-node", "output", "sacct", "rest")


def others(result):
    return {name: status for name, status in statuses(ok(result)).items() if status != "passed"}


def test_slinky_passes_and_nothing_stays_behind(lab):
    mark = lab.sandbox.audit.mark()
    result = lab.verify(gpu=True)
    assert lab.sandbox.audit.writes(mark) == []
    assert others(result) == {"rest": "warning"}
    assert "rest-without-directory" in said(result, "rest")
    assert not result["changed"]
    assert lab.queue() == []
    assert lab.kubectl("exec", "lab-worker-cpu-0", "-c", "slurmd", "--", "find", "/home", "-name", "*slipway*") == ""
    recorded = lab.slurm(
        "sacct", "-anXP", "--name=slipway-verify", "--state=CD", "-S", "now-1hour", "-E", "now", "-o", "UID"
    )
    assert recorded.split().count("2001") >= 5


def test_sunk_passes(hub):
    hub.until("jobs", "passed")
    result = hub.verify()
    assert others(result) == {"webhook": "skipped", "certificates": "skipped"}
    assert result["cluster"]["dashboards"]["nodes"] == "https://grafana.example.org/d/nodes"
    assert hub.queue() == []


@pytest.mark.parametrize("how", [{"level": "read-only"}, {"check": True}])
def test_the_read_only_level_submits_nothing(lab, how):
    def submitted():
        return [line for line in lab.slurm("sdiag").splitlines() if "Jobs submitted" in line]

    before, mark = submitted(), lab.sandbox.audit.mark()
    assert others(lab.verify(**how)) == dict.fromkeys(PROBES, "skipped")
    assert (submitted(), lab.sandbox.audit.writes(mark)) == (before, [])


def test_checks_of_your_own(lab):
    custom = [
        {"name": "who", "script": "id -un"},
        {"name": "daemon", "where": "controller", "script": "scontrol ping", "read_only": True},
        {"name": "mount", "where": "worker", "script": "ls /datasets", "fix": "Mount the datasets."},
        {"name": "quoted", "where": "job", "partition": "accel", "script": """echo "'$SLURMD_NODENAME'" '$(x)'"""},
        {"name": "crash", "where": "job", "script": "echo no licence >&2; exit 3"},
    ]
    result = lab.verify("custom", custom=custom)
    checks = {each["name"]: each for each in result["checks"]}
    assert [name for name, status in statuses(result).items() if status == "failed"] == ["mount", "crash"]
    assert (checks["who"]["summary"], checks["quoted"]["summary"]) == ("alice", "'gpu-0' $(x)")
    assert "No such file" in said(result, "mount")["check-failed"]
    assert "Mount the datasets." in result["msg"]
    assert "no licence" in said(result, "crash")["probe-failed"]


def test_nccl_and_metrics_against_stand_ins_of_their_programs(lab):
    server = "mkdir /tmp/m; cd /tmp/m; echo 'slurm_nodes{slurm_cluster=\"lab\"} 3' >good; echo 'slurm_nodes 3' >bare;"
    server += "setsid timeout 300 python3 -m http.server --bind 127.0.0.1 9100 >/dev/null 2>&1 &"
    lab.slurm("sh", "-c", server)
    lab.until("metrics", "passed", metrics_url="http://127.0.0.1:9100/good")
    nccl = {"nodes": 1, "command": 'srun echo "# Avg bus bandwidth    : 41.5"', "min_bandwidth": 100}
    result = lab.verify("nccl", "metrics", nccl=nccl, metrics_url="http://127.0.0.1:9100/bare")
    assert ids(result) == ["nccl-slow", "metrics-unlabelled"]
    assert "gpu-0 is 41.5 GB/s" in result["msg"]


def test_on_a_full_cluster_the_probe_is_reported_as_queued_and_cancelled(lab):
    job = lab.slurm(
        "sbatch", "--parsable", "-paccel", "--exclusive", "-Jwork", "-D/tmp", "-o/dev/null", "--wrap=sleep 900"
    )
    try:
        lab.sandbox.wait_for("the job to start", lambda: lab.slurm("squeue", "-h", "--states=R"))
        result = ok(lab.verify("jobs", "sacct", partitions=["accel"], patience=2))
        assert statuses(result) == {"jobs": "inconclusive", "sacct": "inconclusive"}
        assert "stayed queued" in said(result, "jobs")["probe-queued"]
        assert lab.queue() == ["work"]
        assert [(each["state"], each["nodes"]) for each in lab.info()["jobs"]] == [("running", ["gpu-0"])]
    finally:
        lab.slurm("scancel", job.strip())


def test_cluster_info(hub):
    info = ok(hub.info())
    assert (info["platform"], info["versions"]["installed"], info["versions"]["slurm"][:5]) == (
        "sunk",
        "8.3.0",
        "24.11",
    )
    assert [(each["group"], each["state"], each["memory_mib"]) for each in info["nodes"]] == [("cpu", "idle", 1024)] * 2
    assert (info["database"]["backend"], info["database"]["ready"]) == ("moco", True)
    assert [each["port"] for each in info["login"] if each["addresses"]] == [22]
    assert ("SlurmCluster", "Ready", "True") in [(c["kind"], c["type"], c["status"]) for c in info["conditions"]]


def test_segment_capacity_is_the_published_example(racks):
    """Four racks have 8 idle nodes and one has 18. The sixth has 17, and a job that takes its block for itself."""
    racks.poll("r[1-6]-[01-18]")
    racks.slurm("scontrol", "update", "NodeName=r[1-4]-[09-18]", "State=DRAIN", "Reason=repair")
    racks.slurm("salloc", "--no-shell", "--nodelist=r6-01", "--exclusive=topo")
    found = ok(racks.info(segment=6))["segment_capacity"]
    assert (found["usable_blocks"], found["segments"], found["nodes"]) == (5, 7, 42)
    assert [(each["size"], each["idle"]) for each in found["blocks"]] == [*[(18, 8)] * 4, (18, 18), (18, 0)]
    assert found["blocks"][5]["exclusive"]
    racks.slurm("scontrol", "create", "PartitionName=half", "Nodes=r5-[01-13]")
    assert ok(racks.info(segment=6, partitions="half"))["segment_capacity"]["segments"] == 2
    assert ids(racks.info(partitions="halve")) == ["partition-missing"]


def test_the_playbook_reports_on_the_whole_fleet_and_then_fails(lab, hub, tmp_path):
    quick = {"verify": {"checks": "node-states,controller"}, "output_dir": str(tmp_path)}
    fleet = inventory(
        absent={**lab.description, **quick, "name": "absent"},
        lab={**lab.description, **quick},
        hub={**hub.description, **quick, "ship_modules": True},
        cut={**lab.description, **quick, "kubernetes": {"host": "https://127.0.0.1:1"}},
        bastion={**lab.description, **quick},
        undefined={**lab.description, **quick, "timeout": "{{ nowhere }}"},
    )
    # Inside the sandbox, whose loopback has nothing on that port.
    behind = {"ansible_connection": "ssh", "ansible_host": "127.0.0.1", "ansible_port": 1}
    fleet["slurm_clusters"]["hosts"]["bastion"] |= behind
    lab.slurm("scontrol", "update", "NodeName=cpu-1", "State=DRAIN", f"Reason=x {HOSTILE} x")
    try:
        play = lab.sandbox.playbook("slipway.slurm.verify", fleet)
    finally:
        lab.slurm("scontrol", "update", "NodeName=cpu-1", "State=RESUME")
    assert play.rc
    assert {host for host, counts in play.recap.items() if counts["failed"]} == {
        "absent",
        "cut",
        "bastion",
        "undefined",
    }
    report = json.loads((tmp_path / "verify.json").read_text())
    assert {each["name"]: each["status"] for each in report["clusters"]} == {
        "absent": "failed",
        "lab": "warning",
        "hub": "ok",
        "cut": "unreachable",
        "bastion": "unreachable",
        "undefined": "failed",
    }
    assert HOSTILE in said(report["clusters"][1], "node-states")["nodes-drained"]
    assert HOSTILE in play.output.partition("SEVERITY")[2]
    assert HOSTILE in "".join(ElementTree.parse(tmp_path / "verify.xml").getroot().itertext())
    page = (tmp_path / "verify.html").read_text()
    assert escape(HOSTILE, quote=False) in page
    assert "<img" not in page
