import pytest

IMPORTS_MORE = {"__init__.py": "from .world import world\nfrom . import tools, more\n"}

EXAMPLES = {
    "wall clock": """
        import datetime, time as t
        from datetime import date, datetime as dt
        from time import *

        moment = datetime.datetime

        def stamp(factory=dt.utcnow):  # !WH201
            from time import time_ns as nanos
            datetime.datetime.now(datetime.UTC).isoformat()  # !WH201
            date.today()  # !WH201
            t.time()  # !WH201
            nanos()  # !WH201
            moment.now()  # !WH201
            monotonic()  # !WH201
            t.strftime("%Y")  # !WH201
        """,
    "no wall clock": """
        import time
        from datetime import date, datetime

        def stamp(ctx, date):
            "Not datetime.now()."
            date.today()  # nor time.time()
            [time.time() for time in ctx.state]
            time.strftime("%Y", time.gmtime(0))
            return ctx.clock.now().time(), datetime.fromisoformat(ctx.clock.iso())
        """,
    "unseeded": """
        import os, random as r, secrets, uuid
        from random import Random, choice as pick
        from uuid import uuid4 as new_id

        SHARED = Random(7)  # !WH203

        class Row:
            r = 1

            def draw(self):
                r.randint(1, 6)  # !WH203
                pick("ab")  # !WH203
                secrets.token_hex()  # !WH203
                uuid.uuid4().hex  # !WH203
                dict(default_factory=new_id)  # !WH203
                os.urandom(4)  # !WH203
                Random()  # !WH203
        """,
    "seeded": """
        import random, secrets, uuid

        def draw(ctx, source: random.Random):
            secrets.compare_digest("a", "b")
            return random.Random(7).random(), uuid.UUID(ctx.ids.uuid()), ctx.ids.random.random()

        def shadow(ctx):
            random = ctx.ids.random
            return random.choice("ab")
        """,
    "ignored": """
        import time, uuid
        def stamp():
            time.time(), uuid.uuid4()  # worldhost: ignore[WH201,WH203] for the log only
            time.time(), uuid.uuid4()  # noqa  # worldhost: ignore[WH201] !WH203
            time.time(), "# worldhost: ignore[WH201]"  # !WH201
        """,
    "no description": """
        from .world import world

        @world.tool(
            read_only=True,
        )
        def bare(ctx) -> None: ...  # !WH205

        @world.tool(description=" ")
        def blank(ctx) -> None: ...  # !WH205
        """,
    "described or hidden": """
        from .world import world

        @world.tool(description="Do nothing.")
        def told(ctx) -> None: ...

        @world.tool(hidden=True)
        def unseen(ctx) -> None: ...
        """,
    "an instance in a call": """
        from . import world as notes

        def sandbox():
            return notes.instance()  # !WH208

        @notes.tool(description="Try it.")
        def rehearse(ctx) -> None:
            with notes.instance() as inst:  # !WH208
                sandbox()

        @notes.middleware
        def shadow(ctx, call, next_):
            other_world = ctx.state["other"]
            other_world.instance()  # !WH208

        @notes.on_advance
        def overnight(context, since, until):
            notes.instance()  # !WH208
            context.worlds.bank  # !WH209
        """,
    "an instance outside any call": """
        from .world import world

        def build_fixture():
            return world.instance()

        @world.tool(description="Describe a server.")
        def describe(ctx) -> str:
            return ctx.state["cloud"].instance(ctx.instance.id)
        """,
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_module(project, name):
    project.write({**IMPORTS_MORE, "more.py": EXAMPLES[name]})
    project.assert_finds_marked_lines()


def test_an_alias_is_followed_from_module_to_module(project):
    project.write(
        {
            "compat.py": "from time import time as now",
            "more.py": "from .compat import now\ndef f(): return now()  # !WH201",
        }
    )
    project.assert_finds_marked_lines()


def test_middleware_and_tests_may_read_the_clock(project):
    timing = "import time\ndef f(): return time.perf_counter()"
    project.write({"middleware.py": timing, "tests/helper.py": timing})
    project.extend_world("from . import middleware")
    assert project.findings() == []


def test_modules_that_nothing_imports(project):
    project.write(
        {
            "tools/forgotten.py": "LIMIT = 1  # !WH301",
            "middleware/__init__.py": "",
            "middleware/log.py": "from ..world import world  # !WH301",
            "admin.py": "from jotter import world  # !WH301\n@world.tool\ndef f(ctx) -> None: ...",
        }
    )
    assert "jotter.admin" in project.assert_finds_marked_lines()[0]["message"]


def test_modules_that_register_nothing_need_no_import(project):
    project.write(
        {
            "tools/_slow.py": "LIMIT = 1",
            "tools/__init__.py": "from . import notes\ndef f():\n    from ._slow import LIMIT",
            "recipe.py": "from .world import world\ndef build(): world.instance()",
        }
    )
    assert project.findings() == []


def test_a_world_in_one_file_is_checked_without_its_neighbours(project):
    single = """
        import time, worldhost
        world = worldhost.World("one", "1", "CREATE TABLE a (id TEXT PRIMARY KEY)")  # !WH101

        @world.tool
        def stamp(ctx) -> float:  # !WH205
            world.instance()  # !WH208
            return time.time()  # !WH201
        """
    project.write({"single.py": single, "other.py": "import time\ntime.time()"}, project.root)
    project.assert_finds_marked_lines("single:world")


def test_a_world_made_in_a_subpackage_is_checked_with_its_tools(project):
    project.write(
        {
            "core/__init__.py": "import worldhost\nworld = worldhost.World('jotter', '1', '')",
            "world.py": "from .core import world",
            "tools/forgotten.py": "LIMIT = 1  # !WH301",
        }
    )
    project.assert_finds_marked_lines()
