"""Looking after channels and their members."""

from random import Random

from worldhost import expect
from worldhost_teamchat.records import Row
from worldhost_teamchat.scenarios.client import Client
from worldhost_teamchat.scenarios.tasks import ADMIN, POSTS, SEATS, Task, change, kinds_of

kinds = kinds_of("housekeeping")

_OWNED = f"SELECT place, channel, name, user FROM {SEATS} WHERE user = creator"


@kinds.add(_OWNED)
def describe_channel(row: Row, random: Random) -> Task:
    field = random.choice(["topic", "purpose"])
    text = random.choice(["Planning and questions", "Short updates only", "Ask us anything"])
    wordings = [
        f'Set the {field} of #{row["place"]} to "{text}".',
        f'The {field} of #{row["place"]} should read "{text}".',
    ]

    def solve(chat: Client) -> None:
        channel = chat.channel(row["place"])["id"]
        chat(f"conversations_set_{field}", channel=channel, **{field: text})

    to = {field: text, f"{field}_by": row["user"], f"{field}_at": expect.now()}
    wanted = expect.updated("channels", {"id": row["channel"]}, to=to)
    return change(row["name"], random.choice(wordings), [wanted], solve)


@kinds.add(_OWNED)
def rename_channel(row: Row, random: Random) -> Task:
    name = f"{random.choice(['team', 'hq', 'ask'])}-{row['place'].removeprefix('proj-')}"
    wordings = [
        f"Rename #{row['place']} to #{name}.",
        f"From now on #{row['place']} is to be called #{name}.",
    ]

    def solve(chat: Client) -> None:
        chat("conversations_rename", channel=chat.channel(row["place"])["id"], name=name)

    wanted = expect.updated("channels", {"id": row["channel"]}, to={"name": name})
    return change(row["name"], random.choice(wordings), [wanted], solve)


@kinds.add("SELECT name, id, purpose, is_archived FROM channels WHERE name LIKE 'proj-%'")
def archive_or_reopen(row: Row, random: Random) -> Task:
    project = row["purpose"].lower()
    if row["is_archived"]:
        prompt, tool = f"Reopen the channel about {project}.", "conversations_unarchive"
    else:
        prompt, tool = f"Archive the channel about {project}.", "conversations_archive"

    def solve(chat: Client) -> None:
        channel = next(c for c in chat.channels() if c["purpose"]["value"].lower() == project)
        chat(tool, channel=channel["id"])

    wanted = expect.updated(
        "channels", {"id": row["id"]}, to={"is_archived": not row["is_archived"]}
    )
    return change(ADMIN, prompt, [wanted], solve)


@kinds.add(
    f"""SELECT substr(opening, 1, 7) AS incident,
        json_group_array(DISTINCT user) FILTER (WHERE author != 'tomas') AS people
    FROM {POSTS} WHERE place = 'incidents' GROUP BY incident""",
    as_json="people",
)
def review_channel(row: Row, random: Random) -> Task:
    name, visibility = f"review-{row['incident'].lower()}", random.choice(["public", "private"])
    prompt = (
        f"Make a {visibility} channel #{name}, "
        f"and add everyone who wrote in the thread of {row['incident']}, with whoever began it."
    )

    def solve(chat: Client) -> None:
        people = sorted({message["user"] for message in chat.thread(*chat.find(row["incident"]))})
        made = chat("conversations_create", name=name, is_private=visibility == "private")
        chat("conversations_invite", channel=made["channel"]["id"], users=people)

    channel = expect.key_of("channels", {"name": name})
    seats = [expect.key_of("users", {"name": "tomas"}), *row["people"]]
    wanted = [
        expect.inserted("channels", {"name": name, "kind": f"{visibility}_channel"}),
        *(expect.inserted("members", {"channel": channel, "user": user}) for user in seats),
    ]
    return change("tomas", prompt, wanted, solve)


@kinds.add(
    f"""SELECT name, user, real_name, json_group_array(channel) AS channels FROM {SEATS}
    WHERE role = 'guest' GROUP BY name""",
    as_json="channels",
)
def offboard_guest(row: Row, random: Random) -> Task:
    prompt = (
        f"The contract of {row['real_name']} has ended. Remove them from every channel, "
        "private ones too."
    )

    def solve(chat: Client) -> None:
        user = chat.user(row["real_name"])["id"]
        for channel in chat.channels():
            if user in chat.members(channel["id"]):
                chat("conversations_kick", channel=channel["id"], user=user)

    count = len(row["channels"])
    wanted = expect.deleted("members", {"user": row["user"]}, count=count, credit="per_row")
    return change("tomas", prompt, [wanted], solve)


@kinds.add(
    f"""SELECT place, users.name AS newcomer, channel, users.id, email, owned.name
    FROM ({_OWNED}) owned, users WHERE role = 'member' AND NOT deleted
        AND users.id NOT IN (SELECT user FROM members WHERE channel = owned.channel)""",
    key=["place", "newcomer"],
)
def invite_by_email(row: Row, random: Random) -> Task:
    wordings = [
        "Add {email} to #{place}.",
        "{email} has asked to be let into #{place}. Please see to it.",
    ]

    def solve(chat: Client) -> None:
        user = chat("users_lookup_by_email", email=row["email"])["user"]["id"]
        chat("conversations_invite", channel=chat.channel(row["place"])["id"], users=[user])

    wanted = expect.inserted("members", {"channel": row["channel"], "user": row["id"]})
    return change(row["name"], random.choice(wordings).format(**row), [wanted], solve)


@kinds.add(
    f"""SELECT name, user, json_group_array(channel) AS channels FROM {SEATS}
    WHERE place LIKE 'proj-%' AND user != creator GROUP BY name""",
    as_json="channels",
)
def leave_projects(row: Row, random: Random) -> Task:
    prompt = "Take me out of the proj- channels, except any that I made or that are archived."

    def solve(chat: Client) -> None:
        me = chat("auth_test")["user_id"]
        for channel in chat.channels():
            is_kept = channel["creator"] == me or channel["is_archived"]
            if channel["name"].startswith("proj-") and channel["is_member"] and not is_kept:
                chat("conversations_leave", channel=channel["id"])

    seats = [{"channel": channel, "user": row["user"]} for channel in row["channels"]]
    return change(row["name"], prompt, [expect.deleted("members", seat) for seat in seats], solve)


@kinds.add("SELECT substr(title, -2) AS week, id FROM files")
def delete_file(row: Row, random: Random) -> Task:
    prompt = f"My depot report for week {row['week']} was wrong. Delete the file, not the message."

    def solve(chat: Client) -> None:
        [message] = chat.thread(*chat.find(f'from:me "report for week {row["week"]}"'))
        file = chat("files_info", file=message["files"][0]["id"])["file"]
        chat("files_delete", file=file["id"])

    wanted = [
        expect.deleted("files", {"id": row["id"]}),
        expect.deleted("shares", {"file": row["id"]}),
    ]
    return change("pieter", prompt, wanted, solve)
