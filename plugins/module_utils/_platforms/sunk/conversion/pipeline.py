"""The order in which the rules run, for 7.x values and for those that are 8.x already."""

from collections.abc import Callable, Iterable
from functools import partial

from ...._core.findings import Id
from .editor import ValuesEditor
from .paths import Path, matches
from .rules import control_plane, database, defaults, images, known, login, nsscache, partitions, s6, slurm_conf, sssd
from .rules.rows import CustomKeys, Row
from .rules.tables import DEAD, NOW_LISTS, REMOVED, RENAMED, SLURM_CHART, SUNK_CHART


def _apply(rows: Iterable[Row], editor: ValuesEditor) -> None:
    for row in rows:
        if not isinstance(row, CustomKeys):
            row.apply(editor)


def _is_global(row: Row) -> bool:
    return row.keys[0].startswith("global.")


# Where two keys become one, the earlier prevails, so a component's own setting comes before the global one.
# Removals come after everything that keeps a part of what they remove.
_SLURM_STEPS: tuple[Callable[[ValuesEditor], None], ...] = (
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
    partial(_apply, [row for row in RENAMED if not _is_global(row)]),
    login.inherit_compute_volumes,
    partial(_apply, [row for row in RENAMED if _is_global(row)]),
    control_plane.convert_placement,
    control_plane.apply_to_control_plane,
    partitions.convert_partitions,
    s6.convert_s6,
    partial(_apply, (*REMOVED, *DEAD)),
    slurm_conf.wrap_scalars,
    slurm_conf.convert_slurm_conf,
    defaults.share_pull_secrets,
    defaults.pin_defaults,
    defaults.report_changes,
    defaults.note_new_releases,
    images.check_tags,
    lambda editor: known.report_unknown(editor, known.SLURM_KEYS),
)


def convert_slurm_chart(editor: ValuesEditor) -> None:
    for step in _SLURM_STEPS:
        step(editor)


def convert_sunk_chart(editor: ValuesEditor) -> None:
    _apply(SUNK_CHART, editor)
    known.report_unknown(editor, known.SUNK_KEYS)


def old_keys(editor: ValuesEditor, rows: Iterable[Row]) -> dict[Path, str]:
    """The 7.x keys in the values, each with what to do about it."""
    return {path: row.advice for row in rows for key in row.keys for path in matches(editor.tree, key)}


def check_slurm_chart(editor: ValuesEditor) -> None:
    """Reports what is left of 7.x in 8.x values, and changes nothing."""
    database.check_database(editor)
    leftovers = old_keys(editor, SLURM_CHART)
    leftovers |= dict.fromkeys(images.cuda_definitions(editor), "Use compute.cudaVersion for the CUDA version.")
    _report_leftovers(editor, leftovers)
    for key in NOW_LISTS if editor.options.minor == 0 else ():
        if isinstance(editor.get(key), str):
            editor.leftover(key, "SUNK 8.0 needs a list here.", "Put the name in a list.")
    if isinstance(editor.get("compute.s6"), dict) and editor.get("compute.s6"):
        editor.leftover("compute.s6", "The 8.0 release note asks for a list.", "List named services.")
    for path in matches(editor.tree, f"{nsscache.CONFIG}.*.*"):
        if not isinstance(editor.get(path, ""), str):
            editor.leftover(path, "SUNK 8.x needs a string here.", 'Quote it; false is "0", true is "1".')
    for path in matches(editor.tree, "partitions.*"):
        if not isinstance(editor.get(path, {}), dict):
            editor.leftover(path, "SUNK 8.x needs an object here.", "Put the settings in a map, config.")
    if not editor.get(database.BACKEND):
        editor.warn(Id.BACKEND_UNSET, database.BACKEND, "Left empty, it may mean cwdb.", "Set moco, cwdb or external.")
    images.check_tags(editor)
    known.report_unknown(editor, known.SLURM_KEYS, leftovers)


def check_sunk_chart(editor: ValuesEditor) -> None:
    leftovers = old_keys(editor, SUNK_CHART)
    _report_leftovers(editor, leftovers)
    known.report_unknown(editor, known.SUNK_KEYS, leftovers)


def _report_leftovers(editor: ValuesEditor, leftovers: dict[Path, str]) -> None:
    for path, advice in leftovers.items():
        fix = f"Delete it. {advice} If the values are really 7.x, set slipway_values_major (the option major) to 7."
        editor.leftover(path, "These are 8.x values, and 8.x does not read this 7.x key.", fix, Id.LEFTOVER_KEY)
