"""Reads a values file as Helm does, and notes where each value stood and how it was written."""

import re
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

import yaml

from .findings import Failure, Finding, Id, blocker, warning
from .helm_scalars import key_text, resolve

MAX_BYTES = 10_000_000
MAX_DEPTH = 100

# What aliases may add to a file, in characters, with each value counting for some more.
_ALIAS_BUDGET = 10_000_000
_VALUE_WEIGHT = 100
_LOADER = yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader
_TAG = "tag:yaml.org,2002:"
_NOT_FINITE = re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")
_UNPRINTABLE = re.compile("[^\t\n\x20-\x7e\x85\xa0-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_LINE_BREAK = re.compile("[\n\x85\u2028\u2029]")
_FALSE_SPACE = re.compile("^ *[\t\xa0]|[:-]\xa0")
_NOT_A_SPACE = ("The line has a tab or a no-break space where YAML needs a space.", "Replace it with spaces.")
_TOO_DEEP = (f"The values nest more than {MAX_DEPTH} deep.", "Flatten them.", Id.TOO_DEEP)

Values = dict[str, Any]
Location = tuple[str | int, ...]


@dataclass
class Document:
    """A values file, and where and how each value was written.

    `starts` lists the keys and items that begin on each line, outermost first, except inside one-line [] and {}.
    `text_ends` is the column at which a line's last scalar ends: a # before that is no comment.
    `styles` holds a quote or | for a string, [ for a one-line collection, and a number's own spelling.
    """

    name: str
    lines: list[str]
    values: Values = field(default_factory=dict)
    starts: dict[int, list[Location]] = field(default_factory=dict)
    text_ends: dict[int, int] = field(default_factory=dict)
    styles: dict[Location, str] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)


def read_saved(name: str, content: str | bytes) -> Document:
    """Reads a file as it was saved, or an Application's inline values."""
    if len(content) > MAX_BYTES:
        reason = "The file is larger than 10 MB."
        raise Failure(blocker(Id.TOO_LARGE, name, reason, "Check that it is a values file; Helm stores far less."))
    try:
        text = content if isinstance(content, str) else content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Failure(blocker(Id.NOT_UTF_8, name, "The file is not UTF-8 text.", "Save it as UTF-8.")) from None
    return read(name, re.sub("\r\n?", "\n", text))


def read(name: str, text: str) -> Document:
    """Reads a text that has no byte order mark, and whose lines end in a line feed."""
    document = Document(name, _LINE_BREAK.split(text))
    if stray := _UNPRINTABLE.search(text):
        raise _invalid(name, text.count("\n", 0, stray.start()), "The line holds a control character.", "Delete it.")
    try:
        _EventReader(document, yaml.parse(text, Loader=_LOADER)).read()
    except yaml.MarkedYAMLError as error:
        raise _broken(document, error) from None
    return document


def _broken(document: Document, error: yaml.MarkedYAMLError) -> Failure:
    """The failure for a syntax error, whose own text would quote a line that may hold a password."""
    assert error.problem_mark is not None
    line = min(error.problem_mark.line, len(document.lines) - 1)
    since = error.context_mark.line if error.context_mark else line
    if "nesting depth" in str(error.problem):  # The parser looks ahead, and has a limit of its own.
        return _invalid(document.name, line, *_TOO_DEEP)
    for suspect in (line, max(line - 1, 0)):
        if _FALSE_SPACE.search(document.lines[suspect]):
            return _invalid(document.name, suspect, *_NOT_A_SPACE)
    context = f" ({error.context} from line {since + 1})" if since < line else ""
    reason = f"This is not valid YAML: {error.problem}{context}."
    fix = "Check the indentation, quotes and brackets on this line and above it."
    return _invalid(document.name, line, reason, fix)


def _invalid(name: str, line: int, reason: str, fix: str, id: Id = Id.INVALID_YAML) -> Failure:
    return Failure(blocker(id, f"{name}, line {line + 1}", reason, fix))


@dataclass(frozen=True)
class _Anchored:
    value: Any
    weight: int
    height: int


class _EventReader:
    """Builds values from the parser's events, so that a file past a limit is refused before the rest is parsed."""

    def __init__(self, document: Document, events: Iterator[Any]) -> None:
        self._document = document
        self._events = events
        self._anchors: dict[str, _Anchored] = {}
        self._weight = 0
        self._aliased = 0
        self._deepest = 0

    def read(self) -> None:
        for event in self._events:
            if not isinstance(event, yaml.NodeEvent):
                continue
            values = self._node(event, (), 0)
            if values is None:
                continue
            if not isinstance(values, dict):
                raise self._refuse(event, "The file does not hold a map of values.", "Write one 'key: value' a line.")
            if self._document.values:
                reason = "A second YAML document starts here. Some Helm releases ignore it, and others merge it."
                raise self._refuse(event, reason, "Put each document in a file of its own, and list those that count.")
            self._document.values = values

    def _refuse(self, event: Any, reason: str, fix: str, id: Id = Id.INVALID_YAML) -> Failure:
        return _invalid(self._document.name, event.start_mark.line, reason, fix, id)

    def _reach(self, event: Any, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise self._refuse(event, *_TOO_DEEP)
        self._deepest = max(self._deepest, depth)

    def _node(self, event: Any, location: Location | None, depth: int) -> Any:
        """The next value. `location` is None for a key."""
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event, depth)
        weight, deepest = self._weight, self._deepest
        self._weight += _VALUE_WEIGHT
        self._deepest = depth
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            value = self._scalar(event, location)
        elif location is None:
            fix = "If this is {{ }} text, put it in quotes."
            raise self._refuse(event, "A key is a map or a list here, which Helm cannot read.", fix)
        else:
            self._reach(event, depth + 1)
            collect = self._mapping if isinstance(event, yaml.MappingStartEvent) else self._sequence
            value = collect(event, location, depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = _Anchored(value, self._weight - weight, self._deepest - depth)
        self._deepest = max(deepest, self._deepest)
        return value

    def _alias(self, event: Any, depth: int) -> Any:
        anchored = self._anchors.get(event.anchor)
        if anchored is None:
            reason = "An alias refers to no anchor that is complete before it in this file."
            raise self._refuse(event, reason, "Define the anchor first, or quote the value if the * is part of it.")
        self._reach(event, depth + anchored.height)
        self._weight += anchored.weight
        self._aliased += anchored.weight
        if self._aliased > _ALIAS_BUDGET:
            reason = "The aliases expand to more than 100,000 values or 10 MB."
            raise self._refuse(event, reason, "Check for aliases that repeat other aliases.", Id.RUNAWAY_ALIASES)
        return deepcopy(anchored.value)

    def _scalar(self, event: Any, location: Location | None) -> Any:
        self._weight += len(event.value)
        self._cover(event)
        tag = (event.tag or "").removeprefix(_TAG)
        if tag not in ("", "str", "int", "float", "bool", "null"):
            reason = "A value has a YAML tag, which Helm would not act on."
            raise self._refuse(event, reason, "Give the plain value, in quotes if the ! is part of it.")
        is_text = tag == "str" or (not tag and bool(event.style))
        if not event.style and _FALSE_SPACE.search(event.value):
            raise self._refuse(event, *_NOT_A_SPACE)
        if not is_text and _NOT_FINITE.fullmatch(event.value):
            raise self._refuse(event, "Helm cannot read an infinite or undefined number.", "Put it in quotes.")
        value = event.value if is_text else resolve(event.value)
        if location is not None and is_text and event.style:
            self._document.styles[location] = event.style
        elif location is not None and type(value) in (int, float):
            self._document.styles[location] = event.value
        return value

    def _cover(self, event: Any) -> None:
        start, end, ends = event.start_mark, event.end_mark, self._document.text_ends
        is_block = event.style in ("|", ">")
        for line in range(start.line + is_block, end.line):
            ends[line] = len(self._document.lines[line])
        if is_block:
            ends[start.line] = start.column
        if event.value or event.style:
            ends[end.line] = end.column

    def _members(self, opening: Any, location: Location) -> Iterator[Any]:
        for event in self._events:
            if isinstance(event, yaml.CollectionEndEvent):
                if opening.flow_style and opening.start_mark.line == event.start_mark.line:  # type: ignore[union-attr]
                    self._document.styles[location] = "["
                return
            yield event

    def _start(self, opening: Any, event: Any, location: Location) -> None:
        if not (opening.flow_style and opening.start_mark.line == event.start_mark.line):
            self._document.starts.setdefault(event.start_mark.line, []).append(location)

    def _sequence(self, opening: Any, location: Location, depth: int) -> list[Any]:
        items: list[Any] = []
        for event in self._members(opening, location):
            self._start(opening, event, (*location, len(items)))
            items.append(self._node(event, (*location, len(items)), depth))
        return items

    def _mapping(self, opening: Any, location: Location, depth: int) -> Values:
        mapping: Values = {}
        written: set[str] = set()
        for event in self._members(opening, location):
            key = self._node(event, None, depth)
            if key == "<<" and not getattr(event, "style", None):
                self._merge(mapping, written, event, self._node(next(self._events), (*location, "<<"), depth))
                continue
            if isinstance(key, dict | list):
                raise self._refuse(event, "A key is a map or a list here, which Helm cannot read.", "Use plain text.")
            if key is None:
                raise self._refuse(event, "A key is empty or null here, which Helm cannot read.", "Put it in quotes.")
            name = key_text(key)
            if name in written:
                self._warn(event, Id.DUPLICATE_KEY, f"The key {name} occurs twice, and Helm reads only this one.")
            written.add(name)
            self._start(opening, event, (*location, name))
            mapping[name] = self._node(next(self._events), (*location, name), depth)
        return mapping

    def _merge(self, mapping: Values, written: set[str], event: Any, merged: Any) -> None:
        layers = merged if isinstance(merged, list) else [merged]
        if not all(isinstance(layer, dict) for layer in layers):
            raise self._refuse(event, "The merge key << needs a map or a list of maps.", "Give it an alias of a map.")
        inherited = {name: value for layer in reversed(layers) for name, value in layer.items()}
        # Unlike the YAML specification, Helm lets a merge overwrite the keys above it.
        for name in inherited:
            if name in written and mapping[name] != inherited[name]:
                self._warn(event, Id.MERGE_OVERRIDES, f"Helm lets this merge overwrite the key {name} above it.")
        mapping.update(inherited)

    def _warn(self, event: Any, id: Id, reason: str) -> None:
        place = f"{self._document.name}, line {event.start_mark.line + 1}"
        self._document.findings.append(warning(id, place, reason, "The result follows Helm. Check that you meant it."))
