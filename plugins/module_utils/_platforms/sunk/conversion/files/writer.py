"""Writes values as YAML that Helm and any YAML 1.1 reader take the same way, and puts the comments back."""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from ....._core.helm_scalars import resolve, spelled
from ....._core.helm_values import Location, read
from ..paths import Values
from .layout import Layout

_RESOLVER = yaml.resolver.Resolver()
_NEEDS_ESCAPES = re.compile("[\x85\u2028\u2029]")
_ORPHANED = "# Comments on settings that were removed or replaced:"


class _ValuesDumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        """Indents a list under its key, as most values files do."""
        super().increase_indent(flow, indentless=False)


def write(values: Values, layout: Layout) -> str:
    commented = {place[:length] for place in (*layout.above, *layout.beside) for length in range(len(place))}
    body = _events(values, (), layout.styles, commented)
    events = (yaml.StreamStartEvent(), yaml.DocumentStartEvent(), *body, yaml.DocumentEndEvent(), yaml.StreamEndEvent())
    bare = read("values.yaml", yaml.emit(events, Dumper=_ValuesDumper, allow_unicode=True, width=2**31))
    lines = list(layout.header)
    for number, line in enumerate(bare.lines[:-1]):
        starts = bare.starts.get(number, ())
        indent = line[: len(line) - len(line.lstrip(" "))]
        for comment in (comment for place in starts for comment in layout.above.get(place, ())):
            if comment or (lines and lines[-1].strip() and not lines[-1].endswith(":")):
                lines.append(indent + comment if comment else "")
        lines.append("  ".join([line, *(comment for place in starts for comment in layout.beside.get(place, ()))]))
    lines += layout.footer
    if layout.orphaned:
        lines += ["", _ORPHANED, *layout.orphaned]
    return "\n".join(lines).rstrip("\n") + "\n"


def _events(value: Any, place: Location, styles: dict[Location, str], commented: set[Location]) -> Iterator[yaml.Event]:
    style = styles.get(place, "")
    one_line = style == "[" and place not in commented
    if isinstance(value, dict):
        yield yaml.MappingStartEvent(None, None, True, flow_style=one_line)
        for name, item in value.items():
            yield _text(name, '"' if "\n" in name else "")
            yield from _events(item, (*place, name), styles, commented)
        yield yaml.MappingEndEvent()
    elif isinstance(value, list):
        yield yaml.SequenceStartEvent(None, None, True, flow_style=one_line)
        for index, item in enumerate(value):
            yield from _events(item, (*place, index), styles, commented)
        yield yaml.SequenceEndEvent()
    elif isinstance(value, str):
        yield _text(value, style)
    else:
        # A number keeps its spelling, such as 0644 or 24.10.
        as_written = type(value) in (int, float) and type(resolve(style)) is type(value) and resolve(style) == value
        yield yaml.ScalarEvent(None, None, (True, True), style if as_written else spelled(value))


def _text(text: str, style: str) -> yaml.ScalarEvent:
    chosen = style if style in ("'", '"') else None
    if _NEEDS_ESCAPES.search(text):
        chosen = '"'
    elif "\n" in text:
        # A block that keeps its trailing blank lines would swallow those around the next comment.
        chosen = "|" if style != '"' and text.strip() and not text.endswith("\n\n") else '"'
    elif not chosen and (resolve(text) != text or "\xa0" in text or not _is_text_to_others(text)):
        chosen = '"'
    return yaml.ScalarEvent(None, None, (True, True), text, style=chosen)


def _is_text_to_others(text: str) -> bool:
    tag: str = _RESOLVER.resolve(yaml.ScalarNode, text, (True, False))  # type: ignore[no-untyped-call]
    return tag.endswith(":str")
