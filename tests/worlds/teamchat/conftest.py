from urllib.parse import urlencode

import pytest

from worldhost_http import Request, send


class Workspace:
    """An instance of `fernway`, called over its Web API."""

    def __init__(self, instance):
        self.instance = instance

    def __call__(self, user, method, /, **fields):
        headers = {"Authorization": f"Bearer xoxp-{user}"}
        return send(
            self.instance, Request("POST", f"/{method}", "", headers, urlencode(fields))
        ).data

    def id(self, name):
        """The id of `#channel` or of a user."""
        table = "channels" if name.startswith("#") else "users"
        sql = f"SELECT id FROM {table} WHERE name = ?"
        return self.instance.inspect().one(sql, name.removeprefix("#"))["id"]


@pytest.fixture
def world():
    from worldhost_teamchat import world

    return world


@pytest.fixture
def chat(world):
    with world.instance("fernway") as instance:
        yield Workspace(instance)
