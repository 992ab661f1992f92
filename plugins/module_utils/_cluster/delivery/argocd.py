"""Releases that Argo CD installs. The plan is made from the same renders that Argo CD will make."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from ..._argocd import applications, status
from ..._argocd.applications import API, KIND
from ..._clients.helm.release_records import read_release
from ..._clients.kube.api import in_parallel
from ..._config.description.argocd import IN_CLUSTER
from ..._core.findings import Finding, Id, blocker, blockers, hazard
from ..._core.objects import Object, Ref
from ..._core.plan import Impact, Plan
from ..._core.tree import dig
from ..._kubernetes.comparison import change_between, covers, differing_paths
from ..._kubernetes.deletion_guard import argocd_mark, guard_deletions, holds_key
from ..._kubernetes.manifests import CRD
from ..._kubernetes.release import ReleaseSpec
from ..._platforms.base.interface import Stage
from ..._resources import release_objects
from ..._resources.objects import Rehearsal, namespace_is_missing, placed, plan_resources
from ..._resources.secret import plan_secret
from ..._resources.wait import wait_for
from ..context import Cluster
from ..live import installers

_CONTROLLER = "app.kubernetes.io/component=application-controller"


def rivals(cluster: Cluster, release: ReleaseSpec) -> Iterator[Finding]:
    """Why Helm must keep off a release, even if the Application has yet to make its objects."""
    for app in installers(cluster.description, cluster.live, release.name, release.namespace):
        reason = f"{Ref.of(app)} installs the release {release.namespace}/{release.name}, and would undo Helm's work."
        fix = "Set this to argocd; or, for a shared operator, set slipway_operator.manage to false."
        yield blocker(Id.DELIVERY_CHANGE, "slipway_delivery", reason, fix)


def plan_access(cluster: Cluster, stages: Sequence[Stage]) -> Plan:
    """What all Applications need: an Argo CD, and its login for the charts."""
    description, kube = cluster.description, cluster.clients.kube
    findings = (*applications.check(description, stages), *_absence(cluster))
    if any(not finding.allow_keys for finding in blockers(findings)):
        return Plan(findings=findings)
    # Only the password is secret, and it is hidden already. Hiding the rest would mask words such as "helm".
    logins = Plan.of(plan_secret(kube, spec) for spec in applications.repository_secrets(description, stages))
    return Plan(_harmless(logins).changes, (*findings, *logins.findings), logins.calls)


def _harmless(plan: Plan) -> Plan:
    return replace(plan, changes=tuple(replace(change, impact=Impact.NONE) for change in plan.changes))


def _absence(cluster: Cluster) -> Iterator[Finding]:
    argocd, live = cluster.description.argocd, cluster.live
    if not live.serves(API, KIND):
        reason = "Argo CD is not installed: the cluster does not serve Applications."
        yield blocker(Id.ARGOCD_MISSING, "slipway_delivery", reason, "Install Argo CD, or set this to helm.")
    elif namespace_is_missing(cluster.clients.kube, argocd.namespace):
        reason = f"There is no namespace {argocd.namespace}."
        yield blocker(Id.ARGOCD_MISSING, "slipway_argocd.namespace", reason, "Name the one in which Argo CD runs.")
    elif all(live.peek("apps/v1", kind, argocd.namespace, _CONTROLLER) == [] for kind in ("StatefulSet", "Deployment")):
        reason = f"No application controller runs in {argocd.namespace}, so nothing may sync the Applications."
        yield hazard(Id.ARGOCD_MISSING, "slipway_argocd.namespace", reason, "Name the one in which Argo CD runs.")
    elif (
        live.serves(API, "AppProject") and live.peek_one(Ref(API, "AppProject", argocd.project, argocd.namespace)) == []
    ):
        reason = f"There is no AppProject {argocd.project} in {argocd.namespace}."
        yield blocker(Id.ARGOCD_MISSING, "slipway_argocd.project", reason, "Create it, or name another.")
    if argocd.destination not in (IN_CLUSTER, "in-cluster"):
        reason = f"The guards and waits look at this Kubernetes cluster, which may not be {argocd.destination}."
        fix = "For an Argo CD that runs elsewhere, commit the files that render writes."
        yield hazard(Id.ARGOCD_DESTINATION, "slipway_argocd.destination", reason, fix)


def plan_application(cluster: Cluster, stage: Stage, release: ReleaseSpec, validate: bool) -> Plan:
    """Besides the Application, the changes list what Argo CD will do because of it."""
    description, clients = cluster.description, cluster.clients
    wanted = applications.application(description, stage, release)
    ref = Ref.of(wanted)
    running = cluster.live.get(ref)
    if obstacles := tuple(_obstacles(cluster, release, ref, running)):
        return Plan(findings=obstacles)
    if dig(running, "spec", "sources"):
        wanted = applications.as_listed(wanted)
    sync = Plan(calls=(partial(wait_for, clients.kube, [status.target(ref)], description.timeout, clients.progress),))
    in_git = running is not None and argocd_mark(running)
    if in_git and covers(running, {"spec": wanted["spec"]}):
        return sync
    own = _harmless(plan_resources(clients.kube, [wanted], force=True))
    if not own.changes:
        return sync
    reason = "Argo CD keeps this Application as it is in Git, and would undo the change."
    undone = [hazard(Id.APPLICATION_IN_GIT, str(ref), reason, "Commit the files that render writes.")] if in_git else []
    return Plan.of([Plan(findings=tuple(undone)), own, _effects(cluster, release, wanted, running, validate), sync])


def _obstacles(cluster: Cluster, release: ReleaseSpec, ref: Ref, running: Object | None) -> Iterator[Finding]:
    kube, which = cluster.clients.kube, f"{release.namespace}/{release.name}"
    shared = "For a shared operator, set slipway_operator.manage to false."
    record = read_release(kube, release.name, release.namespace)
    if record and record.status != "uninstalled":
        theirs = kube.get_all(map(Ref.of, placed(kube, record.objects, release.namespace)))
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
    for other in map(Ref.of, installers(cluster.description, cluster.live, release.name, release.namespace)):
        if other != ref:
            reason = f"{other} installs the release {which} already, and two would undo each other's work."
            yield blocker(Id.OWNED_ELSEWHERE, "slipway_argocd", reason, f"Use its name and namespace. {shared}")


def _render(cluster: Cluster, release: ReleaseSpec) -> list[Object]:
    """As Argo CD renders: with the chart's CRDs, and with no look at the cluster."""
    kube, helm = cluster.clients.kube, cluster.clients.helm
    apis = kube.api_versions() if helm.fetch(release.chart).asks_apis else ()
    return placed(kube, helm.render(release, kube.version(), apis, crds=True), release.namespace)


def _effects(cluster: Cluster, release: ReleaseSpec, wanted: Object, running: Object | None, validate: bool) -> Plan:
    kube, pinned = cluster.clients.kube, release_objects.declared_volatiles(release)
    rendered, before = _render(cluster, release), running and status.record(running, release.name, release.namespace)
    previous = []
    if before:
        chart = replace(release.chart, version=before.chart_version)
        previous = _render(cluster, replace(release, chart=chart, values=before.values))
    old, new = ({Ref.of(obj): release_objects.steady(obj, pinned) for obj in each} for each in (previous, rendered))
    # What the Application tracks counts too: an earlier sync may not have got as far as pruning.
    former = list(dict.fromkeys([*old, *(status.tracked(running) if running else ())]))
    live = kube.get_all([*new, *former])
    own_groups = {obj["spec"]["group"] for ref, obj in new.items() if ref.kind == CRD and obj != old.get(ref)}

    def rehearsed(obj: Object) -> Rehearsal:
        ref = Ref.of(obj)
        strict = validate and ref.api_version.rpartition("/")[0] not in own_groups
        sent = new[ref] if live[ref] else obj
        return release_objects.upgraded(kube, sent, old.get(ref), live[ref], validate=strict)

    differing = [each for each in in_parallel(rehearsed, rendered) if each.differs]
    going = status.pruned_by(wanted, filter(None, (live[ref] for ref in former)), rendered)
    changes = [change_between(Ref.of(each.wanted), each.live, each.after) for each in differing]
    changes += [change_between(Ref.of(obj), live[Ref.of(obj)], None) for obj in going]
    findings = [
        *guard_deletions(going, ()),
        *(finding for each in differing for finding in each.findings),
        *_remade_keys(cluster, release, new),
        *_foreign(Ref.of(wanted), release, [found for ref in new if (found := live[ref])]),
    ]
    return Plan(tuple(changes), tuple(findings))


def _remade_keys(cluster: Cluster, release: ReleaseSpec, new: Mapping[Ref, Object]) -> Iterator[Finding]:
    keys = {ref: obj for ref, obj in new.items() if holds_key(obj)}
    pinned = release_objects.declared_volatiles(release)
    for again in _render(cluster, release) if keys else ():
        if (ref := Ref.of(again)) in keys and any(differing_paths(keys[ref], release_objects.steady(again, pinned))):
            reason = "The chart makes this key anew in each of Argo CD's renders, so every sync would replace it."
            yield blocker(Id.REPLACES_KEY, str(ref), reason, "Make the Secret outside the release, or deliver by Helm.")


def _foreign(app: Ref, release: ReleaseSpec, standing: Sequence[Object]) -> Iterator[Finding]:
    for obj in standing:
        annotations = dig(obj, "metadata", "annotations", default={})
        # An Application outside Argo CD's own namespace is written NAMESPACE_NAME.
        tracker = annotations.get("argocd.argoproj.io/tracking-id", app.name).partition(":")[0].rpartition("_")[2]
        helm = annotations.get("meta.helm.sh/release-name", release.name)
        if tracker != app.name or helm != release.name:
            owner = f"the Application {tracker}" if tracker != app.name else f"the Helm release {helm}"
            fix = "Remove it there first. For a shared operator, set slipway_operator.manage to false."
            yield blocker(
                Id.OWNED_ELSEWHERE, str(Ref.of(obj)), f"The object exists already, and belongs to {owner}.", fix
            )
