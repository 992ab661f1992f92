"""Whether the account may make the planned changes and watch them arrive."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from ..._clients.kube import in_parallel
from ..._model.findings import Finding, blocker
from ..._model.plan import Action, Change
from ..cluster.survey import Survey

_VERBS = {Action.CREATE: ("create", "patch"), Action.UPDATE: ("patch",), Action.DELETE: ("delete",)}
# Helm's records are Secrets, the Lease keeps a second run out, and Slurm is asked through exec.
_ALWAYS = (
    ("", "secrets", ("get", "list", "create", "update", "patch")),
    ("coordination.k8s.io", "leases", ("get", "create", "patch", "delete")),
    ("", "pods", ("list", "watch")),
    ("", "pods/exec", ("get", "create")),
)

Access = tuple[str, str, str, str]


def check(survey: Survey, changes: Sequence[Change]) -> Iterator[Finding]:
    namespace = survey.description.namespace
    needed = {(verb, group, resource, namespace) for group, resource, verbs in _ALWAYS for verb in verbs}
    for change in changes:
        needed.update(
            _access(survey, change.ref.api_version, change.ref.kind, change.ref.namespace, _VERBS[change.action])
        )
    for target in (target for stage in survey.desired.stages for target in stage.waits):
        needed.update(_access(survey, target.api_version, target.kind, target.namespace, ("list", "watch")))
    if survey.tools.kube.can("*", "*", "*"):
        return
    asked = sorted(needed)
    lacking: dict[tuple[str, str], list[str]] = defaultdict(list)
    for (verb, group, resource, where), allowed in zip(
        asked, in_parallel(lambda access: survey.tools.kube.can(*access), asked), strict=True
    ):
        if not allowed:
            lacking[f"{resource}.{group}".rstrip("."), where].append(verb)
    for (resource, where), verbs in lacking.items():
        scope = f"in the namespace {where}" if where else "across the cluster"
        reason = f"The account may not {', '.join(verbs)} {resource} {scope}."
        yield blocker("permission-missing", "slipway_kubernetes", reason, "Grant that, or use another account.")


def _access(survey: Survey, api_version: str, kind: str, namespace: str, verbs: Sequence[str]) -> Iterator[Access]:
    if api_version == "helm.sh/v3":  # A revision that changes no object is only a record.
        return
    served = survey.live.serves(api_version, kind) and survey.tools.kube.resource(api_version, kind)
    plural = served.plural if served else f"{kind.lower()}s"
    yield from ((verb, api_version.rpartition("/")[0], plural, namespace) for verb in verbs)
