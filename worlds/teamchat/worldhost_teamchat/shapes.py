"""Rows as the Web API shows them."""

import json
from math import ceil
from pathlib import PurePosixPath
from urllib.parse import quote

from worldhost import Ctx
from worldhost_http import BASE_URL, File, Page
from worldhost_teamchat.access import me, members_of
from worldhost_teamchat.records import TEAM_ID, Row

# Not `mimetypes`, whose answers differ between machines.
_MEDIA_TYPES = {
    "csv": "text/csv",
    "gif": "image/gif",
    "jpeg": "image/jpeg",
    "jpg": "image/jpeg",
    "json": "application/json",
    "md": "text/markdown",
    "pdf": "application/pdf",
    "png": "image/png",
    "txt": "text/plain",
}


def next_cursor(page: Page) -> Row:
    return {"response_metadata": {"next_cursor": page.next_cursor or ""}}


def show_user(user: Row) -> Row:
    profile = {
        "real_name": user["real_name"],
        "real_name_normalized": user["real_name"],
        "display_name": user["name"],
        "display_name_normalized": user["name"],
        "title": user["title"],
        "email": user["email"],
        "fields": None,
        **dict.fromkeys(("avatar_hash", "phone", "skype", "status_emoji", "status_text"), ""),
    }
    return {
        "id": user["id"],
        "team_id": TEAM_ID,
        "name": user["name"],
        "real_name": user["real_name"],
        "deleted": bool(user["deleted"]),
        "is_admin": user["role"] == "admin",
        "is_restricted": user["role"] == "guest",
        "is_bot": user["role"] == "bot",
        "is_app_user": False,
        "tz": "UTC",
        "updated": 0,
        "profile": profile,
    }


def show_channel(ctx: Ctx, channel: Row) -> Row:
    kind, members, viewer = channel["kind"], members_of(ctx, channel), me(ctx)["id"]
    shown = {
        "id": channel["id"],
        "created": channel["created"],
        "is_im": kind == "im",
        "is_archived": bool(channel["is_archived"]),
        "is_org_shared": False,
    }
    if kind == "im":
        other = next((member for member in members if member != viewer), viewer)
        return shown | {"user": other, "priority": 0}
    for field in ("topic", "purpose"):
        by, at = channel[f"{field}_by"], channel[f"{field}_at"]
        shown[field] = {"value": channel[field], "creator": by or "", "last_set": at or 0}
    return shown | {
        "name": channel["name"],
        "name_normalized": channel["name"],
        "creator": channel["creator"],
        "is_channel": kind != "mpim",
        "is_group": False,
        "is_mpim": kind == "mpim",
        "is_private": kind != "public_channel",
        "is_general": bool(channel["is_general"]),
        "is_read_only": bool(channel["is_read_only"]),
        "is_shared": False,
        "is_member": viewer in members,
        "num_members": len(members),
    }


def show_message(ctx: Ctx, message: Row) -> Row:
    ts = message["ts"]
    files = ctx.db.rows("SELECT files.* FROM files JOIN shares ON file = id WHERE ts = ?", ts)
    is_pinned = ctx.db.one("SELECT 1 FROM pins WHERE ts = ?", ts)
    edited_at = message["edited_at"]
    where_present = {
        "subtype": message["subtype"],
        "blocks": json.loads(message["blocks"] or "[]"),
        "attachments": json.loads(message["attachments"] or "[]"),
        "edited": edited_at and {"user": message["user"], "ts": f"{edited_at}.000000"},
        "reactions": _reactions(ctx, ts),
        "files": [show_file(file) for file in files],
        "pinned_to": is_pinned and [message["channel"]],
    }
    shown = {"type": "message", "ts": ts, "user": message["user"], "text": message["text"]}
    return shown | _thread(ctx, message) | {k: v for k, v in where_present.items() if v}


def _reactions(ctx: Ctx, ts: str) -> list[Row]:
    users: dict[str, list[str]] = {}
    for row in ctx.db.rows("SELECT name, user FROM reactions WHERE ts = ? ORDER BY 1, 2", ts):
        users.setdefault(row["name"], []).append(row["user"])
    return [{"name": name, "users": who, "count": len(who)} for name, who in users.items()]


def _thread(ctx: Ctx, message: Row) -> Row:
    if message["thread_ts"]:
        [parent] = ctx.db.rows("SELECT user FROM messages WHERE ts = ?", message["thread_ts"])
        return {"thread_ts": message["thread_ts"], "parent_user_id": parent["user"]}
    sql = "SELECT ts, user FROM messages WHERE thread_ts = ? ORDER BY ts"
    replies = ctx.db.rows(sql, message["ts"])
    if not replies:
        return {}
    users = list(dict.fromkeys(reply["user"] for reply in replies))
    return {
        "thread_ts": message["ts"],
        "reply_count": len(replies),
        "reply_users": users,
        "reply_users_count": len(users),
        "latest_reply": replies[-1]["ts"],
        "subscribed": False,
    }


def content_of(file: Row) -> File:
    return File(
        content=file["content"],
        encoding=file["encoding"],
        filename=file["name"],
        content_type=_MEDIA_TYPES.get(_extension(file), "application/octet-stream"),
    )


def _extension(file: Row) -> str:
    return PurePosixPath(file["name"]).suffix.removeprefix(".").lower()


def show_file(file: Row) -> Row:
    content, url = content_of(file), f"{BASE_URL}/download/{quote(file['id'])}"
    return {
        "id": file["id"],
        "name": file["name"],
        "title": file["title"],
        "user": file["user"],
        "created": file["created"],
        "filetype": _extension(file),
        "mimetype": content.content_type,
        "size": len(content.data),
        "url_private": url,
        "url_private_download": url,
    }


def numbered_page(rows: list[Row], count: int, page: int) -> tuple[list[Row], Row]:
    """One page of `rows` and its `paging`, for the methods that count pages from 1."""
    count, page = min(max(count, 1), 100), max(page, 1)
    paging = {"count": count, "total": len(rows), "page": page, "pages": ceil(len(rows) / count)}
    return rows[(page - 1) * count : page * count], paging
