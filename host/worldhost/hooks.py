"""Public: declaring a hook, and calling one to get another plugin's service."""

from worldhost.plugins.calling import Gathered, Offer, call_hook, gather
from worldhost.plugins.discovery import Plugin, find_plugin, find_plugins, plugin_kinds
from worldhost.plugins.manager import hookspec

__all__ = [
    "Gathered",
    "Offer",
    "Plugin",
    "call_hook",
    "find_plugin",
    "find_plugins",
    "gather",
    "hookspec",
    "plugin_kinds",
]
