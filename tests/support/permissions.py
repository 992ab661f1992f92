"""Service accounts under the collection's RBAC roles, bound as docs/permissions.md says."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

from sandbox.apiserver import ApiServer
from sandbox.state import CHECKOUT

HOME = "slipway"


@dataclass(frozen=True)
class Account:
    server: ApiServer
    name: str
    kubeconfig: Path

    @property
    def connection(self):
        return {"kubeconfig": str(self.kubeconfig)}

    def requests(self, mark):
        return self.server.audit.requests(mark, f"system:serviceaccount:{HOME}:{self.name}")

    def writes(self, mark):
        return [each for each in self.requests(mark) if each.is_write]


@dataclass(frozen=True)
class Accounts:
    """`kubectl` is the start of a command line that acts as the cluster's admin."""

    server: ApiServer
    kubectl: list
    folder: Path
    environment: dict | None = None

    def run(self, *words):
        done = subprocess.run([*self.kubectl, *words], env=self.environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def prepare(self, *namespaces):
        self.run("apply", "-f", CHECKOUT / "extensions" / "rbac")
        for name in (HOME, *namespaces):
            self.run("create", "namespace", name)

    def make(self, name, *everywhere, **within):
        """`everywhere` are roles for ClusterRoleBindings, and `within` gives roles their namespaces."""
        subject = f"--serviceaccount={HOME}:{name}"
        self.run("create", "serviceaccount", "-n", HOME, name)
        for role in ("viewer", *everywhere):
            self.run("create", "clusterrolebinding", f"{name}-{role}", f"--clusterrole=slipway-{role}", subject)
        for key, namespaces in within.items():
            role = key.replace("_", "-")
            for each in namespaces:
                self.run(
                    "create", "rolebinding", "-n", each, f"{name}-{role}", f"--clusterrole=slipway-{role}", subject
                )
        token = self.run("create", "token", "-n", HOME, name, "--duration=4h").strip()
        return Account(self.server, name, self.server.write_kubeconfig(self.folder / f"{name}.kubeconfig", token))
