"""The folder that holds one process's instances, and the sweep of dead processes' folders."""

from __future__ import annotations

import atexit
import contextlib
import errno
import fcntl
import itertools
import logging
import os
import shutil
import tempfile
import threading

from worldhost.store.spare_logs import SpareLogs

_PREFIX = "worldhost-run-"


class Workdir:
    """A private temporary folder, locked for as long as its process lives."""

    def __init__(self) -> None:
        _sweep(tempfile.gettempdir())
        self.path, self._lock = _claim_folder(tempfile.gettempdir())
        # False in a child of os.fork(), which must leave the parent's files alone.
        self.ours = True
        self.spare_logs = SpareLogs()
        self._numbers = itertools.count()
        self._remaking = threading.Lock()
        atexit.register(self._remove_all)

    def new_path(self, suffix: str) -> str:
        """A name for a new file. If the folder has been deleted, another takes its place."""
        if not os.access(self.path, os.F_OK) and self.ours:
            self._remake()
        return f"{self.path}/{next(self._numbers)}{suffix}"

    def _remake(self) -> None:
        # The files that are open stay usable, although they have lost their names.
        with self._remaking:
            lost, lock = self.path, self._lock
            if os.path.isdir(lost):
                return
            try:
                os.makedirs(os.path.dirname(lost), exist_ok=True)
                self.path, self._lock = _claim_folder(os.path.dirname(lost))
            except (PermissionError, FileExistsError, FileNotFoundError) as error:
                raise OSError(errno.EIO, f"its folder cannot be remade: {error.strerror}") from None
            os.close(lock)
            logging.getLogger("worldhost").warning("%s was deleted; now using %s", lost, self.path)

    def remove(self, path: str) -> None:
        if self.ours:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(path)

    def disown(self) -> None:
        self.ours = False
        os.close(self._lock)

    def _remove_all(self) -> None:
        if self.ours:
            shutil.rmtree(self.path, ignore_errors=True)


def _try_lock(path: str) -> int | None:
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return None
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        os.close(descriptor)
        return None
    return descriptor


def _claim_folder(parent: str) -> tuple[str, int]:
    # Another process's sweep can take a new folder in the moment before it is locked.
    for _ in range(100):
        path = tempfile.mkdtemp(prefix=f"{_PREFIX}{os.getpid()}-", dir=parent)
        lock = _try_lock(path)
        if lock is not None:
            if os.path.isdir(path):
                return path, lock
            os.close(lock)
    raise OSError(f"cannot lock a folder in {parent}; set TMPDIR to a local disk")


def _sweep(parent: str) -> None:
    """Delete this user's working folders that no live process has locked."""
    for name in os.listdir(parent):
        if name.startswith(_PREFIX):
            path = os.path.join(parent, name)
            with contextlib.suppress(OSError):
                if os.lstat(path).st_uid == os.getuid() and (lock := _try_lock(path)) is not None:
                    shutil.rmtree(path, ignore_errors=True)
                    os.close(lock)


_current: Workdir | None = None
_creating = threading.Lock()


def workdir() -> Workdir:
    """This process's working folder, made on first use."""
    global _current
    if _current is None:
        with _creating:
            if _current is None:
                _current = Workdir()
    return _current


def _forget_parent() -> None:
    global _current, _creating
    if _current is not None:
        _current.disown()
    _current, _creating = None, threading.Lock()


os.register_at_fork(after_in_child=_forget_parent)
