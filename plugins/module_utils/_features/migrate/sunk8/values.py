"""What the values that run would become on 8.x, beside those that the description gives."""

from collections.abc import Iterator
from dataclasses import replace

from ...._config.description.cluster import Description
from ...._core.findings import Finding, Id, blockers, hazard
from ...._core.tree import dig, leaves
from ...._core.wording import listed_as
from ...._platforms.base.migration import RebuildSpec
from ...._platforms.sunk.conversion.convert import convert
from ...._platforms.sunk.conversion.options import Options


def check_values(after: Description, spec: RebuildSpec) -> Iterator[Finding]:
    """Findings for live values that the description lacks, and would so lose, and for overrides from 7.x."""
    groups = tuple(group.name for group in after.login.groups)
    # The converter knows the releases up to 8.3.
    options = Options(f"8.{min(after.version.minor, 3)}", after.name, after.namespace, groups, False, "slurm", "7")
    live, plain = (convert(each, options) for each in (spec.old_values, spec.plain_values))
    yield from (replace(each, path=f"live values: {each.path}") for each in blockers(live.findings))
    lost = [
        ".".join(path)
        for path, value in leaves(live.values)
        if value not in (None, {}, [])
        and value != dig(plain.values, *path)
        and dig(spec.new_values, *path) in (None, dig(plain.values, *path))
    ]
    if lost and not live.blocked:
        keys = listed_as(lost, "key")
        reason = f"The release has values that the description does not give. On 8.x they are the {keys}."
        fix = "Put them in slipway_overrides; the migrate_values playbook converts a file of them."
        yield hazard(Id.VALUES_NOT_CARRIED, "slipway_overrides", reason, fix)
    for key, reason in convert(after.overrides, replace(options, major="8")).leftovers if after.overrides else ():
        fix = "Convert the overrides with the migrate_values playbook."
        yield hazard(Id.OVERRIDES_OUTDATED, f"slipway_overrides.{key}", reason, fix)
