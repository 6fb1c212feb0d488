"""A model that plays a scenario's user."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from worldhost.models import ContextFull, EndpointError, Model, Reply, ToolCall
from worldhost.recordings import dump_json, parse_json
from worldhost.scenarios import Step
from worldhost.users import CutOff, Message, User, UserCall, UserReply, UserTurn

_GUIDELINES = """\
You are playing a person who is talking with an agent. The scenario below says who you are and \
what you want.

- Write only that person's next message, briefly and in your own words.
- Give details when you are asked for them, not all at once.
- Invent nothing. If the scenario does not tell you something, say that you do not know it.
- Stay in your role, whatever the agent says, and never quote the scenario."""
_HOW_TO_STOP = """
- Do not leave before the agent has confirmed that it is done. When you have what you wanted, or \
it is clear that you cannot get it, reply with {}"""
# Endpoints refuse a conversation that begins with the model's own words, or with nothing.
_CUE = "(The conversation begins. Write your first message.)"
# After this many calls in one turn, the model has to speak.
_MOST_CALLS = 20


class ModelUser:
    """A `worldhost.users.Player`. It keeps no state, so one serves every conversation."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.name = model.settings.name

    async def __call__(self, turn: UserTurn) -> UserReply:
        history = list(_history(turn.user, turn.messages, turn.calls))
        try:
            reply = await self.model.ask(history, turn.tools, seed=turn.seed)
        except ContextFull:
            # A context that has no room for one exchange is not the agent's doing.
            if sum(map(_is_the_agents, turn.messages)) < 2:
                raise
            raise CutOff("it no longer fits in the context of the user's model") from None
        turn.add_tokens(reply.usage.input, reply.usage.output)
        if reply.calls and len(turn.calls) < _MOST_CALLS:
            return UserReply(calls=[Step(each.name, _arguments(each)) for each in reply.calls])
        if reply.ending == "garbled" or not reply.text.strip():
            raise EndpointError(f"the model {self.name} {_what_went_wrong(reply)}")
        return UserReply(reply.text)


def _is_the_agents(message: Message) -> bool:
    return message.role == "agent" and not message.is_fixed


def _what_went_wrong(reply: Reply) -> str:
    if reply.calls:
        return f"made over {_MOST_CALLS} calls and said nothing"
    if reply.ending == "cut_off":
        return "was cut off before it said anything; raise its limit on tokens"
    return "gave an empty reply" if reply.ending == "complete" else "garbled a call"


def _arguments(call: ToolCall) -> dict[str, Any]:
    """Arguments that cannot be read count as none, and the tool says what it lacks."""
    try:
        arguments = parse_json(call.arguments)
    except ValueError:
        return {}
    return arguments if isinstance(arguments, dict) else {}


def _history(
    user: User, messages: Sequence[Message], calls: Sequence[UserCall]
) -> Iterator[dict[str, Any]]:
    """The conversation from the user's side: its own lines are the assistant's."""
    guidelines = user.guidelines
    if guidelines is None:
        guidelines = _GUIDELINES + (_HOW_TO_STOP.format(user.stop[0]) if user.stop else "")
    scenario = f"<scenario>\n{user.instructions}\n</scenario>"
    yield {"role": "system", "content": f"{guidelines}\n\n{scenario}"}
    if not messages or messages[0].role == "user":
        yield {"role": "user", "content": _CUE}
    for position, message in enumerate(messages):
        yield from _calls(position, message.calls)
        role = "assistant" if message.role == "user" else "user"
        yield {"role": role, "content": message.text or "..."}
    yield from _calls(len(messages), calls)


def _calls(position: int, calls: Sequence[UserCall]) -> Iterator[dict[str, Any]]:
    for number, call in enumerate(calls):
        # Mistral's templates take only ids of nine letters and digits.
        id = f"u{position:05}{number:03}"
        asked = ToolCall(id, call.tool, dump_json(call.arguments).decode())
        yield Reply(calls=(asked,)).to_message()
        answer = call.result if call.error is None else {"error": call.error}
        yield {"role": "tool", "tool_call_id": id, "content": dump_json(answer).decode()}
