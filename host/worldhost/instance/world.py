"""`World`: a schema and tools, and the instances that run them."""

from __future__ import annotations

import copy
import os
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeAlias, TypeVar

from worldhost.clock import Clock, ClockMode
from worldhost.errors import OptionError, WorldBug, did_you_mean
from worldhost.instance.chains import Chains
from worldhost.instance.context import Ctx
from worldhost.instance.create import build_fixture, create
from worldhost.instance.fixture_cache import FixtureCache, Recipe
from worldhost.instance.instance import Instance
from worldhost.instance.options import Options, resolve
from worldhost.instance.running import run_tool
from worldhost.limits import Limits
from worldhost.names import FOLDER_NAME_RULE, is_folder_name
from worldhost.plugins.middleware import make_middleware
from worldhost.store.fixtures import Fixture, check_id, fixture_folders, load_fixture
from worldhost.store.schema import Schema
from worldhost.world.call import Middleware
from worldhost.world.declarations import Declarations, author_frame, sealing
from worldhost.world.plan import Plan, root_node
from worldhost.world.seal import seal

if TYPE_CHECKING:
    from worldhost.scenario.scenario import Scenario

Fill = TypeVar("Fill", bound=Callable[[Ctx[Any]], object])
ScenarioSource: TypeAlias = "Path | str | Callable[[], Iterable[Scenario]]"
MiddlewareEntry: TypeAlias = str | Mapping[str, Mapping[str, Any] | None] | Middleware

_reading_scenarios = threading.RLock()


class World(Declarations):
    """A mock of a product: a SQLite schema, and the tools that an agent calls on it.

    Declare tools, middleware and hooks with its decorators, then run it with `instance()`.

    Args:
        name: Names the world in addresses, recordings and folders.
        version: Any text. Fixtures and recordings note it.
        schema: The SQL that builds the tables. `sql_files` reads it from a folder.
        state_format: The default format of `Instance.state()`.
        default_clock_mode: The clock of an instance that names none.
        fixtures_dir: By default, `fixtures/` beside the module that makes the world.
        untracked_tables: Tables whose changes are left out of the log.
        numbered_columns: Ids and counters that the world's code numbers, each as `table.column`.
            In a new row, a grade lets them differ from the reference solution's.
        mcp_server_name: The name that MCP clients are told, as are `mcp_server_instructions`.
    """

    def __init__(
        self,
        name: str,
        version: str,
        schema: str,
        *,
        description: str | None = None,
        state_format: str = "worldhost.state/1",
        default_clock_mode: ClockMode = "running",
        fixtures_dir: Path | str | None = None,
        untracked_tables: Iterable[str] = (),
        numbered_columns: Iterable[str] = (),
        mcp_server_name: str | None = None,
        mcp_server_instructions: str | None = None,
    ) -> None:
        if not is_folder_name(name):
            raise WorldBug(f"{name!r} cannot name a world; {FOLDER_NAME_RULE}")
        if not isinstance(version, str) or not isinstance(schema, str):
            raise WorldBug(f"world '{name}' needs its version and its schema's SQL as text")
        if isinstance(untracked_tables, str):
            raise WorldBug(f"untracked_tables takes a list of names; write [{untracked_tables!r}]")
        if isinstance(numbered_columns, str):
            raise WorldBug(f"numbered_columns takes a list of names; write [{numbered_columns!r}]")
        super().__init__(name)
        self.version = version
        self.description = description
        self.default_state_format = state_format
        self.default_clock_mode = Clock(0, default_clock_mode).mode
        self.mcp_server_name = mcp_server_name
        self.mcp_server_instructions = mcp_server_instructions
        frame = author_frame(self)
        self.origin = frame.f_code.co_filename, frame.f_lineno
        self.package: str | None = frame.f_globals.get("__package__") or None
        beside = frame.f_globals.get("__file__") or os.path.join(os.getcwd(), "_")
        self.fixtures_dir = Path(fixtures_dir or Path(beside).parent / "fixtures").absolute()
        self._schema = Schema(name, schema, untracked_tables, numbered_columns)
        self._fixture_cache = FixtureCache(self)
        self._recipes: dict[str, Recipe] = {}
        self._scenarios: dict[str, Scenario] = {}
        self._unread_scenarios: list[ScenarioSource] = []

    @property
    def schema(self) -> str:
        """The SQL that builds the world's tables."""
        return self._schema.sql

    @property
    def schema_hash(self) -> str:
        """A SHA-256 of what the schema defines. Comments and white space do not change it."""
        return self._schema.hash

    @property
    def untracked_tables(self) -> tuple[str, ...]:
        """The tables whose changes are left out of the log."""
        return self._schema.untracked

    @property
    def numbered_columns(self) -> tuple[str, ...]:
        """The ids and counters that the world's code numbers, each as `table.column`."""
        return self._schema.numbered_names

    def use(self, name: str, /, **options: Any) -> None:
        """Add the middleware that a plugin offers as `name`, configured with `options`."""
        self._add_middleware(name, make_middleware(name, options))

    def add_sql_function(self, name: str, fn: Callable[..., Any], count: int = -1) -> None:
        """Give every connection `fn(clock, *arguments)`, whose result depends on those alone.

        `count` is the number of its arguments in SQL, or -1 for any. Add it before any instance.
        `inspect()` and `setup_sql` have the functions of the root world only.
        """
        self._schema.functions[name, count] = fn

    def plan(self) -> Plan:
        """The world's nodes and the route of each tool. It is built again after a declaration.

        Raises `CompositionError` if the added worlds do not fit together.
        """
        return self._chains().plan

    def _chains(self) -> Chains:
        chains: Chains | None = self._sealed
        if chains is None:
            with sealing:
                chains = self._sealed = self._sealed or Chains(seal(root_node(self)), run_tool)
        return chains

    def list_tools(self) -> list[dict[str, Any]]:
        """What agents see, whoever they are: `[{name, description, input_schema}]`."""
        return [
            {"name": name, "description": r.tool.description, "input_schema": r.tool.input_schema}
            for name, r in self.plan().routes.items()
        ]

    def list_tools_for(self, actor: str | None) -> list[dict[str, Any]]:
        """`list_tools`, without those limited to others. None stands for an agent with no name."""
        plan = self.plan()
        closed = plan.routes.keys() - plan.routes_for(actor).keys()
        return [tool for tool in self.list_tools() if tool["name"] not in closed]

    def instance(
        self,
        fixture: str | None = None,
        *,
        seed: int | None = None,
        now: datetime | str | None = None,
        clock_mode: ClockMode | None = None,
        startup: Mapping[str, Any] | None = None,
        setup_sql: str | None = None,
        state_format: str | None = None,
        middleware: Sequence[MiddlewareEntry] | MiddlewareEntry | None = None,
        scenario: Scenario | str | None = None,
        actor: str | None = None,
    ) -> Instance:
        """Start a private run of the world. Use it in a `with` block.

        Raises `OptionError` for a bad option. One that is None takes the scenario's value, if any.

        Args:
            fixture: The id of the rows to start from. By default, only the schema is run.
            seed: Decides what `ctx.ids` and SQL's `random()` give.
            now: When the clock starts. By default, the fixture's time, or else the real time.
            clock_mode: `fixed`, `tick`, `running` or `wall`.
            startup: Keywords for the startup hooks.
            setup_sql: Row changes to make before the startup hooks run.
            state_format: The default format of `state()`.
            middleware: Runs outside the world's own: names, `{name: options}` or functions.
            scenario: A task or its id, for `grade()` to score.
            actor: Who the agent is. World code reads it as `ctx.actor`.
        """
        given = {
            "fixture": fixture,
            "seed": seed,
            "now": now,
            "clock_mode": clock_mode,
            "startup": startup,
            "setup_sql": setup_sql,
            "state_format": state_format,
            "middleware": middleware,
            "scenario": scenario,
            "actor": actor,
        }
        return create(self, resolve(self, given))

    def _create(
        self, options: Options, start: int | None, limits: Limits | None, id: str | None = None
    ) -> Instance:
        return create(self, options, start, limits, id)

    def fixtures(self) -> list[Fixture]:
        """The fixtures that are frozen in `fixtures_dir`, by id."""
        return [load_fixture(folder) for folder in fixture_folders(self.fixtures_dir)]

    def fixture_ids(self) -> list[str]:
        """The ids of the frozen fixtures and of those built on demand. None is read or built."""
        return self._fixture_cache.ids()

    def fixture(self, id: str) -> Fixture:
        """The fixture `id`, built now if it is on demand. Raises `OptionError` if there is none."""
        return self._fixture_cache.find(id)

    def build_fixture(
        self,
        id: str,
        description: str,
        fill: Callable[[Ctx[Any]], object],
        *,
        parent: str | None = None,
        now: datetime | str | None = None,
        seed: int | None = None,
        directory: Path | str | None = None,
        foreign_keys: bool = True,
    ) -> Fixture:
        """Freeze what `fill(ctx)` writes, with no startup hooks and no log, in bounded memory.

        References are checked at the end, so rows may come in any order. `foreign_keys=False`
        also turns off cascades while `fill` runs, which makes a large load much faster.
        """
        check_id(id)
        options = resolve(
            self, {"fixture": parent, "now": now, "seed": seed, "clock_mode": "fixed"}
        )
        folder = None if directory is None else Path(directory)
        return build_fixture(self, options, fill, foreign_keys, (id, description, folder))

    def fixture_on_demand(
        self, id: str, *, description: str, now: datetime | str, cache_key: Callable[[], str]
    ) -> Callable[[Fill], Fill]:
        """Decorate `fill(ctx)`, which builds the fixture `id` when it is first used.

        The result is kept in the user's cache folder, and built again when `cache_key()` changes.
        """
        check_id(id)

        def register(fill: Fill) -> Fill:
            self._recipes[id] = Recipe(fill, description, Clock(now).iso(), cache_key)
            return fill

        return register

    def add_scenario(self, scenario: Scenario) -> None:
        """Add a task. Raises `WorldBug` if another has the same id."""
        if self._scenarios.setdefault(scenario.id, scenario) is not scenario:
            raise WorldBug(
                f"world '{self.name}' has a scenario '{scenario.id}' already; rename one"
            )

    def add_scenarios(self, source: ScenarioSource) -> None:
        """Add a file or folder of scenarios, or a function that makes them; read on first use."""
        self._unread_scenarios.append(source)

    def scenarios(self) -> list[Scenario]:
        """All the world's scenarios. Sources given to `add_scenarios` are read now."""
        with _reading_scenarios:
            while self._unread_scenarios:
                from worldhost.scenario.files import load_scenarios

                source, before = self._unread_scenarios[0], dict(self._scenarios)
                try:
                    read = source() if callable(source) else load_scenarios(Path(source), self)
                    for scenario in read:
                        self.add_scenario(scenario)
                except BaseException:
                    self._scenarios = before
                    raise
                del self._unread_scenarios[0]
        return list(self._scenarios.values())

    def scenario(self, id: str) -> Scenario:
        """The scenario `id`. Raises `OptionError` if there is none."""
        if self._unread_scenarios:
            self.scenarios()
        if not isinstance(id, str) or id not in self._scenarios:
            from worldhost.scenario.unmade import why_unmade

            if reason := why_unmade(str(id), self._scenarios.values()):
                raise OptionError(reason)
            hint = did_you_mean(str(id)[:128], self._scenarios)
            raise OptionError(
                f"world '{self.name}' has no scenario {id!r:.128}."
                + (hint or f" It has: {', '.join(list(self._scenarios)[:20]) or 'none'}")
            )
        return self._scenarios[id]

    def without_scenarios(self) -> Self:
        """A copy of the world with no scenarios, to give another set. This one does not change."""
        twin = copy.copy(self)
        twin._scenarios, twin._unread_scenarios = {}, []
        return twin

    def __copy__(self) -> Self:
        twin = super().__copy__()
        twin._fixture_cache = FixtureCache(twin)
        twin._schema = copy.copy(self._schema)
        twin._schema.functions = dict(self._schema.functions)
        return twin

    def __repr__(self) -> str:
        return f"<World {self.name} {self.version}>"
