"""The firm's people and channels, and the means to write its past."""

from itertools import count
from pathlib import Path
from string import Formatter
from typing import Any

import yaml

from worldhost import Ctx
from worldhost_teamchat.records import Row, insert, new_id, now

DAY = 86400


def _read(name: str) -> Any:
    return yaml.safe_load(Path(__file__).with_name(name).read_text(encoding="utf-8"))


class Workspace:
    """Making one adds the people and the channels. Its methods take both by name."""

    def __init__(self, ctx: Ctx) -> None:
        self.ctx, self.random = ctx, ctx.ids.random
        self.words = _read("words.yaml")
        self.users = {user["name"]: user for user in ctx.db.rows("SELECT * FROM users")}
        self.teams: dict[str, list[str]] = {}
        self.channels: dict[str, Row] = {}
        # The people who write in each channel.
        self.writers: dict[str, list[str]] = {}
        self._serials = count(100, 100)
        people = _read("people.yaml")
        for team, rows in people["teams"].items():
            self.teams[team] = [self._add_user(*row) for row in rows]
        for name, details in people["channels"].items():
            self._add_channel(name, **details)
        for name, details in people["responders"].items():
            self._add_responder(name, **details)

    def _add_user(self, real_name: str, title: str, role: str = "member") -> str:
        name = real_name.split()[0].lower()
        domain = "partners.example" if role == "guest" else "fernway.example"
        self.users[name] = insert(
            self.ctx,
            "users",
            id=new_id(self.ctx, "U"),
            name=name,
            real_name=real_name,
            email=None if role == "bot" else f"{real_name.lower().replace(' ', '.')}@{domain}",
            title=title,
            role="member" if role == "left" else role,
            deleted=role == "left",
        )
        return name

    def _add_channel(
        self, name: str, members: list[str], private: bool = False, **columns: Any
    ) -> None:
        names = list(dict.fromkeys(n for each in members for n in self.teams.get(each, [each])))
        creator = self.users[names[0]]["id"]
        created = now(self.ctx) - self.random.randrange(100 * DAY, 700 * DAY)
        for field in {"topic", "purpose"} & columns.keys():
            columns |= {f"{field}_by": creator, f"{field}_at": created}
        id, kind = new_id(self.ctx, "C"), "private_channel" if private else "public_channel"
        columns |= {"id": id, "name": name, "kind": kind, "creator": creator, "created": created}
        self.channels[name] = insert(self.ctx, "channels", **columns)
        for member in names:
            insert(self.ctx, "members", channel=id, user=self.users[member]["id"])
        self.writers[name] = [each for each in names if self.users[each]["role"] != "bot"]

    def _add_responder(
        self, name: str, about: str, reply: str, numbers: list[int], **columns: Any
    ) -> None:
        user = self.users[name]["id"]
        insert(self.ctx, "responders", user=user, **columns)
        for subject in self.words["lists"][about]:
            text = reply.format(subject=subject, number=self.random.randint(*numbers))
            # A question may shorten "the Attic" or "Alder Clinic".
            words = subject.removeprefix("the ") if about != "customer" else subject.split()[0]
            insert(self.ctx, "knowledge", user=user, subject=words, reply=text)

    def phrase(self, texts: str | list[str], slots: dict[str, Any] | None = None) -> str:
        """One of `texts`, filled in. What is drawn is kept in `slots`, for the thread's others."""
        text = texts if isinstance(texts, str) else self.random.choice(texts)
        slots = {} if slots is None else slots
        slots.setdefault("n", self.random.randint(3, 19))
        slots.setdefault("pr", self.random.randint(1200, 2900))
        for _, name, _, _ in Formatter().parse(text):
            if name and name not in slots:
                slots[name] = self.phrase(self.words["lists"][name])
        return text.format(**slots)

    def office_hours(self, day: int) -> int:
        return day + self.random.randrange(8 * 3600, 16 * 3600)

    def say(self, channel: str, user: str, text: str, at: int, thread_ts: str | None = None) -> Row:
        place = {"channel": self.channels[channel]["id"], "user": self.users[user]["id"]}
        ts = f"{at}.{next(self._serials):06}"
        return insert(self.ctx, "messages", ts=ts, text=text, thread_ts=thread_ts, **place)

    def thread(self, channel: str, at: int, lines: list[tuple[str, str]]) -> Row:
        """Write each `(user, text)` some minutes after the last. Returns the first message."""
        root = self.say(channel, *lines[0], at)
        for user, text in lines[1:]:
            at += self.random.randrange(40, 1200)
            self.say(channel, user, text, at, root["ts"])
        return root

    def react(self, message: Row, emoji: str, users: list[str]) -> None:
        for user in users:
            insert(self.ctx, "reactions", ts=message["ts"], name=emoji, user=self.users[user]["id"])

    def applaud(self, message: Row, channel: str) -> None:
        writers = self.writers[channel]
        users = self.random.sample(writers, self.random.randint(1, min(len(writers), 6)))
        self.react(message, self.random.choice(self.words["emoji"]), users)

    def pin(self, message: Row) -> None:
        created = int(float(message["ts"])) + 30
        insert(self.ctx, "pins", ts=message["ts"], user=message["user"], created=created)
