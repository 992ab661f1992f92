"""gres.conf, and what keeps a group without GPUs from offering those of its host.

From Slurm 26.05, a dynamic node whose line names no GPU registers with every GPU that slurmd detects. The operator's
workers are dynamic and privileged, so they detect GPUs that Kubernetes has not granted them.
"""

import re

from ..._config.description.cluster import Description
from ..._config.description.compute import NodeGroup
from ..._core.tree import dig, merge
from ..._kubernetes.pod_spec import may_have_gpus
from ..base.read_back import entries

DETECTORS = {"nvidia.com": "nvidia", "amd.com": "rsmi", "gpu.intel.com": "oneapi"}
# Slurm's longest range. One that followed the count would restart slurmctld whenever a group is scaled.
_ANY_ORDINAL = "[0-65535]"
_GPU_GRES = re.compile(r"\bgres\W+\S*gpu", re.IGNORECASE)


def vendors(description: Description) -> list[str]:
    return sorted({group.gpu_resource.partition("/")[0] for group in description.workers if group.gpus})


def present(description: Description) -> bool:
    """Whether any worker may have GPUs, by the settings or by the overrides."""
    return bool(vendors(description)) or any(_given_gpus(description, key) for key in _names(description))


def gres_conf(description: Description) -> str | None:
    detector = next((DETECTORS.get(vendor) for vendor in vendors(description)), None)
    if description.adopted.is_format_1:
        return detector and f"AutoDetect={detector}\n"
    if not present(description):
        return "AutoDetect=off\n"
    if not vendors(description) and description.operator_version < (1, 2):
        detector = "nvidia"  # What that operator writes where it is given no file.
    lines = [f"AutoDetect={detector}\n"] if detector else []
    lines += [f"NodeName={key}-{_ANY_ORDINAL} AutoDetect=off\n" for key in _without_gpus(description)]
    return "".join(lines) or None


def gres(description: Description, group: NodeGroup) -> str | None:
    """The node's Gres. A count of 0 turns detection off where our gres.conf cannot, at the cost of a roll."""
    if group.gpus:
        return ":".join(filter(None, ("gpu", group.gpu_type, str(group.gpus))))
    entry = _overrides(description, group.name)
    renamed = present(description) and (dig(entry, "podSpec", "hostNetwork") or entry.get("ordinalPadding"))
    unreached = renamed or "gres.conf" in entries(description.overrides.get("configFiles"))
    needed = unreached and not description.adopted.is_format_1 and not _given_gpus(description, group.name)
    return "gpu:0" if needed and not entry.get("extraConf") else None


def _names(description: Description) -> set[str]:
    added = (key for key, entry in entries(description.overrides.get("nodesets")).items() if dig(entry, "enabled"))
    return {*(group.name for group in description.workers), *added}


def _without_gpus(description: Description) -> list[str]:
    others = _names(description) - {group.name for group in description.workers if group.gpus}
    return sorted(key for key in others if not _given_gpus(description, key))


def _overrides(description: Description, key: str) -> dict[str, object]:
    given = description.overrides
    return merge(entries(given.get("nodesetDefaults")), entries(dig(given, "nodesets", key)))


def _given_gpus(description: Description, key: str) -> bool:
    entry = _overrides(description, key)
    gres = _GPU_GRES.search(str((entry.get("extraConf"), entry.get("extraConfMap"))))
    return bool(gres) or may_have_gpus(dig(entry, "slurmd", "resources"))
