"""ansible-builder's own verdict on the execution environment. No image is built."""

import hashlib
import io
import re
import shutil
import subprocess
import tarfile

import pytest
import yaml

from sandbox.state import CHECKOUT
from sandbox.tools import program
from tests.support.awx import FOLDER


def run(*words, **options):
    return subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False, **options)


def output(*words, **options):
    done = run(*words, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def context(tmp_path_factory):
    """As the guide does it."""
    project = shutil.copytree(FOLDER, tmp_path_factory.mktemp("awx") / "project")
    output("ansible-galaxy", "collection", "build", CHECKOUT, "--output-path", project)
    output("ansible-builder", "create", "--output-filename", "Containerfile", cwd=project)
    return project / "context"


@pytest.fixture(scope="module")
def steps(context):
    return (context / "Containerfile").read_text()


def test_the_image_gets_the_collection_and_what_it_requires(context, tmp_path):
    output("ansible-galaxy", "collection", "install", "-r", "requirements.yml", "-p", tmp_path, cwd=context / "_build")
    assert (tmp_path / "ansible_collections/slipway/slurm/extensions/awx/configure.yml").exists()
    found = yaml.safe_load(output("ansible-builder", "introspect", tmp_path))
    wanted = (CHECKOUT / "requirements.txt").read_text().split()
    # The builder leaves out what ansible-core brings.
    assert [line.split()[0] for line in found["python"]] == [each for each in wanted if "PyYAML" not in each]
    assert any(line.startswith("openssh-clients") for line in found["system"])


def test_the_pins_are_the_versions_that_are_tested(steps):
    helm = output(program("helm3"), "version", "--template", "{{ .Version }}")
    assert f"HELM_VERSION={helm.removeprefix('v').partition('+')[0]}\n" in steps
    pins = re.findall(r"ansible-\w+==[\d.]+", steps)
    assert len(pins) == 2 and set(pins) <= set((CHECKOUT / "requirements-dev.txt").read_text().split())


@pytest.mark.parametrize("genuine", [True, False])
def test_helm_is_installed_only_if_its_checksum_fits(steps, genuine, tmp_path):
    """The step itself, with a local archive in place of the download."""
    with tarfile.open(archive := tmp_path / "download", "w:gz") as tar:
        for arch in ("amd64", "arm64"):
            tar.addfile(tarfile.TarInfo(f"linux-{arch}/helm"), io.BytesIO())
    env = dict(re.findall(r"^ARG (HELM_\w+)=(\S+)", steps, re.MULTILINE))
    if genuine:
        env.update({name: hashlib.sha256(archive.read_bytes()).hexdigest() for name in env if "SHA256" in name})
    (step,) = re.findall(r"^RUN (.*helm\.tgz.*)", steps, re.MULTILINE)
    done = run(
        "sh", "-c", f"curl() {{ cp download helm.tgz; }}; {step.replace('/usr/local/bin', '.')}", env=env, cwd=tmp_path
    )
    assert (done.returncode == 0, (tmp_path / "helm").exists()) == (genuine, genuine), done.stderr
