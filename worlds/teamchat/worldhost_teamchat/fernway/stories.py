"""What happens at the firm, day by day. The scenarios rely on the wording that is written here."""

from collections.abc import Iterator
from itertools import count, product

from worldhost_teamchat.fernway.workspace import DAY, Workspace
from worldhost_teamchat.posting import open_direct
from worldhost_teamchat.records import insert, new_id, now

WEEKS = 12
BUSY_CHANNELS = ("general", "random", "engineering", "fleet")


def write_history(firm: Workspace) -> None:
    today = now(firm.ctx) // DAY * DAY
    mondays = [today - 7 * DAY * weeks for weeks in range(WEEKS, 0, -1)]
    days = [monday + DAY * weekday for monday in mondays for weekday in range(5)]
    for story in (standups, deploys, incidents, tickets, deals, small_talk, direct_messages):
        story(firm, days)
    for weekly in (announcements, polls, depot_reports, on_call):
        weekly(firm, mondays)
    reminders(firm, today)


def _times(firm: Workspace, days: list[int], how_many: int) -> Iterator[int]:
    """Moments in office hours, in order."""
    yield from sorted(firm.office_hours(day) for day in firm.random.choices(days, k=how_many))


def standups(firm: Workspace, days: list[int]) -> None:
    words = firm.words["standup"]
    for day in days:
        present = firm.random.sample(firm.teams["eng"], firm.random.randint(5, 9))
        updates = [(user, firm.phrase(words["update"])) for user in present]
        firm.thread("standup", day + 8 * 3600, [("tomas", firm.phrase(words["open"])), *updates])


def deploys(firm: Workspace, days: list[int]) -> None:
    versions = {
        name: count(firm.random.randint(20, 300)) for name in firm.words["lists"]["service"]
    }
    for at in _times(firm, days, 260):
        service = firm.random.choice(list(versions))
        author = firm.users[firm.random.choice(firm.teams["eng"])]["id"]
        outcome = "failed its checks" if firm.random.random() < 0.2 else "is live"
        text = f"{service} build {next(versions[service])} {outcome}. Started by <@{author}>."
        firm.say("deploys", "shipbot", text, at)


def incidents(firm: Workspace, days: list[int]) -> None:
    for number, at in enumerate(_times(firm, days, 30), 201):
        reporter, lead, *others = firm.random.sample(firm.teams["eng"], firm.random.randint(3, 5))
        looks = firm.random.sample(firm.words["incident"]["look"], len(others))
        minutes = firm.random.randint(12, 95)
        lines = [
            (reporter, firm.phrase(f"INC-{number}: {{service}} {{symptom}}.")),
            (lead, "I am taking the lead."),
            *((user, firm.phrase(look)) for user, look in zip(others, looks, strict=True)),
            (lead, firm.phrase(f"Fixed. It was {{cause}}. The outage lasted {minutes} minutes.")),
        ]
        if firm.random.random() < 0.4:
            minutes += firm.random.randint(4, 30)
            lines.append((lead, f"Correction: it began earlier, so it lasted {minutes} minutes."))
        firm.thread("incidents", at, lines)


def tickets(firm: Workspace, days: list[int]) -> None:
    words = firm.words["ticket"]
    for number, at in enumerate(_times(firm, days, 280), 4101):
        reporter, owner = firm.random.sample(firm.teams["support"], 2)
        notes = firm.random.sample(words["progress"], firm.random.randint(0, 2))
        is_solved = firm.random.random() < 0.85
        replies = [words["claim"], *notes, *([words["solved"]] if is_solved else [])]
        opening = reporter, firm.phrase(f"SUP-{number} from {{customer}}: {{problem}}.")
        lines = [opening, *((owner, firm.phrase(reply)) for reply in replies)]
        ticket = firm.thread("support", at, lines)
        # People sometimes forget the tick.
        if is_solved and firm.random.random() < 0.85:
            firm.react(ticket, "white_check_mark", [owner])
        elif not is_solved:
            firm.react(ticket, "eyes", [owner])


def deals(firm: Workspace, days: list[int]) -> None:
    lists = firm.words["lists"]
    names = firm.random.sample(list(product(lists["prospect"], lists["trade"])), 45)
    for name, at in zip(names, _times(firm, days, len(names)), strict=True):
        seller, other = firm.random.sample(firm.teams["sales"][:3], 2)
        text = f"Signed {' '.join(name)} for {firm.random.randint(8, 140)} bikes!"
        lines = [(seller, text), (other, firm.phrase(firm.words["cheer"]))]
        firm.applaud(firm.thread("sales", at, lines), "sales")


def small_talk(firm: Workspace, days: list[int]) -> None:
    for channel, threads in firm.words["talk"].items():
        is_archived = firm.channels[channel]["is_archived"]
        each = 14 if channel in BUSY_CHANNELS else 7
        for at in _times(firm, days[:15] if is_archived else days, each * len(threads)):
            texts, slots = firm.random.choice(threads), dict[str, str]()
            # Not every message gets all its replies.
            texts = texts[: firm.random.randint(1, len(texts) + 1)]
            users = firm.random.sample(firm.writers[channel], len(texts))
            lines = [(u, firm.phrase(text, slots)) for u, text in zip(users, texts, strict=True)]
            message = firm.thread(channel, at, lines)
            if firm.random.random() < 0.25:
                firm.applaud(message, channel)


def direct_messages(firm: Workspace, days: list[int]) -> None:
    for at in _times(firm, days, 70):
        team = firm.random.choice(["lead", "eng", "product", "support", "sales", "fleet"])
        pair = firm.random.sample(firm.teams[team], 2)
        channel = open_direct(firm.ctx, firm.users[pair[0]], [firm.users[pair[1]]["id"]])
        sql = "UPDATE channels SET created = min(created, ?) WHERE id = ?"
        firm.ctx.db.execute(sql, at, channel["id"])
        firm.channels[channel["name"]] = channel
        for turn, text in enumerate(firm.random.choice(firm.words["direct"])):
            firm.say(channel["name"], pair[turn % 2], firm.phrase(text), at + 170 * turn)


def announcements(firm: Workspace, mondays: list[int]) -> None:
    for monday, text in zip(mondays, firm.words["announcements"], strict=True):
        lead = firm.random.choice(firm.teams["lead"])
        message = firm.say("announcements", lead, text, firm.office_hours(monday))
        firm.applaud(message, "announcements")


def polls(firm: Workspace, mondays: list[int]) -> None:
    emoji = ["one", "two", "three"]
    for monday, (subject, *choices) in zip(mondays, firm.words["polls"], strict=False):
        options = " ".join(f":{e}: {choice}" for e, choice in zip(emoji, choices, strict=True))
        at = firm.office_hours(monday + DAY)
        poll = firm.say("general", "elsa", f"Vote on {subject}: {options}", at)
        voters = iter(firm.random.sample(firm.writers["general"], 30))
        for name, votes in zip(emoji, firm.random.sample(range(2, 12), 3), strict=True):
            firm.react(poll, name, [next(voters) for _ in range(votes)])


def depot_reports(firm: Workspace, mondays: list[int]) -> None:
    for week, monday in enumerate(mondays, 11):
        at = firm.office_hours(monday + 4 * DAY)
        rows = [
            f"{depot},{firm.random.randint(400, 900)},{firm.random.randint(5, 60)}\n"
            for depot in firm.words["lists"]["depot"]
        ]
        message = firm.say("fleet", "pieter", f"Here is the depot report for week {week}.", at)
        file = insert(
            firm.ctx,
            "files",
            id=new_id(firm.ctx, "F"),
            user=message["user"],
            name=f"depots-week-{week}.csv",
            title=f"Depot report, week {week}",
            content="".join(["depot,on_the_road,in_repair\n", *rows]),
            created=at,
        )
        insert(firm.ctx, "shares", ts=message["ts"], file=file["id"])


def on_call(firm: Workspace, mondays: list[int]) -> None:
    """Each week's rota is posted, but the pin is still on an old one."""
    rotas = {"engineering": "eng", "support": "support", "fleet": "fleet", "sales": "sales"}
    for channel, team in rotas.items():
        posts = []
        for week, monday in enumerate(mondays, 11):
            author, user = firm.teams[team][0], firm.users[firm.random.choice(firm.teams[team])]
            text = f"On call in week {week}: <@{user['id']}>"
            posts.append(firm.say(channel, author, text, monday + 7 * 3600))
        firm.pin(firm.random.choice(posts[:-1]))


def reminders(firm: Workspace, today: int) -> None:
    for user, channel, text in firm.words["reminders"]:
        day = today + DAY * firm.random.choice([7, 8, 9, 10, 11, 14, 15])
        insert(
            firm.ctx,
            "scheduled_messages",
            id=new_id(firm.ctx, "Q"),
            channel=firm.channels[channel]["id"],
            user=firm.users[user]["id"],
            text=text,
            post_at=day + 3600 * firm.random.randint(8, 11),
            created=firm.office_hours(today - 3 * DAY),
        )
