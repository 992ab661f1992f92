"""The Secrets in a backup: reading them from a cluster, and putting them back."""

import base64
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from ..._clients.kube.api import Conflict, Forbidden, Kube
from ..._cluster.clients import Clients
from ..._cluster.context import Cluster
from ..._cluster.live import ReleaseSnapshot
from ..._cluster.waiting import until
from ..._config.description.cluster import Description
from ..._config.description.common import SecretName
from ..._config.description.reading import settings
from ..._core.masking import LAST_APPLIED
from ..._core.objects import Object, Ref
from ..._core.tree import dig, pruned
from ..._platforms.base import owned

_HELM_NAMESPACE = "meta.helm.sh/release-namespace"
# A shorter value, such as a user's name beside a password, would mask ordinary words.
_SHORTEST_HIDDEN = 16


@dataclass(frozen=True)
class Secrets:
    """A backup's Secrets. A restore replaces a key that differs, and a password only where it is lost."""

    keys: Sequence[Object]
    passwords: Sequence[Object]

    @property
    def all(self) -> list[Object]:
        return [*self.keys, *self.passwords]


def named_secrets(description: Description) -> set[Ref]:
    """The Secrets that the description names, except those for the backups themselves."""
    return {
        owned.secret_ref(description, given.value.name)
        for given in settings(description)
        if isinstance(given.setting.type, SecretName) and not given.key.startswith("backup.")
    }


def read_secrets(cluster: Cluster) -> Secrets:
    live, persistent = cluster.live, cluster.persistent_state

    def read(refs: set[Ref]) -> list[Object]:
        # One in an operator's namespace may be out of this user's reach, and a dump does not need it.
        found = (live.peek_one(ref) if _foreign(cluster, ref) else [live.get(ref)] for ref in sorted(refs))
        return [_portable(secret) for secrets in found for secret in secrets or () if secret]

    keys = set(persistent.keys)
    return Secrets(read(keys), read({*persistent.passwords, *named_secrets(cluster.description)} - keys))


def _foreign(cluster: Cluster, ref: Ref) -> bool:
    return ref.namespace != cluster.description.namespace


def _portable(secret: Object) -> Object:
    """The Secret without its owners, and with the labels and annotations by which Helm knows it."""
    metadata = {key: secret["metadata"].get(key) for key in ("name", "namespace", "labels")}
    annotations = dig(secret, "metadata", "annotations", default={})
    metadata["annotations"] = {key: value for key, value in annotations.items() if key != LAST_APPLIED}
    body = {key: secret.get(key) for key in ("apiVersion", "kind", "type", "immutable", "data")}
    return pruned({**body, "metadata": metadata})


def moved(clients: Clients, secrets: Secrets, source: str, target: str) -> Secrets:
    """The Secrets for the namespace `target`. One from an operator's namespace serves only a cluster in `source`."""

    def move(each: Sequence[Object]) -> Iterator[Object]:
        for secret in each:
            for value in map(base64.b64decode, secret.get("data", {}).values()):
                if len(value) >= _SHORTEST_HIDDEN:
                    clients.hide(value)
            metadata = secret["metadata"]
            if source == target:
                yield secret
            elif metadata["namespace"] == source:
                notes = metadata.get("annotations", {})
                notes = {key: target if key == _HELM_NAMESPACE else value for key, value in notes.items()}
                yield {**secret, "metadata": {**metadata, "namespace": target, "annotations": notes}}

    return Secrets(list(move(secrets.keys)), list(move(secrets.passwords)))


class WithLostSecrets(ReleaseSnapshot):
    """The cluster as it will be once its lost Secrets are back."""

    def __init__(self, kube: Kube, description: Description, secrets: Sequence[Object]) -> None:
        super().__init__(kube, description)
        self._saved = {Ref.of(secret): secret for secret in secrets}

    def get(self, ref: Ref) -> Object | None:
        return super().get(ref) or self._saved.get(ref)


def lost(cluster: Cluster, secrets: Secrets) -> list[Object]:
    kube, found = cluster.clients.kube, []
    for secret in _restorable(cluster, secrets.all):
        ref = Ref.of(secret)
        if not _foreign(cluster, ref):
            found += [] if kube.get(ref) else [secret]
            continue
        with suppress(Forbidden):
            found += [secret] if kube.get(Ref("v1", "Namespace", ref.namespace)) and not kube.get(ref) else []
    return found


def differing(cluster: Cluster, secrets: Secrets) -> list[Object]:
    """The keys that differ from the cluster's. A Secret that the description names is the user's, and stays."""
    theirs = named_secrets(cluster.description)
    live = {Ref.of(each): cluster.clients.kube.get(Ref.of(each)) for each in secrets.keys}
    return [
        secret
        for secret in _restorable(cluster, secrets.keys)
        if Ref.of(secret) not in theirs and (now := live[Ref.of(secret)]) and now.get("data") != secret.get("data")
    ]


def _restorable(cluster: Cluster, secrets: Sequence[Object]) -> list[Object]:
    """The Secrets for which the description gives no value, as that would win over the backup."""
    given = {(spec.namespace, spec.name) for stage in cluster.desired.stages for spec in stage.secrets if spec.data}
    return [each for each in secrets if (Ref.of(each).namespace, Ref.of(each).name) not in given]


def replace_secret(cluster: Cluster, secret: Object) -> None:
    """Deletes and creates the Secret, as keys are immutable, and again if its operator was quicker."""
    kube, ref = cluster.clients.kube, Ref.of(secret)

    def pending() -> str | None:
        live = kube.get(ref)
        if live and live.get("data") == secret.get("data"):
            return None
        owners = dig(live, "metadata", "ownerReferences", default=[])
        kube.delete(ref)
        with suppress(Conflict):
            kube.create({**secret, "metadata": {**secret["metadata"], "ownerReferences": owners}})
            return None
        return "something else keeps making it"

    until(cluster.clients, cluster.description, str(ref), pending)
