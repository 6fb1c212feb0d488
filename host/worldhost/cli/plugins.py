"""`worldhost plugins`."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable
from typing import Any

from worldhost.cli import flags
from worldhost.cli.output import print_json, print_table
from worldhost.errors import PluginError, printable
from worldhost.plugins.discovery import Plugin, find_plugin, find_plugins
from worldhost.plugins.middleware import factories_of
from worldhost.plugins.specs import HOOKS, hookimpl


def _describe(plugin: Plugin, transports: list[str]) -> dict[str, Any]:
    offers, broken = [], None
    try:
        find_plugin(plugin.kind, plugin.name)
        if plugin.kind == "middleware":
            offers = list(factories_of(plugin))
        # A hook that takes an argument may need one, so only its import is tried.
        elif not plugin.takes_argument():
            plugin.load()
    except PluginError as error:
        broken = str(error)
    return {
        "kind": plugin.kind,
        "name": plugin.name,
        "distribution": plugin.distribution,
        "version": plugin.version,
        "enabled": not broken and (plugin.kind != "transports" or plugin.name in transports),
        "offers": offers,
        "broken": broken,
    }


def plugins(config: flags.ConfigOption = None, as_json: flags.JsonOption = False) -> None:
    """List the installed plugins, and say why any is broken.

    Example: worldhost plugins --json
    """
    transports = flags.load_config(config).enabled_transports()
    with contextlib.redirect_stdout(sys.stderr):
        found = [_describe(plugin, transports) for kind in HOOKS for plugin in find_plugins(kind)]
    if as_json:
        print_json(found)
        return
    rows = [["KIND", "NAME", "DISTRIBUTION", "VERSION", "STATUS", "OFFERS"]]
    for each in found:
        status = "broken" if each["broken"] else "enabled" if each["enabled"] else "off"
        named = [each[key] for key in ("kind", "name", "distribution", "version")]
        rows.append([*named, status, ", ".join(each["offers"])])
    print_table(rows)
    for each in found:
        if each["broken"]:
            print(f"\n{printable(each['broken'])}")


@hookimpl
def worldhost_command() -> Callable[..., None]:
    return plugins
