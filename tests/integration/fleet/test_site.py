"""Waves, hooks and conflicts through ansible-playbook, against a real API server that runs no pods."""

import json
import socket

import pytest

from sandbox import apiserver as apiservers
from tests.support.clusters import inventory
from tests.support.fleets import logged, logging_hooks, outcomes, reported, run_playbook


@pytest.fixture(scope="module")
def server():
    """Its own, in which nobody has installed an operator."""
    with apiservers.running() as server:
        yield server


@pytest.fixture
def fleet(server, repository):
    def make(**hosts):
        shared = {
            "platform": "slinky",
            "version": "1.2.1",
            "nodes": [{"name": "cpu", "count": 1}],
            "charts": {"repository": str(repository / "slinky")},
            "kubernetes": {"kubeconfig": str(server.kubeconfig)},
            "allow": ["node-capacity", "storage-class"],
        }
        return inventory(**{name: {**shared, "namespace": name, **own} for name, own in hosts.items()})

    mark = server.audit.mark()
    yield make
    assert server.audit.writes(mark) == []


@pytest.fixture
def closed_port():
    """Bound, so that nothing else can answer there."""
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield bound.getsockname()[1]


def passed(folder):
    return {host for host, (status, *_) in outcomes(folder).items() if status in ("ok", "warning")}


def test_waves_go_in_order_and_hooks_surround_each_stage(fleet, tmp_path):
    stages = ("before_site", "before_create", "after_create", "after_site")
    hooks = logging_hooks(tmp_path, *stages, "before_upgrade", "on_failure")
    hosts = fleet(
        late={"wave": "10", "hooks": hooks}, mid={"wave": 2, "hooks": hooks}, bird={"canary": "yes", "hooks": hooks}
    )
    play = run_playbook(tmp_path, "slipway.slurm.site", hosts, "--check")
    assert play.rc == 0, play.output
    assert logged(tmp_path) == [f"{host} {stage}" for host in ("bird", "mid", "late") for stage in stages]
    rows = {host: (each["wave"], each["run"], bool(each["changes"])) for host, each in reported(tmp_path).items()}
    assert rows == {"bird": (1, "create", True), "mid": (2, "create", True), "late": (3, "create", True)}
    assert play.output.count("CLUSTER  RESULT") == 1


def test_a_failing_hook_stops_the_later_waves_and_not_its_own(fleet, tmp_path):
    hooks = logging_hooks(tmp_path, "after_site", "on_failure")
    (tmp_path / "no.yml").write_text(json.dumps([{"name": "Veto", "fail": {"msg": "Mk-hidden"}, "no_log": True}]))
    own = {"canary": {"canary": True}, "bad": {}, "good": {}, "later": {"wave": 2}}
    own = {
        name: {**each, "hooks": {**hooks, **({"before_create": "no.yml"} if name == "bad" else {})}}
        for name, each in own.items()
    }
    play = run_playbook(tmp_path, "slipway.slurm.site", fleet(**own), "--check")
    assert {host for host, counts in play.recap.items() if counts["failed"]} == {"bad"}, play.output
    assert sorted(logged(tmp_path)) == ["bad on_failure", "canary after_site", "good after_site"]
    found = reported(tmp_path)
    assert (passed(tmp_path), found["later"]["status"]) == ({"canary", "good"}, "not-run")
    assert [each["reason"] for each in found["bad"]["findings"]] == ["The task 'Veto' failed."]
    assert found["later"]["findings"][0]["reason"].startswith("Wave 2 failed at bad.")
    assert found["later"]["changes"] is None
    assert "Mk-hidden" not in (tmp_path / "site.json").read_text()


def test_an_unreachable_cluster_shows_as_that_whether_or_not_its_turn_came(fleet, tmp_path, closed_port):
    hosts = fleet(bastion={"canary": True}, api={"kubernetes": {"host": f"https://127.0.0.1:{closed_port}"}}, well={})
    ssh = {"ansible_connection": "ssh", "ansible_host": "127.0.0.1", "ansible_port": closed_port}
    hosts["slurm_clusters"]["hosts"]["bastion"].update(ssh)
    play = run_playbook(tmp_path, "slipway.slurm.site", hosts)
    assert play.rc == 2, play.output
    assert outcomes(tmp_path) == {
        "bastion": ("unreachable", "host-unreachable"),
        "api": ("unreachable", "api-unreachable"),
        "well": ("not-run",),
    }, play.output


def test_mistakes_and_conflicts_of_any_wave_stop_the_canary_too(fleet, tmp_path, server):
    # The same Kubernetes, under another address.
    other_way = {
        "kubeconfig": str(server.kubeconfig),
        "host": server.host.replace("127.0.0.1", "localhost"),
        "validate_certs": False,
    }
    hosts = fleet(
        bird={"canary": True, "operator": {"manage": False}},
        one={"operator": {"replicas": 2}},
        two={"wave": 2, "kubernetes": other_way},
        typo={"wave": "last", "hooks": {"after_verify": "absent.yml"}},
        undefined={"timeout": "{{ nowhere }}"},
    )
    play = run_playbook(tmp_path, "slipway.slurm.site", hosts)
    assert outcomes(tmp_path) == {
        "bird": ("not-run",),
        "one": ("failed", "operator-conflict"),
        "two": ("failed", "operator-conflict"),
        "typo": ("failed", "invalid-value", "hook-missing"),
        "undefined": ("failed", "task-failed"),
    }, play.output
    assert (
        "with two, and wants another value of operator.replicas." in reported(tmp_path)["one"]["findings"][0]["reason"]
    )


@pytest.mark.parametrize("playbook", ["create", "plan"])
def test_create_and_plan_refuse_a_conflict_too(fleet, tmp_path, playbook):
    play = run_playbook(tmp_path, f"slipway.slurm.{playbook}", fleet(one={}, two={"version": "1.2.0"}))
    assert play.failed == 2, play.output
    assert "[operator-conflict]" in play.output
    if playbook == "plan":
        assert outcomes(tmp_path, "plan")["one"] == ("failed", "operator-conflict", "operator-conflict")
