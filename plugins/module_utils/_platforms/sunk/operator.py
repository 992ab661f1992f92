"""The `sunk` release, which every SUNK cluster of a Kubernetes shares, and what it needs beside it."""

from collections.abc import Iterator

from ..._config.description.cluster import Description
from ..._core.findings import Finding, Id, blocker, hazard, warning
from ..._core.objects import Object
from ..._core.tree import dig, merge, pruned
from ..._core.version import Version
from ..._kubernetes.manifests import CRD, CRD_API
from ..._kubernetes.placement import affinity
from ..._kubernetes.readiness import Target
from ..._kubernetes.release import ReleaseSpec
from ..._kubernetes.secret import SecretSpec
from ..base import charts, policy
from ..base.interface import Handled, Live, Part, Stage
from ..base.overrides import Overridden
from ..coreweave.kinds import API, CWDB, MOCO
from . import credentials, database, names, scheduling

RELEASE = "sunk"
MANAGER = "sunk-controller-manager"
MOCO_OPERATOR = "app.kubernetes.io/component=moco-controller"
_SCRAPES = {
    "prometheus": ("podMonitor", "monitoring.coreos.com/v1", "PodMonitor"),
    "victoriametrics": ("vmPodScrape", "operator.victoriametrics.com/v1beta1", "VMPodScrape"),
}


def namespace(description: Description) -> str:
    return description.operator.namespace or "sunk"


def _login(description: Description) -> list[SecretSpec]:
    return credentials.registry_login(description, "sunk-registry", namespace(description))


def stages(description: Description) -> Iterator[Stage]:
    if not description.operator.manage:
        return
    where, version, chosen = namespace(description), description.operator_version, values(description)
    chart = charts.locate(description.charts, description.charts.operator, names.CHARTS, RELEASE, version)
    plurals = ["nodesets", *(["slurmclusters"] if version >= (8, 0) else [])]
    waits = [
        *(Target(CRD_API, CRD, f"{plural}.sunk.coreweave.com") for plural in plurals),
        Target("apps/v1", "Deployment", MANAGER, where),
    ]
    if _brings_moco(description):
        waits.append(Target(CRD_API, CRD, "mysqlclusters.moco.cybozu.com"))
        waits.append(Target("apps/v1", "Deployment", namespace=where, labels=MOCO_OPERATOR))
    yield Stage(Part.OPERATOR, _login(description), release=ReleaseSpec(RELEASE, where, chart, chosen), waits=waits)


def values(description: Description) -> Object:
    return overridden(description).values


def overridden(description: Description) -> Overridden:
    operator, version = description.operator, description.operator_version
    checks = {"healthCheck": operator.device_plugin.health_checks} if version >= (6, 6) else {}
    tree: Object = {
        "imagePullSecrets": credentials.pull_secrets(description, _login(description)),
        "operator": {
            "replicas": operator.replicas,
            "image": names.operator_image(description, version),
            "resources": operator.resources.as_kubernetes(),
            "affinity": affinity(operator.node_selector),
            "tolerations": scheduling.tolerating(description, operator.tolerations),
        },
        "moco": {"enabled": operator.moco},
        "nvidia-device-plugin": {"enabled": bool(operator.device_plugin.enabled), **checks},
        # The release note puts the switch here, and every other source under the subchart's name.
        "device-plugin": checks if operator.device_plugin.health_checks else None,
    }
    if version < (8, 0):
        # Each is written out, since a chart cannot be installed with an object whose CRD is missing.
        scrapes = {key: {"enabled": description.monitoring.scrape == name} for name, (key, *_) in _SCRAPES.items()}
        tree = merge(tree, dict.fromkeys(("operator", "syncer", "scheduler"), scrapes))
    anywhere = description.outside_coreweave and not operator.node_selector
    own = merge(pruned(tree), {"operator": {"affinity": None}} if anywhere else {})
    return Overridden(description, description.adopted.operator_values.applied(own), of_operator=True)


def _brings_moco(description: Description) -> bool:
    return description.operator.manage and bool(dig(values(description), "moco", "enabled", default=True))


def review(description: Description, live: Live, handled: Handled) -> Iterator[Finding]:
    managers = live.namesakes("apps/v1", "Deployment", MANAGER)
    if description.operator.manage:
        yield from _managed(description, live, managers, handled)
    elif not live.serves(API, "SlurmCluster" if names.is_8(description) else "NodeSet") or (
        not managers and live.peek("apps/v1", "Deployment")
    ):
        reason = f"No operator for SUNK {description.version.major}.x is installed."
        yield policy.operator_missing("manage", reason)
    else:
        for version in filter(None, map(chart_version, managers)):
            yield from skew("slipway_version", version, description.version)
    yield from _backend_operator(description, live)
    if scrape := description.monitoring.scrape:
        _, api, kind = _SCRAPES[scrape]
        if not live.serves(api, kind):
            reason = f"The cluster does not serve {kind} objects."
            fix = "Install that monitoring operator, or remove this."
            yield blocker(Id.PREREQUISITE_MISSING, "slipway_monitoring.scrape", reason, fix)


def chart_version(obj: Object | None) -> Version | None:
    """The SUNK version in an object's labels. A wrapper chart's own numbers say nothing about it."""
    chart = dig(obj, "metadata", "labels", "helm.sh/chart", default="")
    version = Version.find(chart) if chart.startswith(("sunk-", "slurm-")) else None
    return version if version and version.major >= 5 else None


def skew(path: str, operator: Version, chart: Version) -> Iterator[Finding]:
    reason = f"The operator is {operator}, and the cluster's chart {chart}."
    if operator.series < chart.series:
        yield blocker(Id.VERSION_SKEW, path, f"{reason} Pods can crash under an older operator.", "Upgrade it first.")
    elif operator.major != chart.major:
        yield hazard(Id.VERSION_SKEW, path, reason, "Use one major release for both, except during a migration.")


def _managed(description: Description, live: Live, managers: list[Object], handled: Handled) -> Iterator[Finding]:
    mocos = live.peek("apps/v1", "Deployment", labels=MOCO_OPERATOR) if _brings_moco(description) else []
    for switch, found in (("manage", managers), ("moco", mocos or [])):
        for obj in found:
            if foreign := policy.foreign_operator(description, obj, (RELEASE, namespace(description)), switch):
                yield foreign
    record = live.release(RELEASE, namespace(description))
    recorded = Version.find(record.chart_version) if record and record.status != "uninstalled" else None
    running = recorded or next(filter(None, map(chart_version, managers)), None)
    if running and running != description.operator_version and Handled.VERSION not in handled:
        path = "slipway_operator.version" if description.operator.version else "slipway_version"
        yield policy.version_change(path, "The operator", running, description.operator_version)
    has_webhooks = description.operator_version < (8, 0) or _brings_moco(description)
    if not running and has_webhooks and not live.serves("cert-manager.io/v1", "Certificate"):
        reason = "cert-manager is not installed. MOCO, and SUNK before 8.0, get their webhooks' certificates from it."
        fix = "Install it first, and wait for its webhook."
        yield warning(Id.CERT_MANAGER_MISSING, "slipway_operator", reason, fix)


def _backend_operator(description: Description, live: Live) -> Iterator[Finding]:
    backend, path = database.backend(description), "slipway_database.backend"
    if backend == "cwdb" and not live.serves(CWDB, "CWDBCluster"):
        reason = "The CWDB operator is not installed, so nothing would make the database."
        yield blocker(Id.DATABASE_OPERATOR_MISSING, path, reason, "Have CoreWeave install it, or use the backend moco.")
    elif backend == "moco" and not _brings_moco(description) and not _has_moco(live):
        reason = "MOCO is not installed, so nothing would make the database."
        fix = "Install it first, or with SUNK's operator through slipway_operator.moco."
        yield blocker(Id.DATABASE_OPERATOR_MISSING, path, reason, fix)


def _has_moco(live: Live) -> bool:
    return live.serves(MOCO, "MySQLCluster") and live.peek("apps/v1", "Deployment", labels=MOCO_OPERATOR) != []
