"""The bundled MariaDB: one hardened server for one cluster's accounting, outside its release."""

from collections.abc import Iterator

from ..._config.description.cluster import Description
from ..._config.description.common import tolerations
from ..._core.findings import Finding, Id, blocker, hazard
from ..._core.objects import Object, Ref, secret_bytes
from ..._core.quantity import MI, amount
from ..._core.tree import dig, pruned
from ..._core.version import Version, image_values
from ..._kubernetes.readiness import Target
from ..._kubernetes.secret import Generate, SecretKeyRef
from . import owned
from .interface import ClaimNeed, ExecTarget, Live, Part, Stage, keys_of
from .persistent_state import DatabaseAccess, DatabaseLocation, DatabaseOwner

PORT = 3306
PASSWORD_KEY = "password"
SETTINGS = keys_of(database="name user password password_secret size storage_class resources")
UID = 999
_SIZE = "8Gi"
IMAGE = "docker.io/library/mariadb:11.4"
# The image logs root's password. It reads MARIADB_ROOT_HOST only for an empty volume, so this runs at every start.
_START_SQL = """\
SET @roots = (SELECT GROUP_CONCAT('root@', QUOTE(Host)) FROM mysql.user WHERE User = 'root' AND Host <> 'localhost');
EXECUTE IMMEDIATE IFNULL(CONCAT('DROP USER ', @roots), 'DO 0');
"""
_START_ANNOTATION, _START_FOLDER, _START_FILE = "slipway.slurm/init-file", "/etc/slipway", "init.sql"


def host(description: Description) -> str:
    return f"{description.name}-mariadb"


def user(description: Description) -> str:
    return description.database.user or "slurm"


def secret_name(description: Description) -> str:
    """The Secret with the password that the server was initialised with. It is ours even if the user names one."""
    return f"{description.name}-mariadb"


def need(description: Description) -> ClaimNeed:
    storage_class = description.database.storage_class or description.storage.storage_class
    return ClaimNeed("slipway_database", f"{host(description)}-data", new=True, storage_class=storage_class)


def stage(description: Description) -> Stage:
    name, password, claim = host(description), description.database.password, need(description)
    selector = {"app.kubernetes.io/name": "mariadb", "app.kubernetes.io/instance": name}
    ports = [{"name": "mysql", "port": PORT, "protocol": "TCP"}]
    server = {
        "replicas": 1,
        "serviceName": name,
        # With the default policy a pod that never became ready is not replaced, so a bad image could not be fixed.
        "podManagementPolicy": "Parallel",
        "selector": {"matchLabels": selector},
        "template": {
            "metadata": {"labels": selector, "annotations": {_START_ANNOTATION: _START_SQL}},
            "spec": _pod(description, claim.name),
        },
    }
    policy = {
        "podSelector": {"matchLabels": selector},
        "policyTypes": ["Ingress"],
        "ingress": [{"from": [{"podSelector": {}}], "ports": [{"port": PORT, "protocol": "TCP"}]}],
    }
    size = description.database.size or _SIZE
    entries = {PASSWORD_KEY: password.value if password else Generate()}
    return Stage(
        Part.DATABASE,
        secrets=[owned.secret(description, secret_name(description), entries)],
        objects=[
            owned.claim(description, claim.name, size, claim.storage_class, "ReadWriteOnce"),
            owned.manifest(description, "v1", "Service", name, spec={"selector": selector, "ports": ports}),
            owned.manifest(description, "networking.k8s.io/v1", "NetworkPolicy", name, spec=policy),
            owned.manifest(description, "apps/v1", "StatefulSet", name, spec=server),
        ],
        waits=[Target("apps/v1", "StatefulSet", name, description.namespace)],
    )


def exec_target(name: str) -> ExecTarget:
    return ExecTarget(f"app.kubernetes.io/name=mariadb,app.kubernetes.io/instance={name}", "mariadb")


def location(description: Description) -> DatabaseLocation:
    name, built, database = host(description), stage(description), description.database
    password = SecretKeyRef(secret_name(description), PASSWORD_KEY)
    access = DatabaseAccess(name, PORT, database.name, user(description), password, exec_target(name))
    objects = [*map(Ref.of, built.objects), owned.secret_ref(description, password.name)]
    return DatabaseLocation(DatabaseOwner.STAGE, access, built, objects, database.size or _SIZE)


def external_location(description: Description, password: SecretKeyRef) -> DatabaseLocation:
    database = description.database
    access = DatabaseAccess(database.host or "", database.port or PORT, database.name, user(description), password)
    return DatabaseLocation(access=access)


def _pod(description: Description, claim: str) -> Object:
    annotation = {"apiVersion": "v1", "fieldPath": f"metadata.annotations['{_START_ANNOTATION}']"}
    return {
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "terminationGracePeriodSeconds": 300,
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": UID,
            "runAsGroup": UID,
            "fsGroup": UID,
            "fsGroupChangePolicy": "OnRootMismatch",
            "seccompProfile": {"type": "RuntimeDefault"},
        },
        "containers": [_container(description)],
        "volumes": [
            {"name": "data", "persistentVolumeClaim": {"claimName": claim}},
            {"name": "run", "emptyDir": {}},
            {"name": "tmp", "emptyDir": {}},
            {"name": "init", "downwardAPI": {"items": [{"path": _START_FILE, "fieldRef": annotation}]}},
        ],
        **pruned(pod_settings(description)),
    }


def pod_settings(description: Description) -> Object:
    """The pull Secrets and the placement of a pod that runs where the control plane does."""
    return {
        "imagePullSecrets": [{"name": name} for name in description.images.pull_secrets],
        "nodeSelector": description.control_plane.node_selector,
        "tolerations": tolerations(description.control_plane.tolerations),
    }


def _container(description: Description) -> Object:
    database = description.database
    resources = {"cpu": database.resources.cpu or "1", "memory": database.resources.memory or "2Gi"}
    pool = amount(resources["memory"]) // 2 // MI
    password = {"secretKeyRef": {"name": secret_name(description), "key": PASSWORD_KEY}}
    return {
        "name": "mariadb",
        "image": description.images.database or IMAGE,
        "imagePullPolicy": description.images.pull_policy or "IfNotPresent",
        "args": [
            # What Slurm's accounting guide asks of InnoDB.
            f"--innodb-buffer-pool-size={pool}M",
            f"--innodb-log-file-size={max(pool // 4, 64)}M",
            "--innodb-lock-wait-timeout=900",
            "--max-allowed-packet=256M",
            # On from 11.6.2, where slurmdbd exits when two writes meet. A release that lacks it ignores a loose option.
            "--loose-innodb-snapshot-isolation=OFF",
            # So that root@localhost means the socket, and never 127.0.0.1.
            "--skip-name-resolve",
            f"--init-file={_START_FOLDER}/{_START_FILE}",
        ],
        "env": [
            {"name": "MARIADB_DATABASE", "value": database.name},
            {"name": "MARIADB_USER", "value": user(description)},
            {"name": "MARIADB_PASSWORD", "valueFrom": password},
            {"name": "MARIADB_RANDOM_ROOT_PASSWORD", "value": "yes"},
            {"name": "MARIADB_ROOT_HOST", "value": "localhost"},
        ],
        "ports": [{"name": "mysql", "containerPort": PORT, "protocol": "TCP"}],
        # No liveness probe: it could kill the server in the middle of a long crash recovery.
        "readinessProbe": {"tcpSocket": {"port": PORT}, "periodSeconds": 2},
        "resources": {"requests": resources, "limits": resources},
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        },
        "volumeMounts": [
            {"name": "data", "mountPath": "/var/lib/mysql"},
            {"name": "run", "mountPath": "/run/mysqld"},
            {"name": "tmp", "mountPath": "/tmp"},
            {"name": "init", "mountPath": _START_FOLDER, "readOnly": True},
        ],
    }


def check(description: Description) -> Iterator[Finding]:
    if description.database.backend == "mariadb" and user(description) == "root":
        reason = "The bundled server does not let root log in over the network."
        yield blocker(Id.RESERVED_NAME, "slipway_database.user", reason, "Choose another name, or remove the setting.")


def review(description: Description, live: Live) -> Iterator[Finding]:
    """The changes that a server cannot follow: it reads its database, user and password only at its first start."""
    if not live.get(owned.claim_ref(description, need(description).name)):
        return
    path, given, secret = "slipway_database.password", description.database.password, secret_name(description)
    stored = secret_bytes(live.get(owned.secret_ref(description, secret)), PASSWORD_KEY)
    if not stored and not given:
        reason = f"The database's volume exists, but the Secret {secret} with its password is gone."
        yield blocker(Id.DATABASE_PASSWORD_LOST, path, reason, "Restore the Secret, or give the old password here.")
    elif stored and given and stored != given.value.encode(errors="surrogateescape"):
        reason = (
            "The password differs from the one that the database has. The database would not learn it, and slurmdbd"
            " would be locked out."
        )
        fix = f"Set it back, or first change it in the database with ALTER USER and in the Secret {secret}."
        yield blocker(Id.DATABASE_PASSWORD_CHANGE, path, reason, fix)
    server = live.get(Ref("apps/v1", "StatefulSet", host(description), description.namespace))
    for container in dig(server, "spec", "template", "spec", "containers", default=[])[:1]:
        yield from _series_change(container["image"], description.images.database or IMAGE, host(description))
        first = {each["name"]: each.get("value") for each in container.get("env", ())}
        wanted = {"name": ("MARIADB_DATABASE", description.database.name), "user": ("MARIADB_USER", user(description))}
        for name, (variable, value) in wanted.items():
            if first.get(variable, value) != value:
                reason = f"The server was set up with '{first[variable]}', and would not learn '{value}'."
                yield blocker(Id.IMMUTABLE_SETTING, f"slipway_database.{name}", reason, "Set it back.")


def _series_change(running: str, wanted: str, name: str) -> Iterator[Finding]:
    old, new = (Version.find(image_values(image.partition("@")[0])["tag"]) for image in (running, wanted))
    if old and new and old.series != new.series:
        reason = f"The data is of {running}. Another release converts it for good, or cannot read it."
        path, fix = "slipway_images.database", "Set it back, or back up first."
        yield hazard(Id.DATABASE_RELEASE_CHANGE, path, reason, fix, subject=name, destroys_data=True)
