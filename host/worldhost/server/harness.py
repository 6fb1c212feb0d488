"""The host's own routes, with which a harness makes, reads, grades and ends episodes."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar
from urllib.parse import quote

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from worldhost.episodes.episode import Episode
from worldhost.episodes.prompting import SUBMIT
from worldhost.episodes.summary import episode_summary
from worldhost.episodes.turn import Turn
from worldhost.errors import ArgumentError, NoEpisode, OptionError, UnknownEpisode
from worldhost.jsontext import dump_json, jsonable
from worldhost.scenario.grade import Grade
from worldhost.server.agents import AgentRouter
from worldhost.server.further_agent import ACTOR, let_in
from worldhost.server.session import Session
from worldhost.server.site import Server, Site
from worldhost.server.user_routes import describe_conversation, reply_as_person
from worldhost.server.web import (
    error_response,
    json_endpoint,
    json_response,
    read_json,
    while_connected,
)

T = TypeVar("T")


def _summary(session: Session, episode: Episode) -> dict[str, Any]:
    summary = episode_summary(episode.header)
    return {
        "episode_id": episode.id,
        **{key: summary[key] for key in ("world", "fixture", "seed", "scenario")},
        "status": session.status,
        "ephemeral": episode.ephemeral,
        "turns": episode.turn_count,
        "done": episode.done,
        **({"awaits_user": episode.awaits_user} if "user" in episode.header else {}),
    }


class Harness:
    """The routes at one prefix. `site` is None at the root of a server with several worlds."""

    def __init__(self, server: Server, site: Site | None, agents: AgentRouter) -> None:
        self._server = server
        self._site = site
        self._agents = agents
        self._sites = [site] if site else list(server.sites.values())
        self._summaries = server.share(self._own_summaries)

    def routes(self) -> list[Route]:
        return [
            Route(path, json_endpoint(handler), methods=[method])
            for method, path, handler in (
                ("GET", "/episodes", self.episodes),
                ("POST", "/episodes", self.create),
                ("DELETE", "/episodes/{id}", self.delete),
                ("GET", "/episodes/{id}/state", self.state),
                ("POST", "/episodes/{id}/agents", self.add_agent),
                ("POST", "/episodes/{id}/calls", self.call),
                ("POST", "/episodes/{id}/advance", self.advance),
                ("GET", "/episodes/{id}/grade", self.grade),
                ("POST", "/episodes/{id}/grade", self.grade),
                ("POST", "/episodes/{id}/submit", self.submit),
                ("GET", "/episodes/{id}/conversation", self.conversation),
                ("POST", "/episodes/{id}/user", self.reply),
            )
        ]

    async def episodes(self, _: Request) -> Any:
        """The live episodes."""
        server, by_worker = self._server, await self._summaries.on_all()
        live = [summary for summaries in by_worker for summary in summaries]
        if len(by_worker) > 1:
            live.sort(key=lambda summary: summary["episode_id"])
        return {"episodes": live, "sessions": server.session_count, "capacity": server.capacity}

    def _own_summaries(self) -> list[dict[str, Any]]:
        launchers = [site.launcher for site in self._sites]
        return [
            _summary(session, session.episode)
            for session in self._server.episodes.values()
            if session.episode is not None and session.launcher in launchers
        ]

    async def create(self, request: Request) -> Any:
        """Start an episode from reset options, `ttl` and `?label=`; answers its addresses."""
        if self._site is None:
            paths = ", ".join(f"{site.prefix}/episodes" for site in self._sites)
            raise OptionError(f"this server has several worlds; POST to one of {paths}")
        options = await read_json(request)
        ttl = options.pop("ttl", None)
        if ttl is not None and not (type(ttl) in (int, float) and 0 < ttl < 1e9):
            raise OptionError(
                "ttl is the seconds that an episode may be idle; give a number above 0"
            )
        label = request.query_params.get("label")
        session = self._site.open_session(attached=False, ttl=ttl)
        try:
            with while_connected(request):
                episode = await session.reset(options, {"label": label} if label else None)
            if await request.is_disconnected():
                # Nobody would learn its id, so it would hold its slot for ever.
                raise NoEpisode("the client left before its episode had started")
        except BaseException:
            session.close()
            raise
        session.ends_with_episode = True
        base_url = self._base_url(request)
        addresses = self._agents.admit(session, base_url)
        task = episode.header["scenario"]
        prompts = {"prompt": episode.prompt, "system": task and task.get("system")}
        response = json_response(_summary(session, episode) | prompts | addresses, 201)
        location = f"{base_url}{self._site.prefix}/episodes/{episode.id}"
        response.headers["Location"] = quote(location, safe=":/[]%")
        return response

    def _base_url(self, request: Request) -> str:
        root = request.scope.get("root_path", "")
        root = root.removesuffix(self._site.prefix) if self._site else root
        reached = f"{request.url.scheme}://{request.url.netloc}{root}"
        return self._server.config.server.public_url or reached

    async def add_agent(self, request: Request) -> Any:
        """Let a further agent, `{actor}`, into a live episode; answers that agent's addresses."""
        body = await read_json(request)
        if body.keys() != {"actor"}:
            raise OptionError('send {"actor": NAME}')
        session = await self._live_after(request, lambda each: let_in(each, body["actor"]))
        addresses = self._agents.admit(session, self._base_url(request), {ACTOR: body["actor"]})
        return json_response({"episode_id": request.path_params["id"]} | body | addresses, 201)

    async def _live_after(self, request: Request, work: Callable[[Episode], None]) -> Session:
        """The live episode's session, once `work` has run on the episode."""
        await self._live(request).run(work)
        # Asked again, since the episode may have closed meanwhile.
        return self._live(request)

    def _live(self, request: Request) -> Session:
        episode_id = request.path_params["id"]
        if episode_id not in self._server.episodes:
            raise UnknownEpisode(
                f"no live episode {episode_id!r:.80}; GET /episodes lists them. If it was "
                'recorded, continue it with POST /episodes {"resume": ID}'
            )
        return self._server.episodes[episode_id]

    async def _live_or_stored(self, request: Request, read: Callable[[Episode], T]) -> T:
        """Run `read` on the live episode, or else on a copy restored from its recording."""
        server, episode_id = self._server, request.path_params["id"]
        if episode_id in server.episodes:
            return await server.episodes[episode_id].run(read)

        def from_recording() -> T:
            recording = server.recordings.open(episode_id)
            name = recording.header["world"]["name"]
            if name not in server.sites:
                raise NoEpisode(f"episode {episode_id} is of world '{name}'; serve that world")
            with server.sites[name].launcher.restore(recording) as episode:
                return read(episode)

        return await server.run(from_recording)

    async def delete(self, request: Request) -> Any:
        """End a live episode and free its slot. Its recording stays."""
        self._live(request).close("the episode was ended by DELETE /episodes")
        if closing := self._server._sessions.closing.get(request.path_params["id"]):
            await asyncio.wait([closing], timeout=1)
        return {"episode_id": request.path_params["id"], "closed": True}

    async def state(self, request: Request) -> Any:
        """The state document of a live or stored episode, in its own format or `?format=`."""
        name = request.query_params.get("format")
        return await self._live_or_stored(request, lambda each: json_response(each.state(name)))

    async def call(self, request: Request) -> Any:
        """Take a turn, `{tool, arguments, actor}`; answers the result or error, and the rows."""
        body = await read_json(request)
        if "tool" not in body or body.keys() - {"tool", "arguments", "actor"}:
            raise OptionError('send {"tool": NAME, "arguments": {...}}, and optionally "actor"')
        actor = body.get("actor")
        session = self._live(request)
        if actor is not None:
            session = await self._live_after(request, lambda each: each.instance.check_actor(actor))
        outcome = await session.call(body["tool"], body.get("arguments", {}), actor=actor)
        # The result is JSON already. It and the rows may be megabytes, too much for the loop.
        before = b'{"result":%s,"error":%s,"changes":' % (
            outcome.result_json,
            dump_json(outcome.error),
        )
        after = b"," + dump_json({"reward": outcome.reward, "done": outcome.done})[1:]
        write = partial(outcome._around_changes, before, after)
        text = await self._server.run(write) if hasattr(outcome, "_records") else write()
        return Response(text, media_type="application/json")

    async def advance(self, request: Request) -> Any:
        """Move the clock on by `{seconds}`; answers the time, and what the world did meanwhile."""
        body = await read_json(request)
        if body.keys() != {"seconds"}:
            raise OptionError('send {"seconds": N}')
        return await self._live(request).run(
            lambda episode: json_response(episode.advance(body["seconds"]))
        )

    async def grade(self, request: Request) -> Any:
        """Grade a live or stored episode, with the submitted answer or a posted `{answer}`."""
        body = await read_json(request)
        if body.keys() - {"answer"}:
            raise OptionError('send {"answer": ...}, or no body to grade the submitted answer')

        def grade(episode: Episode) -> Grade:
            return episode.grade(jsonable(body.get("answer")))

        grading = partial(self._live_or_stored, request, grade)
        session = self._server.episodes.get(request.path_params["id"])
        return _graded(await (session._run_or_rebuild(grading, grade) if session else grading()))

    async def submit(self, request: Request) -> Any:
        """End a live episode with the agent's last reply, `{answer}`, and record its grade."""
        body = await read_json(request)
        if body.keys() - {"answer"}:
            raise OptionError('send {"answer": ...}, or no body if the agent gave no answer')
        session = self._live(request)
        submit = partial(_submit_reply, reply=body.get("answer"))
        submitting = partial(session.run, submit)
        if (conversation := session._conversation) is not None:
            submitting = partial(
                conversation.after_user, partial(conversation.episode._aside, submit)
            )
        return _graded(await session._run_or_rebuild(submitting, submit))

    async def conversation(self, request: Request) -> Any:
        """The messages of a live or stored episode that has a user, and that user's part."""
        return await self._live_or_stored(request, describe_conversation)

    async def reply(self, request: Request) -> Any:
        """Reply with `{text}` or `{calls}` as the person who plays the user of a live episode."""
        body, session = await read_json(request), self._live(request)
        await reply_as_person(session, body)
        return await session.run(describe_conversation)


def _submit_reply(episode: Episode, reply: Any) -> Grade:
    """Submit `reply`, unless the agent has submitted. One that is refused counts as no answer."""
    if episode.header["scenario"] is None:
        raise OptionError("there is nothing to grade; start the episode with a scenario")
    scenario = episode.instance.scenario
    if reply is not None and not episode.done:
        with suppress(ArgumentError):
            reply = scenario.read_answer(reply) if scenario else reply
        episode.call(SUBMIT, {"answer": jsonable(reply)})
    if not episode.done:
        turn = Turn(SUBMIT, {}, hidden=False)
        turn.gives_up = True
        episode._run(turn)
    if episode.failure is None and episode.final_grade is not None:
        return episode.final_grade
    return episode.grade()


def _graded(grade: Grade) -> Any:
    if grade.ungradeable is not None:
        reason = jsonable(grade.ungradeable)
        return error_response(422, "ungradeable", reason, jsonable(grade.to_dict()))
    return jsonable(grade.to_dict())
