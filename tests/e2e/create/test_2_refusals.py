"""What goes wrong is named early, and costs nothing."""

from tests.support.clusters import blocker_ids, inventory


def refused(fleet, *words, env=None, **hosts):
    mark = fleet.sandbox.audit.mark()
    play = fleet.create(*words, env=env, **hosts)
    assert play.failed == len(hosts), play.output
    assert "Traceback" not in play.output
    assert fleet.sandbox.audit.writes(mark) == []
    return play


def test_three_mistakes_give_three_findings_in_one_run(fleet, alpha):
    alpha["nodes"][0]["memory"] = "120GB"
    alpha["partitions"][1]["nodes"] = ["gpus"]
    alpha["logn"] = alpha.pop("login")
    play = refused(fleet, alpha=alpha)
    assert blocker_ids(play) == {"invalid-value", "unknown-node-group", "unknown-key"}
    said = " ".join(play.output.split())
    assert "slipway_nodes[0].memory: '120GB' is not a Kubernetes quantity. Fix: Write it as" in said
    assert "slipway_partitions[1].nodes: No worker group is named 'gpus'. Fix: Name one of: cpu, gpu." in said
    assert "slipway_logn: 'slipway_logn' is not a known key here. Fix: Remove it, or write 'slipway_login'" in said


def test_an_unreachable_api_server_is_named(fleet, alpha):
    play = refused(fleet, alpha={**alpha, "kubernetes": {"host": "https://127.0.0.1:1", "api_key": "unused-token"}})
    assert blocker_ids(play) == {"api-unreachable"}
    assert "127.0.0.1:1" in play.output


def test_a_missing_helm_is_named(fleet, beta, tmp_path):
    playbook = tmp_path / "no-helm.yml"
    playbook.write_text(
        f"- {{hosts: all, gather_facts: false, environment: {{PATH: {tmp_path}}}, roles: [slipway.slurm.cluster]}}"
    )
    mark = fleet.sandbox.audit.mark()
    play = fleet.sandbox.playbook(playbook, inventory(delta={**beta, "namespace": "delta"}))
    assert blocker_ids(play) == {"helm-missing"}, play.output
    assert fleet.sandbox.audit.writes(mark) == []


def test_an_image_that_cannot_be_pulled_is_named_before_the_timeout(fleet, beta):
    play = fleet.create(delta={**beta, "namespace": "delta", "nodes": [], "images": {"rest": "sandbox.local/absent:9"}})
    assert blocker_ids(play) == {"image-unavailable"}, play.output
    assert "sandbox.local/absent:9" in play.output
    fleet.sandbox.remove_namespace("delta")


def test_changes_that_would_lose_something_are_refused_together(fleet, alpha, beta):
    alpha["version"] = "1.1.2"
    alpha["database"]["password"] = "another-password"
    alpha["storage"]["home"]["size"] = "512Mi"
    alpha["login"]["name"] = "renamed"
    namesake = {**beta, "name": "beta", "namespace": "elsewhere", "version": alpha["version"]}  # they share an operator
    play = refused(fleet, alpha=alpha, namesake=namesake)
    assert blocker_ids(play) == {
        "version-change",
        "database-password-change",
        "volume-shrink",
        "deletes-stateful",
        "name-taken",
    }


def test_a_playbook_that_selects_no_cluster_fails(fleet, alpha):
    hosts = {**inventory(alpha=alpha), "others": {"hosts": {"bastion": {}}}}
    play = fleet.sandbox.playbook("slipway.slurm.create", hosts, "--limit=bastion")
    assert play.rc != 0
    assert "no-cluster-selected" in play.output
