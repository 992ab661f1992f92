"""The command that makes homes, run by this machine's shell on a temporary folder."""

import os
import stat

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._core.findings import Failure
from ansible_collections.slipway.slurm.plugins.module_utils._features.identity.home_paths import HomeDirectory
from ansible_collections.slipway.slurm.plugins.module_utils._features.identity.pod_users import PodUsers

from tests.support.local_shell import LocalKube, LocalShell

ROOT = os.geteuid() == 0
OWNER = (2001, 3001) if ROOT else (os.getuid(), os.getgid())


class Here(LocalKube):
    """Runs the script with this shell as the image's sh."""

    def __init__(self, shell):
        super().__init__(os.environ["PATH"])
        self.shell = shell

    def exec(self, namespace, pod, container, argv, stdin, timeout):
        argv = [self.shell if word == "sh" else word for word in argv]
        return super().exec(namespace, pod, container, argv, stdin, timeout)


@pytest.fixture
def volume(tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


@pytest.fixture(params=["sh", "bash"])
def homes(request, volume):
    def homes(*paths, make=True):
        pod = PodUsers(LocalShell(Here(request.param)))
        report = pod.homes(str(volume), [HomeDirectory(path, *OWNER) for path in paths], make)
        return {state.value: paths for state, paths in report.paths.items() if paths}

    return homes


def snapshot(folder):
    fields = ("st_ino", "st_mode", "st_uid", "st_gid", "st_ctime_ns")
    return {path: [getattr(path.lstat(), each) for each in fields] for path in folder.rglob("*")}


def test_looking_says_what_making_does_and_touches_nothing(homes, volume):
    paths = ["alice", "physics/staff/bob", "o'brien", 'q"x', "$(touch x)", "-rf", "100%s", "a#b;c", "zoë", "*", "a\\b"]
    assert homes(*paths, make=False) == {"missing": paths}
    assert list(volume.iterdir()) == []
    assert homes(*paths) == {"made": paths}
    assert sorted(each.name for each in volume.iterdir()) == sorted(path.split("/")[0] for path in paths)
    for path in paths:
        made = (volume / path).lstat()
        assert (made.st_uid, made.st_gid, made.st_mode) == (*OWNER, stat.S_IFDIR | 0o700)
        assert {each.lstat().st_uid for each in (volume / path).rglob("*")} <= {OWNER[0]}
    assert stat.S_IMODE((volume / "physics/staff").stat().st_mode) == 0o755
    assert homes(*paths) == homes(*paths, make=False) == {}


def test_what_exists_is_never_touched_and_no_link_is_followed(homes, volume, tmp_path):
    (volume / "empty").mkdir(mode=0o751)
    (volume / "file").write_text("kept")
    (volume / "link").symlink_to(tmp_path / "elsewhere")
    (volume / "dangling").symlink_to(tmp_path / "elsewhere" / "absent")
    before = snapshot(tmp_path)
    through = ["link/eve", "dangling/eve", "file/eve"]
    for make in (False, True):
        assert homes("empty", "file", "link", "dangling", *through, make=make) == {"unsafe": through}
    assert snapshot(tmp_path) == before


@pytest.mark.skipif(not ROOT, reason="only root can give a folder away")
def test_no_home_is_made_inside_a_users_folder(homes, volume):
    homes("alice")
    assert homes("alice/bob") == {"unsafe": ["alice/bob"]}


def test_one_failure_leaves_nothing_behind_and_stops_no_other(homes, volume):
    assert homes("x" * 300, "bob") == {"failed": ["x" * 300], "made": ["bob"]}
    assert [each.name for each in volume.iterdir()] == ["bob"]


def test_a_missing_volume_is_an_error(homes, volume):
    volume.rmdir()
    with pytest.raises(Failure, match="exec-failed"):
        homes("alice")
