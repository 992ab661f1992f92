"""The fingerprint by which a run knows the plan that was approved.

It is `1`, the format, then a digest of the description and one of each change, joined by dots. A plan that was
made with no dry run cannot know each field that will change, so its digests leave the fields out.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from .._config.description.cluster import RUN_SETTINGS, Description
from .._config.description.reading import settings
from .._config.schema.containers import section_of
from .._core.findings import Finding, Id, blocker
from .._core.plan import Change
from .._core.tree import digest
from .._kubernetes.comparison import changed_fields

FORMAT = "1"


def _of_description(description: Description) -> str:
    """A description's digest, which is the same before and after its Secrets have been read into it."""
    return digest(
        [
            (each.path, each.setting.type.dump(each.value))
            for each in settings(description)
            if not section_of(each.setting.type) and each.key.partition(".")[0] not in RUN_SETTINGS
            if not getattr(each.owner, f"{each.key.rpartition('.')[2]}_secret", None)
        ]
    )


def _of_change(change: Change, dry_run: bool) -> str:
    """A change's digest. It has the fields and not their values, which a chart may make anew on each render."""
    fields = changed_fields(change) if dry_run else None
    return digest([str(change.ref), change.action.value, change.impact.value, fields])


def fingerprint(description: Description, changes: Sequence[Change], dry_run: bool = True) -> str:
    return ".".join([FORMAT, _of_description(description), *sorted({_of_change(each, dry_run) for each in changes})])


def unapproved(description: Description, changes: Sequence[Change]) -> list[Finding]:
    """A blocker for changes beyond the approved plan. Fewer are fine: another run may have made some."""
    if not description.approved_plan:
        return []
    approved = description.approved_plan.split(".")
    if approved[:2] != [FORMAT, _of_description(description)]:
        reason = "The approved plan is for another description, or does not have this cluster."
    elif more := [str(change.ref) for change in changes if not _is_among(change, approved)]:
        reason = f"The cluster has changed since the plan, which does not have these changes: {', '.join(more)}."
    else:
        return []
    return [blocker(Id.PLAN_DIFFERS, "slipway_approved_plan", reason, "Run the plan playbook again, and approve that.")]


def _is_among(change: Change, digests: Sequence[str]) -> bool:
    return any(_of_change(change, dry_run) in digests for dry_run in (True, False))


def approved_fingerprint(plans: Mapping[str, Any], host: str) -> str:
    """A host's fingerprint in `slipway_plans` or a `plan.json`, or else one that matches no plan."""
    clusters = plans.get("clusters")
    by_host = {each["name"]: each.get("fingerprint") for each in clusters} if isinstance(clusters, list) else plans
    return str(by_host.get(host) or "none")
