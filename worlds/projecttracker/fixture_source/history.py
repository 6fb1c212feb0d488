"""A fixture's past, as tool calls. Rows made by the world's own tools obey its rules."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random
from typing import Any

import yaml

from projecttracker import world
from worldhost import Instance

NOW = datetime(2026, 6, 1, 9, tzinfo=UTC)
START = NOW - timedelta(days=400)


def read_data(name: str) -> Any:
    return yaml.safe_load(Path(__file__).with_name(name).read_bytes())


def later(random: Random, after: datetime, most_hours: int) -> datetime:
    """A moment in office hours, some time after `after`."""
    moment = after + timedelta(seconds=random.randint(600, most_hours * 3600))
    while moment.weekday() > 4 or not 9 <= moment.hour < 18:
        moment += timedelta(hours=5)
    return moment


class History:
    def __init__(self, description: str) -> None:
        self.description = description
        self.calls: list[tuple[datetime, str, dict[str, Any]]] = []
        self._issues_by_team: Counter[str] = Counter()

    def add(self, at: datetime, tool: str, /, **arguments: Any) -> None:
        self.calls.append((at, tool, arguments))

    def add_workspace(self, data: dict[str, Any]) -> None:
        for user_id, (name, role) in data["users"].items():
            email = f"{user_id}@{data['domain']}"
            self.add(START, "create_user", id=user_id, name=name, email=email, role=role)
        for key, team in data["teams"].items():
            if key != "ENG":
                self.add(START, "create_team", key=key, name=team["name"])
            for user_id in team["members"]:
                self.add(START, "add_team_member", team=key, user_id=user_id)
        for name, description in data["labels"].items():
            self.add(START, "create_label", name=name, description=description)

    def add_issue(self, at: datetime, team: str, **fields: Any) -> str:
        """Returns the key it will have, given that issues are added in the order of their times."""
        self.add(at, "create_issue", team=team, **fields)
        self._issues_by_team[team] += 1
        return f"{team}-{self._issues_by_team[team]}"

    @contextmanager
    def play(self) -> Iterator[Instance]:
        """An instance in which every call has been made at its time, with its clock at NOW."""
        with world.instance(seed=1, now=START, clock_mode="fixed") as instance:
            for at, tool, arguments in sorted(self.calls, key=lambda call: call[0]):
                _move_to(instance, at)
                instance.call(tool, **arguments)
            _move_to(instance, NOW)
            yield instance


def _move_to(instance: Instance, moment: datetime) -> None:
    if moment != instance.clock.now():
        instance.advance(moment - instance.clock.now())
