"""The manual says what the code does."""

import importlib
import json
import re
from functools import cache, reduce

import jsonschema
import pytest
import yaml
from ansible_collections.slipway.slurm.plugins.module_utils._ansible.execution import validated
from ansible_collections.slipway.slurm.plugins.module_utils._config.description.reading import read_description
from ansible_collections.slipway.slurm.plugins.module_utils._core.findings import Id, apply_allow_list, blockers

from sandbox.state import CHECKOUT
from scripts import reference
from tests.support.clusters import checked

PAGES = [*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/*.md"), *CHECKOUT.glob("roles/*/README.md")]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(CHECKOUT)))


def test_the_generated_pages_are_current():
    assert [path.name for path, text in reference.files().items() if path.read_text() != text] == [], "make reference"


def hosts_of(inventory):
    clusters = inventory["slurm_clusters"]
    return {host: {**clusters.get("vars", {}), **(variables or {})} for host, variables in clusters["hosts"].items()}


def blocks(page):
    return re.findall(r"^```yaml\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def examples():
    for path in CHECKOUT.glob("inventories/*/hosts.yml"):
        for host, variables in hosts_of(yaml.safe_load(path.read_text())).items():
            yield pytest.param(variables, id=f"{path.parent.name}-{host}")
    for page in PAGES:
        for number, text in enumerate(blocks(page)):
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
    assert blockers(apply_allow_list(findings, description.allow)) == []


def test_the_schema_refuses_a_misspelt_key():
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"slipway_nodes": [{"name": "a", "count": 1, "cpus": 2}]}, json.loads(reference.schema()))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each).replace(" ", "-").lower() for each in headings}


@each_page
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{name}#{anchor}"


def test_the_readme_leads_to_every_page():
    readme = (CHECKOUT / "README.md").read_text()
    assert [page.name for page in CHECKOUT.glob("docs/*.md") if f"(docs/{page.name}" not in readme] == []


def test_the_findings_and_the_troubleshooting_page_have_the_same_ids() -> None:
    cells = re.findall(r"^\| (`[^|]*)\|", (CHECKOUT / "docs/troubleshooting.md").read_text(), re.MULTILINE)
    assert set(re.findall(r"`([^`]+)`", " ".join(cells))) == set(Id)


def test_the_list_of_playbooks_and_roles_is_whole():
    names = [path.stem for pattern in ("playbooks/*.yml", "roles/*") for path in CHECKOUT.glob(pattern)]
    assert [name for name in names if f"`{name}`" not in (CHECKOUT / "docs/playbooks.md").read_text()] == []


@each_page
def test_commands_name_what_exists(page):
    text = page.read_text()
    playbooks = re.findall(r"ansible-playbook .*?slipway\.slurm\.(\w+)", text)
    assert [name for name in playbooks if not (CHECKOUT / "playbooks" / f"{name}.yml").exists()] == []
    paths = re.findall(r"-i (inventories/\S+)|python (benchmarks/\S+\.py)", text)
    assert [path for path in map("".join, paths) if not (CHECKOUT / path).exists()] == []
    targets = re.findall(r"(?:^    |`|^|=\S+ )make ([a-z0-9]+)(?:$|`|  | [A-Z]+=)", text, re.MULTILINE)
    phony = re.search(r"^\.PHONY:(.*)", (CHECKOUT / "Makefile").read_text(), re.MULTILINE)[1].split()
    assert [name for name in targets if name not in phony] == []


@cache
def source():
    patterns = ("plugins/**/*.py", "playbooks/**/*.yml", "roles/**/*.yml")
    return "".join(path.read_text() for pattern in patterns for path in CHECKOUT.glob(pattern))


@each_page
def test_variables_exist(page):
    settings = json.loads(reference.schema())["properties"]
    for name, keys in set(re.findall(r"\b(slipway_[a-z_0-9]*[a-z0-9])\b((?:\.[a-z_0-9]+)*)", page.read_text())):
        if name not in settings:
            assert re.search(rf"\b{name}\b", source()), name
        elif keys and name not in ("slipway_overrides", "slipway_defaults"):
            tree = reduce(lambda inner, key: {key: inner}, reversed(keys.split(".")[1:]), "text")
            findings = read_description({name.removeprefix("slipway_"): tree})[1]
            assert [each for each in findings if each.id == "unknown-key"] == []


def module_calls(node):
    if isinstance(node, dict):
        for key, value in node.items():
            if str(key).startswith("slipway.slurm."):
                yield key.removeprefix("slipway.slurm."), value or {}
            else:
                yield from module_calls(value)
    elif isinstance(node, list):
        for each in node:
            yield from module_calls(each)


def module(name):
    return importlib.import_module(f"ansible_collections.slipway.slurm.plugins.modules.{name}")


def example_tasks():
    texts = [(page.stem, text) for page in PAGES for text in blocks(page)]
    texts += [(path.stem, module(path.stem).EXAMPLES) for path in sorted(CHECKOUT.glob("plugins/modules/*.py"))]
    for place, text in texts:
        for name, arguments in module_calls(yaml.safe_load(text)):
            yield pytest.param(name, arguments, id=f"{place}-{name}")


@pytest.mark.parametrize(("name", "arguments"), list(example_tasks()))
def test_an_example_task_has_valid_options(name, arguments):
    task = module(name).TASK
    samples = {"dict": {}, "list": [], "int": 1, "bool": True}
    for key, value in arguments.items():
        if isinstance(value, str) and value.startswith("{{"):
            arguments[key] = samples.get(task.argument_spec[key]["type"], value)
    validated(task, arguments)
