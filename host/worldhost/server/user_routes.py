"""The bodies of the harness's routes with which a person plays a scenario's user."""

from __future__ import annotations

import asyncio
import dataclasses
from typing import Any

from worldhost.episodes.episode import Episode
from worldhost.episodes.players import SCRIPT, name_of
from worldhost.errors import OptionError, WorldBug
from worldhost.jsontext import jsonable
from worldhost.scenario.solution import Step
from worldhost.scenario.user import UserReply
from worldhost.server.session import Session

_POLL_SECONDS = 0.005
_HOW_TO_REPLY = 'send {"text": ...}, {"calls": [{"tool": NAME, "arguments": {...}}]}, or both'


def describe_conversation(episode: Episode) -> dict[str, Any]:
    """All that the user may know, which includes its instructions."""
    from worldhost.episodes.conversation import ConversationEpisode

    if not isinstance(episode, ConversationEpisode):
        raise OptionError(f"episode {episode.id} has no user; start it with a scenario that has")
    turn = episode._user_turn()
    described: dict[str, Any] = jsonable(
        {
            "messages": [dataclasses.asdict(each) for each in turn.messages],
            "awaits_user": episode.awaits_user,
            "played_by": name_of(episode._player)
            if episode._player
            else episode.header["user"].get("by", SCRIPT),
            "instructions": turn.instructions,
            "stop": list(turn.user.stop),
            "tools": turn.tools,
            "calls": [dataclasses.asdict(each) for each in turn.calls],
            "ending": episode._conversation.ending,
        }
    )
    return described


async def reply_as_person(session: Session, body: dict[str, Any]) -> None:
    """Give the waiting conversation a person's reply, and wait until it has been taken."""
    reply, conversation = _read_reply(body), session._conversation
    if conversation is None or conversation.person is None:
        raise OptionError('no person plays this episode\'s user; start it with "user": "person"')
    episode, person = conversation.episode, conversation.person
    # The agent's message is visible a moment before the person is asked.
    while episode.awaits_user and person.reply is None and session.episode is episode:
        await asyncio.sleep(_POLL_SECONDS)
    awaited = person.reply
    if awaited is None or awaited.done():
        raise OptionError("it is not the user's turn; wait for the agent's next message")
    session.touch()
    heard = episode._answers_heard
    awaited.set_result(reply)
    while episode._answers_heard == heard and session.episode is episode:
        await asyncio.sleep(_POLL_SECONDS)


def _read_reply(body: dict[str, Any]) -> UserReply:
    calls = body.get("calls", [])
    is_list = isinstance(calls, list) and all(isinstance(each, dict) for each in calls)
    if body.keys() - {"text", "calls"} or not is_list:
        raise OptionError(_HOW_TO_REPLY)
    try:
        steps = [Step(each.get("tool"), each.get("arguments", {})) for each in calls]
        reply = UserReply(body.get("text"), calls=steps)
    except WorldBug as error:
        raise OptionError(f"{error}; {_HOW_TO_REPLY}") from None
    if reply.text is not None and not reply.text.strip():
        raise OptionError(f"the text is empty; {_HOW_TO_REPLY}")
    return reply
