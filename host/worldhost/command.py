"""Public: what a command plugin needs. Importing it is cheap."""

from typing import TYPE_CHECKING

from worldhost.cli.flags import (
    ClockModeOption,
    ConfigOption,
    DataDirOption,
    FixtureOption,
    JsonOption,
    NowOption,
    ResetOptionsOption,
    SeedOption,
    TokenOption,
    WorldArgument,
    WorldOption,
    find_world,
    import_object,
    load_config,
    read_config,
    reset_options,
    world_name,
)
from worldhost.cli.main import main
from worldhost.cli.output import format_change, print_json, print_table
from worldhost.errors import did_you_mean, failing_line, printable
from worldhost.plugins.discovery import Plugin, find_plugins

if TYPE_CHECKING:
    from worldhost.plugins.config import Config as Config

__all__ = [
    "ClockModeOption",
    "ConfigOption",
    "DataDirOption",
    "FixtureOption",
    "JsonOption",
    "NowOption",
    "Plugin",
    "ResetOptionsOption",
    "SeedOption",
    "TokenOption",
    "WorldArgument",
    "WorldOption",
    "did_you_mean",
    "failing_line",
    "find_plugins",
    "find_world",
    "format_change",
    "import_object",
    "load_config",
    "main",
    "print_json",
    "print_table",
    "printable",
    "read_config",
    "reset_options",
    "world_name",
]
