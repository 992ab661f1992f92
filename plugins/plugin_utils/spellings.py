"""Finds out how the numbers and booleans in a variable were typed, by reading their files again.

Ansible keeps the file, line and column of each key. A spelling counts only if YAML makes that very value of it.
"""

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
_UNQUOTED = re.compile(
    r"""(?:(?<![\w./-])([\w./-]++)["']?(?::[ \t]*|[ \t]*=[ \t]*)|[\[,][ \t]*)"""
    r"""([-+]?\.?[0-9][\w:.+-]*+|(?i:yes|no|on|off|true|false))(?=[\s,\]}]|$)"""
)


class _Occurrence(NamedTuple):
    """A value in a file. In a list, it has the list's key."""

    key: str
    value: Any
    spelling: str


@dataclass(frozen=True)
class _Template:
    """The words of the templates that a value comes from, and the values of the variables that they name."""

    words: frozenset[str] = frozenset()
    occurrences: tuple[_Occurrence, ...] = ()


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
        named = _spellings_of(template.occurrences, plain, {key, *template.words})
        return Unquoted(plain, named or _spellings_of(self._unpositioned.get(plain, ()), plain, {key}))

    def _entries(self, entries: Mapping[Any, Any], raw: Any, node: Any, template: _Template) -> Iterator[Any]:
        raws = raw if isinstance(raw, Mapping) else {}
        keys = {key: key for key in raws}  # The untemplated ones are sure to know their position.
        for key, value in entries.items():
            pair = self._pair(keys.get(key, key)) if isinstance(key, str) else _pair_in(node, key)
            name = key if isinstance(key, str) or not pair else pair[0].value
            if pair and value is None and pair[1].tag == _NO_COLON:
                yield name, Unquoted(None)
            else:
                yield name, self._marked(str(name), value, raws.get(key), pair[1] if pair else None, template)

    def _read_template(self, text: str) -> _Template:
        words: set[str] = set()
        occurrences: list[_Occurrence] = []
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
                            occurrences.append(_Occurrence(key, _unquoted(leaf), node.value))
        return _Template(frozenset(words), tuple(occurrences))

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
        if not (position := _position(key)):
            return None
        pair = _index(self._loader, position[0]).pairs.get(position[1:])
        return pair if pair and pair[0].value == key else None

    def _node(self, key: Any, value: Any) -> yaml.Node | None:
        """A value's YAML node. Of a variable that is set twice, Ansible keeps the first key, so ask the value first."""
        if (position := _position(value)) and (node := _index(self._loader, position[0]).values.get(position[1:])):
            return node
        return pair[1] if (pair := self._pair(key)) else None

    @cached_property
    def _unpositioned(self) -> dict[Any, list[_Occurrence]]:
        """The spellings of values with no position: those of INI, JSON, the command line and set_fact's copies."""
        paths = [
            self._variables.get("inventory_file"),
            *self._variables.get("ansible_inventory_sources", ()),
            *getattr(self._loader, "_FILE_CACHE", ()),
        ]
        texts = [each for each in context.CLIARGS.get("extra_vars") or () if each.startswith(("{", "["))]
        texts += (_text_without_comments(str(path)) for path in dict.fromkeys(paths) if path)
        pairs = {pair for text in texts for pair in _UNQUOTED.findall(text)}
        by_value: dict[Any, list[_Occurrence]] = {}
        for key, spelling in pairs:
            if (value := _parsed(spelling)) is not None:
                by_value.setdefault(value, []).append(_Occurrence(key, value, spelling))
        return by_value


def _spellings_of(occurrences: Iterable[_Occurrence], value: Any, keys: set[str]) -> frozenset[str]:
    """A value's possible spellings. An equal number under another key says only that it may be spelt so too."""
    equal = [each for each in occurrences if each.value == value and type(each.value) is type(value)]
    if same_key := frozenset(each.spelling for each in equal if each.key in keys):
        return same_key
    others = {each.spelling for each in equal if not each.key and not is_plain(value, each.spelling)}
    return frozenset({*others, str(value)}) if others and not isinstance(value, bool) else frozenset()


def _marked_text(text: str, template: _Template) -> Any:
    """The text, or an Unquoted if a template put a number in it. Before ansible-core 2.19, a number alone is text."""
    for key, value, spelling in template.occurrences:
        if key in template.words and type(value) in (int, float) and not is_plain(value, spelling):
            if text == str(value):
                return Unquoted(value, _spellings_of(template.occurrences, value, set(template.words)))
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
        return _parsed(node.value)
    return None


@cache
def _parsed(spelling: str) -> Any:
    """The value that YAML makes of a spelling, or else JSON or Python, which reads an INI inventory's values."""
    for read in (lambda text: yaml.load(text, yaml.CSafeLoader), lambda text: int(text, 0), float):
        with suppress(ValueError, yaml.YAMLError):
            if (value := _unquoted(read(spelling))) is not None:
                return value
    return None


def _pair_in(node: Any, key: Any) -> tuple[yaml.Node, yaml.Node] | None:
    pairs = node.value if isinstance(node, yaml.MappingNode) else ()
    return next((pair for pair in pairs if _is_same(_value_of(pair[0]), key)), None)


def _position(value: Any) -> tuple[str, int, int] | None:
    """The file, line and column of a value, if Ansible still keeps them: both ways to ask are private."""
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
        text = _decrypted(loader, path).decode("utf-8-sig")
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


def _decrypted(loader: Any, path: str) -> bytes:
    """A file's content, also from a Vault. Before ansible-core 2.19, the only public way would write it to disk."""
    is_public = hasattr(loader, "get_text_file_contents")
    content: bytes = loader.get_text_file_contents(path).encode() if is_public else loader._get_file_contents(path)[0]
    return content


def _text_without_comments(path: str) -> str:
    with suppress(OSError, ValueError):
        if Path(path).is_file() and Path(path).stat().st_size <= _MAX_BYTES:
            return re.sub(r"(?m)^\s*[#;].*", "", Path(path).read_text(encoding="utf-8-sig"))
    return ""
