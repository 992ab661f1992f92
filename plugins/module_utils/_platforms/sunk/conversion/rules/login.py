"""Login capacity is provisioned per user and per group."""

from __future__ import annotations

import re
from typing import Any

from ....._core.findings import Id
from ..draft import Draft
from ..paths import Path, Values, is_empty, lookup, matches, split
from .rows import move

_METADATA = "login.service.metadata"
_SERVICE = "login.common.service"
_SELECTED = "slurm-login.directoryCache.selectGroups"
_FIELDS = ("annotations", "labels")
_SHARED_SERVICE = re.compile(r"(.*login-)?\d+|(.*-)?login")


def convert_groups(draft: Draft) -> None:
    shared = draft.was_on("login.enabled", default=True)
    personal = draft.was_on("slurm-login.enabled", default=False)
    # Both kinds are written out, because the vendor's documents disagree on their defaults.
    kinds = {"userPods": True, "groupPods": True}
    if draft.options.keep_behaviour:
        kinds = {"userPods": personal, "groupPods": shared or not personal}
    if names := draft.options.login_groups:
        draft.add("login.groups", [{"name": name, **kinds} for name in names], "The login groups that you named.")
    elif personal and not draft.get("login.groups") and draft.get(_SELECTED):
        draft.move(_SELECTED, "login.groups", value=[{"name": str(name), **kinds} for name in draft.get(_SELECTED)])
    if draft.get("login.groups"):
        _report_pods(draft)
    elif shared or personal:
        draft.warn(
            Id.NO_LOGIN_PODS,
            "login.groups",
            "login.groups is empty, so SUNK 8.x would run no login pod.",
            "Name the groups whose members log in: set slipway_values_login_groups, or the option login_groups.",
        )


def has_user_pods(draft: Draft) -> bool:
    return draft.old("slurm-login.enabled") or any(lookup(g, "userPods") is True for g in draft.get("login.groups", ()))


def _report_pods(draft: Draft) -> None:
    release = draft.options.release
    draft.warn(
        Id.LOGIN_RENAMED,
        "login.groups",
        f"The StatefulSet and Services {release}-login and {release}-login-N go away. Each group, and each user with"
        " a pod, gets a StatefulSet and a Service of its own: a load balancer, unless you set another type.",
        "Repoint DNS names and SSH configurations at the new Services, and check your quota of addresses.",
    )
    if not draft.get("nsscache.enabled", True):
        draft.warn(
            Id.LOGIN_NEEDS_NSSCACHE,
            "nsscache.enabled",
            "SUNK 8.x finds the members of login.groups through nsscache, which is off.",
            "Turn nsscache on, or expect no per-user pod and no directory user on the login pods.",
        )


def inherit_compute_volumes(draft: Draft) -> None:
    """7.x mounted compute's volumes on login pods as well, which the release note does not say."""
    for field in ("volumes", "volumeMounts"):
        if not draft.old(f"compute.{field}"):
            continue
        if draft.options.keep_behaviour:
            draft.copy(f"compute.{field}", f"login.common.pod.{field}")
        else:
            draft.warn(
                Id.LOGIN_VOLUMES,
                f"compute.{field}",
                "Login pods got these in 7.x, and do not in 8.x.",
                f"Copy those that users need to login.common.pod.{field}.",
            )


def convert_service_metadata(draft: Draft) -> None:
    metadata = draft.get(_METADATA)
    if isinstance(metadata, list):
        _convert_listed(draft, metadata)
    elif isinstance(metadata, dict):
        # The narrower setting prevails, so it goes first.
        for scope in ("common", "global"):
            for field in _FIELDS:
                move(f"{_METADATA}.{scope}.{field}", f"{_SERVICE}.{field}").apply(draft)
        for path in matches(draft.tree, f"{_METADATA}.*"):
            if path[-1] not in ("common", "global") and _is_individual(path[-1], draft.get(path)):
                draft.move(path, (*split(_SERVICE), "individual", path[-1]))
            else:
                _drop(draft, path)
    _drop(draft, split(_METADATA))
    for field in _FIELDS:
        if re.search("%[sh]", str(draft.get(f"{_SERVICE}.{field}"))):
            draft.note(
                Id.LOGIN_SUBSTITUTION,
                f"{_SERVICE}.{field}",
                "SUNK 8.x replaces %s here with the user's or group's name, and %h with a hash of it.",
                "Check that this is what you want.",
            )


def _convert_listed(draft: Draft, entries: list[Any]) -> None:
    individual: Values = {}
    for entry in entries:
        name = lookup(entry, "name")
        if isinstance(name, str) and _is_individual(name, rest := {k: v for k, v in entry.items() if k != "name"}):
            individual[name] = rest
    if individual:
        draft.move(_METADATA, f"{_SERVICE}.individual", value=individual)
        if len(individual) < len(entries):
            _warn_lost(draft, split(_METADATA))


def _is_individual(name: str, entry: Any) -> bool:
    return not _SHARED_SERVICE.fullmatch(name) and isinstance(entry, dict) and bool(entry) and set(entry) <= {*_FIELDS}


def _drop(draft: Draft, path: Path) -> None:
    if not is_empty(draft.get(path)):
        _warn_lost(draft, path)
    draft.remove(path, "Services belong to users and groups now.")


def _warn_lost(draft: Draft, path: Path) -> None:
    draft.warn(
        Id.LOGIN_SERVICE_GONE,
        path,
        "Metadata that is not for a named user or group was removed: the shared Services have no counterpart in 8.x.",
        f"Put annotations and labels under {_SERVICE}.individual.NAME, for the group or user that takes over.",
    )
