"""Gives the old keys to an operator that has made new ones, so that users' tokens stay valid."""

import re
from collections.abc import Iterable, Iterator, Sequence

from ...._cluster.context import Cluster
from ...._cluster.data.volumes import daemon_pod
from ...._core.findings import Finding, Id, hazard
from ...._core.objects import Object, Ref
from ...._core.wording import listed_as
from ...._kubernetes.pod_spec import secrets_of
from ...._platforms.base.interface import Daemon
from ...backup.gaps import lacks_host_keys
from ...backup.keys import named_secrets, replace_secret


def of_controller(cluster: Cluster) -> list[Ref]:
    """slurmctld's keys. The other Secrets among a cluster's keys are tokens, which one of these signed."""
    mounted = secrets_of(daemon_pod(cluster, Daemon.CONTROLLER) or {})
    return [ref for ref in cluster.persistent_state.keys if ref.name in mounted]


def _by_purpose(secrets: Iterable[Object], owner: str) -> dict[str, tuple[Object, str]]:
    found = {}
    for secret in secrets:
        for entry in secret.get("data", {}):
            if purpose := re.search("jwt|munge", f"{entry} {Ref.of(secret).name.removeprefix(owner)}".lower()):
                found[purpose[0]] = secret, entry
    return found


def review_host_keys(cluster: Cluster) -> Iterator[Finding]:
    if lacks_host_keys(cluster):
        reason = "No login pod with the volume of SSH host keys runs, so they cannot be carried over."
        fix = "Start one first, or copy them from the old claim before the clean-up."
        yield hazard(Id.HOST_KEYS_NOT_CARRIED, "slipway_login", reason, fix)


def pending(cluster: Cluster) -> str | None:
    absent = [ref for ref, secret in cluster.clients.kube.get_all(of_controller(cluster)).items() if not secret]
    return f"the operator has not made the {listed_as(absent, 'object')}" if absent else None


def review_copied(cluster: Cluster, old: Sequence[Object]) -> Iterator[Finding]:
    """A hazard if slurmctld lacks the old JWT key. No other key has signed anything that outlives the daemons."""

    def jwt_key(secrets: Iterable[Object]) -> str | None:
        found = _by_purpose(secrets, cluster.description.name).get("jwt")
        return found[0]["data"][found[1]] if found else None

    now = filter(None, cluster.clients.kube.get_all(of_controller(cluster)).values())
    if jwt_key(old) not in (None, jwt_key(now)):
        reason = "None of slurmctld's Secrets has the old JWT key, so every REST token would be refused."
        fix = "Copy it from the old Secret, which is kept, into the one that slurmctld mounts."
        yield hazard(Id.MIGRATION_DIFFERS, "slipway_keys", reason, fix, subject="keys")


def copy_into_new(cluster: Cluster, old: Sequence[Object]) -> list[Ref]:
    """Writes the keys of `old` into the Secrets that the operator made in their place, and returns those."""
    kube, name, own = cluster.clients.kube, cluster.description.name, of_controller(cluster)
    theirs = {*named_secrets(cluster.description), *map(Ref.of, old)}
    made = [ref for ref in own if ref not in theirs]
    before = _by_purpose(old, name)
    for purpose, (secret, entry) in _by_purpose(filter(None, kube.get_all(own).values()), name).items():
        if purpose not in before or (key := before[purpose][0]["data"][before[purpose][1]]) == secret["data"][entry]:
            continue
        metadata = {
            each: secret["metadata"][each] for each in ("name", "namespace", "labels") if each in secret["metadata"]
        }
        replace_secret(cluster, {**secret, "metadata": metadata, "data": {**secret["data"], entry: key}})
    if made:
        # The operator signs a token again when its Secret is missing.
        for ref in cluster.persistent_state.keys:
            if ref not in own and ref not in theirs:
                kube.delete(ref)
    return made
