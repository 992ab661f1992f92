"""What may change on a running Slinky cluster, and what each change costs."""

import re
from collections.abc import Iterator

from ..._config.description.cluster import Description
from ..._core.findings import Finding, Id, blocker, hazard
from ..._core.objects import Object, Ref
from ..._core.plan import Action, Change, Impact
from ..._core.quantity import amount
from ..._core.tree import dig, merge
from ..._core.version import slurm_release
from ..base import gpu_defaults, mariadb, mounts, owned, policy
from ..base.database_tls import host_of
from ..base.interface import Desired, Handled, Installed, Live
from ..base.read_back import bundled_database
from . import credentials, names, operator, workloads
from .configuration import configuration
from .values import enabled, pod_sets

_DAEMONS = {"Controller": "slurmctld", "Accounting": "slurmdbd", "RestApi": "slurmrestd", "LoginSet": "login pods"}


def _members(description: Description, live: Live, kind: str) -> list[Object]:
    """The NodeSets or LoginSets that this cluster's release made."""
    prefix = (names.node_set if kind == "NodeSet" else names.login_set)(description, "")
    return [
        each
        for each in live.find(names.API, kind, description.namespace)
        if dig(each, "spec", "controllerRef", "name") == description.name and Ref.of(each).name.startswith(prefix)
    ]


def installed(description: Description, live: Live) -> Installed | None:
    if not (controller := live.get(names.ref(description, "Controller"))):
        return None
    host = dig(live.get(names.ref(description, "Accounting")), "spec", "storageConfig", "host")
    groups = [(workloads.running_workers(description, each), each) for each in _members(description, live, "NodeSet")]
    return Installed(
        version=names.chart_version(controller),
        backend="none" if not host else "mariadb" if _is_bundled(description, host, live) else "external",
        workers=[group for group, _ in groups],
        partitions=[
            *re.findall(r"^PartitionName=(\S+)", dig(controller, "spec", "extraConf", default=""), re.MULTILINE),
            *(group.name for group, each in groups if dig(each, "spec", "partition", "enabled")),
        ],
    )


def _is_bundled(description: Description, host: str, live: Live) -> bool:
    """Whether the host is the bundled server. Somebody's own may have the name that ours would have."""
    named = host == mariadb.host(description)
    return named and (description.database.backend != "external" or bool(bundled_database(description, live)))


def review(
    description: Description, desired: Desired, live: Live, handled: Handled = Handled.NOTHING
) -> Iterator[Finding]:
    values = desired.files["values.yaml"]
    yield from operator.review(description, live, handled)
    yield from _namesakes(description, live)
    if description.database.backend == "mariadb":
        yield from mariadb.review(description, live)
    if controller := live.get(names.ref(description, "Controller")):
        yield from _identity(description, values, controller["spec"], live)
        yield from _state(values["controller"]["persistence"], dig(controller, "spec", "persistence", default={}))
        if Handled.VERSION not in handled:
            yield from _slurm_versions(description, values, live)
        if Handled.DATABASE not in handled:
            yield from _database(description, values, live)
        yield from _login_sets(description, values, live)
        yield from _gpu_defaults(description, values, live)
        yield from mounts.review(description, names.HOME, list(_pod_mounts(description, values, live)))


def _running_sets(description: Description, live: Live) -> dict[Ref, Object]:
    return {Ref.of(each): each for kind in ("NodeSet", "LoginSet") for each in _members(description, live, kind)}


def _pod_mounts(description: Description, values: Object, live: Live) -> Iterator[mounts.PodMounts]:
    """What the sets that run mount, and would mount. One that goes altogether has a guard of its own."""

    def of(pod: Object | None, container: Object | None) -> mounts.Mounts:
        return mounts.of_pod(dig(pod, "volumes", default=[]), dig(container, "volumeMounts", default=[]))

    running = _running_sets(description, live)
    for ref, section, key, container in pod_sets(description, values):
        if spec := dig(running.get(ref), "spec"):
            entry = merge(dig(values, f"{section.removesuffix('s')}Defaults", default={}), values[section][key])
            before = of(dig(spec, "template", "spec"), spec.get(container))
            after = of(entry.get("podSpec"), entry.get(container))
            yield mounts.PodMounts(key if section == "nodesets" else "", before, after)


def _gpu_defaults(description: Description, values: Object, live: Live) -> Iterator[Finding]:
    record = live.release(description.release_name, description.namespace)
    if record and record.values.get("configFiles") != values.get("configFiles"):
        yield from gpu_defaults.review(*(configuration(description, dict(each)) for each in (record.values, values)))


def _namesakes(description: Description, live: Live) -> Iterator[Finding]:
    for other in map(Ref.of, live.namesakes(names.API, "Controller", description.name)):
        if other.namespace != description.namespace:
            reason = f"A cluster of this name runs in {other.namespace}, and the operator would break both."
            yield blocker(Id.NAME_TAKEN, "slipway_name", reason, "Choose another name, or that namespace.")


def _identity(description: Description, values: Object, spec: Object, live: Live) -> Iterator[Finding]:
    running = spec.get("clusterName") or f"{description.namespace}_{description.name}"
    if running != values["clusterName"]:
        yield policy.immutable("slipway_slurm_conf.ClusterName", "The ClusterName", running)
    for which, source in (("slurm", credentials.slurm_key(description)), ("jwt", credentials.jwt_key(description))):
        name = dig(spec, f"{which}KeyRef", "name", default=source.name)
        if name != source.name:
            yield policy.immutable(f"slipway_keys.{which}_secret", f"The Secret of the {which} key", name)
        elif source.spec and source.spec.generate and not live.get(owned.secret_ref(description, name)):
            reason = f"The Secret {name} is gone. A new key would lock out every daemon or token that has the old one."
            yield hazard(Id.KEY_LOST, f"slipway_keys.{which}", reason, "Restore it.", subject=name, destroys_data=True)


def _state(wanted: Object, running: Object) -> Iterator[Finding]:
    """Blockers for changes to the state volume, which the operator accepts and then ignores, or starts empty on."""
    size, asked = (dig(each, "resources", "requests", "storage") for each in (running, wanted))
    if size and asked and amount(size) != amount(asked):
        yield policy.immutable("slipway_storage.state.size", "The size of the state volume", size)
    for key, path in (
        ("storageClassName", "slipway_storage.state.storage_class"),
        ("existingClaim", "slipway_overrides.controller.persistence.existingClaim"),
    ):
        if (wanted.get(key) or None) != (running.get(key) or None):
            yield policy.immutable(path, f"The state volume's {key}", running.get(key) or "unset")


def _slurm_versions(description: Description, values: Object, live: Live) -> Iterator[Finding]:
    daemons = [
        (names.ref(description, "Controller"), "slurmctld", values.get("controller")),
        (names.ref(description, "Accounting"), "slurmdbd", values.get("accounting")),
        *((ref, container, values[section][key]) for ref, section, key, container in pod_sets(description, values)),
    ]
    sets = _running_sets(description, live)
    for ref, daemon, section in daemons:
        running = slurm_release(dig(sets.get(ref) or live.get(ref), "spec", daemon, "image", default=""))
        image = dig(section, daemon, "image", default={})
        wanted = slurm_release(f"{image.get('repository')}:{image.get('tag')}")
        if running and wanted and running != wanted:
            yield policy.version_change("slipway_images", daemon, f"Slurm {running}", f"Slurm {wanted}")


def _database(description: Description, values: Object, live: Live) -> Iterator[Finding]:
    running = dig(live.get(names.ref(description, "Accounting")), "spec", "storageConfig")
    wanted = dig(values, "accounting", "storageConfig")
    external = description.database.backend == "external"
    if running and wanted and external and not _is_bundled(description, running["host"], live):
        before, after = (
            f"{host_of(each['host'])}:{each.get('port') or mariadb.PORT}/{each.get('database')}"
            for each in (running, wanted)
        )
        if before != after:
            reason = f"The accounting records are in {before}, and slurmdbd would start on {after} without them."
            fix = "Set it back, unless the records have been copied."
            yield hazard(Id.DATABASE_MOVED, "slipway_database.host", reason, fix, subject=before, destroys_data=True)


def _login_sets(description: Description, values: Object, live: Live) -> Iterator[Finding]:
    kept = {names.login_set(description, key) for key in enabled(values, "loginsets")}
    for ref in map(Ref.of, _members(description, live, "LoginSet")):
        if ref.name not in kept:
            reason = f"{ref} would be deleted, and with it the SSH host keys that its users trust."
            fix = "Keep it; 'replicas: 0' stops its pods."
            yield hazard(Id.DELETES_STATEFUL, "slipway_login", reason, fix, subject=ref.subject, destroys_data=True)


def impact(description: Description, change: Change) -> tuple[Impact, str] | None:
    kind, name = change.ref.kind, change.ref.name
    if change.action is not Action.UPDATE:
        return (Impact.NONE, "") if kind == "ConfigMap" else None
    if kind in _DAEMONS:
        restarts = _in_pods(change.before) != _in_pods(change.after)
        return (Impact.RESTARTS, f"restarts {_DAEMONS[kind]}") if restarts else (Impact.NONE, "")
    if kind == "NodeSet":
        return _node_set_impact(dig(change.before, "spec", default={}), dig(change.after, "spec", default={}))
    restarted = {
        ("Secret", credentials.sssd_conf(description).name): "login pods",
        ("Secret", credentials.database_password(description).name): "slurmdbd",
        ("StatefulSet", mariadb.host(description)): "MariaDB",
        ("Deployment", operator.OPERATOR): "the operator",
        ("Deployment", operator.WEBHOOK): "the operator's webhook",
    }
    if daemon := restarted.get((kind, name)):
        return Impact.RESTARTS, f"restarts {daemon}"
    return (Impact.NONE, "") if kind in ("ConfigMap", "Secret", "PersistentVolumeClaim") else None


def _in_pods(daemon: Object | None) -> object:
    """What restarts a daemon when it changes. The stamp covers it all, but an adopted cluster has none at first."""
    apart = ("replicas", "service", "clusterName")
    spec = {key: value for key, value in dig(daemon, "spec", default={}).items() if key not in apart}
    return workloads.stamp(daemon) or spec


def _node_set_impact(before: Object, after: Object) -> tuple[Impact, str]:
    old, new = before.get("replicas", 1), after.get("replicas", 1)
    scaled = f"scales from {old} to {new} nodes" if old != new else ""
    rolled = ("template", "slurmd", "logfile", "extraConf", "ssh", "ordinalPadding", "oversubscribeNode")
    if min(old, new) and any(before.get(key) != after.get(key) for key in rolled):
        return Impact.ROLLS_NODES, ", ".join(filter(None, (f"rolls {min(old, new)} nodes, each once idle", scaled)))
    return Impact.NONE, scaled
