"""A plugin host for synthetic worlds. Names load on first use, so that commands start quickly."""

import importlib
from typing import TYPE_CHECKING

from worldhost.version import __version__ as __version__

_HOMES = {
    "clock": "Clock ClockMode",
    "world.added": "AddedWorld CompositionError",
    "world.call": "Call Handler Middleware",
    "world.tool": "Tool",
    "errors": "ArgumentError CallTimeout CapacityError ConfigError DbError NoEpisode OptionError "
    "PluginError RecordingError ToolError UnknownEpisode UnknownTool WorldBug WorldhostError "
    "HostError QueryError did_you_mean printable",
    "scenario.grade": "Grade",
    "scenario.scenario": "Scenario",
    "scenario.user": "User UserReply",
    "ids": "Ids",
    "jsontext": "is_deeper_than",
    "limits": "Limits get_limits set_limits",
    "plugins.discovery": "register",
    "plugins.manager": "hookimpl",
    "plugins.worlds": "load_world",
    "instance.calllog": "CallRecord",
    "instance.context": "Ctx InstanceInfo WorldHandle Worlds",
    "instance.firing": "Firing",
    "instance.gate": "set_concurrency",
    "instance.instance": "Instance",
    "instance.state": "NodeReport",
    "instance.world": "World",
    "world.plan": "Node Plan Route",
    "store.db": "Db Exec",
    "store.fixtures": "Fixture",
    "store.records": "LogRecord",
    "store.schema": "sql_files",
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names.split()}
_FACADES = (
    "command",
    "expect",
    "fixtures",
    "helpers",
    "hooks",
    "jsonrpc",
    "lint",
    "recordings",
    "sandbox",
    "scenarios",
    "sqlite",
    "transport",
    "users",
)

if TYPE_CHECKING:
    from worldhost import expect as expect
    from worldhost import helpers as helpers
    from worldhost import hooks as hooks
    from worldhost.clock import Clock as Clock
    from worldhost.clock import ClockMode as ClockMode
    from worldhost.errors import ArgumentError as ArgumentError
    from worldhost.errors import CallTimeout as CallTimeout
    from worldhost.errors import CapacityError as CapacityError
    from worldhost.errors import ConfigError as ConfigError
    from worldhost.errors import DbError as DbError
    from worldhost.errors import HostError as HostError
    from worldhost.errors import NoEpisode as NoEpisode
    from worldhost.errors import OptionError as OptionError
    from worldhost.errors import PluginError as PluginError
    from worldhost.errors import QueryError as QueryError
    from worldhost.errors import RecordingError as RecordingError
    from worldhost.errors import ToolError as ToolError
    from worldhost.errors import UnknownEpisode as UnknownEpisode
    from worldhost.errors import UnknownTool as UnknownTool
    from worldhost.errors import WorldBug as WorldBug
    from worldhost.errors import WorldhostError as WorldhostError
    from worldhost.errors import did_you_mean as did_you_mean
    from worldhost.errors import printable as printable
    from worldhost.ids import Ids as Ids
    from worldhost.instance.calllog import CallRecord as CallRecord
    from worldhost.instance.context import Ctx as Ctx
    from worldhost.instance.context import InstanceInfo as InstanceInfo
    from worldhost.instance.context import WorldHandle as WorldHandle
    from worldhost.instance.context import Worlds as Worlds
    from worldhost.instance.firing import Firing as Firing
    from worldhost.instance.gate import set_concurrency as set_concurrency
    from worldhost.instance.instance import Instance as Instance
    from worldhost.instance.state import NodeReport as NodeReport
    from worldhost.instance.world import World as World
    from worldhost.jsontext import is_deeper_than as is_deeper_than
    from worldhost.limits import Limits as Limits
    from worldhost.limits import get_limits as get_limits
    from worldhost.limits import set_limits as set_limits
    from worldhost.plugins.discovery import register as register
    from worldhost.plugins.manager import hookimpl as hookimpl
    from worldhost.plugins.worlds import load_world as load_world
    from worldhost.scenario.grade import Grade as Grade
    from worldhost.scenario.scenario import Scenario as Scenario
    from worldhost.scenario.user import User as User
    from worldhost.scenario.user import UserReply as UserReply
    from worldhost.store.db import Db as Db
    from worldhost.store.db import Exec as Exec
    from worldhost.store.fixtures import Fixture as Fixture
    from worldhost.store.records import LogRecord as LogRecord
    from worldhost.store.schema import sql_files as sql_files
    from worldhost.world.added import AddedWorld as AddedWorld
    from worldhost.world.added import CompositionError as CompositionError
    from worldhost.world.call import Call as Call
    from worldhost.world.call import Handler as Handler
    from worldhost.world.call import Middleware as Middleware
    from worldhost.world.plan import Node as Node
    from worldhost.world.plan import Plan as Plan
    from worldhost.world.plan import Route as Route
    from worldhost.world.tool import Tool as Tool
else:
    __all__ = sorted(_HOME_OF)

    def __getattr__(name):
        if name in _FACADES:
            return importlib.import_module(f"worldhost.{name}")
        if name not in _HOME_OF:
            raise AttributeError(f"module 'worldhost' has no attribute '{name}'")
        globals()[name] = getattr(importlib.import_module(f"worldhost.{_HOME_OF[name]}"), name)
        return globals()[name]

    def __dir__():
        return [*__all__, *_FACADES]
