"""Which of the objects that a migration kept are not in use."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from ..._core.objects import Object, Ref
from ..._core.tree import dig
from ..._kubernetes.pod_spec import secrets_of

_CLAIM = "PersistentVolumeClaim"


def unused(
    kept: Sequence[Object], nearby: Sequence[Object], serving: Sequence[Object], named: Collection[Ref]
) -> list[Object]:
    """The kept objects that nothing uses, owners before the claims and Secrets that their pods mount.

    `nearby` is all in the namespace, `serving` the database's pods, and `named` what the description renders.
    """
    by_uid = {obj["metadata"]["uid"]: obj for obj in nearby}
    needed = {uid for pod in serving for uid in _with_ancestors(pod, by_uid)}

    free = {obj["metadata"]["uid"]: obj for obj in kept if Ref.of(obj) not in named}
    # What has an owner that stays has been adopted.
    idle = {
        uid: obj
        for uid, obj in free.items()
        if uid not in needed and all(each in free and each not in needed for each in _owners(obj))
    }
    staying = [obj for obj in nearby if not idle.keys() & _with_ancestors(obj, by_uid)]
    mounted = {each for obj in staying for each in _mounted(obj)}
    pods = [dig(obj, "metadata", "labels", default={}) for obj in staying if obj["kind"] == "Pod"]

    def in_use(obj: Object) -> bool:
        selector = dig(obj, "spec", "selector") if obj["kind"] == "Service" else None
        selects = selector and any(selector.items() <= labels.items() for labels in pods)
        return bool(selects or (obj["kind"], Ref.of(obj).name) in mounted)

    going = (obj for obj in idle.values() if not in_use(obj))
    return sorted(going, key=lambda obj: (obj["kind"] in (_CLAIM, "Secret"), Ref.of(obj)))


def _owners(obj: Object) -> list[str]:
    return [each["uid"] for each in dig(obj, "metadata", "ownerReferences", default=[])]


def _with_ancestors(obj: Object, by_uid: Mapping[str, Object]) -> set[str]:
    found = {obj["metadata"]["uid"]}
    waiting = _owners(obj)
    while waiting:
        if (uid := waiting.pop()) not in found:
            found.add(uid)
            waiting += _owners(by_uid.get(uid, {}))
    return found


def _mounted(obj: Object) -> Iterator[tuple[str, str]]:
    """The Secrets and claims that an object uses. A workload counts too, since it may have no pod just now."""
    template = dig(obj, "spec", "jobTemplate", "spec", "template") or dig(obj, "spec", "template")
    spec = dig(obj if obj["kind"] == "Pod" else template, "spec", default={})
    yield from (("Secret", name) for name in secrets_of(spec))
    yield from ((_CLAIM, dig(each, "persistentVolumeClaim", "claimName")) for each in spec.get("volumes") or ())
    for each in dig(obj, "spec", "volumeClaimTemplates", default=[]) if obj["kind"] == "StatefulSet" else ():
        indexes = range(max(dig(obj, "spec", "replicas", default=1), 1))
        yield from ((_CLAIM, f"{each['metadata']['name']}-{Ref.of(obj).name}-{index}") for index in indexes)
