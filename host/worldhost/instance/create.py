"""Making an instance: its stores, its `setup_sql`, then its startup hooks."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from worldhost.clock import Clock, to_iso, wall_ms
from worldhost.errors import DbError, OptionError, WorldBug
from worldhost.ids import Ids, new_episode_id
from worldhost.instance.actors import check_actor
from worldhost.instance.context import Ctx, InstanceInfo
from worldhost.instance.engine import Engine
from worldhost.instance.gate import here
from worldhost.instance.instance import Instance
from worldhost.instance.options import Options, check_startup, outer_middleware
from worldhost.instance.reading import Origin
from worldhost.instance.state import find_format
from worldhost.limits import Limits, get_limits
from worldhost.store.activity import Activity
from worldhost.store.fixtures import Fixture
from worldhost.store.raw import setup_access
from worldhost.store.store import Store
from worldhost.store.trouble import raise_if_the_machines
from worldhost.store.vfs import Log
from worldhost.store.workdir import workdir

if TYPE_CHECKING:
    from worldhost.instance.world import World


def _start_time(options: Options, frozen_at: int | None) -> int:
    """When the clock starts: at `now`, else when the fixture was frozen, else at the real time."""
    if options.now is None:
        return wall_ms() if frozen_at is None or options.clock_mode == "wall" else frozen_at
    if options.clock_mode == "wall":
        raise OptionError("a wall clock reads the real time; leave out `now`, or use another mode")
    if frozen_at is not None and options.now < frozen_at:
        raise OptionError(
            f"now is before {to_iso(frozen_at)}, when fixture '{options.fixture}' was frozen, so "
            "its rows would lie in the future; use that time or a later one"
        )
    return options.now


def _unstarted(
    world: World, options: Options, start: int | None, limits: Limits, id: str | None = None
) -> Instance:
    """An instance with its stores, on which neither `setup_sql` nor a startup hook has run."""
    if here.in_call:
        raise WorldBug("a tool cannot make an instance; add the world and use ctx.worlds instead")
    loaded = None if options.fixture is None else world._fixture_cache.load(options.fixture)
    if start is None:
        start = _start_time(options, None if loaded is None else loaded.now)
    folder = workdir()
    activity = Activity(Clock(start, options.clock_mode), limits, folder)
    stores, streams = [], set()
    for node in world._chains().plan.nodes:
        # Ids are seeded by world and scope. A path would be less stable: it changes when a
        # shorter route to a shared node is added. It only tells apart worlds of one name.
        stream = f"{node.world.name}\0{node.scope}"
        if stream in streams:
            stream += node.path
        streams.add(stream)
        ids, schema = Ids(f"{options.fixture}\0{options.seed}\0{stream}"), node.world._schema
        base = loaded.bases[node.index] if loaded else schema.blank(Clock(start), ids)
        stores.append(Store(node.path, schema, base, Log(folder), ids, activity))
    info = InstanceInfo(id or new_episode_id(), options.fixture, options.seed)
    outer = outer_middleware(options.middleware)
    world._chains().log_warnings(outer)
    engine = Engine(world, info, stores, [{} for _ in stores], outer, options.actor)
    return Instance(engine, Origin(world, options, loaded.fixture if loaded else None, start))


def create(
    world: World,
    options: Options,
    start: int | None = None,
    limits: Limits | None = None,
    id: str | None = None,
) -> Instance:
    """Make and start an instance. To repeat an earlier one, give its `start`, `limits` and `id`."""
    plan = world._chains().plan
    find_format(world, options.state_format)
    check_startup(plan, options.startup)
    try:
        instance = _unstarted(world, options, start, limits or get_limits(), id)
    except Exception as error:
        raise_if_the_machines(error)
        raise
    engine, start = instance._engine, instance._origin.start
    try:
        if options.setup_sql:
            _run_setup_sql(engine, options.setup_sql, start)
        hooks = [(node, hook) for node in plan.startup_order for hook in node.world._startup]
        if hooks:
            with engine.block(start, logging=False):
                for node, hook in hooks:
                    hook.run(engine.contexts[node.index], {**options.startup, **node.bound})
        if options.actor is not None:
            check_actor(engine, options.actor)
        if options.scenario and options.scenario.user:
            from worldhost.instance.conversation import Conversation, check_user

            check_user(options.scenario.user, plan)
            instance._conversation = Conversation(options.scenario.user, options.scenario.prompt)
        events = options.scenario.events if options.scenario else ()
        if events or engine.chains.timers:
            from worldhost.instance.event_queue import check_events

            check_events(events, plan)
            engine.need_schedule(events, start).adopt_timers(engine)
            instance._offer_evidence()
        if hooks or options.setup_sql:
            # What has been written so far is not the agent's.
            for store in engine.stores:
                store.files.size_at_start = store.files.size()
    except BaseException as error:
        instance.destroy()
        if isinstance(error, Exception) and not options.setup_sql:
            raise_if_the_machines(error)
        raise
    return instance


def _run_setup_sql(engine: Engine, sql: str, start: int) -> None:
    # Imported here, so that an instance without `setup_sql` does not search for plugins.
    from worldhost.plugins.calling import call_hook

    engine.activity.clock._hold(start)
    with setup_access(engine.stores) as raw:
        if not call_hook("setup", raw=raw, sql=sql):
            raise OptionError("no installed plugin ran setup_sql; reinstall worldhost")
    engine.activity.clock._held = None


def build_fixture(
    world: World,
    options: Options,
    fill: Callable[[Ctx[Any]], object],
    foreign_keys: bool,
    freeze_as: tuple[str, str, Path | None],
) -> Fixture:
    """Run `fill` on a new instance, and freeze it as `freeze_as`: `(id, description, folder)`."""
    with _unstarted(world, options, None, get_limits()) as instance:
        engine = instance._engine
        with engine.block(logging=False) as ctx:
            for store in engine.stores:
                store.prepare_for_loading(foreign_keys)
            fill(ctx)
            for each in engine.contexts:
                if broken := each.db.one("PRAGMA foreign_key_check"):
                    raise DbError(
                        f"FOREIGN KEY constraint failed: a row of '{broken['table']}' refers to "
                        f"a row of '{broken['parent']}' that does not exist"
                    )
        fixture_id, description, directory = freeze_as
        return instance.freeze(fixture_id, description, directory=directory)
