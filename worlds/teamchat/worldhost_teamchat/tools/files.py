"""Files. An upload has three steps: ask for an address, send the content, and complete it."""

from typing import NotRequired

from typing_extensions import TypedDict

from worldhost import Ctx, ToolError
from worldhost_http import BASE_URL, File, Response
from worldhost_teamchat.access import find_channel, me
from worldhost_teamchat.app import api, world
from worldhost_teamchat.posting import Layout, content, destination, post
from worldhost_teamchat.records import Row, insert, new_id, now
from worldhost_teamchat.shapes import content_of, numbered_page, show_file

_SHARED_IN = "SELECT file FROM shares CROSS JOIN messages USING (ts) WHERE channel"
_VISIBLE = f"""
    SELECT * FROM files WHERE title IS NOT NULL
    AND (user = ?1 OR id IN ({_SHARED_IN} IN (SELECT channel FROM visible WHERE user = ?1)))
"""


class Upload(TypedDict):
    id: str
    title: NotRequired[str]


@api.route("GET POST /files.getUploadURLExternal")  # worldhost: ignore[WH711]
@world.tool
def files_get_upload_url_external(ctx: Ctx, filename: str) -> Row:
    """Begin an upload. Go on with files_send_content, and then files_complete_upload_external."""
    if not filename.strip():
        raise ToolError("invalid_arguments", "a file needs a name")
    id = new_id(ctx, "F")
    insert(ctx, "files", id=id, user=me(ctx)["id"], name=filename, created=now(ctx))
    return {"file_id": id, "upload_url": f"{BASE_URL}/upload/{id}"}


# Clients send no token here: knowing the address is the permission.
@api.route("POST /upload/{file_id}", body="file", public=True)  # worldhost: ignore[WH711]
@world.tool
def files_send_content(ctx: Ctx, file_id: str, file: File) -> Row:
    """Send the content of an upload that has begun. This is what a POST to its address does."""
    sql = "UPDATE files SET content = ?, encoding = ? WHERE id = ? AND title IS NULL"
    sent = File.of(file.data)
    if not ctx.db.execute(sql, sent.content, sent.encoding, file_id).rowcount:
        raise ToolError("not_found", f"no upload with the id '{file_id}' is under way")
    return {}


@api.route(  # worldhost: ignore[WH711]
    "GET POST /files.completeUploadExternal", split={"channels": ","}
)
@world.tool
def files_complete_upload_external(
    ctx: Ctx,
    files: list[Upload],
    channel_id: str | None = None,
    channels: list[str] | None = None,
    initial_comment: str = "",
    thread_ts: str | None = None,
    blocks: Layout = None,
) -> Row:
    """Finish uploads, and share them in a message. With no channel, only you can see them.

    Args:
        channels: Further conversations to share them in.
        initial_comment: The message's text.
    """
    user = me(ctx)
    if not files:
        raise ToolError("invalid_arguments", "name at least one file")
    done = [_complete(ctx, user, upload) for upload in files]
    said = content(initial_comment, blocks) if initial_comment or blocks else {"text": ""}
    for channel in dict.fromkeys(filter(None, [channel_id, *(channels or ())])):
        message = post(ctx, destination(ctx, channel), user, said, thread_ts)
        for file in done:
            insert(ctx, "shares", ts=message["ts"], file=file["id"])
    return {"files": [show_file(file) for file in done]}


def _complete(ctx: Ctx, user: Row, upload: Upload) -> Row:
    sql = """
        UPDATE files SET title = ifnull(?, name)
        WHERE id = ? AND user = ? AND content IS NOT NULL AND title IS NULL RETURNING *
    """
    done = ctx.db.rows(sql, upload.get("title"), upload["id"], user["id"])
    if not done:
        raise ToolError("file_not_found", f"no content of yours is waiting as '{upload['id']}'")
    return done[0]


def _find_file(ctx: Ctx, file: str, error: str = "file_not_found") -> Row:
    found = ctx.db.one(f"{_VISIBLE} AND id = ?2", me(ctx)["id"], file)
    if found is None:
        raise ToolError(error, f"you can see no file with the id '{file}'")
    return found


@api.route("GET POST /files.list")
@world.tool(read_only=True)
def files_list(
    ctx: Ctx, channel: str | None = None, user: str | None = None, count: int = 100, page: int = 1
) -> Row:
    """List the files that you can see, the newest first, or only a channel's or a user's."""
    if channel:
        find_channel(ctx, channel)
    sql = f"""
        {_VISIBLE} AND (?2 = '' OR id IN ({_SHARED_IN} = ?2)) AND ?3 IN ('', user)
        ORDER BY created DESC, id
    """
    found = ctx.db.rows(sql, me(ctx)["id"], channel or "", user or "")
    rows, paging = numbered_page(found, count, page)
    return {"files": [show_file(row) for row in rows], "paging": paging}


@api.route("GET POST /files.info")
@world.tool(read_only=True)
def files_info(ctx: Ctx, file: str) -> Row:
    """Show the name, size and owner of the file that has this id."""
    return {"file": show_file(_find_file(ctx, file)), "comments": []}


@api.route("GET /download/{file}", respond=Response.file)  # worldhost: ignore[WH711]
@world.tool(read_only=True)
def files_download(ctx: Ctx, file: str) -> Row:
    """Read the file that has this id. This is what a GET of its `url_private` does."""
    return content_of(_find_file(ctx, file, "not_found")).model_dump()


@api.route("GET POST /files.delete")
@world.tool
def files_delete(ctx: Ctx, file: str) -> Row:
    """Delete a file of your own, or anyone's if you are an admin. Its messages stay."""
    user = me(ctx)
    if _find_file(ctx, file)["user"] != user["id"] and user["role"] != "admin":
        raise ToolError("cant_delete_file", "only an admin may delete another's file")
    ctx.db.execute("DELETE FROM files WHERE id = ?", file)
    return {}
