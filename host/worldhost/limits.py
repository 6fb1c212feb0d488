"""Every limit, in one place. The `[limits]` table of the config has the same keys."""

from __future__ import annotations

from dataclasses import dataclass, fields

from worldhost.errors import ConfigError

MIB = 1024 * 1024
# pydantic's JSON parser stops at 200 levels.
_DEEPEST_ARGUMENTS = 190


@dataclass(frozen=True, slots=True)
class Limits:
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


_current = Limits()


def get_limits() -> Limits:
    """The limits that new instances get."""
    return _current


def set_limits(limits: Limits) -> None:
    """Set the limits of the instances that this process makes from now on."""
    global _current
    _current = limits
