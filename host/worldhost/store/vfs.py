"""The SQLite VFS that pairs a shared, read-only base with an instance's own write-ahead log."""

from __future__ import annotations

import itertools
import os
import shutil
import threading
import time
import weakref
from collections.abc import Callable
from functools import cache, lru_cache, partial
from typing import Any

import apsw

from worldhost.clock import Clock
from worldhost.store.spare_logs import erase_header
from worldhost.store.workdir import Workdir

# A log past this size is due for a checkpoint.
LOG_BYTES = 4 * 1024 * 1024
_COPY_BYTES = 1024 * 1024
_SHARED_PAGES = 512
_NO_LOCKS = "unix-none"
_JULIAN_MS_AT_1970 = 210_866_760_000_000
# Logs are opened with these flags too. With SQLITE_OPEN_WAL, SQLite would look on disk for a
# database of the same name, and there is none.
_READ = apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_MAIN_DB
_WRITE = apsw.SQLITE_OPEN_READWRITE | apsw.SQLITE_OPEN_CREATE | apsw.SQLITE_OPEN_MAIN_DB


class _ThreadClock(threading.local):
    clock: Clock | None = None


# What SQL on this thread means by "now". Whoever runs a statement sets it first.
sql_time = _ThreadClock()


class _ThreadScratch(threading.local):
    open: Callable[[list[int]], apsw.VFSFile] | None = None


# The sandbox sets this to count what a statement writes to temporary files.
scratch = _ThreadScratch()


class _SharedFile(apsw.VFSFile):
    """One descriptor for every connection; it closes when the last reference goes."""

    def xClose(self) -> None:
        pass


def _copy_file(file: apsw.VFSFile, path: str, to: str) -> None:
    """Copy `file`, which was opened as `path` and may have been deleted since."""
    try:
        shutil.copyfile(path, to)
    except FileNotFoundError:
        size = file.xFileSize()
        with open(to, "wb") as copy:
            for offset in range(0, size, _COPY_BYTES):
                copy.write(apsw.VFSFile.xRead(file, min(_COPY_BYTES, size - offset), offset))


class Base:
    """A database file in WAL mode. It is deleted when no store uses it any more."""

    def __init__(self, folder: Workdir, path: str, *, writable: bool = False) -> None:
        self.folder = folder
        self.path = path
        self.size = os.path.getsize(path)
        self.file = _SharedFile(_NO_LOCKS, path, [_WRITE if writable else _READ, 0])
        if not writable:
            # Each instance starts with an empty page cache, and most read the same few pages.
            read = lru_cache(_SHARED_PAGES)(self.file.xRead)
            vars(self.file).update(xRead=read, xFileSize=cache(self.file.xFileSize))
        # A checkpoint through a read-only descriptor fails, so it cannot damage a shared base.
        self.writable = writable
        # Connections that wait for the next instance, and whether there may be any; see spare.py.
        self.spares: list[Any] = []
        self.allows_spares: bool | None = None

    def private_copy(self) -> Base:
        """A writable copy, into which one store can checkpoint."""
        path = self.folder.new_path(".sqlite")
        try:
            _copy_file(self.file, self.path, path)
            return Base(self.folder, path, writable=True)
        except BaseException:
            self.folder.remove(path)
            raise

    @property
    def is_deleted(self) -> bool:
        """Whether the file has lost its name, so that it can be used but not opened again."""
        return not os.path.exists(self.path)

    def share(self) -> None:
        """Make a private base read-only, so that a fork can use it too."""
        self.file = _SharedFile(_NO_LOCKS, self.path, [_READ, 0])
        self.size = os.path.getsize(self.path)
        self.writable = False

    def __del__(self) -> None:
        if hasattr(self, "file"):
            # The cache of pages and the file refer to each other, which would keep it open.
            vars(self.file).clear()
        # A program that opened `Instance.state_path` may have left a -wal and a -shm file.
        for suffix in ("", "-wal", "-shm"):
            self.folder.remove(self.path + suffix)


def _truncate_log(file: apsw.VFSFile, size: int) -> None:
    # Overwriting a file is much faster than growing it again.
    if size == 0 and 0 < file.xFileSize() <= LOG_BYTES * 5 // 4:
        erase_header(file)
    else:
        file.xTruncate(size)


class LogDiscarded(apsw.IOError):
    """SQLite read a log whose file is gone."""


class Log:
    """A write-ahead log. Its file is made by the first write and outlives every connection.

    SQLite calls the `x` methods. Those of the class serve an empty log. `_open` overrides them on
    the object with the real file's.
    """

    _file: apsw.VFSFile
    # Whether a connection has closed it. `discard` sets this back.
    was_closed = False

    def __init__(self, folder: Workdir) -> None:
        self._folder = folder
        self._path: str | None = None

    @property
    def is_unwritten(self) -> bool:
        return self._path is None

    def copy(self) -> Log:
        twin = Log(self._folder)
        if self._path is not None:
            twin._open((self._file, self._path))
        return twin

    def _open(self, copy_of: tuple[apsw.VFSFile, str] | None = None) -> None:
        spare = None if copy_of else self._folder.spare_logs.take()
        file, self._path = spare or self._create(copy_of)
        self._has_name = spare is None
        # From here on SQLite's calls go straight to the C methods.
        self.__dict__.update(
            _file=file,
            xWrite=file.xWrite,
            xRead=file.xRead,
            xFileSize=file.xFileSize,
            xTruncate=partial(_truncate_log, file),
        )

    def _create(self, copy_of: tuple[apsw.VFSFile, str] | None) -> tuple[apsw.VFSFile, str]:
        path = self._folder.new_path(".sqlite-wal")
        try:
            if copy_of is not None:
                _copy_file(*copy_of, path)
            return apsw.VFSFile(_NO_LOCKS, path, [_WRITE, 0]), path
        except BaseException:
            self._folder.remove(path)
            raise

    def discard(self) -> None:
        if self._path is not None:
            if self._has_name:
                self._folder.remove(self._path)
            self.__dict__ = {"_folder": self._folder, "_path": None}

    __del__ = discard

    def pass_on(self) -> None:
        """Discard a log that was written. Its file loses its name, and may serve a later log."""
        file, path = self._file, self._path
        assert path is not None
        self.discard()
        self._folder.spare_logs.offer(file, path)

    def xWrite(self, data: bytes, offset: int) -> None:
        self._open()
        self.xWrite(data, offset)

    def xRead(self, amount: int, offset: int) -> bytes:
        raise LogDiscarded

    def xFileSize(self) -> int:
        return 0

    def xTruncate(self, size: int) -> None:
        pass

    def xSync(self, flags: int) -> None:
        pass

    def xClose(self) -> None:
        self.was_closed = True


class Files:
    """A base and a log, which connections open as one database called `name`."""

    __slots__ = ("__weakref__", "_demand", "base", "log", "name", "size_at_start")

    def __init__(self, base: Base, log: Log) -> None:
        self.base = base
        self.log = log
        self.name = f"/worldhost/{next(_numbers)}"
        self.size_at_start = base.size
        self._demand = base.folder.spare_logs.demand()
        _by_name[self.name] = self

    def take_over(self, name: str, log: Log) -> None:
        """Answer to the name that a spare connection knows, with the empty log that it has open."""
        del _by_name[self.name]
        self.name, self.log = name, log
        _by_name[name] = self

    def size(self) -> int:
        """The bytes in the base and the log."""
        return self.base.file.xFileSize() + self.log.xFileSize()


_numbers = itertools.count()
_by_name: weakref.WeakValueDictionary[str, Files] = weakref.WeakValueDictionary()


class _InstanceVfs(apsw.VFS):
    def xFullPathname(self, name: str) -> str:
        return name

    def xAccess(self, pathname: str, flags: int) -> bool:
        return pathname.endswith("-wal")

    def xOpen(self, name: Any, flags: list[int]) -> Any:
        if name is None:  # A temporary file.
            return scratch.open(flags) if scratch.open else super().xOpen(name, flags)
        flags[1] = flags[0]  # Report that the file was opened as asked.
        if flags[0] & apsw.SQLITE_OPEN_WAL:
            return _by_name[name.removesuffix("-wal")].log
        return _by_name[name.filename()].base.file

    def xCurrentTimeInt64(self) -> int:
        clock = sql_time.clock
        return _JULIAN_MS_AT_1970 + (clock.ms() if clock else time.time_ns() // 1_000_000)


VFS_NAME = "worldhost"
_vfs = _InstanceVfs(VFS_NAME, _NO_LOCKS)


def configure(connection: apsw.Connection) -> None:
    """Settings that must precede the first read. Exclusive mode needs no `-shm` file."""
    apsw.Connection.config(connection, apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1)
    apsw.Connection.config(connection, apsw.SQLITE_DBCONFIG_ENABLE_FKEY, 1)
    apsw.Connection.config(connection, apsw.SQLITE_DBCONFIG_DEFENSIVE, 1)
    apsw.Connection.execute(
        connection,
        "PRAGMA locking_mode=EXCLUSIVE; PRAGMA synchronous=OFF; PRAGMA cache_size=-512",
        can_cache=False,
    ).fetchall()
