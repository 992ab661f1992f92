"""Rules of docs/architecture.md that no linter holds, checked on the syntax trees of the source and the tests."""

import ast
import re
from collections import Counter
from functools import cache

import pytest

from sandbox.state import CHECKOUT

SOURCE = CHECKOUT / "plugins/module_utils"


@cache
def nodes(folder):
    """Every node of every file below the folder, with the file's path from there."""
    return [
        (path.relative_to(folder).as_posix(), node)
        for path in folder.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
    ]


def files_with(test, below=""):
    return {path for path, node in nodes(SOURCE) if path.startswith(below) and test(node)}


def attribute(*names):
    return lambda node: isinstance(node, ast.Attribute) and node.attr in names


def test_only_the_plan_of_an_account_that_may_not_ask_slurm_looks_at_an_id():
    def compares_an_id(node):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            return attribute("id")(node.func.value) and node.func.attr in ("startswith", "endswith")
        return isinstance(node, ast.Compare) and re.search(r"\bId\.|\.id (==|!=) '", ast.unparse(node))

    assert files_with(compares_an_id) == {"_features/plan/preview.py"}


@pytest.mark.parametrize(
    ("name", "exceptions"),
    [
        # In check mode it submits no probe job.
        ("check_mode", {"_features/verify/run.py"}),
        # The entry `database-moved:...` says that the records have been moved by hand, so no phase is needed.
        ("allow", {"_features/migrate/database/phase.py"}),
        ("approved_plan", set()),
        ("lease", set()),
    ],
)
def test_features_leave_the_safety_protocol_to_the_runner(name, exceptions):
    assert files_with(attribute(name), ("_features", "_cluster")) == exceptions


def test_work_on_a_cluster_reads_the_clock_that_it_is_given():
    def reads_the_time(node):
        return isinstance(node, ast.Attribute) and re.fullmatch(
            r"time\.(sleep|monotonic|time)|datetime\.now", ast.unparse(node)
        )

    assert files_with(reads_the_time, "_core") == {"_core/clock.py"}
    assert files_with(reads_the_time, ("_features", "_engine", "_cluster")) == set()


def test_no_two_public_classes_share_a_name():
    names = Counter(node.name for _, node in nodes(SOURCE) if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1 and not name.startswith("_")] == []


def test_no_test_patches_a_private_member():
    def private(call):
        texts = (each.value for each in call.args[:2] if isinstance(each, ast.Constant))
        return any(re.search(r"(^|\.)_[A-Za-z]\w*$", str(text)) for text in texts)

    patches = [
        (path, node)
        for path, node in nodes(CHECKOUT / "tests")
        if isinstance(node, ast.Call) and re.search(r"\b(setattr|patch|patch\.object)$", ast.unparse(node.func))
    ]
    assert len(patches) > 10
    assert [f"{path}:{call.lineno}" for path, call in patches if private(call)] == []
