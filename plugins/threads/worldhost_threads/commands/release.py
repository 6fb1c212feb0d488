"""`worldhost release`."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from worldhost import hookimpl
from worldhost.command import (
    ConfigOption,
    DataDirOption,
    JsonOption,
    TokenOption,
    print_json,
    printable,
)
from worldhost_threads.commands import shared

if TYPE_CHECKING:
    from worldhost_threads.client.gate import Verdict

_POLL_SECONDS = 0.5


def release(
    server: Annotated[str, Option(metavar="URL", help=shared.SERVER_HELP)],
    check: Annotated[bool, Option("--check", help="Only report; unload nothing.")] = False,
    wait: Annotated[
        float,
        Option(
            metavar="SECONDS", callback=shared.check_seconds, help="Ask again until it is clear."
        ),
    ] = 0,
    timeout: shared.TimeoutOption = shared.TIMEOUT_SECONDS,
    token: TokenOption = None,
    data_dir: DataDirOption = None,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Check that a server can be stopped, and unload its episodes if so.

    Exits 0 if it is clear, 1 if it is busy, 4 if nothing listens, and 5 on a timeout.

    Example: worldhost release --server ws://127.0.0.1:8000 --wait 60
    """
    from dataclasses import asdict

    from worldhost_threads.client.connection import connect
    from worldhost_threads.client.failure import within
    from worldhost_threads.client.gate import pass_gate
    from worldhost_threads.client.receipts import attempt

    address = shared.parse_server(server)
    settings, recordings = shared.open_folder(config, data_dir, token)

    def ask_once() -> Verdict:
        with connect(address, settings.server.token, timeout) as connection:
            return pass_gate(connection, unload=not check)

    subject = {"server": address.shown, "check": check}
    with attempt(recordings.data_dir, "release", subject, as_json=as_json) as receipt:
        verdict = _poll(lambda: within(timeout, ask_once), wait)
        cleared = "clear" if verdict.unloaded is None else "released"
        report = {"outcome": "busy" if verdict.blockers else cleared} | asdict(verdict)
        receipt |= report | {"exit": 1 if verdict.blockers else 0}
    if as_json:
        print_json(subject | report)
    else:
        print("\n".join(map(printable, _lines(verdict, check))))
    raise Exit(receipt["exit"])


def _poll(ask: Callable[[], Verdict], seconds: float) -> Verdict:
    give_up, said = time.monotonic() + seconds, 0
    while (verdict := ask()).blockers and (left := give_up - time.monotonic()) > 0:
        if said != (said := len(verdict.blockers)):
            print(f"waiting up to {left:.1f} s: {said} busy", file=sys.stderr)
        time.sleep(min(_POLL_SECONDS, left))
    return verdict


def _lines(verdict: Verdict, check: bool) -> list[str]:
    from worldhost_threads.client.transcript import plural

    if verdict.blockers:
        named = [f"  {each['thread_id'] or '-'}  {each['reason']}" for each in verdict.blockers]
        return ["busy: do not stop the server yet; --wait S waits for these", *named]
    if verdict.unloaded is not None:
        count = plural(len(verdict.unloaded), "episode")
        return [f"released: unloaded {count}; reset(resume=ID) continues a recorded one"]
    clear = f"clear: {plural(verdict.checked, 'loaded thread')}, none active"
    return [clear if check else f"{clear}; this is not a worldhost server, so none was unloaded"]


@hookimpl
def worldhost_command() -> Callable[..., None]:
    return release
