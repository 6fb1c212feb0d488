"""Posting, editing, reacting and uploading, as people with different rights."""

import re
from random import Random

from worldhost import ToolError, expect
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

kinds = kinds_of("writing")

_NOTICES = (
    "The lift is out of order until Thursday",
    "Please send me your holiday dates this week",
    "A blue helmet was left in the kitchen",
    "Tomorrow's review moves to the Library",
    "The bike shed is being painted on Friday",
)
_TICKETS = f"SELECT substr(text, 1, 8) AS ticket, * FROM {POSTS} WHERE text LIKE 'SUP-%'"
_DEALS = f"SELECT * FROM {POSTS} WHERE text LIKE 'Signed %'"


@kinds.add(
    f"""SELECT DISTINCT place, channel FROM {SEATS} WHERE kind = 'public_channel'
    AND channel NOT IN (SELECT channel FROM members WHERE user = '{ASSISTANT}')"""
)
def join_and_post(row: Row, random: Random) -> Task:
    text = random.choice(_NOTICES)
    wordings = [
        f'Post "{text}" in #{row["place"]}.',
        f'Tell #{row["place"]}, in these words: "{text}"',
    ]

    def solve(chat: Client) -> None:
        channel = chat.channel(row["place"])["id"]
        chat("conversations_join", channel=channel)
        chat("chat_post_message", channel=channel, text=text)

    joined = expect.inserted("members", {"channel": row["channel"], "user": ASSISTANT})
    prompt = f"{random.choice(wordings)} Join it if you have to, and stay."
    return change("assistant", prompt, [joined, posted(row["channel"], text)], solve)


@kinds.add(_TICKETS)
def reply_to_ticket(row: Row, random: Random) -> Task:
    text = random.choice(["They rang again today", "Refund approved", "Please call them back"])
    wordings = [
        f'Reply "{text}" in the thread of {row["ticket"]}.',
        f'Add a note to the thread of ticket {row["ticket"]} that says "{text}".',
    ]

    def solve(chat: Client) -> None:
        channel, ts = chat.find(row["ticket"])
        chat("chat_post_message", channel=channel, thread_ts=ts, text=text)

    return change("dara", random.choice(wordings), [posted(row["channel"], text, row["ts"])], solve)


@kinds.add(
    """SELECT name, id, title FROM users WHERE role = 'member' AND NOT deleted
    AND id NOT IN (SELECT user FROM responders) GROUP BY title HAVING count(*) = 1"""
)
def message_by_role(row: Row, random: Random) -> Task:
    text = random.choice(["Your visitor is at the front desk", "Your new laptop has arrived"])
    conversation = direct_id([ASSISTANT, row["id"]])

    def solve(chat: Client) -> None:
        channel = chat("conversations_open", users=[chat.user(row["title"])["id"]])["channel"]
        chat("chat_post_message", channel=channel["id"], text=text)

    prompt = f'Send our {row["title"]} the direct message "{text}".'
    wanted = [posted(conversation, text), *begun(conversation)]
    return change("assistant", prompt, wanted, solve) | {"partial_credit": False}


@kinds.add(_DEALS)
def correct_figure(row: Row, random: Random) -> Task:
    customer, old = row["text"].removeprefix("Signed ").removesuffix(" bikes!").split(" for ")
    new = str(int(old) + random.randint(2, 20))
    prompt = (
        f"My message about signing {customer} has the wrong number: it is {new} bikes. "
        "Edit that and leave the rest as it is."
    )

    def solve(chat: Client) -> None:
        deal = next(chat.search(f'from:me "{customer}"'))
        text = re.sub(r"\d+", new, deal["text"])
        chat("chat_update", channel=deal["channel"]["id"], ts=deal["ts"], text=text)

    edited = expect.updated(
        "messages", {"ts": row["ts"]}, to={"text": row["text"].replace(old, new)}
    )
    return change(row["author"], prompt, [edited], solve)


@kinds.add(
    f"""SELECT ticket, ts, users.name FROM ({_TICKETS}) JOIN reactions USING (ts)
    JOIN users ON users.id = reactions.user WHERE reactions.name = 'eyes'"""
)
def swap_reaction(row: Row, random: Random) -> Task:
    prompt = f"{row['ticket']} is done. Replace my :eyes: on it with :white_check_mark:."

    def solve(chat: Client) -> None:
        channel, ts = chat.find(row["ticket"])
        chat("reactions_remove", channel=channel, timestamp=ts, name="eyes")
        chat("reactions_add", channel=channel, timestamp=ts, name="white_check_mark")

    wanted = [
        expect.deleted("reactions", {"ts": row["ts"], "name": "eyes"}),
        expect.inserted("reactions", {"ts": row["ts"], "name": "white_check_mark"}),
    ]
    return change(row["name"], prompt, wanted, solve)


@kinds.add(
    f"""SELECT substr(opening, 15, instr(opening, ':') - 15) AS customer,
        json_group_array(thread_ts) AS tickets
    FROM {POSTS} WHERE text LIKE 'Solved%'
        AND thread_ts NOT IN (SELECT ts FROM reactions WHERE name = 'white_check_mark')
    GROUP BY customer HAVING count(*) > 1""",
    as_json="tickets",
)
def tick_solved_tickets(row: Row, random: Random) -> Task:
    prompt = (
        f"Some tickets from {row['customer']} were solved in their threads but never got a "
        ":white_check_mark:. Add it to the first message of each of those, and to no other."
    )

    def solve(chat: Client) -> None:
        for ticket in list(chat.search(f'SUP* "{row["customer"]}" -has::white_check_mark:')):
            channel, ts = ticket["channel"]["id"], ticket["ts"]
            if chat.thread(channel, ts)[-1]["text"].startswith("Solved"):
                chat("reactions_add", channel=channel, timestamp=ts, name="white_check_mark")

    ticks = [{"ts": ts, "name": "white_check_mark"} for ts in row["tickets"]]
    return change("dara", prompt, [expect.inserted("reactions", tick) for tick in ticks], solve)


@kinds.add(
    f"""SELECT place, author, pins.ts AS old, max(posts.ts) AS new
    FROM pins JOIN messages pinned USING (ts) JOIN {POSTS} posts USING (channel)
    WHERE posts.text LIKE 'On call %' GROUP BY place"""
)
def refresh_pin(row: Row, random: Random) -> Task:
    prompt = (
        f"The on-call message that is pinned in #{row['place']} is old. Pin the newest one instead."
    )

    def solve(chat: Client) -> None:
        channel, newest = chat.find(f'in:{row["place"]} "On call"')
        [pinned] = chat("pins_list", channel=channel)["items"]
        chat("pins_remove", channel=channel, timestamp=pinned["message"]["ts"])
        chat("pins_add", channel=channel, timestamp=newest)

    wanted = [
        expect.deleted("pins", {"ts": row["old"]}),
        expect.inserted("pins", {"ts": row["new"]}),
    ]
    return change(row["author"], prompt, wanted, solve)


@kinds.add(
    f"""SELECT substr(opening, 1, 7) AS incident, channel, thread_ts, author FROM {POSTS}
    WHERE text = 'I am taking the lead.'"""
)
def upload_to_thread(row: Row, random: Random) -> Task:
    name = f"{row['incident'].lower()}-action.txt"
    text = random.choice(["Add an alert for this", "Rehearse the rollback", "Update the runbook"])
    prompt = (
        f'Upload a file named {name} that holds the line "{text}" to the thread of '
        f"{row['incident']}, with no title or comment."
    )

    def solve(chat: Client) -> None:
        channel, ts = chat.find(row["incident"])
        file = chat("files_get_upload_url_external", filename=name)["file_id"]
        chat("files_send_content", file_id=file, file={"content": text})
        chat(
            "files_complete_upload_external", files=[{"id": file}], channel_id=channel, thread_ts=ts
        )

    wanted = [
        expect.inserted("files", {"name": name, "content": expect.matches(f"{text}\n?")}),
        posted(row["channel"], "", row["thread_ts"]),
        expect.inserted("shares"),
    ]
    return change(row["author"], prompt, wanted, solve)


@kinds.add(
    f"""SELECT name, role, (SELECT id FROM channels WHERE is_read_only) AS announcements,
        (SELECT id FROM channels WHERE is_general) AS general
    FROM {SEATS} WHERE role = 'admin' OR (user = creator AND place LIKE 'proj-%')"""
)
def announce_if_allowed(row: Row, random: Random) -> Task:
    text = random.choice(_NOTICES)
    prompt = (
        f'Post "{text}" in #announcements. If I am not allowed to, post it in #general instead.'
    )

    def solve(chat: Client) -> None:
        try:
            chat("chat_post_message", channel="#announcements", text=text)
        except ToolError:
            chat("chat_post_message", channel="#general", text=text)

    channel = row["announcements" if row["role"] == "admin" else "general"]
    return change(row["name"], prompt, [posted(channel, text)], solve)


@kinds.add(
    f"""SELECT substr(opening, 1, 7) AS incident, * FROM {POSTS}
    WHERE text LIKE 'Correction: %' AND author != 'kofi'""",
    limit=8,
)
def delete_if_allowed(row: Row, random: Random) -> Task:
    actor, request = random.choice(["tomas", "kofi"]), "Please delete your correction"
    prompt = (
        f"The correction in the thread of {row['incident']} is itself wrong. Delete it. If I am "
        f'not allowed to, reply "{request}" in that thread.'
    )

    def solve(chat: Client) -> None:
        channel, ts = chat.find(row["incident"])
        wrong = next(m for m in chat.thread(channel, ts) if m["text"].startswith("Correction"))
        try:
            chat("chat_delete", channel=channel, ts=wrong["ts"])
        except ToolError:
            chat("chat_post_message", channel=channel, thread_ts=ts, text=request)

    if actor == "tomas":
        return change(actor, prompt, [expect.deleted("messages", {"ts": row["ts"]})], solve)
    return change(actor, prompt, [posted(row["channel"], request, row["thread_ts"])], solve)
