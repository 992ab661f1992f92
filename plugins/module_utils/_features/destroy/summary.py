"""What destroy deletes and what it keeps, as lines for the admin."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from ..._cluster import last_applied
from ..._cluster.context import Cluster
from ..._core.findings import Finding, Id, warning
from ..._core.objects import Object, Ref
from ..._core.plan import Change
from ..._core.tree import dig
from ..._core.wording import listed
from ..._platforms.base import owned
from ..._platforms.kind_registry import DATABASE_KINDS
from .deletion_plan import DeletionPlan

_CLAIM = "PersistentVolumeClaim"
_BACKED_UP = {"slipway_storage.state": "the queue and slurmctld's state", "slipway_database": "the accounting records"}
_NO_BACKUP = "which no backup holds"


def summary(cluster: Cluster, deletion: DeletionPlan, others: Sequence[Change], notes: Iterable[Finding]) -> list[str]:
    """The lines. `others` are the changes to the operator, the CRDs and the namespace, and `notes` say what stays."""
    purged = set(map(Ref.of, deletion.purged))
    rest = [*(ref for ref in deletion.removals if ref not in purged), *(each.ref for each in others)]
    going = [*(_described(cluster, obj) for obj in deletion.purged), *_by_kind(rest)]
    staying = [f"{_described(cluster, obj)}. To delete it, purge '{category}'" for category, obj in deletion.kept]
    named = (owned.claim_ref(cluster.description, each.name) for each in cluster.desired.needs.claims if not each.new)
    found = (obj for ref in dict.fromkeys(named) if ref not in purged and (obj := cluster.live.get(ref)))
    staying += [f"{_described(cluster, obj)}. The description only names it" for obj in found]
    if cluster.description.database.backend in ("external", "slurmdbd"):
        staying.append(f"The accounting records on {cluster.description.database.host}")
    staying += [each.reason.rstrip(".") for each in notes]
    namespace = Ref("v1", "Namespace", cluster.description.namespace)
    if namespace not in rest and cluster.live.get(namespace):
        staying.append(namespace.subject)
    sides = (("Goes", going), ("Stays", staying))
    return [f"{verb}: {line}." for verb, lines in sides for line in lines or ["nothing"]]


def without_backup(cluster: Cluster, deletion: DeletionPlan) -> Iterator[Finding]:
    """A warning for each volume that goes, and that a restore would not bring back."""
    for obj in deletion.purged:
        if obj["kind"] == _CLAIM and (content := _content(cluster, obj)).endswith(_NO_BACKUP):
            fix = "To keep it, name the other claims in slipway_purge one by one, in place of 'claims'."
            yield warning(Id.NOT_IN_BACKUP, str(Ref.of(obj)), f"The purge deletes {content}.", fix)


def _described(cluster: Cluster, obj: Object) -> str:
    size = dig(obj, "spec", "resources", "requests", "storage") if obj["kind"] == _CLAIM else None
    return f"{Ref.of(obj).subject}{f' ({size})' if size else ''}: {_content(cluster, obj)}"


def _content(cluster: Cluster, obj: Object) -> str:
    ref = Ref.of(obj)
    owners = (each["kind"] for each in dig(obj, "metadata", "ownerReferences", default=[]))
    if ref == last_applied.ref(cluster.description):
        return "the description that was last applied"
    if ref.kind == "Secret":
        return "keys or passwords"
    if any(kind in DATABASE_KINDS for kind in (ref.kind, *owners)):
        return _BACKED_UP["slipway_database"]
    need = next((each for each in cluster.desired.needs.claims if each.name == ref.name), None)
    if need:
        files = "the users' home directories" if need.path == "slipway_storage.home" else f"the files of {need.path}"
        return _BACKED_UP.get(need.path) or f"{files}, {_NO_BACKUP}"
    # A platform names some claims itself. An earlier description may have had more volumes.
    host_keys = cluster.persistent_state.host_key_volume
    if host_keys and re.search(host_keys, ref.name.removeprefix(f"{cluster.description.name}-")):
        return "the login pods' SSH host keys"
    if "ReadWriteMany" in dig(obj, "spec", "accessModes", default=[]):
        return f"the files of a shared volume that is not in the description, {_NO_BACKUP}"
    return "a volume that the description does not name; a backup has only Slurm's records, state and keys"


def _by_kind(refs: Iterable[Ref]) -> Iterator[str]:
    names: dict[str, list[str]] = defaultdict(list)
    for ref in refs:
        names[ref.kind].append(ref.name)
    return (f"{kind} {listed(sorted(each))}" for kind, each in sorted(names.items()))
