"""The rules of ProjectTracker's README, each as a check that is independent of the tools."""

from collections import Counter
from dataclasses import dataclass

KEYS = {
    "users": ["id"],
    "teams": ["key"],
    "team_members": ["team", "user_id"],
    "projects": ["slug"],
    "labels": ["name"],
    "issues": ["key"],
    "issue_labels": ["issue_key", "label"],
    "comments": ["id"],
    "issue_events": ["serial"],
}
AUDITED = ["title", "description", "status", "priority", "assignee_id", "project", "due_date"]


def dump(instance):
    """Every row, by table and then by primary key."""
    db = instance.inspect()
    return {
        table: {
            row[key[0]] if len(key) == 1 else tuple(row[column] for column in key): row
            for row in db.rows(f"SELECT * FROM {table}")
        }
        for table, key in KEYS.items()
    }


@dataclass
class Outcome:
    """One call, and the rows on either side of it."""

    before: dict
    after: dict
    signed_in: str = "admin"
    actor: str = "admin"
    now: str = ""
    failed: bool = False

    def added(self, table):
        return [row for key, row in self.after[table].items() if key not in self.before[table]]

    def removed(self, table):
        return [row for key, row in self.before[table].items() if key not in self.after[table]]

    def edited(self, table):
        pairs = ((row, self.after[table].get(key)) for key, row in self.before[table].items())
        return [(old, new) for old, new in pairs if new not in (old, None)]

    def touched(self, table):
        return self.added(table) + self.removed(table) + [old for old, _ in self.edited(table)]

    def role(self, user_id):
        return self.before["users"].get(user_id, {}).get("role")


def is_closed(issue):
    return issue["status"] in ("done", "canceled")


def keys(o):
    assert not o.removed("issues")
    for old, new in o.edited("issues"):
        for column in ("serial", "team", "creator_id", "created_at"):
            assert old[column] == new[column]
    counts = Counter()
    for issue in sorted(o.after["issues"].values(), key=lambda issue: issue["serial"]):
        counts[issue["team"]] += 1
        assert issue["key"] == f"{issue['team']}-{counts[issue['team']]}"


def closing(o):
    for issue in o.after["issues"].values():
        assert is_closed(issue) == (issue["closed_at"] is not None)
    for old, new in o.edited("issues"):
        if is_closed(new):
            assert new["closed_at"] == (old["closed_at"] or o.now)


def assignees(o):
    for issue in o.after["issues"].values():
        old = o.before["issues"].get(issue["key"], {})
        is_kept = is_closed(issue) and old.get("assignee_id") == issue["assignee_id"]
        if issue["assignee_id"] and not is_kept:
            assert (issue["team"], issue["assignee_id"]) in o.after["team_members"]
    for _, user_id in o.after["team_members"]:
        assert o.after["users"][user_id]["role"] != "viewer"


def projects(o):
    for issue in o.after["issues"].values():
        if issue["project"]:
            project = o.after["projects"][issue["project"]]
            assert project["team"] == issue["team"]
            assert is_closed(issue) or project["status"] != "completed"


def archive(o):
    assert all(is_closed(issue) for issue in o.after["issues"].values() if issue["archived_at"])
    for old, new in o.edited("issues"):
        if old["archived_at"]:
            assert new == old | {"archived_at": None, "updated_at": o.now}
    for row in o.touched("comments") + o.touched("issue_labels"):
        assert not o.after["issues"][row["issue_key"]]["archived_at"]


def timestamps(o):
    for old, new in o.edited("issues"):
        assert new["updated_at"] == o.now
        assert new != old | {"updated_at": o.now}
    for old, new in o.edited("comments"):
        assert new["body"] != old["body"]
        assert new == old | {"body": new["body"], "edited_at": o.now}


def audit(o):
    wanted = [(issue["key"], "created", None, None) for issue in o.added("issues")]
    for old, new in o.edited("issues"):
        wanted += [(old["key"], f, old[f], new[f]) for f in AUDITED if old[f] != new[f]]
        if old["archived_at"] != new["archived_at"]:
            kind = "archived" if new["archived_at"] else "unarchived"
            wanted.append((old["key"], kind, None, None))
    wanted += [(r["issue_key"], "label_added", None, r["label"]) for r in o.added("issue_labels")]
    for row in o.removed("issue_labels"):
        wanted.append((row["issue_key"], "label_removed", row["label"], None))
    wanted += [(r["issue_key"], "comment_added", None, r["id"]) for r in o.added("comments")]
    wanted += [(r["issue_key"], "comment_deleted", r["id"], None) for r in o.removed("comments")]
    for row, _ in o.edited("comments"):
        wanted.append((row["issue_key"], "comment_edited", row["id"], row["id"]))
    events = o.added("issue_events")
    found = [(e["issue_key"], e["kind"], e["old_value"], e["new_value"]) for e in events]
    assert Counter(found) == Counter(wanted)
    assert all((e["actor_id"], e["created_at"]) == (o.actor, o.now) for e in events)
    assert not o.removed("issue_events") + o.edited("issue_events")


def roles(o):
    if "viewer" in (o.role(o.signed_in), o.role(o.actor)):
        assert o.after == o.before
    if o.role(o.signed_in) != "admin":
        assert not o.touched("users") + o.touched("teams") + o.touched("team_members")
        assert o.actor == o.signed_in or o.after == o.before


def authors(o):
    assert all(comment["author_id"] == o.actor for comment in o.touched("comments"))
    assert all(issue["creator_id"] == o.actor for issue in o.added("issues"))


def permanence(o):
    for table in ("users", "teams", "labels"):
        assert not o.removed(table) + o.edited(table)
    assert not o.removed("projects")


def failures(o):
    assert not o.failed or o.after == o.before


RULES = [
    keys,
    closing,
    assignees,
    projects,
    archive,
    timestamps,
    audit,
    roles,
    authors,
    permanence,
    failures,
]
