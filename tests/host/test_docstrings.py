import importlib
import inspect
import pkgutil
from functools import cached_property

from public_surface import HANDED_OUT, MODULES, is_ours, is_public


def public_objects():
    for module in map(importlib.import_module, MODULES):
        home = module.__name__
        own = [k for k, v in list(vars(module).items()) if getattr(v, "__module__", None) == home]
        yield module.__name__, module
        for name in filter(is_public, getattr(module, "__all__", own)):
            yield f"{module.__name__}.{name}", getattr(module, name)
    for name, place in HANDED_OUT.items():
        yield name, pkgutil.resolve_name(place)


def functions_of(owner):
    for name, member in list(vars(owner).items()):
        if isinstance(member, property):
            member = member.fget
        elif isinstance(member, cached_property):
            member = member.func
        member = getattr(member, "__func__", member)
        if is_public(name) and inspect.isfunction(member) and is_ours(member):
            yield name, member


def has_docstring(value):
    # A dataclass or named tuple with none is given its own signature as one.
    return bool(value.__doc__) and not value.__doc__.startswith(f"{value.__name__}(")


def test_every_public_name_has_a_docstring():
    documentable = {}
    for name, value in public_objects():
        if inspect.ismodule(value) or (inspect.isfunction(value) and is_ours(value)):
            documentable[name] = value
        elif inspect.isclass(value) and is_ours(value):
            documentable[name] = value
            # In this order, a method that overrides another takes its place.
            for base in filter(is_ours, reversed(value.__mro__)):
                for key, function in functions_of(base):
                    inherited = documentable.get(f"{name}.{key}")
                    if function.__doc__ or inherited is None:
                        documentable[f"{name}.{key}"] = function
    assert "worldhost.World.instance" in documentable
    missing = {
        f"{value.__module__}: {value.__qualname__}" if callable(value) else name
        for name, value in documentable.items()
        if not has_docstring(value)
    }
    assert not missing, "\n".join(sorted(missing))
