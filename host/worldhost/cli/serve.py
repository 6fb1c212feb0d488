"""`worldhost serve`."""

from __future__ import annotations

import logging
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from worldhost.cli import flags
from worldhost.errors import printable
from worldhost.plugins.specs import hookimpl

if TYPE_CHECKING:
    from starlette.applications import Starlette

    from worldhost.plugins.config import Config

Names = list[str] | None


def announce(app: Starlette) -> None:
    from worldhost.server.guard import is_loopback

    server = app.state.server
    settings = server.config.server
    lines = [f"worldhost is serving at {server.url}"]
    for site in server.sites.values():
        lines.append(f"  world       {site.world.name} {site.world.version} at {site.url}/")
    lines += [
        f"  transports  {', '.join(server.transports) or 'none'}",
        f"  recording   {server.recordings.data_dir if settings.record else 'off'}",
        f"  capacity    {server.capacity} episodes",
    ]
    if (workers := len(server._sessions.peers.tallies)) > 1:
        lines.append(f"  workers     {workers}")
    if settings.public_url is not None:
        lines.append(f"  public URL  {settings.public_url}")
    banners = [t.banner(server, options) for _, t, options in app.state.transports if t.banner]
    # One-line banners come first, and each longer one follows a blank line.
    for banner in sorted(banners, key=lambda text: text.count("\n")):
        lines += ["", *banner.splitlines()] if "\n" in banner else [banner]
    print("\n".join(map(printable, lines)), flush=True)
    if not is_loopback(settings.host) and not settings.token:
        print(
            f"warning: anyone who can reach {settings.host} can run and read episodes; set --token",
            file=sys.stderr,
        )


def serve(
    names: Annotated[
        Names, Argument(metavar="[WORLD]...", help="By default, the config's or this project's.")
    ] = None,
    world: flags.WorldOption = None,
    host: Annotated[str | None, Option(help="The address to bind. [default: 127.0.0.1]")] = None,
    port: Annotated[int | None, Option(help="0 picks a free one. [default: 8000]")] = None,
    workers: Annotated[
        str | None,
        Option(metavar="N", help="Processes, or auto for one on each core. [default: 1]"),
    ] = None,
    public_url: Annotated[
        str | None, Option(metavar="URL", help="The base of agents' addresses, behind a proxy.")
    ] = None,
    config: flags.ConfigOption = None,
    token: flags.TokenOption = None,
    enable: Annotated[Names, Option(metavar="NAME", help="Turn a transport on.")] = None,
    disable: Annotated[Names, Option(metavar="NAME", help="Turn a transport off.")] = None,
    max_episodes: Annotated[
        int | None, Option(help="The most live at once. [default: 2000]")
    ] = None,
    session_timeout: Annotated[
        float | None, Option(metavar="SECONDS", help="Close idle episodes. 0, the default, is off.")
    ] = None,
    concurrency: Annotated[
        int | None, Option(help="The most calls at once. 0, the default, is no bound.")
    ] = None,
    data_dir: flags.DataDirOption = None,
    record: Annotated[bool | None, Option("--record/--no-record", help="Record episodes.")] = None,
    scenario: Annotated[Names, Option(metavar="ID", help="Serve this scenario.")] = None,
    tag: Annotated[Names, Option("--tag", metavar="TAG", help="Serve those with this tag.")] = None,
    fixture: flags.FixtureOption = None,
    seed: flags.SeedOption = None,
    now: flags.NowOption = None,
    clock_mode: flags.ClockModeOption = None,
    extra: flags.ResetOptionsOption = None,
    reload: Annotated[
        bool, Option("--reload", help="Restart when the world's files change.")
    ] = False,
) -> None:
    """Serve worlds on the enabled transports. Reset options given here are defaults.

    Example: worldhost serve projecttracker --fixture small_startup
    """
    toggles = {name: {"enabled": True} for name in enable or ()}
    toggles |= {name: {"enabled": False} for name in disable or ()}
    given: dict[str, Any] = {
        "worlds": [*(names or ()), *([world] if world else ())] or None,
        "server": {
            "host": host,
            "port": port,
            "workers": workers,
            "public_url": public_url,
            "token": token,
            "max_episodes": max_episodes,
            "session_timeout": session_timeout,
            "concurrency": concurrency,
            "data_dir": data_dir,
            "record": record,
            "scenarios": scenario or None,
            "tags": tag or None,
        },
        "transports": toggles or None,
        "reset": flags.reset_options(
            fixture=fixture, seed=seed, now=now, clock_mode=clock_mode, extra=extra
        )
        or None,
    }
    settings = flags.load_config(config, given)
    if reload:
        from worldhost.cli.reloading import serve_reloading

        serve_reloading(config, given, settings)
    else:
        run_server(settings, announce)


def run_server(settings: Config, on_ready: Callable[[Starlette], object]) -> None:
    """Serve until Ctrl-C or SIGTERM, in one process or several."""
    from worldhost.server.app import create_app
    from worldhost.server.cores import usable_cores
    from worldhost.server.run import run_until_signal

    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    logging.getLogger("worldhost").setLevel(logging.INFO)
    count = usable_cores() if settings.server.workers == "auto" else settings.server.workers
    if count > 1:
        from worldhost.server.workers.start import run_workers

        run_workers(settings, count, on_ready)
        return
    app = create_app(config=settings)
    run_until_signal(app, lambda: on_ready(app))


@hookimpl
def worldhost_command() -> Callable[..., None]:
    return serve
