"""The world: its tools, its fixture and its scenarios."""

from __future__ import annotations

from functools import partial

from worldhost import World, sql_files
from worldhost_retail import changes, data, lookups
from worldhost_retail.calculator import calculate
from worldhost_retail.importing import fill
from worldhost_retail.scenarios import build_scenarios
from worldhost_retail.weaknesses import KNOWN, Weaknesses


def make_world(declared: Weaknesses = KNOWN) -> World:
    """With `Weaknesses()`, nothing is declared, and `worldhost check` reports each weak task."""
    world = World(
        name="retail",
        version="1.0.0",
        schema=sql_files(__package__, "schema"),
        description="An online shop's customer service: the retail domain of τ²-bench.",
        default_clock_mode="fixed",
    )
    for reader in (*lookups.TOOLS, calculate):
        world.tool(reader, read_only=True)
    for writer in changes.TOOLS:
        world.tool(writer)
    world.fixture_on_demand(
        "base",
        description="The products, users and orders of τ²-bench's db.json.",
        now="2024-05-15T00:00:00.000Z",
        cache_key=data.database_hash,
    )(fill)
    world.add_scenarios(partial(build_scenarios, declared))
    return world
