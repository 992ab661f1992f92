"""The finding ids that the source can give, read from its syntax trees.

A function, or a class's constructor, with a parameter named `id` takes a finding's id. What is passed there is followed
through the names that its own file assigns.
"""

import ast
import re
from collections import defaultdict
from functools import cache

from sandbox.state import CHECKOUT

ID = re.compile(r"[a-z][a-z0-9]*(-[a-z0-9]+)*")


@cache
def _trees():
    return [ast.parse(path.read_text()) for path in CHECKOUT.glob("plugins/**/*.py")]


def _nodes(kind, trees=None):
    return [node for tree in trees or _trees() for node in ast.walk(tree) if isinstance(node, kind)]


def _parameters(node):
    if isinstance(node, ast.FunctionDef):
        return [each.arg for each in node.args.args if each.arg not in ("self", "cls")]
    for each in node.body:
        if isinstance(each, ast.FunctionDef) and each.name == "__init__":
            return _parameters(each)
    return [each.target.id for each in node.body if isinstance(each, ast.AnnAssign)]


def _names(callee):
    """Both names of `(hazard if grave else warning)(...)`."""
    if isinstance(callee, ast.IfExp):
        return _names(callee.body) + _names(callee.orelse)
    return [getattr(callee, "id", None) or getattr(callee, "attr", "")]


def _texts(node, assigned, seen=()):
    if isinstance(node, ast.Constant):
        return {node.value} if isinstance(node.value, str) and ID.fullmatch(node.value) else set()
    if isinstance(node, ast.Name):
        parts, seen = [] if node.id in seen else assigned[node.id], (*seen, node.id)
    elif isinstance(node, ast.IfExp):
        parts = [node.body, node.orelse]
    elif isinstance(node, ast.Dict):
        parts = node.values
    elif isinstance(node, ast.Subscript):
        return {text for text in _texts(node.value, assigned, seen) if "-" in text}  # A table has other words too.
    elif isinstance(node, ast.Call) and _names(node.func) == ["get"]:
        parts = [node.func.value, *node.args[1:]]
    else:
        parts = getattr(node, "elts", node.values if isinstance(node, ast.BoolOp) else [])
    return {text for part in parts for text in _texts(part, assigned, seen)}


def _in_tables(tree):
    """Ids in a tuple beside a sentence, under the key "id", or in an enumeration of faults."""
    for row in _nodes(ast.Tuple, [tree]):
        texts = [each.value for each in row.elts if isinstance(each, ast.Constant) and isinstance(each.value, str)]
        if " " in "".join(texts) or any(isinstance(each, ast.JoinedStr) for each in row.elts):
            yield from (text for text in texts if "-" in text and ID.fullmatch(text))
    for table in _nodes(ast.Dict, [tree]):
        for key, value in zip(table.keys, table.values, strict=True):
            if getattr(key, "value", None) == "id":
                yield from _texts(value, defaultdict(list))
    for enumeration in _nodes(ast.ClassDef, [tree]):
        if enumeration.name == "Fault":
            yield from (each.value.value for each in enumeration.body if isinstance(each, ast.Assign))


def given():
    places = defaultdict(set)
    for node in _nodes((ast.FunctionDef, ast.ClassDef)):
        if "id" in (parameters := _parameters(node)):
            places[node.name].add(parameters.index("id"))
    found = set()
    for tree in _trees():
        assigned = defaultdict(list)
        for node in _nodes(ast.Assign, [tree]):
            for name in _nodes(ast.Name, node.targets):
                assigned[name.id].append(node.value)
        for call in _nodes(ast.Call, [tree]):
            indexes = {index for name in _names(call.func) for index in places.get(name, ())}
            arguments = [call.args[index] for index in indexes if index < len(call.args)]
            arguments += [each.value for each in call.keywords if each.arg == "id"]
            if len(call.args) == 4 and {"reason", "fix"} & {getattr(each, "id", "") for each in call.args}:
                arguments += [each for each in call.args[:1] if isinstance(each, ast.Constant)]
            found.update(text for argument in arguments for text in _texts(argument, assigned))
        found.update(_in_tables(tree))
    return found
