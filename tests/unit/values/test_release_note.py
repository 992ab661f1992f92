"""One case for each row of the SUNK 8.0 release note's tables, in its order. Values are `dotted.key: value`."""

import pytest
import yaml
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.sunk.conversion.paths import ABSENT, lookup

from tests.support.values import assert_accounted, assert_holds, converted, found, nested

TERM = "{key: pool, operator: In, values: [cpu]}"
AFFINITY = (
    "{nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution:"
    f" {{nodeSelectorTerms: [{{matchExpressions: [{TERM}]}}]}}}}}}"
)
EXTERNAL = "accounting.externalDB: {enabled: true, storageHost: h, storageUser: u, storageLoc: l, existingSecret: s}"


def alike(prefix, names, value="x"):
    return ", ".join(f"{prefix}.{name}: {value}" for name in names.split())


def same_names(old, new, names, value="x"):
    return alike(old, names, value), alike(new, names, value)


DEFAULTS = {
    "backend": ("moco.enabled: true", "accounting.database.backend: moco"),
    "pull secrets": (
        "imagePullSecrets: [{name: r}]",
        "imagePullSecrets: [{name: r}], slurmCluster.spec.imagePullSecrets: [{name: r}]",
    ),
    "slurmrestd": ("rest.enabled: true", "rest.enabled: true"),
    "storage class": ("", "controller.stateVolume.storageClassName: shared-vast"),
    "unlabelled nodes": ("global.nodeSelector.affinity: null", "slurmCluster.spec.affinity: null"),
    "scheduler scope": ("scheduler.enabled: true", "scheduler.scope.type: namespace"),
    "cgroup plugin": ("", "slurmConfig.cgroupConfig.CgroupPlugin: autodetect"),
    "ssh and pyxis": ("", "compute.ssh.enabled: false, compute.pyxis.enabled: false"),
    "cleanup": ("", "cleanupCompleting.deleteInvalidNodes: true, cleanupCompleting.verbose: true"),
    "SlurmctldParameters": (
        "",
        "slurmConfig.SlurmctldParameters:"
        " 'conmgr_max_connections=512,conmgr_threads=32,idle_on_node_suspend,node_reg_mem_percent=95'",
    ),
}

RENAMED = {
    "global labels": (
        "global.labels: {a: b}, global.annotations: {c: d}",
        "slurmCluster.spec: {labels: {a: b}, annotations: {c: d}}, compute.labels: {a: b}, compute.annotations: {c: d}",
    ),
    "global affinity": (f"global.nodeSelector.affinity: [{TERM}]", f"slurmCluster.spec.affinity: {AFFINITY}"),
    "searches": same_names("global.dnsConfig", "slurmCluster.spec.dnsConfig", "additionalSearches", "[a]"),
    "global volumes": (
        alike("global", "volumes volumeMounts", "[{name: v}]"),
        ", ".join(
            alike(component, "volumes volumeMounts", "[{name: v}]")
            for component in ("controller", "rest", "login.common.pod", "compute")
        ),
    ),
    "nsscache schedule": ("nsscache.cronJobSchedule: '*/2 * * * *'", "nsscache.fetchInterval: 120"),
    "cleanup schedule": ("cleanupCompleting.cronJobSchedule: '0 * * * *'", "cleanupCompleting.intervalSeconds: 3600"),
    "syncer hooks": ("syncer.hooksAPI: {nodeRebootReason: r}", "syncer.config.hooksAPI: {nodeRebootReason: r}"),
    "syncer settings": same_names("syncer", "syncer.config.syncer", "logLevel maxConcurrentReconciles"),
    "scheduler hooks": same_names("scheduler.hooksAPI", "syncer.config.hooksAPI", "waitForPodDeletionInterval"),
    "scheduler": same_names("scheduler", "scheduler.config.scheduler", "name logLevel maxConcurrentReconciles"),
    "moco": ("moco.enabled: true", "accounting.database: {backend: moco}"),
    "moco auth": same_names(
        "moco.mysqlCluster.auth", "accounting.database", "storageHost storageUser storageLoc existingSecret"
    ),
    "moco cluster": same_names(
        "moco.mysqlCluster",
        "database.mysqlCluster",
        "replicas image persistence resources inodeLockFixer config",
        "{a: b}",
    ),
    "external": (EXTERNAL, "accounting.database.backend: external"),
    "external fields": (
        EXTERNAL,
        "accounting.database: {backend: external, storageHost: h, storageUser: u, storageLoc: l, existingSecret: s}",
    ),
    "existing Secret": (f"{EXTERNAL}, accounting.useExistingSecret: true", "accounting.database.existingSecret: s"),
    "login image": same_names("login.image", "login.common.pod.image", "repository tag"),
    "login resources": (
        "login.resources: {limits: {cpu: 2}}, login.individualResources: {limits: {cpu: 1}}",
        "login.common.pod.resources: {limits: {cpu: 2}}, login.userPods.pod.resources: {limits: {cpu: 1}}",
    ),
    "login affinity": (f"login.nodeSelector.affinity: [{TERM}]", f"login.common.pod.affinity: {AFFINITY}"),
    "login pod": same_names(
        "login",
        "login.common.pod",
        "env hostAliases containers volumes volumeMounts podSecurityContext securityContext serviceAccountName"
        " automountServiceAccountToken",
        "[x]",
    ),
    "login service": same_names(
        "login.service", "login.common.service", "enabled type externalTrafficPolicy loadBalancerClass additionalPorts"
    ),
    "service metadata": (
        "login.service.metadata: {global: {annotations: {a: b}}, common: {annotations: {c: d}, labels: {e: f}}}",
        "login.common.service: {annotations: {a: b, c: d}, labels: {e: f}}",
    ),
    "metadata of one service": (
        "login.service.metadata.ada: {labels: {a: b}}",
        "login.common.service.individual.ada: {labels: {a: b}}",
    ),
    "partitions": ("compute.partitions.p: Nodes=a", "partitions.p: {enabled: true, config: {Nodes: a}}"),
    "auto partition": (
        "compute.autoPartition: {enabled: false, config: {PriorityTier: 5, OverSubscribe: NO}}",
        "partitions.auto: {enabled: false, config: {PriorityTier: '5', OverSubscribe: 'NO'}}",
    ),
}

RESHAPED = {
    "etcConfigMap": ("controller.etcConfigMap: a", "controller.etcConfigMap: [a]"),
    "prolog and epilog": (
        alike("compute", "prologConfigMap epilogConfigMap"),
        alike("compute", "prologConfigMap epilogConfigMap", "[x]"),
    ),
    "s6": (
        "compute.s6.a: {type: longrun, script: s, timeoutDown: 5, dependencies: [b]}",
        "compute.s6: [{name: a, type: longrun, script: s, timeoutDown: 5, depends: [b]}]",
    ),
    "nsscacheConfig": (
        "nsscache.nsscacheConfig.default: {maps: [a, b], ldap_ad: false, ldap_use_rid: true, n: 3, gone: null}",
        "nsscache.nsscacheConfig.default: {maps: 'a,b', ldap_ad: '0', ldap_use_rid: '1', n: '3'}",
    ),
    "partition": (
        "compute.partitions.p: 'Nodes=a,b default=yes TRESBillingWeights=\"CPU=1, Mem=2G\"'",
        "partitions.p: {enabled: true, default: true, config: {Nodes: 'a,b', TRESBillingWeights: '\"CPU=1, Mem=2G\"'}}",
    ),
}

# Rows of "Removed values" whose replacement can be worked out.
REPLACED = {
    "image.name": (
        "controller.image.name: controller, login.image.name: controller-extras, rest.image: {name: a, repository: b}",
        "controller.image: {repository: ghcr.io/coreweave/slurm-containers/controller}, rest.image: {repository: b},"
        " login.common.pod.image: {repository: ghcr.io/coreweave/slurm-containers/controller-extras}",
    ),
    "component metadata": (
        "controller.labels: {a: b}, rest.annotations: {c: d}, syncer.priorityClassName: high",
        "slurmCluster.spec: {labels: {a: b}, annotations: {c: d}, priorityClassName: high}",
    ),
    "tolerations": (
        "nsscache.tolerations: [{key: a}], cleanupCompleting.tolerations: [{key: b}, {key: a}]",
        "slurmCluster.spec.tolerations: [{key: b}, {key: a}]",
    ),
    "partitionBaseConfig": (
        "compute.partitionBaseConfig: MaxTime=5 State=UP, compute.partitions.p: maxtime=9",
        "partitions.p.config: {maxtime: '9', State: UP}, partitions.auto.config: {MaxTime: '5', State: UP},"
        " partitions.all.config: {MaxTime: '5', State: UP}",
    ),
}

REMOVED = {
    "cks": "global.cks: true",
    "cks as the docs write it": "global.cks.enabled: true",
    "pull policy": "global.imagePullPolicy: Always",
    "switches": "controlPlane.enabled: true, controller.enabled: true, syncer.enabled: true",
    "wiring": alike("syncer", "controllerAddress watchNodeSets watchAllNodeSets nodePermissions.enabled")
    + ", scheduler.controllerAddress: x",
    "secretJob": "secretJob.image: x",
    "image.name of another image": "syncer.image.name: operator",
    "metadata of login pods": alike("login", "labels annotations priorityClassName"),
    "probes": alike("controller", "livenessProbe readinessProbe startupProbe watch.livenessProbe")
    + ", syncer.livenessProbe: x, munge.readinessProbe: x, "
    + alike("login", "sshdStartupProbe sshdReadinessProbe sshdLivenessProbe"),
    "rest": alike("rest", "env securityContext terminationGracePeriodSeconds"),
    "nsswitch": "nsscache.nsswitchConfig.passwd: [files]",
    "not configurable": "nsscache.resources: x, munge.securityContext: x",
    "placement": "nsscache.nodeSelector.affinity: x, cleanupCompleting.nodeSelector.affinity: x",
    "scheduler pod": alike("scheduler", "labels.a annotations.a livenessProbe"),
    "login.enabled": "login.enabled: true",
    "login capacity": alike("login", "replicas updateStrategy terminationGracePeriodSeconds"),
    "slurm-login": "loginController.a: x, directoryCache.a: x, slurm-login.enabled: true",
    "SSSD": "directoryService.debugLevel: 1, sssdContainer.enabled: false, userLookupContainer.a: x",
    "mysql": "mysql.enabled: false, moco.migration.enabled: false, moco.mysqlCluster.affinity: x,"
    " moco.priorityClassName: x",
    "accounting switches": "accounting.enabled: true, accounting.external.enabled: false",
    "accounting volumes": alike("accounting", "volumes volumeMounts", "[x]"),
    "dra": "compute.dra.enabled: true",
    "namespace-manager": "namespace-manager.enabled: true",
    "monitoring templates": "syncer.podMonitor.enabled: true, controller.vmPodScrape.enabled: true",
}

REMOVED_FROM_SUNK = {
    "webhooks": "operator.webhook.enabled: true, certManager.enabled: true",
    "scheduler scrapes": alike("scheduler", "podMonitor.enabled vmPodScrape.enabled", "true"),
    "monitoring templates": "operator.podMonitor.enabled: true, syncer.vmPodScrape.enabled: true",
}

NEW = (
    "compute.cudaVersion: '12.8'",
    alike("compute", "managedPrologConfig managedEpilogConfig", "{a: b}"),
    "compute.lowProfileRequests: true",
    alike("slurmCluster.spec", "slurmImage.tag sunkImage.tag"),
    "slurmCluster.spec.protocolVersion: '25_05'",
    "slurmCluster.spec.tolerations: [{key: a}], slurmCluster.spec.priorityClassName: x",
    "nsscache.groups: [a]",
    alike("nsscache", "defaultShell overrideHomeDirectory"),
    "nsscache.image.tag: x, cleanupCompleting.image.tag: x",
    "rest.service.externalName: x",
    "partitions.p.default: true, partitions.p.feature: x",
)


def cases(table):
    return pytest.mark.parametrize(("old", "new"), table.values(), ids=table)


def keys(flat):
    return list(yaml.safe_load(f"{{{flat}}}"))


def check(old, new):
    conversion = converted(old)
    assert not conversion.blocked
    assert not found(conversion, "unknown-key")
    assert_holds(conversion.values, new)
    assert_accounted(nested(old), conversion)
    return conversion


@cases(DEFAULTS)
def test_changed_default(old, new):
    check(old, new)


@pytest.mark.parametrize("key", ["SUNKNodeDashboardURL", "SUNKJobDashboardURL"])
def test_new_dashboard_link_is_reported(key):
    assert key in found(converted(""), "dashboard-links")[0].reason


@cases(RENAMED)
def test_renamed(old, new):
    values = check(old, new).values
    assert [key for key in keys(old) if lookup(values, key) is not ABSENT] == []


@cases(RESHAPED)
def test_changed_shape(old, new):
    check(old, new)


@cases(REPLACED)
def test_replaced(old, new):
    assert not found(converted(check(old, new).values), "leftover-key")


def test_cuda_definitions():
    check(
        "compute.nodes.gpu: {enabled: true, definitions: [h100, cu128]}",
        "compute.nodes.gpu.definitions: [h100], compute.cudaVersion: '12.8'",
    )


@pytest.mark.parametrize(
    ("old", "chart"),
    [pytest.param(old, "slurm", id=name) for name, old in REMOVED.items()]
    + [pytest.param(old, "sunk", id=f"sunk {name}") for name, old in REMOVED_FROM_SUNK.items()],
)
def test_removed(old, chart):
    conversion = converted(old, chart=chart)
    assert not conversion.blocked
    assert {entry.fate for entry in conversion.ledger} == {"removed"}
    reported = [finding.path for finding in found(conversion, "removed-key")]
    for key in keys(old):
        assert lookup(conversion.values, key) is ABSENT
        assert any(f"{key}.".startswith(f"{path}.") for path in reported), key


@pytest.mark.parametrize("new", NEW)
def test_new_key_is_known_and_left_alone(new):
    conversion = converted(new, major="7")
    assert_holds(conversion.values, new)
    assert not found(conversion, "unknown-key")


def test_probes_that_can_still_be_set_stay():
    probes = "rest.livenessProbe: {a: 1}, accounting.startupProbe: {a: 1}, compute.readinessProbe: {a: 1}"
    check(probes, probes)
