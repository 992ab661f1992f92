"""Gives the old keys to an operator that has made new ones, so that users' tokens stay valid."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from ..._model.objects import Object, Ref
from ..._model.pod_spec import secrets_of
from ..._platforms.interface import Daemon
from ..backup.keys import named_secrets, replace_secret
from ..backup.volumes import daemon_pod
from ..cluster.survey import Survey


def of_controller(seen: Survey) -> list[Ref]:
    """Its keys. The other Secrets among a cluster's keys are tokens, which one of these signed."""
    mounted = secrets_of(daemon_pod(seen, Daemon.CONTROLLER) or {})
    return [ref for ref in seen.platform.holdings(seen.description, seen.live).keys if ref.name in mounted]


def _by_purpose(secrets: Iterable[Object], cluster: str) -> dict[str, tuple[Object, str]]:
    found = {}
    for secret in secrets:
        for entry in secret.get("data", {}):
            if purpose := re.search("jwt|munge", f"{entry} {Ref.of(secret).name.removeprefix(cluster)}".lower()):
                found[purpose[0]] = secret, entry
    return found


def carry(seen: Survey, old: Sequence[Object]) -> list[Ref]:
    """The Secrets that the operator made in the place of `old`."""
    kube, name, own = seen.tools.kube, seen.description.name, of_controller(seen)
    theirs = {*named_secrets(seen.description), *map(Ref.of, old)}
    made = [ref for ref in own if ref not in theirs]
    before = _by_purpose(old, name)
    for purpose, (secret, entry) in _by_purpose(filter(None, kube.get_all(own).values()), name).items():
        if purpose not in before or (key := before[purpose][0]["data"][before[purpose][1]]) == secret["data"][entry]:
            continue
        metadata = {
            each: secret["metadata"][each] for each in ("name", "namespace", "labels") if each in secret["metadata"]
        }
        replace_secret(seen, {**secret, "metadata": metadata, "data": {**secret["data"], entry: key}})
    if made:
        # The operator signs a token again when its Secret is missing.
        for ref in seen.platform.holdings(seen.description, seen.live).keys:
            if ref not in own and ref not in theirs:
                kube.delete(ref)
    return made
