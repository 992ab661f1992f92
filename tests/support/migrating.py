"""A SUNK cluster with a history and a queue, and ways to migrate it inside the sandbox."""

import json
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from ansible_collections.slipway.slurm.plugins.module_utils._ansible.execution import execute
from ansible_collections.slipway.slurm.plugins.modules.migrate import TASK

from sandbox import directory
from sandbox.state import CHECKOUT
from tests.support.backups import Site
from tests.support.clusters import inventory
from tests.support.directory import Directories
from tests.support.killing import Killed, kill_at_line, watching
from tests.support.modules import ok
from tests.support.sunk import SANDBOX_SUNK, SIX

FIRST_8 = "8.0.0"
PARTITIONS = {"main": "up", "repair": "down", "old": "drain"}
USERS = "getent passwd alice bob carol"
_QUEUE = "squeue -ah -o '%i %u %U %P %a %q %j %T' | sort"


def described(name, version, folder, **sections):
    return {
        **SANDBOX_SUNK,
        "name": name,
        "namespace": name,
        "version": version,
        "nodes": [{"name": "cpu", "count": 1}],
        "partitions": [{"name": "main", "default": True}, "repair", "old"],
        "backup": {"folder": str(folder), "passphrase": "only-for-this-test"},
        **sections,
    }


def on_6(sandbox, folder):
    """Bitnami and SSSD, and the same cluster as it should be on 8.0."""
    directories = Directories(sandbox)
    login = {"groups": [{"name": "slurm-users", "user_pods": False}]}
    old = Migrant(sandbox, described("six", SIX, folder, identity=directories.ldap(), login=login))
    # nsscache takes no CA. And its provisioning would make Slurm users of its own.
    ldap = directories.ldap(uri=f"ldap://{directory.LDAP_HOST}", start_tls=False)["ldap"]
    identity = {"ldap": ldap, "provision_users": False}
    allow = [*old.description["allow"], "cleartext-ldap"]
    return old, old.but(version=FIRST_8, identity=identity, allow=allow)


@dataclass(frozen=True)
class Migrant(Site):
    @property
    def name(self):
        return self.description["name"]

    def but(self, **sections):
        return replace(self, description={**self.description, **sections})

    def create(self):
        return ok(self.call("cluster"))

    def migrate(self, action="forward", **options):
        return self.call("migrate", action=action, confirm=[self.name], **options)

    def migrate_through_kills(self, action="forward"):
        """Each step is killed once before its work and once after it. The result gains `points`."""
        return self._killed(action, None)

    def run_until(self, step):
        """Leave a migration that was killed just before this step."""
        assert (result := self._killed("forward", step)) is None, result

    def _killed(self, action, until):
        arguments = {"description": self.description, "action": action, "confirm": [self.name]}
        order, env = json.dumps([arguments, until]), {"PYTHONPATH": str(CHECKOUT / ".collections")}
        return json.loads(self.sandbox.run(sys.executable, "-m", __name__, stdin=order, env=env, timeout=3600).stdout)

    def play(self, playbook="migrate", *words):
        hosts = inventory(**{self.name: self.description})
        return self.sandbox.playbook(f"slipway.slurm.{playbook}", hosts, "-e", f"slipway_confirm={self.name}", *words)

    def kill_playbook_at(self, step, folder):
        """With SIGKILL, so its Lease stays behind."""
        (hosts := Path(folder, "inventory.yml")).write_text(json.dumps(inventory(**{self.name: self.description})))
        words = ("ansible-playbook", "-i", hosts, "slipway.slurm.migrate", "-e", f"slipway_confirm={self.name}")
        env = {**self.sandbox.state.environment(), "PYTHONUNBUFFERED": "1"}
        with subprocess.Popen(
            self.sandbox.command(*words),
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        ) as process:
            kill_at_line(process, f"migrate {self.name}: {step}")
        # In place of the wait for it to expire.
        self.sandbox.run("kubectl", "delete", "lease", "--all", "-n", self.namespace)

    def populate(self):
        """The IDs of a held job, an array that waits for it, and a held job in the partition `repair`."""
        self.create()
        self.make_history()
        held = self.submit("--hold", "-J", "held", "--qos=normal", "-A", "physics")
        return held, self.submit(f"--dependency={held}", "--array=1-3"), self.submit("-p", "repair", "--hold")

    def close_by_hand(self, job):
        """After this only its partition's state keeps the job back, which slurmctld forgets when it restarts."""
        self.slurm("; ".join(f"scontrol update PartitionName={name} State={to}" for name, to in PARTITIONS.items()))
        self.slurm(f"scontrol release {job}")

    def partitions(self):
        return dict(line.split() for line in self.slurm(f"sinfo -hs -p {','.join(PARTITIONS)} -o '%R %a'").splitlines())

    def held(self, users=True):
        """All that a migration must keep, as an admin would list it."""
        entries = [line.split(":") for line in self.slurm(USERS).splitlines()] if users else []
        known = {name: (uid, gid) for name, _, uid, gid, *_ in entries}
        return {**self.records(), "queue": self.slurm(_QUEUE), "partitions": self.partitions(), "users": known}

    def jwt_key(self):
        return self.slurm("sha256sum /etc/slurm/jwt.key")

    def names(self, kind):
        return {each["metadata"]["name"] for each in self.sandbox.kubectl("get", kind, "-n", self.namespace)["items"]}

    def reclaim_policies(self):
        volumes = (each["spec"] for each in self.sandbox.kubectl("get", "pv")["items"])
        return {
            each["claimRef"]["name"]: each["persistentVolumeReclaimPolicy"]
            for each in volumes
            if each["claimRef"]["namespace"] == self.namespace
        }


def _through_kills(arguments, until):
    points = []

    def kill(point):
        if point.step == until if until else point not in points:
            points.append(point)
            raise Killed

    while True:
        try:
            with watching(kill):
                return {**execute(TASK, arguments, check_mode=False, diff=False), "points": points}
        except Killed:
            if until:
                return None


if __name__ == "__main__":
    json.dump(_through_kills(*json.load(sys.stdin)), sys.stdout)
