"""`worldhost read`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Annotated

from typer import Argument, Option

from worldhost import hookimpl
from worldhost.command import ConfigOption, DataDirOption, JsonOption, TokenOption, print_json
from worldhost_threads.commands import shared
from worldhost_threads.rpc import Json

_ID_HELP = "An episode or a Codex thread. The start or the end of an id will do."


def read(
    thread_id: Annotated[str, Argument(metavar="ID", help=_ID_HELP)],
    server: Annotated[str | None, Option(metavar="URL", help=shared.SERVER_HELP)] = None,
    data_dir: DataDirOption = None,
    turns: Annotated[int, Option(metavar="N", min=1, help="How many of the newest.")] = 5,
    items: Annotated[bool, Option("--items", help="List each turn's items.")] = False,
    full: Annotated[bool, Option("--full", help="List them, with the raw items.")] = False,
    max_chars: Annotated[
        int, Option(metavar="N", min=0, help="Cut longer text. 0 cuts nothing.")
    ] = 2000,
    timeout: shared.TimeoutOption = shared.TIMEOUT_SECONDS,
    token: TokenOption = None,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show an episode or a Codex thread without loading it.

    With no --server it reads the data folder. Exits 1 if refused, 4 if nothing listens, and 5 on a
    timeout.

    Example: worldhost read ID --server ws://127.0.0.1:8000 --turns 20 --items
    """
    from worldhost_threads.client.failure import within
    from worldhost_threads.client.ids import listed_ids, whole_id
    from worldhost_threads.client.reader import Wanted, read_thread
    from worldhost_threads.client.receipts import attempt
    from worldhost_threads.client.runs import results_in_runs
    from worldhost_threads.client.transcript import transcript

    address = None if server is None else shared.parse_server(server)
    settings, recordings = shared.open_folder(config, data_dir, token)
    wanted = Wanted(turns, items or full, full, max_chars)

    def fetch() -> Json:
        if address is None:
            from worldhost_threads.protocol.stored import StoredThreads

            whole = whole_id(thread_id, recordings.ids())
            return read_thread(StoredThreads(recordings).ask, whole, wanted)
        from worldhost_threads.client.connection import connect

        with connect(address, settings.server.token, timeout) as connection:
            whole = whole_id(thread_id, listed_ids(connection.ask))
            return read_thread(connection.ask, whole, wanted)

    def fetch_and_format() -> tuple[Json, str]:
        thread = fetch()
        if runs := results_in_runs(recordings, thread["thread_id"], max_chars):
            thread["runs"] = runs
        return thread, "" if as_json else transcript(thread)

    subject = {"thread_id": thread_id, "server": address and address.shown}
    with attempt(recordings.data_dir, "read", subject, as_json=as_json) as receipt:
        thread, text = within(timeout, fetch_and_format)
        receipt |= {"outcome": "read", "exit": 0, "status": thread["status"][:100]}
        receipt["turn_count"] = len(thread["turns"])
    if as_json:
        print_json(thread)
    else:
        print(text)


@hookimpl
def worldhost_command() -> Callable[..., None]:
    return read
