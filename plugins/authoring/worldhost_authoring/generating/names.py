"""Turns any text into names that Python and SQL accept."""

from __future__ import annotations

import builtins
import keyword
import re
import unicodedata
from collections.abc import Iterable

# What the generated modules import or define, and the names that their tools use inside.
_HELPERS = """
    ALL Annotated Any AnyItem Base64 Ctx Date Field File Int32 Literal NotRequired Number OMITTED
    Row Table Timestamp ToolError TypedDict Uuid api current_time or_else random_id url_of
    with_query without_nulls world
"""
IN_A_MODULE = frozenset([*_HELPERS.split(), *dir(builtins), "submit", "http_request"])
IN_A_TOOL = frozenset([*_HELPERS.split(), "ctx", "found", "here", "row"]) - {"api", "world"}

_LONGEST = 60
_UNCOUNTED = re.compile(r"(ss|us|is|data|info|media|news|series|species|staff|equipment|alias)$")
_IRREGULAR = {
    "person": "people",
    "child": "children",
    "movie": "movies",
    "cookie": "cookies",
    "shelf": "shelves",
    "half": "halves",
    "quiz": "quizzes",
    "analysis": "analyses",
    "coach": "coaches",
}


def snake(text: str) -> str:
    """`userID`, `User-Id` and `user id` give `user_id`. Text with no Latin letter may give ``."""
    plain = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    found = re.findall(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])[0-9]*|[A-Z]?[a-z0-9]+", plain)
    return "_".join(found).lower()


def folded(text: str) -> str:
    """The same for each spelling of a name."""
    return snake(text).replace("_", "") or text


def pascal(text: str) -> str:
    return "".join(word.capitalize() for word in snake(text).split("_"))


def words(text: str) -> str:
    return snake(text).replace("_", " ") or text


def with_article(noun: str) -> str:
    return f"an {noun}" if re.match(r"[aeio]|u(?![nst][aeiou])", noun) else f"a {noun}"


def singular(name: str) -> str:
    for one, many in _IRREGULAR.items():
        if name.endswith(many):
            return name.removesuffix(many) + one
    if _UNCOUNTED.search(name) or len(name.rpartition("_")[2]) < 3:
        return name
    if re.search(r"(ss|tus|bus|alias|x|tch|nch|rch|sh)es$", name):
        return name[:-2]
    return re.sub("ies$", "y", name).removesuffix("s")


def plural(name: str) -> str:
    one = singular(name)
    if one != name:
        return name
    for irregular, many in _IRREGULAR.items():
        if name.endswith(irregular):
            return name.removesuffix(irregular) + many
    if re.search(r"(ss|us|alias|x|ch|sh)$", name):
        return f"{name}es"
    if _UNCOUNTED.search(name) or not name[-1:].isalpha() or name.endswith("s"):
        return name
    return re.sub(r"(?<![aeiou])y$", "ie", name) + "s"


class Names:
    """Gives out identifiers that differ from each other, and from the reserved ones."""

    def __init__(self, reserved: Iterable[str] = ()) -> None:
        self._reserved = {*reserved, *keyword.kwlist}
        self._given: set[str] = set()

    def __contains__(self, name: str) -> bool:
        return name in self._given

    def take(self, name: str, kind: str) -> str:
        """`name`, changed as little as needed. `kind` helps out one that is empty or numeric."""
        name = name[:_LONGEST] or kind
        if name[0].isdigit():
            name = f"{kind}_{name}"[:_LONGEST]
        free, number = f"{name}_" if name in self._reserved else name, 1
        while free in self._given:
            number += 1
            free = f"{name}_{number}"
        self._given.add(free)
        return free
