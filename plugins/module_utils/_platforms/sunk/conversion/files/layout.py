"""Comments and styles, and how they follow a value from its input file to its place in the result."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ....._core.helm_values import Document, Location
from ..convert import Conversion
from ..editor import KeyTrace
from ..paths import ABSENT, Values, lookup

_COMMENT = re.compile(r"(?:^|(?<=[ \t]))#.*")
_RENAMED_FIELDS = {"dependencies": "depends"}


@dataclass
class Layout:
    """A file's comments and styles. An empty string is a blank line; `orphaned` are comments whose key is gone."""

    header: list[str] = field(default_factory=list)
    footer: list[str] = field(default_factory=list)
    orphaned: list[str] = field(default_factory=list)
    above: dict[Location, list[str]] = field(default_factory=dict)
    beside: dict[Location, list[str]] = field(default_factory=dict)
    styles: dict[Location, str] = field(default_factory=dict)


def layout_of(document: Document) -> Layout:
    """A document's layout. A comment belongs to the key on its line, or else to the next key."""
    layout = Layout(styles=document.styles)
    pending: list[str] = []
    is_first = True
    for number, line in enumerate(document.lines):
        found = _COMMENT.search(line, document.text_ends.get(number, 0))
        comment = [found[0].rstrip()] if found else []
        if starts := document.starts.get(number):
            if is_first:
                # The file's heading: up to the last blank line, or all of it.
                cut = len(pending) - pending[::-1].index("") if "" in pending else len(pending)
                layout.header, pending, is_first = pending[:cut], pending[cut:], False
            for place, location, lines in ((layout.above, starts[0], pending), (layout.beside, starts[-1], comment)):
                if lines:
                    place.setdefault(location, []).extend(lines)
            pending = []
        elif comment:
            pending += comment
        elif not line.strip() and pending[-1:] != [""] and (pending or not is_first):
            pending.append("")
    layout.footer = pending if any(pending) else []
    return layout


def moved_layout(documents: Sequence[Document], merged: Values, conversion: Conversion) -> Layout:
    """The layout of the converted values. `merged` is their input, the merge of the documents."""
    layout = Layout()
    for document in documents:
        source = layout_of(document)
        layout.header += source.header
        layout.footer += source.footer
        _CommentMover(source, layout, conversion).visit(document.values, merged, (), (), conversion.values)
        for location in {**source.above, **source.beside}:
            if comments := [*filter(None, source.above.get(location, ())), *source.beside.get(location, ())]:
                layout.orphaned += [f"# {'.'.join(map(str, location))!a}:".replace("'", ""), *comments]
    return layout


class _CommentMover:
    """Walks one input beside the result, and takes each comment that finds a place out of `source`."""

    def __init__(self, source: Layout, layout: Layout, conversion: Conversion) -> None:
        self._source, self._layout, self._result = source, layout, conversion.values
        self._traces: Mapping[Any, KeyTrace] = conversion.traces
        self._indexes: dict[int, dict[str, int]] = {}

    def visit(self, old: Any, merged: Any, here: Location, there: Location, new: Any) -> Location | None:
        """Returns where `old`, or failing that the first of its parts, has gone. `new` is what lies at `there`."""
        trace = self._traces.get(here)
        if trace:
            there = next((target for target in trace.targets if lookup(self._result, target) is not ABSENT), ())
            new = lookup(self._result, there) if there else ABSENT
        parts: list[tuple[Any, Any, Any]] = []
        if isinstance(old, dict) and isinstance(merged, dict):
            parts = [(name, value, merged.get(name)) for name, value in old.items()]
        elif isinstance(old, list) and old is merged:  # A later file's list replaces an earlier one whole.
            parts = [(index, item, item) for index, item in enumerate(old)]
        attached_to = there if new is not ABSENT else None
        if attached_to:
            self._attach(here, attached_to)
        for name, value, merged_value in parts:
            step = self._step(name, value, old, new)
            part = self.visit(value, merged_value, (*here, name), (*there, step), ABSENT if step is None else new[step])
            if part and attached_to is None:
                self._attach(here, attached_to := part)
            elif part is None and attached_to and trace and trace.reshaped:
                self._attach((*here, name), attached_to)
        if new is not ABSENT and type(old) is type(new) and (parts or old == new) and here in self._source.styles:
            self._layout.styles[there] = self._source.styles[here]
        return attached_to

    def _step(self, name: Any, value: Any, old: Any, new: Any) -> Any:
        """The key or index in `new` of what `old` has under `name`."""
        if isinstance(new, dict):
            return next((key for key in (name, _RENAMED_FIELDS.get(name)) if key in new), None)
        if not isinstance(new, list):
            return None
        if isinstance(old, list) and len(old) == len(new):
            return name
        if id(new) not in self._indexes:
            marks = (repr(lookup(item, "name") if isinstance(old, dict) else item) for item in new)
            self._indexes[id(new)] = {mark: index for index, mark in enumerate(marks)}
        return self._indexes[id(new)].get(repr(name if isinstance(old, dict) else value))

    def _attach(self, here: Location, there: Location) -> None:
        above = self._source.above.pop(here, [])
        if any(above) or (above and here == there and there not in self._layout.above):
            self._layout.above.setdefault(there, []).extend(above)
        if beside := self._source.beside.pop(here, None):
            self._layout.beside.setdefault(there, []).extend(beside)
