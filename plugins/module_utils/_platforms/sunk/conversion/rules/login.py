"""Converts the login settings: 8.x has login pods for each user and each group."""

import re
from typing import Any

from ....._core.findings import Id
from ..editor import ValuesEditor
from ..paths import Path, Values, is_empty, lookup, matches, split
from .rows import move

_METADATA = "login.service.metadata"
_SERVICE = "login.common.service"
_SELECTED = "slurm-login.directoryCache.selectGroups"
_FIELDS = ("annotations", "labels")
_SHARED_SERVICE = re.compile(r"(.*login-)?\d+|(.*-)?login")


def convert_groups(editor: ValuesEditor) -> None:
    shared = editor.was_on("login.enabled", default=True)
    personal = editor.was_on("slurm-login.enabled", default=False)
    # Both kinds are written out, because the vendor's documents disagree on their defaults.
    kinds = {"userPods": True, "groupPods": True}
    if editor.options.keep_behaviour:
        kinds = {"userPods": personal, "groupPods": shared or not personal}
    if names := editor.options.login_groups:
        editor.add("login.groups", [{"name": name, **kinds} for name in names], "The login groups that you named.")
    elif personal and not editor.get("login.groups") and editor.get(_SELECTED):
        editor.move(_SELECTED, "login.groups", value=[{"name": str(name), **kinds} for name in editor.get(_SELECTED)])
    if editor.get("login.groups"):
        _report_pods(editor)
    elif shared or personal:
        fix = "Name the groups whose members log in: set slipway_values_login_groups, or the option login_groups."
        editor.warn(Id.NO_LOGIN_PODS, "login.groups", "login.groups is empty, so SUNK 8.x would run no login pod.", fix)


def has_user_pods(editor: ValuesEditor) -> bool:
    groups = editor.get("login.groups", ())
    return editor.old("slurm-login.enabled") or any(lookup(group, "userPods") is True for group in groups)


def _report_pods(editor: ValuesEditor) -> None:
    release = editor.options.release
    editor.warn(
        Id.LOGIN_RENAMED,
        "login.groups",
        f"The StatefulSet and Services {release}-login and {release}-login-N go away. Each group, and each user with"
        " a pod, gets a StatefulSet and a Service of its own: a load balancer, unless you set another type.",
        "Repoint DNS names and SSH configurations at the new Services, and check your quota of addresses.",
    )
    if not editor.get("nsscache.enabled", True):
        reason = "SUNK 8.x finds the members of login.groups through nsscache, which is off."
        fix = "Turn nsscache on, or expect no per-user pod and no directory user on the login pods."
        editor.warn(Id.LOGIN_NEEDS_NSSCACHE, "nsscache.enabled", reason, fix)


def inherit_compute_volumes(editor: ValuesEditor) -> None:
    """Copies compute's volumes to login pods, where 7.x mounted them too. The release note does not say so."""
    for field in ("volumes", "volumeMounts"):
        if not editor.old(f"compute.{field}"):
            continue
        if editor.options.keep_behaviour:
            editor.copy(f"compute.{field}", f"login.common.pod.{field}")
        else:
            fix = f"Copy those that users need to login.common.pod.{field}."
            editor.warn(Id.LOGIN_VOLUMES, f"compute.{field}", "Login pods got these in 7.x, and do not in 8.x.", fix)


def convert_service_metadata(editor: ValuesEditor) -> None:
    metadata = editor.get(_METADATA)
    if isinstance(metadata, list):
        _convert_listed(editor, metadata)
    elif isinstance(metadata, dict):
        # The narrower setting prevails, so it goes first.
        for scope in ("common", "global"):
            for field in _FIELDS:
                move(f"{_METADATA}.{scope}.{field}", f"{_SERVICE}.{field}").apply(editor)
        for path in matches(editor.tree, f"{_METADATA}.*"):
            if path[-1] not in ("common", "global") and _is_individual(path[-1], editor.get(path)):
                editor.move(path, (*split(_SERVICE), "individual", path[-1]))
            else:
                _drop(editor, path)
    _drop(editor, split(_METADATA))
    for field in _FIELDS:
        if re.search("%[sh]", str(editor.get(f"{_SERVICE}.{field}"))):
            reason = "SUNK 8.x replaces %s here with the user's or group's name, and %h with a hash of it."
            editor.note(Id.LOGIN_SUBSTITUTION, f"{_SERVICE}.{field}", reason, "Check that this is what you want.")


def _convert_listed(editor: ValuesEditor, entries: list[Any]) -> None:
    individual: Values = {}
    for entry in entries:
        name = lookup(entry, "name")
        if isinstance(name, str) and _is_individual(name, rest := {k: v for k, v in entry.items() if k != "name"}):
            individual[name] = rest
    if individual:
        editor.move(_METADATA, f"{_SERVICE}.individual", value=individual)
        if len(individual) < len(entries):
            _warn_lost(editor, split(_METADATA))


def _is_individual(name: str, entry: Any) -> bool:
    return not _SHARED_SERVICE.fullmatch(name) and isinstance(entry, dict) and bool(entry) and set(entry) <= {*_FIELDS}


def _drop(editor: ValuesEditor, path: Path) -> None:
    if not is_empty(editor.get(path)):
        _warn_lost(editor, path)
    editor.remove(path, "Services belong to users and groups now.")


def _warn_lost(editor: ValuesEditor, path: Path) -> None:
    editor.warn(
        Id.LOGIN_SERVICE_GONE,
        path,
        "Metadata that is not for a named user or group was removed: the shared Services have no counterpart in 8.x.",
        f"Put annotations and labels under {_SERVICE}.individual.NAME, for the group or user that takes over.",
    )
