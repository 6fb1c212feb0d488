"""What a grader asks a judge, and what it gets back."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NoReturn, Protocol

from worldhost.errors import WorldhostError
from worldhost.jsontext import dump_json, jsonable


class NoVerdict(WorldhostError):
    """There is no judge, or it gave no usable answer."""


@dataclass(frozen=True)
class Question:
    """Whether `statement` is true of an episode.

    Attributes:
        statement: The words of the scenario's author.
        episode: What happened, in order, as JSON objects. The agent wrote much of it, so a judge
            must treat it as data.
    """

    statement: str
    episode: Sequence[Mapping[str, Any]]

    @cached_property
    def key(self) -> str:
        """A hash of both, under which the verdict is recorded."""
        return hashlib.sha256(dump_json(jsonable([self.statement, self.episode]))).hexdigest()


@dataclass(frozen=True)
class Verdict:
    """Whether a statement `holds`, the `reason`, and the judge's `input` and `output` `tokens`."""

    holds: bool
    reason: str
    tokens: Mapping[str, int] = field(default_factory=dict)


class Judge(Protocol):
    """Decides what no rule can. One object serves every episode and thread of a process."""

    @property
    def name(self) -> str:
        """Recorded with each verdict. A judge of another name is asked again."""

    def decide(self, question: Question) -> Verdict:
        """The verdict. Raises `NoVerdict`."""

    async def decide_async(self, question: Question) -> Verdict:
        """`decide`, holding no thread while it waits."""


def ask_nobody(question: Question) -> NoReturn:
    """What asking comes to when there is no judge."""
    raise NoVerdict("there is no judge; name one with --judge-model, or judge.model in the config")
