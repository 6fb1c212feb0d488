"""The connection behind `ctx.db.conn`: what world code may not touch, and what it leaves on it."""

from __future__ import annotations

import contextlib
import weakref
from typing import Any, NoReturn, TypeAlias

import apsw

from worldhost.errors import WorldBug

# The arguments of each `create_...` call, by its method, SQL name and number of parameters.
Registrations: TypeAlias = dict[tuple[str, str, Any], tuple[tuple[Any, ...], dict[str, Any]]]


class GuardedConnection(apsw.Connection):
    """A connection that hides the host's hooks from world code, and tracks what that code adds."""

    registrations: Registrations
    # The cursors and blobs that world code opened. None until it asks for the connection.
    handles: weakref.WeakSet[apsw.Cursor | apsw.Blob] | None = None
    # The rows that earlier instances changed through this connection.
    earlier_changes = 0

    def total_changes(self) -> int:
        return super().total_changes() - self.earlier_changes

    totalchanges = total_changes

    def add_total_changes(self) -> None:
        """Make SQL's `total_changes()` leave out `earlier_changes` too."""
        me = weakref.proxy(self)
        apsw.Connection.create_scalar_function(
            self, "total_changes", lambda *_: me.total_changes(), 0, flags=apsw.SQLITE_INNOCUOUS
        )

    def restore_registrations(self, registrations: Registrations) -> None:
        """Register the functions and collations that world code gave an earlier connection."""
        self.registrations = registrations
        for (method, _, _), (args, keywords) in registrations.items():
            getattr(apsw.Connection, method)(self, *args, **keywords)

    def blob_open(self, *args: Any, **keywords: Any) -> apsw.Blob:
        blob = super().blob_open(*args, **keywords)
        if self.handles is not None:
            self.handles.add(blob)
        return blob

    blobopen = blob_open

    def close_handles(self) -> None:
        """Close world code's cursors and blobs. An open one blocks commits and checkpoints."""
        for handle in list(self.handles or ()):
            with contextlib.suppress(apsw.Error):
                handle.close(True)

    def end_raw_use(self) -> None:
        """Remove what a call left on the connection, so that it cannot affect the next."""
        self.close_handles()
        self.exec_trace = self.convert_binding = self.convert_jsonb = None


def _remembered(method: str) -> Any:
    """apsw's `method`, changed to note its arguments in `registrations`."""

    def register(self: GuardedConnection, *args: Any, **keywords: Any) -> None:
        getattr(apsw.Connection, method)(self, *args, **keywords)
        given = dict(zip(("name", "callback", "numargs"), args, strict=False)) | keywords
        key = method, given["name"].lower(), given.get("numargs", -1)
        self.registrations[key] = args, keywords

    return register


def _forbidden(name: str) -> Any:
    """A member that raises `WorldBug` when it is called or assigned."""

    def refuse(*_: object, **__: object) -> NoReturn:
        raise WorldBug(f"ctx.db.conn.{name} belongs to the host; use ctx.db to read and write rows")

    return property(lambda _: refuse, refuse)


def _replace(name: str, member: Any) -> None:
    # apsw keeps an older spelling of most names, without the underscores.
    for spelling in name, name.replace("_", ""):
        setattr(GuardedConnection, spelling, member)


for _name in [
    "create_aggregate_function",
    "create_collation",
    "create_scalar_function",
    "create_window_function",
]:
    _replace(_name, _remembered(_name))

# These would undo the host's hooks.
for _name in [
    "as_async",
    "authorizer",
    "backup",
    "close",
    "config",
    "deserialize",
    "drop_modules",
    "enable_load_extension",
    "file_control",
    "limit",
    "load_extension",
    "preupdate_hook",
    "row_trace",
    "set_authorizer",
    "set_commit_hook",
    "set_progress_handler",
    "set_rollback_hook",
    "set_row_trace",
    "set_wal_hook",
    "wal_autocheckpoint",
    "wal_checkpoint",
]:
    _replace(_name, _forbidden(_name))
