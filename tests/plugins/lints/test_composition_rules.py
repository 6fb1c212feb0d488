import pytest

PARTS = '''
    import worldhost

    TABLE = "CREATE TABLE t (id TEXT PRIMARY KEY) STRICT"
    pay = worldhost.World("pay", "1", TABLE)
    shop = worldhost.World("shop", "1", TABLE)

    @pay.tool
    def create_customer(ctx) -> None:
        """Add a customer; create_customer returns nothing."""

    @pay.tool
    def create_charge(ctx) -> None:
        """Call `create_customer` first."""

    class ShopWorlds(worldhost.Worlds):
        bank: worldhost.WorldHandle

    @shop.tool
    def order(ctx: worldhost.Ctx[ShopWorlds]) -> None:
        """Place an order."""
        ctx.worlds.bank.call("create_charge")

    shop.add_world(pay, name="bank", tool_allow_list=["create_customer"])
    '''

EXAMPLES = {
    "a description names an unprefixed tool": """
        world.add_world(pay, tool_prefix="pay_")  # !WH206
        """,
    "no prefix": "world.add_world(pay)",
    "a prefix on tools that name no other": """
        world.add_world(pay, tool_prefix="pay_", tool_block_list=["create_charge"])
        """,
    "one tool under two names": """
        world.add_world(pay)
        world.add_world(shop, tool_prefix="shop_")  # !WH207
        """,
    "one world added twice": """
        world.add_world(pay)
        world.add_world(  # !WH207
            pay, name="again", tool_prefix="x_", tool_allow_list=["create_customer"])
        """,
    "two stores": """
        world.add_world(pay)
        world.add_world(shop, tool_prefix="shop_", store="eu")
        """,
    "ctx.worlds names no child": """
        world.add_world(shop)

        @world.tool(description="Buy.")
        def buy(c) -> None:
            c.worlds.shopp.call("order")  # !WH209
            c.worlds["bank"].db  # !WH209
            c.worlds.shop.worlds.pay  # !WH209

        def helper(context: worldhost.Ctx):
            return context.worlds.nothing  # !WH209
        """,
    "ctx.worlds names children": """
        world.add_world(shop)

        @world.tool(description="Buy.")
        def buy(ctx, name: str) -> None:
            ctx.worlds.shop.worlds.bank, ctx.worlds["shop"], ctx.worlds[name]
            ctx.state["game"].worlds.mars
        """,
    "a class names too much": """
        world.add_world(shop)

        class Mine(worldhost.Worlds):
            shop: worldhost.WorldHandle
            bank: worldhost.WorldHandle  # !WH502
            _private: int

        @world.tool(description="Buy.")
        def buy(ctx: worldhost.Ctx[Mine]) -> None: ...
        """,
    "a class names too little": """
        from worldhost import Worlds as Base
        world.add_world(shop)
        world.add_world(pay, tool_allow_list=[])

        class Mine(Base):  # !WH503
            shop: worldhost.WorldHandle
        """,
    "classes name every child between them": """
        world.add_world(shop)
        world.add_world(pay, tool_allow_list=[])

        class Some(worldhost.Worlds):
            shop: worldhost.WorldHandle

        class All(Some):
            pay: worldhost.WorldHandle
        """,
    "two tools with one name": """
        world.add_world(pay)
        world.add_world(shop)  # !WH504
        """,
    "other rules run on a world that does not seal": """
        import time
        world.add_world(pay, tool_allow_list=["refund"])  # !WH504
        STARTED = time.time()  # !WH201
        """,
}


def compose(project, text):
    project.write({"parts.py": PARTS, "joined.py": text})
    joined = project.package / "joined.py"
    header = "import worldhost\nfrom .parts import pay, shop\nfrom .world import world\n"
    project.write({"joined.py": header + joined.read_text()})
    project.extend_world("from . import joined")


@pytest.mark.parametrize("name", EXAMPLES)
def test_composition(project, name):
    compose(project, EXAMPLES[name])
    project.assert_finds_marked_lines()


def test_a_tool_under_two_names_says_whether_its_middleware_differs(project):
    compose(project, EXAMPLES["one tool under two names"])
    assert "the same middleware" in project.only_finding()["message"]
    audited = "    shop.middleware(lambda ctx, call, next_: next_(ctx, call))"
    project.write({"parts.py": PARTS.rstrip() + "\n" + audited})
    assert "different middleware" in project.only_finding()["message"]
