"""The site playbook. Each test leaves the fleet changed, so order counts."""

import json

from tests.support.fleets import logged, logging_hooks, outcomes, reported


def works(fleet):
    return {name for name, each in reported(fleet.folder).items() if each["status"] in ("ok", "warning")}


def hooks(fleet, *names):
    (fleet.folder / "log").write_text("")
    return {name: str(fleet.folder / file) for name, file in logging_hooks(fleet.folder, *names).items()}


def test_a_namespace_admin_is_told_what_the_operator_needs_before_any_write(empty):
    mark = empty.sandbox.audit.mark()
    play = empty.play("tenant", "site")
    assert "may not create, patch customresourcedefinitions.apiextensions.k8s.io across the cluster" in play.output
    assert "may not create, delete, patch leases.coordination.k8s.io in the namespace slinky" in play.output
    assert {name: each[0] for name, each in outcomes(empty.folder).items()} == {
        "bird": "failed",
        "lab": "not-run",
        "hub": "not-run",
    }
    assert empty.writes("tenant", mark) == []


def test_three_clusters_come_up_and_each_operator_is_installed_once(fleet):
    found = reported(fleet.folder)
    assert works(fleet) == {"bird", "lab", "hub"}
    assert {name: each["wave"] for name, each in found.items()} == {"bird": 1, "hub": 1, "lab": 2}
    for each in found.values():
        assert {check["name"]: check["status"] for check in each["checks"]}["jobs"] == "passed"
    releases = json.loads(fleet.sandbox.run("helm", "list", "--all-namespaces", "--output=json").stdout)
    names = ("bird", "lab", "hub", "slurm-operator", "slurm-operator-crds", "sunk")
    assert {each["name"]: int(each["revision"]) for each in releases} == dict.fromkeys(names, 1)
    assert not any(change["namespace"] == "slinky" for change in found["lab"]["changes"])


def test_a_second_run_changes_nothing(fleet):
    mark = fleet.sandbox.audit.mark()
    play = fleet.ok("tenant", "site", operator={})
    assert (play.changed, fleet.writes("tenant", mark), works(fleet)) == (0, [], {"bird", "lab", "hub"})


def test_a_canary_that_fails_its_checks_leaves_the_others_untouched(fleet):
    fleet.hosts["bird"]["slurm_conf"] = {"MaxArraySize": 77}
    never = {"checks": ["custom"], "custom": [{"name": "never", "where": "controller", "script": "false"}]}
    own = hooks(fleet, "after_create", "before_verify", "after_verify", "on_failure")
    mark = fleet.sandbox.audit.mark()
    play = fleet.play("tenant", "site", slurm_conf={"MaxArraySize": 77}, verify=never, hooks=own)
    statuses = {name: each[0] for name, each in outcomes(fleet.folder).items()}
    assert (play.rc, statuses) == (2, {"bird": "failed", "lab": "not-run", "hub": "not-run"}), play.output[-9000:]
    assert {each.namespace for each in fleet.writes("tenant", mark)} == {"bird"}
    assert logged(fleet.folder) == ["bird after_create", "bird before_verify", "bird on_failure"]


def test_a_planner_sees_no_drift_and_its_plan_lets_an_admin_upgrade(fleet):
    mark = fleet.sandbox.audit.mark()
    fleet.ok("planner", "plan", "--limit=bird,hub", fail_on_drift=True)
    fleet.hosts["lab"]["images"] = {"worker": "sandbox.local/slurm:26.05"}
    fleet.hosts["bird"]["accounts"] = {"enforce": False, "accounts": [{"name": "physics"}]}
    fleet.hosts["hub"]["partitions"] = [{"name": "all", "nodes": ["cpu"], "max_time": "2:00:00"}]
    fleet.ok("planner", "plan")
    asked = fleet.accounts["planner"].requests(mark)
    assert [each for each in asked if each.is_write or each.dry_run] == []
    plans = reported(fleet.folder, "plan")
    assert {name: (each["run"], bool(each["changes"])) for name, each in plans.items() if name != "bird"} == {
        "lab": ("upgrade", True),
        "hub": ("create", True),
    }
    assert {"read-only-plan", "slurm-not-asked"} <= {each["id"] for each in plans["bird"]["findings"]}

    own = hooks(fleet, "before_upgrade", "after_upgrade", "before_accounts", "after_accounts")
    quick = {"checks": ["controller", "drift"]}
    fleet.ok("tenant", "site", approved_plan=str(fleet.folder / "plan.json"), hooks=own, verify=quick)
    assert logged(fleet.folder) == [
        "bird before_accounts",
        "bird after_accounts",
        "lab before_upgrade",
        "lab after_upgrade",
    ]
    assert "physics" in fleet.slurm("bird", "sacctmgr", "-nP", "show", "accounts", "format=Account").split()
    worker = fleet.sandbox.kubectl("get", "pod", "-n", "lab", "lab-worker-cpu-0")
    assert worker["spec"]["containers"][0]["image"] == "sandbox.local/slurm:26.05"
