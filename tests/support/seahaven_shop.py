"""A composite world written for Seahaven. It runs under the real one too, in the interop tests."""

import os
from typing import Any

import seahaven
from seahaven.http import HttpRequest, HttpResponse
from seahaven.world import Handler

FIXTURES = os.environ.get("SHOP_FIXTURES")
payments = seahaven.World(
    "payments",
    "1",
    "CREATE TABLE charges (id INTEGER PRIMARY KEY, amount INTEGER NOT NULL) STRICT;",
    state_format="seahaven.state/1",
    fixtures_dir=FIXTURES and f"{FIXTURES}/payments",
)
world = seahaven.World(
    "shop",
    "1",
    """CREATE TABLE orders (
        id INTEGER PRIMARY KEY NOT NULL, note TEXT NOT NULL, at TEXT DEFAULT CURRENT_TIMESTAMP
    ) STRICT;""",
    state_format="seahaven.state+calls/1",
    fixtures_dir=FIXTURES,
)
world.add_world(payments, tool_prefix="pay_")
world.tool(seahaven.helpers.run_sql(tables=["orders"]))
world.tool(seahaven.helpers.describe_schema(tables=["orders"]))


class ShopWorlds(seahaven.Worlds):
    payments: seahaven.WorldHandle


class Refused(seahaven.ToolError):
    def __init__(self, message: str) -> None:
        super().__init__("REFUSED", message)


@payments.tool
def charge(ctx: seahaven.Ctx, amount: int) -> int:
    """Take a payment."""
    return ctx.db.execute("INSERT INTO charges (amount) VALUES (?)", amount).last_rowid


@world.instance_startup()
def remember(ctx: seahaven.Ctx, *, clerk: str = "nobody") -> None:
    ctx.state["started"] = [clerk, ctx.call, type(ctx.instance.seed).__name__]


@world.middleware()
def own_words(ctx: seahaven.Ctx, call: seahaven.Call, next_: Handler) -> Any:
    ctx.state["through_middleware"] = call.name
    try:
        ctx.state["typed"] = call.tool.validate(call.arguments)
        return next_(ctx, call)
    except seahaven.ArgumentError as error:
        raise Refused(error.violations[0]["path"]) from error


@world.tool(transaction=None)
def order(ctx: seahaven.Ctx[ShopWorlds], note: str, amount: int = 5) -> dict[str, Any]:
    """Place an order and pay for it."""
    ctx.db.execute("INSERT INTO orders (note) VALUES (?)", note)
    if amount < 0:
        raise Refused("negative")
    return {
        "charge": ctx.worlds.payments.call(charge, amount=amount),
        "arguments": dict(ctx.call.arguments),
        "typed": ctx.state["typed"],
        "started": ctx.state["started"],
    }


@world.tool
def times(ctx: seahaven.Ctx) -> list[Any]:
    """The time, as SQL tells it."""
    sql = """SELECT CURRENT_TIMESTAMP AS a, datetime('now', '-1 day') AS b, datetime() AS c,
        date('now') AS d, datetime('2020-01-02T03:04:05Z') AS e, datetime(NULL) AS f"""
    return [list(db.one(sql).values()) for db in (ctx.db, ctx.worlds["payments"].db)]


@world.tool
def query(ctx: seahaven.Ctx, sql: str) -> list[Any]:
    """SQL in a dialect of the shop's own."""
    authorizer = seahaven.sandbox.Authorizer(["orders"])
    result = seahaven.sandbox.run_statement(ctx.db, sql, authorizer=authorizer, max_rows=1)
    return [list(result.columns), [list(row) for row in result.rows], result.truncated]


def handle(ctx: seahaven.Ctx, request: HttpRequest) -> HttpResponse:
    ctx.db.execute("INSERT INTO orders (note) VALUES (?)", request.path)
    if request.header("X-Fail"):
        raise Refused("asked to")
    seen = [request.method, request.path, ctx.call, ctx.state.get("through_middleware")]
    return HttpResponse.json(seen, status=400)
