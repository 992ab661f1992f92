"""The Slinky plugin's install fields as a description of the cluster that they make."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from ..._config.description.login import PUBLIC_KEY
from ..._config.description.rules import missing
from ..._config.schema.containers import ListOf, Section
from ..._config.schema.core import setting
from ..._config.schema.scalars import CPU, FLAG, LABEL, OBJECT_NAME, RELEASE, SIZE, Choice, Count
from ..._core.findings import Finding, Id, note
from ..._core.version import Version
from ..base.adoption import ReadBack
from ..base.read_back import unless

ROOT = "plugin_fields"
_PINNED_NAME = "slurm"
_DEFAULT_VERSION = Version(1, 2, 1)


@dataclass(frozen=True, kw_only=True)
class Fields:
    chart_version: Version = setting(RELEASE, "The version of all three charts.", _DEFAULT_VERSION)
    install_crds: bool = setting(FLAG, "Install the CRDs.", True)
    install_operator: bool = setting(FLAG, "Install the operator.", True)
    cluster_namespace: str = setting(LABEL, "The cluster's namespace.", "slurm")
    worker_replicas: int = setting(Count(0, 65533), "How many workers.", 2)
    worker_cpu: str = setting(CPU, "CPUs of each.", "2")
    worker_memory: str = setting(SIZE, "Memory of each.", "4Gi")
    worker_gpus: int = setting(Count(0, 1024), "GPUs of each.", 0)
    storage_class: str | None = setting(OBJECT_NAME, "The class of the state and database volumes.", None)
    login_service_type: str = setting(
        Choice("ClusterIP", "NodePort", "LoadBalancer"), "The login Service.", "ClusterIP"
    )
    login_ssh_public_key: tuple[str, ...] = setting(ListOf(PUBLIC_KEY, separator="\n"), "A key for root.", ())
    accounting_enabled: bool = setting(FLAG, "Run slurmdbd and MariaDB.", False)
    accounting_db_secret: str | None = setting(OBJECT_NAME, "The Secret with the database's password.", None)
    ldap_ca_secret: str | None = setting(OBJECT_NAME, "The Secret with the directory's CA.", None)
    sssd_secret: str = setting(OBJECT_NAME, "It names the Secret that holds sssd.conf.")
    home_pvc: str | None = setting(OBJECT_NAME, "The claim with the home directories.", None)


FIELDS = Section(Fields)


def is_plugin_parent(paths: Iterable[str], child: str) -> bool:
    """Whether an Application with these source paths is the plugin's, and so holds only the cluster `child`."""
    return any(path.rstrip("/").endswith("plugins/slinky") for path in paths) and child.endswith("-slurm")


def read(given: Mapping[str, Any], name: str) -> ReadBack:
    findings: list[Finding] = []
    fields: Fields = FIELDS.parse(given, ROOT, findings)
    if fields.accounting_enabled and not fields.accounting_db_secret:
        fix = "Name the Secret that holds it, under the key 'password'."
        findings.append(missing(f"{ROOT}.accounting_db_secret", "Accounting needs the database's password.", fix))
    reason = "This describes a cluster like the plugin's, to be made anew."
    findings.append(note(Id.PLUGIN_FIELDS, ROOT, reason, "To take over one that runs, adopt it with a connection."))
    worker = {"count": fields.worker_replicas, "cpu": fields.worker_cpu, "memory": fields.worker_memory}
    database = {"backend": "mariadb", "password_secret": fields.accounting_db_secret}
    variables = {
        "platform": "slinky",
        "version": str(fields.chart_version),
        "name": name or _PINNED_NAME,
        "namespace": fields.cluster_namespace,
        "operator": {"manage": fields.install_operator, "crds": unless(fields.install_crds, fields.install_operator)},
        "nodes": [{"name": "slinky", **worker, "gpus": fields.worker_gpus}],
        "storage": {"storage_class": fields.storage_class, "home": {"claim": fields.home_pvc}},
        # What the operator calls the plugin's cluster, and so what its accounting records carry.
        "slurm_conf": {"ClusterName": f"{fields.cluster_namespace}_{_PINNED_NAME}"},
        "identity": {"sssd_secret": fields.sssd_secret, "ca_secret": fields.ldap_ca_secret},
        "database": database if fields.accounting_enabled else {},
        "login": {"root_keys": list(fields.login_ssh_public_key), "service": {"type": fields.login_service_type}},
    }
    return ReadBack(variables, findings=findings)
