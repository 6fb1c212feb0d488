"""Writing a recording: JSON Lines, appended by one writer. `recording.py` describes the format."""

from __future__ import annotations

import contextlib
import fcntl
import logging
import os
from typing import BinaryIO

from worldhost.episodes.lazy_lines import LazyLine, as_file
from worldhost.errors import RecordingError, UnknownEpisode

_STOPPED = ".stopped"


def _cannot(action: str, path: str, error: OSError) -> RecordingError:
    return RecordingError(
        f"cannot {action} the recording {path}: {error.strerror}. Free some space, choose "
        "another --data-dir, or serve with --no-record"
    )


def make_private_folder(path: str) -> None:
    """Make `path` and any missing parents, each readable by this user alone."""
    if not os.path.isdir(path):
        make_private_folder(os.path.dirname(path))
        try:
            os.mkdir(path, 0o700)
        except FileExistsError:
            if not os.path.isdir(path):
                raise


def mark_stopped(path: str) -> None:
    """Mark a recording whose episode the host's failure stopped. An empty file fits a full disk."""
    with contextlib.suppress(OSError):
        os.close(os.open(path + _STOPPED, os.O_WRONLY | os.O_CREAT, 0o600))


def is_marked_stopped(path: os.PathLike[str] | None) -> bool:
    return path is not None and os.path.exists(os.fspath(path) + _STOPPED)


def unmark_stopped(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(path + _STOPPED)


class FileJournal:
    """The one writer of a recording's file, which it keeps locked.

    `append` returns once the system has the line, so the line survives if the process is killed.
    """

    def __init__(self, path: str, descriptor: int, wait: bool) -> None:
        self.path = path
        self._descriptor = descriptor
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except OSError:
            os.close(descriptor)
            raise
        _held.add(self)

    @classmethod
    def create(cls, path: str) -> FileJournal:
        flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_EXCL
        try:
            try:
                descriptor = os.open(path, flags, 0o600)
            except FileNotFoundError:
                make_private_folder(os.path.dirname(path))
                descriptor = os.open(path, flags, 0o600)
            return cls(path, descriptor, wait=True)
        except OSError as error:
            raise _cannot("create", path, error) from error

    @classmethod
    def claim(cls, path: str) -> FileJournal | None:
        """Become the writer of a stored recording. Returns None if it has a writer already."""
        try:
            return cls(path, os.open(path, os.O_WRONLY | os.O_APPEND), wait=False)
        except BlockingIOError:
            return None
        except FileNotFoundError:
            raise UnknownEpisode(f"no recording at {path}; see `worldhost episodes list`") from None
        except OSError as error:
            raise _cannot("open", path, error) from error

    def append(self, line: bytes) -> None:
        rest = line
        try:
            while rest:
                rest = rest[os.write(self._descriptor, rest) :]
        except OSError as error:
            # Take back the part that fitted, so that a shorter line can still follow.
            with contextlib.suppress(OSError):
                self.cut(self.size() - (len(line) - len(rest)))
            raise _cannot("write", self.path, error) from error

    def amend_header(self, old: bytes, new: bytes) -> None:
        """Overwrite the first `old` in the first line with `new`, which is as long."""
        try:
            # The writer's own descriptor can only append.
            with open(self.path, "r+b") as file:
                file.seek(file.readline().index(old))
                file.write(new)
        except OSError as error:
            raise _cannot("write", self.path, error) from error

    def size(self) -> int:
        return os.fstat(self._descriptor).st_size

    def cut(self, size: int) -> None:
        """Shorten the file to `size`, to drop the half-written line that a crash can leave."""
        if os.fstat(self._descriptor).st_size > size:
            os.ftruncate(self._descriptor, size)

    def read(self) -> BinaryIO:
        return open(self.path, "rb")

    def close(self) -> None:
        if self._descriptor >= 0 and os.fstat(self._descriptor).st_nlink == 0:
            logging.getLogger("worldhost").error(
                "the recording %s was deleted while its episode ran, so it is lost", self.path
            )
        self.release()

    def release(self, *, unlock: bool = True) -> None:
        descriptor, self._descriptor = self._descriptor, -1
        if descriptor >= 0:
            _held.discard(self)
            if unlock:
                # Closing is not enough: a subprocess that is just starting may have a copy of
                # the descriptor, which would keep the lock.
                with contextlib.suppress(OSError):
                    fcntl.flock(descriptor, fcntl.LOCK_UN)
            os.close(descriptor)

    def discard(self) -> None:
        """Delete the file, for an episode that failed to start."""
        with contextlib.suppress(OSError):
            os.unlink(self.path)
        self.release()


_held: set[FileJournal] = set()


def _leave_to_parent() -> None:
    """A child of `os.fork()` must not write to its parent's recordings, or keep them locked."""
    for journal in list(_held):
        journal.release(unlock=False)


os.register_at_fork(after_in_child=_leave_to_parent)


class MemoryJournal:
    """The turns of an ephemeral episode, kept so that it can be forked from an earlier one."""

    path = None

    def __init__(self) -> None:
        self._lines: list[bytes | LazyLine] = []
        self.append = self._lines.append

    def amend_header(self, old: bytes, new: bytes) -> None:
        if self._lines and isinstance(self._lines[0], bytes):
            self._lines[0] = self._lines[0].replace(old, new, 1)

    def read(self) -> BinaryIO:
        return as_file(self._lines.copy())

    def close(self) -> None:
        """The lines stay, since a fork may still be reading them."""

    discard = close


Journal = FileJournal | MemoryJournal
