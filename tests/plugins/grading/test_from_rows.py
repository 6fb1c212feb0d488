import textwrap

import pytest

import worldhost
from worldhost import OptionError, Scenario, WorldBug, expect

SCHEMA = "CREATE TABLE notes (id INTEGER PRIMARY KEY, text TEXT, owner TEXT) STRICT;"
ODD = ["it's", "${id}", "007", "true", "a.*(", "{$anything: true}", "x'; DELETE FROM notes; --"]


def make_world(folder, schema=SCHEMA):
    world = worldhost.World("notes", "1", schema, fixtures_dir=folder)

    @world.tool
    def take(ctx: worldhost.Ctx, id: int, text: str) -> None:
        """Take a note over."""
        ctx.db.execute("UPDATE notes SET owner = text WHERE id = ? AND text = ?", id, text)

    return world


@pytest.fixture
def world(tmp_path):
    world = make_world(tmp_path / "fixtures")

    def fill(ctx):
        rows = [(n, ODD[n] if n < len(ODD) else f"note {n}", f"u{n % 20}") for n in range(200)]
        ctx.db.executemany("INSERT INTO notes VALUES (?, ?, ?)", rows)

    world.build_fixture("full", "Notes.", fill)
    return world


def ask(row, random):
    return {"prompt": f"{random.choice(['Read', 'Show', 'Find'])} {row}."}


def made(world, query="SELECT id, owner FROM notes", id="read", make=ask, **options):
    scenarios = expect.from_rows(world, id, query, make, **{"fixture": "full"} | options)
    return {each.id: (each.prompt, each.tags) for each in scenarios}


def load(world, tmp_path, text):
    path = tmp_path / "tasks.yaml"
    path.write_text("version: 1\nscenarios:\n" + textwrap.dedent(text).lstrip("\n"))
    return expect.load_scenarios(path, world)


def test_a_scenario_is_the_same_whatever_the_seed_limit_order_or_other_rows(world):
    everything = made(world, test=0.25)
    assert len(everything) == 200
    assert 30 < sum(tags == ("test",) for _, tags in everything.values()) < 70
    few = made(world, test=0.25, limit=10)
    reseeded = made(world, test=0.25, limit=10, seed=1)
    fewer_rows = made(world, "SELECT id, owner FROM notes WHERE id % 2 ORDER BY id DESC", test=0.25)
    assert list(few) == list(everything)[:10] != list(reseeded)
    for part in (few, reseeded, fewer_rows):
        assert part.items() <= everything.items()


def test_ids_and_sides_are_pinned(world):
    first = made(world, "SELECT id FROM notes WHERE id < 4", test=0.5)
    assert [(id, tags[0]) for id, (_, tags) in first.items()] == [
        ("read-0", "test"),
        ("read-3", "train"),
        ("read-2", "train"),
        ("read-1", "test"),
    ]


def test_queries_agree_on_the_side_of_what_they_split_by(world):
    owners = made(world, "SELECT owner FROM notes", id="owner", test=0.5)
    assert len(owners) == 20
    for id, (_, tags) in made(world, test=0.5, split_by="owner").items():
        assert tags == owners[f"owner-u{int(id.removeprefix('read-')) % 20}"][1]


def test_any_key_gives_an_id_of_its_own(world):
    keys = "VALUES ('a b'), ('a/b'), ('a-b'), (''), (NULL), ('None'), ('é'), (x'ff'), (1.5)"
    assert len(made(world, f"{keys}, (hex(zeroblob(200)))")) == 10
    pairs = made(world, "VALUES ('a', 'b.c'), ('a.b', 'c'), ('a', 'b')", key=["column1", "column2"])
    assert len(pairs) == 3 and "read-a.b" in pairs


def test_rows_that_are_left_out_do_not_count_toward_the_limit(world):
    even = made(world, make=lambda row, _: None if row["id"] % 2 else ask(row, _), limit=60)
    assert len(even) == 60


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"query": "SELECT owner, id FROM notes"}, "set key to the columns"),
        ({"query": "SELECT nope FROM notes"}, "no such column"),
        ({"query": "DELETE FROM notes"}, "read-only"),
        ({"query": "SELECT id FROM notes WHERE 0"}, "no rows on fixture 'full'"),
        ({"key": "ownr"}, "Did you mean 'owner'"),
        ({"limit": 0}, "limit is 0"),
        ({"test": 20}, "from 0 to 1"),
        ({"split_by": "owner"}, "without test"),
        ({"as_json": "owner"}, "not JSON"),
        ({"test": 0.5, "tags": ["train"]}, "remove yours"),
        ({"make": lambda row, _: {"promt": "Go."}}, "Did you mean 'prompt'"),
        ({"make": lambda row, _: None}, "None for every row"),
    ],
)
def test_mistakes_are_named(world, options, message):
    with pytest.raises(WorldBug, match=message):
        made(world, **options)


def test_in_yaml_a_rows_values_stay_data(world, tmp_path):
    scenarios = load(
        world,
        tmp_path,
        """
        - id: take
          rows: {query: "SELECT id, text FROM notes WHERE id < ?", params: [7], test: 0.5}
          prompt: ["Take <${text}>.", "Claim <${text}>."]
          tags: [edit, "n${id}"]
          reset:
            fixture: full
            setup_sql: INSERT INTO notes VALUES (1000-${id}, ${text}, 'of ${text}')
          expectations:
            - updated: {table: notes, where: {id: "${id}"}, to: {owner: {$matches: "${text}"}}}
            - guard:
                sql:
                  query: SELECT count(*) FROM notes WHERE owner = 'of ${text}' AND text = ${text}
                  returns: 1
          solution: [{tool: take, arguments: {id: "${id}", text: "${text}"}}]
        """,
    )
    assert {each.prompt.split()[0] for each in scenarios} == {"Take", "Claim"}
    for number, scenario in enumerate(sorted(scenarios, key=lambda each: each.id)):
        assert scenario.prompt.endswith(f" <{ODD[number]}>.")
        assert scenario.tags[:2] == ("edit", f"n{number}")
        with world.instance(scenario=scenario) as instance:
            grade = instance.grade(expect.run_solution(scenario, instance.invoke))
        assert grade.passed, grade


def test_in_yaml_a_column_can_be_a_list(world, tmp_path):
    [scenario] = load(
        world,
        tmp_path,
        """
        - id: all
          rows:
            query: SELECT 'a', json_group_array(id) AS ids FROM notes WHERE id < 3
            fixture: full
            as_json: ids
          prompt: Which?
          answer: ${ids}
        """,
    )
    assert scenario.answer == [0, 1, 2] and scenario.reset == {"fixture": "full"}


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("rows: {query: SELECT 1 AS n}, system: '${m}'", "row has no 'm'"),
        ("rows: {query: SELECT m}", "no such column"),
        ("rows: {limit: 1}", "no query"),
        ("rows: {query: SELECT 1}, variants: {}", "not both"),
        ("rows: {query: SELECT '$result' AS k}, answer: {'${k}': a}", "is syntax"),
    ],
)
def test_yaml_mistakes_name_their_line(world, tmp_path, rest, message):
    with pytest.raises(expect.ScenarioFileError, match=f"tasks.yaml:3: .*{message}"):
        load(world, tmp_path, f"- {{id: a, prompt: Go., {rest}}}")


def test_a_stale_fixture_fails_only_the_scenarios_that_use_it(world, tmp_path):
    text = "- {id: a, prompt: Go., tags: [t], rows: {query: SELECT id FROM notes, fixture: full, test: 0.2}}"  # noqa: E501
    assert len(load(world, tmp_path, text)) == 200
    changed = make_world(world.fixtures_dir, SCHEMA.replace("owner", "holder"))
    changed.add_scenarios(tmp_path / "tasks.yaml")
    changed.add_scenario(Scenario("other", "Say 1.", expectations=[expect.answer(1)]))
    with changed.instance(scenario="other") as instance:
        assert instance.grade(1).passed
    assert changed.scenario("a").tags == ("t", "train", "test")
    for id in ("a", "a-7"):
        with pytest.raises(OptionError, match=r"fixture 'full'.*schema"):
            changed.instance(scenario=id)
