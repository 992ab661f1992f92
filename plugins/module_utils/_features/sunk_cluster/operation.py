"""One SunkCluster from its own fields, under the rules and guards of the platform `sunkcluster`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from ..._cluster.clients import Clients
from ..._cluster.context import Cluster, observe
from ..._cluster.live import Snapshot
from ..._cluster.nodes.scale_in import Retirement, plan_retirement, retiring
from ..._cluster.planning.mounts import with_jobs
from ..._cluster.planning.stages import plan_namespaces, plan_stages
from ..._config.description.cluster import Description
from ..._core.findings import Failure, Finding, Id, apply_allow_list, blockers, hazard, require
from ..._core.objects import Ref
from ..._core.plan import Plan
from ..._engine.run import cluster_lease
from ..._kubernetes.readiness import Target, absent
from ..._platforms import registry
from ..._platforms.coreweave.kinds import API
from ..._platforms.sunkcluster import changes, reading, shapes
from ..._resources.objects import plan_resources
from ..._resources.wait import wait_for


def present(
    clients: Clients,
    name: str,
    namespace: str,
    fields: Mapping[str, Any],
    allow: Sequence[str],
    timeout: int,
    wait: bool,
) -> Plan:
    description, unreadable = reading.described(name, namespace, fields)
    description = registry.completed(replace(description, allow=tuple(allow), timeout=timeout))
    with _named_as_fields():
        checked = require(registry.check(description, unreadable), allow)
        cluster, retirement, work = _plan(clients, description, wait)
        namespaces = plan_namespaces(cluster, cluster.desired.stages)
        findings = require(work.findings, allow)
        if work.changes and not clients.check_mode:
            namespaces.apply()
            with cluster_lease(clients, description):
                cluster, retirement, work = _plan(clients, description, wait)
                findings = require(work.findings, allow)
                with retiring(cluster, retirement):
                    work.apply()
        elif not clients.check_mode:
            work.apply()
    return Plan((*namespaces.changes, *work.changes), tuple(map(_as_fields, (*checked, *findings))))


def _plan(clients: Clients, description: Description, wait: bool) -> tuple[Cluster, Retirement, Plan]:
    cluster = observe(clients, description, Snapshot(clients.kube))
    findings = [
        *with_jobs(cluster, cluster.platform.review(description, cluster.desired, cluster.live)),
        *cluster.desired.findings,
    ]
    if blockers([each for each in findings if not each.allow_keys]):
        return cluster, Retirement(), Plan(findings=tuple(findings))
    if cluster.installed and cluster.installed.version not in (None, description.version):
        reason = (
            f"The cluster runs {cluster.installed.version}. Going to {description.version} restarts the control"
            " plane and replaces every node once it is idle, with no way back."
        )
        fix = "Take a backup first, or use the upgrade playbook, which does."
        findings.append(hazard(Id.VERSION_CHANGE, "slipway_version", reason, fix, subject=str(description.version)))
    retirement = plan_retirement(cluster)
    work = plan_stages(cluster, [stage if wait else replace(stage, waits=()) for stage in cluster.desired.stages])
    return cluster, retirement, Plan.of([Plan(findings=(*findings, *retirement.findings)), work])


def removed(clients: Clients, name: str, namespace: str, allow: Sequence[str], timeout: int, wait: bool) -> Plan:
    if not (running := clients.kube.get(Ref(API, shapes.KIND, name, namespace))):
        return Plan()
    plan = plan_resources(clients.kube, [running], "absent")
    findings = apply_allow_list([*changes.owned_by_argocd(running), *plan.findings], allow)
    if not clients.check_mode and not blockers(findings):
        plan.apply()
        if wait:
            wait_for(clients.kube, [Target(API, shapes.KIND, name, namespace, test=absent)], timeout, clients.progress)
    return Plan(plan.changes, tuple(findings))


def _as_fields(finding: Finding) -> Finding:
    return replace(finding, path=reading.as_fields(finding.path), fix=reading.as_fields(finding.fix))


@contextmanager
def _named_as_fields() -> Iterator[None]:
    try:
        yield
    except Failure as failure:
        raise Failure(*map(_as_fields, failure.findings)) from None
