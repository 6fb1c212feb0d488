"""The wrong candidates that an answer states beside the right one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any, TypeAlias

from worldhost import WorldBug
from worldhost.sqlite import quote
from worldhost_grading.outcome import Outcome, Place
from worldhost_grading.prose import Fact, Prose, fact_of, read_prompt
from worldhost_grading.values import first_few

# A query for the candidates, the candidates themselves, or nothing.
Among: TypeAlias = str | tuple[Fact, ...] | None


def among_of(among: str | Sequence[Any] | None) -> Among:
    """Check an `among=` argument, and turn a list into facts."""
    if among is not None and (not among or isinstance(among, Mapping | int | float)):
        raise WorldBug("among must be a list of the candidates, or a query that finds them")
    return among if isinstance(among, str | None) else tuple(map(fact_of, among))


def candidates(among: Among, outcome: Outcome) -> Sequence[Fact]:
    """The facts that `among` lists, or that its query finds."""
    if not isinstance(among, str):
        return among or ()
    found = [fact_of(value) for row in outcome.db.rows(among) for value in row.values()]
    if not found and not outcome.changes:
        raise WorldBug("its among= query finds no candidates; fix the query")
    return found


def neighbours(words: Sequence[str], outcome: Outcome) -> list[Fact]:
    """The values of each column in which some row holds one of `words`. It reads every table."""
    found: list[Fact] = []
    for world, tables in outcome.tables.items() if words else ():
        for name, table in tables.items():
            source, marks = Place(world, name).sql, ", ".join("?" * len(words))
            for column in map(quote, table.columns):
                holds = f"SELECT 1 FROM {source} WHERE {column} COLLATE NOCASE IN ({marks}) LIMIT 1"
                if outcome.db.rows(holds, *words):
                    texts = f"FROM {source} WHERE typeof({column}) = 'text'"
                    rows = outcome.db.rows(f"SELECT DISTINCT {column} AS value {texts}")
                    found += (fact_of(row["value"]) for row in rows)
    return found


def sort_of(fact: Fact) -> tuple[Any, ...]:
    """A finer class than a fact's kind, for `mentions`.

    A long message may hold many numbers. Prices, counts, years and long ids each compete only with
    their own sort.
    """
    token = fact.tokens[0]
    if fact.kind == "number" and isinstance(token, Decimal):
        is_whole, digits = token == token.to_integral_value(), token.adjusted() + 1
        return (is_whole, digits > 4, is_whole and digits == 4)
    return (fact.kind,)


def fault_of(
    said: Prose,
    wanted: Sequence[Fact],
    named: Sequence[Fact],
    told: Sequence[str],
    others: int | None = None,
) -> str:
    """Why `said` does not clearly state `wanted`, or an empty text if it does.

    `named` are the known candidates, and `told` the prompts, whose facts the answer may repeat.
    `others` is how many rivals to tolerate; with None, there may be none of any sort.
    """
    if missing := [fact for fact in wanted if not said.spans(fact)]:
        return f"does not state {first_few(missing)}"
    right, known = {p for fact in wanted for span in said.spans(fact) for p in span}, set(wanted)
    alike = said.of_kinds(fact.kind for fact in wanted)
    stated = [
        fact
        for fact in dict.fromkeys([*alike, *named])
        if fact not in known and any(not right.issuperset(span) for span in said.spans(fact))
    ]

    def was_told(fact: Fact) -> bool:
        return any(read_prompt(text).spans(fact) for text in told)

    # Facts from the prompt are forgiven, unless the prompt states the right one too. Otherwise
    # an agent could pass by quoting the prompt.
    open_kinds = {fact.kind for fact in wanted if stated and was_told(fact)}
    rivals = [fact for fact in stated if fact.kind in open_kinds or not was_told(fact)]
    if others is not None:
        counted, sorts = set(named), set(map(sort_of, wanted))
        rivals = [fact for fact in rivals if fact in counted or sort_of(fact) in sorts]
    if len(rivals) > (others or 0):
        limit = f"{len(rivals)} like it, over {others}: " if others else ""
        return f"also states {limit}{first_few(rivals)}"
    wrong = {fact for fact in named if fact.tokens} - known
    if len(wrong) > 1 and wrong.issubset(rivals):
        return "states every candidate"
    if hedged := [fact for fact in wanted if stated and said.hedges(fact, stated)]:
        return f"gives {first_few(hedged)} only as one of several"
    return ""
