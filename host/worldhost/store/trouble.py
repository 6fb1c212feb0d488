"""The machine's trouble: recognising a lack of disk, memory or open files, and probing for one."""

from __future__ import annotations

import contextlib
import errno
import logging
import os
import threading
import traceback

import apsw

from worldhost.errors import HostError
from worldhost.limits import MIB
from worldhost.store.workdir import workdir

# The disk space that the host owes each episode. One that has taken more when the disk fills has
# reached a limit of its own. Otherwise an agent could fill the disk to avoid a bad score.
ROOM_BYTES = 4 * MIB
_SPARE_MEMORY_MIB = 16
_SPARE_DISK_BYTES = 256 * 1024
_SPARE_FILES = 4

NO_FILES = (errno.EMFILE, errno.ENFILE)
_NO_DISK = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO, errno.EROFS)


def lacking(error: BaseException | None) -> str | None:
    """What `error` says has run out: `disk`, `memory` or `open files`. None for other errors."""
    number = error.errno if isinstance(error, OSError) else None
    if isinstance(error, MemoryError | apsw.NoMemError) or number == errno.ENOMEM:
        return "memory"
    if isinstance(error, apsw.CantOpenError) or number in NO_FILES:
        return "open files"
    if isinstance(error, apsw.FullError | apsw.IOError) or number in _NO_DISK:
        return "disk"
    return None


def has_memory(after: BaseException | None = None) -> bool:
    """Whether there is memory for an ordinary call, once the frames that `after` ended are free."""
    if after is not None:
        traceback.clear_frames(after.__traceback__)
    try:
        return bool([bytes(MIB) for _ in range(_SPARE_MEMORY_MIB)])
    except MemoryError:
        return False


def is_more_than_its_share(size: int, folder: str) -> bool:
    """Whether `size` bytes are more than an episode is owed, or are half of `folder`'s disk."""
    with contextlib.suppress(OSError):
        disk = os.statvfs(folder)
        if 0 < disk.f_blocks * disk.f_frsize < 2 * size:
            return True
    return size > ROOM_BYTES


def is_full(folder: str) -> bool:
    """Whether `folder`'s disk has next to no space left. A missing folder is made when needed."""
    try:
        disk = os.statvfs(folder)
    except OSError:
        return False
    free_blocks = disk.f_bfree if os.geteuid() == 0 else disk.f_bavail
    return disk.f_blocks > 0 and free_blocks * disk.f_frsize < _SPARE_DISK_BYTES


def probe_files() -> str | None:
    """Open and write files as an instance would. Returns what is wrong, or None."""
    try:
        with contextlib.ExitStack() as cleanup:
            folder = workdir()
            path = folder.new_path(".probe")
            cleanup.callback(folder.remove, path)
            files = [cleanup.enter_context(open(path, "wb")) for _ in range(_SPARE_FILES)]
            # Writing at the far end also finds a limit on the size of a file.
            files[0].seek(ROOM_BYTES - _SPARE_DISK_BYTES)
            files[0].write(bytes(_SPARE_DISK_BYTES))
    except OSError as error:
        return f"cannot write under TMPDIR: {error.strerror}"
    return None


class _Reports(threading.local):
    """The latest failure that this thread has met."""

    latest: HostError | None = None


reports = _Reports()
_has_failed = threading.Event()


def report(error: BaseException) -> HostError:
    """Log `error` as the host's own failure, and return the error to raise for it."""
    cause = f"{type(error).__name__}: {error}" if str(error) else type(error).__name__
    failure = HostError(cause, getattr(error, "extendedresult", None), lacking(error) or "disk")
    logging.getLogger("worldhost").error("%s", failure)
    reports.latest = failure
    _has_failed.set()
    return failure


def raise_if_the_machines(error: Exception) -> None:
    """Raise `HostError` if the machine caused `error`, a failure to make or copy an instance."""
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, HostError):
            raise cause
        if lacking(cause):
            raise report(cause) from error
        cause = cause.__cause__


def present_trouble() -> str | None:
    """Why this process could not run an episode now, or None.

    It only looks at the free space, unless something has failed since it last found all well.
    """
    if _has_failed.is_set():
        problem = probe_files() or (None if has_memory() else "out of memory")
        if problem is not None:
            return problem
        _has_failed.clear()
    return "the disk under TMPDIR is full" if is_full(os.path.dirname(workdir().path)) else None
