"""ansible-doc renders every plugin and role, and antsibull-docs finds no fault in them."""

import re
import subprocess

import pytest
import yaml

from sandbox.state import CHECKOUT

PATTERNS = {
    "module": "plugins/modules/*.py",
    "lookup": "plugins/lookup/*.py",
    "filter": "plugins/filter/*.py",
    "inventory": "plugins/inventory/*.py",
    "role": "roles/*",
}


def run(*words, cwd=CHECKOUT):
    done = subprocess.run(words, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def test_no_kind_of_plugin_is_left_out():
    without_pages = {"action", "doc_fragments", "module_utils", "plugin_utils", "__pycache__"}
    kinds = {path.name.removesuffix("s") for path in CHECKOUT.glob("plugins/*/") if path.name not in without_pages}
    assert kinds == set(PATTERNS) - {"role"}


@pytest.mark.parametrize("kind", PATTERNS)
def test_each_has_a_page(kind):
    names = [f"slipway.slurm.{path.stem}" for path in CHECKOUT.glob(PATTERNS[kind])]
    done = run("ansible-doc", "--type", kind, *names)
    # The newest ansible-core warns about a collection of its own.
    assert not re.search(r"(WARNING|ERROR)(?!.*_protomatter)", done.stderr), done.stderr
    headings = re.findall(r"^> .*?(slipway\.slurm\.\w+)", done.stdout.lower(), re.MULTILINE)
    assert names and set(headings) == set(names)


def test_antsibull_docs_accepts_the_installed_collection(tmp_path):
    run("ansible-galaxy", "collection", "install", "--force", CHECKOUT, "-p", tmp_path, cwd=tmp_path)
    checks = ("--plugin-docs", "--validate-collection-refs=self", "--skip-rstcheck")
    run("antsibull-docs", "lint-collection-docs", *checks, tmp_path / "ansible_collections/slipway/slurm", cwd=tmp_path)


def test_no_plugin_was_added_in_a_later_version_than_this():
    def numbers(version):
        return [int(part) for part in version.split(".")]

    texts = (path.read_text() for path in CHECKOUT.glob("plugins/*/*.py"))
    added = [numbers(each) for text in texts for each in re.findall(r"version_added: ([\d.]+)", text)]
    assert max(added) <= numbers(yaml.safe_load((CHECKOUT / "galaxy.yml").read_text())["version"])
