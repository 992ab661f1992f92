"""Clusters of one name that keep their backups in one folder."""

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._core.findings import Failure
from ansible_collections.slipway.slurm.plugins.module_utils._features.backup.names import find, reserved
from ansible_collections.slipway.slurm.plugins.module_utils._features.backup.store import Folder

from tests.support.archives import write
from tests.support.clock import FakeClock


def filled(folder, origins):
    store = Folder(str(folder), "hpc")
    for day, origin in enumerate(origins, 1):
        write(store, f"202601{day:02}T000000Z-backup", origin=origin)
    return store


@pytest.mark.parametrize(("origins", "live"), [("aaa", "a"), ("aab", "b"), ("aab", "c"), ("abc", "")])
def test_latest_is_the_newest_of_clusters_that_replaced_one_another(tmp_path, origins, live):
    assert find(filled(tmp_path, origins), "latest", live) == "20260103T000000Z-backup"


@pytest.mark.parametrize(("origins", "live"), [("aba", ""), ("aba", "b"), ("aab", "a")])
def test_latest_is_refused_among_clusters_that_live_side_by_side(tmp_path, origins, live):
    store = filled(tmp_path, origins)
    with pytest.raises(Failure, match="backup-ambiguous") as refused:
        find(store, "latest", live)
    assert ("20260102T000000Z-backup (this cluster's)" in str(refused.value)) == bool(live)
    assert find(store, "20260102T000000Z-backup", live) == "20260102T000000Z-backup"


def test_a_run_gives_way_to_one_that_came_between_its_look_and_its_mark(tmp_path):
    rivals = []

    class Raced(Folder):
        def writing(self, backup, file):
            if not rivals:
                rivals.append(backup)
                write(self, backup)
            return super().writing(backup, file)

    store = Raced(str(tmp_path), "hpc")
    with reserved(store, "backup", FakeClock()) as name:
        write(store, name)
    assert name > rivals[0]
    assert store.files()[name] == store.files()[rivals[0]]
