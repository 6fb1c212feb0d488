"""Public: what a transport plugin needs, and serving from Python."""

from worldhost.episodes.episode import Episode
from worldhost.episodes.outcome import Outcome, TurnOutcome, harness_error
from worldhost.jsontext import dump_json, jsonable, parse_json
from worldhost.server.app import create_app
from worldhost.server.held import ServedEpisode
from worldhost.server.openapi import RESET_SCHEMA
from worldhost.server.peers import SharedFunction
from worldhost.server.run import RunningServer, run_in_thread
from worldhost.server.session import Session
from worldhost.server.shortcut import Shortcut
from worldhost.server.site import LiveEpisode, Server, Site
from worldhost.server.transport import Transport
from worldhost.server.web import (
    error_response,
    failure_response,
    json_endpoint,
    json_response,
    read_body,
    read_json,
    while_connected,
)

__all__ = [
    "RESET_SCHEMA",
    "Episode",
    "LiveEpisode",
    "Outcome",
    "RunningServer",
    "ServedEpisode",
    "Server",
    "Session",
    "SharedFunction",
    "Shortcut",
    "Site",
    "Transport",
    "TurnOutcome",
    "create_app",
    "dump_json",
    "error_response",
    "failure_response",
    "harness_error",
    "json_endpoint",
    "json_response",
    "jsonable",
    "parse_json",
    "read_body",
    "read_json",
    "run_in_thread",
    "while_connected",
]
