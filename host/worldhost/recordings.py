"""Public: recordings, and episodes without a server. Reading a recording imports no world."""

import importlib
from typing import TYPE_CHECKING

from worldhost.episodes.header_fields import Header
from worldhost.episodes.journal import make_private_folder
from worldhost.episodes.prompting import HOW_TO_END, how_to_end, inline_references, submit_tool
from worldhost.episodes.recording import Recording, Recordings
from worldhost.episodes.summary import episode_ending, episode_summary
from worldhost.episodes.world_lines import firings_of

if TYPE_CHECKING:
    from worldhost.episodes.episode import Episode
    from worldhost.episodes.launcher import Launcher
    from worldhost.episodes.outcome import Outcome, TurnOutcome
    from worldhost.episodes.replay import Difference
    from worldhost.episodes.reset import choose_scenarios, with_defaults
    from worldhost.jsontext import dump_json, jsonable, parse_json
else:
    # These load on first use: they import the whole engine, which reading a recording never needs.
    _HOMES = {
        "Difference": "episodes.replay",
        "Episode": "episodes.episode",
        "Launcher": "episodes.launcher",
        "Outcome": "episodes.outcome",
        "TurnOutcome": "episodes.outcome",
        "choose_scenarios": "episodes.reset",
        "dump_json": "jsontext",
        "jsonable": "jsontext",
        "parse_json": "jsontext",
        "with_defaults": "episodes.reset",
    }

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
        return getattr(importlib.import_module(f"worldhost.{_HOMES[name]}"), name)


__all__ = [
    "HOW_TO_END",
    "Difference",
    "Episode",
    "Header",
    "Launcher",
    "Outcome",
    "Recording",
    "Recordings",
    "TurnOutcome",
    "choose_scenarios",
    "dump_json",
    "episode_ending",
    "episode_summary",
    "firings_of",
    "how_to_end",
    "inline_references",
    "jsonable",
    "make_private_folder",
    "parse_json",
    "submit_tool",
    "with_defaults",
]
