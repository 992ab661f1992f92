"""Plans one Secret: given keys are set, generated keys are made once, and all others are left alone."""

from __future__ import annotations

import base64
import re
import secrets
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from .._clients.kube.api import ApiError, Conflict, Kube, NotFound
from .._core.findings import Failure, Finding, Id, blocker, blockers, warning
from .._core.objects import Object, Ref
from .._core.plan import Plan
from .._core.tree import dig, merge, pruned
from .._kubernetes.comparison import change_between, covers
from .._kubernetes.secret import SecretSpec

Hide = Callable[[str | bytes], object]

MAX_GENERATED_LENGTH = 65536
_KEY = re.compile(r"[-._a-zA-Z0-9]{1,253}")
_RACES = 8


@dataclass(frozen=True)
class _Draft:
    """`patch` is what differs, and empty when nothing does."""

    live: Object | None
    patch: Object
    findings: tuple[Finding, ...]


def plan_secret(kube: Kube, spec: SecretSpec, hide: Hide = lambda secret: None, *, alone: bool = True) -> Plan:
    """`hide` is told every value. Unless `alone`, a Secret to copy from may yet come from an earlier plan."""
    for value in spec.data.values():
        hide(value)
    if faults := tuple(_faults(spec)):
        return Plan(findings=faults)
    draft = _draft(kube, spec, hide, alone)
    if not draft.patch:
        return Plan(findings=draft.findings)
    findings = draft.findings or (() if kube.read_only else _rehearse(kube, spec, draft))
    keys = ", ".join(sorted(draft.patch.get("data", ())))
    after = merge(draft.live or _ref(spec).blank(), draft.patch)
    change = change_between(_ref(spec), draft.live, after, f"sets {keys}" if keys else "")
    return Plan((change,), findings, (partial(_converge, kube, spec, hide),))


def _ref(spec: SecretSpec) -> Ref:
    return Ref("v1", "Secret", spec.name, spec.namespace)


def _faults(spec: SecretSpec) -> Iterator[Finding]:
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


def _draft(kube: Kube, spec: SecretSpec, hide: Hide, alone: bool) -> _Draft:
    sources = {key: Ref("v1", "Secret", at.name, at.namespace or spec.namespace) for key, at in spec.copy.items()}
    found = kube.get_all([_ref(spec), *sources.values()])
    live = found[_ref(spec)]
    present = dig(live, "data", default={})
    values = dict(spec.data)
    findings = []
    for key, recipe in spec.generate.items():
        made = "" if key in present else "".join(secrets.choice(recipe.alphabet) for _ in range(recipe.length))
        values[key] = base64.b64decode(present[key] or "") if key in present else made.encode()
    for key, source in sources.items():
        encoded = dig(found[source], "data", spec.copy[key].key)
        # Until its source exists, the key counts as one that will change.
        values[key] = secrets.token_bytes() if encoded is None else base64.b64decode(encoded)
        if encoded is None:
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
    return _Draft(live, {} if live and covers(live, patch) else patch, tuple(findings))


def _unchangeable(spec: SecretSpec, live: Object, patch: Object) -> Iterator[Finding]:
    fix = "Use a Secret of another name, or delete this one once nothing needs its keys."
    if live.get("immutable") and patch.get("data"):
        reason = f"The Secret is immutable, so {', '.join(sorted(patch['data']))} cannot be set."
        yield blocker(Id.SECRET_IMMUTABLE, str(_ref(spec)), reason, fix)
    # Opaque is the default, so it asks for no type in particular.
    if spec.type not in ("Opaque", live["type"]):
        yield blocker(Id.SECRET_TYPE, str(_ref(spec)), f"Its type is {live['type']}, which cannot change.", fix)


def _write(kube: Kube, spec: SecretSpec, draft: _Draft, dry_run: bool = False) -> None:
    """Both writes fail if another run got there since we read, so a generated key is never overwritten."""
    if draft.live:
        seen = {"metadata": {"resourceVersion": draft.live["metadata"]["resourceVersion"]}}
        kube.patch(_ref(spec), merge(draft.patch, seen), dry_run)
    else:
        kube.create(merge(_ref(spec).blank(), draft.patch), dry_run)


def _rehearse(kube: Kube, spec: SecretSpec, draft: _Draft) -> tuple[Finding, ...]:
    try:
        _write(kube, spec, draft, dry_run=True)
    except (NotFound, Conflict):  # An earlier step may bring the namespace, and the real write settles a race.
        pass
    except ApiError as error:
        return error.findings
    return ()


def _converge(kube: Kube, spec: SecretSpec, hide: Hide) -> None:
    for races_left in reversed(range(_RACES)):
        draft = _draft(kube, spec, hide, alone=True)
        if blockers(draft.findings):
            raise Failure(*draft.findings)
        try:
            if draft.patch:
                _write(kube, spec, draft)
        except Conflict:
            if not races_left:
                raise
        else:
            return
