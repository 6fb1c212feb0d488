"""`Scenario`: a task, how to judge it, and one way to do it."""

from __future__ import annotations

import copy
import random
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from worldhost.errors import WorldBug, did_you_mean
from worldhost.names import FOLDER_NAME_RULE, STARTING_OPTIONS, is_folder_name
from worldhost.scenario.event import Event, check_event_names
from worldhost.scenario.expectation import Expectation
from worldhost.scenario.solution import Solver, Step, check_references
from worldhost.scenario.user import User

if TYPE_CHECKING:
    from worldhost.scenario.answer_type import AnswerType


@dataclass(frozen=True, eq=False)
class Scenario:
    """A task for an agent, with what is expected of it and one way to do it.

    Raises `WorldBug` if a field is of the wrong kind, or `reset` names an unknown option.

    Attributes:
        id: Its name, unique in its world and usable as a folder's name.
        prompt: What the agent is asked. The agent sees only this and `system`. With a `user` it
            is the user's first message, and may be left out.
        expectations: What must hold at the end, made with `worldhost.expect`.
        solution: The reference solution: a list of `expect.step`s, or a function that takes
            `call(name, arguments)` and returns the answer.
        answer: The final answer of a solution that is a list of steps.
        answer_type: The type of the final answer: any that a tool's argument can have. `submit`
            publishes its schema and refuses other values. By default, the answer is free text.
        system: An optional system prompt.
        events: Calls that others make while the agent works, made with `expect.event`.
        user: Whom the agent talks with, which makes the episode a conversation.
        reset: The options that an episode starts with, such as `fixture` and `seed`.
        tags: Labels to select it by.
        doing_nothing_passes: Declares that an idle agent is meant to pass.
        partial_credit: If False, the score is 1 or 0.
        accepted_findings: The findings of `worldhost audit` that are meant, each with the reason.
        origin: The file and line that declare it. By default, where it was constructed.
    """

    id: str
    prompt: str = ""
    _: KW_ONLY
    expectations: Sequence[Expectation] = field(default=(), repr=False)
    solution: Sequence[Step] | Solver | None = field(default=None, repr=False)
    answer: Any = field(default=None, repr=False)
    answer_type: Any = field(default=None, repr=False)
    system: str | None = field(default=None, repr=False)
    events: Sequence[Event] = field(default=(), repr=False)
    user: User | None = field(default=None, repr=False)
    reset: Mapping[str, Any] = field(default_factory=dict)
    tags: Sequence[str] = ()
    doing_nothing_passes: bool = False
    partial_credit: bool = True
    accepted_findings: Mapping[str, str] = field(default_factory=dict, repr=False)
    origin: tuple[str, int] | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if not is_folder_name(self.id):
            raise WorldBug(
                f"{self.id!r:.140} cannot be a scenario's id; as text, {FOLDER_NAME_RULE}"
            )
        try:
            self._check()
            _ = self._typed
        except WorldBug as error:
            raise WorldBug(f"scenario '{self.id}': {error}") from None
        normalised: dict[str, Any] = {
            "expectations": tuple(self.expectations),
            "events": tuple(self.events),
            "tags": tuple(self.tags),
            "reset": dict(self.reset),
            "accepted_findings": dict(self.accepted_findings),
            "origin": self.origin or _caller(),
        }
        if isinstance(self.solution, Sequence):
            normalised["solution"] = tuple(self.solution)
        elif self.solution is None and self.answer is not None:
            normalised["solution"] = ()
        for name, value in normalised.items():
            object.__setattr__(self, name, value)

    def _check(self) -> None:
        if not isinstance(self.user, User | None):
            raise WorldBug(f"user is {self.user!r:.80}; write user=User(...)")
        is_left_to_user = self.user is not None and self.prompt == ""
        if not is_left_to_user and not (isinstance(self.prompt, str) and self.prompt.strip()):
            raise WorldBug("its prompt is not text, or is empty; say what the agent is to do")
        if not isinstance(self.system, str | None):
            raise WorldBug("system must be text")
        for flag in ("doing_nothing_passes", "partial_credit"):
            if not isinstance(getattr(self, flag), bool):
                raise WorldBug(f"{flag} must be true or false")
        _check_list("tags", self.tags, str, "text")
        _check_list("expectations", self.expectations, Expectation, "what worldhost.expect makes")
        _check_list("events", self.events, Event, "what expect.event makes")
        check_event_names(self.events)
        _check_accepted(self.accepted_findings)
        if not isinstance(self.reset, Mapping):
            raise WorldBug("reset must be a mapping of reset options, such as fixture and seed")
        for name in self.reset:
            if name not in STARTING_OPTIONS:
                hint = did_you_mean(str(name), STARTING_OPTIONS)
                raise WorldBug(f"'{name}' is not a reset option.{hint}")
        if not callable(self.solution):
            steps = () if self.solution is None else self.solution
            _check_list("solution", steps, Step, "what expect.step makes")
            check_references(steps, self.answer)
        elif self.answer is not None:
            raise WorldBug("a solution that is a function returns its answer; remove answer=")

    @cached_property
    def _typed(self) -> AnswerType | None:
        if self.answer_type is None:
            return None
        # It imports pydantic, which a scenario without a type does not need.
        from worldhost.scenario.answer_type import answer_type_of

        return answer_type_of(self.answer_type)

    @property
    def answer_schema(self) -> dict[str, Any] | None:
        """The JSON schema of `answer_type`, or None if the answer is free text."""
        return None if self._typed is None else copy.deepcopy(self._typed.schema)

    def read_answer(self, reply: Any) -> Any:
        """The value to pass to `submit` for an agent's final reply.

        With an `answer_type`, text counts if it is such a value, bare or as JSON; anything else
        raises `ArgumentError`. Without one, it is `reply` itself.
        """
        return reply if self._typed is None else self._typed.read(reply)

    def variants(
        self,
        count: int,
        vary: Callable[[random.Random], Mapping[str, Any]] | None = None,
        *,
        seed: int = 0,
    ) -> list[Scenario]:
        """Make `count` scenarios named `ID-1`, `ID-2` and so on, each with its own reset seed.

        `vary` takes a seeded generator and returns the fields that differ. A variant depends only
        on the id, `seed` and its number, so raising `count` leaves the earlier ones as they were.
        """
        if type(count) is not int or count < 1:
            raise WorldBug(f"scenario '{self.id}': the count of variants must be 1 or more")
        made = []
        for number in range(1, count + 1):
            generator = random.Random(f"{self.id}\0{seed}\0{number}")
            reset = {**self.reset, "seed": generator.getrandbits(31)}
            fields: dict[str, Any] = {
                "id": f"{self.id}-{number}",
                **(vary(generator) if vary else {}),
            }
            made.append(replace(self, **{**fields, "reset": {**reset, **fields.get("reset", {})}}))
        return made


def _check_list(name: str, items: object, kind: type, described: str) -> None:
    if not isinstance(items, list | tuple):
        raise WorldBug(f"{name} must be a list, not {type(items).__name__}")
    for item in items:
        if not isinstance(item, kind):
            raise WorldBug(f"{name} holds {item!r:.80}; each item must be {described}")


def _check_accepted(accepted: object) -> None:
    if not isinstance(accepted, Mapping):
        raise WorldBug("accepted_findings must map the name of each finding to a reason")
    for name, reason in accepted.items():
        if not (isinstance(name, str) and isinstance(reason, str) and reason.strip()):
            raise WorldBug(f"accepted_findings gives no reason for {name!r:.80}; write one as text")


def _caller() -> tuple[str, int]:
    frame = sys._getframe(3)  # Skip this function, __post_init__ and __init__.
    return frame.f_code.co_filename, frame.f_lineno
