"""Runs a cluster's checks side by side."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

from ..._cluster.clients import Clients
from ..._config.description.cluster import Description
from ..._core.errors import findings_of
from ..._core.findings import Finding, require
from . import info
from .checks import Check, CheckResult, selected, validate
from .context import CheckContext, check_context
from .verdict import Status, Verdict, skipped

_AT_ONCE = 32


@dataclass(frozen=True)
class Verification:
    results: Sequence[CheckResult]
    cluster: Mapping[str, Any]

    @property
    def findings(self) -> tuple[Finding, ...]:
        """All findings. There is a blocker among them if a check failed or could not run."""
        return tuple(dict.fromkeys(finding for result in self.results for finding in result.verdict.findings))

    def values(self) -> dict[str, Any]:
        """The return values of the module, from which the report is made."""
        return {"checks": [result.as_dict() for result in self.results], "cluster": dict(self.cluster)}

    def __str__(self) -> str:
        tally = Counter(result.verdict.status for result in self.results)
        return "Checks: " + ", ".join(f"{tally[status]} {status.value}" for status in Status if tally[status])


def verify_cluster(
    clients: Clients, description: Description, skip: Collection[str] = (), *, closed_partitions_ok: bool = False
) -> Verification:
    """Runs the checks on the cluster as it is now, without its Lease.

    `description` is as `connect` gives it, and `skip` names checks or areas. With `closed_partitions_ok`, a closed
    partition is a warning.
    """
    settings = description.verify
    require(validate(settings))
    context = check_context(clients, description, closed_partitions_ok)
    read_only = clients.check_mode or settings.level == "read-only"
    checks = selected(settings, skip)
    parts = (info.services, info.slurm, info.node_map, partial(info.capacity, settings.segment, ()))
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        pending = {check: pool.submit(_run, context, check) for check in checks if not check.writes}
        # Read before the first probe, so that the map and the queue do not show this run's own jobs.
        facts, _ = info.gather(context, *parts)
        pending |= {check: pool.submit(_run, context, check) for check in checks if check.writes and not read_only}
        left_out = skipped("Not run at the read-only level")
        results = [pending[check].result() if check in pending else CheckResult(check, left_out) for check in checks]
    verification = Verification(results, facts)
    clients.progress(str(verification))
    return verification


def _run(context: CheckContext, check: Check) -> CheckResult:
    started = context.clock.monotonic()
    try:
        verdict = check.run(context)
    except Exception as error:  # A defect in one check must not hide what the others found.
        verdict = Verdict("Could not run", findings_of(error), Status.ERROR)
    return CheckResult(check, verdict, context.clock.monotonic() - started)
