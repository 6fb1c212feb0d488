"""The routes that describe the server: its health, its worlds and their scenarios."""

from __future__ import annotations

from typing import Any

from starlette.requests import Request
from starlette.routing import Route

from worldhost.jsontext import jsonable
from worldhost.plugins.contexts import new_context
from worldhost.scenario.scenario import Scenario
from worldhost.server.site import Server, Site
from worldhost.server.web import json_endpoint, json_response
from worldhost.store.trouble import is_full, present_trouble


def _scenarios_of(site: Site) -> list[Scenario]:
    return list(site.launcher.scenarios) or new_context(site.world).run(site.world.scenarios)


class Overview:
    """The routes at one prefix. `site` is None at the root of a server with several worlds."""

    def __init__(self, server: Server, site: Site | None) -> None:
        self._server = server
        self._sites = [site] if site else list(server.sites.values())
        self._troubles = server.share(self._own_trouble)

    def routes(self) -> list[Route]:
        handlers = {"/health": self.health, "/worlds": self.worlds, "/scenarios": self.scenarios}
        return [
            Route(path, json_endpoint(handler), methods=["GET"])
            for path, handler in handlers.items()
        ]

    async def health(self, _: Request) -> Any:
        """Whether the server can run episodes. If it cannot, the answer is 503 with a reason.

        Stuck tools make it `degraded`, with a 200, since the other episodes go on.
        """
        for reason in await self._troubles.on_all():
            if reason is not None:
                return json_response({"status": "unhealthy", "reason": reason}, 503)
        stuck = sum(tally.stuck_tools for tally in self._server._sessions.peers.tallies)
        return {"status": "degraded", "stuck_tools": stuck} if stuck else {"status": "healthy"}

    def _own_trouble(self) -> str | None:
        reason, server = present_trouble(), self._server
        if reason is None and server.config.server.record:
            is_data_disk_full = is_full(str(server.recordings.data_dir))
            reason = "the disk for recordings is full" if is_data_disk_full else None
        return reason

    async def worlds(self, _: Request) -> Any:
        """The served worlds, with their fixtures, tools, schemas and plans."""
        worlds = [
            {
                "name": site.world.name,
                "version": site.world.version,
                "description": site.world.description,
                "prefix": site.prefix,
                "fixtures": site.world.fixture_ids(),
                "defaults": jsonable(self._server.config.reset),
                "tools": site.world.list_tools(),
                "schemas": {node.path: node.world.schema for node in site.world.plan().nodes},
                "plan": site.world.plan().to_dict(),
            }
            for site in self._sites
        ]
        config, transports = self._server.config, self._server.transports
        return {"worlds": worlds, "transports": transports, "middleware": list(config.middleware)}

    async def scenarios(self, _: Request) -> Any:
        """The scenarios, without their expectations or solutions. A conversation has `has_user`."""

        def listed() -> list[dict[str, Any]]:
            return [
                {"id": s.id, "world": site.world.name, "prompt": s.prompt, "tags": list(s.tags)}
                | ({"has_user": True} if s.user else {})
                for site in self._sites
                for s in _scenarios_of(site)
            ]

        return {"scenarios": await self._server.run(listed)}
