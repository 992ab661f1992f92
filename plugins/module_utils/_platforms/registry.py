"""The platforms by name, and the check of a description against its own."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from difflib import get_close_matches

from .._config.description import account_rules, rules
from .._config.description.account_conf import with_accounts
from .._config.description.cluster import RUN_SETTINGS, Description
from .._config.description.reading import outside, settings
from .._config.schema.containers import section_of
from .._core.findings import Finding, Id, blocker, blockers
from .._slurm.conf.check import by_setting
from .._slurm.conf.syntax import Configuration
from .base import gpu_defaults
from .base.platform import Capability, Platform, unsupported
from .slinky import plugin_fields
from .slinky.platform import Slinky
from .sunk.platform import Sunk
from .sunkcluster.platform import SunkCluster

PLATFORMS: Mapping[str, Platform] = {"slinky": Slinky(), "sunk": Sunk(), "sunkcluster": SunkCluster()}
# adopt also takes over from the one Argo CD plugin that installs a cluster.
read_plugin_fields, is_plugin_parent = plugin_fields.read, plugin_fields.is_plugin_parent

_UPGRADE = ("upgrade.deadline", "upgrade.requeue", "upgrade.backup", "upgrade.verify")
EVERYWHERE = ("platform", "version", "name", "namespace", "overrides", "adopted", "accounts", *_UPGRADE, *RUN_SETTINGS)


def require_capability(platform: str, capability: Capability) -> None:
    """Raises unless the platform of this name has the capability."""
    if capability not in PLATFORMS[platform].capabilities:
        raise unsupported(platform, capability)


def completed(description: Description) -> Description:
    """The description with its platform's defaults, and the slurm.conf keys that its accounts need."""
    if not (platform := PLATFORMS.get(description.platform)):
        return description
    return replace(
        description,
        namespace=description.namespace or platform.namespace,
        timeout=description.timeout or platform.timeout,
        slurm_conf=with_accounts(description.slurm_conf, description.accounts),
    )


def check(description: Description, unreadable: Collection[Finding] = ()) -> list[Finding]:
    """All that is wrong with a description, starting with the findings from reading it."""
    found = [*rules.check(description), *account_rules.check(description)]
    if platform := PLATFORMS.get(description.platform):
        refused = list(_refused(description, (*EVERYWHERE, *platform.supported_settings(description))))
        found = [*refused, *outside([*found, *platform.check(description)], refused)]
        refused = [each for each in blockers([*unreadable, *found]) if not each.allow_keys]
        final = _checkable(description, refused)
        found += (each for name, each in _slurm_findings(final, refused) if name not in description.adopted.slurm_keys)
        found += gpu_defaults.unconfined(final)
    else:
        nearest = get_close_matches(description.platform.lower(), PLATFORMS, n=1, cutoff=0)[0]
        fix = f"Write one of: {', '.join(PLATFORMS)}. The nearest is '{nearest}'."
        found.append(blocker(Id.INVALID_VALUE, "slipway_platform", f"'{description.platform}' is no platform.", fix))
    return [*unreadable, *outside(found, unreadable)]


def configuration(description: Description) -> Configuration:
    """What Slurm's daemons would read, overrides and the platform's own settings included."""
    platform = PLATFORMS[description.platform]
    return platform.configuration(description, platform.final_values(description))


def refused_slurm_keys(description: Description) -> list[str]:
    """The blockers about Slurm's settings, as `slipway_adopted.slurm_keys` names them."""
    refused = [each for each in blockers(PLATFORMS[description.platform].check(description)) if not each.allow_keys]
    found = _slurm_findings(_checkable(description, refused), refused)
    return sorted({name for name, finding in found if blockers([finding])})


def _checkable(description: Description, refused: Collection[Finding]) -> Configuration:
    """Slurm's settings for the check, or none where misshapen overrides give no values."""
    if any(each.path.startswith(("slipway_overrides", "slipway_adopted", "slipway_version")) for each in refused):
        return Configuration()
    return configuration(description)


def _slurm_findings(final: Configuration, refused: Collection[Finding]) -> list[tuple[str, Finding]]:
    """A key that another rule refuses needs no second finding."""
    found = by_setting(final)
    named = ((f"{each.id}:{setting.key or setting.source[-1]}", each) for setting, each in found)
    return [(name, each) for name, each in dict.fromkeys(named) if outside([each], refused)]


def is_supported(key: str, supported: Collection[str]) -> bool:
    return any(key == each or key.startswith(f"{each}.") for each in supported)


def _refused(description: Description, supported: Collection[str]) -> Iterator[Finding]:
    refused: list[str] = []
    for given in settings(description):
        partly = section_of(given.setting.type) and any(each.startswith(f"{given.key}.") for each in supported)
        if partly or is_supported(given.key, supported) or given.path.startswith(tuple(refused)):
            continue
        refused += [f"{given.path}.", f"{given.path}["]
        yield blocker(
            Id.UNSUPPORTED_SETTING,
            given.path,
            f"The platform {description.platform} does not support this setting in this version and configuration.",
            "Remove it; docs/reference.md lists where each setting applies.",
        )
