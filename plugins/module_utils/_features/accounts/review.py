"""What the accounts section means for the cluster itself, asked before the cluster's first write."""

from collections.abc import Iterator

from ..._clients.slurm import SlurmError
from ..._cluster.context import Cluster
from ..._cluster.planning.conf_costs import missing_qos
from ..._config.accounts.state import INITIAL_STATE, NORMAL, LiveAccounts
from ..._config.accounts.wanted import PATH, wanted_state
from ..._config.description.account_conf import enforces, value_of
from ..._config.description.cluster import Description
from ..._core.findings import Finding, Id, blocker, warning
from ..._platforms import registry
from . import sacctmgr, validation
from .members import directory_members


def review_accounts(cluster: Cluster, before: Description | None) -> Iterator[Finding]:
    """Findings about the section. Slurm is asked only about what is new since the description `before`."""
    if not cluster.description.accounts.described:
        return
    yield from refusals(cluster)
    if not enforces(cluster.description.slurm_conf):
        return
    was_enforced = bool(before and enforces(before.slurm_conf))
    named = _partition_qos(cluster.description) - (_partition_qos(before) if before and was_enforced else set())
    if not cluster.installed:
        yield from missing_qos(named - {NORMAL})
    elif named or not was_enforced:
        try:
            live = sacctmgr.read(cluster.slurm)
        except SlurmError as error:
            yield from error.findings if was_enforced else [validation.jobs_unknown(error.why)]
            return
        yield from missing_qos(named - live.state.qos.keys())
        if "associations" not in live.enforced:
            yield from _lockouts(cluster, live)


def refusals(cluster: Cluster) -> Iterator[Finding]:
    if cluster.desired.backend == "none":
        reason = "Slurm keeps accounts in the accounting database, and this cluster has none."
        yield blocker(Id.ACCOUNTS_NEED_DATABASE, PATH, reason, "Set slipway_database.backend.")
    switch = registry.is_supported("identity.provision_users", cluster.platform.supported_settings(cluster.description))
    yield from validation.provisioning(cluster.description.accounts, cluster.desired.access.provisions, switch)


def _partition_qos(description: Description) -> set[str]:
    return set(filter(None, (value_of(partition.conf, "QOS") for partition in description.partitions)))


def _lockouts(cluster: Cluster, live: LiveAccounts) -> Iterator[Finding]:
    yield from validation.stranded_jobs(live)
    found = directory_members(cluster)
    if found.unread:
        reason = "The directory cannot be read, so it is not known who can log in and is in no account."
        yield warning(Id.USERS_WITHOUT_ACCOUNT, f"{PATH}.enforce", reason, "Check that every user is in an account.")
    wanted, _ = wanted_state(cluster.description.accounts, found.members)
    kept = INITIAL_STATE if cluster.description.accounts.prune else live.state
    yield from validation.left_out(kept.overlaid(wanted), found.admitted, newly=True)
