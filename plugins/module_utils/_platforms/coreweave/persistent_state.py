"""Where SUNK keeps its records and keys. Few of the names are documented, so they are read from the workloads."""

import re

from ..._config.description.cluster import Description
from ..._core.objects import Ref
from ..._core.tree import dig
from ..._kubernetes.pod_spec import first_pod, secrets_of
from ..._kubernetes.secret import SecretKeyRef
from ..base import mariadb, owned
from ..base.interface import Live
from ..base.persistent_state import STATE_ROOT, DatabaseAccess
from . import nodesets

STATE_FOLDER = f"{STATE_ROOT}/save"
HOST_KEY_VOLUME = r"(ssh|host)-?keys?"
DATABASE = "slurm_acct_db"
_KEY = re.compile(r"munge|jwt|slurm\.key")


def _used_by(description: Description, live: Live, *parts: str) -> set[str]:
    found = (nodesets.deployment(description, live, part) for part in parts)
    return {name for each in filter(None, found) for name in secrets_of(first_pod(each)) if name}


def keys(description: Description, live: Live) -> list[Ref]:
    """The Secrets with the auth keys, and with the tokens that the JWT key signed for the syncer and the scheduler."""

    def is_key(ref: Ref) -> bool:
        words = (ref.name.removeprefix(description.name), *dig(live.get(ref), "data", default={}))
        return any(_KEY.search(word.lower()) for word in words)

    names = sorted(_used_by(description, live, "controller", "syncer", "scheduler"))
    return list(filter(is_key, (owned.secret_ref(description, name) for name in names)))


def moco(description: Description, live: Live, database: str) -> tuple[DatabaseAccess | None, list[Ref]]:
    """The login to MOCO's server, and the operator's Secret, without which a kept volume cannot be opened."""
    names = [Ref.of(each).name for each in nodesets.mysql_clusters(description, live)]
    used = _used_by(description, live, "accounting")
    # After a migration the old MySQLCluster is still there.
    if not (name := next((each for each in names if f"moco-{each}" in used), next(iter(names), ""))):
        return None, []
    password = SecretKeyRef(f"moco-{name}", "WRITABLE_PASSWORD")
    host, primary = f"moco-{name}-primary", nodesets.mysql_primary(name)
    access = DatabaseAccess(host, mariadb.PORT, database, "moco-writable", password, primary)
    operators = live.peek("apps/v1", "Deployment", labels="app.kubernetes.io/component=moco-controller")
    # An account that may not look for the operator is still told of the Secret, at its usual place.
    usual = description.operator.namespace or "sunk"
    namespaces = [usual] if operators is None else [Ref.of(each).namespace for each in operators]
    return access, [Ref("v1", "Secret", f"mysql-{description.namespace}.{name}", each) for each in namespaces]
