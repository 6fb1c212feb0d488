"""Playing a grader's script from the start that a reference solution had."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any, Protocol

from worldhost.ids import IssuedIds
from worldhost.instance.calllog import CallRecord
from worldhost.instance.engine import Engine
from worldhost.instance.supervised import SupervisedCall
from worldhost.scenario.evidence import Attributing, Evidence, Player
from worldhost.store.records import LogRecord, net_change

_KEPT = 32


class _Playable(Protocol):
    """What an experiment needs of an `Instance`."""

    _engine: Engine

    def change_log(self) -> list[LogRecord]: ...
    def call_log(self) -> list[CallRecord]: ...


class Experiments:
    """What `Evidence.experiment` calls. `start` makes an instance like that of `solved`."""

    def __init__(
        self,
        start: Callable[[], AbstractContextManager[_Playable]],
        solved: Evidence,
        attribute: Callable[[Any], Attributing | None],
    ) -> None:
        self._start = start
        self._solved = solved
        self._attribute = attribute
        self._results: dict[Hashable, Evidence] = {}

    def __call__(
        self, key: Hashable, script: Callable[[Player], object], *, other_ids: bool = False
    ) -> Evidence:
        result = self._results.get((key, other_ids))
        if result is None:
            result = self._play(script, other_ids)
            if len(self._results) >= _KEPT:
                self._results = {}
            self._results[key, other_ids] = result
        return result

    def _play(self, script: Callable[[Player], object], other_ids: bool) -> Evidence:
        with self._start() as instance:
            engine = instance._engine
            for store in engine.stores if other_ids else ():
                store.ids._restart("experiment")

            def play(tool: str, arguments: dict[str, Any], reading: int) -> list[LogRecord]:
                call = SupervisedCall()
                call.reading, call.skips_wait = reading, True
                try:
                    engine.call(tool, arguments, supervised=call)
                except (OSError, MemoryError):
                    raise
                except Exception:
                    # The agent chose this order and these times. If a crash made the episode
                    # ungradeable, it could choose them to erase a failing rollout.
                    pass
                return call.record.records if call.record else []

            script(play)
            if engine.activity.host_error:
                raise engine.activity.host_error
            log, calls = instance.change_log(), instance.call_log()
            began = self._solved.period[0]
            return replace(
                self._solved,
                diff=net_change(log),
                log=log,
                calls=calls,
                attribution=self._attribute(instance),
                period=(began, max([began, *(call.reading for call in calls)])),
                issued=IssuedIds([store.ids for store in engine.stores]),
            )
