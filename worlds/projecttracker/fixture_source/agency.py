"""A year at a web agency, drawn from the phrases in agency.yaml with a fixed seed."""

from datetime import datetime, timedelta
from itertools import product
from random import Random
from typing import Any

from fixture_source.history import NOW, START, History, later, read_data

ISSUES = 600
# How far an issue gets, and the steps on the way there.
PATHS = {
    "backlog": [],
    "todo": ["todo"],
    "in_progress": ["todo", "in_progress"],
    "in_review": ["todo", "in_progress", "in_review"],
    "done": ["todo", "in_progress", "in_review", "done"],
    "canceled": ["canceled"],
}


def history() -> History:
    return _Agency().write()


class _Agency:
    def __init__(self) -> None:
        self.data = read_data("agency.yaml")
        self.random = Random("agency")
        self.past = History(self.data["description"])

    def write(self) -> History:
        self.past.add_workspace(self.data)
        tasks = []
        for slug, client in self.data["clients"].items():
            for team, suffix in self.data["projects"].items():
                project = {"slug": f"{slug}-{suffix}", "name": f"{client['name']}: {suffix}"}
                self.past.add(START, "create_project", team=team, **project)
                work = product(self.data["work"][team], client["pages"])
                tasks += [(team, project["slug"], client, *each) for each in work]
        times = sorted(
            later(self.random, NOW - timedelta(days=self.random.uniform(5, 365)), 8)
            for _ in range(ISSUES)
        )
        for at, task in zip(times, self.random.sample(tasks, ISSUES), strict=True):
            self._issue(at, *task)
        return self.past

    def _issue(
        self, at: datetime, team: str, project: str, client: Any, work: Any, page: str
    ) -> None:
        random = self.random
        words = {name: random.choice(options) for name, options in self.data["words"].items()}
        words |= {"page": page, "client": client["name"], "contact": client["contact"]}
        creator = random.choice(self.data["reporters"])
        owner = random.choice(self.data["teams"][team]["members"])
        title = work["title"].format(**words)
        due = (at + timedelta(days=random.randint(10, 60))).date().isoformat()
        key = self.past.add_issue(
            at,
            team,
            project=project,
            title=title[0].upper() + title[1:],
            description=f"{work['text']} {random.choice(self.data['sources'])}".format(**words),
            status="backlog",
            priority=random.choices(["low", "medium", "high", "urgent"], [5, 10, 4, 1])[0],
            labels=work["labels"] + (["billable"] if random.random() < 0.25 else []),
            due_date=due if random.random() < 0.3 else None,
            actor_id=creator,
        )
        for hours, tool, arguments in self._steps(key, at, work, creator, owner):
            at = later(random, at, hours)
            if at >= NOW:
                break
            if "body" in arguments:
                arguments["body"] = arguments["body"].format(**words)
            self.past.add(at, tool, key=key, **arguments)

    def _steps(
        self, key: str, created: datetime, work: Any, creator: str, owner: str
    ) -> list[tuple[int, str, dict[str, Any]]]:
        """What happens to an issue: the most hours until each call, its tool and its arguments."""
        random = self.random
        is_old = NOW - created > timedelta(days=90)
        weights = [2, 1, 1, 1, 28, 3] if is_old else [4, 5, 4, 3, 6, 1]
        # The manual's examples close ENG-12, and edit its neighbours.
        end = "in_progress" if key == "ENG-12" else random.choices(list(PATHS), weights)[0]
        may_archive = is_old and int(key.partition("-")[2]) > 20
        steps: list[tuple[int, str, dict[str, Any]]] = []
        for status in ["backlog", *PATHS[end]]:
            if status != "backlog":
                assign = {"assignee_id": owner} if status == "todo" else {}
                steps.append((72, "update_issue", {"status": status, "actor_id": owner, **assign}))
            if random.random() < 0.64:
                is_finding = status == "in_progress" and random.random() < 0.8
                body = random.choice(work["notes"] if is_finding else self.data["comments"][status])
                author = creator if status in ("backlog", "done", "canceled") else owner
                steps.append((24, "add_comment", {"body": body, "actor_id": author}))
        if end in ("done", "canceled") and may_archive and random.random() < 0.4:
            steps.append((24 * 30, "archive_issue", {"actor_id": creator}))
        return steps
