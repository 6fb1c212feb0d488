"""Runs one program, and then ends every process that it left behind.

This file is run as a script: `keeper.py SOCKET FOLDER PROGRAM ARGUMENTS...`. It is a process of
its own so that it still does its job when the evaluation is killed. The socket's other end closing,
for whatever reason, is the order to stop. Its last act is to send the exit status, or why the
program could not start. One starts for each rollout, so it imports little.
"""

import os
import select
import signal
import sys
import time

_SECONDS_TO_EXIT = 0.5
_PR_SET_CHILD_SUBREAPER = 36
_STOPPING_SIGNALS = (signal.SIGTERM, signal.SIGHUP, signal.SIGINT)


def main(socket: int, folder: str, words: list[str]) -> None:
    os.set_inheritable(socket, False)
    _adopt_orphans()
    signals = _pipe_of_signals()
    try:
        # Python ignores these signals, and the program would inherit that.
        restored = (signal.SIGPIPE, signal.SIGXFSZ)
        child = os.posix_spawn(words[0], words, os.environ, setpgroup=0, setsigdef=restored)
    except OSError as error:
        report = str(error.strerror)
    else:
        status = _wait(child, signals, socket, None)
        if status is None:
            _send(-child, signal.SIGTERM)
            status = _wait(child, signals, None, time.monotonic() + _SECONDS_TO_EXIT)
        _send(-child, signal.SIGKILL)
        _kill_descendants()
        report = str(-signal.SIGKILL if status is None else status)
    try:
        os.write(socket, report.encode())
    except OSError:
        # The evaluation has died, so nobody else will remove the folder.
        import shutil

        shutil.rmtree(folder, ignore_errors=True)


def _adopt_orphans() -> None:
    """On Linux, become the parent of any descendant whose own parent ends."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _pipe_of_signals() -> int:
    """A pipe from which the number of each signal can be read."""
    readable, writable = os.pipe()
    os.set_blocking(writable, False)
    signal.set_wakeup_fd(writable, warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, *_STOPPING_SIGNALS):
        signal.signal(number, lambda *_: None)
    return readable


def _wait(child: int, signals: int, socket: int | None, until: float | None) -> int | None:
    """The child's exit status, or None if the time is up or there is an order to stop."""
    # Not `select.select`, which refuses descriptors past 1,023.
    events = select.poll()
    for descriptor in (signals, socket):
        if descriptor is not None:
            events.register(descriptor, select.POLLIN)
    while True:
        ended, status = os.waitpid(-1, os.WNOHANG)
        if ended == child:
            return os.waitstatus_to_exitcode(status)
        if ended:
            continue
        milliseconds = None if until is None else max(0, until - time.monotonic()) * 1000
        ready = [descriptor for descriptor, _ in events.poll(milliseconds)]
        if ready != [signals] or not set(os.read(signals, 512)).isdisjoint(_STOPPING_SIGNALS):
            return None


def _kill_descendants() -> None:
    """Those that left the process group. Killing a child makes its own children ours."""
    while killed := [child for child in _children() if _send(child, signal.SIGKILL)]:
        for child in killed:
            os.waitpid(child, 0)


def _send(process: int, number: int) -> bool:
    """Signal a process, or the group of a negative id. False if it is gone, or another user's."""
    try:
        os.kill(process, number)
    except (ProcessLookupError, PermissionError):
        return False
    return True


def _children() -> list[int]:
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        processes = [int(name) for name in os.listdir("/proc") if name.isdigit()]
    except (ChildProcessError, FileNotFoundError, AttributeError):
        # There are none, or this is not Linux.
        return []
    return [each for each in processes if _parent_of(each) == os.getpid()]


def _parent_of(process: int) -> int | None:
    try:
        with open(f"/proc/{process}/stat", "rb") as file:
            # After the program's name, in brackets, come its state and its parent.
            return int(file.read().rpartition(b")")[2].split()[1])
    except (OSError, IndexError):
        return None


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2], sys.argv[3:])
