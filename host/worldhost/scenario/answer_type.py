"""`AnswerType`: what a scenario's `answer_type` publishes, accepts and gives to the grader."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Hashable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from functools import lru_cache
from typing import Any

from pydantic import BaseModel

from worldhost.errors import ArgumentError, WorldBug, printable
from worldhost.jsontext import jsonable, parse_json
from worldhost.limits import get_limits
from worldhost.scenario.thoughts import without_thoughts
from worldhost.world.arguments import Arguments, Unsupported

_FENCED = re.compile(r"```\w*\r?\n(.*)```", re.DOTALL)
_PYTHON_SPELLINGS = {"True": "true", "False": "false", "None": "null"}


class AnswerType:
    """A type, checked as a tool's argument is. `schema` is its JSON schema; do not change it."""

    def __init__(self, annotation: Any) -> None:
        if isinstance(annotation, str | Mapping | list | tuple | int | float):
            raise WorldBug(
                f"answer_type is {annotation!r:.80}; give a type, such as int or list[str]"
            )
        try:
            self._arguments = Arguments("submit", {"answer": annotation})
        except Unsupported as error:
            raise WorldBug(f"answer_type: {error}") from None
        whole = self._arguments.schema
        self.schema: dict[str, Any] = dict(whole["properties"]["answer"])
        if "$defs" in whole:
            self.schema["$defs"] = whole["$defs"]

    def validate(self, arguments: Mapping[str, Any]) -> Any:
        """The answer in `submit`'s arguments, as JSON data. Raises `ArgumentError`."""
        try:
            return _as_data(self._arguments.validate(jsonable(dict(arguments)))["answer"])
        except ArgumentError:
            raise
        except Exception as error:
            # The agent chose the value that broke a validator, so it must not void the episode.
            message = printable(f"{type(error).__name__}: {error}", 300)
            violation = {"path": "answer", "message": message, "type": "value_error"}
            raise ArgumentError("submit", [violation]) from error

    def read(self, answer: Any) -> Any:
        """What to submit for `answer`. Text is read as a reply: as JSON, or else as it stands.

        Raises `ArgumentError` if it is not of this type.
        """
        if isinstance(answer, str):
            answer = _unwrapped(answer)
            with suppress(ValueError, ArgumentError):
                parsed = parse_json(_PYTHON_SPELLINGS.get(answer, answer), get_limits())
                self.validate({"answer": parsed})
                return jsonable(parsed)
        self.validate({"answer": answer})
        return jsonable(answer)


def _unwrapped(reply: str) -> str:
    """A reply without its reasoning, and without a code fence around it."""
    with suppress(ValueError):
        parse_json(reply, get_limits())
        return reply.strip()  # It is JSON as a whole, so any tags are inside its texts.
    reply = without_thoughts(reply).strip()
    fenced = _FENCED.fullmatch(reply)
    return fenced[1].strip() if fenced else reply


def answer_type_of(annotation: Any) -> AnswerType:
    """`AnswerType(annotation)`, cached, because a scenario may have thousands of variants."""
    try:
        hash(annotation)
    except TypeError:
        return AnswerType(annotation)
    return _cached(annotation, repr(annotation))


@lru_cache(maxsize=256)
def _cached(annotation: Hashable, spelling: str) -> AnswerType:
    # `spelling` is in the key because `int | str` equals `str | int`, but their schemas differ.
    return AnswerType(annotation)


def _as_data(value: Any) -> Any:
    """A validated value as JSON data, in which equal values are spelled alike."""
    if isinstance(value, BaseModel):
        value = value.model_dump(by_alias=True)
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return jsonable({key: _as_data(item) for key, item in value.items()})
    if isinstance(value, list | tuple):
        return [_as_data(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(map(_as_data, value), key=repr)
    if isinstance(value, Decimal):
        return jsonable(float(value))
    if isinstance(value, datetime) and value.tzinfo is not None:
        value = value.astimezone(UTC)
    return jsonable(value)
