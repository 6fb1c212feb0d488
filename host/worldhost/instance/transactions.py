"""Transactions that span several stores of an instance."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from worldhost.errors import DbError, WorldBug
from worldhost.store.store import Store


def left_open(tool: str) -> WorldBug:
    """The error for a tool that returned inside a transaction of its own."""
    return WorldBug(f"tool '{tool}' left ctx.db.transaction() open; use it in `with`")


def wrote_rows(tool: str, where: str = "") -> WorldBug:
    """The error for a `read_only` tool that wrote."""
    return WorldBug(f"tool '{tool}' is read_only but wrote rows{where}; remove one of the two")


@contextmanager
def others_unwritten(stores: Sequence[Store], own: Store, tool: str) -> Iterator[None]:
    """Around a `read_only` tool: if it writes to a store other than its `own`, undo that and raise.

    A write through a handle on an added world would otherwise commit at once.
    """
    others = [(store, len(store.levels), store.touch_count) for store in stores if store is not own]
    try:
        for store, _, _ in others:
            store.begin()
        yield
        for store, depth, touched in others:
            if store.touch_count != touched:
                raise wrote_rows(tool, f" in the added world '{store.path}'")
            if len(store.levels) != depth + 1:
                raise left_open(tool)
        for store, _, _ in others:
            store.commit()
    except BaseException:
        for store, depth, _ in others:
            store.rollback_to(depth)
        raise


def commit_all(stores: Sequence[Store], depths: Sequence[int], outermost: bool) -> None:
    """Commit the level that each store opened above its `depths`.

    SQLite cannot commit several stores as one, so all are checked before the first commits.
    """
    for store, depth in zip(stores, depths, strict=True):
        if len(store.levels) != depth + 1:
            raise WorldBug("ctx.db.transaction() was left open; use it in a `with` block")
        if outermost and store.breaks_foreign_key():
            raise DbError(f"FOREIGN KEY constraint failed in store '{store.path}'")
        store.check_transaction()
    for store in stores:
        store.commit()
