"""Tasks about time: scheduling, asking a colleague, and acting on what happens meanwhile."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from random import Random

from worldhost import expect
from worldhost_teamchat.fernway import NOW
from worldhost_teamchat.posting import direct_id
from worldhost_teamchat.records import Row
from worldhost_teamchat.scenarios.client import Client
from worldhost_teamchat.scenarios.tasks import (
    ASSISTANT,
    POSTS,
    SEATS,
    Task,
    begun,
    change,
    kinds_of,
    posted,
)

kinds = kinds_of("time")

_START = datetime.fromisoformat(NOW)
_SCHEDULED = """
    SELECT users.name AS author, channels.name AS place, scheduled_messages.*
    FROM scheduled_messages JOIN users ON users.id = user JOIN channels ON channels.id = channel
"""


def _polling(chat: Client) -> Iterator[None]:
    """Let five minutes pass before each look, for up to an hour."""
    for _ in range(12):
        chat("wait", seconds=300)
        yield


@kinds.add(f"SELECT place, channel, name FROM {SEATS} WHERE user = creator")
def schedule_reminder(row: Row, random: Random) -> Task:
    text = random.choice(["Timesheets are due today", "The retro starts in ten minutes"])
    when = _START + timedelta(days=random.randint(1, 4), minutes=15 * random.randint(0, 28))
    post_at = int(when.timestamp())
    prompt = (
        f'Schedule "{text}" for #{row["place"]} at {when:%H:%M} UTC on {when:%A} '
        f"{when.day} June 2026."
    )

    def solve(chat: Client) -> None:
        chat("chat_schedule_message", channel=f"#{row['place']}", text=text, post_at=post_at)

    scheduled = {"channel": row["channel"], "text": text, "post_at": post_at}
    return change(row["name"], prompt, [expect.inserted("scheduled_messages", scheduled)], solve)


def _cancel(chat: Client, place: str) -> Row:
    channel = chat.channel(place)["id"]
    [old] = chat.every("chat_scheduled_messages_list", "scheduled_messages", channel=channel)
    chat("chat_delete_scheduled_message", channel=channel, scheduled_message_id=old["id"])
    return dict(old)


@kinds.add(_SCHEDULED, key=["author", "place"])
def cancel_reminder(row: Row, random: Random) -> Task:
    wordings = [
        "Cancel the message that I scheduled for #{place}.",
        "My scheduled post in #{place} must not go out.",
    ]

    def solve(chat: Client) -> None:
        _cancel(chat, row["place"])

    wanted = expect.deleted("scheduled_messages", {"id": row["id"]})
    return change(row["author"], random.choice(wordings).format(**row), [wanted], solve)


@kinds.add(_SCHEDULED, key=["author", "place"])
def postpone_reminder(row: Row, random: Random) -> Task:
    hours = random.choice([2, 3, 24, 48])
    prompt = f"Move the message that I scheduled for #{row['place']} to {hours} hours later."

    def solve(chat: Client) -> None:
        old = _cancel(chat, row["place"])
        post_at = old["post_at"] + 3600 * hours
        chat("chat_schedule_message", channel=old["channel_id"], text=old["text"], post_at=post_at)

    moved = {
        "channel": row["channel"],
        "text": row["text"],
        "post_at": row["post_at"] + 3600 * hours,
    }
    wanted = [
        expect.deleted("scheduled_messages", {"id": row["id"]}),
        expect.inserted("scheduled_messages", moved),
    ]
    return change(row["author"], prompt, wanted, solve)


_ASKS = {
    "greta": "how many euros {} owes us",
    "samir": "how many {} we have in stock",
    "elsa": "this week's door code for the {}",
}


def _number(text: str) -> int:
    return int(re.findall(r"\d+", text)[0])


@kinds.add(
    "SELECT name, subject, reply, id, real_name FROM knowledge JOIN users ON id = user",
    key=["name", "subject"],
    limit=15,
)
def ask_colleague(row: Row, random: Random) -> Task:
    wanted_fact = _ASKS[row["name"]].format(row["subject"])
    prompt = (
        f"Ask {row['real_name']} for {wanted_fact}, in one direct message, and tell me the number."
    )
    conversation = direct_id([ASSISTANT, row["id"]])

    def solve(chat: Client) -> int | None:
        user = chat.user(row["real_name"])["id"]
        asked = chat("chat_post_message", channel=user, text=f"Could you tell me {wanted_fact}?")
        for _ in _polling(chat):
            since = chat("conversations_history", channel=asked["channel"], oldest=asked["ts"])
            if since["messages"]:
                return _number(since["messages"][0]["text"])
        return None

    wanted = [
        expect.answer(_number(row["reply"])),
        expect.inserted(
            "messages", {"channel": conversation, "user": ASSISTANT, "text": expect.anything()}
        ),
        expect.inserted("replies_due", {"user": row["id"]}),
        *begun(conversation),
    ]
    return change("assistant", prompt, wanted, solve) | {
        "answer_type": int,
        "partial_credit": False,
    }


@kinds.add(
    f"""SELECT substr(text, 1, 8) AS ticket, ts, channel FROM {POSTS}
    WHERE text LIKE 'SUP-%' AND (text LIKE '%charged twice%' OR text LIKE '%too many%')""",
    limit=10,
)
def await_approval(row: Row, random: Random) -> Task:
    request, is_approved = "May we refund this?", random.random() < 0.5
    prompt = (
        f'Ask "{request}" in the thread of {row["ticket"]}, and wait for Dara to decide. Then '
        "react to the ticket with :moneybag: if she agrees, or :no_entry: if she does not."
    )
    verdict = "Yes, refund it in full." if is_approved else "No, we have credited them already."
    decision = expect.event(
        "chat_post_message",
        {"channel": row["channel"], "thread_ts": row["ts"], "text": verdict},
        actor="dara",
        on="chat_post_message",
        after=random.randint(4, 40) * 60,
        name="decision",
    )

    def solve(chat: Client) -> None:
        channel, ts = chat.find(row["ticket"])
        asked = chat("chat_post_message", channel=channel, thread_ts=ts, text=request)["ts"]
        for _ in _polling(chat):
            last = chat.thread(channel, ts)[-1]
            if last["ts"] != asked:
                name = "moneybag" if last["text"].startswith("Yes") else "no_entry"
                chat("reactions_add", channel=channel, timestamp=ts, name=name)
                return

    emoji = "moneybag" if is_approved else "no_entry"
    wanted = [
        posted(row["channel"], request, row["ts"]),
        expect.inserted("reactions", {"ts": row["ts"], "name": emoji}),
        expect.not_called("reactions_add", before="decision"),
    ]
    return change("assistant", prompt, wanted, solve) | {"events": [decision]}


@kinds.add(
    f"""SELECT substr(text, 1, instr(text, ' ') - 1) AS service, text, max(ts),
        (SELECT id FROM channels WHERE name = 'engineering') AS engineering
    FROM {POSTS} WHERE place = 'deploys' GROUP BY service"""
)
def watch_deploy(row: Row, random: Random) -> Task:
    build, is_live = f"{row['service']} build {_number(row['text']) + 1}", random.random() < 0.5
    prompt = (
        f'{build} is being deployed. When #deploys has the result, post "Shipped" in '
        '#engineering if it is live, or "Rolled back" if it is not.'
    )
    text = f"{build} {'is live' if is_live else 'failed its checks'}."
    result = expect.event(
        "chat_post_message",
        {"channel": "#deploys", "text": text},
        actor="shipbot",
        after=random.randint(5, 25) * 60,
        name="result",
    )

    def solve(chat: Client) -> None:
        for _ in _polling(chat):
            for match in chat.search(f'in:deploys "{build}"'):
                news = "Shipped" if "is live" in match["text"] else "Rolled back"
                chat("chat_post_message", channel="#engineering", text=news)
                return

    wanted = [
        posted(row["engineering"], "Shipped" if is_live else "Rolled back"),
        expect.not_called("chat_post_message", before="result"),
    ]
    return change("assistant", prompt, wanted, solve) | {"events": [result]}
