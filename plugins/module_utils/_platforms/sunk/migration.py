"""The way from SUNK 6.x to 8.x, and what sets the step from 7.x to 8.x apart."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ..._config.description.cluster import Description
from ..._config.description.software import Charts
from ..._config.description.upgrade import DATABASE, IDENTITY, REBUILD, UPGRADE
from ..._core.findings import Finding, Id, blocker, hazard, note, warning
from ..._core.objects import Object, Ref
from ..._core.tree import dig, merge
from ..._core.version import Version
from ..._kubernetes.readiness import Target
from ..base.conf_sources import cluster_name
from ..base.interface import Live
from ..base.migration import Migration, RebuildSpec, Transition, under_newer_operator, with_database, with_identity
from ..coreweave import kinds, nodesets, versions
from . import changes, compute, database, identity, login, names, operator
from .values import cluster_name_in, described, values

_INACTIVE = {"State": "INACTIVE"}
_SLURM_IMAGES = ("controller", "accounting", "rest", "worker", "login")


class SunkMigration(Migration):
    def pinned(self, description: Description) -> Description:
        return replace(
            description,
            database=replace(description.database, backend=database.backend(description)),
            identity=replace(description.identity, provider=identity.provider(description)),
        )

    def transitions(self, before: Description, target: Description) -> Iterator[tuple[str, Transition]]:
        if before.version.major < 7 <= target.version.major:
            yield UPGRADE, partial(_on_7, target)
        if not _reaches_8(before, target):
            yield from super().transitions(before, target)
            return
        # CWDB came with 8.0, so the records wait for it in a backend that both releases have.
        later = target.database.backend not in database.BACKENDS[7] and before.database.backend != "none"
        if not later:
            yield DATABASE, lambda now: with_database(now, target)
        elif before.database.backend not in database.BACKENDS[8]:
            yield DATABASE, lambda now: replace(now, database=replace(target.database, backend="moco"))
        yield IDENTITY, lambda now: with_identity(now, target)
        yield REBUILD, lambda now: with_database(target, now) if later else target
        if later:
            yield DATABASE, lambda now: target

    def current(self, before: Description, live: Live) -> Description:
        record = live.release(operator.RELEASE, operator.namespace(before)) if before.operator.manage else None
        running = Version.find(record.chart_version) if record else None
        if not running or running.major <= before.operator_version.major or running.major < 8:
            return before
        return under_newer_operator(before)

    def charts(self, before: Description, target: Description) -> Charts:
        return (target.migrate.charts if _reaches_8(before, target) else None) or target.charts

    def is_rebuilt(self, description: Description) -> bool:
        return description.version.major >= 8

    def check(self, before: Description, target: Description) -> Iterator[Finding]:
        if not _reaches_8(before, target):
            return
        if (via := target.migrate.via) and (via.major != 7 or via not in versions.SLURM_BUILDS):
            reason = f"{via} is no known release of SUNK 7.x."
            yield blocker(Id.INVALID_VALUE, "slipway_migrate.via", reason, f"Use one such as {_newest_7()}.")
        if not target.migrate.charts and (target.charts.cluster or not target.charts.repository):
            reason = "The migration needs charts from before 8.0, which are not where those of 8.x are."
            fix = "Set it to what slipway_charts was before, or to a repository that has both."
            yield blocker(Id.MISSING_SETTING, "slipway_migrate.charts", reason, fix)
        if before.version.major < 7 and (own := [key for key in _SLURM_IMAGES if getattr(before.images, key)]):
            reason = f"The cluster has images of its own ({', '.join(own)}), and keeps them while it is on 7.x."
            fix = "To change them there, first migrate to a description of 7.x."
            yield warning(Id.IMAGES_STAY, "slipway_images", reason, fix)

    def rebuild_spec(self, before: Description, after: Description, live: Live) -> RebuildSpec:
        record = live.release(before.name, before.namespace)
        running = record and Version.find(record.chart_version) == before.version
        old = dict(record.values) if record and running else values(before)
        new = values(login.still_denied(after, live))
        fetcher = Target("apps/v1", "Deployment", f"{after.name}-nsscache", after.namespace, grace=names.GRACE)
        return RebuildSpec(
            closed=_closed(new),
            staged={"slurmCluster": {"spec": {"protocolVersion": "25_05"}}} if after.migrate.stage_protocol else {},
            opens=_opens(new),
            pending=partial(_pending, after),
            user_caches=[fetcher] if dig(new, "nsscache", "enabled") else [],
            root=Ref(kinds.API, "SlurmCluster", after.name, after.namespace),
            old_values=old,
            plain_values=described(before),
            new_values=new,
            findings=list(_review(before, after, old, new)),
            notices=list(_notices(after, old, new)),
        )


def _reaches_8(before: Description, target: Description) -> bool:
    return before.version.major < 8 <= target.version.major


def _newest_7() -> Version:
    return max(each for each in versions.SLURM_BUILDS if each.major == 7)


def _on_7(target: Description, now: Description) -> Description:
    """The description on 7.x. One of 8.x may have what 7.x cannot do, so until then the cluster stays as it is."""
    if target.version.major == 7:
        return with_identity(with_database(target, now), now)
    return replace(
        now,
        version=target.migrate.via or _newest_7(),
        operator=replace(now.operator, version=None),
        images=replace(now.images, slurm_version=None),
        control_plane=replace(now.control_plane, protocol_version=None),
    )


def _state_keys(config: Object | None) -> list[str]:
    return [key for key in config or () if key.lower() == "state"]


def _closed(chosen: Object) -> Object:
    """The overrides that keep every partition inactive. slurmctld reads their states from slurm.conf at each start."""

    def inactive(config: Object | None) -> Object:
        return dict.fromkeys(_state_keys(config), "INACTIVE") or _INACTIVE

    own = {
        key: {"partitionConfig": inactive(entry["partitionConfig"])}
        for key, entry in compute.enabled(chosen).items()
        if _state_keys(entry.get("partitionConfig"))
    }
    keys = compute.partition_keys(chosen)
    named = {key: {"config": inactive(dig(chosen, "partitions", key, "config"))} for key in keys}
    return merge({"partitions": named}, {"compute": {"nodes": own}} if own else {})


def _opens(chosen: Object) -> bool:
    configs = [dig(chosen, "partitions", key, "config", default={}) for key in compute.partition_keys(chosen)]
    return any(all(str(each[key]).upper() != "INACTIVE" for key in _state_keys(each)) for each in configs)


def _pending(description: Description, live: Live) -> str | None:
    """What the operator has yet to make. The chart's Deployments had the same names, and no owner."""
    for part in ("controller", "accounting"):
        workload = nodesets.deployment(description, live, part)
        if not dig(workload, "metadata", "ownerReferences") or dig(workload, "metadata", "deletionTimestamp"):
            return f"the operator has not made the Deployment {description.name}-{part}"
    return None


def _review(before: Description, after: Description, old: Object, new: Object) -> Iterator[Finding]:
    was = cluster_name_in(before, old)
    if was != (dig(new, "slurmConfig", "ClusterName") or cluster_name(after)):
        reason = f"The state and the records belong to the ClusterName {was}."
        yield blocker(Id.IMMUTABLE_SETTING, "slipway_slurm_conf.ClusterName", reason, f"Set it to {was}.")
    yield from changes.renamed(before, old, after, new)
    if identity.provider(before) and dig(old, "login", "enabled") and not dig(new, "login", "groups"):
        reason = "8.x makes login pods only for groups, and there are none, so nobody could log in."
        yield hazard(Id.LOGIN_LOST, "slipway_login.groups", reason, "List the groups who log in.")


def _notices(after: Description, old: Object, new: Object) -> Iterator[Finding]:
    name = after.name
    if dig(old, "rest", "enabled") and dig(new, "rest", "enabled"):
        reason = f"slurmrestd's Service {name}-rest becomes {name}-restd."
        yield warning(Id.REST_RENAMED, "slipway_rest", reason, "Repoint every client, dashboard and script.")
    if dig(old, "login", "enabled") and (groups := dig(new, "login", "groups")):
        shared = [f"{name}-login-{group['name']}" for group in groups if group.get("groupPods")]
        coming = [*shared, *(["one for each user"] if any(group.get("userPods") for group in groups) else [])]
        reason = f"The login Services {name}-login and {name}-login-N go. The new ones are: {', '.join(coming)}."
        fix = "They get new addresses, so update DNS and tell users."
        yield warning(Id.LOGIN_RENAMED, "slipway_login", reason, fix)
    given = {key.lower(): value for key, value in dig(new, "slurmConfig", default={}).items()}
    if "rl_enable" in str(given.get("slurmctldparameters", "rl_enable")):
        reason = "slurmctld limits each user's RPCs from 8.0 on: by default to bursts of 50, and then 10 a second."
        fix = "Check tools that poll Slurm, or set SlurmctldParameters in slipway_slurm_conf."
        yield note(Id.RPC_RATE_LIMIT, "slipway_slurm_conf.SlurmctldParameters", reason, fix)
