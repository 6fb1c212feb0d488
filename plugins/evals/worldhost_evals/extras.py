"""Optional dependencies."""

from __future__ import annotations

import importlib.util

from worldhost import PluginError


def require(module: str, extra: str, needed_by: str) -> None:
    """Fail with the install command unless `module` is installed. It is not imported."""
    if importlib.util.find_spec(module) is None:
        raise PluginError(f"{needed_by} needs an extra: run pip install 'worldhost[{extra}]'")
