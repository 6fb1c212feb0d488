"""Running one tool's function, inside its transaction."""

from __future__ import annotations

from typing import Any

from worldhost.instance.context import Ctx
from worldhost.instance.transactions import left_open, others_unwritten, wrote_rows
from worldhost.world.call import Call
from worldhost.world.results import check_result


def run_tool(ctx: Ctx[Any], call: Call) -> Any:
    """The end of every chain: validation, transaction, tool, result check, commit."""
    tool, engine, store = call.tool, ctx._engine, ctx._store
    keywords = tool._arguments.validate(call.arguments)
    if store.activity.progress is not None:
        store.activity.enter_tool()
    outer_call, engine.current_call = engine.current_call, call
    depth, touched = len(store.levels), store.touch_count
    transaction = tool.transaction or tool.read_only
    try:
        if transaction:
            store.begin()
        if tool.read_only and engine.chains.plan.nodes[ctx._index].children:
            with others_unwritten(engine.stores, store, tool.name):
                result = tool.fn(ctx, **keywords)
        else:
            result = tool.fn(ctx, **keywords)
        if len(store.levels) != depth + transaction:
            raise left_open(tool.name)
        if tool.read_only and store.touch_count != touched:
            raise wrote_rows(tool.name)
        check_result(result, tool.name, store.activity.limits.result_bytes)
        if transaction:
            store.commit()
    except BaseException as error:
        store.rollback_to(depth)
        # Note it now, before a middleware can turn it into an error that hides the cause.
        store.activity.note_crash(error)
        raise
    finally:
        engine.current_call = outer_call
    engine._checked_result = result
    return result
