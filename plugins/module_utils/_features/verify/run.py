"""Runs a cluster's checks side by side."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

from ..._cluster.clients import Clients
from ..._cluster.context import cluster_missing, observe
from ..._config.description.cluster import Description
from ..._core.findings import Failure, Finding, Id, blocker, require
from . import admission, drift, extras, images, jobs, login, overview, people, rest, slurm, workloads
from .checks import CUSTOM, Check, Result, Status, Verdict, mistakes, selected, skipped
from .evidence import Evidence

_AT_ONCE = 32

CHECKS: Mapping[str, Callable[[Evidence], Verdict]] = {
    "conditions": workloads.conditions,
    "rollouts": workloads.rollouts,
    "claims": workloads.claims,
    "webhook": admission.webhook,
    "certificates": admission.certificates,
    "images": images.images,
    "drift": drift.drift,
    "controller": slurm.controller,
    "accounting": slurm.accounting,
    "node-counts": slurm.node_counts,
    "node-states": slurm.node_states,
    "resources": slurm.resources,
    "partitions": slurm.partitions,
    "completing": slurm.completing,
    "reservations": slurm.reservations,
    "identity": people.identity,
    "login": login.login,
    "jobs": jobs.jobs,
    "multi-node": jobs.multi_node,
    "output": jobs.output,
    "sacct": jobs.sacct,
    "rest": rest.rest,
    "gpu": jobs.gpu,
    "nccl": jobs.nccl,
    "metrics": extras.metrics,
}


@dataclass(frozen=True)
class Verification:
    results: Sequence[Result]
    cluster: Mapping[str, Any]

    @property
    def findings(self) -> tuple[Finding, ...]:
        """There is a blocker among them if a check failed or could not run."""
        return tuple(dict.fromkeys(finding for result in self.results for finding in result.verdict.findings))

    def values(self) -> dict[str, Any]:
        """For a module's result, where the report finds them."""
        return {"checks": [result.as_dict() for result in self.results], "cluster": dict(self.cluster)}

    def __str__(self) -> str:
        tally = Counter(result.verdict.status for result in self.results)
        return "Checks: " + ", ".join(f"{tally[status]} {status.value}" for status in Status if tally[status])


def look_at(clients: Clients, description: Description) -> Evidence:
    evidence = Evidence(observe(clients, description), description)
    # A cluster that somebody else installed may have no release of this name, and run all the same.
    if not evidence.cluster.installed and not any(map(evidence.daemon_pods, evidence.desired.exec_targets)):
        raise Failure(cluster_missing(description))
    return evidence


def verify_cluster(clients: Clients, description: Description, skip: Collection[str] = ()) -> Verification:
    """Takes a fresh look, and no Lease. `description` is as `connect` gives it, and `skip` names checks or areas."""
    settings = description.verify
    require(mistakes(settings))
    evidence = look_at(clients, description)
    read_only = clients.check_mode or settings.level == "read-only"
    checks = selected(settings, skip)
    looking = [check for check in checks if not check.writes]
    parts = (overview.services, overview.slurm, overview.node_map, partial(overview.capacity, settings.segment, ()))
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        pending = {check: pool.submit(_run, evidence, check) for check in looking}
        # Read before the first probe, so that the map and the queue do not show this run's own jobs.
        overview_, _ = overview.gather(evidence, *parts)
        pending |= {check: pool.submit(_run, evidence, check) for check in checks if check.writes and not read_only}
        left_out = skipped("Not run at the read-only level")
        results = [pending[check].result() if check in pending else Result(check, left_out) for check in checks]
    verification = Verification(results, overview_)
    clients.progress(str(verification))
    return verification


def _run(evidence: Evidence, check: Check) -> Result:
    started = time.monotonic()
    try:
        if check.area == CUSTOM:
            verdict = extras.custom(
                next(each for each in evidence.settings.custom if each.name == check.name), evidence
            )
        else:
            verdict = CHECKS[check.name](evidence)
    except Failure as failure:
        verdict = Verdict("Could not run", failure.findings, Status.ERROR)
    except Exception as error:  # A defect in one check must not hide what the others found.
        reason = f"Unexpected {type(error).__name__}: {error}."
        fix = "This is a defect in slipway.slurm; please report it with this message."
        verdict = Verdict(
            "Could not run", [blocker(Id.INTERNAL_ERROR, f"check {check.name}", reason, fix)], Status.ERROR
        )
    return Result(check, verdict, time.monotonic() - started)
