"""The benchmark's world and workloads: a small help desk.

`framework` is `worldhost` or `seahaven`, so both run the same code.
"""

import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

NOW = "2026-06-01T09:00:00.000Z"
FIXTURES = {"small": 2_000, "big": 200_000}  # tickets: about 1 MB and 110 MB
SCHEMA = """
CREATE TABLE people (id TEXT PRIMARY KEY, email TEXT NOT NULL UNIQUE, name TEXT NOT NULL) STRICT;
CREATE TABLE tickets (
    id TEXT PRIMARY KEY,
    person_id TEXT NOT NULL REFERENCES people (id),
    subject TEXT NOT NULL,
    body TEXT NOT NULL,
    status TEXT NOT NULL CHECK (status IN ('open', 'pending', 'solved')),
    created_at TEXT NOT NULL,
    updated_at TEXT NOT NULL
) STRICT;
CREATE INDEX tickets_by_status ON tickets (status, id);
CREATE TABLE replies (
    id TEXT PRIMARY KEY,
    ticket_id TEXT NOT NULL REFERENCES tickets (id),
    body TEXT NOT NULL,
    created_at TEXT NOT NULL
) STRICT;
CREATE INDEX replies_by_ticket ON replies (ticket_id, id);
"""


def build(framework: Any, fixtures_dir: Path) -> Any:
    world = framework.World(
        name="desk",
        version="1.0.0",
        schema=SCHEMA,
        state_format=f"{framework.__name__}.state/1",
        fixtures_dir=fixtures_dir,
    )

    def pass_through(ctx: Any, call: Any, next_: Any) -> Any:
        return next_(ctx, call)

    def get_ticket(ctx: Any, ticket_id: str) -> dict[str, object]:
        """Fetch one ticket."""
        row: dict[str, object] | None = ctx.db.one("SELECT * FROM tickets WHERE id = ?", ticket_id)
        if row is None:
            raise framework.ToolError("NOT_FOUND", f"no ticket {ticket_id}")
        return row

    def reply(ctx: Any, ticket_id: str, body: str) -> dict[str, object]:
        """Reply to a ticket and mark it pending."""
        now = ctx.clock.iso()
        row: dict[str, object]
        row = {"id": ctx.ids.uuid(), "ticket_id": ticket_id, "body": body, "created_at": now}
        ctx.db.execute("INSERT INTO replies VALUES (?, ?, ?, ?)", *row.values())
        ctx.db.execute(
            "UPDATE tickets SET status = 'pending', updated_at = ? WHERE id = ?", now, ticket_id
        )
        return row

    world.middleware(pass_through)
    for tool in (get_ticket, reply):
        # Seahaven wants its own class here, which a type checker cannot be told.
        tool.__annotations__ = tool.__annotations__ | {"ctx": framework.Ctx}
        world.tool(tool)
    return world


def freeze(world: Any, name: str) -> None:
    rng = random.Random(1)
    people = [(f"p{n}", f"p{n}@example.com", f"Person {n}") for n in range(100)]
    tickets = (
        (f"t{n}", f"p{n % 100}", f"Subject {n}", rng.randbytes(200).hex(), NOW, NOW)
        for n in range(FIXTURES[name])
    )
    with world.instance(now=NOW, clock_mode="fixed") as inst:
        with inst.bulk() as ctx:
            ctx.db.executemany("INSERT INTO people VALUES (?, ?, ?)", people)
            ctx.db.executemany("INSERT INTO tickets VALUES (?, ?, ?, ?, 'open', ?, ?)", tickets)
        inst.freeze(name, f"{FIXTURES[name]} open tickets.")


def episode(seed: int) -> Iterator[tuple[str, dict[str, str]]]:
    """An episode is a reset on a tick clock, these 15 reads and 5 writes, then the state."""
    for step in range(20):
        ticket = {"ticket_id": f"t{(seed * 31 + step * 97) % FIXTURES['small']}"}
        yield ("reply", {**ticket, "body": "On it."}) if step % 4 == 3 else ("get_ticket", ticket)


def comparable(results: list[Any], state: dict[str, Any]) -> list[Any]:
    """An episode's results and changed rows, less the ids that each framework makes its own way."""

    def without_id(row: dict[str, Any] | None) -> Any:
        return row and {k: v for k, v in row.items() if k != "id" or "ticket_id" not in row}

    log = state["state"]["db"]["log"]
    rows = [[r["i"], r["table"], r["op"], r["before"], without_id(r["after"])] for r in log]
    return [list(map(without_id, results)), rows]
