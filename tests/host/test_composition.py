import itertools
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import worldhost
from notes_world import NOW, notes, texts
from worldhost import OptionError, ToolError, World, WorldBug


@pytest.fixture
def seen():
    return []


@pytest.fixture
def make(seen):
    """A world whose middleware notes the name that its own startup hook stored."""

    def world_named(name, **options):
        world = notes(name, **options)
        world.instance_startup(lambda ctx: ctx.state.update(name=name))
        world.middleware(
            lambda ctx, call, next_: seen.append(ctx.state["name"]) or next_(ctx, call)
        )
        return world

    return world_named


@pytest.fixture
def chain(seen):
    def of(inst, tool, **arguments):
        seen.clear()
        inst.call(tool, **arguments)
        return list(seen)

    return of


@pytest.fixture
def diamond(make, tmp_path):
    top, left, right, base = (
        make("top", fixtures_dir=tmp_path),
        *map(make, ["left", "right", "base"]),
    )
    for side in (left, right):
        side.add_world(base, tool_prefix="base_")
        top.add_world(side, tool_prefix=f"{side.name}_")
    return top, left, right, base


def test_each_name_of_a_shared_tool_runs_its_own_route(diamond, chain):
    top, *_, base = diamond
    with top.instance() as inst:
        assert chain(inst, "left_base_add") == ["top", "left", "base"]
        assert chain(inst, "right_base_add") == ["top", "right", "base"]
        assert chain(inst, base.tools["add"].fn) == ["top", "left", "base"]
        assert len(texts(inst, "left__base")) == 3
        shared = inst.composition()[-1]
        assert (shared.path, shared.aliases) == ("left/base", ("right/base",))
        assert {record.world for record in inst.change_log()} == {"left/base"}


def test_a_route_that_a_list_removes_leaves_the_other_as_it_was(make, chain):
    top, middle, base = map(make, ["top", "middle", "base"])
    middle.add_world(base, tool_prefix="deep_")
    top.add_world(middle, tool_allow_list=["deep_add"])
    top.add_world(base, tool_allow_list=[])
    with top.instance() as inst:
        assert [tool["name"] for tool in inst.tools()] == ["add", "sql", "deep_add"]
        assert chain(inst, "deep_add") == ["top", "middle", "base"]
        assert inst.change_log()[0].world == "base"


def test_an_error_handler_in_the_middle_shapes_only_its_own_route(diamond):
    top, left, *_ = diamond
    left.use("error_handler", codes={"invalid_arguments": "LEFT"})
    with top.instance() as inst:
        for tool, code in (("left_base_add", "LEFT"), ("right_base_add", "invalid_arguments")):
            with pytest.raises(ToolError) as raised:
                inst.call(tool, text=1)
            assert raised.value.code == code


def test_a_live_instance_sees_new_tools_and_middleware_but_not_a_new_store(diamond, chain, seen):
    top, *_, base = diamond
    with top.instance() as inst:
        base.middleware(lambda ctx, call, next_: seen.append("late") or next_(ctx, call))
        base.tool(lambda ctx: None, name="new")
        assert chain(inst, "left_base_new") == ["top", "left", "base", "late"]
        base.add_world(notes("extra"), tool_allow_list=[])
        with pytest.raises(WorldBug, match="gained a store"):
            inst.call("add")


def test_a_handle_runs_the_owners_chain_commits_apart_and_dies_with_its_call(diamond, seen):
    top, *_, base = diamond
    base.tool(lambda ctx: "hidden", name="secret", hidden=True)
    kept = []

    @top.tool
    def through(ctx):
        kept.append(ctx.worlds.left)
        ctx.db.execute("INSERT INTO notes VALUES ('a', 'lost', NULL)")
        ctx.worlds.left.call(base.tools["add"].fn, text="kept")
        raise ToolError("NO", ctx.worlds.left.worlds.base.call("secret"))

    top.tool(lambda ctx: kept[0].call("add"), name="stale")
    with top.instance() as inst:
        with pytest.raises(ToolError, match="hidden"):
            inst.call("through")
        assert seen == ["top", "base", "base"]
        assert (texts(inst), texts(inst, "left__base")) == ([], ["kept"])
        assert [(r.i, r.world) for r in inst.change_log()] == [(0, "left/base")]
        with pytest.raises(WorldBug, match="outside the call"):
            inst.call("stale")


def test_scopes_bound_keywords_and_an_ambiguous_function():
    top, account = notes("top"), notes("account")

    @account.instance_startup
    def name_it(ctx, *, region):
        ctx.db.execute("INSERT INTO notes VALUES ('r', ?, NULL)", region)

    top.add_world(account, tool_prefix="us_")
    top.add_world(account, name="eu", store="eu", tool_prefix="eu_", startup={"region": "eu"})
    setup = "INSERT INTO eu.notes VALUES ('s', 'setup', NULL)"
    with top.instance(startup={"region": "us"}, setup_sql=setup) as inst:
        assert (texts(inst, "account"), texts(inst, "eu")) == (["us"], ["setup", "eu"])
        assert inst.call("us_add")["id"] != inst.call("eu_add")["id"]
        with pytest.raises(WorldBug, match="us_add at account, eu_add at eu"):
            inst.call(account.tools["add"].fn)
    with pytest.raises(OptionError, match="needs the startup keyword 'region'"):
        top.instance()


def test_adding_a_node_changes_no_other_nodes_ids(diamond):
    top, *_, base = diamond

    def ids():
        with top.instance(seed=1) as inst:
            return [inst.call(name)["id"] for name in ("add", "left_add", "right_base_add")]

    before = ids()
    top.add_world(notes("extra"), tool_allow_list=[])
    top.add_world(base, tool_allow_list=[])
    assert ids() == before


def test_fixtures_forks_and_advance_cover_every_store(diamond):
    top, *_, base = diamond
    base.on_advance(lambda ctx, since, until: ctx.db.execute("UPDATE notes SET text = 'aged'"))
    with top.instance(now=NOW) as inst:
        inst.call("left_base_add", text="deep")
        inst.freeze("all", "Every store.")
    with top.instance("all") as inst, inst.fork() as fork:
        fork.advance(timedelta(hours=1))
        assert (texts(inst, "left__base"), texts(fork, "left__base")) == (["deep"], ["aged"])
    top.add_world(notes("extra"), tool_allow_list=[])
    with pytest.raises(OptionError, match="node 'extra' was added"):
        top.instance("all")


def bound_twice(top, other):
    other.instance_startup(lambda ctx, *, region: None)
    for name in "ab":
        top.add_world(other, name=name, tool_allow_list=[], startup={"region": name})


def scoped_copies(top, other, count):
    for n in range(count):
        top.add_world(other, name=f"n{n}", store=str(n), tool_allow_list=[])


@pytest.mark.parametrize(
    ("compose", "says"),
    [
        (lambda top, other: (top.add_world(other), other.add_world(top)), "cycle"),
        (lambda top, other: top.add_world(other), "named 'add'"),
        (lambda top, other: top.add_world(other, tool_prefix="a."), "invalid"),
        (lambda top, other: top.add_world(other, tool_prefix="a" * 127), "invalid"),
        (lambda top, other: top.add_world(other, tool_block_list=["ad"]), "Did you mean 'add'"),
        (lambda top, other: top.add_world(other, name="main"), "not a node name"),
        (lambda top, other: top.add_world(other, startup={"x": 1}), "no startup hook"),
        (bound_twice, "make them agree"),
        (lambda top, other: scoped_copies(top, other, 126), "at most 125"),
    ],
)
def test_a_mistake_names_its_add_world_line(compose, says):
    top = notes("top")
    with pytest.raises(WorldBug, match=rf"test_composition.py:\d+: .*{says}"):
        compose(top, notes("other"))
        top.instance()


def test_as_many_stores_as_sqlite_can_attach():
    top = notes("top")
    scoped_copies(top, notes("other"), 125)
    with top.instance() as inst:
        assert texts(inst, "n124") == []


@pytest.mark.parametrize("hidden_at", ["every level", "the root"])
def test_forty_stacked_diamonds_seal(hidden_at):
    """There are 2**40 paths, so this ends only if the cost does not follow them."""
    below = notes("w0")
    for level in range(1, 41):
        top, sides = notes(f"w{level}"), [notes("left"), notes("right")]
        for side in sides:
            side.add_world(below, tool_prefix="b")
            shown = None if hidden_at == "the root" and level < 40 else ["badd"]
            top.add_world(side, tool_prefix=side.name[0], tool_allow_list=shown)
        below = top
    with below.instance() as inst:
        assert [tool["name"] for tool in inst.tools()] == ["add", "sql", "lbadd", "rbadd"]
        assert len(inst.composition()) == 121


edges = st.tuples(st.integers(0, 4), st.integers(0, 4), st.sampled_from([None, "x"]), st.booleans())


@settings(max_examples=100)
@given(st.lists(edges.filter(lambda edge: edge[0] < edge[1]), max_size=8))
def test_startup_order_and_chains_follow_a_simple_model(graph):
    started, ran, numbers = [], [], itertools.count()
    worlds = [World(f"w{n}", "1", "") for n in range(5)]
    for n, world in enumerate(worlds):
        world.tool(lambda ctx: None, name="t")
        world.instance_startup(
            lambda ctx, *, n=n: (started.append(n), ctx.state.update(at=next(numbers)))
        )
        world.middleware(lambda ctx, call, next_: ran.append(ctx.state["at"]) or next_(ctx, call))
    for e, (host, child, scope, blocked) in enumerate(graph):
        blocks = ["t"] if blocked else None
        worlds[host].add_world(
            worlds[child], name=f"e{e}", store=scope, tool_prefix=f"e{e}_", tool_block_list=blocks
        )

    def children(node):
        return [
            (e, (c, scope or node[1])) for e, (h, c, scope, _) in enumerate(graph) if h == node[0]
        ]

    def paths(prefix, route, blocked):
        yield prefix + "t", route, blocked
        for e, child in children(route[-1]):
            yield from paths(f"{prefix}e{e}_", [*route, child], graph[e][3])

    every = list(paths("", [(0, None)], False))
    order = []

    def start(node):
        hosts = {route[-2] for _, route, _ in every if route[1:] and route[-1] == node}
        # A host counts once the walk has come to its edge into this node.
        if node not in order and all((host, node) in crossed for host in hosts):
            order.append(node)
            for _, child in children(node):
                crossed.add((node, child))
                start(child)

    crossed = set()
    start((0, None))
    offered = {name: route for name, route, blocked in every if not blocked}
    with worlds[0].instance() as inst:
        assert started == [world for world, _ in order]
        assert [tool["name"] for tool in inst.tools()] == list(offered)
        for name, route in offered.items():
            ran.clear()
            inst.call(name)
            assert ran == [order.index(node) for node in route]


def test_the_company_example_writes_to_three_stores(cli):
    with worldhost.load_world("company").instance("trading") as inst:
        inst.call("handle_complaint", order_number=1001, reason="Dented")
        assert [record.world for record in inst.diff()] == ["main", "payments", "shop"]
    assert "shop/payments" in cli("explain", "company").out
    assert cli("explain", "company", "--mermaid").out.count("-->") == 5
    assert cli("check", "company", "--strict").code == 0
