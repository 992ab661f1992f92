"""The three accounting backends of 8.x, and the CWDB operator, which wraps MOCO here."""

from sandbox.standin import conditions, objects
from sandbox.standin.api import DEPLOYMENT, ApiError, Kind, Object
from sandbox.standin.conditions import Condition
from sandbox.standin.kube import Kube, deleting
from sandbox.standin.moco import MYSQL_CLUSTER
from sandbox.standin.store import key_of
from sandbox.standin.sunk.status import waiting_for

_CWDB_CLUSTER = Kind("data.coreweave.com/v1", "CWDBCluster")
KINDS = {"moco": MYSQL_CLUSTER, "cwdb": _CWDB_CLUSTER}


def connection(settings: Object, name: str) -> Object:
    """How slurmdbd reaches the database, from accounting.database and the name of the backend's resource."""
    return {
        "host": settings.get("storageHost") or f"moco-{name}-primary",
        "port": settings.get("storagePort", 3306),
        "user": settings.get("storageUser") or "moco-writable",
        "name": settings.get("storageLoc", "slurm_acct_db"),
        "secret": settings.get("existingSecret") or f"moco-{name}",
        "key": "db-password" if settings["backend"] == "external" else "WRITABLE_PASSWORD",
    }


def provide(kube: Kube, owner: Object, wanted: Object | None) -> Condition:
    """Apply the backend's resource, if it has one."""
    if wanted is None:
        return Condition("DatabaseAvailable", True, "Ready", "The database is external")
    try:
        live = kube.apply(wanted, owner)
    except ApiError as error:
        kube.again_in(5)
        unserved = f'no matches for kind "{wanted["kind"]}" in version "{wanted["apiVersion"]}"'
        return Condition("DatabaseAvailable", False, "Error", unserved if error.status == 404 else str(error))
    up = conditions.holds(live, "Ready") or conditions.holds(live, "Available")
    return waiting_for("DatabaseAvailable", f"{live['kind']} not ready", [] if up else [key_of(live)[1]])


def reconcile_cwdb(kube: Kube) -> None:
    operators = kube.find(DEPLOYMENT, labels={"app.kubernetes.io/name": "cwdb-operator"})
    if not any(each["status"].get("availableReplicas") for each in operators):
        return
    for cluster in kube.find(_CWDB_CLUSTER):
        if not deleting(cluster):
            with kube.syncing(cluster):
                wanted = objects.make(MYSQL_CLUSTER, objects.meta(*key_of(cluster), {}), spec=cluster["spec"])
                up = conditions.holds(kube.apply(wanted, cluster), "Available")
                reason = "Ready" if up else "Provisioning"
                listed = [Condition("Ready", up, reason), Condition("Provisioning", not up, reason)]
                kube.set_status(cluster, {"conditions": conditions.stamped(cluster, listed)})
