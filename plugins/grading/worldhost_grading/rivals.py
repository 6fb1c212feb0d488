"""The wrong candidates that an answer states beside the right one."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from decimal import Decimal
from typing import Any, TypeAlias

from worldhost import WorldBug
from worldhost.sqlite import quote
from worldhost_grading.lists import listed
from worldhost_grading.outcome import Outcome, Place
from worldhost_grading.prose import Fact, Prose, fact_of, read_prompt
from worldhost_grading.stance import Stance
from worldhost_grading.values import first_few

# A query for the candidates, the candidates themselves, or nothing.
Among: TypeAlias = str | tuple[Fact, ...] | None


def among_of(among: str | Sequence[Any] | None, read: Callable[[Any], Fact] = fact_of) -> Among:
    """Check an `among=` argument, and turn a list into facts."""
    if among is not None and (not among or isinstance(among, Mapping | int | float)):
        raise WorldBug("among must be a list of the candidates, or a query that finds them")
    return among if isinstance(among, str | None) else tuple(map(read, among))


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


def held_back(
    fact: Fact, stances: Mapping[range, Stance], tolerated: Collection[Stance] = ()
) -> str:
    """Why a text with these stances does not state `fact`, or an empty text if it does."""
    if not stances:
        return f"does not state {fact}"
    for stance in reversed(list(stances.values())):
        if stance is Stance.STATED or stance in tolerated:
            return ""
        # The last word counts: "It is 7. No, not 7."
        if stance in (Stance.DENIED, Stance.DOUBTED):
            break
    return stance.value.format(fact)


def _standing(stances: Mapping[range, Stance], is_message: bool) -> dict[range, Stance]:
    """A long message may state a fact of one thing and deny it of another, or on a condition."""
    firm = [Stance.STATED, Stance.CONDITIONAL]
    kept = {span: Stance.STATED for span, stance in stances.items() if stance in firm}
    return kept if is_message and kept else dict(stances)


def fault_of(
    said: Prose,
    wanted: Sequence[Fact],
    named: Sequence[Fact],
    told: Sequence[str],
    others: int | None = None,
    tolerated: Collection[Stance] = (),
) -> str:
    """Why `said` does not clearly state `wanted`, or an empty text if it does.

    `named` are the known candidates, and `told` the prompts, whose facts the answer may repeat.
    `others` is how many rivals to tolerate; with None, there may be none of any sort. A
    stance in `tolerated` counts as stating.
    """
    stances = {
        fact: {span: Stance.STATED if each in tolerated else each for span, each in found.items()}
        for fact, found in said.stances(wanted).items()
    }
    if missing := [fact for fact in wanted if not stances[fact]]:
        return f"does not state {first_few(missing)}"
    for fact in wanted:
        stances[fact] = _standing(stances[fact], is_message=others is not None)
        if fault := held_back(fact, stances[fact]):
            return fault
    right = [span for fact in wanted for span in said.spans(fact)]
    taken = {place for span in right for place in span}
    # A fact is known by where it is, so that two spellings of one quantity count once.
    places: dict[tuple[range, ...], Fact] = {}
    for fact in dict.fromkeys([*named, *said.of_kinds(fact.kind for fact in wanted)]):
        spans = tuple(span for span in said.spans(fact) if not taken.issuperset(span))
        if spans:
            places.setdefault(spans, fact)
    stated = {fact: spans for spans, fact in places.items()}
    rivals = _rivals(said, wanted, list(stated), told)
    if others is not None:
        counted, sorts = set(named), set(map(sort_of, wanted))
        rivals = [fact for fact in rivals if fact in counted or sort_of(fact) in sorts]
    # Beside "7", the "two" of "two kinds" is no guess. Beside "seven", it may be.
    in_words = any(map(said.is_only_indirect, wanted))
    guesses = [fact for fact in rivals if in_words or not said.is_only_indirect(fact)]
    if len(guesses) > (others or 0):
        limit = f"{len(guesses)} like it, over {others}: " if others else ""
        return f"also states {limit}{first_few(guesses)}"
    wrong = {fact for fact in named if fact.tokens} - set(wanted)
    if len(wrong) > 1 and wrong.issubset(guesses):
        return "states every candidate"
    in_lists = listed(said, right, set(), {span for spans in places for span in spans})
    for kind in {fact.kind for fact in wanted} if rivals else ():
        # One kind at a time, because "one camera, $4.50" is not a list of guesses.
        own = [span for fact in wanted if fact.kind == kind for span in said.spans(fact)]
        alike = {span for fact in rivals if fact.kind == kind for span in stated[fact]}
        in_lists |= listed(said, own, alike, set())
    for fact in wanted:
        firm = [span for span, stance in stances[fact].items() if stance is Stance.STATED]
        if all(span.start in in_lists for span in firm):
            return f"gives {fact} only as one of several"
    return ""


def _rivals(
    said: Prose, wanted: Sequence[Fact], stated: Sequence[Fact], told: Sequence[str]
) -> list[Fact]:
    """Those of `stated` that the answer did not just take from the prompt."""

    def was_told(fact: Fact) -> bool:
        prompts = [prompt for prompt in map(read_prompt, told) if prompt.spans(fact)]
        # The "two" of a prompt does not excuse a 2.
        in_digits = not all(prompt.is_only_indirect(fact) for prompt in prompts)
        return in_digits or (bool(prompts) and said.is_only_indirect(fact))

    # Facts from the prompt are forgiven, unless the prompt states the right one too. Otherwise
    # an agent could pass by quoting the prompt.
    open_kinds = {fact.kind for fact in wanted if stated and was_told(fact)}
    return [fact for fact in stated if fact.kind in open_kinds or not was_told(fact)]
