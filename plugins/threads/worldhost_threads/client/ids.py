"""Finding a thread by the start or the end of its id."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from worldhost.jsonrpc import RpcError
from worldhost_threads.client.failure import Failure
from worldhost_threads.client.loose import as_dicts, as_text
from worldhost_threads.rpc import Ask, Json, says_method_is_missing

# Codex also takes a whole id with no hyphens, so 32 digits are not a part.
_PART_OF_AN_ID = re.compile(r"(?![0-9a-f]{32})[0-9a-f-]{1,35}")
_PAGE_SIZE = 100
_MOST_PAGES = 100


def whole_id(given: str, ids: Iterable[str]) -> str:
    """The one of `ids` that starts or ends with `given`. With none, `given` as it is.

    `ids` is read only if `given` can be part of an id. Raises `Failure` if several fit.
    """
    part = given.lower()
    if not _PART_OF_AN_ID.fullmatch(part):
        return given
    found = list(dict.fromkeys(e for e in ids if e.startswith(part) or e.endswith(part)))
    if len(found) > 1:
        some = ", ".join(found[:3]) + ", ..." * (len(found) > 3)
        message = f"{len(found):,} ids start or end with {given} ({some}); give more of it"
        raise Failure("unknown-thread", message)
    return found[0] if found else given


def listed_ids(ask: Ask) -> Iterator[str]:
    """The ids of a server's threads. Raises `Failure` if they are too many to go through."""
    params: Json = {"limit": _PAGE_SIZE}
    for _ in range(_MOST_PAGES):
        try:
            page = ask("thread/list", params)
        except RpcError as error:
            if says_method_is_missing(error, "thread/list"):
                return
            raise
        yield from (as_text(thread.get("id")) for thread in as_dicts(page.get("data")))
        if not (cursor := as_text(page.get("nextCursor"))):
            return
        params = params | {"cursor": cursor}
    raise Failure("unknown-thread", "the server has too many threads to search; give the whole id")
