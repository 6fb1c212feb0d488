"""Every limit, in one place. The `[limits]` table of the config has the same keys."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, fields

from worldhost.errors import ConfigError

MIB = 1024 * 1024
# pydantic's JSON parser stops at 200 levels.
_DEEPEST_ARGUMENTS = 190


@dataclass(frozen=True, slots=True)
class Limits:
    """Bounds on what an agent may send, receive and make SQL do. Each must be above 0.

    The config reference says what happens past each. Raises `ConfigError` for a bad value.
    """

    argument_bytes: int = 4 * MIB
    argument_depth: int = 64
    frame_bytes: int = 32 * MIB
    result_bytes: int = 16 * MIB
    sql_rows: int = 10_000
    sql_bytes: int = 4 * MIB
    sql_steps: int = 50_000_000
    sql_seconds: float = 5.0
    call_seconds: float = 60.0

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            whole = type(field.default) is int
            if type(value) not in (int, int if whole else float) or not 0 < value < float("inf"):
                kind = "and an integer" if whole else "and finite"
                raise ConfigError(f"limits.{field.name} is {value!r}; it must be above 0, {kind}")
        if self.argument_depth > _DEEPEST_ARGUMENTS:
            raise ConfigError(f"limits.argument_depth must be at most {_DEEPEST_ARGUMENTS}")


# What `set_limits` was last given.
_default = Limits()
# The same, but with the changes of the config that a command has loaded.
_current = _default
_of_launcher: ContextVar[Limits | None] = ContextVar("worldhost limits", default=None)


def get_limits() -> Limits:
    """The limits that `world.instance()` gives now. In a tool, read `ctx.limits` instead."""
    return _of_launcher.get() or _current


def set_limits(limits: Limits) -> None:
    """Set the default limits of the instances that this process makes from now on.

    A server or a launcher keeps any limit that its own config names.
    """
    if not isinstance(limits, Limits):
        raise ConfigError(f"set_limits takes worldhost.Limits(...), not {limits!r:.80}")
    global _current, _default
    _current = _default = limits


def default_limits() -> Limits:
    """What `set_limits` was last given. A config takes from it the limits that it does not name."""
    return _default


def set_command_limits(limits: Limits) -> None:
    """Give `world.instance()` a command's limits, without making them other configs' default."""
    global _current
    _current = limits


@contextmanager
def using_limits(limits: Limits) -> Iterator[None]:
    """Give these limits to the instances that this thread makes inside the block."""
    token = _of_launcher.set(limits)
    try:
        yield
    finally:
        _of_launcher.reset(token)
