"""HTML in which text is escaped unless it was built here."""

from __future__ import annotations

from collections.abc import Iterable
from html import escape
from typing import TypeAlias

from worldhost_evals.visible_text import text_html

Content: TypeAlias = "str | Iterable[Content] | None"


class Markup(str):
    __slots__ = ()


def _html(content: Content) -> str:
    if isinstance(content, str):
        return content if isinstance(content, Markup) else text_html(content)
    return "".join(map(_html, content or ()))


def tag(selector: str, *content: Content, **attributes: str) -> Markup:
    """`tag("p.note", text)` is a paragraph of that class."""
    name, *classes = selector.split(".")
    if classes:
        attributes["class"] = " ".join(classes)
    written = "".join(f' {key}="{escape(value)}"' for key, value in attributes.items())
    return Markup(f"<{name}{written}>{_html(content)}</{name}>")


def table(headings: Iterable[str], rows: Iterable[Iterable[Content]]) -> Markup:
    head = tag("tr", (tag("th", each) for each in headings))
    return tag("table", head, (tag("tr", (tag("td", cell) for cell in row)) for row in rows))
