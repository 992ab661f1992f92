"""The scripts that pack and replace a volume, run by this machine's bash and tar."""

import io
import os
import tarfile

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.data.volumes import PodFolder, StateFolder
from ansible_collections.slipway.slurm.plugins.module_utils._core.findings import Failure

from tests.support.local_shell import LocalShell

FILES = {"job_state": "jobs", "hash.1/job.1/script": "#!/bin/sh", "-rf": "a", ".hidden": "b", "two\nlines $(x)": "c"}


def fill(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return PodFolder(LocalShell(), str(folder))


def content(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


def names(tar):
    with tarfile.open(fileobj=io.BytesIO(tar)) as archive:
        return archive.getnames()


def test_a_volume_is_replaced_whole_but_for_the_file_systems_own_folders(tmp_path):
    tar = b"".join(fill(tmp_path / "a b", {**FILES, "job_state.new": "half", "lost+found/x": "theirs"}).pack())
    fill(tmp_path / "b", {"hash.2/job.2/script": "later", ".old": "", "lost+found/y": "ours"}).replace(
        lambda to: to(tar)
    )
    assert content(tmp_path / "b") == {**FILES, "lost+found/y": "ours"}
    assert names(tar).index("./job_state") < names(tar).index("./hash.1")


def test_a_new_state_folder_belongs_to_the_owner_of_the_state(tmp_path):
    source, owner = fill(tmp_path / "a", {"clustername": "hpc"}), os.getuid() or 401
    os.chown(tmp_path / "a" / "clustername", owner, -1)
    tar = b"".join(source.pack())
    PodFolder(LocalShell(), str(tmp_path / "save")).replace(lambda write: write(tar))
    assert (tmp_path / "save").stat().st_uid == owner


CORE = dict.fromkeys(("job_state", "node_state", "resv_state", "trigger_state", "assoc_usage", "fed_mgr_state"), "x")


@pytest.mark.parametrize(
    ("older", "lacking", "restored"),
    [
        ({"job_state.old": "older"}, "", {}),
        ({"job_state.old": "older"}, "job_state", {"job_state": "older"}),
        ({}, "assoc_usage", {"clustername": "hpc"}),
    ],
    ids=["whole", "caught while it is replaced", "never saved"],
)
def test_a_restored_state_is_one_that_slurmctld_starts_on(tmp_path, older, lacking, restored):
    files = {"clustername": "hpc|3065", **older, **{name: text for name, text in CORE.items() if name != lacking}}
    tar = b"".join(fill(tmp_path / "a", files).pack())
    StateFolder(LocalShell(), str(tmp_path / "b"), "", "").replace(lambda write: write(tar))
    assert content(tmp_path / "b") == {**files, **restored}


def test_a_folder_that_does_not_exist_packs_as_empty(tmp_path):
    assert names(b"".join(PodFolder(LocalShell(), str(tmp_path / "none")).pack())) == []


def test_output_that_loses_its_end_is_refused(tmp_path):
    fill(tmp_path, FILES)
    with pytest.raises(Failure, match="end of its output did not arrive"):
        b"".join(PodFolder(LocalShell(lose=1), str(tmp_path)).pack())


@pytest.mark.parametrize(
    ("said", "passes"),
    [
        ("tar: ./hash.1: file changed as we read it", True),
        (
            "tar: ./x: Cannot stat: No such file or directory\ntar: Exiting with failure status due to previous errors",
            True,
        ),
        ("tar: ./x: Cannot open: Permission denied\ntar: Exiting with failure status due to previous errors", False),
        ("", False),
    ],
)
def test_only_a_file_that_changes_or_goes_meanwhile_is_no_error(tmp_path, said, passes):
    fill(tmp_path, {"bin/tar": f"#!/bin/sh\ncat >/dev/null; printf packed; printf '{said}' >&2; exit 2\n"})
    (tmp_path / "bin/tar").chmod(0o755)
    packed = PodFolder(LocalShell(path=f"{tmp_path}/bin:/usr/bin:/bin"), str(tmp_path)).pack()
    if passes:
        assert b"".join(packed) == b"packed"
    else:
        with pytest.raises(Failure, match=f"command-failed.*{said[:20]}"):
            b"".join(packed)


def test_a_folder_that_cannot_be_made_stops_the_script_before_it_deletes(tmp_path, monkeypatch):
    tar = b"".join(fill(tmp_path / "a", FILES).pack())
    fill(tmp_path / "work", {"file": "kept"})
    monkeypatch.chdir(tmp_path / "work")
    with pytest.raises(Failure, match="cannot create directory"):
        PodFolder(LocalShell(), str(tmp_path / "a" / "job_state" / "save")).replace(lambda write: write(tar))
    assert content(tmp_path / "work") == {"file": "kept"}
