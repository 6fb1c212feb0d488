"""`Progress`: how far a call got before the machine stopped it. A replay stops there too."""

from __future__ import annotations


class Progress:
    """The points of one supervised call at which time, disk or memory may have run out."""

    commits = 0
    # Whether the call got through its middleware to a tool.
    reached_tool = False
    # Whether it ran out of disk or memory.
    is_cut_short = False
    # How many sandboxed statements it has begun.
    queries = 0
    # The message of each that met a limit, by its number as text. A replay sets them beforehand.
    stopped_queries: dict[str, str] | None = None

    # Only a replay sets these: where the recorded call stopped, whether it gave an error, and
    # whether it saved any rows.
    is_replayed = False
    recorded_commits: int | None = None
    recorded_error = False
    recorded_changes = False

    _is_writing_commit = False

    @property
    def is_at_recorded_stop(self) -> bool:
        return self.recorded_commits is not None and self.commits >= self.recorded_commits

    def admit_commit(self) -> None:
        self.commits += 1
        self._is_writing_commit = True

    def finish_commit(self) -> None:
        self._is_writing_commit = False

    def cut_short(self) -> None:
        """Note that disk or memory ran out. A commit that was being written does not count."""
        self.commits -= self._is_writing_commit
        self._is_writing_commit, self.is_cut_short = False, True
