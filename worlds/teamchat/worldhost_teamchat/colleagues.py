"""Colleagues who answer a direct message or a mention, after a while, from what they know."""

from worldhost import Ctx
from worldhost_teamchat.access import find_user
from worldhost_teamchat.app import world
from worldhost_teamchat.posting import content, post
from worldhost_teamchat.records import Row
from worldhost_teamchat.words import has_words


@world.timer("SELECT ts, user, due FROM replies_due")
def reply(ctx: Ctx, row: Row) -> None:
    ctx.db.execute("DELETE FROM replies_due WHERE ts = ? AND user = ?", row["ts"], row["user"])
    [asked] = ctx.db.rows("SELECT * FROM messages WHERE ts = ?", row["ts"])
    [channel] = ctx.db.rows("SELECT * FROM channels WHERE id = ?", asked["channel"])
    [responder] = ctx.db.rows("SELECT * FROM responders WHERE user = ?", row["user"])
    known = ctx.db.rows("SELECT * FROM knowledge WHERE user = ? ORDER BY subject", row["user"])
    replies = [fact["reply"] for fact in known if has_words(asked["text"], fact["subject"])]
    said = content(" ".join(replies) or responder["otherwise"])
    thread_ts = asked["thread_ts"] if channel["kind"] == "im" else asked["ts"]
    post(ctx, channel, find_user(ctx, row["user"]), said, thread_ts)
