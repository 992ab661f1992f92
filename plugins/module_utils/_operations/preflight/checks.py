"""All the checks, and which of them a run needs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..._model.findings import Finding, blocker
from ..._model.plan import Change
from ..._model.version import Version
from ..._platforms.interface import Stage
from ..cluster.describe import missing_secret
from ..cluster.survey import Survey
from . import admission, capacity, permissions, storage


def preflight(
    survey: Survey,
    changes: Sequence[Change],
    thorough: bool,
    *needs: permissions.Needs,
    stages: Sequence[Stage] | None = None,
) -> list[Finding]:
    """Unless `thorough`, nodes are checked only for groups that change: one that is down should stop no other work.

    `needs` are the permissions that the run needs besides, and `stages` those that it applies, if not all.
    """
    stages = survey.desired.stages if stages is None else stages
    needs += (permissions.DATABASE_PROBE,) if survey.desired.database_probe else ()
    changing = {change.ref for change in changes}
    groups = [group for group in survey.desired.workers if thorough or not survey.installed or group.ref in changing]
    return [
        *_kubernetes_version(survey),
        *_named_secrets(survey),
        *storage.check(survey),
        *(permissions.check_stages(survey, stages, changes, *needs) if changes or thorough else ()),
        *(capacity.check(survey, groups) if groups else ()),
        *(admission.check(survey) if groups else ()),
    ]


def _kubernetes_version(survey: Survey) -> Iterator[Finding]:
    running, floor = Version.find(survey.tools.kube.version()), survey.desired.needs.kubernetes
    if running and running < floor:
        reason = f"Kubernetes is {running}, and this release needs {floor.major}.{floor.minor} or later."
        yield blocker("kubernetes-too-old", "slipway_version", reason, "Upgrade Kubernetes first.")


def _named_secrets(survey: Survey) -> Iterator[Finding]:
    return (missing_secret(path, ref) for path, ref in survey.desired.needs.secrets if survey.live.peek_one(ref) == [])
