"""One SUNK cluster on the sandbox, in a namespace of its own name."""

from dataclasses import dataclass

from sandbox.directory import openldap
from sandbox.state import ADDRESS
from tests.support.clusters import blocker_ids, inventory
from tests.support.directory import Directories
from tests.support.sandbox import Sandbox

_REVOKE = """
import sys, ldap3
address, admin, password, dn = sys.argv[1:]
with ldap3.Connection(address, admin, password, raise_exceptions=True) as connection:
    connection.modify(dn, {"sshPublicKey": [(ldap3.MODIFY_DELETE, [])]})
"""


@dataclass
class Cluster:
    sandbox: Sandbox
    name: str
    variables: dict

    def _run(self, *words, **changes):
        described = {**self.variables, "namespace": self.name, **changes}
        return self.sandbox.playbook("slipway.slurm.create", inventory(**{self.name: described}), *words)

    def create(self, *words, **changes):
        """The changes stay in its description."""
        self.variables = {**self.variables, **changes}
        play = self._run(*words)
        assert not play.rc, play.output
        return play

    def refuses(self, **changes):
        """The ids of the blockers, and the output. Nothing may have been written."""
        mark = self.sandbox.audit.mark()
        play = self._run(**changes)
        assert play.failed, play.output
        assert not self.writes(mark)
        return blocker_ids(play), play.output

    def writes(self, mark):
        return self.sandbox.audit.writes(mark)

    def slurm(self, *words):
        return self.sandbox.in_pod(self.name, f"deploy/{self.name}-controller", *words, container="slurmctld")

    def run_job(self, *words):
        """Its output, once sacct lists it."""
        script = 'echo $SLURM_JOB_ID; "$@"'
        job, _, output = self.slurm("srun", "--chdir=/tmp", "sh", "-c", script, "-", *words).partition("\n")
        self.sandbox.wait_for("sacct", lambda: self.slurm("sacct", "-nXPj", job, "-o", "state").strip() == "COMPLETED")
        return output

    def pods(self):
        listed = self.sandbox.kubectl("get", "pods", "-n", self.name, "--field-selector=status.phase=Running")
        return {pod["metadata"]["uid"]: pod["metadata"]["name"] for pod in listed["items"]}

    def replaced(self, before):
        """The parts of the cluster whose pods are no longer those of `before`."""
        now = self.pods()
        return {name.removeprefix(f"{self.name}-").split("-")[0] for uid, name in before.items() if uid not in now}

    def logs_in(self, user, service):
        host = f"{self.name}-{service}.{self.name}.svc.cluster.local"
        return Directories(self.sandbox).ssh(user, host, "id -un").stdout.strip() == user

    def revoke_key(self, user):
        """In the sandbox's OpenLDAP."""
        dn = f"uid={user},ou=people,{openldap.BASES['rfc2307']}"
        self.sandbox.run("python", "-c", _REVOKE, ADDRESS, openldap.ADMIN, openldap.ADMIN_PASSWORD, dn)
