"""Whether a backup suits the cluster that it is to go into."""

from collections.abc import Collection, Iterable, Iterator

from ..._config.description.cluster import Description
from ..._config.description.storage import WITHOUT_DATABASE
from ..._core.findings import Finding, Id, blocker, hazard, warning
from ..._core.version import Version, releases_between
from ..backup.format import DATABASE, Manifest


def suitability(manifest: Manifest, description: Description, cluster_name: str, backend: str) -> Iterator[Finding]:
    if manifest.platform != description.platform:
        yield _mismatch("slipway_platform", "the platform", manifest.platform)
        return
    if manifest.cluster != description.name:
        yield _mismatch("slipway_name", "the name", manifest.cluster)
    if manifest.cluster_name.lower() != cluster_name.lower():
        yield _mismatch("slipway_slurm_conf.ClusterName", "the ClusterName", manifest.cluster_name)
    if manifest.namespace != description.namespace:
        reason = (
            f"The backup is of the cluster in the namespace {manifest.namespace}. If that still runs, its queued jobs"
            " would run twice, and an external database that both use would be overwritten."
        )
        yield hazard(Id.RESTORE_OTHER_NAMESPACE, "slipway_namespace", reason, f"Set it to {manifest.namespace}.")
    yield from _release(manifest, description.version)
    yield from _backend(manifest, backend)


def _mismatch(path: str, what: str, value: str) -> Finding:
    reason = f"The backup is of a cluster with {what} {value}."
    return blocker(Id.BACKUP_MISMATCH, path, reason, f"Set it to {value}, or restore another backup.")


def _release(manifest: Manifest, wanted: Version) -> Iterator[Finding]:
    made = Version.find(manifest.version)
    if made and wanted < made:
        yield _mismatch("slipway_version", "the later version", manifest.version)
    elif made and wanted != made:
        reason = f"The backup is of version {made}, and would go into {wanted} without an upgrade's checks."
        yield hazard(Id.RESTORE_UPGRADES, "slipway_version", reason, f"Set it to {made}, and upgrade afterwards.")


def _backend(manifest: Manifest, backend: str) -> Iterator[Finding]:
    path = "slipway_database.backend"
    if DATABASE not in manifest.parts:
        if backend not in WITHOUT_DATABASE:
            reason = "The backup has no accounting records, so the database stays as it is."
            yield warning(Id.BACKUP_WITHOUT_RECORDS, path, reason, "Restore a later backup if there is one.")
    elif backend in WITHOUT_DATABASE:
        yield _mismatch(path, "the backend", manifest.backend)
    elif backend != manifest.backend:
        reason = (
            f"The dump is from the backend '{manifest.backend}' ({manifest.database_server}). MariaDB and MySQL do not"
            " always take each other's."
        )
        yield hazard(Id.RESTORE_OTHER_BACKEND, path, reason, f"Set it to {manifest.backend}, and migrate afterwards.")


def slurm_suitability(made: str, wanted: str) -> Iterator[Finding]:
    """Whether one release of Slurm, such as 25.11, can take the data of another. An empty one is not known."""
    if not made or not wanted or made == wanted:
        return
    fix = f"Describe images with Slurm {made}, and upgrade afterwards."
    steps = releases_between(made, wanted)
    # From 24.11 Slurm reads the state of the three releases before it.
    if wanted < made or steps > (3 if wanted >= "24.11" else 2):
        yield blocker(Id.BACKUP_MISMATCH, "slipway_images", f"Slurm {wanted} cannot read the data of {made}.", fix)
    else:
        reason = f"Slurm {wanted} would convert the data of {made} for good."
        yield hazard(Id.RESTORE_UPGRADES, "slipway_images", reason, fix)


def partition_suitability(made: Iterable[str], wanted: Collection[str]) -> Iterator[Finding]:
    for name in (each for each in made if each not in wanted):
        reason = (
            f"The backup's cluster had the partition {name}. If its state has a job there, that job is lost, and"
            " slurmctld can crash at every start."
        )
        fix = "Describe the partition for the restore, and remove it with the create playbook afterwards."
        yield hazard(Id.RESTORE_LACKS_PARTITION, "slipway_partitions", reason, fix, subject=name)
