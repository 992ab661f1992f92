"""Plans one Secret: given keys are set, generated keys are made once, and all others are left alone."""

import base64
import re
import secrets
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import partial

from .._clients.kube.api import ApiError, Conflict, Kube, NotFound
from .._clients.retry import at_once, retry
from .._core.findings import Failure, Finding, Id, blocker, blockers, warning
from .._core.objects import Object, Ref
from .._core.plan import Plan
from .._core.tree import dig, merge, pruned
from .._kubernetes.comparison import change_between, covers
from .._kubernetes.secret import SecretSpec
from .objects import checked

Hide = Callable[[str | bytes], object]

MAX_GENERATED_LENGTH = 65536
_KEY = re.compile(r"[-._a-zA-Z0-9]{1,253}")
_RACES = 8


@dataclass(frozen=True)
class _Update:
    """The live Secret, and the patch that it needs. `patch` is empty when nothing differs."""

    live: Object | None
    patch: Object
    findings: tuple[Finding, ...]


def plan_secret(
    kube: Kube, spec: SecretSpec, hide: Hide = lambda secret: None, *, alone: bool = True, coming: Collection[Ref] = ()
) -> Plan:
    """The plan for one Secret. `hide` is told every value.

    A missing Secret to copy from is a blocker if `alone`, and otherwise a warning, as an earlier plan may bring it.
    Those in `coming` are known to come.
    """
    for value in spec.data.values():
        hide(value)
    if faults := tuple(_check_keys(spec)):
        return Plan(findings=faults)
    update = _needed_update(kube, spec, hide, alone, coming)
    if not update.patch:
        return Plan(findings=update.findings)
    findings = update.findings or (() if kube.read_only else _dry_run(kube, spec, update))
    keys = ", ".join(sorted(update.patch.get("data", ())))
    after = merge(update.live or _ref(spec).blank(), update.patch)
    change = change_between(_ref(spec), update.live, after, f"sets {keys}" if keys else "")
    return Plan((change,), findings, (checked(kube, partial(_converge, kube, spec, hide), {_ref(spec): update.live}),))


def _ref(spec: SecretSpec) -> Ref:
    return Ref("v1", "Secret", spec.name, spec.namespace)


def _check_keys(spec: SecretSpec) -> Iterator[Finding]:
    def fault(key: str, reason: str, fix: str) -> Finding:
        return blocker(Id.INVALID_SECRET_KEY, f"{_ref(spec)}, key {key}", reason, fix)

    for key, count in Counter([*spec.data, *spec.generate, *spec.copy]).items():
        if count > 1:
            yield fault(key, "The key has more than one source.", "Give it, generate it or copy it.")
        if not _KEY.fullmatch(key):
            yield fault(key, "Kubernetes does not allow this name.", "Use letters, digits, '-', '_' and '.'.")
    for key, recipe in spec.generate.items():
        if not 1 <= recipe.length <= MAX_GENERATED_LENGTH or len(set(recipe.alphabet)) < 2:
            fix = f"Give a length from 1 to {MAX_GENERATED_LENGTH}, and an alphabet of two characters or more."
            yield fault(key, "No random value can be made this way.", fix)


def _needed_update(kube: Kube, spec: SecretSpec, hide: Hide, alone: bool, coming: Collection[Ref] = ()) -> _Update:
    sources = {key: Ref("v1", "Secret", at.name, at.namespace or spec.namespace) for key, at in spec.copy.items()}
    found = kube.get_all([_ref(spec), *sources.values()])
    live = found[_ref(spec)]
    present = dig(live, "data", default={})
    values = dict(spec.data)
    findings = []
    for key, recipe in spec.generate.items():
        made = (secrets.choice(recipe.alphabet) for _ in range(recipe.length))
        values[key] = base64.b64decode(present[key] or "") if key in present else "".join(made).encode()
    for key, source in sources.items():
        encoded = dig(found[source], "data", spec.copy[key].key)
        # Until its source exists, the key counts as one that will change.
        values[key] = secrets.token_bytes() if encoded is None else base64.b64decode(encoded)
        if encoded is None and source not in coming:
            reason = f"It has no key {spec.copy[key].key}." if found[source] else "It does not exist."
            fix = f"Create it first: {_ref(spec)} takes its key {key} from there."
            findings.append((blocker if alone else warning)(Id.SECRET_SOURCE_MISSING, str(source), reason, fix))
    for value in values.values():
        hide(value)
    data = {key: base64.b64encode(value).decode() for key, value in values.items()}
    wanted = {
        "metadata": {"labels": dict(spec.labels), "annotations": dict(spec.annotations)},
        "data": {key: value for key, value in data.items() if present.get(key) != value},
        "immutable": spec.immutable or None,
        "type": None if live else spec.type,
    }
    patch = pruned(wanted)
    findings += _unchangeable(spec, live, patch) if live else ()
    return _Update(live, {} if live and covers(live, patch) else patch, tuple(findings))


def _unchangeable(spec: SecretSpec, live: Object, patch: Object) -> Iterator[Finding]:
    fix = "Use a Secret of another name, or delete this one once nothing needs its keys."
    if live.get("immutable") and patch.get("data"):
        reason = f"The Secret is immutable, so {', '.join(sorted(patch['data']))} cannot be set."
        yield blocker(Id.SECRET_IMMUTABLE, str(_ref(spec)), reason, fix)
    # Opaque is the default, so it asks for no type in particular.
    if spec.type not in ("Opaque", live["type"]):
        yield blocker(Id.SECRET_TYPE, str(_ref(spec)), f"Its type is {live['type']}, which cannot change.", fix)


def _write(kube: Kube, spec: SecretSpec, update: _Update, dry_run: bool = False) -> None:
    """Writes the Secret. It fails if another run got there since we read, so a generated key is never overwritten."""
    if update.live:
        seen = {"metadata": {"resourceVersion": update.live["metadata"]["resourceVersion"]}}
        kube.patch(_ref(spec), merge(update.patch, seen), dry_run)
    else:
        kube.create(merge(_ref(spec).blank(), update.patch), dry_run)


def _dry_run(kube: Kube, spec: SecretSpec, update: _Update) -> tuple[Finding, ...]:
    try:
        _write(kube, spec, update, dry_run=True)
    except (NotFound, Conflict):  # An earlier step may bring the namespace, and the real write settles a race.
        pass
    except ApiError as error:
        return error.findings
    return ()


def _converge(kube: Kube, spec: SecretSpec, hide: Hide) -> None:
    def attempt() -> None:
        update = _needed_update(kube, spec, hide, alone=True)
        if blockers(update.findings):
            raise Failure(*update.findings)
        if update.patch:
            _write(kube, spec, update)

    retry(attempt, Conflict, at_once(_RACES), kube.clock)
