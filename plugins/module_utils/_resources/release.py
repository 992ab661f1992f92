"""Plans a Helm release: a revision only when the chart or values differ, and a repair of drift without one."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from .._clients.helm.cli import HOOK_SECONDS, Helm, HelmError
from .._clients.helm.release_records import mark_failed, mark_pruned, read_release
from .._clients.kube.api import Conflict, Kube, in_parallel
from .._clients.kube.lease import Lease
from .._clients.retry import retry
from .._core.findings import Failure, Finding, Id, blocker, blockers, hazard, warning
from .._core.masking import secret_values
from .._core.objects import Object, Ref
from .._core.plan import Action, Change, CheckedCall, Impact, Plan
from .._kubernetes.comparison import change_between, covers, differing_paths
from .._kubernetes.deletion_guard import dropped, holds_key
from .._kubernetes.release import ReleaseRecord, ReleaseSpec
from . import release_objects as objects
from .deletions import GUARDED, DeletionPolicy
from .objects import DryRun, changed_since, checked, namespace_is_missing, refusals, with_namespaces

# Helm gives a run five minutes by default. One that has been pending for three times that has died.
ABANDONED_SECONDS = 3 * HOOK_SECONDS
_ATTEMPTS = 6
_NAME = re.compile(r"[a-z0-9]([-a-z0-9.]{0,51}[a-z0-9])?")


@dataclass(frozen=True)
class ReleasePlan:
    plan: Plan
    record: ReleaseRecord | None = None


def plan_release(
    kube: Kube,
    helm: Helm,
    spec: ReleaseSpec,
    state: str = "present",
    *,
    create_namespace: bool = False,
    validate: bool = True,
    deletions: DeletionPolicy = GUARDED,
) -> ReleasePlan:
    """The plan that installs, upgrades, repairs or removes a release. For `validate`, see `plan_resources`."""
    if not _NAME.fullmatch(spec.name):
        fix = "Use up to 53 lower-case letters, digits, dots and hyphens."
        raise Failure(blocker(Id.INVALID_RELEASE_NAME, spec.name, "Helm does not allow this release name.", fix))
    spec = replace(spec, values=json.loads(json.dumps(dict(spec.values))))

    def planner(validate: bool = True) -> _Planner:
        return _Planner(kube, helm, spec, read_release(kube, spec.name, spec.namespace), state, validate, deletions)

    first = planner(validate)
    plan = first.plan()
    if plan.calls:
        write = CheckedCall(partial(_converge, first, plan, planner), partial(first.written, plan))
        missing = create_namespace and not first.record and namespace_is_missing(kube, spec.namespace)
        plan = Plan.of([_plan_namespace(kube, spec.namespace) if missing else Plan(), replace(plan, calls=(write,))])
    return ReleasePlan(plan, first.record)


def _plan_namespace(kube: Kube, name: str) -> Plan:
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}
    ref = Ref.of(namespace)

    def create() -> None:
        with suppress(Conflict):
            kube.create(namespace)

    return Plan((change_between(ref, None, namespace),), calls=(checked(kube, create, {ref: None}),))


def _converge(first: _Planner, plan: Plan, planner: Callable[[], _Planner]) -> None:
    """Writes under the Lease, and plans again if another run or a failed attempt has moved the release meanwhile."""
    kube, spec = first.kube, first.spec
    reviewed = {(finding.id, finding.path) for finding in plan.findings}
    outdated = False

    def attempt() -> None:
        current = plan
        if outdated or read_release(kube, spec.name, spec.namespace) != first.record:
            current = planner().plan()
            if fresh := [each for each in blockers(current.findings) if (each.id, each.path) not in reviewed]:
                raise Failure(*fresh)
        lease.check()
        current.apply()

    def pause(error: HelmError, failures: int) -> float | None:
        nonlocal outdated
        # A kind reaches discovery a moment after its CRD is established.
        if not (error.transient or "no matches for kind" in error.output) or failures == _ATTEMPTS:
            return None
        outdated = True
        kube.connection.credentials(renew=True)
        return kube.retries.delay(failures)

    with Lease(kube, f"slipway-release-{spec.name}", spec.namespace, wait=ABANDONED_SECONDS) as lease:
        retry(attempt, HelmError, pause, kube.clock)


@dataclass(frozen=True)
class _Planner:
    """Plans a release from one reading of its record. The calls of its plans need the release's Lease."""

    kube: Kube
    helm: Helm
    spec: ReleaseSpec
    record: ReleaseRecord | None
    state: str
    validate: bool
    deletions: DeletionPolicy
    seen: dict[Ref, Object | None] = field(default_factory=dict)

    def plan(self) -> Plan:
        if self.state == "absent":
            return self._removal(self.record) if self.record else Plan()
        own = self._repair() if self._is_current() else self._upgrade()
        return Plan.of([self._leftovers(), own])

    def written(self, plan: Plan, error: Exception) -> list[Ref] | None:
        """The objects that the plan changed before it failed. None if unknown, or if only Helm's record changed."""
        planned = {change.ref: self.seen[change.ref] for change in plan.changes if change.ref in self.seen}
        if (changed := changed_since(self.kube, planned, error)) != []:
            return changed
        with suppress(Failure):
            if read_release(self.kube, self.spec.name, self.spec.namespace) == self.record:
                return []
        return None

    def _read(self, manifest: Iterable[Object]) -> dict[Ref, Object | None]:
        live = self.kube.get_all(map(Ref.of, manifest))
        self.seen.update(live)
        return live

    def _leftovers(self) -> Plan:
        """The plan that deletes what the last upgrade dropped, if its run ended before it had done so."""
        if not self.record or not self.record.unswept:
            return Plan()
        former = self._as_sent(self.record.unswept)
        live = self._read(former)
        own = {"meta.helm.sh/release-name": self.spec.name, "meta.helm.sh/release-namespace": self.spec.namespace}
        existing = [obj for obj in live.values() if obj and covers(obj, {"metadata": {"annotations": own}})]
        going = dropped(existing, [*self._recorded, *self._rendered])
        finished = Change(Action.UPDATE, self._ref, impact=Impact.NONE, detail="finishes the last upgrade")
        changes = self.deletions.changes(going, "was dropped by the last upgrade") if going else [finished]
        calls = (partial(self._delete_dropped, going), partial(mark_pruned, self.kube, self.record))
        return Plan(tuple(changes), tuple(self.deletions.hazards(going)), calls)

    @property
    def _ref(self) -> Ref:
        return Ref("helm.sh/v3", "Release", self.spec.name, self.spec.namespace)

    @property
    def _installed(self) -> bool:
        return self.record is not None and self.record.status != "uninstalled"

    @cached_property
    def _description(self) -> str:
        """The revision's description. With the values, it determines the render of a chart that looks nothing up."""
        return f"slipway.slurm/v1 chart={self.helm.fetch(self.spec.chart).digest} kubernetes={self.kube.version()}"

    def _owned(self, manifest: Sequence[Object]) -> list[Object]:
        return [objects.with_helm_ownership(obj, self.spec.name, self.spec.namespace) for obj in manifest]

    def _as_sent(self, manifest: Sequence[Object]) -> list[Object]:
        return self._owned(with_namespaces(self.kube, manifest, self.spec.namespace))

    def _render(self) -> list[Object]:
        return self._owned(objects.render(self.kube, self.helm, self.spec, upgrade=self._installed))

    @cached_property
    def _rendered(self) -> list[Object]:
        return self._render()

    @cached_property
    def _recorded(self) -> list[Object]:
        return self._as_sent(self.record.baseline) if self.record and self._installed else []

    @cached_property
    def _observed_volatiles(self) -> objects.Volatiles:
        return objects.observed_volatiles(self._rendered, self._render())

    def _is_current(self) -> bool:
        package, record = self.helm.fetch(self.spec.chart), self.record
        if not record or record.status != "deployed" or any(differing_paths(record.values, self.spec.values)):
            return False
        if (record.chart_name, record.chart_version) != (package.name, package.version):
            return False
        if record.description == self._description and not package.looks_up and not package.asks_apis:
            return True
        declared = objects.declared_volatiles(self.spec)
        same = partial(objects.same_manifest, self._recorded, self._rendered)
        return same(declared) or same([*declared, *self._observed_volatiles])

    def _repair(self) -> Plan:
        live = self._read(self._recorded)
        drifted = objects.drift(self.kube, self._recorded, live, objects.declared_volatiles(self.spec))
        if not drifted:
            return Plan()
        foreign = objects.foreign([each.wanted for each in drifted], live, self._recorded)
        changes = tuple(each.change("repairs drift") for each in drifted)
        first = self.deletions.resolve(self.kube, [*refusals(drifted), *foreign])
        return Plan.of([first, Plan(changes, calls=(partial(objects.repair, self.kube, drifted),))])

    def _upgrade(self) -> Plan:
        new = self._rendered
        _ = self.helm.version  # One that is too old is refused now, before any write.
        live = self._read([*new, *self._recorded])
        differing = objects.dry_run_upgrade(self.kube, self._recorded, new, live, validate=self.validate)
        going = dropped(filter(None, (live[Ref.of(obj)] for obj in self._recorded)), new)
        changes = (*(each.change() for each in differing), *self.deletions.changes(going))
        foreign = objects.foreign([*new, *self._recorded], live, self._recorded)
        updated = {Ref.of(each.wanted) for each in differing if each.live}
        own = Plan(
            changes if differing or going else (self._record_change(),),
            (*self.deletions.hazards(going), *self._regenerated_keys(differing)),
            (partial(self._run_helm, updated, going),),
        )
        first = self.deletions.resolve(self.kube, [*foreign, *refusals(differing)])
        return Plan.of([Plan(findings=tuple(self._unfinished())), first, own])

    def _record_change(self) -> Change:
        """The change for a revision that changes no object. Values may hold secrets, so only names are shown."""
        paths = differing_paths(self.record.values if self.record else {}, self.spec.values)
        names = ", ".join(".".join(path) for path in paths)
        detail = f"records the values {names}" if names else "records a deployed revision"
        return Change(Action.UPDATE if self.record else Action.CREATE, self._ref, impact=Impact.NONE, detail=detail)

    def _unfinished(self) -> Iterator[Finding]:
        record = self.record
        if not record or not record.pending:
            return
        age = max(self.kube.clock.now().timestamp() - record.started, 0)
        if record.ours or record.status == "uninstalling" or age > ABANDONED_SECONDS:
            reason = f"Revision {record.revision} is {record.status}."
            yield warning(Id.RELEASE_INTERRUPTED, str(self._ref), reason, "None: this run finishes the work.")
        else:
            reason = f"Another Helm began revision {record.revision} {age:.0f} s ago, and may still be at work."
            fix = f"Run again when it has ended; after {ABANDONED_SECONDS // 60} minutes it counts as dead."
            yield hazard(Id.RELEASE_BUSY, str(self._ref), reason, fix, subject=self._ref.subject)

    def _regenerated_keys(self, differing: Sequence[DryRun]) -> Iterator[Finding]:
        """A hazard for each live key that the upgrade would replace, as the chart makes it anew on each render."""
        declared = objects.declared_volatiles(self.spec)
        for each in differing:
            if not each.live or not holds_key(each.live):
                continue
            ref = Ref.of(each.live)
            data = [objects.without_volatile(side, declared).get("data") for side in (each.live, each.after)]
            stable = objects.without_volatile(each.wanted, self._observed_volatiles) if data[0] != data[1] else None
            if stable and stable.get("data") != each.wanted.get("data"):
                reason = "The chart makes this key anew on each render, so the upgrade would replace it."
                fix = "Make the Secret outside the release, or list the field as volatile."
                yield hazard(Id.REPLACES_KEY, str(ref), reason, fix, subject=ref.subject, destroys_data=True)

    def _run_helm(self, updated: set[Ref], going: Sequence[Object]) -> None:
        kube, spec, record = self.kube, self.spec, self.record
        if record and record.pending:
            mark_failed(kube, record)
        secrets = [value for obj in (*self._rendered, *self._recorded) for value in secret_values(obj)]
        self.helm.upgrade(spec, record.revision + 1 if record else 1, self._description, secrets, bool(going))
        written = read_release(kube, spec.name, spec.namespace)
        if not written or written.status != "deployed":
            # Helm only logs a failure to store the outcome.
            raise HelmError(Id.RELEASE_FAILED, str(self._ref), "connection lost while recording it", "Run again.")
        if updated and self.helm.version < (4,):  # It patches a custom resource without looking at the live one.
            touched = [obj for obj in self._as_sent(written.objects) if Ref.of(obj) in updated]
            objects.repair(kube, objects.drift(kube, touched, kube.get_all(map(Ref.of, touched))))
        if going:
            self._delete_dropped(going)
            mark_pruned(kube, written)

    def _delete_dropped(self, going: Sequence[Object]) -> None:
        """Deletes what Helm should have. It only logs a failure to, and then forgets the object."""
        now = self.kube.get_all(map(Ref.of, going))  # An earlier step may have marked one to be kept.
        uids = {obj["metadata"]["uid"] for obj in going}
        left = [live for live in now.values() if live and live["metadata"]["uid"] in uids]
        in_parallel(self.kube.delete_this, dropped(left, ()))

    def _uninstall(self, going: Sequence[Object]) -> None:
        try:
            self.helm.uninstall(self.spec.name, self.spec.namespace)
        except HelmError as error:
            if "failed to delete release" not in error.output:
                raise
            self._delete_dropped(going)  # Helm gives no cause, and this either succeeds or does.
        # Asked to ignore a release that is not there, Helm ignores any failure to read it.
        if read_release(self.kube, self.spec.name, self.spec.namespace):
            raise HelmError(Id.RELEASE_FAILED, str(self._ref), "connection lost while removing it", "Run again.")

    def _removal(self, record: ReleaseRecord) -> Plan:
        _ = self.helm.version
        recorded = self._as_sent(record.objects) if self._installed else []
        live = self._read(recorded)
        going = [obj for obj in dropped(recorded, ()) if live[Ref.of(obj)]]
        existing = [found for obj in going if (found := live[Ref.of(obj)])]
        history = Change(Action.DELETE, self._ref, impact=Impact.NONE, detail="removes its history")
        foreign = (finding for _, finding in objects.foreign(going, live, recorded))
        findings = (*self._unfinished(), *foreign, *self.deletions.hazards(going))
        changes = tuple(self.deletions.changes(existing)) or (history,)
        return Plan(changes, findings, (partial(self._uninstall, existing),))
