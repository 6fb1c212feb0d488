"""Importing a plugin's or a world's module, and saying why that failed."""

from __future__ import annotations

import importlib
import sys
from types import ModuleType

from worldhost.errors import PluginError, failing_line


def import_whole(name: str) -> ModuleType:
    """Import a module. If that fails, clean up, so that a second try gives the same error."""
    _forget_orphans(name)
    try:
        return importlib.import_module(name)
    except BaseException:
        _forget_orphans(name)
        raise


def _forget_orphans(name: str) -> None:
    # When a package fails to import, its submodules stay in `sys.modules`. One may hold a
    # half-declared world, on which the next import would register each tool a second time.
    package = name.partition(".")[0]
    if package not in sys.modules:
        for orphan in [each for each in list(sys.modules) if each.startswith(f"{package}.")]:
            sys.modules.pop(orphan, None)


def load_failure(what: str, error: BaseException, install: str | None = None) -> PluginError:
    """One line on why `what` did not load: the cause, the file and line, and the fix."""
    place = failing_line(error)
    cause = f"{type(error).__name__}: {' '.join(str(error).split())}"
    if install:
        fix = f"it needs an extra: run {install}"
    elif place:
        fix = f"fix the error at {place[0]}:{place[1]}"
    else:
        fix = "reinstall it, or correct its entry point"
    return PluginError(f"{what} failed to load: {cause}; {fix}", *(place or ()))
