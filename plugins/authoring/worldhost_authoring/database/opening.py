"""Tells what `--database` names, opens it, and keeps its password out of everything else."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote

from worldhost import WorldBug
from worldhost.command import printable
from worldhost_authoring.database.model import Database

_SCHEME = re.compile(r"\s*([\w+.:-]+)://")
# Up to the last @, because people paste passwords without escaping them.
_PASSWORD_AFTER_USER = re.compile(r"(?P<before>://[^:/]*):(?P<password>.*)(?=@)", re.DOTALL)
_PASSWORD_PARAMETER = re.compile(r"(?i)(?<=[?&;])(?P<name>\w*password|pwd)=(?P<value>[^&]*)&?")
_KEYWORDS = re.compile(r"(?i)(^|[\s;])(host|dbname|user|password|pwd)\s*=")
_EXAMPLE = "postgresql://USER@HOST/DATABASE"


def _split_secrets(location: str) -> tuple[str, dict[str, str]]:
    secrets = {}
    for found in _PASSWORD_PARAMETER.finditer(location):
        secrets[found["name"].lower()] = unquote(found["value"])
    if secrets:
        location = _PASSWORD_PARAMETER.sub("", location).rstrip("?&")
    after_user = _PASSWORD_AFTER_USER.search(location)
    if after_user:
        secrets.setdefault("password", unquote(after_user["password"]))
        location = location[: after_user.end("before")] + location[after_user.end() :]
    return location, secrets


def without_password(location: str) -> str:
    """A path or URL as it may be shown and stored."""
    return _split_secrets(location)[0] if _SCHEME.match(location) else location


@contextmanager
def open_database(location: str) -> Iterator[Database]:
    """Read a SQLite file, a SQLite dump or a PostgreSQL URL, as it is at this moment.

    The source is never written. Raises `WorldBug`, with no password in it, if it cannot be read.
    """
    scheme = _SCHEME.match(location)
    if scheme and scheme[1].lower().partition("+")[0] in ("postgres", "postgresql"):
        try:
            from worldhost_authoring.database.postgres import open_postgres
        except ImportError as error:
            raise WorldBug(
                f"reading PostgreSQL needs an extra ({error}); install worldhost[postgres]"
            ) from error
        with open_postgres(*_split_secrets(location.strip())) as database:
            yield database
        return
    path = Path(location.removeprefix("sqlite:///")).expanduser()
    if scheme and not location.startswith("sqlite:///"):
        raise WorldBug(
            f"--database cannot read a {printable(scheme[1], 40)} URL; give a SQLite file, a "
            f"SQLite dump or {_EXAMPLE}, or export the tables and pass --table NAME=FILE"
        )
    # These may hold a password, so they are not repeated.
    if (_KEYWORDS.search(location) or re.search(":.*@", location)) and not path.exists():
        raise WorldBug(f"--database is neither a file nor a URL; write it as {_EXAMPLE}")
    from worldhost_authoring.database.sqlite_files import open_sqlite

    with open_sqlite(path, location) as database:
        yield database
