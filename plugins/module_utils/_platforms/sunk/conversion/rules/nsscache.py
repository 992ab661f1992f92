"""Converts nsscache's settings to strings that it reads to the same effect."""

import re

from ....._core.findings import Id
from ..editor import ValuesEditor
from ..paths import Path, dotted, matches, split
from .forms import text
from .rows import Unconvertible

CONFIG = "nsscache.nsscacheConfig"

# nsscache turns numbers into numbers and leaves every other word as it is, so it takes "false" for true.
_FLAGS = re.compile(r"ldap_(rfc2307bis(_alt)?|ad|use_rid|use_sasl|nested_groups|home_dir)|scim_verify_ssl")
_GROUPS = re.compile(r"(?:^|&)groups=([^&]+)")


def convert_nsscache(editor: ValuesEditor) -> None:
    for path in matches(editor.tree, f"{CONFIG}.*.*"):
        _stringify(editor, path)
    if editor.get("nsscache.enabled", True):
        _move_groups(editor)
        _move_shell(editor)
        _move_home(editor)
        editor.note(
            Id.NSSCACHE_DEPLOYMENT,
            "nsscache",
            "A Deployment replaces the CronJob. It requests 500m and 200Mi, and reads its Secret only when it starts.",
            "Restart it whenever the token or password changes.",
        )


def _stringify(editor: ValuesEditor, path: Path) -> None:
    value = editor.get(path)
    if value is None:
        editor.remove(path, "Null is no string, so the operator's default applies.")
        return
    try:
        editor.rewrite(path, text(value, yes="1", no="0"))
    except Unconvertible as error:
        editor.refuse(error.id, path, error.reason, error.fix)
    if _FLAGS.fullmatch(path[-1]) and isinstance(value, str) and value.lower() in ("false", "no", "off"):
        editor.warn(
            Id.NSSCACHE_WORD_IS_TRUE,
            path,
            "nsscache takes any word here, this one included, for true. It did so on 7.x too, so the word was kept.",
            'Write "0" if you mean false.',
        )
    if isinstance(value, str) and re.search(r"%(?!\()", value.replace("%%", "")):
        editor.warn(Id.NSSCACHE_PERCENT, path, "nsscache cannot read a lone % in its configuration.", "Write it as %%.")


def _find(editor: ValuesEditor, ldap: str, scim: str) -> Path | None:
    """Where the passwd map takes an option from, given its name for each source."""
    sections = [(*split(CONFIG), section) for section in ("passwd", "default")]
    source = next(filter(None, (editor.get((*section, "source")) for section in sections)), "scim")
    name = ldap if source == "ldap" else scim
    return next(((*section, name) for section in sections if editor.get((*section, name))), None)


def _move_groups(editor: ValuesEditor) -> None:
    path = _find(editor, "", "scim_users_parameters")
    if path and (listed := _GROUPS.search(editor.get(path))):
        groups = [name.strip() for name in listed[1].split(",") if name.strip()]
        if editor.get("nsscache.groups", groups) != groups:
            editor.warn(
                Id.SETTINGS_DISAGREE,
                "nsscache.groups",
                f"nsscache.groups overrides the other groups in {dotted(path)}, and provisioning deletes the Slurm"
                " users outside it.",
                "List every group that needs access in nsscache.groups.",
            )
        editor.add("nsscache.groups", groups, f"From {dotted(path)}, which this key overrides in 8.x.")


def _move_shell(editor: ValuesEditor) -> None:
    path = _find(editor, "ldap_default_shell", "scim_default_shell")
    if path and editor.get(path) != "/bin/bash":
        editor.add("nsscache.defaultShell", editor.get(path), f"From {dotted(path)}.")


def _move_home(editor: ValuesEditor) -> None:
    if path := _find(editor, "ldap_override_home_dir", "scim_override_home_directory"):
        editor.add("nsscache.overrideHomeDirectory", editor.get(path), f"From {dotted(path)}.")
    elif not editor.get("nsscache.overrideHomeDirectory"):
        reason = "Home paths may change: SUNK 8.x puts every home in /mnt/home/USER, whatever the directory says."
        fix = "If homes are elsewhere, set this key, such as to /home/%%u. The % must be doubled."
        editor.warn(Id.HOME_PATHS, "nsscache.overrideHomeDirectory", reason, fix)
