"""What a SunkCluster takes from a description, and the reference's rules for it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches

from ..._config.description import rules as common
from ..._config.description.cluster import Description
from ..._config.description.reading import outside
from ..._config.description.rules import conflict, missing, unsupported
from ..._core.findings import Finding, Id, blocker, blockers, hazard
from ..._core.tree import dig
from ..._core.version import Version
from ..base import volumes
from ..coreweave import s6, versions
from . import manifest, reading, shapes

OLDEST = Version(8, 0, 0)
_CUDA, _UBUNTU = ("13.0", "13.1"), ("22.04", "24.04")


def supported_settings(description: Description) -> list[str]:
    keys = [
        *("s6", "slurm_conf", "scheduler.enabled", "database.backend", "login.enabled", "login.groups"),
        *("images.slurm_version", "images.cuda_version", "images.ubuntu_version"),
        *("nodes.name", "nodes.count", "nodes.instance_type", "nodes.control_plane"),
        *("storage.home.path", "storage.home.size", "storage.shared.path", "storage.shared.size"),
        *("operator.cert_manager", "operator.device_plugin.enabled"),
        *("identity.scim", "identity.create_homes"),
    ]
    if description.login.enabled:
        for pods in ("login", "login.user_pods", "login.group_pods"):
            keys += [f"{pods}.resources", f"{pods}.service.annotations"]
        keys += ["identity.sudo_groups"]
    return keys


def check(description: Description) -> Iterator[Finding]:
    found = list(_check_merged(description))
    yield from found
    if description.overrides:
        yield from outside(manifest.overridden(description, shapes.CURRENT).check(), blockers(found))


def _check_merged(description: Description) -> Iterator[Finding]:
    own = list(_check(description))
    given = reading.in_snake_case(description.overrides)
    overridden = tuple(
        f"slipway_{setting}" for field, setting in reading.SETTINGS.items() if _touches(given, field.split("."))
    )
    yield from (each for each in own if not each.path.startswith(overridden))
    for field, setting in (("sunkVersion", "slipway_version"), ("slurmVersion", "slipway_images.slurm_version")):
        if field in description.overrides:
            reason = "The versions decide what a run may do, so they cannot be overridden."
            yield conflict(f"slipway_overrides.{field}", reason, f"Use {setting}.")
    for field in ("storage", "login"):
        if not isinstance(dig(given, field, default={}), dict):
            yield blocker(Id.INVALID_VALUE, f"slipway_overrides.{field}", "This is not a map.", "Write it as one.")
    if overridden:
        merged, unreadable = effective(description)
        for finding in (*unreadable, *outside([*common.check(merged), *_check(merged)], unreadable)):
            if finding.path.startswith(overridden):
                path = finding.path if finding in own else f"slipway_overrides.{reading.as_fields(finding.path)}"
                yield replace(finding, path=path)


def _touches(overrides: object, keys: Sequence[str]) -> bool:
    if not keys or not isinstance(overrides, dict):
        return True
    return keys[0] in overrides and _touches(overrides[keys[0]], keys[1:])


def effective(description: Description) -> tuple[Description, list[Finding]]:
    """What the SunkCluster says once the overrides are in. Fields that are not known here are the server's to judge."""
    spec = manifest.spec(description, shapes.CURRENT)
    return reading.described(description.name, description.namespace, spec)


def _check(description: Description) -> Iterator[Finding]:
    images = description.images
    yield from versions.check(description.version, images.slurm_version, OLDEST)
    yield from _listed("slipway_images.cuda_version", images.cuda_version, _CUDA)
    yield from _listed("slipway_images.ubuntu_version", images.ubuntu_version, _UBUNTU)
    yield from _nodes(description)
    yield from _mounts(description)
    yield from s6.check(description.s6)
    if description.database.backend not in (None, "cwdb"):
        reason = "A SunkCluster always keeps its records in a CWDBCluster that the operator makes."
        yield unsupported("slipway_database.backend", reason, "Write cwdb, or use the platform sunk.")
    scim = description.identity.scim
    if scim and not (scim.token or scim.token_secret):
        yield missing("slipway_identity.scim.token", "The directory needs a token.", "Set token or token_secret.")


def _listed(path: str, value: str | None, known: Sequence[str]) -> Iterator[Finding]:
    """A hazard for a value that is not in the list. CoreWeave adds to these, so the server may still take it."""
    if value and value not in known:
        fix = f"Write one of: {', '.join(get_close_matches(value, known, n=4, cutoff=0))}."
        yield hazard(Id.UNLISTED_VALUE, path, f"SunkCluster's reference does not list '{value}'.", fix, subject=value)


def _nodes(description: Description) -> Iterator[Finding]:
    for index, group in enumerate(description.nodes):
        path = f"slipway_nodes[{index}].instance_type"
        if not group.instance_type:
            yield missing(path, "CoreWeave makes a group's nodes, and needs their type.", "Set it, as in h100.")
        yield from _listed(path, group.instance_type, shapes.INSTANCE_TYPES)
    if not any(group.control_plane and group.count for group in description.nodes):
        reason = "No node would host Slurm's control plane, so the cluster would never be ready."
        fix = "Give one group control_plane: true and a count of 1 or more."
        yield blocker(Id.NO_CONTROL_PLANE, "slipway_nodes", reason, fix)


def _mounts(description: Description) -> Iterator[Finding]:
    taken = {volumes.home_root(description, manifest.HOME["path"])}
    for index, mount in enumerate(description.storage.shared):
        if (path := mount.path.rstrip("/")) in taken:
            reason = f"Another volume is mounted at {path}."
            yield blocker(Id.DUPLICATE, f"slipway_storage.shared[{index}].path", reason, "Give each its own path.")
        taken.add(path)
