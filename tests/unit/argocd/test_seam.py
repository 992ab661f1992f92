"""Only the delivery package and the description know the deliveries by name."""

import ast
from pathlib import Path

import pytest

PLUGINS = Path(__file__).parents[3] / "plugins"
NAMES = ("helm", "argocd")
ALLOWED = ("module_utils/_cluster/delivery/", "module_utils/_config/description/cluster.py")


def branches(source):
    """The lines that compare the setting `delivery` with a name, or anything with `argocd`."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Compare | ast.Match):
            parts = list(ast.walk(node if isinstance(node, ast.Compare) else node.subject))
            words = {each.value for each in parts if isinstance(each, ast.Constant)}
            setting = any(getattr(each, "attr", getattr(each, "id", "")) == "delivery" for each in parts)
            if "argocd" in words or (
                (setting or "delivery" in words) and (isinstance(node, ast.Match) or words & {*NAMES})
            ):
                yield node.lineno


@pytest.mark.parametrize(
    "source",
    ['a.delivery != "helm"', 'how in ("argocd",)', 'a["delivery"] == "helm"', "match a.delivery:\n case _: pass"],
)
def test_each_form_of_branch_is_found(source):
    assert list(branches(source)) == [1]


def test_no_other_code_branches_on_a_delivery_s_name():
    files = {str(path.relative_to(PLUGINS)): path for path in PLUGINS.rglob("*.py")}
    assert files
    others = {name: path for name, path in files.items() if not name.startswith(ALLOWED)}
    assert [f"{name}:{line}" for name, path in others.items() for line in branches(path.read_text())] == []
