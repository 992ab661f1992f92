"""Types that hold other values: sections, lists and maps."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any

from ..._core.findings import Finding, Id, blocker
from ..._core.quoting import shown_key
from ..._slurm.conf import spelling
from .core import Invalid, Setting, Type, kind_of, unknown_key
from .scalars import QUOTE_IT, TEXT, Duration, Text

MAX_DEPTH = 50
MAX_ITEMS = 100_000
PREFIX = "slipway_"


def child_path(path: str, key: str) -> str:
    """A setting's path as the inventory spells it, with the variables' prefix at the top level."""
    return f"{path}.{key}" if path else f"{PREFIX}{key}"


def _mapping(value: Any) -> Mapping[Any, Any]:
    if not isinstance(value, Mapping):
        raise Invalid(f"This is {kind_of(value)}, where a map is needed.", "Write it as 'key: value' lines.")
    return value


def is_unset(value: Any) -> bool:
    """Whether a value means the default, as an empty section and the empty answer to a survey do."""
    return value is None or value == ""


class Section(Type):
    """A dataclass of settings. With `shorthand`, plain text stands for a map with that one key."""

    label = "section"

    def __init__(self, cls: type, shorthand: str = "") -> None:
        self.cls, self.shorthand = cls, shorthand
        self.settings: dict[str, Setting] = {field.name: field.metadata["setting"] for field in fields(cls)}

    def parse(self, value: Any, path: str, findings: list[Finding]) -> Any:
        given = {self.shorthand: value} if self.shorthand and isinstance(value, str) else _mapping(value)
        unknown = (shown_key(key) for key in given if key not in self.settings)
        findings.extend(unknown_key(child_path(path, key), key, self.settings) for key in unknown)
        values = {}
        for name, setting in self.settings.items():
            at = child_path(path, name)
            values[name] = setting.type.placeholder if setting.required else setting.default
            if not is_unset(given.get(name)):
                values[name] = setting.type.read(given[name], at, findings, values[name])
            elif setting.required:
                findings.append(blocker(Id.MISSING_SETTING, at, "This setting is required.", f"Set it. {setting.doc}"))
        return self.cls(**values)

    def dump(self, value: Any) -> dict[str, Any]:
        return {
            name: setting.type.dump(getattr(value, name))
            for name, setting in self.settings.items()
            if getattr(value, name) != setting.default
        }

    def json_schema(self) -> dict[str, Any]:
        return {
            "type": ["object", "null", *(["string"] if self.shorthand else [])],
            "additionalProperties": False,
            "required": [name for name, setting in self.settings.items() if setting.required],
            "properties": {
                name: {"description": setting.doc, **setting.type.json_schema()}
                for name, setting in self.settings.items()
            },
        }


@dataclass(frozen=True)
class ListOf(Type):
    """A list, or text with its items between `separator`. No two items may have the same attribute `unique`."""

    item: Type
    unique: str = ""
    separator: str = ","
    placeholder: tuple[()] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "label", f"list of {self.item.label}")

    def parse(self, value: Any, path: str, findings: list[Finding]) -> tuple[Any, ...]:
        if isinstance(value, str):
            value = [item.strip() for item in value.split(self.separator) if item.strip()]
        if not isinstance(value, list | tuple):
            raise Invalid(f"This is {kind_of(value)}, where a list is needed.", "Start each item with '- '.")
        if len(value) > MAX_ITEMS:
            raise Invalid(f"This list is longer than the limit of {MAX_ITEMS} items.", "Shorten it.")
        items = [self.item.read(item, f"{path}[{index}]", findings, None) for index, item in enumerate(value)]
        seen = set()
        for index, item in enumerate(items):
            key = getattr(item, self.unique, None)
            if key and key in seen:
                at = f"{path}[{index}].{self.unique}"
                findings.append(blocker(Id.DUPLICATE, at, f"'{key}' is listed twice.", "Rename or remove one of them."))
            seen.add(key)
        return tuple(item for item in items if item is not None)

    def dump(self, value: tuple[Any, ...]) -> list[Any]:
        return [self.item.dump(item) for item in value]

    def json_schema(self) -> dict[str, Any]:
        return {"type": ["array", "string", "null"], "items": self.item.json_schema()}


@dataclass(frozen=True)
class MapOf(Type):
    key: Text
    value: Type
    label: str = "map"

    def parse(self, value: Any, path: str, findings: list[Finding]) -> dict[str, Any]:
        entries = {}
        for name, item in _mapping(value).items():
            at = f"{path}.{shown_key(name)}"
            key = self.key.read(name, at, findings, None)
            parsed = None if item is None else self.value.read(item, at, findings, None)
            if key is not None and parsed is not None:
                entries[key] = parsed
        return entries

    def json_schema(self) -> dict[str, Any]:
        return {"type": ["object", "null"], "additionalProperties": self.value.json_schema()}


class _LabelValue(Type):
    label = "text"
    json_type = TEXT.json_type

    def parse(self, value: Any, path: str, findings: list[Finding]) -> str:
        # `true` and `yes` are different labels, and YAML has already made them one.
        return "" if value == "" else TEXT.parse(value, path, findings)


@dataclass(frozen=True)
class Conf(Type):
    """Keys of a Slurm configuration file, with every value as text. Slurm reads keys without regard to case."""

    one_line: bool = False
    """All keys share one line, as a partition's do, so a space would start another key."""
    label: str = "map of Slurm keys"

    TIMES = ("maxtime", "defaulttime", "prioritydecayhalflife", "prioritymaxage", "preemptexempttime")
    json_type = ("object", "null")

    def parse(self, value: Any, path: str, findings: list[Finding]) -> dict[str, str]:
        entries: dict[str, str] = {}
        for key, item in _mapping(value).items():
            at = f"{path}.{shown_key(key)}"
            try:
                if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", str(key)):
                    raise Invalid("This is not a Slurm key.", "Write one word, such as MaxJobCount.")
                if key.lower() in map(str.lower, entries):
                    raise Invalid(f"Slurm reads '{key}' and another key here as one.", "Keep one.", Id.DUPLICATE)
                if item is not None:
                    entries[key] = self._value(key, item, at, findings)
            except Invalid as error:
                findings.append(blocker(error.id, at, error.reason, error.fix))
        return entries

    def _value(self, key: str, value: Any, path: str, findings: list[Finding]) -> str:
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, int | float) and spelling.may_be_misread(key, item):
                reason = f"YAML read this as {kind_of(item)}, which may not be what was typed."
                raise Invalid(reason, QUOTE_IT, Id.AMBIGUOUS_VALUE)
        if isinstance(value, list):
            return ",".join(self._word(item, path, findings) for item in value)
        if key.lower() in self.TIMES and value != "":
            return Duration().parse(value, path, findings)
        return self._word(value, path, findings)

    def _word(self, value: Any, path: str, findings: list[Finding]) -> str:
        if isinstance(value, bool):
            return "YES" if value else "NO"
        text = "" if value == "" else TEXT.parse(str(value) if isinstance(value, float) else value, path, findings)
        if "#" in text or text.endswith("\\"):
            raise Invalid("Slurm reads '#' as a comment, and a last '\\' as a joined line.", "Remove that character.")
        if self.one_line and re.search(r"""[\s'"`$\\]|:$""", text):
            raise Invalid("This would not stay one value on its line.", "Remove spaces, quotes, '$' and '\\'.")
        return text


class Raw(Type):
    """A map that is passed on as it is."""

    label = "map"
    json_type = ("object", "null")

    def parse(self, value: Any, path: str, findings: list[Finding]) -> dict[str, Any]:
        pending: list[tuple[Any, int]] = [(_mapping(value), 1)]
        count = 0
        while pending:
            node, depth = pending.pop()
            count += len(node)
            if depth > MAX_DEPTH or count > MAX_ITEMS:
                reason = f"This is past the limit of {MAX_DEPTH} levels or {MAX_ITEMS} values."
                raise Invalid(reason, "Make it smaller.")
            if isinstance(node, Mapping) and not all(isinstance(key, str) for key in node):
                raise Invalid("YAML read a key in this as a number or boolean.", QUOTE_IT, Id.AMBIGUOUS_VALUE)
            children = node.values() if isinstance(node, Mapping) else node
            pending.extend((child, depth + 1) for child in children if isinstance(child, Mapping | list))
        return dict(value)


RAW = Raw()
LABELS = MapOf(Text(r"([a-z0-9.-]{1,253}/)?[A-Za-z0-9][\w.-]{0,62}", "a Kubernetes label key"), _LabelValue())


def section_of(kind: Type) -> Section | None:
    """The section that a setting holds one or a list of."""
    inner = kind.item if isinstance(kind, ListOf) else kind
    return inner if isinstance(inner, Section) else None


@dataclass(frozen=True)
class Given:
    """A setting that differs from its default. `key` is its path with no prefix and no list positions."""

    key: str
    path: str
    value: Any
    owner: Any
    setting: Setting


def walk(section: Section, owner: Any, key: str = "", path: str = "") -> Iterator[Given]:
    """Every setting that differs from its default, each section before what it holds."""
    for name, setting in section.settings.items():
        value = getattr(owner, name)
        if value == setting.default:
            continue
        given = Given(f"{key}.{name}" if key else name, child_path(path, name), value, owner, setting)
        yield given
        if inner := section_of(setting.type):
            if isinstance(setting.type, ListOf):
                for index, item in enumerate(value):
                    yield from walk(inner, item, given.key, f"{given.path}[{index}]")
            else:
                yield from walk(inner, value, given.key, given.path)


def declared(section: Section, key: str = "") -> Iterator[tuple[str, Setting]]:
    """Every setting that can be given, by key."""
    for name, setting in section.settings.items():
        at = f"{key}.{name}" if key else name
        yield at, setting
        if inner := section_of(setting.type):
            yield from declared(inner, at)
