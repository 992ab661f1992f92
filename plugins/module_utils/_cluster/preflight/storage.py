"""Claims and storage classes."""

from collections.abc import Iterator

from ..._core.findings import Finding, Id, blocker, hazard
from ..._core.objects import Object, Ref
from ..._core.tree import dig
from ..._platforms.base.interface import ClaimNeed
from ..._platforms.base.owned import claim_ref
from ..context import Cluster

_DEFAULT_MARKS = ("storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class")


def check(cluster: Cluster) -> Iterator[Finding]:
    for need in cluster.desired.needs.claims:
        ref = claim_ref(cluster.description, need.name)
        if need.name and (claim := cluster.live.get(ref)):
            yield from _existing(need, claim)
        elif not need.new:
            yield blocker(Id.CLAIM_MISSING, need.path, f"{ref} does not exist.", "Create it, or correct the name.")
        elif (classes := cluster.live.peek("storage.k8s.io/v1", "StorageClass")) is not None:
            yield from _class(need, classes)


def _existing(need: ClaimNeed, claim: Object) -> Iterator[Finding]:
    ref, modes = Ref.of(claim), dig(claim, "spec", "accessModes", default=[])
    if dig(claim, "metadata", "deletionTimestamp"):
        fix = "To keep its data, set its volume's reclaim policy to Retain now. Run again once the claim is gone."
        yield blocker(Id.CLAIM_TERMINATING, need.path, f"{ref} is being deleted.", fix)
    elif need.shared and "ReadWriteMany" not in modes and not (need.read_only and "ReadOnlyMany" in modes):
        reason = f"{ref} is {', '.join(modes)}, so pods on other nodes cannot mount it."
        yield hazard(Id.CLAIM_NOT_SHARED, need.path, reason, "Use a ReadWriteMany claim.", subject=ref.name)


def _class(need: ClaimNeed, classes: list[Object]) -> Iterator[Finding]:
    names = [each["metadata"]["name"] for each in classes]
    choices = f"Set storage_class to one of: {', '.join(names)}." if names else "Install a storage provisioner."
    if need.storage_class and need.storage_class not in names:
        yield hazard(Id.STORAGE_CLASS, need.path, f"There is no StorageClass '{need.storage_class}'.", choices)
    marks = (dig(each, "metadata", "annotations", mark) for each in classes for mark in _DEFAULT_MARKS)
    if not need.storage_class and "true" not in marks:
        yield hazard(Id.STORAGE_CLASS, need.path, "No StorageClass is named, and none is the default.", choices)
