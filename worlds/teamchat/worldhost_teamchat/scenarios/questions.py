"""Questions. Each has a typed answer."""

import csv
import re
from collections import Counter
from datetime import UTC, date, datetime
from random import Random

from worldhost_teamchat.records import Row
from worldhost_teamchat.scenarios.client import Client
from worldhost_teamchat.scenarios.tasks import POSTS, SEATS, Task, kinds_of, label, question

kinds = kinds_of("question")


@kinds.add(
    "SELECT name, title, email FROM users WHERE role != 'bot' GROUP BY title HAVING count(*) = 1"
)
def email_of_role(row: Row, random: Random) -> Task:
    wordings = [
        "What is the email address of our {title}?",
        "I need to write to the {title}. What is their address?",
    ]

    def solve(chat: Client) -> object:
        return chat.user(row["title"])["profile"]["email"]

    return question(random.choice(wordings).format(**row), str, row["email"], solve)


@kinds.add(f"SELECT place, name FROM {SEATS} WHERE user = creator AND kind = 'public_channel'")
def channel_creator(row: Row, random: Random) -> Task:
    wordings = [
        "Who made #{place}? Give their username.",
        "What is the username of the person who set up #{place}?",
    ]

    def solve(chat: Client) -> str:
        channel = chat.channel(row["place"])["id"]
        return chat.username(chat("conversations_info", channel=channel)["channel"]["creator"])

    return question(random.choice(wordings).format(**row), str, row["name"], solve)


@kinds.add(
    f"""SELECT name, real_name, json_group_array(place) AS places FROM {SEATS}
    WHERE place LIKE 'proj-%' GROUP BY name""",
    as_json="places",
)
def projects_of_person(row: Row, random: Random) -> Task:
    prompt = (
        f"Which channels that start with proj- is {row['real_name']} in? Leave out archived ones, "
        "and give the names without the #."
    )

    def solve(chat: Client) -> list[str]:
        user = chat.user(row["real_name"])["id"]
        live = [
            c for c in chat.channels() if c["name"].startswith("proj-") and not c["is_archived"]
        ]
        return [channel["name"] for channel in live if user in chat.members(channel["id"])]

    return question(prompt, list[str], row["places"], solve)


def _minutes(text: str) -> list[int]:
    return [int(number) for number in re.findall(r"lasted (\d+) minutes", text)]


@kinds.add(
    f"""SELECT substr(opening, 1, 7) AS incident, text, max(ts) FROM {POSTS}
    WHERE place = 'incidents' AND text LIKE '% lasted %' GROUP BY incident""",
    limit=10,
)
def outage_length(row: Row, random: Random) -> Task:
    wordings = [
        "How many minutes did the outage in {incident} last?",
        "For the monthly report, I need the length of {incident} in minutes.",
    ]

    def solve(chat: Client) -> int:
        thread = chat.thread(*chat.find(row["incident"]))
        return _minutes(" ".join(message["text"] for message in thread))[-1]

    return question(random.choice(wordings).format(**row), int, _minutes(row["text"])[0], solve)


@kinds.add(
    f"""SELECT substr(opening, 1, 7) AS incident, author FROM {POSTS}
    WHERE text = 'I am taking the lead.'"""
)
def incident_lead(row: Row, random: Random) -> Task:
    wordings = [
        "Who led the response to {incident}? Give their username.",
        "What is the username of whoever took charge of {incident}?",
    ]

    def solve(chat: Client) -> str:
        thread = chat.thread(*chat.find(row["incident"]))
        return chat.username(next(m["user"] for m in thread if "the lead" in m["text"]))

    return question(random.choice(wordings).format(**row), str, row["author"], solve)


@kinds.add(
    f"""SELECT day, json_group_array(author) AS present FROM {POSTS}
    WHERE place = 'standup' AND thread_ts IS NOT NULL GROUP BY day""",
    as_json="present",
)
def standup_attendance(row: Row, random: Random) -> Task:
    day = date.fromisoformat(row["day"])
    prompt = (
        f"List the usernames of those who replied in the stand-up thread of {day.day} {day:%B %Y}."
    )

    def solve(chat: Client) -> list[str]:
        opening, *_ = chat.thread(*chat.find(f"in:standup on:{day}"))
        return [chat.username(user) for user in opening["reply_users"]]

    return question(prompt, list[str], row["present"], solve)


def _choice(poll: str, emoji: str) -> str:
    return poll.partition(f":{emoji}: ")[2].split()[0]


@kinds.add(
    """SELECT ts, text, name, max(votes) FROM messages
    JOIN (SELECT ts, name, count(*) AS votes FROM reactions GROUP BY ts, name) USING (ts)
    WHERE text LIKE 'Vote on %' GROUP BY ts"""
)
def poll_winner(row: Row, random: Random) -> Task:
    subject = row["text"].removeprefix("Vote on ").partition(":")[0]
    prompt = f"Which choice won the vote on {subject}? Spell it as the poll does."

    def solve(chat: Client) -> str:
        channel, ts = chat.find(f'"Vote on {subject}"')
        poll = chat("reactions_get", channel=channel, timestamp=ts)["message"]
        return _choice(poll["text"], max(poll["reactions"], key=lambda r: r["count"])["name"])

    return question(prompt, str, _choice(row["text"], row["name"]), solve)


@kinds.add(
    f"""SELECT substr(text, 1, instr(text, ' ') - 1) AS service, text, max(ts) FROM {POSTS}
    WHERE place = 'deploys' AND text LIKE '% is live.%' GROUP BY service"""
)
def live_build(row: Row, random: Random) -> Task:
    wordings = [
        "Which build of {service} is in production?",
        "What is the number of the last {service} build that went live?",
    ]

    def solve(chat: Client) -> int:
        return int(next(chat.search(f"in:deploys {row['service']} live"))["text"].split()[2])

    return question(random.choice(wordings).format(**row), int, int(row["text"].split()[2]), solve)


@kinds.add(
    """SELECT substr(text, 15, instr(text, ':') - 15) AS customer,
        json_group_array(substr(text, 1, 8)) AS tickets FROM messages
    WHERE text LIKE 'SUP-%' AND ts NOT IN (SELECT ts FROM reactions WHERE name = 'white_check_mark')
    GROUP BY customer""",
    as_json="tickets",
)
def unticked_tickets(row: Row, random: Random) -> Task:
    prompt = (
        f"Which tickets from {row['customer']} in #support have no :white_check_mark: yet? "
        "Give them in the form SUP-1234."
    )

    def solve(chat: Client) -> list[str]:
        query = f'in:support "{row["customer"]}" -has::white_check_mark:'
        return [label(ticket) for ticket in chat.search(query)]

    return question(prompt, list[str], row["tickets"], solve)


@kinds.add(
    f"""SELECT author, substr(day, 1, 7) AS month, real_name, min(day) AS day,
        sum(CAST(substr(text, instr(text, ' for ') + 5) AS INTEGER)) AS bikes
    FROM {POSTS} WHERE text LIKE 'Signed %' GROUP BY author, month""",
    key=["author", "month"],
)
def bikes_sold(row: Row, random: Random) -> Task:
    month = date.fromisoformat(row["day"])
    prompt = (
        "Going by #sales, "
        f"how many bikes in all did {row['real_name']} sign deals for in {month:%B}?"
    )

    def solve(chat: Client) -> int:
        deals = chat.search(f"in:sales from:{chat.user(row['real_name'])['name']} Signed")
        ours = [
            d for d in deals if datetime.fromtimestamp(float(d["ts"]), UTC).month == month.month
        ]
        return sum(int(deal["text"].split()[-2]) for deal in ours)

    return question(prompt, int, row["bikes"], solve)


@kinds.add(
    f"""SELECT place, author FROM (
        SELECT place, author, rank() OVER (PARTITION BY place ORDER BY count(*) DESC) AS position
        FROM {POSTS} WHERE thread_ts IS NULL
            AND place IN ('support', 'general', 'random', 'engineering', 'fleet', 'sales', 'design')
        GROUP BY place, author
    ) WHERE position = 1 GROUP BY place HAVING count(*) = 1"""
)
def busiest_poster(row: Row, random: Random) -> Task:
    prompt = (
        f"Who has posted most often in #{row['place']}, not counting replies in threads? "
        "Give their username."
    )

    def solve(chat: Client) -> str:
        channel = chat.channel(row["place"])["id"]
        history = chat.every("conversations_history", "messages", channel=channel)
        [(user, _)] = Counter(message["user"] for message in history).most_common(1)
        return chat.username(user)

    return question(prompt, str, row["author"], solve)


def _in_repair(report: str) -> dict[str, int]:
    return {line["depot"]: int(line["in_repair"]) for line in csv.DictReader(report.splitlines())}


@kinds.add("SELECT substr(title, -2) AS week, content FROM files")
def figure_in_file(row: Row, random: Random) -> Task:
    figures = _in_repair(row["content"])
    first, second = random.sample(list(figures), 2)
    prompt = (
        f"In the depot report for week {row['week']}, "
        f"how many bikes were in repair in {first} and {second} together?"
    )

    def solve(chat: Client) -> int:
        file = next(f for f in chat("files_list")["files"] if f["title"].endswith(row["week"]))
        found = _in_repair(chat("files_download", file=file["id"])["content"])
        return found[first] + found[second]

    return question(prompt, int, figures[first] + figures[second], solve)
