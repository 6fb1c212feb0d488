"""A difference from the solution is forgiven only on evidence."""

import pytest

from grading_world import NOW, comment, edit, grade, on
from worldhost import Scenario, ToolError, World, WorldBug, expect
from worldhost.expect import inserted, same_as_solution, step

SCHEMA = """
CREATE TABLE bookings (id INTEGER PRIMARY KEY, guest TEXT, room_number INTEGER) STRICT;
CREATE TABLE seats (seat TEXT PRIMARY KEY, who TEXT) STRICT;
CREATE TABLE berths (berth INTEGER PRIMARY KEY, who TEXT) STRICT;
CREATE TABLE messages (
    channel TEXT, ts TEXT, body TEXT, thread_ts TEXT, PRIMARY KEY (channel, ts),
    FOREIGN KEY (channel, thread_ts) REFERENCES messages (channel, ts)
) STRICT;
CREATE TABLE people (person_id INTEGER PRIMARY KEY, name TEXT) STRICT;
CREATE TABLE notes (id INTEGER PRIMARY KEY, about INTEGER REFERENCES people, body TEXT) STRICT;
CREATE TABLE prices (item TEXT PRIMARY KEY, cents INTEGER) STRICT;
CREATE TABLE orders (who TEXT PRIMARY KEY, total INTEGER, state TEXT) STRICT;
CREATE TABLE tickets (code TEXT PRIMARY KEY, title TEXT, rank INTEGER) STRICT;
CREATE TABLE charges (id TEXT PRIMARY KEY, memo TEXT, url TEXT, expires TEXT) STRICT;
INSERT INTO prices VALUES ('tea', 100);
"""


def make_world(**options):
    world = World("shop", "1", SCHEMA, default_clock_mode="tick", **options)

    @world.tool
    def look(ctx) -> None:
        """Read nothing."""

    @world.tool
    def book(ctx, guest: str, room: int) -> None:
        """Book a room."""
        ctx.db.execute("INSERT INTO bookings VALUES (NULL, ?, ?)", guest, room)

    @world.tool
    def fly(ctx, who: str, cabin: str) -> None:
        """Take the next seat of a cabin."""
        seat = 1 if cabin == "first" else 42
        while ctx.db.one("SELECT 1 FROM seats WHERE seat = ?", f"A{seat}"):
            seat += 1
        ctx.db.execute("INSERT INTO seats VALUES (?, ?)", f"A{seat}", who)

    @world.tool
    def sail(ctx, who: str, deck: str) -> None:
        """Take the berth of a deck."""
        ctx.db.execute("INSERT INTO berths VALUES (?, ?)", 1 if deck == "upper" else 2, who)

    @world.tool
    def post(ctx, body: str, thread: str | None = None) -> str:
        """Post a message."""
        ts = f"{ctx.clock.ms() // 1000}.000100"
        ctx.db.execute("INSERT INTO messages VALUES ('general', ?, ?, ?)", ts, body, thread)
        return ts

    @world.tool
    def hire(ctx, name: str) -> int:
        """Add a person."""
        return ctx.db.execute("INSERT INTO people (name) VALUES (?)", name).last_rowid

    @world.tool
    def note(ctx, body: str, about: int | None = None) -> None:
        """Write a note."""
        ctx.db.execute("INSERT INTO notes VALUES (NULL, ?, ?)", about, body)

    @world.tool
    def price(ctx, cents: int) -> None:
        """Set the price."""
        ctx.db.execute("UPDATE prices SET cents = ?", cents)

    @world.tool
    def order(ctx, who: str) -> None:
        """Order at the present price. Only the first order is in stock."""
        state = "waiting" if ctx.db.one("SELECT 1 FROM orders") else "confirmed"
        ctx.db.execute("INSERT INTO orders SELECT ?, cents, ? FROM prices", who, state)

    @world.tool
    def ticket(ctx, title: str) -> None:
        """Open a ticket."""
        count = ctx.db.one("SELECT count(*) AS n FROM tickets")["n"]
        ctx.db.execute("INSERT INTO tickets VALUES (?, ?, ?)", f"T-{count + 1}", title, count)

    @world.tool
    def charge(ctx, memo: str, live: bool = True, seconds: int = 90) -> None:
        """Make a charge."""
        made = f"{'ch' if live else 'test'}_{ctx.ids.random.getrandbits(48):012x}"
        if not memo:
            raise ToolError("invalid", "no memo")
        expires = f"epoch:{ctx.clock.ms() // 1000 + seconds}"
        ctx.db.execute("INSERT INTO charges VALUES (?, ?, ?, ?)", made, memo, f"/c/{made}", expires)

    return world


SHOP = make_world()
LOOK = ("look", {})


def call(tool, **arguments):
    return tool, arguments


def judged(solution, calls, *expectations, world=SHOP):
    steps = [step(*each) for each in solution] if isinstance(solution, list) else solution
    wanted = expectations or [same_as_solution()]
    scenario = Scenario("task", "Do it.", expectations=wanted, solution=steps)
    with world.instance(scenario=scenario, now=NOW) as inst:
        for each in calls:
            try:
                inst.invoke(*each)
            except ToolError as error:
                assert error.code == "invalid"
        graded = inst.grade()
    assert graded.ungradeable is None
    return graded


def test_a_columns_name_is_no_evidence():
    right, wrong = ([call("book", guest="Ann", room=room)] for room in (101, 999))
    for wanted in (inserted("bookings", {"guest": "Ann"}), same_as_solution()):
        assert judged(right, [LOOK, *right], wanted)
        graded = judged(right, wrong, wanted)
        assert graded.score == 0 and "room_number 999 (wanted 101)" in str(graded)


def test_a_key_that_the_tool_picks_is_not_an_id():
    ann, bo = (call("fly", who=who, cabin="economy") for who in ("Ann", "Bo"))
    ann_first, bo_first = (call("fly", who=who, cabin="first") for who in ("Ann", "Bo"))
    assert "seat 'A1' (wanted 'A42')" in judged([ann], [LOOK, ann_first]).failures[0].found
    assert not judged([ann], [ann_first], inserted("seats", {"who": "Ann"}))
    assert judged([ann, bo], [bo, ann])
    assert not judged([ann, bo_first], [bo, ann_first])
    upper, lower = ({"deck": deck} for deck in ("upper", "lower"))
    solution = [call("sail", who="Ann", **upper), call("sail", who="Bo", **lower)]
    assert judged(solution, solution[::-1])
    assert not judged(solution, [call("sail", who="Bo", **upper), call("sail", who="Ann", **lower)])


def loose_world():
    """Its keys are named like ids, and its references have no foreign key."""
    schema = """
    CREATE TABLE cabins (cabin_id INTEGER PRIMARY KEY, who TEXT) STRICT;
    CREATE TABLE lockers (id INTEGER PRIMARY KEY, who TEXT) STRICT;
    CREATE TABLE people (id INTEGER PRIMARY KEY, name TEXT) STRICT;
    CREATE TABLE pets (name TEXT PRIMARY KEY, owner INTEGER, age INTEGER) STRICT;
    INSERT INTO lockers VALUES (5, 'Ann'), (9, 'Bo');
    """
    world = World("loose", "1", schema)

    @world.tool
    def sail(ctx, who: str, deck: str) -> None:
        """Take the cabin of a deck."""
        ctx.db.execute("INSERT INTO cabins VALUES (?, ?)", 1 if deck == "upper" else 2, who)

    @world.tool
    def swap(ctx, size: str) -> None:
        """Move Ann to a locker of this size."""
        ctx.db.execute("DELETE FROM lockers WHERE who = 'Ann'")
        ctx.db.execute("INSERT INTO lockers VALUES (?, 'Ann')", 2 if size == "big" else 3)

    @world.tool
    def hire(ctx, name: str, note: str = "") -> None:
        """Add a person."""
        ctx.db.execute("INSERT INTO people (name) VALUES (?)", name)

    @world.tool
    def adopt(ctx, name: str, owner: int | None = None, age: int = 50) -> None:
        """Add a pet."""
        ctx.db.execute("INSERT INTO pets VALUES (?, ?, ?)", name, owner, age)

    return world


LOOSE = loose_world()


@pytest.mark.parametrize(
    "wanted", [[same_as_solution()], [inserted("cabins", {"who": who}) for who in ("Ann", "Bo")]]
)
def test_a_picked_key_that_counts_up_is_not_an_id_whatever_its_name(wanted):
    solution = [call("sail", who="Ann", deck="upper"), call("sail", who="Bo", deck="lower")]
    swapped = [call("sail", who="Bo", deck="upper"), call("sail", who="Ann", deck="lower")]
    assert judged(solution, solution[::-1], *wanted, world=LOOSE)
    assert not judged(solution, swapped, *wanted, world=LOOSE)


def test_a_deletion_does_not_make_a_picked_key_an_id():
    big, small = ([call("swap", size=size)] for size in ("big", "small"))
    assert judged(big, big, world=LOOSE)
    assert not judged(big, small, world=LOOSE)


@pytest.mark.parametrize(
    "wanted",
    [
        [same_as_solution()],
        [*(inserted("people", {"name": name}) for name in ("Ann", "Bo")), inserted("pets")],
    ],
)
def test_a_reference_without_a_foreign_key_does_not_pass_stale(wanted):
    ann, bo = (call("hire", name=name, note="new") for name in ("Ann", "Bo"))
    owned, young = call("adopt", name="Rex", owner=1), call("adopt", name="Rex", age=1)
    assert judged([ann, bo, owned], [ann, bo, owned], *wanted, world=LOOSE)
    assert not judged([ann, bo, owned], [bo, ann, owned], *wanted, world=LOOSE)
    assert judged([ann, bo, young], [bo, ann, young], *wanted, world=LOOSE)


def ts(second):
    return f"{1780304400 + second}.000100"


@pytest.mark.parametrize(
    "wanted",
    [[same_as_solution()], [inserted("messages", {"body": body}) for body in "abc"]],
)
def test_a_key_from_the_clock_may_differ_and_replies_must_follow_it(wanted):
    a, b = call("post", body="a"), call("post", body="b")
    solution = [a, b, call("post", body="c", thread=ts(1))]
    assert judged(solution, [LOOK, a, b, call("post", body="c", thread=ts(2))], *wanted)
    assert judged(solution, [b, LOOK, a, call("post", body="c", thread=ts(3))], *wanted)
    assert not judged(solution, [b, a, call("post", body="c", thread=ts(1))], *wanted)
    assert not judged(solution, [LOOK, a, b, call("post", body="c")], *wanted)


@pytest.mark.parametrize(
    "wanted",
    [[same_as_solution()], [inserted("people", count=2), inserted("notes")]],
)
@pytest.mark.parametrize(
    "mention",
    [
        lambda n: call("note", body="x", about=n),
        lambda n: call("note", body=f"Ask person {n} first."),
    ],
)
def test_sqlites_numbers_may_differ_and_mentions_must_follow_them(wanted, mention):
    ann, bo = call("hire", name="Ann"), call("hire", name="Bo")
    assert judged([ann, bo, mention(1)], [bo, ann, mention(2)], *wanted)
    assert not judged([ann, bo, mention(1)], [bo, ann, mention(1)], *wanted)
    assert not judged([ann, bo, mention(1)], [ann, bo, mention(2)], *wanted)


def test_a_counter_may_follow_the_agents_order():
    a, b, other = call("ticket", title="a"), call("ticket", title="b"), call("price", cents=5)
    solution = [a, other, b, call("note", body="See T-1.")]
    assert judged(solution, [b, a, call("note", body="See T-2."), other])
    assert not judged(solution, [b, a, call("note", body="See T-1."), other])
    each = [inserted("tickets", {"title": title}) for title in "ab"]
    assert judged([a, b], [b], *each).score == 0.5


def test_an_order_that_changes_the_result_is_not_forgiven():
    ann, bo, dearer = call("order", who="Ann"), call("order", who="Bo"), call("price", cents=150)
    assert "total 100 (wanted 150)" in str(judged([dearer, ann], [ann, dearer]))
    assert not judged([ann, dearer], [dearer, ann])
    assert not judged([ann, bo], [bo, ann])
    free = [same_as_solution(ignore=["orders.state"])]
    assert judged([ann, bo], [bo, ann], *free)
    assert not judged([ann, dearer, bo], [bo, dearer, ann], *free)


def test_whatever_ctx_ids_produced_may_differ_but_not_its_prefix():
    right, refused = call("charge", memo="x"), call("charge", memo="")
    for wanted in (same_as_solution(), inserted("charges", {"memo": "x"})):
        assert judged([right], [refused, right], wanted)
        assert not judged([right], [refused, call("charge", memo="x", live=False)], wanted)
        assert not judged([right], [refused, call("charge", memo="x", seconds=80)], wanted)


def test_a_uuid_that_the_agent_made_up_is_not_an_id():
    solution, made_up = (
        [call("note", body=f"{digit * 8}-1111-4111-8111-111111111111")] for digit in "12"
    )
    assert not judged(solution, made_up)


def test_a_declared_column_may_differ_for_any_reason():
    a, spare = call("ticket", title="a"), call("ticket", title="spare")
    wanted = [same_as_solution(), expect.allow("tickets", {"title": "spare"})]
    assert not judged([a], [spare, a], *wanted)
    declared = make_world(numbered_columns=["tickets.code", "Tickets.Rank"])
    assert declared.numbered_columns == ("tickets.code", "Tickets.Rank")
    company = World("company", "1", "")
    company.add_world(declared, name="shop")
    there = expect.allow("tickets", {"title": "spare"}, world="shop")
    assert judged([a], [spare, a], same_as_solution(), there, world=company)
    for code, passes in (("T-2", True), ("T-1", False)):
        calls = [spare, a, call("note", body=f"See {code}")]
        graded = judged([a, call("note", body="See T-1")], calls, *wanted, world=declared)
        assert graded.passed == passes


@pytest.mark.parametrize(
    ("names", "message"),
    [(["tickets.rnak"], "Did you mean 'tickets.rank'"), ("a.b", "takes a list"), ([1], "names 1")],
)
def test_a_wrong_declaration_is_refused(names, message):
    with pytest.raises(WorldBug, match=message):
        make_world(numbered_columns=names).instance()


def test_exact_forgives_nothing():
    exact = same_as_solution(exact=True)
    people = [call("hire", name="Ann"), call("hire", name="Bo")]
    assert judged(people, [LOOK, *people], exact)
    assert not judged(people, people[::-1], exact)
    for work in (on("close", "ENG-1"), edit("ENG-1", title="x"), comment("ENG-1", "x")):
        assert grade([exact], [work], solution=[step(*work)])
        assert not grade([exact], [on("look", "ENG-1"), work], solution=[step(*work)])


def test_a_play_is_made_only_for_a_mismatch_and_then_only_once():
    world, started = make_world(), []
    world.instance_startup(lambda ctx: started.append(1))
    solution = [step("post", {"body": "a"})]
    scenario = Scenario("x", "Do it.", expectations=[same_as_solution()], solution=solution)

    def plays_for(*calls):
        with world.instance(scenario=scenario, now=NOW) as inst:
            for each in calls:
                inst.invoke(*each)
            started.clear()
            assert inst.grade()
        return len(started)

    post = call("post", body="a")
    assert [plays_for(post), plays_for(post)] == [1, 0]
    assert [plays_for(LOOK, post), plays_for(LOOK, post)] == [1, 0]


def test_a_grade_prints_no_python():
    wanted = [
        expect.updated("issues", {"points": None}, to={"meta": expect.has({"a": None})}),
        expect.inserted("comments", {"issue_id": expect.key_of("issues", {"key": "ENG-1"})}),
        expect.allow("events"),
        expect.called("edit", {"changes": {"title": expect.one_of(None, True)}}),
        expect.sql("SELECT key, points FROM issues", []),
        expect.answer({"a": None}),
        same_as_solution(),
    ]
    calls = [edit("ENG-2", points=1, meta=None), comment("ENG-2", "x"), on("remove", "ENG-3")]
    report = str(grade(wanted, calls, {"b": None}, solution=[step(*comment("ENG-1", "x"))]))
    assert "FAIL  wanted 1 row updated in issues where points is empty" in report
    assert not [text for text in ("{", "None", "True", "one_of", "to allow") if text in report]
