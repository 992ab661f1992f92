"""The order in which the rules run, for 7.x values and for those that are 8.x already."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from ...._core.findings import Id
from .draft import Draft
from .paths import Path, matches
from .rules import control_plane, database, defaults, images, known, login, nsscache, partitions, s6, slurm_conf, sssd
from .rules.rows import Move, Remove, Row
from .rules.tables import DEAD, NOW_LISTS, REMOVED, RENAMED, SLURM_CHART, SUNK_CHART


def _rows(rows: Iterable[Row]) -> Callable[[Draft], None]:
    chosen = [row for row in rows if isinstance(row, Move | Remove)]

    def step(draft: Draft) -> None:
        for row in chosen:
            row.apply(draft)

    return step


def _is_global(row: Row) -> bool:
    return row.keys[0].startswith("global.")


# Where two keys become one, the earlier prevails, so a component's own setting comes before the global one.
# Removals come after everything that salvages a part of what they remove.
_SLURM_STEPS: tuple[Callable[[Draft], None], ...] = (
    known.check_types,
    known.drop_empty_sections,
    database.check_database,
    database.convert_database,
    control_plane.check_switches,
    images.convert_image_names,
    images.convert_protocol,
    images.convert_cuda,
    sssd.convert_sssd,
    defaults.keep_switches_off,
    nsscache.convert_nsscache,
    login.convert_groups,
    login.convert_service_metadata,
    _rows(row for row in RENAMED if not _is_global(row)),
    login.inherit_compute_volumes,
    _rows(row for row in RENAMED if _is_global(row)),
    control_plane.convert_placement,
    control_plane.widen,
    partitions.convert_partitions,
    s6.convert_s6,
    _rows((*REMOVED, *DEAD)),
    slurm_conf.wrap_scalars,
    slurm_conf.convert_slurm_conf,
    defaults.share_pull_secrets,
    defaults.pin_defaults,
    defaults.report_changes,
    images.check_tags,
    lambda draft: known.report_unknown(draft, known.SLURM_KEYS),
)


def convert_slurm_chart(draft: Draft) -> None:
    for step in _SLURM_STEPS:
        step(draft)


def convert_sunk_chart(draft: Draft) -> None:
    _rows(SUNK_CHART)(draft)
    known.report_unknown(draft, known.SUNK_KEYS)


def old_keys(draft: Draft, rows: Iterable[Row]) -> dict[Path, str]:
    """The 7.x keys in the values, each with what to do about it."""
    return {path: row.advice for row in rows for key in row.keys for path in matches(draft.tree, key)}


def check_slurm_chart(draft: Draft) -> None:
    """Change nothing, and report what is left of 7.x."""
    database.check_database(draft)
    leftovers = old_keys(draft, SLURM_CHART)
    leftovers |= dict.fromkeys(images.cuda_definitions(draft), "Use compute.cudaVersion for the CUDA version.")
    _report_leftovers(draft, leftovers)
    for key in NOW_LISTS if draft.options.minor == 0 else ():
        if isinstance(draft.get(key), str):
            draft.warn(Id.LEFTOVER_SHAPE, key, "SUNK 8.0 needs a list here.", "Put the name in a list.")
    if isinstance(draft.get("compute.s6"), dict) and draft.get("compute.s6"):
        draft.warn(Id.LEFTOVER_SHAPE, "compute.s6", "The 8.0 release note asks for a list.", "List named services.")
    for path in matches(draft.tree, f"{nsscache.CONFIG}.*.*"):
        if not isinstance(draft.get(path, ""), str):
            draft.warn(Id.LEFTOVER_SHAPE, path, "SUNK 8.x needs a string here.", 'Quote it; false is "0", true is "1".')
    for path in matches(draft.tree, "partitions.*"):
        if not isinstance(draft.get(path, {}), dict):
            draft.warn(Id.LEFTOVER_SHAPE, path, "SUNK 8.x needs an object here.", "Put the settings in a map, config.")
    if not draft.get(database.BACKEND):
        draft.warn(Id.BACKEND_UNSET, database.BACKEND, "Left empty, it may mean cwdb.", "Set moco, cwdb or external.")
    images.check_tags(draft)
    known.report_unknown(draft, known.SLURM_KEYS, leftovers)


def check_sunk_chart(draft: Draft) -> None:
    leftovers = old_keys(draft, SUNK_CHART)
    _report_leftovers(draft, leftovers)
    known.report_unknown(draft, known.SUNK_KEYS, leftovers)


def _report_leftovers(draft: Draft, leftovers: dict[Path, str]) -> None:
    for path, advice in leftovers.items():
        draft.warn(
            Id.LEFTOVER_KEY,
            path,
            "These are 8.x values, and 8.x does not read this 7.x key.",
            f"Delete it. {advice} If the values are really 7.x, set slipway_values_major (the option major) to 7.",
        )
