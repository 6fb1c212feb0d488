"""The costliest queries known. `python sql_worst_cases.py NAME` runs one under a memory cap."""

import json
import resource
import sys
import threading

import worldhost
from sql_world import count_to, exploding_ctes, world

ADDRESS_SPACE = 1536 * 1024 * 1024
FOREVER = count_to(10**15)


def text(size, letter="a"):
    return f"printf('%.*c', {size}, '{letter}')"


def many(pattern, count, separator=", "):
    return separator.join(pattern.replace("#", str(n)) for n in range(count))


def on_long_text(columns, size=900_000, letter="a"):
    return f"WITH v(x) AS MATERIALIZED (SELECT {text(size, letter)}) SELECT {columns} FROM v"


def nested(pattern, core, levels):
    for _ in range(levels):
        core = pattern.replace("#", core)
    return core


def wide_object(key):
    return f"(SELECT json_group_object('{key}' || i, 1) FROM c)"


SLOW_PATTERN = "%" + "a" * 250 + "b"
WORST_CASES = {
    "runaway recursion": FOREVER + "SELECT count(*) FROM c",
    "cross join": "SELECT count(*) FROM " + many("people p#", 40),
    "endless rows": FOREVER + "SELECT i FROM c",
    "printf": "SELECT length(printf('%.*c', 2000000000, 'x'))",
    "printf width": "SELECT length(printf('%2000000000d %.2000000000f', 1, 1.0))",
    "printf repeated": "SELECT " + many("length(printf('%.*c', 2000000000 + #, 'é'))", 150),
    "zeroblob": "SELECT hex(zeroblob(900000000))",
    "randomblob": "SELECT randomblob(900000000)",
    "replace": "SELECT " + nested("replace(#, 'a', 'aaaaaaaaaaaaaaaa')", "'a'", 9),
    "doubling": "WITH RECURSIVE d(x) AS (SELECT 'a' UNION ALL SELECT x || x FROM d) "
    "SELECT max(length(x)) FROM d",
    "a thousand columns": on_long_text(many("x", 1000)),
    "two hundred columns": on_long_text(many("x || '😀'", 200), size=100_000),
    "thousands of registers": "SELECT 1 FROM people WHERE name IN ("
    + many("zeroblob(900000 + #) || name", 5000)
    + ")",
    "long like pattern": on_long_text(f"x LIKE '%' || {text(40000)} || 'b'"),
    "slow like": on_long_text(f"x LIKE '{SLOW_PATTERN}'"),
    "slow like on every row": FOREVER
    + f"SELECT count(*) FROM c WHERE {text('900000 + i % 2')} LIKE '{SLOW_PATTERN}'",
    "many slow likes": on_long_text(many(f"x LIKE '{SLOW_PATTERN}#'", 100), size=35_000),
    "slow glob": on_long_text(many(f"x GLOB '*{'[a]' * 83}b#'", 3)),
    "large values on every row": FOREVER
    + "SELECT sum(length(hex(zeroblob(400000 + i % 2)))) FROM c",
    "large values sorted": FOREVER + "SELECT hex(zeroblob(400000)) || i AS x FROM c ORDER BY x",
    "large values distinct": FOREVER + "SELECT count(DISTINCT i || hex(zeroblob(400000))) FROM c",
    "large values in a window": FOREVER + "SELECT max(hex(zeroblob(400000)) || i) OVER () FROM c",
    "instr": on_long_text(f"instr(x, {text(450000)} || 'b')"),
    "quoted instr": on_long_text(f"\"INSTR\"/**/(x, {text(450000)} || 'b')"),
    "many instr": on_long_text(many(f"instr(x, {text(100)} || 'b#')", 20)),
    "ltrim": on_long_text(f"length(ltrim(x, {text(400000, 'b')} || 'a'))"),
    "many trims": on_long_text(many("length(trim(x, '#bcdefghijklmna'))", 15)),
    "quadratic replace": on_long_text(f"length(replace(x, {text(450000)} || 'b', ''))"),
    "unhex": on_long_text(f"unhex(x, {text(400000, 'y')} || 'z')", letter="z"),
    "group_concat": FOREVER + "SELECT length(group_concat(hex(zeroblob(400000)))) FROM c",
    "json_group_array": FOREVER + "SELECT length(json_group_array(hex(zeroblob(400000)))) FROM c",
    "json_group_object": FOREVER + "SELECT [jsonb_group_object](i, hex(zeroblob(400000))) FROM c",
    "json_array": on_long_text(f"length(json_array({many('x', 64)}))", letter="\x01"),
    "json_pretty": f"SELECT json_pretty('[' || replace({text(300000)}, 'a', '1,') || '1]', "
    f"{text(500000, ' ')})",
    "json_patch": count_to(70000) + f"SELECT json_patch({wide_object('a')}, {wide_object('b')})",
    "exploding ctes": exploding_ctes(15),
    "exploding ctes without a hint": exploding_ctes(15, hint=""),
    "exploding subqueries": nested("SELECT x+x+x+x AS x FROM (#)", "SELECT id x FROM people", 15),
    "exploding references": "WITH t0 AS (SELECT 1 AS x)"
    + "".join(f", t{n + 1} AS (SELECT a.x FROM t{n} a, t{n} b)" for n in range(40))
    + " SELECT * FROM t40",
    "exploding aliases": f"SELECT id IN ({many('#', 30000)}) AS x FROM people "
    f"WHERE id IN ({many('x', 30000)})",
    "exploding literal": f"SELECT '{'a' * 900000}' x FROM people WHERE id IN ({many('x', 9000)})",
    "deep brackets": "SELECT " + "(" * 400_000 + "1" + ")" * 400_000,
    "many temporary tables": FOREVER
    + "SELECT "
    + many("count(DISTINCT i || 'x#')", 199)
    + " FROM c",
    "long full-text query": "SELECT * FROM notes_fts WHERE notes_fts MATCH "
    f"replace({text(300000)}, 'a', 's* ')",
    "endless inserts": FOREVER + "INSERT INTO people (name) SELECT i FROM c",
    "large inserts": FOREVER + "INSERT INTO notes (body, extra) SELECT '', zeroblob(900000) FROM c",
}


def bystander(stop, outcomes):
    with world.instance() as inst:
        while not outcomes or not stop.wait(0.05):
            try:
                outcomes.add(str(inst.call("run_sql", query="SELECT count(*) FROM notes")["rows"]))
            except Exception as error:
                outcomes.add(repr(error))


def main(name):
    resource.setrlimit(resource.RLIMIT_AS, (ADDRESS_SPACE, ADDRESS_SPACE))
    stop, outcomes = threading.Event(), set()
    neighbour = threading.Thread(target=bystander, args=(stop, outcomes), daemon=True)
    neighbour.start()
    query = WORST_CASES[name]
    with world.instance() as inst:
        before = resource.getrusage(resource.RUSAGE_SELF)
        try:
            result = inst.call("write_sql" if "INSERT" in query else "run_sql", query=query)
            outcome = "truncated" if result["truncated"] else "answered"
        except worldhost.ToolError as error:
            outcome = error.message
        after = resource.getrusage(resource.RUSAGE_SELF)
        report = {
            "outcome": outcome,
            "cpu_seconds": after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime,
            "megabytes": (after.ru_maxrss - before.ru_maxrss) // 1024,
            "changes": len(inst.change_log()),
            "afterwards": inst.call("run_sql", query="SELECT count(*) FROM notes")["rows"],
        }
    stop.set()
    neighbour.join()
    print(json.dumps(report | {"bystander": sorted(outcomes)}))


if __name__ == "__main__":
    main(sys.argv[1])
