"""The server process of `serve --reload`, which `reloading.py` starts and stops.

Its arguments are two pipes. The first brings its settings, and closes if the parent dies. On the
second it reports its port and its worlds' folders.
"""

from __future__ import annotations

import fcntl
import json
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

from starlette.applications import Starlette

from worldhost.cli.flags import load_config
from worldhost.cli.main import reporting_errors
from worldhost.cli.serve import announce, run_server
from worldhost.errors import WorldhostError, printable
from worldhost.instance.world import World


def _stop_when_closed(pipe: int) -> None:
    # A signal and not a thread, since the parent of several workers must have no threads.
    signal.signal(signal.SIGIO, lambda *_: os.kill(os.getpid(), signal.SIGTERM))
    fcntl.fcntl(pipe, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(pipe, fcntl.F_SETFL, os.O_ASYNC)


def _show_what_a_reset_would_meet(world: World) -> None:
    """A schema and its fixtures are read at first use, but their author wants to know now."""
    from worldhost.instance.fixture_cache import composition_drift
    from worldhost.instance.staleness import schema_drift

    def warn(text: object) -> None:
        print(f"worldhost: {printable(str(text))}", file=sys.stderr, flush=True)

    try:
        worlds = {node.path: node.world for node in world.plan().nodes}
        for each in worlds.values():
            _ = each._schema.tracked
        world.scenarios()
        for fixture in world.fixtures():
            drift = composition_drift(world, fixture) or [
                change
                for node in fixture.nodes
                for change in schema_drift(
                    worlds[node.path], fixture.directory / node.file, fixture.now
                )
            ]
            if drift:
                warn(
                    f"fixture '{fixture.id}' cannot be used, since {', '.join(drift[:10])}; run "
                    "`worldhost fixture migrate` or `worldhost fixture rebuild`"
                )
    except WorldhostError as error:
        warn(error)
    except Exception as error:  # A function that makes scenarios may raise anything.
        warn(f"{type(error).__name__}: {error}")


def main(from_parent: int, to_parent: int) -> int:
    with open(from_parent, closefd=False) as pipe:
        given = json.loads(pipe.readline())
    _stop_when_closed(from_parent)

    def on_ready(app: Starlette) -> None:
        server = app.state.server
        served = [site.world for site in server.sites.values()]
        every = [node.world for world in served for node in world.plan().nodes]
        report = {
            "port": int(server.url.rpartition(":")[2]),
            "packages": [str(Path(each.origin[0]).parent) for each in every if each.package]
            + [str(world.fixtures_dir) for world in served],
            "modules": [each.origin[0] for each in every if not each.package],
        }
        os.write(to_parent, f"{json.dumps(report)}\n".encode())
        announce(app)
        for world in served:
            _show_what_a_reset_would_meet(world)

    def serve() -> int:
        run_server(load_config(given["config"], given["flags"]), on_ready)
        return 0

    with suppress(KeyboardInterrupt):
        return reporting_errors(serve, given["debug"])
    return 0


if __name__ == "__main__":
    raise SystemExit(main(*map(int, sys.argv[1:])))
