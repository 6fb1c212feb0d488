"""The functions that are allowed, and bounded forms of those whose worst case is too costly."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import apsw

from worldhost import QueryError
from worldhost.sqlite import unquote
from worldhost_sql.statement import Statement, word_set

# Left out: snippet, median and percentile (quadratic, and cannot be interrupted); changes and
# total_changes (they differ in a fork); whatever loads code or reports on the library's insides.
ALLOWED_FUNCTIONS = word_set(
    """
    abs char coalesce concat concat_ws format glob hex if ifnull iif instr last_insert_rowid length
    like likelihood likely lower ltrim max min nullif octet_length printf quote random randomblob
    replace round rtrim sign sqlite_version substr substring trim typeof unhex unicode unistr
    unistr_quote unlikely upper zeroblob
    avg count group_concat string_agg sum total
    cume_dist dense_rank first_value lag last_value lead nth_value ntile percent_rank rank
    row_number
    current_date current_time current_timestamp date datetime julianday strftime time timediff
    unixepoch
    acos acosh asin asinh atan atan2 atanh ceil ceiling cos cosh degrees exp floor ln log log10 log2
    mod pi pow power radians sin sinh sqrt tan tanh trunc
    -> ->> json json_array json_array_insert json_array_length json_error_position json_extract
    json_group_array json_group_object json_insert json_object json_patch json_pretty json_quote
    json_remove json_replace json_set json_type json_valid jsonb jsonb_array jsonb_array_insert
    jsonb_extract jsonb_group_array jsonb_group_object jsonb_insert jsonb_object jsonb_patch
    jsonb_remove jsonb_replace jsonb_set
    bm25 highlight match
    """
)
"""The names of the SQL functions that a sandboxed statement may call."""

_BOUNDED = "worldhost_bounded"
# With a second argument, these cost the product of their first two arguments' lengths.
_SEARCHES = frozenset({"instr", "replace", "trim", "ltrim", "rtrim", "unhex"})
_SHORT_LITERAL = 18
_MAX_PRODUCT = 100_000_000
_MAX_PRETTY_BYTES = 32_000_000
_DEEPEST_JSON = 1000
# These hold all their input in memory, and heed the length limit only when they finish.
_JSON_GROUPS = {
    "json_group_array": ("json", "[", "]"),
    "jsonb_group_array": ("jsonb", "[", "]"),
    "json_group_object": ("json", "{", "}"),
    "jsonb_group_object": ("jsonb", "{", "}"),
}
# A Python function's result is plain text to SQLite, so these are wrapped to make it JSON again.
_JSON_BOUNDED = {"json_patch": "json", "jsonb_patch": "jsonb", "json_pretty": ""}
_REWRITTEN = _SEARCHES.union(_JSON_GROUPS, _JSON_BOUNDED)


class _Rewriter:
    """Collects `edits`, new text by token position, that turn costly calls into bounded ones."""

    def __init__(self, statement: Statement) -> None:
        self._statement = statement
        self._words = statement.words
        self.edits: dict[int, str] = {}
        self._closers: dict[int, int] = {}
        opened = []
        for index, word in enumerate(self._words):
            if word == "(":
                opened.append(index)
            elif word == ")" and opened:
                self._closers[opened.pop()] = index

    def _text(self, index: int) -> str:
        return self.edits.get(index) or self._statement.spelling(index)

    def _word(self, index: int) -> str:
        return self._words[index] if index < len(self._words) else ""

    def _argument_ends(self, opener: int) -> list[int]:
        """The position of the token that ends each argument: a comma, ORDER or the last bracket."""
        ends, index = [], opener + 1
        while index < self._closers[opener] and self._words[index] != "order":
            if self._words[index] == ",":
                ends.append(index)
            index = self._closers.get(index, index) + 1
        return [*ends, index]

    def _end_of_aggregate(self, opener: int) -> int:
        end = self._closers[opener]
        if self._word(end + 1) == "filter":
            end = self._closers.get(end + 2, end)
        if self._word(end + 1) == "over" and self._word(end + 2):
            end = self._closers.get(end + 2, end + 2)
        return end

    def bound_call(self, index: int, name: str) -> None:
        """Rewrite the call of `name` at token `index`, unless it is cheap as written."""
        opener = index + 1
        if opener not in self._closers:
            return
        ends = self._argument_ends(opener)
        if name in _JSON_GROUPS:
            self._as_group_concat(index, name, ends)
        elif name in _JSON_BOUNDED or (len(ends) > 1 and not self._is_short_literal(*ends[:2])):
            self.edits[index] = f" {_JSON_BOUNDED.get(name, '')}({_BOUNDED}"
            self._begin_arguments(opener, f"'{name}',")
            self.edits[self._closers[opener]] = "))"

    def _begin_arguments(self, opener: int, text: str) -> None:
        last = opener + (self._word(opener + 1) in ("distinct", "all"))
        self.edits[last] = f"{self._text(last)} {text}"

    def _is_short_literal(self, comma: int, end: int) -> bool:
        word = self._words[comma + 1]
        return end == comma + 2 and word[0] == "'" and len(word) <= _SHORT_LITERAL

    def _as_group_concat(self, index: int, name: str, ends: list[int]) -> None:
        """Build the JSON with group_concat, which stops as soon as it passes the length limit."""
        wrapper, opening, closing = _JSON_GROUPS[name]
        self.edits[index] = f" {wrapper}('{opening}'||ifnull(group_concat"
        if opening == "[":
            self._begin_arguments(index + 1, "json_quote(")
        else:
            # SQLite leaves out a member whose key is NULL.
            self._begin_arguments(index + 1, "nullif(json_quote(''||(")
            if len(ends) > 1:
                self.edits[ends[0]] = ")),'null')||':'||json_quote("
        self.edits[ends[-1]] = f") {self._text(ends[-1])}"
        end = self._end_of_aggregate(index + 1)
        self.edits[end] = f"{self._text(end)},'')||'{closing}')"


def with_bounded_functions(statement: Statement) -> str | None:
    """The statement with costly calls replaced by bounded equivalents; None if it has none.

    Overriding the functions instead would slow the world's own SQL, and cannot be undone.
    """
    words = statement.words
    calls = [
        (index, unquote(word))
        for index, (word, following) in enumerate(pairwise(words))
        if following == "(" and unquote(word) in _REWRITTEN
    ]
    if not calls:
        return None
    rewriter = _Rewriter(statement)
    for index, name in calls:
        rewriter.bound_call(index, name)
    return statement.edited(rewriter.edits) if rewriter.edits else None


def _size(value: object) -> int:
    if isinstance(value, str):
        return len(value) if value.isascii() else len(value.encode())
    return len(value) if isinstance(value, bytes) else 32


def _is_affordable(name: str, arguments: tuple[Any, ...]) -> bool:
    first, second = (*arguments, None)[:2]
    if name == "json_pretty":
        depth = _size(first)
        if isinstance(first, str):
            depth = first.count("[") + first.count("{")
        indent = 4 if second is None else _size(second)
        return _size(first) * min(depth, _DEEPEST_JSON) * indent <= _MAX_PRETTY_BYTES
    # A patch is also searched as it is merged, so it costs its own length squared.
    searched = _size(first) + (_size(second) if name in _JSON_BOUNDED else 0)
    return searched * _size(second) <= _MAX_PRODUCT


class _Evaluator(threading.local):
    """SQLite itself evaluates each bounded call, so the result is exactly the built-in's."""

    def __init__(self) -> None:
        self.connection = apsw.Connection(":memory:")


_evaluator = _Evaluator()
_equipped: weakref.WeakSet[apsw.Connection] = weakref.WeakSet()


def _bounded(owner: weakref.ref[apsw.Connection]) -> Callable[..., Any]:
    def call(name: str, *arguments: Any) -> Any:
        connection = owner()
        if connection is None or connection.is_interrupted:
            raise apsw.InterruptError("interrupted")
        if name not in _REWRITTEN or not arguments or not _is_affordable(name, arguments):
            raise QueryError("limit", f"the arguments of {name}() are too long; shorten them")
        longest = apsw.Connection.limit(connection, apsw.SQLITE_LIMIT_LENGTH)
        evaluator = _evaluator.connection
        evaluator.limit(apsw.SQLITE_LIMIT_LENGTH, longest)
        return evaluator.execute(f"SELECT {name}({','.join('?' * len(arguments))})", arguments).get

    return call


def add_bounded_function(connection: apsw.Connection) -> None:
    """Give `connection` the SQL function that rewritten statements call, if it lacks it."""
    if connection not in _equipped:
        call = _bounded(weakref.ref(connection))
        apsw.Connection.create_scalar_function(connection, _BOUNDED, call, deterministic=True)
        _equipped.add(connection)
