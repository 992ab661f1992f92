"""What the accounts section means for the cluster itself, asked before the cluster's first write."""

from __future__ import annotations

from collections.abc import Iterator

from ..._clients import sacctmgr
from ..._clients.slurm import SlurmError
from ..._model.accounts import doubts
from ..._model.accounts.books import NEW_BOOKS, NORMAL, Site
from ..._model.accounts.conf import enforces, value_of
from ..._model.accounts.wanted import PATH, wanted_books
from ..._model.description.cluster import Description
from ..._model.findings import Finding, blocker, warning
from ..._platforms import registry
from ..cluster.survey import Survey
from .people import people


def review_accounts(seen: Survey, before: Description | None) -> Iterator[Finding]:
    """`before` is the last description applied. Slurm is asked only about what is new since then."""
    if not seen.description.accounts.described:
        return
    yield from refusals(seen)
    if not enforces(seen.description.slurm_conf):
        return
    was_enforced = bool(before and enforces(before.slurm_conf))
    named = _partition_qos(seen.description) - (_partition_qos(before) if before and was_enforced else set())
    if not seen.installed:
        yield from missing_qos(named - {NORMAL})
    elif named or not was_enforced:
        try:
            site = sacctmgr.read(seen.slurm)
        except SlurmError as error:
            yield from error.findings if was_enforced else [doubts.unasked(error.why)]
            return
        yield from missing_qos(named - site.books.qos.keys())
        if "associations" not in site.enforced:
            yield from _lockouts(seen, site)


def refusals(seen: Survey) -> Iterator[Finding]:
    if seen.desired.backend == "none":
        reason = "Slurm keeps accounts in the accounting database, and this cluster has none."
        yield blocker("accounts-need-database", PATH, reason, "Set slipway_database.backend.")
    switch = registry.is_honoured("identity.provision_users", seen.platform.honours(seen.description))
    yield from doubts.provisioning(seen.description.accounts, seen.desired.access.provisions, switch)


def _partition_qos(description: Description) -> set[str]:
    return set(filter(None, (value_of(partition.conf, "QOS") for partition in description.partitions)))


def missing_qos(names: set[str]) -> Iterator[Finding]:
    for name in sorted(names):
        reason = f"A partition names the QoS '{name}', which Slurm does not have yet, so slurmctld would not start."
        fix = f"List it in {PATH}.qos and run once without the partition's QOS key; then add the key."
        yield blocker("partition-qos-missing", "slipway_partitions", reason, fix)


def _lockouts(seen: Survey, site: Site) -> Iterator[Finding]:
    yield from doubts.stranded_jobs(site)
    found = people(seen)
    if found.unread:
        reason = "The directory cannot be read, so it is not known who can log in and is in no account."
        yield warning("users-without-account", f"{PATH}.enforce", reason, "Check that every user is in an account.")
    wanted, _ = wanted_books(seen.description.accounts, found.members)
    kept = NEW_BOOKS if seen.description.accounts.prune else site.books
    yield from doubts.left_out(kept.overlaid(wanted), found.admitted, newly=True)
