"""`said`: facts that the agent told the user, in any message."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from worldhost import WorldBug
from worldhost.scenarios import Expectation, Line
from worldhost_grading.answers import Mentions, mentions, unreadable
from worldhost_grading.outcome import Outcome
from worldhost_grading.prose import Prose, as_text, fact_of
from worldhost_grading.values import is_number, show
from worldhost_grading.wording import counted, listing, say


def _messages(outcome: Outcome) -> list[str]:
    """What the agent told the user. With no user, its final answer is its one message."""
    if not outcome.has_user:
        return [] if outcome.answer is None else [as_text(outcome.answer)]
    return [each.text for each in outcome.messages if each.role == "agent" and not each.is_fixed]


@dataclass(frozen=True, eq=False)
class Said(Expectation):
    """What `said` makes. With no `reading`, a fact is looked for as a substring."""

    facts: tuple[Any, ...]
    reading: Mentions | None

    def __str__(self) -> str:
        return f"the user to be told {listing(map(say, self.facts), 'and')}"

    def validate(self, outcome: Outcome) -> None:
        if self.reading is not None:
            self.reading.validate(outcome)

    def judge(self, outcome: Outcome) -> Line:
        messages, untold, remark = _messages(outcome), list(self.facts), ""
        for message in messages:
            told, fault = self._told_in(message, outcome)
            untold = [fact for fact in untold if fact not in told]
            if not untold:
                return Line(True, str(self), say(message, 300))
            if fault:
                remark = f"; one is {say(message, 200)}, which {fault}"
        missing = listing(map(say, untold), "or")
        found = f"no {missing} in {counted(len(messages), 'message')}{remark}"
        return Line(False, str(self), found)

    def _told_in(self, message: str, outcome: Outcome) -> tuple[list[Any], str]:
        """The facts that `message` states, and what is wrong with any that it only holds."""
        if self.reading is None:
            text = message.lower().replace(",", "")
            return [fact for fact in self.facts if str(fact).lower().replace(",", "") in text], ""
        if fault := unreadable(message):
            return [], fault
        prose = Prose(message)
        held = [fact for fact in self.facts if prose.spans(fact_of(fact))]
        reading = self.reading

        def fault_in(facts: Sequence[Any]) -> str:
            return replace(reading, values=tuple(facts)).fault(outcome, message)

        # Together first, so that one fact is not taken for a rival of another.
        fault = fault_in(held) if held else ""
        return [fact for fact in held if not (fault and fault_in([fact]))], fault


def said(
    *facts: str | float,
    others: int = 3,
    among: str | Sequence[Any] | None = None,
    substring: bool = False,
) -> Expectation:
    """Expect the agent to have told the user each of `facts`, in any of its messages.

    Each message is read as `mentions` reads an answer, with the same `others` and `among`. With
    `substring`, a message need only contain the fact, ignoring case and commas, so "14" tells 4.
    The user does not see a submitted answer, so that counts only in a scenario with no user.
    Raises `WorldBug` if there are no facts.
    """
    if not facts:
        raise WorldBug("said() checks nothing; give the facts that the user must be told")
    if not isinstance(substring, bool):
        raise WorldBug(f"substring must be true or false, not {show(substring)}")
    if not substring:
        reading = mentions(*facts, others=others, among=among)
        assert isinstance(reading, Mentions)
        return Said(facts, reading)
    if among is not None:
        raise WorldBug("a substring has no candidates; remove among or substring")
    for fact in facts:
        if not (isinstance(fact, str) or is_number(fact)) or not str(fact).strip(", "):
            raise WorldBug(f"{show(fact)} is not a fact to look for; use a number or some words")
    return Said(facts, None)
