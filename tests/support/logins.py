"""A cluster with a directory, as its users and its administrator meet it."""

from dataclasses import dataclass

from ansible_collections.slipway.slurm.plugins.module_utils._core.tree import merge

from tests.support.directory import Directories
from tests.support.sunk import SANDBOX_SUNK
from tests.support.sunkcluster import run_inside

ODD_PASSWORD = "p\"a's%s $HOME #x,y;(*)\\ ü"


def sunk_with(version, identity, **sections):
    return {
        **SANDBOX_SUNK,
        "version": version,
        "nodes": [{"name": "cpu", "count": 1, "cpu": 2, "memory": "1Gi"}],
        "storage": {"home": {"size": "1Gi"}},
        "database": {"backend": "bitnami" if version.startswith("6.") else "moco"},
        "identity": {**identity, "sudo_groups": ["hpc-admins"]},
        "login": {"groups": [{"name": "slurm-users", "user_pods": False}]},
        **sections,
    }


def found(result, severity="blocker"):
    """Each finding's reason, by its id."""
    reasons = {}
    for each in result["findings"]:
        if each["severity"] == severity:
            reasons[each["id"]] = f"{reasons.get(each['id'], '')} {each['reason']}"
    return reasons


@dataclass
class Cluster:
    directories: Directories
    name: str
    description: dict
    home: str

    @property
    def sandbox(self):
        return self.directories.sandbox

    def described(self, **changes):
        return merge({"name": self.name, "namespace": self.name}, self.description, changes)

    @property
    def namespace(self):
        return self.described()["namespace"]

    def run(self, module="cluster", check=False, part=None, allow=(), **changes):
        """The module's result. Changes that were applied stay in the description."""
        description = self.described(**changes, allow=[*self.description["allow"], *allow])
        arguments = {"description": description, **({"part": part} if part else {})}
        result = run_inside(self.sandbox, module, check=check, **arguments)
        if module == "cluster" and not check and not result.get("failed"):
            self.description = merge(self.description, changes)
        return result

    def pods(self):
        items = self.sandbox.kubectl("get", "pods", "-n", self.namespace)["items"]
        return {
            pod["metadata"]["uid"]: pod
            for pod in items
            if pod["status"]["phase"] == "Running" and "deletionTimestamp" not in pod["metadata"]
        }

    def _pod(self, *containers):
        for pod in self.pods().values():
            for container in pod["spec"]["containers"]:
                if container["name"] in containers:
                    return pod, container["name"]
        raise AssertionError(f"No pod in {self.namespace} has a container called {' or '.join(containers)}.")

    def as_root(self, script, containers=("login", "sshd")):
        pod, container = self._pod(*containers)
        return self.sandbox.in_pod(self.namespace, pod["metadata"]["name"], "sh", "-c", script, container=container)

    def slurm(self, script):
        return self.as_root(script, ["slurmctld"])

    def ssh(self, user, command):
        return self.directories.ssh(user, self._pod("login", "sshd")[0]["status"]["podIP"], command)

    def says(self, user, command):
        done = self.ssh(user, command)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def refuses(self, user):
        done = self.ssh(user, "true")
        assert done.returncode == 0 or any(text in done.stderr for text in ("denied", "closed by")), done.stderr
        return done.returncode != 0
