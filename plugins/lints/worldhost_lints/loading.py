"""Turns the errors of loading a world, its fixtures and its scenarios into findings."""

from __future__ import annotations

import os
import re
import sys
from dataclasses import replace
from pathlib import Path

from worldhost import PluginError, WorldBug
from worldhost.command import failing_line
from worldhost.lint import Finding


def shown_path(path: Path | str) -> str:
    """A path from the working folder if it lies inside, so that a terminal can open it."""
    absolute = Path(os.path.abspath(path))
    return str(
        absolute.relative_to(Path.cwd()) if absolute.is_relative_to(Path.cwd()) else absolute
    )


def import_finding(error: BaseException, place: tuple[str, int]) -> Finding:
    path, line = place
    text = error.msg if isinstance(error, SyntaxError) else str(error)
    return Finding(
        f"{type(error).__name__}: {text}", f"fix the error at {shown_path(path)}:{line}", path, line
    )


def load_finding(error: PluginError, name: str | None) -> Finding:
    """`name` is None if there was no telling which world was meant."""
    if error.path and error.line and error.__cause__:
        cause = error.__cause__
        while isinstance(cause, PluginError) and cause.__cause__:
            cause = cause.__cause__
        finding = import_finding(cause, (error.path, error.line))
        # The host knows a better fix for a missing extra: its install command.
        _, is_extra, fix = str(error).partition("; it needs an extra: ")
        return replace(finding, fix=fix) if is_extra else finding
    message, _, fix = str(error).partition("; ")
    if "--world" not in fix:
        fix = ", or ".join(filter(None, (fix, "name the world with --world MODULE:ATTRIBUTE")))
    module, is_module, _ = (name or "").partition(":")
    path = error.path or (getattr(sys.modules.get(module), "__file__", None) if is_module else None)
    return Finding(message, fix, path, 1 if path else None)


def describe(error: BaseException) -> str:
    """An error in words: the host's explain themselves, and an author's needs its place."""
    if isinstance(error, WorldBug):
        return str(error)
    place = failing_line(error)
    where = f" at {shown_path(place[0])}:{place[1]}" if place else ""
    return f"{type(error).__name__}: {error}{where}"


def split_advice(text: str, default: str) -> tuple[str, str]:
    """Errors read "cause; fix" or "Cause. Fix". One that gives no fix gets `default`."""
    cause, *advice = re.split(
        "; " if "; " in text else r"\. (?!It |Did )(?=[A-Z])", text, maxsplit=1
    )
    return cause, advice[0] if advice else default


def cause_and_fix(error: BaseException) -> tuple[str, str]:
    if isinstance(error, WorldBug):
        # A `problem` is the message without the file and line, which a finding shows apart.
        return split_advice(str(getattr(error, "problem", error)), "correct what is named here")
    return describe(error), "fix the error at that line"


def failure_finding(what: str, error: BaseException) -> Finding:
    """A finding for author's code or data that the host could not load."""
    cause, fix = cause_and_fix(error)
    path, line = getattr(error, "path", None), getattr(error, "line", None)
    if not (isinstance(error, WorldBug) and path):
        place = failing_line(error.__cause__ or error)
        is_authors = place and not Path(place[0]).is_relative_to(Path(__file__).parent)
        path, line = place if place and is_authors else (None, None)
    return Finding(f"{what}: {cause}", fix, path, line)
