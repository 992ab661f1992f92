"""The manual says what the code does."""

import json
import re

import jsonschema
import pytest
import yaml
from ansible_collections.slipway.slurm.plugins.module_utils._model.findings import blockers, settle

from sandbox.state import CHECKOUT
from scripts import reference
from tests.support.clusters import checked

PAGES = [*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/*.md"), *CHECKOUT.glob("roles/*/README.md")]


def test_the_generated_pages_are_current():
    assert [path.name for path, text in reference.files().items() if path.read_text() != text] == [], "make reference"


def hosts_of(inventory):
    clusters = inventory["slurm_clusters"]
    return {host: {**clusters.get("vars", {}), **variables} for host, variables in clusters["hosts"].items()}


def examples():
    for path in CHECKOUT.glob("inventories/*/hosts.yml"):
        for host, variables in hosts_of(yaml.safe_load(path.read_text())).items():
            yield pytest.param(variables, id=f"{path.parent.name}-{host}")
    for page in PAGES:
        for number, text in enumerate(re.findall(r"^```yaml\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)):
            block = yaml.safe_load(text)
            described = hosts_of(block).values() if "slurm_clusters" in block else [block]
            for variables in (each for each in described if any(str(key).startswith("slipway_") for key in each)):
                yield pytest.param(variables, id=f"{page.stem}-{number}")


@pytest.mark.parametrize("variables", list(examples()))
def test_an_example_is_a_valid_description(variables):
    jsonschema.validate(variables, json.loads(reference.schema()))
    text = re.sub(r"\{\{.*?\}\}", "secret", json.dumps(variables))
    given = {name.removeprefix("slipway_"): value for name, value in json.loads(text).items() if "slipway_" in name}
    description, findings = checked(given)
    if "platform" not in given:  # A section alone must be readable; what it needs beside it is another matter.
        findings = [each for each in findings if each.id in ("unknown-key", "invalid-value", "ambiguous-value")]
    assert blockers(settle(findings, description.allow)) == []


def test_the_schema_refuses_a_misspelt_key():
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"slipway_nodes": [{"name": "a", "count": 1, "cpus": 2}]}, json.loads(reference.schema()))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(CHECKOUT)))
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
