"""The two branches of errors: `WorldBug` for people, `ToolError` for agents."""

from __future__ import annotations

import traceback
from collections.abc import Iterable, Sequence
from typing import Any, Literal

# These libraries only call world code for the host, so `failing_line` skips their frames.
_HOST_LIBRARIES = frozenset({"click", "importlib_metadata", "pluggy", "typer"})


class WorldhostError(Exception):
    """The base of every error that worldhost raises."""


class WorldBug(WorldhostError):
    """A mistake by an author or operator. Its text never reaches an agent."""


class OptionError(WorldBug):
    """A bad reset option. Its text is sent to the harness that asked for the reset."""


class ConfigError(WorldBug):
    """A bad setting in a config file, an environment variable or a flag."""


class PluginError(WorldBug):
    """A plugin or world that is missing, or that failed to load at `path` and `line`."""

    def __init__(self, message: str, path: str | None = None, line: int | None = None) -> None:
        super().__init__(message)
        self.path = path
        self.line = line


class RecordingError(WorldBug):
    """A recording that cannot be written, read or restored."""


class UnknownEpisode(RecordingError):
    """An id that names no episode."""


class NoEpisode(WorldhostError):
    """A session that was never reset, or whose episode was unloaded."""


class UserError(WorldhostError):
    """Whatever plays the user has failed. The episode stops with no score, and can be resumed."""


class CapacityError(WorldhostError):
    """The server is full: `active` episodes are open, and `limit` is the most that it allows."""

    def __init__(self, active: int, limit: int) -> None:
        super().__init__(
            f"the server is full: {active} of {limit} episodes are open. Close sockets you have "
            "finished with, DELETE /episodes/ID or give episodes a ttl, or raise --max-episodes"
        )
        self.active = active
        self.limit = limit


class ToolError(WorldhostError):
    """A failure that the agent is meant to read. Raise it in a tool, and the call rolls back.

    `code` is a stable name such as `not_found`, `message` explains it, and `details` is JSON data.
    """

    def __init__(self, code: str, message: str, details: Any = None) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.details = details

    def to_dict(self) -> dict[str, Any]:
        """The error as the agent receives it: `code`, `message` and `details`."""
        return {"code": self.code, "message": self.message, "details": self.details}

    def __reduce__(self) -> tuple[Any, ...]:
        # Subclasses have constructors of their own, which pickle's default would call wrongly.
        return BaseException.__new__, (type(self), *self.args), self.__dict__


class ArgumentError(ToolError):
    """Arguments that a tool does not accept. Each violation has `path`, `message` and `type`."""

    def __init__(self, tool: str, violations: Sequence[dict[str, str]]) -> None:
        self.violations = list(violations)
        listed = "; ".join(
            f"{each['path']}: {each['message']}" if each["path"] else each["message"]
            for each in self.violations
        )
        super().__init__(
            "invalid_arguments",
            f"invalid arguments for {tool}: {listed}",
            {"violations": self.violations},
        )


class DbError(ToolError):
    """SQLite refused something. Its own text is in `sqlite_message`, which agents do not see."""

    def __init__(
        self, sqlite_message: str, sqlite_code: int | None = None, *, message: str | None = None
    ) -> None:
        super().__init__("db_error", message or "database error")
        self.sqlite_message = sqlite_message
        self.sqlite_code = sqlite_code

    def __str__(self) -> str:
        if self.sqlite_message in self.message:
            return self.message
        return f"{self.message}: {self.sqlite_message}"


class QueryError(DbError):
    """Untrusted SQL failed or was refused. The message is meant for whoever wrote that SQL.

    `kind` is `sql` for SQLite's own complaint, `refused` for something that the statement may not
    do, and `limit` for a statement that costs too much.
    """

    def __init__(
        self, kind: Literal["sql", "refused", "limit"], message: str, sqlite_code: int | None = None
    ) -> None:
        message = printable(message, limit=2000)
        super().__init__(message, sqlite_code, message=message)
        self.kind = kind
        self.details = {"kind": kind}


class HostError(DbError):
    """The host ran out of disk, memory or open files, through no fault of the agent.

    The call is undone, and the episode or instance gets no score. `lacking` is what ran out. It is
    a `DbError` so that code which catches one for a full disk goes on working.
    """

    def __init__(self, cause: str, sqlite_code: int | None = None, lacking: str = "disk") -> None:
        message = "the host failed, so this episode has stopped with no score; see the host's log"
        super().__init__(cause, sqlite_code, message=message)
        self.code = "host_error"
        self.lacking = lacking

    def __str__(self) -> str:
        fix = {"disk": "free space under TMPDIR", "open files": "raise `ulimit -n`, check TMPDIR"}
        return (
            f"the host ran out of {self.lacking} ({self.sqlite_message}); "
            f"{fix.get(self.lacking, 'add memory')}, or run fewer episodes at once"
        )


class UnknownTool(ToolError):
    """A call to a tool that the world does not offer."""

    def __init__(self, name: object, known: Iterable[str] = ()) -> None:
        shown = printable(str(name), 128)
        message = f"unknown tool '{shown}'.{did_you_mean(shown, known)}"
        super().__init__("unknown_tool", message, {"name": shown})


class CallTimeout(ToolError):
    """A call passed its deadline. `committed` says whether it had written before then."""

    def __init__(self, committed: bool = False) -> None:
        effect = "after some of its changes were saved" if committed else "and changed nothing"
        super().__init__("timeout", f"the call timed out {effect}", {"committed": committed})


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence to append to an error, such as " Did you mean 'x'?". Empty if none is close."""
    import difflib

    near = difflib.get_close_matches(name, list(known), n=1)
    return f" Did you mean '{near[0]}'?" if near else ""


def printable(text: str, limit: int | None = None) -> str:
    """`text` on one line, with control characters and surrogates escaped, cut to `limit`."""
    if limit is not None and len(text) > limit:
        text = text[:limit] + "..."
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def _library_folders() -> list[str]:
    """The folders of the loaded packages that set `__worldhost_library__ = True`."""
    import os
    import sys

    packages = [module for name, module in sys.modules.copy().items() if "." not in name]
    return [
        folder + os.sep
        for package in packages
        if getattr(package, "__dict__", {}).get("__worldhost_library__")
        for folder in getattr(package, "__path__", ())
    ]


def failing_line(error: BaseException) -> tuple[str, int] | None:
    """The file and line to fix: the innermost frame of `error` in an author's code, or None."""
    import os
    import sysconfig

    if isinstance(error, SyntaxError) and error.filename and os.path.exists(error.filename):
        return error.filename, error.lineno or 1
    host, stdlib = os.path.dirname(__file__) + os.sep, sysconfig.get_path("stdlib") + os.sep
    libraries = _library_folders()
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith(("<", host, *libraries))
        and _HOST_LIBRARIES.isdisjoint(frame.filename.split(os.sep))
        and ("site-packages" in frame.filename or not frame.filename.startswith(stdlib))
    ]
    if not frames:
        return None
    # If the error came from an installed library, report the last line of the code that called it.
    package = os.path.dirname(frames[0].filename) + os.sep
    own = [f for f in frames if f.filename.startswith(package) or "site-packages" not in f.filename]
    return own[-1].filename, own[-1].lineno or 1
