"""All that worldhost offers to programs, as lines of text."""

import dataclasses
import importlib
import inspect

import typer

from worldhost.command import find_plugins
from worldhost.transport import create_app

FACADES = ("command", "expect", "fixtures", "helpers", "lint", "recordings", "sandbox", "transport")
MODULES = [
    "worldhost",
    *(f"worldhost.{name}" for name in FACADES),
    "worldhost_http",
    "worldhost_http.xmlrpc",
    "worldhost_openenv",
]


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


def members(name, owner):
    found = {
        key: value
        for base in reversed(owner.__mro__)
        if is_ours(base)
        for key, value in vars(base).items()
    }
    if dataclasses.is_dataclass(owner):
        found |= dict.fromkeys(field.name for field in dataclasses.fields(owner))
    for key, value in found.items():
        function = getattr(value, "__func__", value)
        if inspect.isfunction(function) and (key == "__init__" or not key.startswith("_")):
            yield f"{name}.{key}{shape(function)}"
        elif not key.startswith("_"):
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


def routes():
    for route in create_app("projecttracker").routes:
        kind = "SOCKET" if "WebSocket" in type(route).__name__ else "ANY"
        for method in set(getattr(route, "methods", None) or [kind]) - {"HEAD"}:
            yield f"route {route.path} {method}"


def surface():
    commands = command_flags().items()
    flags = [f"command {name} {f}" for name, each in commands for f in each if f.startswith("-")]
    return sorted({*python_names(), *routes(), *flags})
