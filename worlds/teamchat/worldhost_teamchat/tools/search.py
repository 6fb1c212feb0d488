"""Searching messages."""

import re
from datetime import date
from typing import Literal

from worldhost import Ctx, ToolError
from worldhost_teamchat.access import me
from worldhost_teamchat.app import api, world
from worldhost_teamchat.records import Row
from worldhost_teamchat.shapes import numbered_page

_TERM = re.compile(r'(-?)(?:"([^"]+)"|(\S+))')
_DAY = "date(CAST(ts AS INTEGER), 'unixepoch')"
_DAY_FILTERS = {"before": f"{_DAY} < ?", "after": f"{_DAY} > ?", "on": f"{_DAY} = ?"}
_MAX_TERMS = 50


@api.route("GET POST /search.messages")
@world.tool(read_only=True)
def search_messages(
    ctx: Ctx, query: str, count: int = 20, page: int = 1, sort_dir: Literal["asc", "desc"] = "desc"
) -> Row:
    """Search all the messages and replies that you can see. They come in order of time.

    Args:
        query: Terms that must all hold: a whole word, a `prefix*`, a "quoted phrase", `in:channel`,
            `from:username`, `has::emoji:`, `has:pin`, or `before:`, `after:` or `on:` with a day
            such as 2026-05-31. A `-` before a term excludes it.
        count: The size of a page, up to 100.
    """
    user, terms = me(ctx), _TERM.findall(query)
    if not terms:
        raise ToolError("no_query", "say what to search for")
    if len(terms) > _MAX_TERMS:
        raise ToolError("query_too_long", f"use up to {_MAX_TERMS} terms")
    conditions, values = [], [user["id"]]
    for minus, phrase, word in terms:
        condition, value = _words(phrase) if phrase else _condition(word, user)
        conditions.append(f"NOT ({condition})" if minus else condition)
        values += value
    sql = f"""
        SELECT messages.*, users.name AS username, channels.name, kind
        FROM messages JOIN users ON users.id = user JOIN channels ON channels.id = channel
        WHERE channel IN (SELECT channel FROM visible WHERE user = ?)
            AND subtype IS NOT 'tombstone' AND {" AND ".join(conditions)}
        ORDER BY ts {sort_dir}
    """
    rows, paging = numbered_page(ctx.db.rows(sql, *values), count, page)
    found = {"total": paging["total"], "matches": [_show(row) for row in rows], "paging": paging}
    return {"query": query, "messages": found}


def _condition(term: str, user: Row) -> tuple[str, list[str]]:
    """One term as SQL, with its parameters."""
    key, _, value = term.partition(":")
    # Clients also write a channel as `<#C123|name>`, and a user as `<@U123>`.
    name = value.strip("<>#@").partition("|")[0]
    if key == "in" and name:
        return "? IN (channels.id, channels.name)", [name]
    if key == "from" and name:
        return "? IN (users.id, users.name)", [user["id"] if name == "me" else name]
    if term == "has:pin":
        return "ts IN (SELECT ts FROM pins)", []
    if key == "has" and value.startswith(":"):
        return "ts IN (SELECT ts FROM reactions WHERE name = ?)", [value.strip(":")]
    if key in _DAY_FILTERS and value:
        try:
            return _DAY_FILTERS[key], [date.fromisoformat(value).isoformat()]
        except ValueError:
            raise ToolError("invalid_query", f"write a day like {key}:2026-05-31") from None
    return _words(term)


def _words(words: str) -> tuple[str, list[str]]:
    # LIKE is much quicker and rules out most messages, but it ignores case only in ASCII.
    rough = f"%{words.removesuffix('*')}%" if words.isascii() and len(words) < 1000 else "%"
    return "text LIKE ? AND has_words(text, ?)", [rough, words]


def _show(row: Row) -> Row:
    is_private = row["kind"] != "public_channel"
    channel = {"id": row["channel"], "name": row["name"], "is_private": is_private}
    fields = {key: row[key] for key in ("ts", "user", "username", "text")}
    thread = {"thread_ts": row["thread_ts"]} if row["thread_ts"] else {}
    return {"type": "message", "channel": channel, **fields, **thread}
