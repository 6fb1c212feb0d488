"""Many rollouts on one event loop, each as if it had the process to itself.

Every task on the loop belongs to the rollout that created it. Each time a task runs, that rollout
gets its own state of `random` back, and is the one that the watchdog charges and may interrupt.
"""

from __future__ import annotations

import asyncio
import contextlib
import random
import resource
import types
from collections.abc import Callable, Coroutine, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from worldhost_evals.plan import RolloutId
from worldhost_evals.result import Result
from worldhost_evals.rollout import Runner, describe_error
from worldhost_evals.watchdog import Monitor, OutOfTime, Watchdog

_SECONDS_TO_CANCEL = 1.0
# A connection, a recording, and the files of a few stores.
_FILES_FOR_A_ROLLOUT = 16
_SPARE_FILES = 256
_SPARE_THREADS = 8


@dataclass
class _Owner:
    """What all the tasks of one rollout share."""

    watchdog: Watchdog
    random_state: Any = field(default_factory=random.getstate)


_owner: ContextVar[_Owner | None] = ContextVar("rollout", default=None)


class SharedLoop:
    """A `Flight`. Calls of tools run on the loop, one at a time."""

    def __init__(self, runner: Runner, monitor: Monitor, data_dir: Path) -> None:
        self._runner = runner
        self._monitor = monitor
        self._data_dir = data_dir
        _allow_open_files(runner.plan.in_flight * _FILES_FOR_A_ROLLOUT + _SPARE_FILES)
        self._loop = asyncio.new_event_loop()
        self._loop.set_task_factory(self._make_task)
        # The default has a few threads, for which `asyncio.to_thread` would queue.
        threads = runner.plan.in_flight + _SPARE_THREADS
        self._loop.set_default_executor(ThreadPoolExecutor(threads))
        self._running: dict[asyncio.Task[Result], tuple[RolloutId, Watchdog]] = {}
        self._finished: list[asyncio.Task[Result]] = []
        self._has_news = asyncio.Event()

    def start(self, rollouts: Iterable[RolloutId]) -> None:
        for rollout in rollouts:
            copy_context().run(self._start, rollout)

    def _start(self, rollout: RolloutId) -> None:
        watchdog = self._runner.watchdog_of(rollout)
        _owner.set(_Owner(watchdog))
        task = self._loop.create_task(self._run(rollout, watchdog))
        watchdog.cancel = lambda: self._cancel_soon(task)
        task.add_done_callback(self._finish)
        self._running[task] = rollout, watchdog

    async def _run(self, rollout: RolloutId, watchdog: Watchdog) -> Result:
        with self._monitor.watching(watchdog):
            return await self._runner.run(rollout, self._data_dir, watchdog)

    def _cancel_soon(self, task: asyncio.Task[Result]) -> None:
        with contextlib.suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(task.cancel)

    def _finish(self, task: asyncio.Task[Result]) -> None:
        self._finished.append(task)
        self._has_news.set()

    def wait(self, or_readable: int | None = None) -> list[Result]:
        self._has_news.clear()
        if or_readable is not None:
            self._loop.add_reader(or_readable, self._has_news.set)
        try:
            if not self._finished:
                self._loop.run_until_complete(self._has_news.wait())
        finally:
            if or_readable is not None:
                self._loop.remove_reader(or_readable)
        finished, self._finished = self._finished, []
        return [self._result_of(task) for task in finished]

    def _result_of(self, task: asyncio.Task[Result]) -> Result:
        rollout, watchdog = self._running.pop(task)
        try:
            if task.cancelled():
                watchdog.check()
            return task.result()
        except (OutOfTime, asyncio.CancelledError) as error:
            return Result(*rollout, "error", reason=describe_error(error))

    def _make_task(self, loop: Any, coroutine: Any, **options: Any) -> asyncio.Task[Any]:
        context = options.get("context")
        owner = _owner.get() if context is None else context.get(_owner, _owner.get())
        if owner is None:
            return asyncio.Task(coroutine, loop=loop, **options)
        task = asyncio.Task(self._as_part_of(owner, coroutine), loop=loop, **options)
        # A task that is cancelled before it starts never awaits the coroutine.
        task.add_done_callback(lambda _: coroutine.close())
        return task

    async def _as_part_of(self, owner: _Owner, coroutine: Coroutine[Any, Any, Any]) -> Any:
        # asyncio lets both of these end the whole loop, and they concern one rollout.
        try:
            return await self._step_through(owner, coroutine)
        except OutOfTime:
            owner.watchdog.cancel()
            raise asyncio.CancelledError from None
        except SystemExit as error:
            raise RuntimeError(f"a task of the agent raised {error!r}") from error

    @types.coroutine
    def _step_through(
        self, owner: _Owner, coroutine: Coroutine[Any, Any, Any]
    ) -> Generator[Any, Any, Any]:
        """What `await coroutine` does, with `owner` in place each time that it runs."""
        # A model draws nothing from `random`, and the swap is not free.
        swaps_random = self._runner.model is None
        resume: Callable[[Any], Any] = coroutine.send
        value: Any = None
        while True:
            # Not None if this is an eager task, which starts inside the one that made it.
            outer = self._monitor.running
            if swaps_random and outer is None:
                random.setstate(owner.random_state)
            try:
                self._monitor.running = owner.watchdog
                awaited = resume(value)
            except StopIteration as finished:
                return finished.value
            finally:
                self._monitor.running = outer
                if swaps_random:
                    owner.random_state = random.getstate()
            try:
                resume, value = coroutine.send, (yield awaited)
            except BaseException as error:
                resume, value = coroutine.throw, error

    def close(self) -> None:
        """Cancel what still runs, which closes its episodes."""
        self._monitor.running = None
        try:
            self._loop.run_until_complete(self._wind_down(asyncio.all_tasks(self._loop)))
        finally:
            for task in self._running:
                if task.done() and not task.cancelled():
                    # Or asyncio would log the Ctrl-C that ended it.
                    task.exception()
            self._loop.close()

    async def _wind_down(self, tasks: set[asyncio.Task[Any]]) -> None:
        for task in tasks:
            task.cancel()
        if tasks:
            await asyncio.wait(tasks, timeout=_SECONDS_TO_CANCEL)
        for model in filter(None, self._runner.models):
            await model.aclose()
        await self._loop.shutdown_asyncgens()


def _allow_open_files(wanted: int) -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if hard != resource.RLIM_INFINITY:
        wanted = min(wanted, hard)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
