"""All that worldhost offers to programs, as lines of text."""

import ast
import dataclasses
import importlib.util
import inspect
import pkgutil
import textwrap
from pathlib import Path

import typer

from worldhost.command import find_plugins, read_config
from worldhost.transport import create_app

FACADES = (
    "command",
    "expect",
    "fixtures",
    "helpers",
    "jsonrpc",
    "lint",
    "recordings",
    "sandbox",
    "sqlite",
    "transport",
    "users",
)
MODULES = [
    "worldhost",
    *(f"worldhost.{name}" for name in FACADES),
    "worldhost.scenarios",
    "worldhost.hooks",
    "worldhost.models",
    "worldhost_evals",
    "worldhost_evals.trl",
    "worldhost_http",
    "worldhost_http.xmlrpc",
    "worldhost_openenv",
]
# Classes that programs are handed, but never import.
HANDED_OUT = {"worldhost.command.Config": "worldhost.plugins.config:Config"}


def command_flags():
    """Each command's flags and positional arguments, by the words that name it."""
    app = typer.Typer()
    for plugin in find_plugins("commands"):
        loaded = plugin.load()
        if isinstance(loaded, typer.Typer):
            app.add_typer(loaded, name=plugin.name)
        else:
            app.command(plugin.name)(loaded)

    def walk(words, command):
        if words:
            yield (
                words.strip(),
                [flag for p in command.params for flag in (*p.opts, *p.secondary_opts)],
            )
        for name, inner in getattr(command, "commands", {}).items():
            yield from walk(f"{words} {name}", inner)

    return dict(walk("", typer.main.get_command(app)))


def shape(function):
    """The signature without its annotations, which print differently on each Python."""

    def plain(parameter):
        default = parameter.default
        simple = default is parameter.empty or isinstance(default, str | int | float | None)
        return parameter.replace(annotation=parameter.empty, default=default if simple else ...)

    parameters = map(plain, inspect.signature(function).parameters.values())
    return str(inspect.Signature(list(parameters))).replace("Ellipsis", "...")


def is_ours(value):
    return str(getattr(value, "__module__", "")).startswith("worldhost")


def is_public(name):
    return not name.startswith("_") and name != "model_post_init"  # pydantic adds that one.


def instance_attributes(owner):
    """The names that the class annotates, and those that its methods set on `self`."""
    yield from inspect.get_annotations(owner)
    try:
        source = inspect.getsource(owner)
    except (OSError, TypeError):  # A class that was made by a call has no source.
        return
    for node in ast.walk(ast.parse(textwrap.dedent(source))):
        is_stored = isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
        if is_stored and getattr(node.value, "id", None) == "self":
            yield node.attr


def members(name, owner):
    found = {
        key: value
        for base in reversed(owner.__mro__)
        if is_ours(base)
        for key, value in vars(base).items()
    }
    if dataclasses.is_dataclass(owner):
        found |= dict.fromkeys(field.name for field in dataclasses.fields(owner))
    for base in filter(is_ours, owner.__mro__):
        found = dict.fromkeys(instance_attributes(base)) | found
    for key, value in found.items():
        function = getattr(value, "__func__", value)
        if inspect.isfunction(function) and (key == "__init__" or is_public(key)):
            yield f"{name}.{key}{shape(function)}"
        elif is_public(key):
            yield f"{name}.{key}"


def python_names():
    for module in map(importlib.import_module, MODULES):
        declared = getattr(module, "__all__", None) or [
            name
            for name, value in vars(module).items()
            if not name.startswith("_") and getattr(value, "__module__", None) == module.__name__
        ]
        for name in declared:
            value, dotted = getattr(module, name), f"{module.__name__}.{name}"
            yield dotted + (shape(value) if inspect.isfunction(value) else "")
            if inspect.isclass(value) and is_ours(value):
                yield from members(dotted, value)
    for dotted, place in HANDED_OUT.items():
        yield from members(dotted, pkgutil.resolve_name(place))
    config = read_config()
    for plugin in find_plugins("config"):
        if hasattr(config, plugin.name):
            yield f"worldhost.command.Config.{plugin.name}"


def inspect_task():
    """Read from its source, because importing it needs the `inspect` extra."""
    source = Path(importlib.util.find_spec("worldhost_evals.inspect_task").origin).read_text()
    (function,) = (n for n in ast.parse(source).body if getattr(n, "name", "") == "world_task")
    for argument in (*function.args.args, *function.args.kwonlyargs):
        argument.annotation = None
    yield f"worldhost_evals.inspect_task.world_task({ast.unparse(function.args)})"


def pytest_fixtures():
    module = importlib.import_module("worldhost_authoring.pytest_plugin")
    for name, value in vars(module).items():
        if "Fixture" in type(value).__name__:
            yield f"pytest fixture {name}"


def routes():
    for route in create_app("projecttracker").routes:
        kind = "SOCKET" if "WebSocket" in type(route).__name__ else "ANY"
        for method in set(getattr(route, "methods", None) or [kind]) - {"HEAD"}:
            yield f"route {route.path} {method}"


def surface():
    commands = command_flags().items()
    flags = [f"command {name} {f}" for name, each in commands for f in each if f.startswith("-")]
    return sorted({*python_names(), *inspect_task(), *pytest_fixtures(), *routes(), *flags})
