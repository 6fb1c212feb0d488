"""What must hold across processes: eval fingerprints, and which modules get imported."""

import os
import subprocess
import sys

from worldhost import Scenario
from worldhost import expect as e
from worldhost_evals.selection import fingerprint

KINDS = {
    "inserted": e.inserted("t", {"a": e.one_of(1, e.is_not(2)), "b": e.key_of("u", {"n": "x"})}),
    "updated": e.updated("t", {"a": e.has({"k": e.now()})}, to={"b": e.all_of(1, e.anything())}),
    "deleted": e.deleted("t", {"a": e.matches("x+")}, count=e.between(1, 2), world="w"),
    "allow": e.allow("t", {"a": e.satisfies(bool)}, columns=["b"]),
    "unchanged": e.unchanged("t", {"a": e.at_most(3)}),
    "in_order": e.in_order("a", e.called("b", {"x": e.contains("hi")}, error="no")),
    "not_called": e.not_called("a"),
    "answer": e.answer("Ann", among=["Ann", "Bo"]),
    "mentions": e.mentions(1, "blue"),
    "guard": e.guard(e.sql("SELECT ?", 1, params=[1])),
    "check": e.check(bool),
    "same_as_solution": e.same_as_solution(ignore=["t.a"]),
}
RELEASED = {
    "inserted": "138fd919560ee323",
    "updated": "46de0d0af009fb55",
    "deleted": "ee6f3381d56a6845",
    "allow": "8c67fa022f4f0115",
    "unchanged": "a6c4e28160e50904",
    "in_order": "92c2ebe009550c15",
    "not_called": "9ee607dc3d50cb39",
    "answer": "62ebc07905566934",
    "mentions": "31f8c223c43dd478",
    "guard": "32b6faf20205d43f",
    "check": "0e660adaf1b35523",
    "same_as_solution": "0020abf52f2cc68a",
}
OWN_KIND = """
from worldhost import Scenario, expect

class Tagged(expect.Expectation):
    __slots__ = ("_limit",)

    def __init__(self, tags, limit):
        self.tags, self._limit = set(tags), limit

    def __str__(self):
        return "some tags"

task = Scenario("task", "Tag it.", expectations=[expect.guard(Tagged("abcdef", 1))])
"""
# It serves a world with no scenarios, and only then reads a file of them.
PROGRAM = """
import sys
import httpx
import worldhost
from worldhost.transport import run_in_thread

world = worldhost.World("plain", "1", "CREATE TABLE t (id TEXT PRIMARY KEY) STRICT;")
with run_in_thread(world, config={"server": {"port": 0, "data_dir": "data"}}) as server:
    httpx.post(f"{server.url}/episodes", json={}, trust_env=False).raise_for_status()
print("worldhost_grading" in sys.modules)

from worldhost_evals.selection import fingerprint
print(fingerprint(worldhost.expect.load_scenarios("elsewhere.py")[0]))
"""


def test_the_bundled_kinds_keep_their_released_fingerprints():
    solution = [e.step("a", name="x"), e.step("b", {"y": e.result("x.id")}, error="no")]
    assert {
        name: fingerprint(Scenario("s", "Do it.", expectations=[kind], solution=solution))
        for name, kind in KINDS.items()
    } == RELEASED


def fingerprint_of(path, source):
    path.write_text(source)
    return fingerprint(e.load_scenarios(path)[0])


def test_the_fingerprint_of_a_new_kind_follows_its_values_and_its_code(tmp_path):
    edits = [
        ("", ""),
        ("abcdef", "abc"),
        (", 1)", ", 2)"),
        ("set(tags), limit", "set(tags), +limit"),
    ]
    sources = [OWN_KIND.replace(old, new) for old, new in edits]
    found = {fingerprint_of(tmp_path / f"{n}.py", source) for n, source in enumerate(sources)}
    assert len(found) == len(edits)


def test_serving_leaves_the_plugin_unloaded_and_another_process_agrees_on_fingerprints(tmp_path):
    (tmp_path / "elsewhere.py").write_text(OWN_KIND)
    ran = subprocess.run(
        [sys.executable, "-c", PROGRAM],
        cwd=tmp_path,
        env=os.environ | {"PYTHONHASHSEED": "7"},
        capture_output=True,
        text=True,
    )
    assert ran.stdout.split() == ["False", fingerprint_of(tmp_path / "here.py", OWN_KIND)], (
        ran.stderr
    )
