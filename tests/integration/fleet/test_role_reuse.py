"""A role that is used twice in one play carries nothing over. Each use stops before it needs a cluster."""

import json

import pytest
import yaml

from sandbox.state import CHECKOUT
from tests.support.clusters import SLINKY, inventory
from tests.support.fleets import run_playbook

ROLES = sorted(path.name for path in (CHECKOUT / "roles").iterdir())


@pytest.mark.parametrize("role", ROLES)
def test_a_role_has_its_specs_its_readme_and_no_variables_of_its_own(role):
    folder = CHECKOUT / "roles" / role
    specs = yaml.safe_load((folder / "meta" / "argument_specs.yml").read_text())["argument_specs"]
    assert specs.keys() == {path.stem for path in (folder / "tasks").iterdir()}
    assert f"`{role}_result`" in (folder / "README.md").read_text()
    # Either would be visible to the whole play.
    assert not (folder / "defaults").exists() and not (folder / "vars").exists()
    assert yaml.safe_load((folder / "meta" / "main.yml").read_text())["allow_duplicates"]


def play(folder, **body):
    hosts = inventory(
        hpc={
            **SLINKY,
            "kubernetes": {"kubeconfig": str(folder / "absent")},
            "database": {"backend": "mariadb"},
            "accounts": {"accounts": [{"name": "lab"}]},
        }
    )
    (folder / "play.yml").write_text(
        json.dumps([{"hosts": "hpc", "gather_facts": False, "ignore_errors": True, **body}])
    )
    done = run_playbook(folder, folder / "play.yml", hosts)
    assert done.rc == 0, done.output
    return done


def ids(output):
    """The first blocker of each task that failed."""
    return [part.partition("id: ")[2].split()[0] for part in output.split("fatal: [hpc]")[1:]]


def test_each_role_forgets_its_inputs_and_its_result(tmp_path):
    tasks = []
    for role in ROLES:
        name = {"name": f"slipway.slurm.{role}"}
        check = {"assert": {"that": f"{role}_result.findings | map(attribute='id') | list == ['invalid-kubeconfig']"}}
        tasks += [{"import_role": name, "vars": {"slipway_misspelt": 1}}, {"include_role": name}]
        tasks.append({**check, "ignore_errors": False})
    assert ids(play(tmp_path, tasks=tasks).output) == ["unknown-key", "invalid-kubeconfig"] * len(ROLES)


def test_a_list_of_roles_runs_each_entry_with_its_own_inputs(tmp_path):
    plain, misspelt = {"role": "slipway.slurm.cluster"}, {"slipway_misspelt": 1}
    roles = [plain, {**plain, "slipway_timeout": "soon"}, {**plain, "vars": misspelt}, plain]
    assert ids(play(tmp_path, roles=roles).output) == [
        "invalid-kubeconfig",
        "invalid-value",
        "unknown-key",
        "invalid-kubeconfig",
    ]
