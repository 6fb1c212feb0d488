"""HTML in which text is escaped unless it was built here."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import lru_cache
from html import escape
from itertools import chain
from typing import TypeAlias

from worldhost_evals.visible_text import text_html

Content: TypeAlias = "str | Iterable[Content] | None"


class Markup(str):
    __slots__ = ()


def _html(content: Content) -> str:
    if isinstance(content, str):
        return content if isinstance(content, Markup) else text_html(content)
    return "".join([part if type(part) is Markup else _html(part) for part in content or ()])


@lru_cache(maxsize=256)
def _ends(selector: str, *attributes: tuple[str, str]) -> tuple[str, str]:
    """An element's opening and closing tags."""
    name, *classes = selector.split(".")
    named = dict(attributes) | ({"class": " ".join(classes)} if classes else {})
    written = "".join(f' {key}="{escape(value)}"' for key, value in named.items())
    return f"<{name}{written}>", f"</{name}>"


def tag(selector: str, *content: Content, **attributes: str) -> Markup:
    """`tag("p.note", text)` is a paragraph of that class."""
    opening, closing = _ends(selector, *attributes.items())
    inner = _html(content[0] if len(content) == 1 else content)
    return Markup(f"{opening}{inner}{closing}")


def pieces(selector: str, *content: Iterable[str], **attributes: str) -> Iterator[str]:
    """`tag`, for content that is HTML already and too long to copy into each element around it."""
    opening, closing = _ends(selector, *attributes.items())
    return chain([opening], *content, [closing])


def row(cells: Iterable[Content], kind: str = "td") -> Markup:
    return tag("tr", [tag(kind, cell) for cell in cells])


def table(headings: Iterable[str], rows: Iterable[Iterable[Content]]) -> Markup:
    return tag("table", row(headings, "th"), map(row, rows))
