"""A misspelt or empty input stops a playbook before it asks any cluster."""

import re

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._config.description import inputs
from ansible_collections.slipway.slurm.plugins.module_utils._config.description.cluster import DESCRIPTION
from ansible_collections.slipway.slurm.plugins.module_utils._config.description.reading import read_description

from sandbox.state import CHECKOUT
from tests.support.playbooks import INVENTORY, play

PLAYBOOKS = sorted(path.stem for path in CHECKOUT.glob("playbooks/*.yml"))
ROLES = sorted(path.name for path in CHECKOUT.glob("roles/*"))
ADVICE = "write 'slipway_drain_nodes', the nearest"


@pytest.fixture
def run(tmp_path):
    (tmp_path / "hosts.yml").write_text(INVENTORY)
    return lambda *words: play(tmp_path, "-i", "hosts.yml", *words)


def test_the_list_of_inputs_is_what_the_playbooks_and_roles_read():
    paths = [*CHECKOUT.glob("playbooks/**/*.yml"), *CHECKOUT.glob("roles/*/tasks/*.yml")]
    read = set(re.findall(r"\bslipway_(\w+)", "".join(path.read_text() for path in paths)))
    listed = {*inputs.INPUTS, *inputs.RESULTS} - {"hosts", "ship_modules", "files"}  # Plugins read these three.
    assert read - {*DESCRIPTION.settings, "defaults", "plans"} == listed


@pytest.mark.parametrize("name", inputs.INPUTS)
@pytest.mark.parametrize("value", ["x", ""])
def test_an_input_without_its_last_letter_is_refused_with_its_name(name, value):
    (finding,) = [each for each in read_description({name[:-1]: value})[1] if each.id == "unknown-key"]
    assert (finding.path, f"'slipway_{name}'" in finding.fix) == (f"slipway_{name[:-1]}", True)


@pytest.mark.parametrize("name", ["slipwy_purge", "SLIPWAY_PURGE", "slipway-purge", "silpway_purge"])
def test_a_misspelt_prefix_is_refused_and_others_variables_are_not(name):
    (finding,) = inputs.misprefixed([name, "ansible_version", "slurm_version", "gateway_name", "drain_nodes"])
    assert (finding.path, finding.fix) == (name, "Write 'slipway_purge'.")


@pytest.mark.parametrize("playbook", PLAYBOOKS)
def test_every_playbook_refuses_a_misspelt_input(run, playbook):
    done = run(f"slipway.slurm.{playbook}", "-e", "slipway_drain_node=cpu-0")
    assert done.rc and ADVICE in done.output, done.output


def test_every_role_refuses_it(run, tmp_path):
    use = "  - {{block: [{{include_role: {{name: slipway.slurm.{}}}}}], rescue: [{{debug: {{msg: REFUSED}}}}]}}\n"
    (tmp_path / "play.yml").write_text(
        "- hosts: lab\n  gather_facts: false\n  tasks:\n" + "".join(map(use.format, ROLES))
    )
    attempts = run("play.yml", "-e", "slipway_drain_node=cpu-0").output.split("REFUSED")[:-1]
    assert [ADVICE in each for each in attempts] == [True] * len(ROLES)


@pytest.mark.parametrize(
    ("playbook", "words", "expected"),
    [
        ("drain", ["-e", "slipway_drain_nodes="], "[empty-selection] slipway_drain_nodes"),
        ("drain", ["-e", '{"slipway_drain_groups": null}'], "[empty-selection] slipway_drain_groups"),
        ("resume", ["-e", "slipway_drain_nodes=, slipway_drain_groups="], "[empty-selection]"),
        ("drain", ["-e", "drain_nodes=cpu-0"], "Write 'slipway_drain_nodes'"),
        ("drain", ["-e", "slipway_hosts="], "[no-cluster-selected] slipway_hosts"),
        ("drain", ["--limit", ""], "[no-cluster-selected] --limit"),
        # These get as far as looking for the cluster.
        ("drain", ["-e", "slipway_drain_nodes=ALL slipway_drain_groups="], "[invalid-kubeconfig]"),
        ("resume", ["-e", "slipway_drain_nodes= slipway_drain_groups= awx_job_id=1"], "[invalid-kubeconfig]"),
    ],
)
def test_a_selection_that_names_nothing_is_not_everything(run, playbook, words, expected):
    done = run(f"slipway.slurm.{playbook}", *words)
    assert done.rc and expected in done.output, done.output
