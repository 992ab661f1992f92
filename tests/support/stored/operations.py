"""Two clusters, and every journaled operation on them, in an order in which one can follow the other."""

from dataclasses import dataclass, field

from tests.support.clusters import PUBLIC_KEY, SANDBOX_SLINKY
from tests.support.migrating import Migrant, on_6
from tests.support.modules import ok
from tests.support.stored.samples import PASSPHRASE
from tests.support.upgrading import ADMIN_REASON

ALLOW = ["node-capacity", "cgroup-v1"]


@dataclass(frozen=True)
class Operation:
    """`halfway` is where the earlier release is killed. A way back starts from a migration killed at `turn_at`."""

    site: Migrant
    module: str
    halfway: tuple
    options: dict = field(default_factory=dict)
    turn_at: tuple | None = None

    def prepare(self, release, label):
        if self.turn_at:
            options = {**self.options, "action": "forward"}
            result = release.run(self.site, self.module, f"{label}.before", kill_at=self.turn_at, **options)
            assert result == {"killed": True}, result

    def run(self, release, label, **options):
        return release.run(self.site, self.module, label, **self.options, **options)


def slinky(sandbox, folder):
    """The cluster, and its operations by name."""
    old = Migrant(
        sandbox,
        {
            **SANDBOX_SLINKY,
            "version": "1.1.2",
            "name": "hpc",
            "namespace": "hpc",
            "nodes": [{"name": "cpu", "count": 2, "memory": "1Gi"}],
            "database": {"backend": "mariadb", "resources": {"memory": "512Mi"}},
            "login": {"root_keys": [PUBLIC_KEY]},
            "backup": {"folder": str(folder / "backups"), "passphrase": PASSPHRASE},
            "allow": ALLOW,
        },
    )
    new, confirm = old.but(version="1.2.1"), {"confirm": ["hpc"]}
    credentials = {"credentials": ["database_password", "jwt_key"]}
    return old, {
        "rotate": Operation(old, "rotate", ("database_password: set", True), credentials),
        "restore": Operation(old, "restore", ("database", False), {"backup": "latest", **confirm}),
        "upgrade": Operation(new, "upgrade", ("canary", True)),
        "destroy": Operation(new, "destroy", ("delete", False), confirm),
    }


def sunk(sandbox, folder):
    """The cluster, and its operations by name. The database's move is verified, and so has that step."""
    old, new = on_6(sandbox, folder / "backups")
    allow = [*ALLOW, "cleartext-ldap", "back-loses-work:six"]

    def leg(name, halfway, turn_at=None, verify=False):
        site = new.but(allow=allow, migrate={"stop_after": name}, upgrade={"verify": verify})
        options = {"action": "back" if turn_at else "forward", "confirm": ["six"]}
        return Operation(site, "migrate", halfway, options, turn_at)

    return old.but(allow=ALLOW), {
        "migrate-upgrade": leg("upgrade", ("control-plane", True)),
        "migrate-database-back": leg("database", ("back-switch", True), turn_at=("commit", False)),
        "migrate-database": leg("database", ("copy", True), verify=True),
        "migrate-identity-back": leg("identity", ("back-switch", True), turn_at=("prove", False)),
        "migrate-identity": leg("identity", ("switch", True)),
        "migrate-rebuild-back": leg("rebuild", ("back-install", True), turn_at=("open-slurmdbd", False)),
        "migrate-rebuild": leg("rebuild", ("install", True)),
    }


def populate(release, site):
    """Create the cluster, with a history, an admin's drain and a held job, whose ID this returns."""
    ok(release.run(site, "cluster", "create"))
    site.make_history()
    if len(nodes := site.slurm("sinfo -hN -o %N | sort -u").split()) > 1:
        site.slurm(f"scontrol update NodeName={nodes[-1]} State=DRAIN Reason='{ADMIN_REASON}'")
    return site.submit("--hold", "-J", "held", "-A", "physics")
