"""Each limit on an agent's SQL, just below and just above."""

import contextlib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import worldhost
from sql_world import count_to, exploding_ctes, world
from worldhost.sandbox import QueryError, run_query


@contextlib.contextmanager
def limited(**limits):
    usual = worldhost.get_limits()
    # A busy machine must not turn another limit into the one on time.
    worldhost.set_limits(worldhost.Limits(**{"sql_seconds": 60} | limits))
    try:
        with world.instance() as inst:
            yield inst
    finally:
        worldhost.set_limits(usual)


def listing(item, count, separator=", "):
    return separator.join([item] * count)


def test_rows_past_the_cap_are_truncated():
    with limited() as inst:
        for count, truncated in (10_000, False), (10_001, True):
            result = inst.call("run_sql", query=count_to(count) + "SELECT i FROM c")
            assert (result["row_count"], result["truncated"]) == (10_000, truncated)


def test_bytes_past_the_cap_are_truncated():
    query = "SELECT 'é' FROM people"
    size = 3 * len('["é"]'.encode())
    for cap, count in (size, 3), (size - 1, 2):
        with limited(sql_bytes=cap) as inst:
            result = inst.call("run_sql", query=query)
            assert (result["row_count"], result["truncated"]) == (count, count < 3)


def test_a_caller_can_lower_the_caps_but_not_raise_them():
    with limited(sql_rows=2) as inst:
        for options, count in ({"max_rows": 1}, 1), ({"max_rows": 9}, 2), ({"max_bytes": 3}, 1):
            assert run_query(inst.inspect(), "SELECT id FROM people", **options).row_count == count


def test_a_write_is_whole_even_if_its_rows_are_truncated():
    with limited(sql_rows=1) as inst:
        assert inst.call("write_sql", query="UPDATE people SET vault = 'x' RETURNING id")[
            "truncated"
        ]
        assert len(inst.change_log()) == 3


def test_the_step_budget_stops_at_the_same_row_every_time():
    def last_count_that_fits(inst):
        low, high = 1, 100_000
        while high - low > 1:
            middle = (low + high) // 2
            try:
                inst.call("run_sql", query=count_to(middle) + "SELECT count(*) FROM c")
                low = middle
            except QueryError as error:
                assert "100,000 steps" in error.message
                high = middle
        return low

    with limited(sql_steps=100_000) as one, limited(sql_steps=100_000) as other:
        assert 2_000 < last_count_that_fits(one) == last_count_that_fits(other) < 20_000


def test_the_backstop_stops_what_the_steps_do_not():
    with limited(sql_seconds=0.2, sql_steps=10**15) as inst:
        with pytest.raises(QueryError, match=r"0\.2 seconds"):
            inst.call("run_sql", query=count_to(10**15) + "SELECT count(*) FROM c")
        assert inst.call("own_sql", sql="SELECT 1 AS one") == [{"one": 1}]


def search(text):
    return f"SELECT count(*) FROM notes_fts WHERE notes_fts MATCH '{text}'"


@pytest.mark.parametrize(
    ("query", "most", "message"),
    [
        (lambda n: f"SELECT length(zeroblob({n}))", 1_000_000, "1,000,000 bytes"),
        (lambda n: f"SELECT length(randomblob({n}))", 1_000_000, "too big"),
        (lambda n: "SELECT " + listing("1", n), 200, "too many columns"),
        (lambda n: f"SELECT 'a' LIKE '{'a' * n}'", 256, "pattern too complex"),
        (lambda n: f"SELECT max({listing('1', n)})", 64, "too many arguments"),
        (lambda n: f"SELECT instr(zeroblob(1000000), zeroblob({n}))", 100, "instr"),
        (lambda n: "SELECT" + " " * (n - 7) + "1", 1_000_000, "1,000,000 characters"),
        (lambda n: search("a" * n), 256, "full-text"),
        (lambda n: search(listing("a", n, " ")), 32, "full-text"),
        (lambda n: "SELECT " + listing("(SELECT DISTINCT body FROM notes)", n), 100, "complex"),
    ],
)
def test_a_fixed_limit(query, most, message):
    with limited() as inst:
        assert inst.call("run_sql", query=query(most))["row_count"] == 1
        with pytest.raises(QueryError, match=message):
            inst.call("run_sql", query=query(most + 1))


@pytest.mark.parametrize(
    "condition",
    [
        "notes_fts MATCH hex(zeroblob(5000))",
        f"notes_fts MATCH x'{'ff' * 300}'",
        "notes_fts = hex(zeroblob(5000))",
        "notes_fts MATCH coalesce(hex(zeroblob(5000)), 'a')",
        "notes_fts MATCH CASE WHEN random() THEN hex(zeroblob(5000)) ELSE 'a' END",
        "notes_fts MATCH 'a' || hex(zeroblob(5000))",
        "notes_fts MATCH 'a' AND rank MATCH 'snippet(0, 1, 2, 3, 4)'",
    ],
)
def test_a_full_text_query_cannot_be_computed(condition):
    with limited() as inst, pytest.raises(QueryError, match=r"full-text|rank may"):
        inst.call("run_sql", query=f"SELECT * FROM notes_fts WHERE {condition}")


def test_a_statement_with_many_values_gets_a_lower_limit_on_each():
    with limited() as inst:
        query = "SELECT " + listing("length(zeroblob(900000) || name)", 100) + " FROM people"
        with pytest.raises(QueryError, match=r"may have \d{3},\d{3} bytes"):
            inst.call("run_sql", query=query)
        assert inst.call("run_sql", query=query.replace("900000", "9000"))["row_count"] == 3


def test_a_statement_that_explodes_while_it_is_prepared_is_refused():
    with limited() as inst:
        assert inst.call("run_sql", query=exploding_ctes(6))["rows"][0] == [4**6]
        with pytest.raises(QueryError, match="too complex"):
            inst.call("run_sql", query=exploding_ctes(11))
        assert inst.call("run_sql", query=exploding_ctes(11, "MATERIALIZED"))["rows"][0] == [4**11]


@pytest.mark.parametrize(
    ("values", "below", "above", "message"),
    [
        ("i, NULL", 100_000, 100_001, "100,000 rows"),
        ("i, hex(zeroblob(450000))", 72, 76, "64 MiB"),
    ],
)
def test_a_write_has_a_limit_on_rows_and_bytes(values, below, above, message):
    def insert(count):
        return count_to(count) + f"INSERT INTO people (name, vault) SELECT {values} FROM c"

    with limited() as inst:
        with pytest.raises(QueryError, match=message):
            inst.call("write_sql", query=insert(above))
        assert inst.change_log() == []
        inst.call("write_sql", query=insert(below))
        assert len(inst.change_log()) == below


def test_temporary_files_have_a_limit():
    def sort(count):
        return count_to(count) + "SELECT i, hex(zeroblob(450000 + i % 2)) FROM c ORDER BY -i"

    with limited() as inst:
        assert inst.call("run_sql", query=sort(100))["rows"][0][0] == 100
        with pytest.raises(QueryError, match="256 MiB of temporary space"):
            inst.call("run_sql", query=sort(310))


NAMES = st.sampled_from(["people", "notes", "signed", "secrets", "pins", "notes_fts", "'secrets'"])
ATOMS = st.sampled_from(
    ["id", "name", "pin", "body", "vault", "*", "1", "NULL", "'a'", "x'ff'", "1e999", "random()"]
)
FUNCTIONS = st.sampled_from(
    ["instr", "replace", "trim", "json_group_array", "json_group_object", "json_patch", "max"]
)
EXPRESSIONS = st.recursive(
    ATOMS,
    lambda inner: st.one_of(
        st.builds("{}({})".format, FUNCTIONS, st.lists(inner, max_size=3).map(", ".join)),
        st.builds("{} {} {}".format, inner, st.sampled_from(["||", "+", "LIKE", "MATCH"]), inner),
        st.builds("(SELECT {} FROM {})".format, inner, NAMES),
        st.builds("CAST({} AS TEXT)".format, inner),
    ),
    max_leaves=5,
)
STATEMENTS = st.one_of(
    st.builds("SELECT {} FROM {}".format, EXPRESSIONS, NAMES),
    st.builds("WITH {} AS (SELECT {}) SELECT * FROM {}".format, NAMES, EXPRESSIONS, NAMES),
    st.builds("UPDATE people SET vault = {} RETURNING {}".format, EXPRESSIONS, EXPRESSIONS),
    st.builds("INSERT OR FAIL INTO people (name) VALUES ('Di'), ({})".format, EXPRESSIONS),
    st.builds("DELETE FROM {} WHERE {}".format, NAMES, EXPRESSIONS),
)
NOISE = st.text(max_size=3) | st.sampled_from([*";'\"[`()\0\ufeff?", "--", "/*", "$a(", " OVER "])
GARBLED = st.builds(
    lambda sql, at, noise: sql[:at] + noise + sql[at:], STATEMENTS, st.integers(0, 60), NOISE
)


def dump(inst):
    return {
        (table, row["id"]): row
        for table in ("people", "notes", "secrets")
        for row in inst.inspect().rows(f"SELECT * FROM {table}")
    }


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.lists(STATEMENTS | GARBLED | st.text(), min_size=1, max_size=3))
def test_arbitrary_sql_gets_a_result_or_a_query_error_and_the_log_is_the_change(queries):
    with limited(sql_steps=100_000) as inst:
        for query in queries:
            before, logged = dump(inst), len(inst.change_log())
            try:
                answer = inst.call("write_sql", query=query)
            except QueryError as error:
                answer = error.to_dict()
                assert dump(inst) == before
            assert (
                b"hunter2" not in json.dumps(answer, allow_nan=False, ensure_ascii=False).encode()
            )
            after = dump(inst)
            changed = {key for key in before | after if before.get(key) != after.get(key)}
            assert {(r.table, r.key["id"]) for r in inst.change_log()[logged:]} == changed
            assert ("secrets", 1) not in changed


SQL_WORDS = st.sampled_from(
    [
        *["SELECT", "FROM", "WHERE", "JOIN", "USING", "WITH", "AS", "DELETE", "UNION", "ORDER BY"],
        *["issues", "users", "comments", "sqlite_master", "key", "title", "*", ",", "(", ")", "1"],
    ]
)


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.lists(SQL_WORDS | NOISE | ATOMS, max_size=5), st.lists(SQL_WORDS, max_size=4))
def test_arbitrary_sql_leaves_projecttracker_as_it_was(columns, rest):
    with worldhost.load_world("projecttracker").instance("small_startup") as inst:
        query = " ".join(["SELECT", *columns, "FROM issues", *rest])
        with contextlib.suppress(QueryError):
            json.dumps(inst.call("run_sql", query=query), allow_nan=False)
        assert inst.change_log() == []
        assert inst.call("get_issue", key="ENG-12")["key"] == "ENG-12"
