"""The definitions keep the rules that AWX's API enforces, and fit the playbooks."""

import re
from dataclasses import fields

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._config.description.cluster import Description
from ansible_collections.slipway.slurm.plugins.module_utils._config.description.supplied import SUPPLIES
from ansible_collections.slipway.slurm.plugins.module_utils._features.rotate.credentials import BREAKS
from jinja2 import Environment, meta

from sandbox.state import CHECKOUT
from tests.support.awx import FOLDER, answered, definitions, questions

PLAYBOOKS = sorted(path.stem for path in CHECKOUT.glob("playbooks/*.yml"))


def each_of(*lists):
    return [item for name in lists for item in definitions()[name].values()]


def test_every_playbook_has_a_template_and_a_wrapper_that_awx_lists():
    assert sorted(definitions()["templates"]) == [f"Slurm {name}" for name in PLAYBOOKS]
    assert sorted(path.stem for path in FOLDER.glob("playbooks/*")) == PLAYBOOKS
    for name in PLAYBOOKS:
        text = (FOLDER / definitions()["templates"][f"Slurm {name}"]["playbook"]).read_text()
        assert re.search(rf"^ +ansible\.builtin\.import_playbook: slipway\.slurm\.{name}$", text, re.MULTILINE)


def test_nothing_prompts():
    paths = [path for folder in ("playbooks", "roles", "extensions") for path in (CHECKOUT / folder).rglob("*.yml")]
    assert [path for path in paths if re.search(r"\b(vars_prompt|pause|debugger):", path.read_text())] == []


def test_every_name_refers_to_something_defined():
    lists = {"project": "projects", "source_project": "projects", "inventory": "inventories"}
    lists["execution_environment"] = "execution_environments"
    for item in each_of("templates", "inventory_sources"):
        assert all(item[key] in definitions()[name] for key, name in lists.items() if key in item), item["name"]


def test_the_surveys_are_valid():
    for template in each_of("templates", "workflows"):
        survey = template["survey_spec"]
        assert template["survey_enabled"] is True and set(survey) == {"name", "description", "spec"}
        assert 0 < len(survey["spec"]) == len(questions(template))
        for question in survey["spec"]:
            assert question["type"] in ("text", "multiplechoice", "multiselect") and question["question_name"]
            assert isinstance(question["required"], bool) and isinstance(question.get("default", ""), str)
            if question["type"] != "text":
                assert all(isinstance(each, str) for each in question["choices"])
                assert question.get("default", question["choices"][0]) in question["choices"]


def test_a_question_is_an_input_of_its_playbook_and_hides_no_setting():
    settings = {f"slipway_{each.name}" for each in fields(Description)}
    read = "".join(path.read_text() for each in ("playbooks", "roles") for path in (CHECKOUT / each).rglob("*.yml"))
    for template in each_of("templates", "workflows"):
        asked = set(questions(template)) - {"slipway_also_allow"}
        assert template["name"] in ("Slurm adopt", "Slurm migrate_values") or not asked & settings
        assert [name for name in asked - settings if not re.search(rf"\b{name}\b", read)] == []
    assert questions(definitions()["templates"]["Slurm rotate"])["slipway_rotate"]["choices"] == list(BREAKS)


def test_nobody_who_may_only_launch_can_set_other_variables():
    assert not any(each.get("ask_variables_on_launch") for each in each_of("templates", "workflows"))


def test_the_credential_types_are_valid_and_inject_what_the_product_reads():
    injected = set()
    for kind in each_of("credential_types"):
        inputs, injectors = kind["inputs"], kind["injectors"]
        ids = {each["id"] for each in inputs["fields"]}
        assert kind["kind"] == "cloud" and set(inputs.get("required", ())) <= ids and set(injectors) <= {"env", "file"}
        for each in inputs["fields"]:
            assert set(each) <= {"id", "label", "help_text", "type", "secret", "multiline"} and each["label"]
            assert each.get("secret") or each["id"] == "access_key_id"
        templates = "".join(text for injector in injectors.values() for text in injector.values())
        used = meta.find_undeclared_variables(Environment().parse(templates))
        assert used == ids | ({"tower"} if "file" in injectors else set())
        injected |= set(injectors["env"])
    read = {name for supply in SUPPLIES for name in supply.settings.values()}
    assert injected == read | {"K8S_AUTH_KUBECONFIG", "KUBECONFIG"}


@pytest.mark.parametrize("run", ["create", "upgrade", "migrate", "site"])
def test_a_workflow_changes_nothing_before_its_approval(run):
    workflow = definitions()["workflows"][f"Slurm {run} with approval"]
    nodes = workflow["simplified_workflow_nodes"]
    wanted = ["Slurm plan", None, f"Slurm {run}", *([] if run == "site" else ["Slurm verify"])]
    assert [each.get("unified_job_template") for each in nodes] == wanted and nodes[1]["approval_node"]["name"]
    assert [each.get("success_nodes") for each in nodes] == [*([each["identifier"]] for each in nodes[1:]), None]
    assert not any(key in each for each in nodes for key in ("always_nodes", "failure_nodes"))
    for template in (definitions()["templates"][name] for name in wanted if name):
        # A template ignores what it does not ask for, so the workflow's limit would be lost.
        assert template["ask_limit_on_launch"] and template["ask_diff_mode_on_launch"]
        needed = {name for name, each in questions(template).items() if each["required"] and "default" not in each}
        assert needed <= {name for name, each in questions(workflow).items() if each["required"]}


def test_the_schedules_recur_and_answer_their_surveys():
    for schedule in each_of("schedules"):
        assert re.fullmatch(r"DTSTART:\d{8}T\d{6}Z RRULE:FREQ=(HOURLY|DAILY);INTERVAL=\d+", schedule["rrule"])
        answered(definitions()["templates"][schedule["unified_job_template"]], schedule.get("extra_data", {}))
