"""Public: what is needed to play a scenario's user, or to read a conversation."""

from worldhost.episodes.players import CutOff, Player, UserTurn
from worldhost.episodes.prompting import HOW_TO_TALK, say_tool
from worldhost.episodes.spoken import messages_of, opening_of, without_repeats
from worldhost.errors import UserError
from worldhost.names import SAY
from worldhost.scenario.transcript import Message, UserCall
from worldhost.scenario.user import User, UserReply

__all__ = [
    "HOW_TO_TALK",
    "SAY",
    "CutOff",
    "Message",
    "Player",
    "User",
    "UserCall",
    "UserError",
    "UserReply",
    "UserTurn",
    "messages_of",
    "opening_of",
    "say_tool",
    "without_repeats",
]
