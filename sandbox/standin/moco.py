"""Stands in for MOCO. A MySQLCluster is one MariaDB pod, whatever its replica count."""

import base64
import secrets

from sandbox.standin import conditions, objects
from sandbox.standin.api import DEPLOYMENT, POD, SECRET, STATEFUL_SET, Kind, Object
from sandbox.standin.conditions import Condition
from sandbox.standin.kube import FrontEnd, Kube, deleting, ready, reference
from sandbox.standin.store import key_of

MYSQL_CLUSTER = Kind("moco.cybozu.com/v1beta2", "MySQLCluster")

_FINALIZER = "moco.cybozu.com/mysqlcluster"
_READ = "SELECT, SHOW DATABASES, SHOW VIEW, PROCESS, REPLICATION CLIENT"
_GRANTS = {
    "admin": "ALL",
    "readonly": _READ,
    "backup": f"{_READ}, EVENT, RELOAD, LOCK TABLES, TRIGGER",
    "writable": f"{_READ}, ALTER, ALTER ROUTINE, CREATE, CREATE ROUTINE, CREATE TEMPORARY TABLES, CREATE USER, "
    "CREATE VIEW, DELETE, DROP, EVENT, EXECUTE, INDEX, INSERT, LOCK TABLES, REFERENCES, TRIGGER, UPDATE",
}
_PASSWORDS = [f"{user.upper()}_PASSWORD" for user in (*_GRANTS, "agent", "replication", "clone_donor", "exporter")]


def reconcile(kube: Kube) -> None:
    operators = kube.find(DEPLOYMENT, labels={"app.kubernetes.io/component": "moco-controller"})
    running = [key_of(each)[0] for each in operators if each["status"].get("availableReplicas")]
    for cluster in kube.find(MYSQL_CLUSTER):
        with kube.syncing(cluster):
            if deleting(cluster):
                _finalize(kube, cluster)
            elif running:
                paused = cluster["metadata"].get("annotations", {}).get("moco.cybozu.com/reconciliation-stopped")
                if paused != "true":
                    _build(kube, cluster, running[0])
                _report(kube, cluster, active=paused != "true")


def _labels(cluster: Object) -> dict[str, str]:
    return {
        "app.kubernetes.io/name": "mysql",
        "app.kubernetes.io/instance": cluster["metadata"]["name"],
        "app.kubernetes.io/created-by": "moco",
    }


def _master_name(cluster: Object) -> str:
    return "mysql-{}.{}".format(*key_of(cluster))


def _finalize(kube: Kube, cluster: Object) -> None:
    """Done even with no operator installed, so that the order in which tests clean up does not matter."""
    finalizers = cluster["metadata"].get("finalizers", [])
    if _FINALIZER in finalizers:
        for secret in kube.find(SECRET):
            if secret["metadata"]["name"] == _master_name(cluster):
                kube.delete(secret)
        kube.patch(cluster, {"metadata": {"finalizers": [each for each in finalizers if each != _FINALIZER]}})


def _build(kube: Kube, cluster: Object, operator_namespace: str) -> None:
    namespace, name = key_of(cluster)
    labels = _labels(cluster)
    finalizers = cluster["metadata"].get("finalizers", [])
    if _FINALIZER not in finalizers:
        kube.patch(cluster, {"metadata": {"finalizers": [*finalizers, _FINALIZER]}})

    fresh = {key: secrets.token_hex(16).encode() for key in _PASSWORDS}
    master = kube.create(objects.secret(objects.meta(operator_namespace, _master_name(cluster), labels), fresh))
    passwords = {key: base64.b64decode(value) for key, value in master["data"].items()}
    for secret, data in {f"moco-{name}": passwords, f"moco-my-cnf-{name}": _client_files(passwords)}.items():
        kube.apply(objects.secret(objects.meta(namespace, secret, labels), data), cluster)

    ports = {"mysql": 3306}
    kube.apply(
        objects.service(objects.meta(namespace, f"moco-{name}", labels), labels, ports, clusterIP="None"), cluster
    )
    for role in ("primary", "replica"):
        selector = {**labels, "moco.cybozu.com/role": role}
        kube.apply(objects.service(objects.meta(namespace, f"moco-{name}-{role}", labels), selector, ports), cluster)
    kube.apply(_stateful_set(cluster, kube.get(STATEFUL_SET, namespace, f"moco-{name}")), cluster)


def _client_files(passwords: dict[str, bytes]) -> dict[str, bytes]:
    files, statements = {}, []
    for user, grants in _GRANTS.items():
        password = passwords[f"{user.upper()}_PASSWORD"].decode()
        files[f"moco-{user}-my.cnf"] = f'[client]\nuser=moco-{user}\npassword="{password}"\n'.encode()
        # A volume that is kept keeps its old passwords.
        statements.append(f"CREATE USER IF NOT EXISTS 'moco-{user}'@'%' IDENTIFIED BY '{password}';\n")
        statements.append(f"GRANT {grants} ON *.* TO 'moco-{user}'@'%' WITH GRANT OPTION;\n")
    return {**files, "standin.sql": "".join(statements).encode()}


def _stateful_set(cluster: Object, live: Object | None) -> Object:
    namespace, name = key_of(cluster)
    labels, spec = _labels(cluster), cluster["spec"]
    mysqld = {
        "name": "mysqld",
        "image": "sandbox.local/slurm:24.11",
        "command": ["standin-mariadb", "--init-file=/mysql-credentials/standin.sql", "--innodb-lock-wait-timeout=900"],
        "env": [
            {"name": "MARIADB_RANDOM_ROOT_PASSWORD", "value": "1"},
            # Debian's slurmdbd crashes once after making the database itself.
            {"name": "MARIADB_DATABASE", "value": "slurm_acct_db"},
        ],
        "startupProbe": {"tcpSocket": {"port": 3306}, "periodSeconds": 1, "failureThreshold": 3600},
        "volumeMounts": [
            {"name": "mysql-data", "mountPath": "/var/lib/mysql"},
            {"name": "my-cnf", "mountPath": "/mysql-credentials"},
        ],
    }
    template = {
        "metadata": {"labels": {**labels, "moco.cybozu.com/role": "primary"}},
        "spec": {
            "containers": [mysqld],
            "volumes": [{"name": "my-cnf", "secret": {"secretName": f"moco-my-cnf-{name}"}}],
        },
    }
    # The claims inherit this owner, so they are deleted with the cluster.
    owners = [{**reference(cluster), "controller": True, "blockOwnerDeletion": True}]
    claims = [
        {**each, "metadata": {**each["metadata"], "ownerReferences": owners}} for each in spec["volumeClaimTemplates"]
    ]
    return objects.workload(
        STATEFUL_SET,
        objects.meta(namespace, f"moco-{name}", labels),
        labels,
        template,
        replicas=0 if spec.get("offline") else 1,
        serviceName=f"moco-{name}",
        volumeClaimTemplates=live["spec"]["volumeClaimTemplates"] if live else claims,
    )


def _report(kube: Kube, cluster: Object, *, active: bool) -> None:
    up = any(map(ready, kube.find(POD, key_of(cluster)[0], _labels(cluster))))
    state = "Healthy" if up else "Offline" if cluster["spec"].get("offline") else "Incomplete"
    listed = [
        *(Condition(name, up, state, f"the current state is {state}") for name in ("Available", "Healthy")),
        Condition("Initialized", True, state),
        Condition("StatefulSetReady", up, "StatefulSetReady" if up else "StatefulSetNotReady"),
        Condition("ReconcileSuccess", True, "ReconcileSuccess"),
        Condition("ReconciliationActive", active, "ReconciliationActive" if active else "ReconciliationInactive"),
        Condition("ClusteringActive", True, "ClusteringActive"),
    ]
    status = {
        "conditions": conditions.stamped(cluster, listed),
        "currentPrimaryIndex": 0,
        "syncedReplicas": cluster["spec"].get("replicas", 1) if up else 0,
        "reconcileInfo": {"generation": cluster["metadata"]["generation"], "reconcileVersion": 1},
    }
    kube.set_status(cluster, status)


FRONT_END = FrontEnd("moco", reconcile)
