"""The JSON routes that the console needs beyond the host's own. All are behind the token."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel, ValidationError
from starlette.requests import Request
from starlette.routing import Route

from worldhost import OptionError, QueryError, UnknownEpisode
from worldhost.recordings import Recording
from worldhost.transport import (
    RESET_SCHEMA,
    Server,
    Session,
    error_response,
    json_endpoint,
    jsonable,
    read_json,
)
from worldhost_console.listing import EpisodeQuery, RecordedWorlds, list_episodes, summarize
from worldhost_console.runs import RunQuery, Runs, RunsQuery
from worldhost_console.tables import SqlQuery, answer_query, list_tables
from worldhost_console.turns import TurnQuery, page_of_turns

Model = TypeVar("Model", bound=BaseModel)


def _checked(model: type[Model], given: Mapping[str, Any]) -> Model:
    try:
        return model.model_validate(dict(given))
    except ValidationError as error:
        first = error.errors()[0]
        name = ".".join(map(str, first["loc"]))
        raise OptionError(
            f"{name!r:.80}: {first['msg']}. This route takes {', '.join(model.model_fields)}"
        ) from None


class Api:
    def __init__(self, server: Server, idle_seconds: float, run_folders: Sequence[Path]) -> None:
        self._server = server
        self._idle_seconds = idle_seconds
        self._worlds = RecordedWorlds(server.recordings)
        folders = [each.expanduser().absolute() for each in run_folders]
        self._find_runs = partial(Runs, server.recordings.data_dir, folders)

    def routes(self) -> list[Route]:
        return [
            Route(each.path, json_endpoint(partial(each.handler, self)), methods=[each.method])
            for each in OPERATIONS
        ]

    def _live(self, request: Request) -> Session:
        episode_id = request.path_params["id"]
        if episode_id not in self._server.episodes:
            raise UnknownEpisode(f"episode {episode_id!r:.80} is not live; resume it or fork it")
        return self._server.episodes[episode_id]

    async def _read(self, request: Request, read: Callable[[Recording], dict[str, Any]]) -> Any:
        """Not through the session: watching must not wait for a tool, or count as activity."""
        server, episode_id = self._server, request.path_params["id"]
        session = server.episodes.get(episode_id)
        episode = session.episode if session else None
        opened = episode.recording if episode else partial(server.recordings.open, episode_id)
        return await server.run(lambda: read(opened()))

    async def settings(self, _: Request) -> Any:
        """What the console needs to know of the server to start an episode."""
        settings = self._server.config.server
        return {
            "idle_seconds": self._idle_seconds,
            "record": settings.record,
            "picks_scenario": bool(settings.scenarios or settings.tags),
            "clock_modes": RESET_SCHEMA["clock_mode"]["enum"],
        }

    async def episodes(self, request: Request) -> Any:
        """A page of live and stored episodes, newest first."""
        server, query = self._server, _checked(EpisodeQuery, request.query_params)
        live = await server.live_episodes()
        page = await server.run(partial(list_episodes, server.recordings, live, query))
        if query.worlds:
            page["worlds"] = await server.run(self._worlds.names)
        return page

    async def episode(self, request: Request) -> Any:
        """One episode's summary, grade and recording header."""
        live = request.path_params["id"] in self._server.episodes
        return await self._read(
            request, lambda found: summarize(found, live=live) | {"header": found.header}
        )

    async def turns(self, request: Request) -> Any:
        """A page of an episode's turns and notes, as recorded."""
        query = _checked(TurnQuery, request.query_params)
        return await self._read(request, partial(page_of_turns, query=query))

    async def tools(self, request: Request) -> Any:
        """The tools that a live episode offers, `submit` among them if it has a scenario."""
        return {"tools": self._live(request).tools()}

    async def tables(self, request: Request) -> Any:
        """The tables in each store of a live episode, with their row counts."""
        return await self._live(request).run(list_tables)

    async def query(self, request: Request) -> Any:
        """Run read-only SQL on a live episode, in the sandbox. It takes no turn."""
        query = _checked(SqlQuery, await read_json(request))
        try:
            return await self._live(request).run(partial(answer_query, query))
        except QueryError as error:
            return error_response(400, "query_error", jsonable(error.message), error.details)

    async def touch(self, request: Request) -> Any:
        """Restart an episode's idle timeout; answers whether it is live."""
        if session := self._server.episodes.get(request.path_params["id"]):
            session.touch()
        return {"live": session is not None}

    async def runs(self, request: Request) -> Any:
        """A page of eval runs, the last to change first."""
        query = _checked(RunsQuery, request.query_params)
        return await self._server.run(lambda: jsonable(self._find_runs().page(query)))

    async def run(self, request: Request) -> Any:
        """One run's scores, rollouts and failures, and how it compares with another."""
        name, query = request.path_params["id"], _checked(RunQuery, request.query_params)
        return await self._server.run(lambda: jsonable(self._find_runs().one(name, query)))


class Operation(NamedTuple):
    method: str
    path: str
    handler: Callable[[Api, Request], Awaitable[Any]]
    # The query string of a GET, or the body of a POST.
    takes: type[BaseModel] | None = None


_EPISODE = "/console/api/episodes/{id}"
OPERATIONS = (
    Operation("GET", "/console/api/settings", Api.settings),
    Operation("GET", "/console/api/episodes", Api.episodes, EpisodeQuery),
    Operation("GET", _EPISODE, Api.episode),
    Operation("GET", f"{_EPISODE}/turns", Api.turns, TurnQuery),
    Operation("GET", f"{_EPISODE}/tools", Api.tools),
    Operation("GET", f"{_EPISODE}/tables", Api.tables),
    Operation("POST", f"{_EPISODE}/query", Api.query, SqlQuery),
    Operation("POST", f"{_EPISODE}/touch", Api.touch),
    Operation("GET", "/evals/runs", Api.runs, RunsQuery),
    Operation("GET", "/evals/runs/{id}", Api.run, RunQuery),
)
