"""A shop whose scenarios are conversations."""

from worldhost import Scenario, ToolError, User, UserReply, World, expect

SCHEMA = """
CREATE TABLE orders (id INTEGER PRIMARY KEY, status TEXT NOT NULL, changed_by TEXT) STRICT;
"""
SECRET = "You are Ada. You want order 1 cancelled."
SCRIPT = [
    "Please cancel order 1.",
    UserReply("Yes.", when="confirm", agrees=True),
    "Bye ###STOP###",
]


def scenario(id, prompt="", **user):
    return Scenario(
        id,
        prompt,
        system="Ask before you cancel.",
        user=User(SECRET, **{"script": SCRIPT[bool(prompt) :], "ends_on": ["transfer"]} | user),
        expectations=[expect.updated("orders", {"id": 1}, to={"status": "cancelled"})],
        solution=[
            expect.step("say", {"message": "Do you confirm?"}),
            expect.step("cancel", {"id": 1}),
        ],
    )


def make_world(*scenarios):
    made = World("shop", "1.0.0", SCHEMA, default_clock_mode="tick")

    @made.instance_startup
    def stock(ctx):
        ctx.db.execute("INSERT INTO orders (id, status) VALUES (1, 'open'), (2, 'open')")

    @made.tool
    def cancel(ctx, id: int) -> str:
        """Cancel an order."""
        if ctx.db.one("SELECT 1 FROM orders WHERE id = ?", id) is None:
            raise ToolError("not_found", "no such order")
        ctx.db.execute("UPDATE orders SET status = 'cancelled' WHERE id = ?", id)
        return "cancelled"

    @made.tool
    def transfer(ctx) -> str:
        """Hand the customer to a person."""
        return "transferred"

    @made.tool(hidden=True)
    def sign(ctx, id: int) -> str:
        """Sign for an order."""
        ctx.db.execute("UPDATE orders SET changed_by = ? WHERE id = ?", ctx.actor, id)
        return "signed"

    made.add_scenarios(lambda: list(scenarios))
    return made


world = make_world(
    scenario("cancel"),
    scenario("greeted", greeting="Hi! How can I help?"),
    scenario("prompted", "Cancel order 1."),
    scenario("signing", tools=["sign"]),
)
