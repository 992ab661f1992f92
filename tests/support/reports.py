"""Results as a playbook registers them, for the tests of the reports."""

from ansible_collections.slipway.slurm.plugins.module_utils._core.findings import blocker, note, warning
from ansible_collections.slipway.slurm.plugins.module_utils._features.verify import segments
from ansible_collections.slipway.slurm.plugins.module_utils._features.verify.checks import BUILT_IN, CheckResult
from ansible_collections.slipway.slurm.plugins.module_utils._features.verify.verdict import Status, Verdict

from tests.support.modules import ok, run_module


def verified(reason="NHC: GPU fell off the bus", nodes=40, link="https://grafana.example.org/d/nodes"):
    """A cluster with one node down and one drained for `reason`, and a check of each status."""
    names = [f"gpu-{index}" for index in range(nodes)]
    slices = {"down": names[:1], "drained": names[1:2], "missing": names[2:3], "busy": names[3::2], "idle": names[4::2]}
    down = blocker("node-down", "slipway_nodes", f"1 node down: gpu-0. Slurm's reason: {reason}", "Resume it.")
    silent = blocker("slurm-silent", "Slurm in hpc", "Slurm gives no answer.", "Look at its log.")
    verdicts = [
        Verdict("fine", [note("by-the-way", "slipway_rest", "A remark.", "None is needed.")]),
        Verdict(reason, [down]),
        Verdict("Could not run", [silent], Status.ERROR),
        Verdict("one", [warning("nodes-drained", "slipway_nodes", f"Drained: {reason}", "Resume it.")]),
        Verdict(
            "queued", [warning("probe-queued", "partition all", "It stayed queued.", "Wait.")], Status.INCONCLUSIVE
        ),
        Verdict("Nothing", unless_worse=Status.SKIPPED),
    ]
    blocks = [segments.Block(f"rack-{index}", 18, index * 5 % 16, index % 3) for index in range(nodes // 18)]
    cluster = {
        "name": "hpc",
        "namespace": "hpc",
        "platform": "sunk",
        "versions": {"described": "8.3.0", "installed": "8.3.0", "kubernetes": "1.34.3", "slurm": "25.11.2"},
        "node_counts": {state: len(each) for state, each in slices.items()},
        "job_counts": {"running": 12},
        "node_map": [
            {"group": "gpu", "state": state, "reason": reason if state in ("down", "drained") else "", "nodes": each}
            for state, each in slices.items()
        ],
        "partitions": [{"name": "all", "state": "up", "default": True, "nodes": nodes, "idle": nodes // 2}],
        "login": [{"service": "hpc-login", "host": "hpc-login.hpc.svc", "addresses": [], "port": 22, "ready_pods": 1}],
        "dashboards": {"nodes": link},
        "segment_capacity": segments.capacity(blocks, 6),
    }
    checks = [CheckResult(check, verdict).as_dict() for check, verdict in zip(BUILT_IN, verdicts, strict=False)]
    findings = [each for check in checks for each in check["findings"]]
    return {"changes": [], "checks": checks, "cluster": cluster, "findings": findings}


def planned():
    change = {"action": "update", "kind": "NodeSet", "namespace": "hpc", "name": "gpu", "detail": "rolls 2 nodes"}
    cost = {
        "rolling_nodes": ["gpu-0", "gpu-1"],
        "leaving_nodes": [],
        "jobs": [{"id": "7", "user": "alice", "nodes": ["gpu-0"], "time_left": "2-00:00:00"}],
        "users": ["alice"],
        "longest_time_left": "2-00:00:00",
        "out_at_once": {"nodes": 1, "cpus": 96, "gpus": 8},
        "capacity_lost": {"nodes": 0, "cpus": 0, "gpus": 0},
        "irreversible": ["The home claim grows, and cannot shrink again."],
    }
    changes = [{**change, "impact": "rolls-nodes"}]
    return {"changes": changes, "findings": [], "run": "create", "cost": cost, "fingerprint": "1.ab.cd", "text": ["a"]}


def written(**clusters):
    """The report's files by suffix."""
    files = ok(run_module("report", {"clusters": clusters}))["_files_to_write"]
    return {each["path"].rpartition(".")[2]: each["content"] for each in files}
