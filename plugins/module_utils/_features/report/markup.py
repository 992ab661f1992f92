"""Building HTML as a tree, so that no text is ever taken for markup."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from xml.etree.ElementTree import Element

Child = Element | str | None


def tag(name: str, /, *children: Child, **attributes: str) -> Element:
    """`name` may carry classes, as in `p.note.wide`. An attribute's `_` stands for `-`."""
    name, *classes = name.split(".")
    element = Element(name, {key.replace("_", "-"): value for key, value in attributes.items()})
    if classes:
        element.set("class", " ".join(classes))
    for child in children:
        if isinstance(child, Element):
            element.append(child)
        elif child and len(element):
            element[-1].tail = (element[-1].tail or "") + child
        elif child:
            element.text = (element.text or "") + child
    return element


def table(caption: str, titles: Sequence[str], rows: Iterable[Sequence[Child]]) -> Element:
    """A row's first cell names it. On a narrow screen each row becomes a card, with the titles as labels."""
    body = [
        tag(
            "tr",
            tag("th", first, scope="row"),
            *(tag("td", cell, data_title=title) for title, cell in zip(titles[1:], rest, strict=True)),
        )
        for first, *rest in rows
    ]
    head = tag("thead", tag("tr", *(tag("th", title, scope="col") for title in titles)))
    return tag("table", tag("caption.unseen", caption), head, tag("tbody", *body))


def folded(summary: str, *children: Child, opened: bool = False) -> Element:
    return tag("details", tag("summary", summary), *children, **({"open": ""} if opened else {}))
