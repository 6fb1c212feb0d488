"""What a generated world will hold, whatever it was made from. Types and values are source."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from worldhost import World

Action: TypeAlias = Literal["get", "list", "create", "update", "delete", "unwritten"]
# The keys that lead to a value inside a call's arguments or its result.
Steps: TypeAlias = tuple[str, ...]


@dataclass(frozen=True)
class Argument:
    """One parameter of a tool. With no default, it is required."""

    name: str
    annotation: str
    default: str | None = None
    description: str = ""


@dataclass(frozen=True)
class Input:
    """A value that a call can give, with samples for the scenarios and tests."""

    steps: Steps
    column: str | None
    required: bool
    samples: tuple[Any, ...]
    # The table and column whose values it must hold, in place of the samples.
    refers_to: tuple[str, str] | None = None


@dataclass
class Operation:
    """One tool."""

    name: str
    action: Action
    description: str
    arguments: list[Argument] = field(default_factory=list)
    # The arguments of `api.route`, if it has a route.
    route: str = ""
    # Its method and path, with the arguments' names as placeholders.
    request: tuple[str, str] | None = None
    # For each column that picks the row or its parent, the argument.
    keys: dict[str, str] = field(default_factory=dict)
    # For each column that it filters by or writes, an expression.
    values: dict[str, str] = field(default_factory=dict)
    # More keywords for the `Table` method: the paging of a list, or what a replacement keeps.
    options: dict[str, str] = field(default_factory=dict)
    # A PUT may clear what it leaves out, and may insert these values if there is no such row.
    replaces: bool = False
    inserts: dict[str, str] | None = None
    # Lines that come before the result.
    preamble: list[str] = field(default_factory=list)
    # The result, from `row`, or for a list from `found`. None returns nothing.
    result: str | None = "row"
    result_type: str = "Row"
    inputs: list[Input] = field(default_factory=list)
    # Where the result shows each column. For a list, `rows_at` leads to its items.
    shown: dict[str, Steps] = field(default_factory=dict)
    rows_at: Steps = ()


@dataclass
class Entity:
    """One table, as `tables.py` declares it."""

    table: str
    constant: str
    noun: str
    # The keywords of `Table`.
    declaration: dict[str, Any] = field(default_factory=dict)
    # The entity that its rows belong to, and for each of that one's columns, this one's.
    parent: tuple[Entity, dict[str, str]] | None = None


@dataclass
class Module:
    """One file in `tools/`."""

    name: str
    summary: str
    entity: Entity | None = None
    # Functions that its tools share.
    helpers: list[str] = field(default_factory=list)
    operations: list[Operation] = field(default_factory=list)


@dataclass
class Blueprint:
    """A whole world. `origin` names its folder of templates."""

    origin: Literal["openapi", "database"]
    description: str
    schema: str
    modules: list[Module]
    fixture: str
    # Builds that fixture, and returns more notes.
    build_fixture: Callable[[World], list[str]]
    # The source of each type in `models.py`, by name.
    models: dict[str, str] = field(default_factory=dict)
    # What `world.py` ends with, and further files of the package.
    api: str = ""
    files: dict[str, str] = field(default_factory=dict)
    # What was left out or changed, a sentence each.
    notes: list[str] = field(default_factory=list)

    @property
    def entities(self) -> list[Entity]:
        return [module.entity for module in self.modules if module.entity]
