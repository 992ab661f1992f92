"""Delivery by Argo CD: one Application for each release."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from ...._clients.helm.release_records import read_release
from ...._clients.kube.api import Kube
from ...._core.findings import Finding, Id, blocker, hard_blockers, hazard, note
from ...._core.objects import Object, Ref
from ...._core.plan import Impact, Plan
from ...._core.tree import dig
from ...._kubernetes.comparison import covers
from ...._kubernetes.deletion_guard import argocd_mark
from ...._kubernetes.release import ReleaseRecord, ReleaseSpec
from ...._platforms.base.interface import Live, Part, Stage
from ...._resources.deletions import DeletionPolicy
from ...._resources.objects import namespace_is_missing, plan_resources, with_namespaces
from ...._resources.secret import plan_secret
from ...._resources.wait import wait_for
from ..interface import Delivery, Rendered
from . import applications, status
from .applications import API, KIND
from .sync import predict_sync
from .tracking import TRACKING_ID, plan_detach, remove_finalizers

if TYPE_CHECKING:
    from ...context import Cluster

_CONTROLLER = "app.kubernetes.io/component=application-controller"


class ArgoCdDelivery(Delivery):
    def prepare(self, cluster: Cluster, stages: Sequence[Stage]) -> Plan:
        """Checks that there is an Argo CD, and gives it the login for the charts."""
        findings = (*applications.check(self.description, stages), *_check_installation(cluster))
        if hard_blockers(findings):
            return Plan(findings=findings)
        # Only the password is secret, and it is hidden already. Hiding the rest would mask words such as "helm".
        specs = applications.repository_secrets(self.description, stages)
        logins = Plan.of(plan_secret(cluster.clients.kube, spec) for spec in specs)
        return Plan.of([Plan(findings=findings), _harmless(logins)])

    def plan(
        self, cluster: Cluster, stage: Stage, release: ReleaseSpec, deletions: DeletionPolicy, *, validate: bool
    ) -> Plan:
        """The plan for the Application. Its changes also list what Argo CD will do because of it."""
        description, clients = self.description, cluster.clients
        wanted = applications.application(description, stage, release)
        ref = Ref.of(wanted)
        running = cluster.live.get(ref)
        parent = description.adopted.parent_application if stage.part is Part.CLUSTER else None
        detach = plan_detach(clients.kube, cluster.live, ref, parent) if parent else Plan()
        if conflicts := tuple(_conflicts(cluster, release, ref, running)):
            return Plan.of([detach, Plan(findings=conflicts)])
        if dig(running, "spec", "sources"):
            wanted = applications.with_sources(wanted)
        target = status.target(ref, clients.clock)
        synced = partial(wait_for, clients.kube, [target], description.timeout, clients.progress)
        in_git = running is not None and argocd_mark(running)
        as_committed = in_git and covers(running, {"spec": wanted["spec"]})
        own = Plan() if as_committed else _harmless(plan_resources(clients.kube, [wanted], force=True))
        if not own.changes:
            return Plan.of([detach, Plan(calls=(synced,))])
        if in_git and not detach.changes:
            reason = "Argo CD keeps this Application as it is in Git, and would undo the change."
            undone = hazard(Id.APPLICATION_IN_GIT, str(ref), reason, "Commit the files that render writes.")
            own = replace(own, findings=(undone, *own.findings))
        first, sync = predict_sync(clients, release, wanted, running, deletions, validate=validate)
        return Plan.of([detach, first, own, replace(sync, calls=(synced,))])

    def uninstall_refusal(self) -> Finding:
        reason, fix = "The operator's Applications stay.", "Delete them in Argo CD if nothing uses them."
        return note(Id.KEPT, "slipway_operator", reason, fix)

    def record(self, live: Live, name: str, namespace: str) -> ReleaseRecord | None:
        apps = status.installers(self.description, live, name, namespace)
        return status.record(apps[0], name, namespace) if apps else None

    def objects(self, cluster: Cluster, release: ReleaseSpec) -> list[Ref]:
        apps = status.installers(self.description, cluster.live, release.name, release.namespace)
        return [Ref.of(apps[0]), *status.tracked(apps[0])] if apps else super().objects(cluster, release)

    def still_manages(self, obj: Object) -> bool:
        # An Application goes on listing what it may not prune.
        return bool(dig(obj, "metadata", "annotations", TRACKING_ID))

    def stop_tracking(self, kube: Kube, refs: Iterable[Ref]) -> None:
        # Otherwise the Application would be out of sync for good, and one sync with force would prune them.
        for ref in refs:
            kube.patch(ref, {"metadata": {"annotations": {TRACKING_ID: None}}})

    def remove_installer(self, cluster: Cluster) -> None:
        description, kube = self.description, cluster.clients.kube
        for app in status.installers(description, cluster.live, description.release_name, description.namespace):
            remove_finalizers(kube, Ref.of(app))
            kube.delete(Ref.of(app))

    def ordered(self, stage: Stage, obj: Object) -> Object:
        return applications.in_wave(stage, obj)

    def render(self, stages: Sequence[Stage]) -> Rendered:
        description = self.description
        apps = [applications.application(description, stage, stage.release) for stage in stages if stage.release]
        reason = "Argo CD prunes whatever a commit drops, and these files were made with no look at the cluster."
        fix = "Run the plan playbook before you commit them; it has the deletion guard."
        unguarded = note(Id.RENDER_UNGUARDED, "slipway_delivery", reason, fix)
        findings = [*applications.check(description, stages), unguarded]
        return Rendered({"applications.yaml": apps}, applications.repository_secrets(description, stages), findings)


def _harmless(plan: Plan) -> Plan:
    return replace(plan, changes=tuple(replace(change, impact=Impact.NONE) for change in plan.changes))


def _check_installation(cluster: Cluster) -> Iterator[Finding]:
    argocd, live = cluster.description.argocd, cluster.live
    project = Ref(API, "AppProject", argocd.project, argocd.namespace)
    if not live.serves(API, KIND):
        reason = "Argo CD is not installed: the cluster does not serve Applications."
        yield blocker(Id.ARGOCD_MISSING, "slipway_delivery", reason, "Install Argo CD, or set this to helm.")
    elif namespace_is_missing(cluster.clients.kube, argocd.namespace):
        reason = f"There is no namespace {argocd.namespace}."
        yield blocker(Id.ARGOCD_MISSING, "slipway_argocd.namespace", reason, "Name the one in which Argo CD runs.")
    elif all(live.peek("apps/v1", kind, argocd.namespace, _CONTROLLER) == [] for kind in ("StatefulSet", "Deployment")):
        reason = f"No application controller runs in {argocd.namespace}, so nothing may sync the Applications."
        yield hazard(Id.ARGOCD_MISSING, "slipway_argocd.namespace", reason, "Name the one in which Argo CD runs.")
    elif live.serves(API, project.kind) and live.peek_one(project) == []:
        reason = f"There is no AppProject {argocd.project} in {argocd.namespace}."
        yield blocker(Id.ARGOCD_MISSING, "slipway_argocd.project", reason, "Create it, or name another.")
    if argocd.destination not in status.THIS_CLUSTER:
        reason = f"The guards and waits look at this Kubernetes cluster, which may not be {argocd.destination}."
        fix = "For an Argo CD that runs elsewhere, commit the files that render writes."
        yield hazard(Id.ARGOCD_DESTINATION, "slipway_argocd.destination", reason, fix)


def _conflicts(cluster: Cluster, release: ReleaseSpec, ref: Ref, running: Object | None) -> Iterator[Finding]:
    kube, which = cluster.clients.kube, f"{release.namespace}/{release.name}"
    shared = "For a shared operator, set slipway_operator.manage to false."
    record = read_release(kube, release.name, release.namespace)
    if record and record.status != "uninstalled":
        theirs = kube.get_all(map(Ref.of, with_namespaces(kube, record.objects, release.namespace)))
        if any(theirs.values()):
            reason = f"Helm installed the release {which}, and a later Helm run would delete what Argo CD took over."
            yield blocker(Id.DELIVERY_CHANGE, "slipway_delivery", reason, f"Set it back to helm. {shared}")
    source = running and status.chart_source(running, release.name, release.namespace)
    if running and [source] != status.sources(running["spec"]):
        reason = f"{ref} exists, and installs something else than the release {which} alone."
        yield blocker(Id.NAME_TAKEN, "slipway_argocd.application", reason, f"Choose another name. {shared}")
    elif others := [key for key in ("valuesObject", "valueFiles", "parameters") if dig(source, "helm", key)]:
        reason = f"It also takes values from {' and '.join(others)}, which the plan would not see."
        yield blocker(Id.APPLICATION_VALUES, str(ref), reason, "Move them into helm.values, and describe them.")
    for other in map(Ref.of, status.installers(cluster.description, cluster.live, release.name, release.namespace)):
        if other != ref:
            reason = f"{other} installs the release {which} already, and two would undo each other's work."
            yield blocker(Id.OWNED_ELSEWHERE, "slipway_argocd", reason, f"Use its name and namespace. {shared}")
