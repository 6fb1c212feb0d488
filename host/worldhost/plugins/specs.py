"""The host's hooks. An entry point names a module that implements one with `@worldhost.hookimpl`.

A hook may leave out the arguments that it does not use. None runs per call.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from worldhost.plugins.manager import hookimpl as hookimpl
from worldhost.plugins.manager import hookspec

if TYPE_CHECKING:
    from pathlib import Path

    from pydantic import BaseModel
    from typer import Typer

    from worldhost.episodes.players import Player
    from worldhost.instance.world import World
    from worldhost.lint import Rule
    from worldhost.models import Model, ModelSettings
    from worldhost.plugins.config import Config
    from worldhost.scenario.evidence import Evidence
    from worldhost.scenario.grade import Grade
    from worldhost.scenario.judging import Judge
    from worldhost.scenario.scenario import Scenario
    from worldhost.server.transport import Transport
    from worldhost.store.raw import RawAccess
    from worldhost.world.call import Middleware


@hookspec("worlds", firstresult=True)
def worldhost_world(argument: str | None) -> World | None:
    """The world that the entry point names. `argument` is what follows `name/`, if anything."""


@hookspec("middleware")
def worldhost_middleware() -> Mapping[str, Callable[..., Middleware]] | None:
    """Factories by name. Each takes its options as keywords."""


@hookspec("lints")
def worldhost_lint_rules() -> Iterable[Rule] | None:
    """Rules for `worldhost check`."""


@hookspec("transports", firstresult=True)
def worldhost_transport() -> Transport | None:
    """A way to reach episodes. Config enables it by the entry point's name."""


@hookspec("commands", firstresult=True)
def worldhost_command() -> Callable[..., Any] | Typer | None:
    """A Typer command function or group. `--help` imports its module, so keep that light."""


@hookspec("setup", noun="setup_sql runner", firstresult=True)
def worldhost_setup_sql(raw: RawAccess, sql: str) -> bool | None:
    """Run the text of the `setup_sql` reset option on a new instance, and return True.

    Return None to leave it to another plugin. Raise `OptionError` if it cannot be run.
    """


@hookspec("config", noun="config table", firstresult=True)
def worldhost_config() -> type[BaseModel] | None:
    """The model that checks a table of the config. The entry point's name is the table's."""


@hookspec("scenario_files", noun="scenario file", firstresult=True)
def worldhost_read_scenarios(
    path: Path, in_folder: bool, world: World | None
) -> list[Scenario] | None:
    """The scenarios in a file, or None if this plugin does not read such files.

    `in_folder` is True if the file was found in a folder, not named by the user. `world` is the
    world that they are for, if it is known. Raise `ScenarioFileError` for a mistake in the file.
    """


@hookspec("graders", firstresult=True)
def worldhost_grade(scenario: Scenario, evidence: Evidence) -> Grade | None:
    """The grade of an episode, or None to leave this scenario to another grader."""


@hookspec("models", noun="model API", firstresult=True)
def worldhost_model() -> Callable[[ModelSettings], Model] | None:
    """What opens a model behind the API that the entry point names, as in `--api NAME`."""


@hookspec("users", firstresult=True)
def worldhost_user(config: Config) -> Player | str | None:
    """Who plays the users of scenarios under `config`: a player, "script" or "person".

    Return None if the config asks nothing of this plugin. Then the script plays.
    """


@hookspec("judges", firstresult=True)
def worldhost_judge(config: Config) -> Judge | None:
    """Who decides the lines of a grade that need a judge, under `config`.

    It is called when the first such line is graded. Return None if the config asks nothing of
    this plugin.
    """
