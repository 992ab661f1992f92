"""What new Slurm settings would cost the cluster that runs: jobs, records, or daemons that cannot read them."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime

from ..._clients.kube.errors import NoAccess
from ..._clients.slurm import Slurm, SlurmError
from ..._config.description.cluster import Description
from ..._config.description.storage import WITHOUT_DATABASE
from ..._core.findings import Failure, Finding, Id, blocker, blockers
from ..._core.plan import Impact, Plan
from ..._core.version import slurm_release
from ..._platforms import registry
from ..._platforms.base.owned import claim_ref
from ..._slurm.conf import costs, purging
from ..._slurm.conf.check import by_setting
from ..._slurm.conf.combinations import QOS_CHECKED_FROM
from ..._slurm.conf.syntax import Configuration, Place
from ..._slurm.conf.values import words
from .. import last_applied
from ..context import Cluster
from ..data.database import open_database
from ..journal import unfinished

_QOS_KEYS = ("qos", "allowqos", "denyqos")
_SACCT = {"PurgeJobAfter": False, "PurgeStepAfter": True}
"""The records that sacct can count where the database has no pod, and whether they are steps."""


def with_conf_costs(cluster: Cluster, plan: Plan) -> Plan:
    """The plan with the cost of its Slurm settings. Slurm is asked only if the plan has changes."""
    if not plan.changes:
        return plan
    findings, purged = review(cluster)
    changes = list(plan.changes)
    if purged:
        at = next((at for at, each in enumerate(changes) if "accounting" in str(each.ref).lower()), 0)
        detail = "; ".join(filter(None, (changes[at].detail, *purged)))
        changes[at] = replace(changes[at], impact=Impact.DESTROYS_DATA, detail=detail)
    return replace(plan, changes=tuple(changes), findings=(*plan.findings, *findings))


def review(cluster: Cluster) -> tuple[list[Finding], list[str]]:
    """The findings for the described settings, and what each new purge deletes."""
    wanted = registry.configuration(cluster.description)
    if not (applied := _applied(cluster)):
        return [], []
    running, no_answer = _shown(cluster, "scontrol")
    findings = [*_unreadable(applied, wanted, running), *_lost_jobs(cluster, applied, wanted, running, no_answer)]
    findings += _unknown_qos(cluster, applied, wanted) if running else ()
    purged = list(_purges(cluster, applied, wanted))
    findings += [finding for finding, _ in purged]
    return findings, [detail for _, detail in purged]


def review_restored(then: Description, now: Description) -> Iterator[Finding]:
    """Findings for a backup's jobs and records, which were saved under `then` and cannot be counted."""
    before, wanted = registry.configuration(then), registry.configuration(now)
    values, kept = before.values(Place.SLURM), before.values(Place.SLURMDBD)
    for risk in costs.risks(values, values, wanted):
        fix = "Restore with the settings that the backup was taken under, and change them afterwards."
        yield replace(risk.unknown("the backup's jobs are not counted"), fix=fix)
    for purge in purging.purges(kept, kept, wanted):
        yield purge.finding(None, "they are in the backup")


def installed_configuration(cluster: Cluster) -> Configuration | None:
    """Slurm's settings in the applied values, read as the installed version lays them out."""
    description, platform = cluster.description, cluster.platform
    if not cluster.installed or not (values := platform.applied_values(description, cluster.live)):
        return None
    version = cluster.installed.version or description.version
    return platform.configuration(replace(description, version=version), values)


def _applied(cluster: Cluster) -> Configuration | None:
    """What the cluster was last given, also where only its claims are left. None for a new cluster."""
    description = cluster.description
    if installed := installed_configuration(cluster):
        return installed
    before = last_applied.last_applied(description, cluster.live)
    if not before or before.platform != description.platform:
        return registry.configuration(description) if cluster.installed else None
    needs = cluster.desired.needs.claims
    claims = (claim_ref(description, need.name) for need in needs if need.name and not need.shared)
    return registry.configuration(before) if cluster.installed or any(map(cluster.live.get, claims)) else None


def _shown(cluster: Cluster, command: str) -> tuple[dict[str, str], str]:
    """A daemon's settings, or else why it gives none."""
    if not cluster.installed:
        return {}, "Slurm does not run"
    try:
        return cluster.slurm.config(command), ""
    except Failure as failure:
        return {}, _why(failure)


def _why(failure: Failure) -> str:
    if isinstance(failure, SlurmError):
        return f"Slurm gives no answer: {failure.why}"
    if isinstance(failure, NoAccess):
        raise failure
    return failure.findings[0].reason.rstrip(".")


def _is_migrating(cluster: Cluster) -> bool:
    """Whether a migration is under way. It stops the daemons itself, and asked them before it did."""
    return bool((entry := unfinished(cluster.clients, cluster.description)) and entry.operation == "migrate")


def _unreadable(applied: Configuration, wanted: Configuration, running: Mapping[str, str]) -> Iterator[Finding]:
    """Blockers for new settings that a release which runs now cannot read, as an upgrade replaces them in turn."""
    had = {(each.place, each.key.lower(), each.value) for each in applied.settings}
    reported = filter(None, [slurm_release(f":{running.get('slurm_version')}")])
    current = replace(
        wanted,
        releases=wanted.releases | applied.releases | set(reported),
        slurmdbd_releases=wanted.slurmdbd_releases | applied.slurmdbd_releases,
    )
    newest = replace(wanted, releases=frozenset([max(wanted.releases, default="")]))
    judged = {setting for setting, _ in by_setting(newest)}
    for setting, finding in by_setting(current):
        if (setting.place, setting.key.lower(), setting.value) not in had and setting not in judged:
            yield from blockers([finding])


def _unknown_qos(cluster: Cluster, applied: Configuration, wanted: Configuration) -> Iterator[Finding]:
    def named(configuration: Configuration) -> set[str]:
        """The QoS that slurmctld would not start without."""
        if max(configuration.releases, default="") < QOS_CHECKED_FROM:
            return set()
        lines = (each for each in configuration.settings if each.place is Place.PARTITION)
        return {name for each in lines if each.key.lower() in _QOS_KEYS for name in words(each.value)} - {"all"}

    if new := named(wanted) - named(applied):
        try:
            known = cluster.slurm.read(str.split, "sacctmgr", "--noheader", "--parsable2", "show", "qos", "format=Name")
        except SlurmError as error:
            yield from () if _is_migrating(cluster) else error.findings
        else:
            yield from missing_qos(new - set(map(str.lower, known)))


def _lost_jobs(
    cluster: Cluster, applied: Configuration, wanted: Configuration, running: Mapping[str, str], no_answer: str
) -> list[Finding]:
    given = applied.values(Place.SLURM)
    if not (risks := list(costs.risks(running or given, given, wanted))):
        return []
    if not no_answer:
        try:
            queue = _queue(cluster)
            return [finding for risk in risks if (finding := risk.judge(queue))]
        except Failure as failure:
            no_answer = _why(failure)
    return [] if _is_migrating(cluster) else [risk.unknown(no_answer) for risk in risks]


def _queue(cluster: Cluster) -> costs.Queue:
    every = ("--all", "--array", "--states=all", "--noheader")
    jobs = cluster.slurm.read(costs.parse_queue, "squeue", *every, f"--Format={costs.QUEUE_FORMAT}")
    nodes = cluster.slurm.nodes().values()
    return costs.Queue(jobs, len(nodes), all(each.drained for each in nodes))


def _purges(cluster: Cluster, applied: Configuration, wanted: Configuration) -> Iterator[tuple[Finding, str]]:
    given = applied.values(Place.SLURMDBD)
    backends = {cluster.desired.backend, cluster.installed.backend if cluster.installed else ""}
    if backends.intersection(WITHOUT_DATABASE) or not any(purging.purges({}, given, wanted)):
        return
    running, no_answer = _shown(cluster, "sacctmgr")
    answered = "purgejobafter" in running
    for purge in purging.purges(running if answered else given, given, wanted):
        if not answered and _is_migrating(cluster):
            continue
        try:
            count = _count(cluster, purge) if cluster.installed else None
        except Failure as failure:
            count, no_answer = None, _why(failure)
        yield purge.finding(count, no_answer or "the database is external"), purge.detail(count)


def _count(cluster: Cluster, purge: purging.Purge) -> int | None:
    """How many records a purge deletes. None if that takes a helper pod, which a plan may not make."""
    cutoff, records = purge.cutoff(cluster.clients.clock.now()), purge.records
    access = cluster.persistent_state.database
    if access and access.exec_target:
        with open_database(cluster.clients, cluster.description, access) as database:
            tables = [database.table(each) for each in database.tables() if re.fullmatch(records.tables, each)]
            queries = (f"SELECT COUNT(*) FROM {each} WHERE {records.time} BETWEEN 1 AND {cutoff};" for each in tables)
            return sum(int(row[0]) for row in database.query("\n".join(queries))) if tables else 0
    return count_by_sacct(cluster.slurm, cutoff, steps=_SACCT[records.key]) if records.key in _SACCT else None


def count_by_sacct(slurm: Slurm, cutoff: int, *, steps: bool) -> int:
    """How many jobs, or steps, had ended by then."""
    end = f"{datetime.fromtimestamp(max(cutoff, 86401), UTC):%Y-%m-%dT%H:%M:%S}"
    span = ("--starttime=1970-01-02", f"--endtime={end}", *(() if steps else ("--allocations",)))
    sacct = ("sacct", "--allusers", "--allclusters", "--duplicates", "-nP", "--format=JobIDRaw,End", *span)
    text = slurm.read(str, "env", "TZ=UTC", "SLURM_TIME_FORMAT=%s", *sacct)
    rows = re.findall(r"^[0-9]+(\.\S+)?\|([0-9]+)$", text, re.MULTILINE)
    return sum(bool(step) == steps and int(ended) <= cutoff for step, ended in rows)


def missing_qos(names: set[str]) -> Iterator[Finding]:
    for name in sorted(names):
        reason = f"A partition names the QoS '{name}', which Slurm does not have yet, so slurmctld would not start."
        fix = "List it in slipway_accounts.qos and run once without the partition's QOS key; then add the key."
        yield blocker(Id.PARTITION_QOS_MISSING, "slipway_partitions", reason, fix)
