"""The blocks in which code that is not a call writes."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from worldhost.errors import WorldBug
from worldhost.instance.context import Ctx
from worldhost.instance.gate import here
from worldhost.instance.transactions import commit_all
from worldhost.store.capture import ChangeSet

if TYPE_CHECKING:
    from worldhost.instance.engine import Engine


@contextmanager
def block(
    engine: Engine,
    reading: int | None = None,
    *,
    logging: bool = True,
    commit: bool = True,
    changes: ChangeSet | None = None,
) -> Iterator[Ctx[Any]]:
    """Let code that is not a call write: `bulk()`, timers and hooks.

    Each store gets one transaction. The block has no call number, and the clock does not tick:
    it is held at `reading`, or else where it stands. Without `commit`, it is rolled back.
    Its rows are logged in `changes`, if that is given.
    """
    activity = engine.activity
    activity.check_process()
    with engine.lock:
        engine.check_usable()
        if engine.current_call is not None:
            raise WorldBug("bulk() and advance() cannot run inside a call; use ctx.db")
        outermost = activity.changes is None
        depths = [len(store.levels) for store in engine.stores]
        past_gate, here.past_gate = here.past_gate, True
        try:
            if outermost:
                if not logging:
                    activity.stop_logging()
                activity.clock._hold(reading)
                engine._start_block_changes(changes)
            for store in engine.stores:
                store.begin()
            yield engine.contexts[0]
            if commit:
                commit_all(engine.stores, depths, outermost)
        finally:
            here.past_gate = past_gate
            try:
                _end_block(engine, depths, outermost)
            except BaseException:
                # Try again, so that a Ctrl-C during the first try leaves no transaction open.
                _end_block(engine, depths, outermost)
                raise


def _end_block(engine: Engine, depths: list[int], outermost: bool) -> None:
    for store, depth in zip(engine.stores, depths, strict=True):
        store.rollback_to(depth)
    if outermost:
        engine._finish()
