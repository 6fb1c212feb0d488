"""`worldhost plugins`."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Mapping
from typing import Any

from worldhost.cli import flags
from worldhost.cli.output import print_json, print_table
from worldhost.errors import PluginError, printable
from worldhost.plugins.calling import gather
from worldhost.plugins.discovery import (
    DECLARATIONS,
    Plugin,
    find_plugin,
    find_plugins,
    hook_of,
    plugin_kinds,
)
from worldhost.plugins.manager import hookimpl


def _try_out(plugin: Plugin) -> list[str]:
    """The names of what the plugin offers, if it offers several. Raises `PluginError`."""
    find_plugin(plugin.kind, plugin.name)
    if plugin.kind == DECLARATIONS:
        return [plugin.load().__name__]
    # There is no value to give a hook's arguments here, so such a plugin is only imported.
    if plugin.takes_argument():
        return []
    hook = hook_of(plugin.kind)
    if hook.firstresult or hook.defaults:
        if not hook.defaults or plugin.kind == "worlds":
            plugin.load()
        return []
    gathered = gather(plugin.kind)
    if plugin.kind == "middleware":
        gathered.names()  # This marks the plugins that gave no dict as broken.
    if plugin in gathered.broken:
        raise gathered.broken[plugin]
    own = [offer.value for offer in gathered.offers if offer.plugin == plugin]
    return [str(name) for value in own if isinstance(value, Mapping) for name in value]


def _describe(plugin: Plugin, transports: list[str]) -> dict[str, Any]:
    offers, broken = [], None
    try:
        offers = _try_out(plugin)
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
        installed = [plugin for kind in plugin_kinds() for plugin in find_plugins(kind)]
        found = [_describe(plugin, transports) for plugin in installed]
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
