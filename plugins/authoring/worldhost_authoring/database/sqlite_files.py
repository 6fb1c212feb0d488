"""Takes a private copy of a SQLite file or dump, so that its owner is not kept waiting."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import apsw

from worldhost import WorldBug
from worldhost.command import printable
from worldhost.sqlite import without_internal_tables
from worldhost_authoring.database.sqlite_tables import SqliteDatabase

_MAGIC = b"SQLite format 3\0"
_WAIT_FOR_WRITER_MS = 30_000
_POSTGRES = re.compile(
    r"(?im)^--.*PostgreSQL.* dump|^\\(c|connect|restrict) |^COPY .* FROM stdin|pg_catalog\."
    r"|^SET (client_encoding|search_path|statement_timeout)|\bOWNER TO\b|^CREATE SEQUENCE\b"
)
_MYSQL = re.compile(r"(?im)^-- (MySQL|MariaDB) dump|\bENGINE=\w")
_IS_POSTGRES_DUMP = (
    "it is a PostgreSQL dump, which only a PostgreSQL server can read; load it into one "
    "(`createdb copy`, then `{}`), and pass --database postgresql:///copy"
)
_ARCHIVE = _IS_POSTGRES_DUMP.format("pg_restore -d copy FILE")


class _Unreadable(Exception):
    """Why the file is no source. The caller adds its name."""


@contextmanager
def open_sqlite(path: Path, name: str) -> Iterator[SqliteDatabase]:
    """Open the SQLite file or dump at `path`, which messages call `name`."""
    # With no file name, SQLite uses a temporary file that it unlinks at once.
    with closing(apsw.Connection("")) as copy:
        try:
            _fill(copy, path)
            database = SqliteDatabase(copy, name)
            if not database.tables:
                raise _Unreadable("it has no tables; check the path")
        except _Unreadable as error:
            raise WorldBug(printable(f"{name}: {error}")) from error
        except OSError as error:
            cause = f"{name}: cannot read it ({error.strerror}); check the path"
            raise WorldBug(printable(cause)) from error
        except apsw.BusyError as error:
            cause = f"{name}: another program keeps it locked; try again, or stop that program"
            raise WorldBug(printable(cause)) from error
        except apsw.Error as error:
            cause = f"{name}: SQLite cannot read it ({error}); if it is damaged, try `.recover`"
            raise WorldBug(printable(cause)) from error
        yield database


def _fill(copy: apsw.Connection, path: Path) -> None:
    if (path / "toc.dat").is_file():
        raise _Unreadable(_ARCHIVE)
    # Closing a file drops this process's locks on it, but a command holds none yet.
    with path.open("rb") as file:
        head = file.read(100)
        if not head.startswith(_MAGIC):
            _run_dump(copy, head + file.read())
            return
    path = path.resolve()
    log = path.with_name(f"{path.name}-wal")
    if head[18:19] == b"\2" and not log.exists():
        # Nobody has it open, and an ordinary reader would leave two files beside it.
        before = path.stat().st_mtime_ns
        _back_up(copy, f"{path.as_uri()}?immutable=1")
        if not log.exists() and path.stat().st_mtime_ns == before:
            return
    _back_up(copy, path.as_uri())


def _back_up(copy: apsw.Connection, uri: str) -> None:
    flags = apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI
    with closing(apsw.Connection(uri, flags=flags)) as source:
        source.set_busy_timeout(_WAIT_FOR_WRITER_MS)
        with copy.backup("main", source, "main") as backup:
            backup.step()


def _only_this_database(action: int, first: str | None, *_: object) -> int:
    if action == apsw.SQLITE_ATTACH:
        return apsw.SQLITE_DENY
    # A dump declares its virtual tables through writable_schema, and needs no other pragma.
    if action == apsw.SQLITE_PRAGMA and (first or "").lower() != "writable_schema":
        return apsw.SQLITE_IGNORE
    return apsw.SQLITE_OK


def _run_dump(copy: apsw.Connection, content: bytes) -> None:
    if content.startswith((b"PGDMP", b"toc.dat\0")):
        raise _Unreadable(_ARCHIVE)
    if content.startswith((b"\x1f\x8b", b"PK\x03\x04")):
        raise _Unreadable("it is compressed, or a workbook; unpack it, or pass --table NAME=FILE")
    is_utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    encoding = "utf-16" if is_utf16 else "utf-8-sig"
    copy.authorizer = _only_this_database
    try:
        copy.execute(without_internal_tables(content.decode(encoding))).fetchall()
    except (apsw.Error, ValueError) as error:
        raise _Unreadable(_why_not(content.decode(encoding, "replace"), error)) from error
    if copy.in_transaction:
        raise _Unreadable("the dump ends before its COMMIT, so it is cut short; dump it again")
    copy.authorizer = None
    copy.execute("PRAGMA writable_schema = RESET")


def _why_not(text: str, error: Exception) -> str:
    if _POSTGRES.search(text):
        return _IS_POSTGRES_DUMP.format("psql -d copy -f FILE")
    if _MYSQL.search(text):
        return "it is a MySQL dump; export the tables as CSV, and pass --table NAME=FILE"
    if isinstance(error, apsw.AuthError):
        return "the dump opens or writes another file; remove its ATTACH or VACUUM statement"
    if not re.search(r"(?i)\bCREATE\s+TABLE\b", text):
        return (
            "it is neither a SQLite database nor a dump with CREATE TABLE statements; for CSV or "
            "JSON pass --table NAME=FILE, and decrypt an encrypted database first"
        )
    return f"it does not run as a SQLite dump ({error}); make one with `sqlite3 FILE .dump`"
