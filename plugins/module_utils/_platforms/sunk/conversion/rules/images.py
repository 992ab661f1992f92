"""Converts images, CUDA definitions and the move from Slurm 25.05 to 25.11."""

import re
from collections.abc import Mapping
from typing import Any

from ....._core.findings import Id
from ..editor import ValuesEditor
from ..paths import Path, dotted, each, lookup, matches
from .tables import IMAGE_NAMES

PROTOCOL = "slurmCluster.spec.protocolVersion"

_REGISTRY = "ghcr.io/coreweave/slurm-containers"
_SLURM_IMAGE = re.compile(r"controller(-extras)?|slurmd-[\w.-]+")
_SLURM_TAG = re.compile(r"v?(2\d\.(?:02|05|08|11))\.\d")
_CUDA = re.compile(r"cu(1\d)(\d)")
_TAGS = (
    *each("controller accounting rest nsscache cleanupCompleting login.common.pod compute.nodes.*", "image.tag"),
    "slurmCluster.spec.slurmImage.tag",
)


def convert_image_names(editor: ValuesEditor) -> None:
    """Converts image names. In 7.x a repository overrode the registry and the name."""
    for path in [path for pattern in IMAGE_NAMES for path in matches(editor.tree, pattern)]:
        name, repository = editor.get(path), (*path[:-1], "repository")
        if not name or editor.get(repository):
            editor.remove(path, "image.repository names the image.")
        elif _SLURM_IMAGE.fullmatch(str(name)) and path[0] != "munge":
            editor.remove(repository, "Empty.")
            target = ("login", "common", "pod", "image", "repository") if path[0] == "login" else repository
            editor.move(path, target, value=f"{_REGISTRY}/{name}")
        else:
            editor.remove(path, "Set image.repository and image.tag.")
            reason = "SUNK 8.x has no image.name, and this is not a public Slurm image, so the default image will run."
            editor.warn(Id.REMOVED_KEY, path, reason, "Set image.repository to the image's full name.")


def convert_protocol(editor: ValuesEditor) -> None:
    for key in each("syncer scheduler", "config.slurm.protocolVersion"):
        # Helm reads an unquoted 25_05 as the number 2505.
        version = {"2505": "25_05", "2511": "25_11"}.get(str(editor.get(key)).replace("_", ""))
        if version:
            editor.move(key, PROTOCOL, value=version)
        elif editor.get(key):
            reason = "SUNK 8.x speaks only the protocols 25_05 and 25_11, so this setting was removed."
            editor.warn(Id.PROTOCOL_UNSUPPORTED, key, reason, f"Set {PROTOCOL} if the default, 25_11, does not suit.")
        editor.remove(key, f"{PROTOCOL} takes 25_05 or 25_11.")


def check_tags(editor: ValuesEditor) -> None:
    for path in [path for pattern in _TAGS for path in matches(editor.tree, pattern)]:
        if (built := _SLURM_TAG.match(str(editor.get(path)))) and built[1] < "25.11":
            reason = f"The tag pins Slurm {built[1]}, and SUNK 8.x is built for Slurm 25.11. It was kept."
            fix = "Delete the tag to take the release's own image, or name a 25.11 build."
            editor.warn(Id.OLD_SLURM_IMAGE, path, reason, fix)


def cuda_definitions(editor: ValuesEditor) -> list[Path]:
    """The lists of definitions that name a CUDA preset of the 7.x chart."""
    nodes = editor.get("compute.nodes")
    return [
        path
        for path in matches(editor.tree, "compute.nodes.*.definitions")
        if isinstance(names := editor.get(path), list) and any(_is_preset(name, nodes) for name in names)
    ]


def convert_cuda(editor: ValuesEditor) -> None:
    nodes = {name: node for name, node in editor.get("compute.nodes", {}).items() if node}
    wanted: dict[str, str] = {}
    for name, node in nodes.items():
        if node.get("enabled") and (version := _cuda_of(name, nodes)):
            wanted.setdefault(version, f"compute.nodes.{name}.definitions")
    if stated := editor.get("compute.cudaVersion"):
        wanted.setdefault(f"{stated:.1f}" if isinstance(stated, int | float) else str(stated), "compute.cudaVersion")
    for path in cuda_definitions(editor):
        editor.rewrite(path, [name for name in editor.get(path) if not _is_preset(name, nodes)])
    if len(wanted) > 1:
        editor.block(
            Id.SETTINGS_DISAGREE,
            "compute.cudaVersion",
            f"{' and '.join(f'{key} (CUDA {version})' for version, key in wanted.items())} differ, and 8.x has one"
            " CUDA version for the cluster.",
            "Use one CUDA definition throughout, or give the other entries an image.repository of their own.",
        )
    elif wanted:
        _set_cuda(editor, *wanted.popitem())
    elif nodes:
        reason = "No entry selects a CUDA version, so those without an image of their own get CUDA 13.0."
        fix = "Set this key if your drivers or jobs need another version."
        editor.note(Id.DEFAULT_CUDA, "compute.cudaVersion", reason, fix)


def _set_cuda(editor: ValuesEditor, version: str, origin: str) -> None:
    editor.add("compute.cudaVersion", version, f"Replaces the CUDA definition in {dotted(origin)}, for every NodeSet.")
    if version in ("12.2", "12.4"):
        reason = f"Images for CUDA {version} were deprecated in 6.x, and may not exist for 8.x."
        fix = "Check that the image exists, or choose a newer version."
        editor.warn(Id.DEPRECATED_CUDA, "compute.cudaVersion", reason, fix)


def _is_preset(name: Any, nodes: Mapping[str, Any]) -> bool:
    return bool(_CUDA.fullmatch(str(name))) and not nodes.get(name)


def _cuda_of(entry: str, nodes: Mapping[str, Any]) -> str:
    """The CUDA version that chose an entry's image. The last layer to name an image prevails, so go backwards."""
    pending, seen = [entry], set()
    while pending:
        name = str(pending.pop())
        if name in seen:
            continue
        seen.add(name)
        layer = nodes.get(name, {})
        if name != entry and layer.get("enabled"):
            continue  # An enabled entry does not work as a layer.
        if isinstance(repository := lookup(layer, "image.repository"), str) and repository:
            return ""
        if preset := _CUDA.fullmatch(name):
            return f"{preset[1]}.{preset[2]}"
        pending.extend(layer.get("definitions") or ())
    return ""
