"""Plans many objects at once, by server-side apply, in the order of their dependencies."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from .._clients.kube.api import MANAGER, Kube, in_parallel
from .._clients.kube.errors import (
    ApiError,
    ApiUnavailable,
    Forbidden,
    NoAccess,
    NotFound,
    Rejected,
    Unauthorized,
    WebhookUnavailable,
)
from .._clients.retry import retry
from .._core.findings import Failure, Finding, Id, blocker, warning
from .._core.objects import Object, Ref
from .._core.plan import Change, CheckedCall, Plan
from .._core.tree import dig, merge
from .._kubernetes.comparison import change_between, is_applied, without_nulls, without_server_fields
from .._kubernetes.local_apply import simulate_apply
from .._kubernetes.manifests import CRD, identity, in_stages, objects_in
from .._kubernetes.readiness import Target
from .deletions import GUARDED
from .wait import wait_for

ESTABLISH_SECONDS = 60
_SCHEMA_LAG_PAUSES = (0.1, 0.4, 1.5, 3)


def plan_resources(
    kube: Kube,
    objects: Sequence[Object],
    state: str = "present",
    force: bool = False,
    *,
    namespace: str = "",
    validate: bool = True,
    alone: bool = False,
    deletion_guard: Callable[[Object], Iterable[Finding]] = lambda obj: GUARDED.hazards([obj]),
) -> Plan:
    """The plan that applies or deletes these objects.

    `namespace` is for objects that name none, and `force` takes over fields that other managers own.
    Turn `validate` off when an earlier plan changes the CRDs, so that today's schema refuses nothing. `alone` says
    that no earlier plan will bring a missing namespace or CRD, which is then a blocker. `deletion_guard` gives the
    hazards of deleting one live object.
    """
    given = [without_nulls(without_server_fields(obj)) for obj in objects_in(objects, "objects")]
    wanted = with_namespaces(kube, given, namespace)
    if faults := _check_definitions(kube, wanted):
        return Plan(findings=tuple(faults))
    live = kube.get_all(map(Ref.of, wanted))
    if state == "absent":
        unknown = unserved_kinds(kube, ((ref.api_version, ref.kind) for ref in live)) if alone else ()
        return Plan.of([Plan(findings=tuple(unknown)), _plan_deletion(kube, live, deletion_guard)])
    plans = []
    new_schemas: set[tuple[str, str]] = set()

    def tried(obj: Object) -> DryRun:
        strict = validate and identity(Ref.of(obj))[:2] not in new_schemas
        return dry_run(kube, obj, live[Ref.of(obj)], force=force, validate=strict)

    def applied(obj: Object) -> None:
        # For a moment after its CRD has changed, the server uses the old schema.
        pauses = iter(_SCHEMA_LAG_PAUSES if identity(Ref.of(obj))[:2] in new_schemas else ())
        retry(partial(kube.apply, obj, force=force), Rejected, lambda error, failures: next(pauses, None), kube.clock)

    for stage in in_stages(wanted):
        stale = [obj for obj in stage if not is_applied(live[Ref.of(obj)] or {}, obj, MANAGER)]
        differing = [each for each in in_parallel(tried, stale) if each.differs]
        new_schemas.update(_defined_kind(each.wanted) for each in differing if each.wanted["kind"] == CRD)
        if differing:
            write = partial(_apply, kube, [each.wanted for each in differing], applied)
            call = checked(kube, write, {Ref.of(each.wanted): each.live for each in differing})
            findings = tuple(finding for each in differing for finding in each.findings)
            plans.append(Plan(tuple(each.change() for each in differing), findings, (call,)))
    if alone:
        new = [obj for obj in wanted if not live[Ref.of(obj)]]
        plans.append(Plan(findings=tuple(missing_prerequisites(kube, new))))
    return Plan.of(plans)


@dataclass(frozen=True)
class DryRun:
    """What applying `wanted` would leave. Where the server could not say, `after` is a plain merge."""

    wanted: Object
    live: Object | None
    after: Object
    findings: tuple[Finding, ...] = ()

    @property
    def differs(self) -> bool:
        return bool(self.findings) or not _same_content(self.live, self.after)

    def change(self, detail: str = "") -> Change:
        return change_between(Ref.of(self.wanted), self.live, self.after, detail)


def refusals(tried: Iterable[DryRun]) -> list[tuple[Ref, Finding]]:
    return [(Ref.of(each.wanted), finding) for each in tried for finding in each.findings]


def dry_run(
    kube: Kube, wanted: Object, live: Object | None, *, force: bool, validate: bool = True, manager: str = MANAGER
) -> DryRun:
    guess = merge(live or {}, wanted)
    if dig(live, "metadata", "deletionTimestamp"):
        reason, fix = "The object is being deleted.", "Wait until it is gone, then run again."
        return DryRun(wanted, live, guess, (blocker(Id.BEING_DELETED, str(Ref.of(wanted)), reason, fix),))
    if not kube.serves(wanted["apiVersion"], wanted["kind"]):
        return DryRun(wanted, live, guess)
    if kube.read_only:
        return DryRun(wanted, live, simulate_apply(live, wanted, manager) if live else wanted)
    try:
        after = kube.apply(wanted, dry_run=True, force=force, manager=manager)
    except (Unauthorized, ApiUnavailable):
        raise
    except ApiError as error:
        if isinstance(error, Forbidden) and live and _same_content(live, simulate_apply(live, wanted, manager)):
            return DryRun(wanted, live, live)  # Leaving it as it is takes no permission.
        # Its namespace, service account or role may come from an earlier step, and so may a working webhook.
        too_early = isinstance(error, NotFound) or (error.status == 403 and "not found" in error.message)
        excused = too_early or isinstance(error, WebhookUnavailable) or (isinstance(error, Rejected) and not validate)
        return DryRun(wanted, live, guess, () if excused else error.findings)
    # A new object is shown as it was written, not with the defaults and addresses that a dry run makes up.
    return DryRun(wanted, live, after if live else wanted)


def checked(kube: Kube, write: Callable[[], object], before: Mapping[Ref, Object | None]) -> CheckedCall:
    """`write` as a plan's call that, if it fails, reads these objects back to report only those that changed."""
    return CheckedCall(write, partial(changed_since, kube, before))


def changed_since(kube: Kube, before: Mapping[Ref, Object | None], error: Exception) -> list[Ref] | None:
    """The objects that are no longer as `before`. None if the server cannot say, or may yet finish a failed write."""
    if isinstance(error, NoAccess | ApiUnavailable):
        return None
    try:
        now = kube.get_all(before)
    except Failure:
        return None
    return [ref for ref, old in before.items() if not _same_content(old, now[ref])]


def _same_content(one: Object | None, other: Object | None) -> bool:
    return (one and without_server_fields(one)) == (other and without_server_fields(other))


def with_namespaces(kube: Kube, objects: Sequence[Object], namespace: str) -> list[Object]:
    """Each object with the namespace that it will have: its own, the default, or none if its kind has none."""
    scopes = {_defined_kind(obj): dig(obj, "spec", "scope") != "Cluster" for obj in objects if obj["kind"] == CRD}
    for api_version, kind in {(obj["apiVersion"], obj["kind"]) for obj in objects}:
        if resource := kube.resource(api_version, kind):
            scopes[api_version.rpartition("/")[0], kind] = resource.namespaced

    def place(obj: Object) -> Object:
        metadata = dict(obj["metadata"])
        home = metadata.pop("namespace", None) or namespace
        if home and scopes.get(identity(Ref.of(obj))[:2], True):
            metadata["namespace"] = home
        return {**obj, "metadata": metadata}

    return [place(obj) for obj in objects]


def missing_prerequisites(kube: Kube, new: Sequence[Object]) -> list[Finding]:
    """The namespaces and kinds that new objects need, and that neither the cluster nor these objects bring."""
    refs = [Ref.of(obj) for obj in new]
    defined = {_defined_kind(obj) for obj in new if obj["kind"] == CRD}
    findings = []
    for ref in refs:
        if identity(ref)[:2] not in defined and not kube.serves(ref.api_version, ref.kind):
            reason = f"The cluster does not serve {ref.kind} in {ref.api_version}."
            fix = "Install its CRD first, or correct apiVersion and kind."
            findings.append(blocker(Id.KIND_NOT_SERVED, str(ref), reason, fix))
    needed = {ref.namespace for ref in refs} - {ref.name for ref in refs if ref.kind == "Namespace"} - {""}
    missing = (f"Namespace {name}" for name in sorted(needed) if namespace_is_missing(kube, name))
    return findings + [blocker(Id.NAMESPACE_MISSING, it, "It does not exist.", "Create it first.") for it in missing]


def namespace_is_missing(kube: Kube, name: str) -> bool:
    try:
        return kube.get(Ref("v1", "Namespace", name)) is None
    except ApiError as error:
        if error.status != 403:
            raise
        return False  # An account that is confined to a namespace may not read it.


def _defined_kind(crd: Object) -> tuple[str, str]:
    return dig(crd, "spec", "group", default=""), dig(crd, "spec", "names", "kind", default="")


def _check_definitions(kube: Kube, wanted: Sequence[Object]) -> list[Finding]:
    refs = [Ref.of(obj) for obj in wanted]
    counts = Counter(map(identity, refs))
    twice = (str(ref) for ref in dict.fromkeys(refs) if counts[identity(ref)] > 1)
    reason = "The object is given more than once."
    findings = [blocker(Id.DUPLICATE_OBJECT, each, reason, "Keep one definition.") for each in twice]
    defined = {_defined_kind(obj) for obj in wanted if obj["kind"] == CRD and dig(obj, "spec", "scope") != "Cluster"}
    for ref in (ref for ref in refs if not ref.namespace):
        resource = kube.resource(ref.api_version, ref.kind)
        if resource.namespaced if resource else identity(ref)[:2] in defined:
            fix = "Set metadata.namespace, or the option namespace."
            findings.append(blocker(Id.NAMESPACE_REQUIRED, str(ref), "The object names no namespace.", fix))
    return findings


def _apply(kube: Kube, objects: Sequence[Object], apply: Callable[[Object], None]) -> None:
    in_parallel(apply, objects)
    crds = [Target(obj["apiVersion"], CRD, obj["metadata"]["name"]) for obj in objects if obj["kind"] == CRD]
    wait_for(kube, crds, ESTABLISH_SECONDS)


def unserved_kinds(kube: Kube, kinds: Iterable[tuple[str, str]]) -> Iterator[Finding]:
    """A warning for each kind that is not served, as one whose CRD has gone cannot be told from a misspelt one."""
    for api_version, kind in dict.fromkeys(kinds):
        if not kube.serves(api_version, kind):
            reason = f"The cluster does not serve {kind} in {api_version}, so none counts as present."
            yield warning(Id.KIND_NOT_SERVED, kind, reason, "If its CRD is installed, correct the API or the kind.")


def _plan_deletion(kube: Kube, live: Mapping[Ref, Object | None], guard: Callable[[Object], Iterable[Finding]]) -> Plan:
    stages = in_stages(obj for obj in live.values() if obj and not dig(obj, "metadata", "deletionTimestamp"))
    return Plan.of(
        Plan(
            tuple(change_between(Ref.of(obj), obj, None) for obj in stage),
            tuple(finding for obj in stage for finding in guard(obj)),
            (checked(kube, partial(in_parallel, kube.delete_this, stage), {Ref.of(obj): obj for obj in stage}),),
        )
        for stage in reversed(stages)
    )
