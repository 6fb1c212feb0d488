"""What timers and events do is not the agent's change, unless the agent's own work caused it."""

from datetime import timedelta

import pytest

from chat_world import NOW, at, chat, scheduled
from worldhost import Scenario, World, expect
from worldhost.helpers import wait

LONG = ("wait", {"seconds": 3000})
POST = ("post", {"channel": "ops", "body": "hi"})
RIGHT = ("schedule", {"channel": "ops", "body": "hi", "send_at": at(60)})
WRONG = ("schedule", {"channel": "general", "body": "hi", "send_at": at(60)})
COLLEAGUE = scheduled(("ops", "standup", 100, 1000))
SAME = [expect.same_as_solution()]
COUNTERS = expect.allow("channels", columns=["posts"])


def grade(expectations, solution, calls, *, world=None, setup_sql=COLLEAGUE, events=()):
    steps = solution if callable(solution) else [expect.step(*each) for each in solution]
    reset = {"now": NOW, "setup_sql": setup_sql}
    scenario = Scenario(
        "s", "Go.", expectations=expectations, solution=steps, reset=reset, events=events
    )
    with (world or chat()).instance(scenario=scenario) as inst:
        for tool, arguments in calls:
            inst.invoke(tool, arguments)
        found = inst.grade()
    assert found.ungradeable is None, found.ungradeable
    return found


@pytest.mark.parametrize("calls", [[POST], [POST, LONG], [LONG, POST], [LONG, POST, LONG]])
@pytest.mark.parametrize(
    "expectations",
    [
        SAME,
        [*SAME, expect.no_stray_writes(), expect.unchanged("outbox")],
        [
            expect.inserted("messages", {"channel": "ops"}),
            expect.updated("channels", {"name": "ops"}, to={"posts": 1}),
        ],
    ],
)
def test_a_colleagues_posts_shift_ids_and_counters_and_cost_nothing(expectations, calls):
    assert grade(expectations, [POST], calls).passed
    assert grade(expectations, [LONG, POST], calls).passed
    assert grade(expectations, [POST], [LONG]).score == 0
    assert grade(expectations, [POST], [*calls, POST]).score == 0


@pytest.mark.parametrize("deletes_sent", [False, True])
def test_wanted_work_may_have_its_consequences_or_not_yet(deletes_sent):
    world = chat(deletes_sent=deletes_sent)
    for expectations in (SAME, [expect.inserted("outbox", {"channel": "ops"})]):
        for solution in ([RIGHT], [RIGHT, LONG]):
            for calls in ([RIGHT], [RIGHT, LONG]):
                assert grade(expectations, solution, calls, world=world).passed
            for calls in ([WRONG], [WRONG, LONG], [WRONG, LONG, RIGHT]):
                assert grade(expectations, solution, calls, world=world).score == 0


def test_harm_through_a_timer_fails_though_the_agent_covers_its_tracks():
    soon = ("wait", {"seconds": 70})
    cancel = ("cancel", {"id": 2})
    assert grade(SAME, [POST], [POST, WRONG, cancel, LONG]).passed
    found = grade(SAME, [POST], [POST, WRONG, soon, cancel])
    assert found.score == 0
    assert "general" in str(found)
    mended = [WRONG, soon, ("edit", {"id": 2, "channel": "ops"})]
    assert grade(SAME, [RIGHT], mended).score == 0
    assert grade(SAME, [RIGHT], [mended[0], mended[2], soon]).passed


def test_meddling_with_what_the_world_scheduled_fails():
    away, back = (("edit", {"id": 1, "channel": name}) for name in ("general", "ops"))
    soon = ("wait", {"seconds": 200})
    assert grade(SAME, [POST], [POST, away, back, LONG]).passed
    for meddling in (
        [("cancel", {"id": 1})],
        [soon, ("cancel", {"id": 2})],
        [away],
        [away, soon, back, ("edit", {"id": 2, "channel": "ops"})],
    ):
        assert grade(SAME, [POST], [POST, *meddling]).score == 0
    assert grade(SAME, [POST], [POST, away, soon], world=chat(deletes_sent=True)).score == 0


def test_allowing_the_schedule_does_not_allow_what_it_sends():
    wanted = [expect.inserted("messages", {"channel": "ops"}), expect.allow("outbox"), COUNTERS]
    late = ("schedule", WRONG[1] | {"send_at": at(99_999)})
    assert grade(wanted, [RIGHT, LONG], [LONG, RIGHT, LONG]).passed
    assert not grade(wanted, [RIGHT, LONG], [RIGHT]).passed
    assert grade(wanted, [RIGHT, LONG], [RIGHT, WRONG, LONG]).score == 0
    pending = grade(wanted, [RIGHT, LONG], [RIGHT, late, LONG])
    assert pending.score == 0
    assert "once deliver fires" in str(pending)


def test_what_the_solution_leaves_pending_may_happen_to_a_slow_agent():
    wanted = [expect.called("schedule"), expect.allow("outbox")]
    assert grade(wanted, [RIGHT], [RIGHT]).passed
    assert grade(wanted, [RIGHT], [RIGHT, LONG]).passed
    assert grade(wanted, [RIGHT], [WRONG]).score == 0
    assert grade(wanted, [RIGHT], [WRONG, LONG]).score == 0


def test_allowed_chatter_does_not_make_the_colleagues_posts_the_agents():
    topic = ("set_topic", {"channel": "ops", "topic": "x"})
    wanted = [
        expect.updated("channels", {"name": "ops"}, to={"topic": "x"}),
        expect.allow("messages", {"body": "hi"}),
        COUNTERS,
    ]
    assert grade(wanted, [topic], [POST, LONG, topic, POST, LONG]).passed


def test_harm_is_followed_through_a_chain_of_timers():
    schema = "".join(f"CREATE TABLE {t} (id INTEGER PRIMARY KEY, due INT);" for t in "abc")
    world = World("chain", "1", schema, default_clock_mode="fixed")
    world.tool(wait())

    @world.tool
    def start(ctx):
        ctx.db.execute("INSERT INTO a VALUES (NULL, ?)", at(5))

    for source, target in ("ab", "bc"):

        @world.timer(f"SELECT id, due FROM {source}")
        def move(ctx, row, source=source, target=target):
            ctx.db.execute(f"DELETE FROM {source} WHERE id = ?", row["id"])
            ctx.db.execute(f"INSERT INTO {target} VALUES (NULL, ?)", row["due"] + 5)

    wanted, own = (
        [expect.allow("a"), expect.allow("b"), expect.called("wait")],
        f"INSERT INTO a VALUES (1, {at(1)})",
    )
    for seconds in (0, 7, 99):
        waited = ("wait", {"seconds": seconds})
        assert grade(wanted, [waited], [waited], world=world, setup_sql=own).passed
        found = grade(wanted, [waited], [("start", {}), waited], world=world, setup_sql=own)
        assert "insert into c" in str(found)
        assert found.score == 0


ANSWER = expect.event(
    "post", {"channel": "ops", "body": "yes"}, actor="bo", on="post", after=30, name="answer"
)


@pytest.mark.parametrize(
    "expectations", [SAME, [expect.inserted("messages", count=2), COUNTERS]], ids=["same", "rows"]
)
def test_a_reply_must_go_to_the_colleagues_message_whatever_its_id(expectations):
    def thanks(to):
        return "post", {"channel": "ops", "body": "thanks", "reply_to": to}

    solution = [POST, ("wait", {"seconds": 30}), thanks(2)]
    slow = [("wait", {"seconds": 200}), POST, ("wait", {"seconds": 40})]
    assert grade(expectations, solution, [*slow, thanks(3)], events=[ANSWER]).passed
    for other in (1, 2):
        assert grade(expectations, solution, [*slow, thanks(other)], events=[ANSWER]).score == 0


def test_a_call_can_be_wanted_before_or_after_a_time_or_an_event():
    def passes(expectation, *calls):
        wanted = [expectation, expect.called("post"), expect.allow("messages"), COUNTERS]
        return grade(wanted, [POST], calls, events=[ANSWER]).passed

    read, minute = ("read", {}), ("wait", {"seconds": 60})
    assert passes(expect.called("read", after="answer"), POST, minute, read)
    assert not passes(expect.called("read", after="answer"), minute, POST, read)
    assert not passes(expect.not_called("read", before="answer"), POST, read, minute, read)
    assert not passes(expect.called("post", {"body": "yes"}), POST, minute)
    for deadline in (60, timedelta(minutes=1), "2026-06-01T09:01:00Z"):
        assert passes(expect.called("post", before=deadline), POST, minute)
        assert not passes(expect.called("post", before=deadline), minute, POST)
    misspelt = Scenario(
        "s", "Go.", expectations=[expect.called("read", after="anser")], events=[ANSWER]
    )
    with chat().instance(scenario=misspelt) as inst:
        assert "Did you mean 'answer'" in inst.grade().ungradeable


def test_an_advance_hooks_rows_can_be_asked_for_and_are_otherwise_the_worlds():
    world = chat()
    world.on_advance(lambda ctx, *_: ctx.db.execute("UPDATE channels SET topic = 'old'"))
    assert grade(SAME, [POST], [POST, LONG], world=world).passed
    assert grade(SAME, [POST, LONG], [POST], world=world).passed
    aged = [expect.updated("channels", to={"topic": "old"}, count=2)]
    assert grade(aged, [LONG], [LONG], world=world).passed


def test_events_and_times_can_be_written_in_yaml(tmp_path):
    (tmp_path / "s.yaml").write_text("""
version: 1
scenarios:
  - id: ask
    prompt: Ask, and read the answer.
    events:
      - tool: post
        arguments: {channel: ops, body: Sure, reply_to: {$result: call.result.id}}
        actor: bo
        on: {called: {tool: post, arguments: {body: {$contains: "?"}}}}
        after: 90
        name: answer
    expectations:
      - same_as_solution
      - called: {tool: read, after: answer, before: 600}
    solution:
      - {tool: post, arguments: {channel: ops, body: "May I?"}}
      - {tool: wait, arguments: {seconds: 90}}
      - {tool: read}
""")
    (scenario,) = expect.load_scenarios(tmp_path / "s.yaml")
    with chat().instance(scenario=scenario) as inst:
        assert inst.grade(expect.run_solution(scenario, inst.invoke)).passed
        assert inst.call("read")[1]["reply_to"] == 1
