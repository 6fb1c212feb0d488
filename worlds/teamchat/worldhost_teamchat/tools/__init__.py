"""The methods. Each is a tool, and a route that takes both GET and POST."""

from worldhost_teamchat.tools import channels, chat, files, marks, members, reading, search, users

__all__ = ["channels", "chat", "files", "marks", "members", "reading", "search", "users"]
