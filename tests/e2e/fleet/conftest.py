"""Three clusters in one Kubernetes. No playbook here runs as its admin: each has a token of the shipped RBAC roles."""

from dataclasses import dataclass, field

import pytest

from sandbox.tools import program
from tests.support.clusters import SANDBOX_SLINKY, copy_of, inventory
from tests.support.permissions import Accounts
from tests.support.sunk import EIGHT, SANDBOX_SUNK
from tests.support.upgrading import backup_to

NODES = [{"name": "cpu", "count": 1, "cpu": 2, "memory": "1Gi"}]
CLUSTERS = {
    "bird": {**SANDBOX_SLINKY, "canary": True, "database": {"backend": "mariadb", "resources": {"memory": "512Mi"}}},
    "lab": {**SANDBOX_SLINKY, "operator": {"manage": False}},
    "hub": {**SANDBOX_SUNK, "version": EIGHT},
}
OPERATORS = ("slinky", "sunk")


@dataclass
class Fleet:
    """`hosts` is what has been applied, or is about to be."""

    sandbox: object
    folder: object
    hosts: dict
    accounts: dict = field(default_factory=dict)

    def play(self, account, playbook, *words, **variables):
        shared = {"kubernetes": self.accounts[account].connection, "output_dir": str(self.folder), **variables}
        hosts = inventory(**{name: {**own, **shared} for name, own in self.hosts.items()})
        return self.sandbox.playbook(playbook if "/" in playbook else f"slipway.slurm.{playbook}", hosts, *words)

    def ok(self, *words, **variables):
        play = self.play(*words, **variables)
        assert play.rc == 0, play.output[-9000:]
        return play

    def writes(self, account, mark):
        return self.accounts[account].writes(mark)

    def slurm(self, name, *words):
        pod = "deploy/hub-controller" if name == "hub" else f"{name}-controller-0"
        return self.sandbox.in_pod(name, pod, *words, container="slurmctld")


@pytest.fixture(scope="package")
def empty(sandbox, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fleet")
    common = {"nodes": NODES, "login": {"enabled": False}, "backup": backup_to(folder / "backups"), "timeout": 400}
    fleet = Fleet(
        sandbox, folder, {name: copy_of({**own, **common, "namespace": name}) for name, own in CLUSTERS.items()}
    )
    kubectl = sandbox.command(program("kubectl"), f"--kubeconfig={sandbox.kubeconfig}")
    accounts = Accounts(sandbox.state.api, kubectl, folder, sandbox.state.environment())
    accounts.prepare(*CLUSTERS, *OPERATORS)
    made = [
        accounts.make("planner", planner=[*CLUSTERS, *OPERATORS]),
        accounts.make("tenant", namespace_admin=CLUSTERS, planner=OPERATORS),
        accounts.make("confined", namespace_admin=["lab"]),
        accounts.make("installer", "operator-installer"),
        accounts.make("platform", "operator-installer", namespace_admin=CLUSTERS),
        accounts.make("restorer", "data-mover", namespace_admin=CLUSTERS, planner=OPERATORS),
    ]
    fleet.accounts = {each.name: each for each in made}
    return fleet


@pytest.fixture(scope="package")
def fleet(empty):
    """With no canary, so that all three start together and two of them need the same operator."""
    empty.ok("platform", "site", canary=False, operator={})
    return empty
