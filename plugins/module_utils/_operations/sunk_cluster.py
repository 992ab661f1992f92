"""One SunkCluster from its own fields, under the rules and guards of the platform `sunkcluster`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from .._model.description.cluster import Description
from .._model.findings import Failure, Finding, blockers, hazard, require, settle
from .._model.objects import Ref
from .._model.plan import Plan
from .._model.readiness import Target, absent
from .._platforms import registry
from .._platforms.coreweave.nodesets import API
from .._platforms.sunkcluster import changes, reading, shapes
from .cluster.journal import cluster_lease
from .cluster.live import Snapshot
from .cluster.mounts import with_jobs
from .cluster.retire import Retirement, plan_retirement, retiring
from .cluster.stages import plan_namespaces, plan_stages
from .cluster.survey import Survey, survey
from .cluster.tools import Tools
from .resources import plan_resources
from .wait import wait_for


def present(
    tools: Tools, name: str, namespace: str, fields: Mapping[str, Any], allow: Sequence[str], timeout: int, wait: bool
) -> Plan:
    description, unreadable = reading.described(name, namespace, fields)
    description = registry.completed(replace(description, allow=tuple(allow), timeout=timeout))
    with _named_as_fields():
        checked = require(registry.check(description, unreadable), allow)
        seen, retirement, work = _plan(tools, description, wait)
        namespaces = plan_namespaces(seen, seen.desired.stages)
        findings = require(work.findings, allow)
        if work.changes and not tools.check_mode:
            namespaces.apply()
            with cluster_lease(tools, description):
                seen, retirement, work = _plan(tools, description, wait)
                findings = require(work.findings, allow)
                with retiring(seen, retirement):
                    work.apply()
        elif not tools.check_mode:
            work.apply()
    return Plan((*namespaces.changes, *work.changes), tuple(map(_as_fields, (*checked, *findings))))


def _plan(tools: Tools, description: Description, wait: bool) -> tuple[Survey, Retirement, Plan]:
    seen = survey(tools, description, Snapshot(tools.kube))
    findings = [*with_jobs(seen, seen.platform.review(description, seen.desired, seen.live)), *seen.desired.findings]
    if blockers([each for each in findings if not each.consents]):
        return seen, Retirement(), Plan(findings=tuple(findings))
    if seen.installed and seen.installed.version not in (None, description.version):
        reason = (
            f"The cluster runs {seen.installed.version}. Going to {description.version} restarts the control plane and"
            " replaces every node once it is idle, with no way back."
        )
        fix = "Take a backup first, or use the upgrade playbook, which does."
        findings.append(hazard("version-change", "slipway_version", reason, fix, subject=str(description.version)))
    retirement = plan_retirement(seen)
    work = plan_stages(seen, [stage if wait else replace(stage, waits=()) for stage in seen.desired.stages])
    return seen, retirement, Plan.of([Plan(findings=(*findings, *retirement.findings)), work])


def removed(tools: Tools, name: str, namespace: str, allow: Sequence[str], timeout: int, wait: bool) -> Plan:
    if not (running := tools.kube.get(Ref(API, shapes.KIND, name, namespace))):
        return Plan()
    plan = plan_resources(tools.kube, [running], "absent")
    findings = settle([*changes.owned_by_argocd(running), *plan.findings], allow)
    if not tools.check_mode and not blockers(findings):
        plan.apply()
        if wait:
            wait_for(tools.kube, [Target(API, shapes.KIND, name, namespace, test=absent)], timeout, tools.progress)
    return Plan(plan.changes, tuple(findings))


def _as_fields(finding: Finding) -> Finding:
    return replace(finding, path=reading.as_fields(finding.path), fix=reading.as_fields(finding.fix))


@contextmanager
def _named_as_fields() -> Iterator[None]:
    try:
        yield
    except Failure as failure:
        raise Failure(*map(_as_fields, failure.findings)) from None
