"""Finds out how the numbers and booleans in a variable were typed, by reading their files again.

Ansible keeps the file, line and column of each key. A spelling counts only if YAML makes that very value of it.
"""

from __future__ import annotations

import datetime
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from ansible import context
from ansible.errors import AnsibleError

from ..module_utils._core.unquoted import Unquoted, is_plain

try:
    from ansible._internal._datatag._tags import Origin
except ImportError:
    Origin = None

_MAX_BYTES = 10_000_000
_TEMPLATE = re.compile(r"\{\{.*?\}\}|\{%.*?%\}", re.DOTALL)
_NO_COLON = "!no-colon"
"""Marks the value of `gang` in `{PreemptMode: suspend,gang}`."""
_WORD = re.compile(r"[A-Za-z_]\w*")
# An unquoted number or boolean in INI, JSON or one line of YAML, and its key if it has one.
_LOOSE = re.compile(
    r"""(?:(?<![\w./-])([\w./-]++)["']?(?::[ \t]*|[ \t]*=[ \t]*)|[\[,][ \t]*)"""
    r"""([-+]?\.?[0-9][\w:.+-]*+|(?i:yes|no|on|off|true|false))(?=[\s,\]}]|$)"""
)


class _Seen(NamedTuple):
    """A value in a file. In a list, it has the list's key."""

    key: str
    value: Any
    spelling: str


@dataclass(frozen=True)
class _Template:
    """The words of the templates that a value comes from, and the values of the variables that they name."""

    words: frozenset[str] = frozenset()
    seen: tuple[_Seen, ...] = ()


class Spellings:
    def __init__(self, loader: Any, variables: Mapping[str, Any]) -> None:
        self._loader, self._variables = loader, variables
        self._template = cache(self._read_template)

    def marked(self, key: str, value: Any, untemplated: Any = None) -> Any:
        """The value as plain data, with an Unquoted for all that is not text. `key` is Ansible's own object."""
        return self._marked(key, value, untemplated, self._node(key, untemplated), _Template())

    def _marked(self, key: str, value: Any, raw: Any, node: yaml.Node | None, template: _Template) -> Any:
        text = raw if isinstance(raw, str) else node.value if raw is None and _is_text(node) and node else ""
        if text != value and _TEMPLATE.search(text):
            template, raw, node = self._template(text), None, None
        if isinstance(value, Mapping):
            return dict(self._entries(value, raw, node, template))
        if isinstance(value, list | tuple):
            raws = raw if isinstance(raw, list) and len(raw) == len(value) else [None] * len(value)
            is_same = isinstance(node, yaml.SequenceNode) and len(node.value) == len(value)
            nodes = node.value if node and is_same else [None] * len(value)
            return [self._marked(key, *each, template) for each in zip(value, raws, nodes, strict=True)]
        if isinstance(value, str):
            return _marked_text(value, template)
        if (plain := _unquoted(value)) is None:
            return value
        if node and _is_same(_value_of(node), plain):
            return Unquoted(plain, frozenset([node.value]))
        named = _among(template.seen, plain, {key, *template.words})
        return Unquoted(plain, named or _among(self._loose.get(plain, ()), plain, {key}))

    def _entries(self, entries: Mapping[Any, Any], raw: Any, node: Any, template: _Template) -> Iterator[Any]:
        raws = raw if isinstance(raw, Mapping) else {}
        keys = {key: key for key in raws}  # The untemplated ones are sure to know their place.
        for key, value in entries.items():
            pair = self._pair(keys.get(key, key)) if isinstance(key, str) else _pair_in(node, key)
            name = key if isinstance(key, str) or not pair else pair[0].value
            if pair and value is None and pair[1].tag == _NO_COLON:
                yield name, Unquoted(None)
            else:
                yield name, self._marked(str(name), value, raws.get(key), pair[1] if pair else None, template)

    def _read_template(self, text: str) -> _Template:
        words: set[str] = set()
        seen: list[_Seen] = []
        pending = [text]
        while pending:
            for word in set(_WORD.findall(" ".join(_TEMPLATE.findall(pending.pop())))) - words:
                words.add(word)
                if word in self._names and word not in ("vars", "hostvars", "groups"):
                    value = self._variables[word]
                    for key, leaf, node in self._leaves(word, value, self._node(self._names[word], value)):
                        if isinstance(leaf, str):
                            pending.append(leaf)
                        elif node and _is_same(_value_of(node), leaf):
                            seen.append(_Seen(key, _unquoted(leaf), node.value))
        return _Template(frozenset(words), tuple(seen))

    def _leaves(self, key: str, value: Any, node: yaml.Node | None) -> Iterator[tuple[str, Any, yaml.Node | None]]:
        if isinstance(value, dict):
            for name, item in value.items():
                yield from self._leaves(str(name), item, self._node(name, item))
        elif isinstance(value, list):
            nodes = dict(enumerate(node.value)) if isinstance(node, yaml.SequenceNode) else {}
            for index, item in enumerate(value):
                yield from self._leaves(key, item, nodes.get(index))
        else:
            yield key, value, node

    @cached_property
    def _names(self) -> dict[str, str]:
        return {name: name for name in self._variables}

    def _pair(self, key: Any) -> tuple[yaml.Node, yaml.Node] | None:
        if not (place := _place(key)):
            return None
        pair = _index(self._loader, place[0]).pairs.get(place[1:])
        return pair if pair and pair[0].value == key else None

    def _node(self, key: Any, value: Any) -> yaml.Node | None:
        """Of a variable that is set twice, Ansible keeps the first key and the last value. So the value goes first."""
        if (place := _place(value)) and (node := _index(self._loader, place[0]).values.get(place[1:])):
            return node
        return pair[1] if (pair := self._pair(key)) else None

    @cached_property
    def _loose(self) -> dict[Any, list[_Seen]]:
        """For values with no place: those of INI, JSON and the command line, and those that set_fact has copied."""
        paths = [
            self._variables.get("inventory_file"),
            *self._variables.get("ansible_inventory_sources", ()),
            *getattr(self._loader, "_FILE_CACHE", ()),
        ]
        texts = [each for each in context.CLIARGS.get("extra_vars") or () if each.startswith(("{", "["))]
        texts += (_saved_text(str(path)) for path in dict.fromkeys(paths) if path)
        pairs = {pair for text in texts for pair in _LOOSE.findall(text)}
        by_value: dict[Any, list[_Seen]] = {}
        for key, spelling in pairs:
            if (value := _reading(spelling)) is not None:
                by_value.setdefault(value, []).append(_Seen(key, value, spelling))
        return by_value


def _among(seen: Iterable[_Seen], value: Any, keys: set[str]) -> frozenset[str]:
    """Under another key, an equal number says only that this one may be spelt in that way too."""
    equal = [each for each in seen if each.value == value and type(each.value) is type(value)]
    if same_key := frozenset(each.spelling for each in equal if each.key in keys):
        return same_key
    others = {each.spelling for each in equal if not each.key and not is_plain(value, each.spelling)}
    return frozenset({*others, str(value)}) if others and not isinstance(value, bool) else frozenset()


def _marked_text(text: str, template: _Template) -> Any:
    """Before ansible-core 2.19, a template gives text even where it is one number."""
    for key, value, spelling in template.seen:
        if key in template.words and type(value) in (int, float) and not is_plain(value, spelling):
            if text == str(value):
                return Unquoted(value, _among(template.seen, value, set(template.words)))
            if re.search(rf"(?<![0-9.]){re.escape(str(value))}(?![0-9])", text):
                return Unquoted(text)
    return text


def _unquoted(value: Any) -> Any:
    """The value without Ansible's tags, or None unless YAML makes such a value of unquoted text."""
    if isinstance(value, bool | datetime.date):
        return value
    return int(value) if isinstance(value, int) else float(value) if isinstance(value, float) else None


def _is_same(read: Any, value: Any) -> bool:
    plain = _unquoted(value)
    return plain is not None and read == plain and (type(read) is type(plain) or isinstance(plain, datetime.date))


def _is_text(node: yaml.Node | None) -> bool:
    return isinstance(node, yaml.ScalarNode) and node.tag.endswith(":str")


def _value_of(node: yaml.Node) -> Any:
    if isinstance(node, yaml.ScalarNode) and node.tag.endswith((":int", ":float", ":bool", ":timestamp")):
        return _reading(node.value)
    return None


@cache
def _reading(spelling: str) -> Any:
    """What YAML makes of it, or else JSON or Python, which reads an INI inventory's values."""
    for read in (lambda text: yaml.load(text, yaml.CSafeLoader), lambda text: int(text, 0), float):
        with suppress(ValueError, yaml.YAMLError):
            if (value := _unquoted(read(spelling))) is not None:
                return value
    return None


def _pair_in(node: Any, key: Any) -> tuple[yaml.Node, yaml.Node] | None:
    pairs = node.value if isinstance(node, yaml.MappingNode) else ()
    return next((pair for pair in pairs if _is_same(_value_of(pair[0]), key)), None)


def _place(value: Any) -> tuple[str, int, int] | None:
    """From ansible-core 2.19 it is a tag, and before that an attribute. Neither is a promise, so it may be missing."""
    if Origin is None:
        path, line, column = getattr(value, "ansible_pos", None) or (None, 0, 0)
    else:
        origin = Origin.get_tag(value)
        path, line, column = (origin.path, origin.line_num, origin.col_num) if origin else (None, 0, 0)
    return (str(path), line - 1, column - 1) if path and line and column else None


@dataclass(frozen=True)
class _Index:
    """A file's entries by the line and column of their key, and its values by their own."""

    pairs: dict[tuple[int, int], tuple[yaml.Node, yaml.Node]]
    values: dict[tuple[int, int], yaml.Node]


@cache
def _index(loader: Any, path: str) -> _Index:
    index = _Index({}, {})
    try:
        text = loader._get_file_contents(path)[0].decode("utf-8-sig")  # This one opens a Vault file too.
        pending = [yaml.compose(text, yaml.CSafeLoader)]
    except (AnsibleError, OSError, AttributeError, ValueError, yaml.YAMLError):
        return index
    done, lines = set(), [*text.splitlines(), ""]
    while pending:
        if id(node := pending.pop()) in done:
            continue
        done.add(id(node))
        if isinstance(node, yaml.SequenceNode):
            pending += node.value
        for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
            index.pairs[key.start_mark.line, key.start_mark.column] = key, value
            index.values[value.start_mark.line, value.start_mark.column] = value
            is_empty = value.tag.endswith(":null") and not value.value
            if is_empty and not lines[key.end_mark.line][key.end_mark.column :].lstrip().startswith(":"):
                value.tag = _NO_COLON
            pending.append(value)
    return index


def _saved_text(path: str) -> str:
    with suppress(OSError, ValueError):
        if Path(path).is_file() and Path(path).stat().st_size <= _MAX_BYTES:
            return re.sub(r"(?m)^\s*[#;].*", "", Path(path).read_text(encoding="utf-8-sig"))
    return ""
