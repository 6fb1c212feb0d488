"""The world: its tools, its fixture and its scenarios."""

from __future__ import annotations

from functools import partial

from worldhost import World, sql_files
from worldhost_airline import changes, data, lookups
from worldhost_airline.calculator import calculate
from worldhost_airline.importing import fill
from worldhost_airline.scenarios import build_scenarios
from worldhost_airline.weaknesses import KNOWN, Weaknesses


def make_world(declared: Weaknesses = KNOWN) -> World:
    """With `Weaknesses()`, nothing is declared, and `worldhost check` reports each weak task."""
    world = World(
        name="airline",
        version="1.0.0",
        schema=sql_files(__package__, "schema"),
        description="An airline's customer service: the airline domain of τ-bench.",
        default_clock_mode="fixed",
        untracked_tables=["key_orders"],
    )
    for reader in (*lookups.TOOLS, calculate):
        world.tool(reader, read_only=True)
    for writer in changes.TOOLS:
        world.tool(writer)
    world.fixture_on_demand(
        "base",
        description="The flights, users and reservations of τ-bench's airline domain.",
        now="2024-05-15T15:00:00.000Z",
        cache_key=data.database_hash,
    )(fill)
    world.add_scenarios(partial(build_scenarios, declared))
    return world
