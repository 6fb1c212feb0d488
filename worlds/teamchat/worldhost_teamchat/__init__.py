"""A team chat that answers Slack's Web API. It is not affiliated with Slack."""

from worldhost_teamchat import colleagues, fernway, scenarios, tools
from worldhost_teamchat.app import world

__all__ = ["colleagues", "fernway", "scenarios", "tools", "world"]
