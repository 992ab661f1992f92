"""The `slurm` chart's values."""

from ..._config.description.cluster import Description
from ..._core.objects import Object
from ..._core.tree import dig, merge, pruned
from ..._kubernetes.placement import affinity, expressions
from ..._slurm.state import over_defaults
from ..base import job_completion
from ..base.conf_sources import cluster_name
from ..base.overrides import Overridden
from ..base.partitions import partitions, state_defaults
from . import compute, credentials, database, identity, login, names, scheduling

DASHBOARDS = {"node_dashboard": "SUNKNodeDashboardURL", "job_dashboard": "SUNKJobDashboardURL"}


def values(description: Description, sssd_revision: int = 0) -> Object:
    return overridden(description, sssd_revision).values


def overridden(description: Description, sssd_revision: int = 0) -> Overridden:
    own = description.adopted.values.applied(described(description))
    return Overridden(description, merge(own, compute.stamp(sssd_revision)))


def described(description: Description) -> Object:
    parts = (
        _control_plane(description),
        _cluster_8(description) if names.is_8(description) else _cluster_7(description),
        {"compute": compute.values(description)},
        database.values(description),
        identity.values(description),
        login.values(description),
    )
    return merge(pruned(merge({}, *parts)), _dropped_defaults(description))


def state_class(description: Description) -> str | None:
    return description.storage.state.storage_class or description.storage.storage_class


def _control_plane(description: Description) -> Object:
    plane, images, scheduler = description.control_plane, description.images, description.scheduler
    jwt = credentials.jwt_key(description)
    state_size = description.storage.state.size or "32Gi"
    scope = {"type": "namespace" if scheduler.namespaces else "cluster", "namespaces": list(scheduler.namespaces)}
    return {
        # On 8.0 only this one reaches workers, and only the SlurmCluster's the control plane.
        "imagePullSecrets": credentials.pull_secrets(description, credentials.cluster_login(description)),
        "jwt": {"existingSecret": jwt.name if jwt else None},
        "controller": {
            "image": names.image(description, images.controller, "controller"),
            "resources": plane.controller.as_kubernetes(),
            "volumes": job_completion.volumes(description),
            "volumeMounts": job_completion.mounts(description),
            "stateVolume": {"size": state_size, "storageClassName": state_class(description)},
        },
        "accounting": {
            "image": names.image(description, images.accounting, "controller"),
            "resources": plane.accounting.as_kubernetes(),
        },
        "rest": _rest(description),
        "scheduler": {"enabled": scheduler.enabled, "scope": scope if scheduler.enabled else None},
        "slurmConfig": _slurm_config(description),
    }


def _rest(description: Description) -> Object:
    rest = description.rest
    if not rest.enabled:
        return {"enabled": False}
    return {
        "enabled": True,
        "replicas": rest.replicas,
        "image": names.image(description, description.images.rest, "controller"),
        "resources": rest.resources.as_kubernetes(),
        # The default Service is headless, which no other type can be.
        "service": {"type": rest.service_type, "clusterIP": "" if rest.service_type else None},
    }


def _slurm_config(description: Description) -> Object:
    # 8.x links to CoreWeave's own Grafana unless told otherwise.
    unset = "" if description.outside_coreweave and names.is_8(description) else None
    links = {key: getattr(description.monitoring, setting) or unset for setting, key in DASHBOARDS.items()}
    given = {key: value for key, value in description.slurm_conf.items() if key.lower() != "clustername"}
    cgroups = {"CgroupPlugin": "cgroup/v2"} if names.is_8(description) else {}
    # A definition or an instance type may bring GPUs.
    gpus = any(group.gpus or group.definitions or group.instance_type for group in description.workers)
    if gpus and not description.adopted.is_format_1:  # That format's `left_out` cannot list this later default.
        cgroups["ConstrainDevices"] = "yes"
    job_comp = job_completion.conf(description) if names.is_8(description) else {}
    own_name = cluster_name(description) if names.is_8(description) and given != description.slurm_conf else None
    return {
        **over_defaults({**state_defaults(description), **job_comp, **links}, given),
        "ClusterName": own_name,
        "cgroupConfig": over_defaults(cgroups, description.cgroup_conf),
    }


def cluster_name_in(description: Description, chosen: Object) -> str:
    return str(dig(chosen, "slurmConfig", "ClusterName") or chosen.get("clusterName") or description.name)


def _protocol(description: Description) -> str | None:
    return (description.control_plane.protocol_version or "").replace(".", "_") or None


def scheduler_name(description: Description, chosen: Object) -> str:
    """The pod scheduler's name, whose default changed in 8.0."""
    if names.is_8(description):
        return str(dig(chosen, "scheduler", "config", "scheduler", "name", default=f"{description.name}-scheduler"))
    return str(dig(chosen, "scheduler", "name", default=f"{description.namespace}-{description.name}-scheduler"))


def _scheduler_name(description: Description) -> str | None:
    scheduler = description.scheduler
    return (scheduler.name or scheduler_name(description, {})) if scheduler.enabled else None


def _cluster_8(description: Description) -> Object:
    plane = description.control_plane
    spec = {
        "affinity": affinity(plane.node_selector),
        "tolerations": scheduling.tolerating(description, plane.tolerations),
        "imagePullSecrets": credentials.pull_secrets(description, credentials.cluster_login(description)),
        "protocolVersion": _protocol(description),
        "slurmImage": names.image(description, None, "controller"),
        "sunkImage": names.operator_image(description, description.version),
    }
    return {
        "slurmCluster": {"spec": spec},
        "partitions": compute.partitions_8(description),
        "scheduler": {"config": {"scheduler": {"name": _scheduler_name(description)}}},
    }


def _cluster_7(description: Description) -> Object:
    plane = description.control_plane
    tolerated = {"tolerations": scheduling.tolerating(description, plane.tolerations)}
    placed = {**tolerated, "affinity": affinity(plane.node_selector)}
    client = {
        **placed,
        "image": names.operator_image(description, description.version),
        "config": {"slurm": {"protocolVersion": _protocol(description)}},
    }
    return {
        "clusterName": cluster_name(description),
        "global": {
            "cks": False if description.outside_coreweave else None,
            "imagePullPolicy": description.images.pull_policy,
            "nodeSelector": {"affinity": expressions(plane.node_selector)},
        },
        **dict.fromkeys(("controller", "accounting", *(["rest"] if description.rest.enabled else [])), placed),
        **dict.fromkeys(("secretJob", "cleanupCompleting"), tolerated),
        "syncer": client,
        "scheduler": {**client, "name": _scheduler_name(description)} if description.scheduler.enabled else {},
    }


def _dropped_defaults(description: Description) -> Object:
    """Nulls for the chart's defaults that must go. Helm would merge an empty map into them."""
    anywhere = description.outside_coreweave and not description.control_plane.node_selector
    if names.is_8(description):
        return {"slurmCluster": {"spec": {"affinity": None}}} if anywhere else {}
    dropped: Object = {"global": {"nodeSelector": {"affinity": None}}} if anywhere else {}
    # The chart's own class is shared-vast, and the description's is Kubernetes' default.
    if not state_class(description):
        dropped["controller"] = {"stateVolume": {"storageClassName": None}}
    if description.login.enabled and not login.host_key_class(description):
        dropped["login"] = {"sshKeyVolume": {"storageClassName": None}}
    if all(each.name != "all" for each in partitions(description)):
        dropped["compute"] = {"partitions": {"all": None}}
    return dropped
