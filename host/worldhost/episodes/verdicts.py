"""Asking an episode's judge each question once, and recording what it answers."""

from __future__ import annotations

import json
from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

from worldhost.episodes.recorder import Recorder
from worldhost.episodes.recording import Recording
from worldhost.errors import RecordingError, UnknownEpisode, WorldhostError
from worldhost.jsontext import jsonable
from worldhost.scenario.judging import Judge, NoVerdict, Question, Verdict, ask_nobody
from worldhost.scenario.solution import describe_failure


def recorded_verdicts(recording: Recording) -> Iterator[dict[str, Any]]:
    """The verdicts in a recording's notes. One that was deleted meanwhile has none."""
    with suppress(RecordingError, UnknownEpisode):
        for line in recording.lines():
            if b'"verdict":' in line:
                entry = json.loads(line)
                if entry["kind"] == "note" and "verdict" in entry:
                    yield entry["verdict"]


def _no_verdict(error: Exception) -> NoVerdict:
    if isinstance(error, NoVerdict):
        return error
    cause = str(error) if isinstance(error, WorldhostError) else describe_failure(error)
    return NoVerdict(f"the judge failed: {cause}")


class Judged(Recorder):
    """The part of `Episode` that keeps its verdicts."""

    # Set by its launcher: who the judge is, and the recording that it was restored from.
    _find_judge: Callable[[], Judge | None] | None = None
    _restored_from: Recording | None = None
    # For a copy that records nothing, the list of verdicts that it shares with other copies.
    _kept_elsewhere: Callable[[], list[dict[str, Any]]] | None = None
    _has_asked_judge = False

    @abstractmethod
    def recording(self) -> Recording:
        """The turns so far."""

    @cached_property
    def verdicts(self) -> list[dict[str, Any]]:
        """Judges' verdicts, each `{question, statement, judge, holds, reason, tokens}`.

        No question is asked again while its verdict is in this list.
        """
        known = [] if self._kept_elsewhere is None else self._kept_elsewhere()
        recorded = recorded_verdicts(self._restored_from or self.recording())
        known[:0] = [verdict for verdict in recorded if verdict not in known]
        return known

    def _add_verdict(self, verdict: dict[str, Any]) -> None:
        self.verdicts.append(verdict)
        with self._answering:
            self._append_note({"verdict": verdict})


class Asking:
    """The questions of one grade. With `postpones`, they wait for `ask_postponed`."""

    def __init__(self, episode: Judged, *, postpones: bool = False) -> None:
        self.postponed: dict[str, Question] = {}
        self._episode = episode
        self._find_judge = episode._find_judge or (lambda: None)
        self._postpones = postpones
        self._failures: dict[str, NoVerdict] = {}

    def ask(self, question: Question) -> Verdict:
        """The recorded verdict, or else a new one. Raises `NoVerdict`."""
        try:
            judge = self._find_judge()
            for known in reversed(self._episode.verdicts):
                is_its_own = judge is None or known["judge"] == judge.name
                if known["question"] == question.key and is_its_own:
                    return Verdict(known["holds"], known["reason"])
            if judge is None:
                ask_nobody(question)
            if question.key in self._failures:
                raise self._failures[question.key]
            if self._postpones:
                self.postponed[question.key] = question
                raise NoVerdict("the judge has not been asked yet")
            self._episode._has_asked_judge = True
            return self._keep(judge, question, judge.decide(question))
        except Exception as error:
            raise _no_verdict(error) from None

    async def ask_postponed(self) -> None:
        """Ask what has been postponed. A failure is kept for the next `ask` to raise."""
        judge, questions, self.postponed = self._find_judge(), self.postponed, {}
        assert judge is not None
        for key, question in questions.items():
            try:
                self._keep(judge, question, await judge.decide_async(question))
            except Exception as error:
                self._failures[key] = _no_verdict(error)
        # A grader whose questions differ each time must still come to an end.
        self._postpones = False

    def _keep(self, judge: Judge, question: Question, verdict: Verdict) -> Verdict:
        if not (isinstance(verdict, Verdict) and isinstance(verdict.holds, bool)):
            raise NoVerdict(f"the judge returned {verdict!r:.80}; return a Verdict")
        kept = jsonable(
            {
                "question": question.key,
                "statement": question.statement,
                "judge": judge.name,
                "holds": verdict.holds,
                "reason": str(verdict.reason),
                "tokens": dict(verdict.tokens),
            }
        )
        self._episode._add_verdict(kept)
        return Verdict(kept["holds"], kept["reason"])
