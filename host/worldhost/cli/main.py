"""The `worldhost` program. It imports only the command that was asked for."""

from __future__ import annotations

import gc
import os
import sys
from collections.abc import Callable, Sequence
from typing import Any

from worldhost.errors import WorldhostError, failing_line, printable
from worldhost.version import __version__

_HELP = """Host synthetic worlds for evaluating and training AI agents.

Any command takes --debug, which adds the traceback to an error.

Example: worldhost serve projecttracker
"""


def main(argv: Sequence[str] | None = None) -> int:
    """Run the program with `argv`, by default the process's arguments. Returns the exit code."""
    arguments = list(sys.argv[1:] if argv is None else argv)
    debug = "--debug" in arguments
    arguments = [each for each in arguments if each != "--debug"]
    if arguments == ["--version"]:
        print(f"worldhost {__version__}")
        return 0
    if argv is None:
        # Start-up makes many objects and little garbage. The server then sets its own threshold.
        gc.set_threshold(200_000 if arguments[:1] == ["serve"] else 20_000)
    return reporting_errors(lambda: _run(arguments, owns_process=argv is None), debug)


def reporting_errors(run: Callable[[], int], debug: bool) -> int:
    """The exit code of `run()`. If it raises, the error is printed as one line, and it is 1."""
    try:
        return run()
    except BrokenPipeError:
        # The pipe was closed, as by `head`. Discard the rest, or the flush at exit fails too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except Exception as error:
        if debug:
            import traceback

            traceback.print_exc()
        print(f"worldhost: {printable(_explain(error))}", file=sys.stderr)
        return 1


def _explain(error: Exception) -> str:
    text = " ".join(str(error).split("\n"))
    if isinstance(error, WorldhostError):
        return text
    place = failing_line(error)
    where = f" at {place[0]}:{place[1]}" if place else ""
    return f"{type(error).__name__}{where}: {text}; run again with --debug for the traceback"


def _summarise(group: Any) -> None:
    """Give each command its whole first paragraph, which a listing would otherwise clip."""
    for command in getattr(group, "commands", {}).values():
        first_paragraph = (command.help or "").split("\n\n")[0]
        command.short_help = command.short_help or " ".join(first_paragraph.split())
        _summarise(command)


def _run(arguments: list[str], *, owns_process: bool) -> int:
    import typer

    from worldhost.errors import PluginError, did_you_mean
    from worldhost.plugins.discovery import find_plugin, find_plugins

    app = typer.Typer(
        add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False, help=_HELP
    )

    @app.callback()
    def root(version: bool = typer.Option(False, "--version", help="Print the version.")) -> None:
        pass

    names = sorted({plugin.name for plugin in find_plugins("commands")})
    if arguments[:1] == ["help"] and "help" not in names:
        arguments = [*arguments[1:], "--help"]
    asked = arguments[0] if arguments and not arguments[0].startswith("-") else None
    if asked is not None and asked not in names:
        hint = did_you_mean(asked, names) or " See worldhost --help."
        print(f"worldhost: no command named '{printable(asked)}'.{hint}", file=sys.stderr)
        return 2
    for name in [asked] if asked else names:
        try:
            command = find_plugin("commands", name).load()
        except PluginError:
            if asked:
                raise
            app.command(name, help="Broken; see `worldhost plugins`.")(lambda: None)
            continue
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    program: Any = typer.main.get_command(app)
    program.commands = dict(sorted(program.commands.items()))
    _summarise(program)
    if owns_process:
        # The collector need not walk these modules again. Worlds and agents load later, and must
        # stay in its reach: at the exit, it flushes the files that they left open.
        gc.freeze()
    try:
        program.main(
            arguments or ["--help"], prog_name="worldhost", help_option_names=["-h", "--help"]
        )
    except SystemExit as stop:
        return stop.code if isinstance(stop.code, int) else int(stop.code is not None)
    return 0
