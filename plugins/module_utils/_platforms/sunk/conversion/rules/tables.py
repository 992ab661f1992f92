"""The tables of the SUNK 8.0 release note, row by row and in its order, and then what the note leaves out."""

from ....._core.findings import Id, Severity
from ..paths import each, under
from .forms import affinity, listed, mysql_settings, seconds
from .rows import CustomKeys, RemoveKeys, Row, move, same_names

NOTE = Severity.NOTE
CONTROL_PLANE = "controller accounting rest syncer scheduler nsscache cleanupCompleting"
PROBES = "startupProbe readinessProbe livenessProbe"
CONNECTION = "storageHost storageUser storageLoc storagePort existingSecret"
IMAGE_NAMES = each(f"{CONTROL_PLANE} login munge compute compute.nodes.*", "image.name")

_SPEC = "slurmCluster.spec"
_POD = "login.common.pod"
_MOUNTERS = "controller rest login.common.pod compute"

# "Renamed and moved values"
RENAMED: tuple[Row, ...] = (
    move("global.labels", f"{_SPEC}.labels", "compute.labels"),
    move("global.annotations", f"{_SPEC}.annotations", "compute.annotations"),
    CustomKeys(("global.nodeSelector.affinity",), f"Use {_SPEC}.affinity, a full affinity object."),
    move("global.dnsConfig.additionalSearches", f"{_SPEC}.dnsConfig.additionalSearches"),
    move("global.volumes", *each(_MOUNTERS, "volumes")),
    move("global.volumeMounts", *each(_MOUNTERS, "volumeMounts")),
    move("nsscache.cronJobSchedule", "nsscache.fetchInterval", convert=seconds),
    move("cleanupCompleting.cronJobSchedule", "cleanupCompleting.intervalSeconds", convert=seconds),
    move("syncer.hooksAPI", "syncer.config.hooksAPI"),
    *same_names("syncer", "syncer.config.syncer", "logLevel maxConcurrentReconciles"),
    *same_names("scheduler.hooksAPI", "syncer.config.hooksAPI", "waitForPodDeletionInterval"),
    *same_names("scheduler", "scheduler.config.scheduler", "name logLevel maxConcurrentReconciles"),
    CustomKeys(("moco.enabled",), "Use accounting.database.backend: moco."),
    CustomKeys(under("moco.mysqlCluster.auth", CONNECTION), "Use the same field of accounting.database."),
    *same_names("moco.mysqlCluster", "database.mysqlCluster", "replicas image persistence resources inodeLockFixer"),
    move("moco.mysqlCluster.config", "database.mysqlCluster.config", convert=mysql_settings),
    CustomKeys(("accounting.externalDB.enabled",), "Use accounting.database.backend: external."),
    CustomKeys(under("accounting.externalDB", CONNECTION), "Use the same field of accounting.database."),
    CustomKeys(("accounting.useExistingSecret",), "Name the Secret in accounting.database.existingSecret."),
    move("login.image", f"{_POD}.image"),
    move("login.resources", f"{_POD}.resources"),
    move("login.individualResources", "login.userPods.pod.resources"),
    move("login.nodeSelector.affinity", f"{_POD}.affinity", convert=affinity),
    *same_names("login", _POD, "env hostAliases containers volumes volumeMounts podSecurityContext securityContext"),
    *same_names("login", _POD, "serviceAccountName automountServiceAccountToken"),
    *same_names("login.service", "login.common.service", "enabled type externalTrafficPolicy loadBalancerClass"),
    *same_names("login.service", "login.common.service", "additionalPorts"),
    CustomKeys(("login.service.metadata",), "Use annotations, labels and individual under login.common.service."),
    CustomKeys(("compute.partitions",), "Use the top-level map partitions."),
    move("compute.autoPartition.enabled", "partitions.auto.enabled"),
    CustomKeys(("compute.autoPartition.config",), "Use partitions.auto.config."),
    # Not in the note.
    move("login.affinity", f"{_POD}.affinity", convert=affinity),
    move("login.tolerations", f"{_POD}.tolerations"),
    move("slurmConfig.slurmCtld.etcConfigMap", "controller.etcConfigMap", convert=listed),
    CustomKeys(each("syncer scheduler", "config.slurm.protocolVersion"), f"Use {_SPEC}.protocolVersion."),
)

# "Values that changed shape". The other rows of that table are `s6`, `nsscache` and `partitions`.
NOW_LISTS = ("controller.etcConfigMap", "compute.prologConfigMap", "compute.epilogConfigMap")

_SSSD_GONE = "Identity comes from nsscache."
_MANAGED = "None is needed: the operator manages this."
_SCRAPES = "The operator creates VMPodScrape objects wherever that CRD is installed, and cannot be told otherwise."

# "Removed values"
REMOVED: tuple[Row, ...] = (
    RemoveKeys(("global.cks",), f"Outside CoreWeave, set {_SPEC}.sunkImage, .imagePullSecrets and .affinity.", NOTE),
    RemoveKeys(("global.imagePullPolicy",), "The operator controls the pull policy."),
    RemoveKeys(each("controlPlane controller syncer", "enabled"), "The control plane and the syncer always run.", NOTE),
    RemoveKeys(
        (
            *under("syncer", "controllerAddress watchNodeSets watchAllNodeSets nodePermissions"),
            "scheduler.controllerAddress",
        ),
        "The operator wires the syncer and the scheduler itself.",
    ),
    RemoveKeys(("secretJob",), "The operator makes the JWT and cluster Secrets; jwt.existingSecret still works.", NOTE),
    CustomKeys(IMAGE_NAMES, "Set image.repository and image.tag."),
    CustomKeys(
        each(CONTROL_PLANE, "annotations labels priorityClassName tolerations affinity"),
        f"Use the same field of {_SPEC}, which covers the whole control plane.",
    ),
    RemoveKeys(
        (*each("login munge", "annotations labels priorityClassName"), "compute.priorityClassName"),
        f"Only {_SPEC} (the control plane) and compute.labels and compute.annotations (NodeSets) remain.",
    ),
    RemoveKeys(
        (
            *each("controller controller.watch syncer munge", PROBES),
            *under("login", "sshdStartupProbe sshdReadinessProbe sshdLivenessProbe"),
        ),
        "The operator manages these probes.",
    ),
    RemoveKeys(
        under("rest", "env securityContext terminationGracePeriodSeconds"),
        "Use rest.containers for changes to the environment and the containers.",
    ),
    RemoveKeys(("nsscache.nsswitchConfig",), "The operator generates nsswitch.conf."),
    RemoveKeys(("nsscache.resources",), "The operator requests 500m and 200Mi, with a limit of 1Gi."),
    RemoveKeys(("munge.securityContext",), "The operator's default applies."),
    RemoveKeys(each("nsscache cleanupCompleting", "nodeSelector"), f"{_SPEC}.affinity applies to these pods too."),
    RemoveKeys(under("scheduler", f"annotations labels podAnnotations podLabels {PROBES}"), _MANAGED),
    RemoveKeys(("login.enabled",), "Login is on when login.groups is not empty.", NOTE),
    RemoveKeys(
        under("login", "replicas updateStrategy terminationGracePeriodSeconds"),
        "Login pods are made for each user and each group in login.groups.",
    ),
    RemoveKeys(
        ("slurm-login", "loginController", "directoryCache"),
        "The slurm-login chart is gone: the operator runs the login pods, and nsscache replaces the directory cache.",
    ),
    RemoveKeys(
        ("directoryService", "sssdContainer", "userLookupContainer", "compute.directoryService"), _SSSD_GONE, NOTE
    ),
    RemoveKeys(("mysql", "moco.migration"), "accounting.database.backend selects the database.", NOTE),
    RemoveKeys(("moco.mysqlCluster.affinity", "moco.priorityClassName"), "The database backend places its own pods."),
    RemoveKeys(("accounting.enabled", "accounting.external"), "The cluster always runs a slurmdbd of its own.", NOTE),
    RemoveKeys(
        ("accounting.volumes", "accounting.volumeMounts"), "Nothing replaces it; slurmdbd mounts no extra volume."
    ),
    RemoveKeys(("compute.dra",), "Nothing replaces it."),
    CustomKeys(("compute.partitionBaseConfig",), "Set partitions.NAME.config on each partition."),
    # Per-CUDA-version definitions are items of a list, not keys: see `images`.
    RemoveKeys(("namespace-manager",), "The sunk chart manages namespaces."),
    # The webhooks and the scheduler's scrape settings belong to the sunk chart: see SUNK_CHART.
    RemoveKeys(each(f"{CONTROL_PLANE} login compute", "podMonitor vmPodScrape"), _SCRAPES),
    # Not in the note.
    CustomKeys(("slurmConfig.JobContainerType",), "Delete it: slurmd cannot load this plugin on 8.x."),
    RemoveKeys(
        (*each("controller accounting rest syncer scheduler", "nodeSelector"), "login.nodeSelector"),
        f"Use {_SPEC}.affinity, or {_POD}.affinity for login pods.",
    ),
    RemoveKeys(
        each(CONTROL_PLANE, "podSecurityContext"),
        "The operator sets it. If fsGroup made a volume writable, check that uid 401 can still write there.",
    ),
)

# Keys of published values files that the 7.x chart did not read either.
_DEAD = "The 7.x chart is not known to read this key, so it was removed and given no effect."
DEAD: tuple[Row, ...] = tuple(
    RemoveKeys(keys, advice, id=Id.DEAD_KEY, reason=_DEAD)
    for keys, advice in (
        (("autoPartition",), "If you meant it, set partitions.auto."),
        (("cacheDropper",), "If you meant it, set compute.cacheDropper."),
        (("sunkScheduler",), "If you meant it, set scheduler.enabled."),
        (("sunkDevicePlugin",), "If you meant it, set nvidia-device-plugin in the sunk chart's values."),
        (("login.loginController", "login.directoryCache"), "It belonged to the slurm-login chart, which is gone."),
        (("compute.nodes.*.nodeSelector",), "If you meant it, give the entry a required node affinity."),
        (("USER-SUPPLIED VALUES",), "It is the heading that 'helm get values' prints."),
    )
)

SLURM_CHART = (*RENAMED, *REMOVED, *DEAD)

SUNK_CHART: tuple[Row, ...] = (
    RemoveKeys(
        ("webhook", "webhooks", "certManager", *under("operator", "webhook webhooks certManager")),
        "Validation rules in the CRDs replace the admission webhooks and their certificate.",
    ),
    RemoveKeys(each("scheduler syncer operator", "podMonitor vmPodScrape"), _SCRAPES),
    RemoveKeys(("scheduler",), "The sunk chart has no scheduler section; the slurm chart's values configure it."),
)
