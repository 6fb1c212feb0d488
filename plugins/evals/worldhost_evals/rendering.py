"""A report's transcripts, which a large run renders in as many processes as ran it."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from pathlib import Path

from worldhost import RecordingError
from worldhost.recordings import Recordings
from worldhost_evals.forks import follow_parent, process_context
from worldhost_evals.markup import tag
from worldhost_evals.result import Result
from worldhost_evals.transcript import render_rollout

_CHUNK = 50
# A process that has fewer transcripts to render saves less time than it takes to start.
_LEAST_FOR_A_PROCESS = 150


def _render(data_dir: Path, result: Result) -> str:
    try:
        recording = Recordings(data_dir).open(result.episode or "")
        return "".join(render_rollout(recording, result.grade_lines))
    except RecordingError as error:
        return tag("p.quiet", str(error))


def render_all(data_dir: Path, results: Sequence[Result], jobs: int) -> Generator[str, None, None]:
    """The HTML of each result's transcript, in order. Close this to leave the rest undone."""
    done, processes = 0, min(jobs, len(results) // _LEAST_FOR_A_PROCESS)
    if processes > 1:
        from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

        pool = ProcessPoolExecutor(processes, process_context(has_model=False), follow_parent)
        try:
            for html in pool.map(_render, [data_dir] * len(results), results, chunksize=_CHUNK):
                yield html
                done += 1
        except (BrokenExecutor, OSError):
            pass  # A process died or could not start, so this one does the rest.
        finally:
            pool.shutdown(cancel_futures=True)
    for result in results[done:]:
        yield _render(data_dir, result)
