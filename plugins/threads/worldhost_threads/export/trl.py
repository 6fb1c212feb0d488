"""`--format trl`: an episode as it would have gone in the TRL environment, for `SFTTrainer`.

Chat templates want a call's arguments as an object, and text as every message's content. Some
render only the first call of a message, or refuse a second, so each call has a message of its own.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from worldhost.recordings import HOW_TO_END, how_to_end
from worldhost.users import HOW_TO_TALK
from worldhost_threads.entries import message_text
from worldhost_threads.export.dialogue import SUBMIT, Dialogue, Json, Passage, reply_text

FORMAT = "worldhost.trl-chat/1"
_EMPTY_SUBMIT: Json = {
    "tool": SUBMIT,
    "arguments": {},
    "error": None,
    "result": {"submitted": True},
}


def as_trl_chat(
    dialogue: Dialogue, *, task: Mapping[str, Any] | None, user: Mapping[str, Any] | None = None
) -> list[Json]:
    """A graded episode ends with a call to `submit` that holds the answer that was graded.

    With a `user`, which has a conversation's rules, the agent speaks by calling `say`.
    """
    messages: list[Json] = []
    has_ended = False
    # A plain reply ends a rollout in TRL, so its environment leaves a fixed greeting out.
    greeting = (
        {"role": "assistant", "content": user["greeting"]} if user and user["greeting"] else None
    )
    for passage in dialogue.passages:
        if passage.message is not None and passage.message != greeting:
            _add_message(messages, passage.message)
        for turn in _playable_turns(passage):
            has_ended = task is not None and turn["tool"] == SUBMIT and "grade" in turn
            if has_ended:
                _add_submit(messages, turn["arguments"])
                break
            _add_call(messages, turn)
            if user and "grade" in turn:
                has_ended = True
                break
        if has_ended:
            break
    if task is not None:
        if dialogue.grade is not None and not (has_ended or dialogue.was_cut_off):
            _add_submit(messages, {})
        ending = how_to_end(task.get("answer_schema"))
        _say_how_to_end(messages, f"{HOW_TO_TALK} {ending}" if user else ending)
    return [each for each in messages if not _is_silent(each)]


def _playable_turns(passage: Passage) -> list[Json]:
    """Without the harness's hidden calls, and those whose arguments no template can show."""
    turns = [call.turn for call in passage.calls if call.turn is not None]
    return [
        turn
        for turn in sorted(turns, key=lambda turn: turn["n"])
        if isinstance(turn["arguments"], dict) and not turn.get("hidden") and "refused" not in turn
    ]


def _is_silent(message: Json) -> bool:
    return message == {"role": "assistant", "content": ""}


def _ends_in_plain_reply(messages: list[Json]) -> bool:
    return bool(messages) and messages[-1]["role"] == "assistant"


def _add_message(messages: list[Json], recorded: Json) -> None:
    role = "system" if recorded.get("role") == "developer" else str(recorded.get("role", "user"))
    message = {"role": role, "content": message_text(recorded)}
    thought = recorded.get("reasoning_content") or recorded.get("reasoning")
    if role == "assistant" and thought and isinstance(thought, str):
        message["reasoning_content"] = thought
    # A plain reply ends a rollout in TRL, so the assistant never speaks twice in a row.
    if role == "assistant" and _ends_in_plain_reply(messages):
        for key in ("content", "reasoning_content"):
            if message.get(key):
                messages[-1][key] = _joined(messages[-1].get(key), message[key])
    else:
        messages.append(message)


def _add_call(messages: list[Json], turn: Json) -> None:
    if not _ends_in_plain_reply(messages):
        messages.append({"role": "assistant", "content": ""})
    # Mistral's templates take only nine letters and digits.
    call_id = f"c{len(messages):08d}"
    function = {"name": turn["tool"], "arguments": turn["arguments"]}
    messages[-1]["tool_calls"] = [{"id": call_id, "type": "function", "function": function}]
    reply = {"name": turn["tool"], "tool_call_id": call_id, "content": reply_text(turn)}
    messages.append({"role": "tool"} | reply)


def _add_submit(messages: list[Json], arguments: Json) -> None:
    is_answer_said = (
        "answer" in arguments
        and _ends_in_plain_reply(messages)
        and _spells(messages[-1]["content"], arguments["answer"])
    )
    if is_answer_said:
        messages[-1]["content"] = ""
    _add_call(messages, _EMPTY_SUBMIT | {"arguments": arguments})


def _spells(text: str, answer: Any) -> bool:
    """Whether the text is the answer and nothing more, bare or as JSON."""
    if isinstance(answer, str) and text.strip() == answer.strip():
        return True
    try:
        return bool(json.loads(text) == answer)
    except (ValueError, RecursionError):
        return False


def _say_how_to_end(messages: list[Json], ending: str) -> None:
    if not messages or messages[0]["role"] != "system":
        messages.insert(0, {"role": "system", "content": ""})
    if HOW_TO_END not in messages[0]["content"]:
        messages[0]["content"] = _joined(messages[0]["content"], ending)


def _joined(*paragraphs: str | None) -> str:
    return "\n\n".join(filter(None, paragraphs))
