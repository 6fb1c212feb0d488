import pickle

import pytest

from grading_world import DESK, NOW, comment, edit, grade, on
from worldhost import Scenario, ToolError, World, WorldBug, expect
from worldhost.command import load_config
from worldhost.expect import result, run_solution, step
from worldhost.recordings import Launcher


def create(title):
    return "create", {"title": title}


def same(solution, calls, *more, **options):
    steps = [step(*call) for call in solution]
    graded = grade([expect.same_as_solution(**options), *more], calls, solution=steps)
    assert graded.ungradeable is None
    return graded


def link(child, parent):
    return on("link", f"ENG-{child}", parent=f"ENG-{parent}")


def test_generated_ids_may_differ_but_must_link_up_the_same():
    solution = [create("A"), create("B"), link(4, 5), comment("ENG-4", "x"), link(1, 4)]
    start = [on("look", "ENG-1"), create("B"), create("A")]
    assert same(solution, [*start, comment("ENG-5", "x"), link(1, 5), link(5, 4)])
    assert not same(solution, [*start, comment("ENG-4", "x"), link(1, 5), link(5, 4)])
    assert not same(solution, [*start, comment("ENG-5", "x"), link(1, 4), link(5, 4)])
    assert not same(solution, [*start, comment("ENG-5", "x"), link(1, 5), link(4, 5)])
    assert not same(solution, [*start, comment("ENG-5", "x"), link(1, 5), link(5, 2)])


def test_rows_that_look_alike_are_told_apart_by_their_links():
    six = [create("A")] * 6

    def rings(*groups):
        return [
            link(a, b) for ring in groups for a, b in zip(ring, ring[1:] + ring[:1], strict=True)
        ]

    solution = six + rings([4, 5, 6], [7, 8, 9])
    assert same(solution, six + rings([4, 9, 7], [5, 8, 6]))
    assert not same(solution, six + rings([4, 5, 6, 7, 8, 9]))
    triangles = [[first, first + 1, first + 2] for first in range(4, 34, 3)]
    last_two_joined = rings(*triangles[:-2], triangles[-2] + triangles[-1])
    assert not same(six * 5 + rings(*triangles), six * 5 + last_two_joined)


def test_integer_ids_are_followed_through_foreign_keys():
    a, b = comment("ENG-1", "a"), comment("ENG-1", "b")
    solution = [a, b, comment("ENG-1", "c", reply_to=1)]
    assert same(solution, [b, a, comment("ENG-1", "c", reply_to=2)])
    assert not same(solution, [b, a, comment("ENG-1", "c", reply_to=1)])


def test_a_reference_with_no_foreign_key_cannot_be_aimed_elsewhere():
    a, b, pin = comment("ENG-1", "a"), comment("ENG-1", "b"), ("pin", {"target_id": 1})
    assert not same([a, b, pin], [b, a, pin])
    assert not same([("watch", {"title": "Login"})], [("watch", {"title": "Search"})])


def test_a_key_that_the_caller_chose_is_not_generated():
    assert not same([("add_code", {"number": 7})], [("add_code", {"number": 8})])


def test_missing_extra_and_different_changes_are_named():
    solution = [on("close", "ENG-1"), on("remove", "ENG-2")]
    assert same(solution, solution[::-1])
    assert "no delete from issues" in str(same(solution, solution[:1]))
    assert "an extra insert" in str(same(solution, [*solution, comment("ENG-1", "x")]))
    assert not same(solution, [*solution, on("archive", "ENG-1")])
    assert not same([comment("ENG-1", "x")], [comment("ENG-1", "x")] * 2)
    assert not same([edit("ENG-1", meta='{"a": true}')], [edit("ENG-1", meta='{"a": 1}')])
    assert same([edit("ENG-1", meta='{"a":1,"b":2}')], [edit("ENG-1", meta='{"b": 2, "a": 1.0}')])


def test_a_time_that_the_solution_asks_for_must_be_that_time():
    wrong = [on("look", "ENG-1"), on("close", "ENG-1")]
    assert not same([edit("ENG-1", status="done", closed_at=NOW)], wrong)


def test_a_time_counted_from_the_present_may_differ_but_not_its_distance():
    solution, dawdling = [on("snooze", "ENG-1", minutes=60)], [on("look", "ENG-1")] * 60
    snoozed = [expect.updated("issues", to={"status": "snoozed"})]
    for minutes, passes in ((60, True), (61, False), (58, False)):
        calls = [*dawdling[:5], on("snooze", "ENG-1", minutes=minutes), *dawdling]
        assert same(solution, calls).passed == passes
        assert grade(snoozed, calls, solution=[step(*solution[0])]).passed == passes


def test_an_expiry_that_a_slow_episode_overtakes_is_still_an_expiry():
    soon, now = on("snooze", "ENG-1", minutes=1), on("snooze", "ENG-1", minutes=0)
    dawdling = [on("look", "ENG-1")] * 70
    assert same([soon], [soon, *dawdling])
    assert not same([now], [soon, *dawdling])


def like(solution, calls, *expectations):
    graded = grade(expectations, calls, solution=[step(*call) for call in solution])
    assert graded.ungradeable is None
    return graded


def test_the_columns_that_inserted_leaves_out_must_be_the_solutions():
    shipped = {"body": expect.contains("shipped")}
    solution, wanted = [comment("ENG-1", "Shipped")], expect.inserted("comments", shipped)
    assert like(solution, [on("look", "ENG-1"), comment("ENG-1", "It has shipped")], wanted)
    elsewhere = [comment("ENG-2", "Shipped")]
    assert "with issue_id 'i2'" in str(like(solution, elsewhere, wanted))
    assert like(solution, elsewhere, wanted).score == 0
    anywhere = expect.inserted("comments", shipped | {"issue_id": expect.anything()})
    assert like(solution, elsewhere, anywhere)
    assert like(solution, elsewhere, wanted, expect.allow("comments"))
    new = [expect.inserted("issues", {"title": "A"}), expect.allow("events")]
    for stray in (edit("ENG-4", points=8), on("archive", "ENG-4")):
        assert not like([create("A")], [create("A"), stray], *new)


def test_new_rows_may_be_made_in_any_order_but_not_one_twice():
    three = [comment(f"ENG-{number}", "hi") for number in (1, 2, 3)]
    wanted = expect.inserted("comments", {"body": "hi"}, count=3)
    assert like(three, three[::-1], wanted)
    assert not like(three, [three[0], three[0], three[2]], wanted)
    both = [expect.inserted("issues", {"title": title}) for title in "AB"]
    made = [create("A"), create("B")]
    assert like(made, made[::-1], *both, expect.allow("events"))


def test_a_counter_or_a_token_in_a_new_row_needs_no_care():
    schema = "CREATE TABLE jobs (name TEXT PRIMARY KEY, position INT, token TEXT, seq INT) STRICT"
    world = World("queue", "1", schema)

    @world.tool
    def push(ctx, name: str, seq: int = 0) -> None:
        """Add a job."""
        query = "INSERT INTO jobs SELECT ?, count(*), ?, ? FROM jobs"
        ctx.db.execute(query, name, ctx.ids.uuid(), seq)

    wanted = [expect.inserted("jobs", {"name": name}) for name in "ab"]
    solution = [step("push", {"name": name}) for name in "ab"]
    for seq in (0, 1):
        calls = [("push", {"name": "b"}), ("push", {"name": "a", "seq": seq})]
        assert grade(wanted, calls, world=world, solution=solution).passed == (seq == 0)


def test_one_row_cannot_serve_two_expectations_beside_same_as_solution():
    solution = [edit("ENG-1", status="done", points=3)]
    done = [expect.updated("issues", to={"status": "done"}) for _ in range(2)]
    assert same(solution, solution, done[0])
    assert not same(solution, solution, *done)


def test_key_of_reads_the_solutions_rows_too():
    solution = [create("A"), comment("ENG-4", "x"), comment("ENG-1", "x")]
    on_new, on_old = ({"issue_id": expect.key_of("issues", {"title": t})} for t in ("A", "Login"))
    wanted = [expect.inserted("comments", on_new), expect.inserted("comments", on_old)]
    wanted += [expect.inserted("issues"), expect.allow("events")]
    assert like(solution, solution, *wanted)
    assert not like(solution, [*solution[:2], comment("ENG-1", "y")], *wanted)
    assert same(solution, solution[:2], expect.allow("comments", on_old))


def test_faults_that_a_harness_adds_do_not_break_the_solution():
    closing = step("close", {"key": "ENG-1"})
    scenario = Scenario("x", "Do it.", expectations=[expect.same_as_solution()], solution=[closing])
    with DESK.instance(scenario=scenario, middleware={"faults": {"nth": [1]}}) as inst:
        with pytest.raises(ToolError):
            inst.call("close", key="ENG-1")
        assert inst.grade().score == 0
        inst.call("close", key="ENG-1")
        assert inst.grade()


@pytest.mark.parametrize("mode", ["fixed", "tick", "running", "wall"])
@pytest.mark.parametrize("key", ["ENG-1", "ENG-2"])
def test_a_recording_grades_later_as_its_episode_did(tmp_path, mode, key):
    scenario = Scenario(
        "x",
        "Do it.",
        expectations=[expect.same_as_solution(), expect.answer("ENG-4"), expect.called("close")],
        solution=[step(*create("A")), step("close", {"key": "ENG-1"})],
    )
    config = load_config(flags={"server": {"data_dir": tmp_path}})
    launcher = Launcher(DESK, "desk", config, scenarios=[scenario])
    with launcher.start({"clock_mode": mode}) as episode:
        for call in (on("look", "NOPE"), on("close", key), create("A")):
            episode.call(*call)
        episode.call("submit", {"answer": "ENG-4"})
        live = episode.grade()
    assert live.score == (key == "ENG-1")
    recording = launcher.recordings.open(episode.id)
    with launcher.restore(recording) as restored:
        later = restored.grade()
    assert later.score == live.score
    assert [line.passed for line in later.lines] == [line.passed for line in live.lines]
    with launcher.restore(recording, at=1) as early:
        assert early.grade().score == 0


def test_ignore_and_allow():
    solution = [comment("ENG-1", "x")]
    assert same(solution, [comment("ENG-1", "y")], ignore=["comments.body"])
    assert not same(solution, [comment("ENG-2", "y")], ignore=["comments.body"])
    assert not same(solution, [*solution, edit("ENG-2", title="x")], ignore=["issues.title"])
    assert same(solution, [*solution, edit("ENG-2", title="x")], expect.allow("issues"))
    titled = [edit("ENG-1", title="x")]
    assert same(titled, [edit("ENG-1", title="y")], ignore=["issues.title"])
    closing = [edit("ENG-1", status="done")]
    assert not same([*closing, *titled], closing, ignore=["issues.title"])


def test_a_solution_that_fails_or_changes_nothing_cannot_set_the_goal():
    for key, reason in (("ENG-1", "changes nothing"), ("NOPE", "not_found")):
        graded = grade([expect.same_as_solution()], solution=[step("look", {"key": key})])
        assert reason in graded.ungradeable


def test_the_solution_starts_where_the_episode_did():
    solution = [step("watch", {"title": "Login"})]
    scenario = Scenario("x", "Do it.", expectations=[expect.same_as_solution()], solution=solution)
    for setup in (None, "UPDATE issues SET title = iif(id = 'i2', 'Login', 'x')", None):
        with DESK.instance(scenario=scenario, now=NOW, setup_sql=setup) as inst:
            inst.call("watch", title="Login")
            assert inst.grade()


@pytest.mark.parametrize(("any_seed", "plays"), [(False, 2), (True, 1)])
def test_the_solution_is_played_again_only_for_another_start(any_seed, plays):
    played = []

    def close(call):
        played.append(call("close", {"key": "ENG-1"}))

    wanted = [expect.same_as_solution(any_seed=any_seed)]
    scenario = Scenario("x", "Do it.", expectations=wanted, solution=close)
    for seed, key in ((1, "ENG-1"), (1, "ENG-2"), (2, "ENG-1")):
        with DESK.instance(scenario=scenario, now=NOW, seed=seed) as inst:
            inst.call("close", key=key)
            assert inst.grade().passed == (key == "ENG-1")
    assert len(played) == plays


def solve(solution, answer=None):
    with DESK.instance() as inst:
        return run_solution(Scenario("x", "Do it.", solution=solution, answer=answer), inst.invoke)


def test_steps_use_earlier_results():
    steps = [
        step("create", {"title": "A"}, name="made"),
        step("look", {"key": "NOPE"}, error="not_found"),
        step("comment", {"key": result("made.key"), "body": "x"}, name="said"),
    ]
    assert solve(steps, [result("made.key"), result("said")]) == ["ENG-4", 1]
    assert solve(lambda call: call("look", {"key": "ENG-2"})["id"]) == "i2"


def test_every_step_that_goes_wrong_is_named():
    steps = [
        step("look", {"key": "NOPE"}),
        step("look", {"key": "ENG-1"}, error="not_found"),
        step("look", {"key": "NOPE"}, error="forbidden"),
    ]
    with pytest.raises(WorldBug, match=r"step 1.*step 2.*succeeded.*step 3") as caught:
        solve(steps)
    assert len(pickle.loads(pickle.dumps(caught.value)).problems) == 3


@pytest.mark.parametrize(
    ("solution", "answer", "message"),
    [
        (None, None, "no reference solution"),
        ([], result("made.id"), "earlier step"),
        ([step("look", {"key": "ENG-1"}, name="seen")], result("seen.idd"), "no 'idd'"),
        (lambda call: call("look", {"key": "NOPE"}), None, "not_found"),
        (lambda call: {}["x"], None, "KeyError"),
    ],
)
def test_broken_solutions(solution, answer, message):
    with pytest.raises(WorldBug, match=message):
        solve(solution, answer)


def test_variants_are_seeded():
    base = Scenario("x", "Do it.", reset={"now": NOW}, tags=["a"])

    def made(count, seed):
        variants = base.variants(count, lambda rng: {"prompt": f"Do {rng.random()}"}, seed=seed)
        return [(each.id, each.prompt, each.reset, each.tags) for each in variants]

    assert made(3, 1) == made(5, 1)[:3] != made(3, 2)
    assert [each[0] for each in made(2, 1)] == ["x-1", "x-2"]
    assert len({each[2]["seed"] for each in made(5, 1)}) == 5
    assert made(1, 1)[0][2]["now"] == NOW
    assert base.origin[0] == __file__
