"""How a solution finds things: by listing, searching and paging, as an agent has to."""

from collections.abc import Iterator
from typing import Any

from worldhost.expect import Caller
from worldhost_teamchat.records import Row


class Client:
    def __init__(self, call: Caller) -> None:
        self._call = call

    def __call__(self, tool: str, /, **arguments: Any) -> Any:
        return self._call(tool, arguments)

    def every(self, tool: str, key: str, **arguments: Any) -> Iterator[Any]:
        """The items under `key`, on every page."""
        while True:
            page = self(tool, **arguments)
            yield from page[key]
            arguments["cursor"] = page.get("response_metadata", {}).get("next_cursor")
            if not arguments["cursor"]:
                return

    def channels(self) -> list[Row]:
        types = ["public_channel", "private_channel"]
        return list(self.every("conversations_list", "channels", types=types))

    def channel(self, name: str) -> Row:
        return next(channel for channel in self.channels() if channel["name"] == name)

    def members(self, channel: str) -> list[str]:
        return list(self.every("conversations_members", "members", channel=channel))

    def user(self, real_name_or_title: str) -> Row:
        users: Iterator[Row] = self.every("users_list", "members")
        return next(
            u for u in users if real_name_or_title in (u["real_name"], u["profile"]["title"])
        )

    def username(self, user: str) -> str:
        return str(self("users_info", user=user)["user"]["name"])

    def search(self, query: str) -> Iterator[Row]:
        """Every match, the newest first."""
        page = pages = 1
        while page <= pages:
            found = self("search_messages", query=query, page=page)["messages"]
            yield from found["matches"]
            page, pages = page + 1, found["paging"]["pages"]

    def find(self, query: str) -> tuple[str, str]:
        """The channel and the `ts` of the newest match."""
        match = next(self.search(query))
        return match["channel"]["id"], match["ts"]

    def thread(self, channel: str, ts: str) -> list[Row]:
        return list(self.every("conversations_replies", "messages", channel=channel, ts=ts))
