"""The Secrets in a backup: reading them from a cluster, and putting them back."""

from __future__ import annotations

import base64
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from ..._clients.kube import Conflict, Forbidden, Kube
from ..._model.description.cluster import Description
from ..._model.description.common import SecretName
from ..._model.description.reading import settings
from ..._model.masking import LAST_APPLIED
from ..._model.objects import Object, Ref
from ..._model.tree import dig, pruned
from ..._platforms import owned
from ..._platforms.holdings import Holdings
from ..cluster.argocd import Delivered
from ..cluster.polling import until
from ..cluster.survey import Survey
from ..cluster.tools import Tools

_HELM_NAMESPACE = "meta.helm.sh/release-namespace"
# A shorter value, such as a user's name beside a password, would mask innocent words.
_SHORTEST_HIDDEN = 16


@dataclass(frozen=True)
class Secrets:
    """A restore replaces a key that differs, and a password only where it is lost."""

    keys: Sequence[Object]
    passwords: Sequence[Object]

    @property
    def all(self) -> list[Object]:
        return [*self.keys, *self.passwords]


def named_secrets(description: Description) -> set[Ref]:
    """The user's own, without those that lead to the backups themselves."""
    return {
        owned.secret_ref(description, given.value.name)
        for given in settings(description)
        if isinstance(given.setting.type, SecretName) and not given.key.startswith("backup.")
    }


def read_secrets(survey: Survey, holdings: Holdings) -> Secrets:
    def read(refs: set[Ref]) -> list[Object]:
        # One in an operator's namespace may be out of this user's reach, and a dump does not need it.
        found = (survey.live.peek_one(ref) if _foreign(survey, ref) else [survey.live.get(ref)] for ref in sorted(refs))
        return [_portable(secret) for secrets in found for secret in secrets or () if secret]

    keys = set(holdings.keys)
    return Secrets(read(keys), read({*holdings.passwords, *named_secrets(survey.description)} - keys))


def _foreign(survey: Survey, ref: Ref) -> bool:
    return ref.namespace != survey.description.namespace


def _portable(secret: Object) -> Object:
    """With its labels and annotations, by which Helm knows a Secret for its own, and without its owners."""
    metadata = {key: secret["metadata"].get(key) for key in ("name", "namespace", "labels")}
    annotations = dig(secret, "metadata", "annotations", default={})
    metadata["annotations"] = {key: value for key, value in annotations.items() if key != LAST_APPLIED}
    body = {key: secret.get(key) for key in ("apiVersion", "kind", "type", "immutable", "data")}
    return pruned({**body, "metadata": metadata})


def moved(tools: Tools, secrets: Secrets, source: str, target: str) -> Secrets:
    """For the namespace `target`. One from an operator's namespace is named for `source`, and serves only there."""

    def move(each: Sequence[Object]) -> Iterator[Object]:
        for secret in each:
            for value in map(base64.b64decode, secret.get("data", {}).values()):
                if len(value) >= _SHORTEST_HIDDEN:
                    tools.hide(value)
            metadata = secret["metadata"]
            if source == target:
                yield secret
            elif metadata["namespace"] == source:
                notes = metadata.get("annotations", {})
                notes = {key: target if key == _HELM_NAMESPACE else value for key, value in notes.items()}
                yield {**secret, "metadata": {**metadata, "namespace": target, "annotations": notes}}

    return Secrets(list(move(secrets.keys)), list(move(secrets.passwords)))


class AsRestored(Delivered):
    """The cluster as it will be once its lost Secrets are back."""

    def __init__(self, kube: Kube, description: Description, secrets: Secrets) -> None:
        super().__init__(kube, description)
        self._saved = {Ref.of(secret): secret for secret in secrets.all}

    def get(self, ref: Ref) -> Object | None:
        return super().get(ref) or self._saved.get(ref)


def lost(survey: Survey, secrets: Secrets) -> list[Object]:
    kube, found = survey.tools.kube, []
    for secret in _ours(survey, secrets.all):
        ref = Ref.of(secret)
        if not _foreign(survey, ref):
            found += [] if kube.get(ref) else [secret]
            continue
        with suppress(Forbidden):
            found += [secret] if kube.get(Ref("v1", "Namespace", ref.namespace)) and not kube.get(ref) else []
    return found


def differing(survey: Survey, secrets: Secrets) -> list[Object]:
    """A Secret that the description names is the user's to keep."""
    theirs = named_secrets(survey.description)
    live = {Ref.of(each): survey.tools.kube.get(Ref.of(each)) for each in secrets.keys}
    return [
        secret
        for secret in _ours(survey, secrets.keys)
        if Ref.of(secret) not in theirs and (now := live[Ref.of(secret)]) and now.get("data") != secret.get("data")
    ]


def _ours(survey: Survey, secrets: Sequence[Object]) -> list[Object]:
    """What the description gives as a value wins over the backup."""
    given = {(spec.namespace, spec.name) for stage in survey.desired.stages for spec in stage.secrets if spec.data}
    return [each for each in secrets if (Ref.of(each).namespace, Ref.of(each).name) not in given]


def replace_secret(survey: Survey, secret: Object) -> None:
    """Keys are immutable, so it is made anew, and again if its operator has been quicker at that."""
    kube, ref = survey.tools.kube, Ref.of(secret)

    def lacks() -> str | None:
        live = kube.get(ref)
        if live and live.get("data") == secret.get("data"):
            return None
        owners = dig(live, "metadata", "ownerReferences", default=[])
        kube.delete(ref)
        with suppress(Conflict):
            kube.create({**secret, "metadata": {**secret["metadata"], "ownerReferences": owners}})
            return None
        return "something else keeps making it"

    until(survey.tools, survey.description, str(ref), lacks)
