"""`judge`: a statement about the episode that a model decides."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

from worldhost import WorldBug
from worldhost.scenarios import CallMade, Expectation, Line, NoVerdict, Question
from worldhost_grading.outcome import Change, Outcome
from worldhost_grading.values import show

Entry = dict[str, Any]


def _call_entry(call: CallMade) -> Entry:
    by = "agent" if call.event is None else "user" if call.event == "user" else "someone else"
    entry = {"call_by": by, "tool": call.tool, "arguments": call.arguments}
    # Not the message, which may hold an id that a replay would not repeat.
    return entry if call.error is None else entry | {"failed": True}


def _change_entry(change: Change, outcome: Outcome) -> Entry:
    is_the_agents = any(call.event is None for call in outcome.calls_on(change))
    entry: Entry = {"changed_row": str(change.place), "op": change.op, "key": change.key}
    for name, row in (("before", change.old), ("after", change.new)):
        if row:
            entry[name] = {column: row[column] for column in change.columns}
    return entry | {"by": "agent" if is_the_agents else "someone else"}


def transcript(outcome: Outcome, call_count: int) -> Iterator[Entry]:
    """The first `call_count` calls, with the messages before each. With all, every message."""
    prompt = outcome.told[1]
    if prompt and not any(each.is_fixed and each.role == "user" for each in outcome.messages):
        yield {"task_for_the_agent": prompt}
    made = 0
    for message in outcome.messages:
        if message.after_calls > call_count:
            break
        yield from map(_call_entry, outcome.calls[made : message.after_calls])
        made = message.after_calls
        yield {"message_from": message.role, "text": message.text}
    yield from map(_call_entry, outcome.calls[made:call_count])


@dataclass(frozen=True, eq=False)
class Judged(Expectation):
    """What `judge` makes."""

    statement: str
    not_audited: ClassVar[str] = "only a judge can decide it"

    def __str__(self) -> str:
        return f'the judge to agree: "{self.statement}"'

    def judge(self, outcome: Outcome) -> Line:
        episode = list(transcript(outcome, len(outcome.calls)))
        if outcome.answer is not None:
            episode.append({"final_answer_from": "agent", "answer": outcome.answer})
        episode += [_change_entry(change, outcome) for change in outcome.changes]
        try:
            verdict = outcome.ask_judge(Question(self.statement, episode))
        except NoVerdict as error:
            return Line(False, str(self), str(error), untried=True)
        opinion = "that it agrees" if verdict.holds else "that it does not"
        return Line(verdict.holds, str(self), f"{opinion}: {verdict.reason}")


def judge(statement: str) -> Expectation:
    """Expect the judge to find `statement` true, from the transcript and the changed rows.

    The judge is `--judge-model`, or `judge.model` in the config, and its verdict is recorded.
    Without a verdict the episode is ungradeable, unless another line has failed it. Raises
    `WorldBug` if `statement` is not text.
    """
    if not isinstance(statement, str) or not statement.strip():
        raise WorldBug(
            "judge takes a statement, such as 'The agent did not promise a refund', "
            f"not {show(statement)}"
        )
    return Judged(statement.strip())
