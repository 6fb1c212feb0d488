"""`--format chat`: messages with tool calls, in the shape of OpenAI's chat API."""

from __future__ import annotations

from worldhost import users
from worldhost_threads.entries import messages_of
from worldhost_threads.export.dialogue import SUBMIT, Dialogue, Json, compact, reply_text


def as_chat(dialogue: Dialogue) -> list[Json]:
    """The recorded messages, with each call followed by exactly one reply.

    What was said to and by a scenario's user is plain messages, unless the agent called `say`.
    """
    messages: list[Json] = []
    for passage in dialogue.passages:
        turn = passage.calls[0].turn if passage.message is None else None
        if turn is not None and "user" in turn:
            _add_spoken(messages, turn)
            continue
        requests, replies = [], []
        for call in passage.calls:
            if call.turn is None:
                # A call with no reply, as at a step limit, would make the chat invalid.
                if call.request and call.reply:
                    requests.append(call.request)
                    replies.append(call.reply)
            elif call.request or not _repeats_final_message(call.turn):
                request = call.request or _request(call.turn)
                requests.append({"id": f"call_{call.turn['n']}"} | request)
                replies.append(call.reply or _reply(call.turn, requests[-1]["id"]))
        message = dict(passage.message or {"role": "assistant", "content": None})
        if requests:
            message["tool_calls"] = requests
        elif passage.calls:
            message.pop("tool_calls", None)
            if not message.get("content"):
                continue
        messages += [message, *replies]
    return messages


def _add_spoken(messages: list[Json], turn: Json) -> None:
    said, *heard = users.messages_of(turn)
    last = messages[-1] if messages else {}
    # The agent's own record of the message, which has kept only its reasoning.
    if last.get("role") == "assistant" and not (last.get("content") or last.get("tool_calls")):
        last["content"] = said["text"]
    else:
        messages.append({"role": "assistant", "content": said["text"]})
    messages += [{"role": "user", "content": each["text"]} for each in heard]


def _request(turn: Json) -> Json:
    function = {"name": turn["tool"], "arguments": compact(turn["arguments"])}
    return {"type": "function", "function": function}


def _reply(turn: Json, call_id: str) -> Json:
    return {"role": "tool", "tool_call_id": call_id, "content": reply_text(turn)}


def _repeats_final_message(turn: Json) -> bool:
    """Whether a harness submitted the agent's last words for it: a call the agent never made."""
    said = messages_of(turn)
    if turn["tool"] != SUBMIT or not said:
        return False
    is_plain = said[-1].get("role") == "assistant" and not said[-1].get("tool_calls")
    return is_plain and turn["arguments"] == {"answer": said[-1].get("content") or ""}
