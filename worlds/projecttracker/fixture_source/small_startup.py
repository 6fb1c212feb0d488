"""A small company, every issue of which is written out in small_startup.yaml."""

from datetime import timedelta
from random import Random

from fixture_source.history import NOW, START, History, later, read_data


def history() -> History:
    data, random = read_data("small_startup.yaml"), Random("small_startup")
    past = History(data["description"])
    past.add_workspace(data)
    for slug, project in data["projects"].items():
        past.add(START, "create_project", slug=slug, **project)
    created = NOW - timedelta(days=75)
    for key, fields in data["issues"].items():
        at = created = later(random, created, 36)
        steps = fields.pop("then", [])
        made = past.add_issue(at, key.partition("-")[0], actor_id=fields.pop("by"), **fields)
        if made != key:
            raise ValueError(f"{key} would be created as {made}; list a team's issues in order")
        for step in steps:
            ((actor_id, action),) = step.items()
            at = later(random, at, 30)
            if action == "archive":
                past.add(at, "archive_issue", key=key, actor_id=actor_id)
            elif isinstance(action, str):
                past.add(at, "add_comment", key=key, actor_id=actor_id, body=action)
            else:
                past.add(at, "update_issue", key=key, actor_id=actor_id, **action)
    return past
