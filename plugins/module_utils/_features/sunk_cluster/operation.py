"""Applies or deletes one SunkCluster from its own fields, under the rules of the platform `sunkcluster`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ..._cluster.clients import Clients
from ..._cluster.context import Cluster, observe
from ..._cluster.live import Snapshot
from ..._cluster.nodes.scale_in import ScaleIn, plan_scale_in, scaling_in
from ..._cluster.planning.stages import plan_namespaces, plan_stages
from ..._cluster.review import with_jobs
from ..._config.description.cluster import Description
from ..._core.findings import Failure, Finding, Id, hard_blockers, hazard
from ..._core.objects import Ref
from ..._core.plan import Plan
from ..._engine.gate import require_allowed
from ..._engine.operation import Operation, Result, Step, no_approval
from ..._engine.run import Run
from ..._engine.runner import run_operation
from ..._kubernetes.readiness import Target, absent
from ..._platforms import registry
from ..._platforms.coreweave.kinds import API
from ..._platforms.sunkcluster import changes, reading, shapes
from ..._resources.objects import plan_resources
from ..._resources.wait import wait_for

NAME = "sunk_cluster"
_ALLOW = "allow"


def manage(clients: Clients, options: Mapping[str, Any], fields: Mapping[str, Any]) -> Result:
    """Runs the module's `options`. The findings name the spec's `fields`, in place of a description's settings."""
    try:
        result = run_operation(_operation(clients, options, fields))
    except Failure as failure:
        raise Failure(*map(_as_fields, failure.findings)) from None
    return replace(result, findings=list(map(_as_fields, result.findings)))


def _operation(clients: Clients, options: Mapping[str, Any], fields: Mapping[str, Any]) -> Operation:
    name, namespace, wait = options["name"], options["namespace"], options["wait"]
    described, unreadable = reading.described(name, namespace, fields)
    given = replace(described, allow=tuple(options["allow"]), timeout=options["wait_timeout"])
    if options["state"] == "absent":
        # Reading replaces a name that a description may not have, and an object of that name can still be deleted.
        description = registry.completed(replace(given, name=name, namespace=namespace))
        steps = partial(_delete_steps, clients, description, wait)
    else:
        description = registry.completed(given)
        checked = require_allowed(description, registry.check(description, unreadable), _ALLOW)
        steps = partial(_apply_steps, clients, description, wait, checked)
    return Operation(NAME, clients, description, lambda _: steps(), needs_approval=no_approval, allow_option=_ALLOW)


def _apply_steps(clients: Clients, description: Description, wait: bool, checked: Sequence[Finding]) -> Iterator[Step]:
    yield Step.checks(checked)
    cluster = observe(clients, description, Snapshot(clients.kube))
    reviewed = with_jobs(cluster, cluster.platform.review(description, cluster.desired, cluster.live))
    yield Step.checks(findings := [*reviewed, *cluster.desired.findings])
    if hard_blockers(findings):
        return
    scale_in, stages = plan_scale_in(cluster), cluster.desired.stages
    yield Step.checks([*_version_change(cluster), *scale_in.findings])
    work = plan_stages(cluster, [stage if wait else replace(stage, waits=()) for stage in stages])
    yield Step("namespaces", plan=plan_namespaces(cluster, stages), journaled=False, leased=False)
    yield Step("apply", partial(_apply, cluster, scale_in, work), work, journaled=False, replans=True)


def _version_change(cluster: Cluster) -> Iterator[Finding]:
    wanted = cluster.description.version
    if cluster.installed and cluster.installed.version not in (None, wanted):
        reason = (
            f"The cluster runs {cluster.installed.version}. Going to {wanted} restarts the control plane and replaces"
            " every node once it is idle, and cannot be undone."
        )
        fix = "Take a backup first, or use the upgrade playbook, which does."
        yield hazard(Id.VERSION_CHANGE, "slipway_version", reason, fix, subject=str(wanted))


def _apply(cluster: Cluster, scale_in: ScaleIn, work: Plan, run: Run) -> None:
    with scaling_in(cluster, scale_in, run.require):
        run.apply(work)


def _delete_steps(clients: Clients, description: Description, wait: bool) -> Iterator[Step]:
    name, namespace = description.name, description.namespace
    if not (running := clients.kube.get(Ref(API, shapes.KIND, name, namespace))):
        return
    yield Step.checks(changes.owned_by_argocd(running))
    yield Step("delete", plan=plan_resources(clients.kube, [running], "absent"), journaled=False)
    if wait:
        gone = [Target(API, shapes.KIND, name, namespace, test=absent)]
        await_gone = partial(wait_for, clients.kube, gone, description.timeout, clients.progress)
        yield Step("await-deletion", lambda run: await_gone(), journaled=False, leased=False)


def _as_fields(finding: Finding) -> Finding:
    return replace(finding, path=reading.as_fields(finding.path), fix=reading.as_fields(finding.fix))
