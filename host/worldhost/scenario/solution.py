"""A scenario's reference solution, and running it."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias

from worldhost.errors import DbError, QueryError, ToolError, WorldBug, failing_line
from worldhost.names import WORLD

if TYPE_CHECKING:
    from worldhost.scenario.scenario import Scenario

Caller: TypeAlias = Callable[..., Any]
"""What a solution calls tools through: `call(name, arguments)`, such as `Instance.invoke`.

A call by a further agent is `call(name, arguments, actor="bo")`.
"""
Solver: TypeAlias = Callable[[Caller], Any]
"""A solution written as a function: it takes a `Caller` and returns the final answer."""

_SQLITE_CONSTRAINT = 19


class SolutionError(WorldBug):
    """A reference solution that does not run as declared. `problems` has a line for each fault."""

    def __init__(self, scenario: str, problems: Sequence[str] = ()) -> None:
        super().__init__(scenario, tuple(problems))
        self.problems = tuple(problems)

    def __str__(self) -> str:
        return f"the solution of scenario '{self.args[0]}' fails: {'; '.join(self.problems)}"


@dataclass(frozen=True)
class Step:
    """One call of a reference solution. It is usually written `expect.step(tool, arguments)`.

    Attributes:
        tool: The tool's name.
        arguments: Its arguments. An `expect.result` may stand for any value in them.
        error: The code that the call must fail with, if it is meant to fail.
        name: A name by which `expect.result` can refer to this step's result.
        actor: The further agent that makes the call. By default, the episode's own agent does.
    """

    tool: str
    arguments: Mapping[str, Any] = field(default_factory=dict)
    error: str | None = field(default=None, kw_only=True)
    name: str | None = field(default=None, kw_only=True)
    actor: str | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if not isinstance(self.tool, str) or not isinstance(self.arguments, Mapping):
            raise WorldBug("a step takes a tool's name and a mapping of its arguments")
        if not isinstance(self.error, str | None):
            raise WorldBug(f"the error of step {self.tool} must be a code, such as 'not_found'")
        if self.name is not None and not (isinstance(self.name, str) and self.name.isidentifier()):
            raise WorldBug(f"the name of step {self.tool} must be one word, such as 'found'")
        if self.actor is not None and not (isinstance(self.actor, str) and self.actor):
            raise WorldBug(f"the actor of step {self.tool} must be a name, as text")
        if self.actor == WORLD:
            raise WorldBug(f"step {self.tool} cannot be taken by '{WORLD}'; make it an event")


@dataclass(frozen=True)
class Result:
    """Part of an earlier step's result. It is usually written `expect.result(path)`.

    `path` is the step's name followed by keys and list positions, with dots between them:
    `found.0.id` is the `id` of the first item that the step named `found` returned.
    """

    path: str

    def __post_init__(self) -> None:
        if not isinstance(self.path, str) or not self.path:
            raise WorldBug("result takes a path that starts at a step's name, such as 'found.0.id'")

    def read(self, results: Mapping[str, Any]) -> Any:
        """Copy the value at `path` out of results by step name. Raises `WorldBug` if absent."""
        value: Any = results
        for part in self.path.split("."):
            try:
                if isinstance(value, Mapping):
                    value = value[part]
                elif isinstance(value, list | tuple):
                    value = value[int(part)]
                else:
                    value = getattr(value, part)
            except (LookupError, ValueError, AttributeError):
                raise WorldBug(
                    f"result '{self.path}' finds no '{part}' in {value!r:.120}"
                ) from None
        return copy.deepcopy(value)


def _fill(value: Any, read: Callable[[Result], Any]) -> Any:
    """A copy of `value` with each `Result` read, so that no tool can alter the scenario."""
    if isinstance(value, Result):
        return read(value)
    if isinstance(value, Mapping):
        return {key: _fill(item, read) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_fill(item, read) for item in value)
    return value if isinstance(value, str) else copy.deepcopy(value)


def check_references(steps: Sequence[Step], answer: Any) -> None:
    """Raise `WorldBug` if two steps share a name, or a `Result` names no earlier step."""
    named: set[str] = set()

    def check(result: Result) -> None:
        name = result.path.partition(".")[0]
        if name not in named:
            raise WorldBug(f"result '{result.path}' needs an earlier step with the name '{name}'")

    for step in steps:
        _fill(step.arguments, check)
        if step.name in named:
            raise WorldBug(f"two steps have the name '{step.name}'; rename one")
        if step.name:
            named.add(step.name)
    _fill(answer, check)


def run_solution(scenario: Scenario, call: Caller) -> Any:
    """Make the reference solution's calls through `call(name, arguments)`; return its answer.

    Raises `SolutionError`, a `WorldBug`, naming every step that does not do as it declares.
    """
    if scenario.solution is None:
        raise SolutionError(scenario.id, ["it has no reference solution; add one"])
    if callable(scenario.solution):
        return _run_function(scenario.id, scenario.solution, call)
    results: dict[str, Any] = {}
    problems: list[str] = []

    def read(result: Result) -> Any:
        try:
            return result.read(results)
        except WorldBug as error:
            # If an earlier step failed, that explains the missing result, so report that step.
            raise SolutionError(scenario.id, problems or [str(error)]) from None

    for number, step in enumerate(scenario.solution, 1):
        arguments, label = _fill(step.arguments, read), f"step {number} ({step.tool})"
        # A caller that knows nothing of actors still serves the solutions that name none.
        by = {} if step.actor is None else {"actor": step.actor}
        try:
            result = call(step.tool, arguments, **by)
        except ToolError as error:
            result = error.to_dict()
            if error.code != step.error:
                if crash := _crash_behind(error):
                    # What the later steps do would only be a consequence.
                    problems.append(f"{label} crashed with {crash}: fix the tool or the schema")
                    break
                problems.append(
                    f"{label} raised {error.code} ({error.message}), which it does not declare: "
                    f"fix the step or give it error='{error.code}'"
                )
                continue
        else:
            if step.error is not None:
                problems.append(f"{label} declares the error {step.error} but succeeded: remove it")
        if step.name:
            results[step.name] = result
    if problems:
        raise SolutionError(scenario.id, problems)
    return _fill(scenario.answer, read)


def _run_function(scenario: str, solve: Solver, call: Caller) -> Any:
    try:
        return solve(call)
    except ToolError as error:
        problem = f"a call raised {error.code} ({error.message}): fix the call, or catch ToolError"
        if crash := _crash_behind(error):
            problem = f"a call crashed with {crash}: fix the tool or the schema"
        raise SolutionError(scenario, [problem]) from error
    except WorldBug:
        raise
    except Exception as error:
        raise SolutionError(scenario, [describe_failure(error)]) from error


def _crash_behind(error: ToolError) -> str | None:
    """The fault in the world that `error` reports, or None if the tool meant to refuse the call."""
    cause: BaseException = error
    while isinstance(cause, ToolError) and isinstance(cause.__cause__, ToolError):
        cause = cause.__cause__
    if isinstance(cause, DbError) and not isinstance(cause, QueryError):
        # A world may leave it to a constraint to refuse a write.
        is_constraint = (cause.sqlite_code or 0) & 0xFF == _SQLITE_CONSTRAINT
        is_reworded = error.message != cause.message and "no such " not in cause.sqlite_message
        if is_constraint or is_reworded:
            return None
        place = failing_line(cause)
        return cause.sqlite_message + (f" at {place[0]}:{place[1]}" if place else "")
    if error.message == "internal error" and cause.__cause__ is not None:
        return describe_failure(cause.__cause__)
    return None


def describe_failure(error: BaseException) -> str:
    """An exception's type and message, with the line of the author's code that raised it."""
    place = failing_line(error)
    return f"{type(error).__name__}: {error}" + (f" at {place[0]}:{place[1]}" if place else "")
