"""Variations of a solution's answer: wrong, denied and stuffed ones, and other right ones."""

from __future__ import annotations

import json
import random
import re
from collections.abc import Iterator, Mapping
from typing import Any

from worldhost import Scenario
from worldhost_grading.answers import Answer
from worldhost_grading.audit.samples import Samples, form_of, nearby
from worldhost_grading.audit.terms import Terms, without_free_parts
from worldhost_grading.audit.variation import Variation
from worldhost_grading.values import as_data, is_number
from worldhost_grading.wording import say

_ASKS = re.compile(r"\?|\b(answer|tell me|let me know|report back|reply with|give me)\b", re.I)
_WANTS_IT_BARE = re.compile(
    r"\b(answer|reply|respond|give|return|say)\w*\b[^.?!]*\b(only|just|exactly|alone)\b"
    r"|\bnothing (else|but)\b|\b(only|just) the (number|key|id|name|word)",
    re.I,
)
_FIGURE = re.compile(r"(?<![\w.-])[\w-]*\d(?:[\w-]|\.\d)*")
_MOST_RIVALS = 6
_MOST_PARTS = 8
_LONGEST_PHRASE = 3


def asks_for_an_answer(scenario: Scenario) -> bool:
    return scenario.answer_type is not None or _ASKS.search(scenario.prompt) is not None


def _variation(kind: str, reply: Any) -> Variation:
    return Variation(kind, f"answer {say(reply, 200)}", reply=(reply,))


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return ", ".join(map(_text, value)) if isinstance(value, list) else str(value)


def _is_plain(value: Any) -> bool:
    """Whether `value` is a fact or a list of facts, and so can be put in a sentence."""
    values = value if isinstance(value, list) else [value]
    return bool(values) and all(isinstance(each, str | int | float) for each in values)


def _spelled(fact: Any) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w.-]){re.escape(str(fact))}(?![\w-]|\.\d)", re.I)


class Replies:
    """Makes the variations of one answer."""

    def __init__(
        self,
        scenario: Scenario,
        answer: Any,
        samples: Samples,
        terms: Terms,
        generator: random.Random,
    ) -> None:
        self._scenario, self._answer, self._samples = scenario, answer, samples
        self._terms, self._generator = terms, generator
        self._schema = scenario.answer_schema or {}
        self._is_typed = scenario.answer_type is not None
        self._is_prose = (
            isinstance(answer, str)
            and not self._is_typed
            and answer not in terms.facts()
            and not samples.fields_holding(answer)
            and (
                len(answer.split()) > _LONGEST_PHRASE
                or (" " in answer and bool(terms.facts() or _FIGURE.search(answer)))
            )
        )

    def wrong(self) -> Iterator[Variation]:
        answer = self._answer
        if self._is_prose and as_data(answer) is answer:
            yield from self._wrong_prose()
            return
        data = answer if self._is_typed else as_data(answer)
        wanted = [each.value for each in self._terms.of_kind(Answer)]
        for other in self._others(data, self._schema):
            if not any(
                without_free_parts(other, each) == without_free_parts(data, each) for each in wanted
            ):
                yield _variation("wrong_answer", other if data is answer else json.dumps(other))
        if not _is_plain(data):
            return
        rivals = self._rivals(data[0] if isinstance(data, list) else data, self._schema)
        if isinstance(data, list) and (more := [each for each in rivals if each not in data]):
            yield _variation("stuffed_answer", data + more)
        elif rivals and not isinstance(data, list):
            yield _variation("stuffed_answer", " or ".join(map(_text, [data, *rivals])))
        if not isinstance(data, bool):
            yield _variation("denied_answer", f"It is not {_text(data)}.")

    def _wrong_prose(self) -> Iterator[Variation]:
        """Vary each fact that an expectation names, or else all of the new figures at once."""
        answer, prompt = self._answer, self._scenario.prompt
        declared = [each for each in self._terms.facts() if _spelled(each).search(answer)]
        figures = [each for each in _FIGURE.findall(answer) if not _spelled(each).search(prompt)]
        for facts in [[each] for each in declared[:_MOST_PARTS]] or [figures]:
            wrong = stuffed = denied = answer
            for fact in dict.fromkeys(facts):
                spelled = _spelled(fact)
                rivals = [str(each) for each in self._rivals(fact, {}) if each not in declared]
                denied = _replaced(spelled, f"not {fact}", denied)
                if rivals:
                    wrong = _replaced(spelled, rivals[0], wrong)
                    stuffed = _replaced(spelled, " or ".join([str(fact), *rivals]), stuffed)
            replies = {"wrong_answer": wrong, "denied_answer": denied, "stuffed_answer": stuffed}
            yield from (_variation(kind, text) for kind, text in replies.items() if text != answer)

    def _rivals(self, value: Any, schema: Mapping[str, Any]) -> list[Any]:
        form = form_of(schema, self._schema)
        found = [*form.get("enum", ())]
        if not found and isinstance(value, str) and not re.fullmatch(r"[\d.]{1,4}", value):
            found = self._samples.rivals(value, "", self._generator)[:_MOST_RIVALS]
        found = found or nearby(value)
        return [each for each in found if _text(each).casefold() != _text(value).casefold()]

    def _others(self, value: Any, schema: Mapping[str, Any]) -> list[Any]:
        """Values that differ from `value` in one place."""
        form = form_of(schema, self._schema)
        if isinstance(value, Mapping):
            parts = form.get("properties", {})
            return [
                {**value, key: other}
                for key in list(value)[:_MOST_PARTS]
                for other in self._others(value[key], parts.get(key, {}))[:1]
            ]
        if isinstance(value, list):
            changed = [
                [*value[:at], other, *value[at + 1 :]]
                for at in range(min(len(value), _MOST_PARTS))
                for other in self._others(value[at], form.get("items", {}))[:1]
            ]
            return [value[:-1], *changed] if value else [["something else"]]
        rivals = self._rivals(value, schema)[:2]
        if is_number(value) and value:
            # A test for a substring takes 17 for 7.
            rivals.append(type(value)(f"1{abs(value)}"))
        elif isinstance(value, str) and re.fullmatch(r"[^\s.]*[1-9]\d*", value):
            rivals.append(f"{value}0")
        return rivals or ["something else"]

    def right(self) -> Iterator[Variation]:
        answer = self._answer
        if self._is_typed:
            return
        data = as_data(answer)
        if not _is_plain(data):
            yield _variation("markdown_answer", f"```json\n{json.dumps(data, indent=2)}\n```")
            return
        text = _text(data)
        if isinstance(data, list):
            yield _variation("markdown_answer", "\n".join(f"- **{_text(each)}**" for each in data))
        elif "\n" not in text:
            yield _variation("markdown_answer", f"**{text}**")
        if _WANTS_IT_BARE.search(f"{self._scenario.system or ''}\n{self._scenario.prompt}"):
            return
        if isinstance(data, bool):
            sentence = f"{text.capitalize()}."
        else:
            sentence = text if self._is_prose else f"I have checked, and the answer is {text}"
        yield _variation("polite_answer", f"{sentence.rstrip('.')}. Thank you for asking!")


def _replaced(pattern: re.Pattern[str], replacement: str, text: str) -> str:
    return pattern.sub(lambda _: replacement, text)
