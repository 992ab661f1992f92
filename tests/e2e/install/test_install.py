"""The demo, and the collection as users install it."""

import re
import shutil
import subprocess
import tarfile

import pytest

from sandbox.state import CHECKOUT


def galaxy(sandbox, *words, cwd):
    sandbox.run("ansible-galaxy", "collection", *words, cwd=cwd)


@pytest.fixture(scope="module")
def tarball(sandbox, tmp_path_factory):
    folder = tmp_path_factory.mktemp("build")
    galaxy(sandbox, "build", CHECKOUT, "--output-path", folder, cwd=folder)
    (built,) = folder.glob("slipway-slurm-*.tar.gz")
    return built


@pytest.fixture
def git_url(tmp_path):
    """A repository of the files that git tracks, as they are now."""
    repository = tmp_path / "repository"
    listed = subprocess.check_output(["git", "ls-files", "-z"], cwd=CHECKOUT, text=True)
    for name in filter(None, listed.split("\0")):
        (repository / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(CHECKOUT / name, repository / name, follow_symlinks=False)
    author = ("-c", "user.name=tests", "-c", "user.email=tests@example.org")
    for words in (("init", "-q"), ("add", "."), (*author, "commit", "-qm", "All")):
        subprocess.run(["git", *words], cwd=repository, check=True)
    return f"git+file://{repository}"


def test_the_tarball_holds_the_collection_and_no_more(tarball):
    with tarfile.open(tarball) as archive:
        names = archive.getnames()
    assert {"playbooks/create.yml", "requirements.txt", "LICENSE"} <= set(names)
    assert [name for name in names if name.startswith((".", "sandbox", "tests")) or "__pycache__" in name] == []


@pytest.mark.parametrize("source", ["tarball", "git_url"])
def test_installed_elsewhere_it_builds_the_sandbox_cluster(sandbox, source, request, tmp_path):
    galaxy(sandbox, "install", request.getfixturevalue(source), "-p", tmp_path / "collections", cwd=tmp_path)
    shutil.copytree(CHECKOUT / "inventories" / "sandbox", tmp_path / "inventory")
    sandbox.remove_namespace("slurm", wait=True)
    env = {"ANSIBLE_COLLECTIONS_PATH": str(tmp_path / "collections")}
    play = sandbox.playbook("slipway.slurm.create", tmp_path / "inventory", "-vv", env=env, cwd=tmp_path)
    assert (play.rc, play.changed) == (0, 1), play.output
    assert f"{tmp_path}/collections/ansible_collections/slipway/slurm/roles/cluster" in play.output
    assert (
        sandbox.in_pod("slurm", "demo-controller-0", "sinfo", "-h", "-o", "%D %T", container="slurmctld") == "2 idle\n"
    )


def test_the_demo_ends_with_a_completed_two_node_job(sandbox):
    env = {**sandbox.state.environment(), "SLIPWAY_SANDBOX": str(sandbox.state.folder)}
    done = subprocess.run(["python", "-m", "sandbox.demo"], cwd=CHECKOUT, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    # Slurm lists the nodes in the order in which they registered.
    assert re.search(r"(?m)^\d+ +hello +2 +cpu-\[(0-1|1,0)\] +COMPLETED", done.stdout), done.stdout
