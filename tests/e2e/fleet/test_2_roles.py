"""The other playbooks, each under the RBAC role that is meant for it. Order counts."""

import json

import pytest

from tests.support.clusters import blocker_ids
from tests.support.fleets import reported


def test_the_installer_alone_changes_the_operator_and_cannot_run_a_cluster(fleet):
    playbook = fleet.folder / "operator.yml"
    playbook.write_text(json.dumps([{"hosts": "hub", "gather_facts": False, "roles": ["slipway.slurm.operator"]}]))
    fleet.hosts["hub"]["operator"] = {"resources": {"cpu": "100m"}}
    assert fleet.ok("installer", str(playbook)).changed == 1
    mark = fleet.sandbox.audit.mark()
    play = fleet.play("installer", "backup", "--limit=lab")
    assert "The account may not create, get pods/exec in the namespace lab." in play.output
    assert fleet.writes("installer", mark) == []


@pytest.mark.parametrize("playbook", ["backup", "rotate"])
def test_a_planner_is_refused_before_any_write(fleet, playbook):
    mark = fleet.sandbox.audit.mark()
    play = fleet.play("planner", playbook, "--limit=bird", rotate="database_password")
    assert blocker_ids(play) == {"permission-missing"}, play.output
    assert "may not create, delete, patch leases.coordination.k8s.io in the namespace bird" in play.output
    assert fleet.writes("planner", mark) == []


def test_a_namespace_admin_backs_up_and_needs_the_data_mover_to_rotate_or_restore(fleet):
    fleet.ok("tenant", "backup", "--limit=bird,hub")
    assert fleet.ok("restorer", "rotate", "--limit=bird", rotate="database_password").changed == 1
    mark = fleet.sandbox.audit.mark()
    play = fleet.play("tenant", "restore", "--limit=bird", confirm="bird", restore_from="latest")
    assert blocker_ids(play) == {"permission-missing"}, play.output
    assert "validatingadmissionpolicies.admissionregistration.k8s.io across the cluster" in play.output
    assert fleet.writes("tenant", mark) == []


def test_an_admin_of_one_namespace_drains_resumes_and_destroys_its_cluster(fleet):
    fleet.ok("confined", "drain", "--limit=lab")
    assert fleet.slurm("lab", "sinfo", "-ho", "%t").split() == ["drain"]
    assert fleet.ok("confined", "resume", "--limit=lab").changed == 1
    assert fleet.ok("confined", "site", "--limit=lab", verify={"level": "read-only"}).changed == 0
    fleet.ok("confined", "destroy", "--limit=lab", confirm="lab", purge="claims,keys")
    assert fleet.sandbox.kubectl("get", "controllers.slinky.slurm.net,pvc", "-n", "lab")["items"] == []


@pytest.mark.soak
def test_with_the_data_mover_site_migrates_as_a_planner_planned(fleet):
    fleet.hosts["hub"]["database"] = {"backend": "mariadb", "resources": {"memory": "512Mi"}}
    fleet.ok("planner", "plan", "--limit=hub")
    mark = fleet.sandbox.audit.mark()
    play = fleet.play("tenant", "site", "--limit=hub", confirm="hub")
    assert "The account may not get, patch persistentvolumes across the cluster." in play.output, play.output
    assert fleet.writes("tenant", mark) == []
    fleet.ok("restorer", "site", "--limit=hub", confirm="hub", approved_plan=str(fleet.folder / "plan.json"))
    found = reported(fleet.folder)["hub"]
    assert (found["run"], {each["name"]: each["status"] for each in found["checks"]}["sacct"]) == ("migrate", "passed")


@pytest.mark.soak
def test_with_the_data_mover_it_restores(fleet):
    fleet.ok("restorer", "backup", "--limit=bird")
    fleet.slurm("bird", "sacctmgr", "--immediate", "add", "account", "later")
    fleet.ok("restorer", "restore", "--limit=bird", confirm="bird", restore_from="latest")
    assert "later" not in fleet.slurm("bird", "sacctmgr", "-nP", "show", "accounts", "format=Account").split()
