"""Releases that Argo CD installs. The plan is made from the same renders that Argo CD will make."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from ..._clients.kube import Kube, in_parallel
from ..._clients.release_records import read_release
from ..._model.comparison import change_between, covers, differing_paths
from ..._model.deletion_guard import argocd_mark, guard_deletions, holds_key
from ..._model.description.argocd import IN_CLUSTER
from ..._model.description.cluster import Description
from ..._model.findings import Finding, blocker, blockers, hazard
from ..._model.manifests import CRD
from ..._model.objects import Object, Ref
from ..._model.plan import Impact, Plan
from ..._model.release import Record, ReleaseSpec
from ..._model.tree import dig
from ..._platforms.argocd import applications, status
from ..._platforms.argocd.applications import API, KIND
from ..._platforms.interface import Live, Stage
from .. import release_objects
from ..resources import Rehearsal, namespace_is_missing, placed, plan_resources
from ..secret import plan_secret
from ..wait import wait_for
from .live import Snapshot
from .survey import Survey

_CONTROLLER = "app.kubernetes.io/component=application-controller"


class Delivered(Snapshot):
    """Shows an Application as the record that Helm would have kept, so that every guard that reads one holds."""

    def __init__(self, kube: Kube, description: Description) -> None:
        super().__init__(kube)
        self._description = description

    def release(self, name: str, namespace: str) -> Record | None:
        if self._description.delivery == "argocd":
            for app in installers(self._description, self, name, namespace):
                return status.record(app, name, namespace)
        return super().release(name, namespace)


def installers(description: Description, live: Live, name: str, namespace: str) -> list[Object]:
    """The Applications that install a release in this Kubernetes cluster. An Argo CD may serve others too."""
    here = {IN_CLUSTER, "in-cluster", description.argocd.destination}
    return [
        app
        for app in live.peek(API, KIND) or live.peek(API, KIND, description.argocd.namespace) or []
        if status.chart_source(app, name, namespace)
        if here.intersection(dig(app, "spec", "destination", key) for key in ("server", "name"))
    ]


def rivals(survey: Survey, release: ReleaseSpec) -> Iterator[Finding]:
    """Why Helm must keep off a release, even if the Application has yet to make its objects."""
    for app in installers(survey.description, survey.live, release.name, release.namespace):
        reason = f"{Ref.of(app)} installs the release {release.namespace}/{release.name}, and would undo Helm's work."
        fix = "Set this to argocd; or, for a shared operator, set slipway_operator.manage to false."
        yield blocker("delivery-change", "slipway_delivery", reason, fix)


def plan_access(survey: Survey, stages: Sequence[Stage]) -> Plan:
    """What all Applications need: an Argo CD, and its login for the charts."""
    description, kube = survey.description, survey.tools.kube
    findings = (*applications.check(description, stages), *_absence(survey))
    if any(not finding.consents for finding in blockers(findings)):
        return Plan(findings=findings)
    # Only the password is secret, and it is hidden already. Hiding the rest would mask words such as "helm".
    logins = Plan.of(plan_secret(kube, spec) for spec in applications.repository_secrets(description, stages))
    return Plan(_harmless(logins).changes, (*findings, *logins.findings), logins.steps)


def _harmless(plan: Plan) -> Plan:
    return replace(plan, changes=tuple(replace(change, impact=Impact.NONE) for change in plan.changes))


def _absence(survey: Survey) -> Iterator[Finding]:
    argocd, live = survey.description.argocd, survey.live
    if not live.serves(API, KIND):
        reason = "Argo CD is not installed: the cluster does not serve Applications."
        yield blocker("argocd-missing", "slipway_delivery", reason, "Install Argo CD, or set this to helm.")
    elif namespace_is_missing(survey.tools.kube, argocd.namespace):
        reason = f"There is no namespace {argocd.namespace}."
        yield blocker("argocd-missing", "slipway_argocd.namespace", reason, "Name the one in which Argo CD runs.")
    elif all(live.peek("apps/v1", kind, argocd.namespace, _CONTROLLER) == [] for kind in ("StatefulSet", "Deployment")):
        reason = f"No application controller runs in {argocd.namespace}, so nothing may sync the Applications."
        yield hazard("argocd-missing", "slipway_argocd.namespace", reason, "Name the one in which Argo CD runs.")
    elif (
        live.serves(API, "AppProject") and live.peek_one(Ref(API, "AppProject", argocd.project, argocd.namespace)) == []
    ):
        reason = f"There is no AppProject {argocd.project} in {argocd.namespace}."
        yield blocker("argocd-missing", "slipway_argocd.project", reason, "Create it, or name another.")
    if argocd.destination not in (IN_CLUSTER, "in-cluster"):
        reason = f"The guards and waits look at this Kubernetes cluster, which may not be {argocd.destination}."
        fix = "For an Argo CD that runs elsewhere, commit the files that render writes."
        yield hazard("argocd-destination", "slipway_argocd.destination", reason, fix)


def plan_application(survey: Survey, stage: Stage, release: ReleaseSpec, validate: bool) -> Plan:
    """Besides the Application, the changes list what Argo CD will do because of it."""
    description, tools = survey.description, survey.tools
    wanted = applications.application(description, stage, release)
    ref = Ref.of(wanted)
    running = survey.live.get(ref)
    if obstacles := tuple(_obstacles(survey, release, ref, running)):
        return Plan(findings=obstacles)
    if dig(running, "spec", "sources"):
        wanted = applications.as_listed(wanted)
    sync = Plan(steps=(partial(wait_for, tools.kube, [status.target(ref)], description.timeout, tools.progress),))
    in_git = running is not None and argocd_mark(running)
    if in_git and covers(running, {"spec": wanted["spec"]}):
        return sync
    own = _harmless(plan_resources(tools.kube, [wanted], force=True))
    if not own.changes:
        return sync
    reason = "Argo CD keeps this Application as it is in Git, and would undo the change."
    undone = [hazard("application-in-git", str(ref), reason, "Commit the files that render writes.")] if in_git else []
    return Plan.of([Plan(findings=tuple(undone)), own, _effects(survey, release, wanted, running, validate), sync])


def _obstacles(survey: Survey, release: ReleaseSpec, ref: Ref, running: Object | None) -> Iterator[Finding]:
    kube, which = survey.tools.kube, f"{release.namespace}/{release.name}"
    shared = "For a shared operator, set slipway_operator.manage to false."
    record = read_release(kube, release.name, release.namespace)
    if record and record.status != "uninstalled":
        theirs = kube.get_all(map(Ref.of, placed(kube, record.objects, release.namespace)))
        if any(theirs.values()):
            reason = f"Helm installed the release {which}, and a later Helm run would delete what Argo CD took over."
            yield blocker("delivery-change", "slipway_delivery", reason, f"Set it back to helm. {shared}")
    source = running and status.chart_source(running, release.name, release.namespace)
    if running and [source] != status.sources(running["spec"]):
        reason = f"{ref} exists, and installs something else than the release {which} alone."
        yield blocker("name-taken", "slipway_argocd.application", reason, f"Choose another name. {shared}")
    elif others := [key for key in ("valuesObject", "valueFiles", "parameters") if dig(source, "helm", key)]:
        reason = f"It also takes values from {' and '.join(others)}, which the plan would not see."
        yield blocker("application-values", str(ref), reason, "Move them into helm.values, and describe them.")
    for other in map(Ref.of, installers(survey.description, survey.live, release.name, release.namespace)):
        if other != ref:
            reason = f"{other} installs the release {which} already, and two would undo each other's work."
            yield blocker("owned-elsewhere", "slipway_argocd", reason, f"Use its name and namespace. {shared}")


def _render(survey: Survey, release: ReleaseSpec) -> list[Object]:
    """As Argo CD renders: with the chart's CRDs, and with no look at the cluster."""
    kube, helm = survey.tools.kube, survey.tools.helm
    apis = kube.api_versions() if helm.fetch(release.chart).asks_apis else ()
    return placed(kube, helm.render(release, kube.version(), apis, crds=True), release.namespace)


def _effects(survey: Survey, release: ReleaseSpec, wanted: Object, running: Object | None, validate: bool) -> Plan:
    kube, pinned = survey.tools.kube, release_objects.declared_volatiles(release)
    rendered, before = _render(survey, release), running and status.record(running, release.name, release.namespace)
    previous = []
    if before:
        chart = replace(release.chart, version=before.chart_version)
        previous = _render(survey, replace(release, chart=chart, values=before.values))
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
        *_remade_keys(survey, release, new),
        *_foreign(Ref.of(wanted), release, [found for ref in new if (found := live[ref])]),
    ]
    return Plan(tuple(changes), tuple(findings))


def _remade_keys(survey: Survey, release: ReleaseSpec, new: Mapping[Ref, Object]) -> Iterator[Finding]:
    keys = {ref: obj for ref, obj in new.items() if holds_key(obj)}
    pinned = release_objects.declared_volatiles(release)
    for again in _render(survey, release) if keys else ():
        if (ref := Ref.of(again)) in keys and any(differing_paths(keys[ref], release_objects.steady(again, pinned))):
            reason = "The chart makes this key anew in each of Argo CD's renders, so every sync would replace it."
            yield blocker("replaces-key", str(ref), reason, "Make the Secret outside the release, or deliver by Helm.")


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
                "owned-elsewhere", str(Ref.of(obj)), f"The object exists already, and belongs to {owner}.", fix
            )
