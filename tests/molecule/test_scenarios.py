"""Every Molecule scenario, in one sandbox, against the collection as it is installed."""

import pytest

from sandbox.state import CHECKOUT

# These start from an empty Kubernetes. `default`, for the role cluster, leaves the cluster that the others work on.
FIRST = ["preflight", "operator", "default"]
SCENARIOS = [*FIRST, *sorted({path.parent.name for path in CHECKOUT.glob("molecule/*/molecule.yml")} - set(FIRST))]


@pytest.fixture(scope="module")
def installed(sandbox, tmp_path_factory):
    folder = tmp_path_factory.mktemp("collections")
    sandbox.run("ansible-galaxy", "collection", "install", CHECKOUT, "-p", folder, cwd=folder)
    return folder


def test_every_role_has_a_scenario():
    assert {path.name for path in (CHECKOUT / "roles").iterdir()} <= {"cluster", *SCENARIOS}


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_scenario(sandbox, installed, scenario, tmp_path):
    env = {"ANSIBLE_COLLECTIONS_PATH": str(installed), "MOLECULE_EPHEMERAL_DIRECTORY": str(tmp_path), "NO_COLOR": "1"}
    done = sandbox.run("molecule", "test", "--scenario-name", scenario, env=env, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "verify: Executed: Successful" in done.stdout + done.stderr
