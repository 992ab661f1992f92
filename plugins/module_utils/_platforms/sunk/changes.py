"""What runs under a description's name, and what must not be done to it."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..._config.description.cluster import Description
from ..._core.findings import Finding, Id, blocker, hazard, warning
from ..._core.objects import Object, Ref
from ..._core.quantity import amount
from ..._core.tree import dig
from ..._core.version import Version, slurm_release
from ..._kubernetes.placement import Placement
from ..._kubernetes.release import ReleaseRecord
from ..base import gpu_defaults, mariadb, mounts, owned, policy
from ..base.interface import Desired, Handled, Installed, Live
from ..coreweave import nodesets, versions
from ..coreweave.configuration import configuration
from ..coreweave.kinds import API, CWDB
from ..coreweave.persistent_state import DATABASE
from . import compute, database, names, operator, scheduling, workloads
from .mounts import pod_mounts
from .values import cluster_name_in, scheduler_name

_SYSTEM_PODS = (operator.MOCO_OPERATOR, "app.kubernetes.io/instance=cert-manager", "k8s-app=kube-dns")


@dataclass(frozen=True)
class _Running:
    """The release that runs. Under Argo CD it has no Helm record, and then perhaps no known `version`."""

    major: int
    version: Version | None
    record: ReleaseRecord | None


def _running(description: Description, live: Live) -> _Running | None:
    record = live.release(description.name, description.namespace)
    # A first install that failed has no baseline, and nothing to protect but what can be seen.
    standing = record and record.status != "uninstalled" and record.chart_name == "slurm" and record.baseline
    if standing and record and (version := Version.find(record.chart_version)) and version >= (5, 0):
        return _Running(version.major, version, record)
    controller = nodesets.deployment(description, live, "controller")
    built = live.get(Ref(API, "SlurmCluster", description.name, description.namespace))
    if not controller and not built:
        return None
    version = operator.chart_version(built) or operator.chart_version(controller)
    by_operator = built or dig(controller, "metadata", "ownerReferences")
    likely = 8 if by_operator else min(description.version.major, 7)
    return _Running(version.major if version else likely, version, None)


def installed(description: Description, live: Live) -> Installed | None:
    if not (running := _running(description, live)):
        return None
    workers = list(workloads.running_workers(description, live))
    if not running.record:
        return Installed(running.version, _seen_backend(description, live), workers)
    chosen = dict(running.record.values)
    backend = database.backend_of(description, chosen, running.major)
    return Installed(running.version, backend, workers, compute.partition_names(chosen, running.major))


def _seen_backend(description: Description, live: Live) -> str:
    def exists(kind: str, part: str) -> bool:
        return bool(live.get(Ref("apps/v1", kind, f"{description.name}-{part}", description.namespace)))

    cwdb = live.peek(CWDB, "CWDBCluster", description.namespace) or []
    seen = {
        "bitnami": exists("StatefulSet", "mysql"),
        "cwdb": any(Ref.of(each).name.startswith(description.name) for each in cwdb),
        "moco": nodesets.mysql_clusters(description, live),
        "mariadb": exists("StatefulSet", "mariadb"),
        "external": exists("Deployment", "accounting"),
    }
    return next((backend for backend, found in seen.items() if found), "none")


def review(
    description: Description, desired: Desired, live: Live, handled: Handled = Handled.NOTHING
) -> Iterator[Finding]:
    chosen = desired.files["values.yaml"]
    yield from operator.review(description, live, handled)
    if desired.backend == "mariadb":
        yield from mariadb.review(description, live)
    if description.outside_coreweave:
        yield from _evicted_pods([group.placement for group in desired.workers if group.placement], live)
    if not (running := _running(description, live)):
        return
    if running.record:
        pods = pod_mounts(dict(running.record.values), running.major, chosen, description.version.major)
        yield from mounts.review(description, names.HOME, list(pods))
    if (running.major >= 8) != names.is_8(description):
        if Handled.MAJOR_VERSION not in handled:
            reason = (
                f"The cluster runs SUNK {running.version or f'{running.major}.x'}. Between 7.x and 8.x, Helm deletes"
                " the controller's state and the accounting database."
            )
            fix = (
                "Set the version back. The migrate playbook moves a cluster from 7.x to 8.x with its jobs and records."
            )
            yield blocker(Id.MAJOR_VERSION_CHANGE, "slipway_version", reason, fix)
        return
    # Another version is refused on every platform.
    if running.version in (None, description.version) and Handled.VERSION not in handled:
        yield from _slurm_release(description, chosen, live)
    yield from _volumes(description, chosen, live)
    if running.record:
        before = dict(running.record.values)
        yield from _identity(description, before, chosen)
        yield from _host_keys(before, chosen)
        if Handled.DATABASE not in handled:
            yield from _database_move(description, before, chosen)
        yield from _confinement(description, before, chosen)
        yield from _edited_gres(description, running.record, live)
        if Handled.DISPOSABLE not in handled:
            yield from _secret_job(description, running.record, chosen, live)


def _slurm_release(description: Description, chosen: Object, live: Live) -> Iterator[Finding]:
    build = versions.slurm_build(description.version, description.images.slurm_version)
    for part, daemon in (("controller", "slurmctld"), ("accounting", "slurmdbd")):
        workload = nodesets.deployment(description, live, part)
        wanted = slurm_release(f":{dig(chosen, part, 'image', 'tag', default=build)}")
        for container in dig(workload, "spec", "template", "spec", "containers", default=[]):
            running = slurm_release(container.get("image", "")) if container["name"] == daemon else None
            if running and wanted and running != wanted:
                yield policy.version_change("slipway_images", daemon, f"Slurm {running}", f"Slurm {wanted}")


def _volumes(description: Description, chosen: Object, live: Live) -> Iterator[Finding]:
    if state := workloads.state_claim(description, live):
        claim = live.get(owned.claim_ref(description, state))
        volume = dig(chosen, "controller", "stateVolume")
        yield from _volume("slipway_storage.state", claim, volume["size"], volume.get("storageClassName"))
    wanted = dig(chosen, "database" if names.is_8(description) else "moco", "mysqlCluster")
    for cluster in nodesets.mysql_clusters(description, live)[:1] if wanted else ():
        if dig(wanted, "replicas", default=1) < (replicas := dig(cluster, "spec", "replicas", default=1)):
            reason = f"The database has {replicas} instances, and MOCO cannot lower that."
            yield blocker(Id.IMMUTABLE_SETTING, "slipway_database.replicas", reason, f"Set it to {replicas} or more.")
        for template in dig(cluster, "spec", "volumeClaimTemplates", default=[])[:1]:
            # The template has no class where the claim took Kubernetes' default.
            claim = live.get(owned.claim_ref(description, f"mysql-data-moco-{Ref.of(cluster).name}-0")) or template
            volume = dig(wanted, "persistence", default={})
            yield from _volume("slipway_database", claim, volume.get("size", "512Gi"), volume.get("storageClassName"))
    if volume := dig(chosen, "mysql", "primary", "persistence"):
        claim = live.get(owned.claim_ref(description, f"data-{description.name}-mysql-0"))
        yield from _volume("slipway_database", claim, volume.get("size"), volume.get("storageClass"))


def _volume(path: str, claim: Object | None, size: str | None, storage_class: str | None) -> Iterator[Finding]:
    has = dig(claim, "spec", "resources", "requests", "storage")
    if has and size and amount(size) < amount(has):
        reason = f"The volume has {has}, and cannot shrink to {size}."
        yield blocker(Id.VOLUME_SHRINK, f"{path}.size", reason, f"Set it to {has} or more.")
    running = dig(claim, "spec", "storageClassName")
    if claim and storage_class and storage_class != running:
        yield policy.immutable(f"{path}.storage_class", "The volume's class", running or "unset")


def _identity(description: Description, before: Object, chosen: Object) -> Iterator[Finding]:
    if (name := cluster_name_in(description, before)) != cluster_name_in(description, chosen):
        yield policy.immutable("slipway_slurm_conf.ClusterName", "The ClusterName", name)
    yield from renamed(description, before, description, chosen)


def renamed(before: Description, old: Object, after: Description, new: Object) -> Iterator[Finding]:
    """The findings for another name of the jwt key's Secret or of the pod scheduler, between two sets of values."""
    if (jwt := dig(old, "jwt", "existingSecret")) != dig(new, "jwt", "existingSecret"):
        yield policy.immutable("slipway_keys.jwt_secret", "The Secret of the jwt key", jwt or "unset")
    name = scheduler_name(before, old)
    if name != scheduler_name(after, new) and all(dig(each, "scheduler", "enabled") for each in (old, new)):
        reason = f"Pods that name the scheduler '{name}' would stay Pending, with no error."
        yield hazard(Id.SCHEDULER_RENAMED, "slipway_scheduler.name", reason, f"Set it to {name}.")


def _confinement(description: Description, before: Object, chosen: Object) -> Iterator[Finding]:
    """The finding for newly confined jobs. SUNK 8 confines them by default; earlier charts' default is unpublished."""
    old, new = (dig(each, "slurmConfig", "cgroupConfig", default={}) for each in (before, chosen))
    if old != new:
        unset = "constraindevices" not in map(str.lower, old)
        was, will = (gpu_defaults.confines(configuration(description, each)) for each in (before, chosen))
        if will and not was and not (unset and names.is_8(description)):
            yield gpu_defaults.now_confined(perhaps_already=unset)


def _host_keys(before: Object, chosen: Object) -> Iterator[Finding]:
    """Blockers for changes to the host keys' volume. Its claim's name is undocumented, so the last values stand in."""
    old, new = (dig(each, "login", "sshKeyVolume", default={}) for each in (before, chosen))
    storage_class = old.get("storageClassName")
    spec = {"resources": {"requests": {"storage": old.get("size")}}, "storageClassName": storage_class}
    wanted_class = storage_class and new.get("storageClassName")
    yield from _volume("slipway_login.host_keys", {"spec": spec}, new.get("size"), wanted_class)


def _database_move(description: Description, before: Object, chosen: Object) -> Iterator[Finding]:
    major = description.version.major
    if database.backend_of(description, before, major) != database.backend(description):
        return  # Refused on every platform.
    old, new = (
        f"{each.get('storageHost') or database.backend(description)}/{each.get('storageLoc') or DATABASE}"
        for each in (database.connection_of(before, major), database.connection_of(chosen, major))
    )
    if old != new:
        reason = f"The accounting records are in {old}, and Slurm would go on in {new} without them."
        fix = "Set it back, unless the records have been copied."
        yield hazard(Id.DATABASE_MOVED, "slipway_database", reason, fix, subject=old, destroys_data=True)


def _edited_gres(description: Description, record: ReleaseRecord, live: Live) -> Iterator[Finding]:
    """A hazard if the next revision of a chart before 8.0 would overwrite a gres.conf that was edited."""
    ref = Ref("v1", "ConfigMap", f"{description.name}-slurm-conf", description.namespace)
    for written in (each for each in record.baseline if Ref.of(each).subject == ref.subject):
        rendered = dig(written, "data", "gres.conf")
        if dig(live.get(ref), "data", "gres.conf", default=rendered) != rendered:
            reason = "Its gres.conf was edited by hand. The chart would write it anew, and GPU nodes turn INVALID_REG."
            fix = "Describe the GPUs in slipway_nodes, or put the edit back after the run, before any node is resumed."
            yield hazard(Id.GRES_EDITED, str(ref), reason, fix)


def _secret_job(description: Description, record: ReleaseRecord, chosen: Object, live: Live) -> Iterator[Finding]:
    """A warning if the Job of a chart before 8.0 is left, and the next revision would change it."""
    job = Ref("batch/v1", "Job", f"{description.name}-secret-job", description.namespace)
    template = (("secretJob",), ("global",), ("imagePullSecrets",), ("controller", "image"))
    if any(dig(record.values, *keys) != dig(chosen, *keys) for keys in template) and live.peek_one(job):
        reason = "The Job is left from an earlier revision, and Kubernetes refuses the release if its template changes."
        fix = f"If so, delete it; the keys that it made stay: kubectl delete job -n {job.namespace} {job.name}"
        yield warning(Id.SECRET_JOB_LEFT, str(job), reason, fix)


def _evicted_pods(placements: list[Placement], live: Live) -> Iterator[Finding]:
    """A warning of the pods that SUNK would evict when it taints a worker's node."""
    nodes = {Ref.of(node).name for node in live.peek("v1", "Node") or () if any(each.room(node) for each in placements)}
    locked = {"spec": {"taints": [{**scheduling.LOCK, "value": "true"}]}, "status": {"allocatable": {"pods": 1}}}
    evicted = [
        f"{Ref.of(pod).namespace}/{Ref.of(pod).name}"
        for labels in (_SYSTEM_PODS if nodes else ())
        for pod in live.peek("v1", "Pod", labels=labels) or ()
        if pod["spec"].get("nodeName") in nodes
        if Placement(tolerations=pod["spec"].get("tolerations", ())).obstacle(locked)
    ]
    if evicted:
        reason = f"These pods run on nodes that workers may lock, and would be evicted: {', '.join(evicted[:5])}."
        fix = f"Let them tolerate {scheduling.LOCK['key']}, or keep the workers off their nodes."
        yield warning(Id.LOCK_EVICTS_PODS, "slipway_nodes", reason, fix)
