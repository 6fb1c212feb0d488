"""`Instance`: one private run of a world."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import (
    TYPE_CHECKING,
    Any,
    Concatenate,
    ParamSpec,
    Protocol,
    Self,
    TypeVar,
    overload,
)

from worldhost.clock import LATEST_MS, MILLISECOND
from worldhost.errors import OptionError, WorldBug
from worldhost.instance.actors import check_actor
from worldhost.instance.context import Ctx
from worldhost.instance.delivery import Delivery
from worldhost.instance.engine import Engine
from worldhost.instance.firing import Firing
from worldhost.instance.fork import fork_engine
from worldhost.instance.peek import peek
from worldhost.instance.reading import Origin, Readable
from worldhost.instance.state import state_document
from worldhost.names import ROOT, SAY
from worldhost.store.fixtures import Fixture, check_id, write_fixture

if TYPE_CHECKING:
    from worldhost.instance.conversation import Conversation
    from worldhost.scenario.evidence import Evidence
    from worldhost.scenario.grade import Grade
    from worldhost.scenario.judging import Question, Verdict
    from worldhost.scenario.transcript import Message

P = ParamSpec("P")
R = TypeVar("R")


class Recorder(Protocol):
    """What an instance tells the episode that runs it."""

    def _record_advance(
        self, since: int, ms: int | None, fired: Sequence[Firing], failed: bool
    ) -> None: ...
    def _record_gap(self, what: str) -> None: ...


class Instance(Readable):
    """One private run of a world, with its own rows, clock and ids.

    Make it with `World.instance`, in a `with` block or followed by `destroy()`. Any thread may use
    it; its calls run one at a time.
    """

    def __init__(self, engine: Engine, origin: Origin) -> None:
        super().__init__(engine, origin)
        self._recorder: weakref.ref[Recorder] | None = None
        self._conversation: Conversation | None = None
        if engine.schedule is not None:
            self._offer_evidence()

    @overload
    def call(self, tool: str, /, **arguments: Any) -> Any: ...
    @overload
    def call(
        self, tool: Callable[Concatenate[Any, P], R], /, *args: P.args, **arguments: P.kwargs
    ) -> R: ...
    def call(self, tool: Any, /, *args: Any, **arguments: Any) -> Any:
        """Call a tool by its name or its function, as one transaction, and return its result.

        Raises the tool's own `ToolError`, `ArgumentError` for arguments that do not fit, and
        `UnknownTool`. Any other exception is a bug in the world.
        """
        if args:
            raise WorldBug("a tool takes named arguments; write name=value")
        if callable(tool):
            tool = self.world._chains().surface_name(tool)
        if self._recorder is None and self._conversation is None:
            return self._engine.call(tool, arguments)
        return self.invoke(tool, arguments)

    def invoke(
        self,
        name: str,
        arguments: Mapping[str, Any],
        *,
        hidden: bool = False,
        actor: str | None = None,
        refusal: Exception | None = None,
        size: int | None = None,
    ) -> Any:
        """Like `call`, with the arguments in one mapping, as an agent sent them.

        Args:
            hidden: Also reach hidden tools.
            actor: Who makes this call, in place of the instance's own actor.
            refusal: An error that the transport found, such as bad credentials. The call is
                logged and fails with it, and reaches neither middleware nor the tool.
            size: The bytes that the request took as it was sent. `limits.argument_bytes` then
                applies to that, and not to the arguments as JSON.
        """
        sent = dict(arguments) if isinstance(arguments, Mapping) else arguments
        delivery = Delivery.of(actor, refusal, size)
        is_further_say = name == SAY and actor not in (None, self.actor)
        if self._recorder is None and self._conversation is not None and not is_further_say:
            call = partial(self._engine.call, name, sent, hidden, None, delivery)
            with self._exclusive():
                return self._conversation.take_step(self._engine, name, sent, call)
        if self._recorder is None:
            return self._engine.call(name, sent, hidden, None, delivery)
        with self._outside_turns("a call on episode.instance"):
            return self._engine.call(name, sent, hidden, None, delivery)

    def check_actor(self, actor: str) -> None:
        """Raise `OptionError` unless an agent may be `actor`, as `World.check_actor` decides."""
        with self._at_rest("check_actor()"):
            check_actor(self._engine, actor)

    def messages(self) -> list[Message]:
        """What the agent and the scenario's user have said, in order. Empty if it has no user.

        Outside an episode, the user's script answers each call of `say`.
        """
        conversation = self._conversation
        if conversation is None:
            return []
        if self._recorder is None and conversation.awaits_user:
            with self._exclusive():
                conversation.open_by_script(self._engine)
        return list(conversation.messages)

    def state(self, format: str | None = None) -> dict[str, Any]:
        """The state document, as strict JSON data, in `format` or else the instance's own.

        Raises `OptionError` for a format that the world does not have.
        """
        with self._at_rest("state()"):
            return state_document(self, format or self._origin.options.state_format)

    @contextmanager
    def bulk(self) -> Iterator[Ctx[Any]]:
        """Write rows outside any call: `with inst.bulk() as ctx: ctx.db.execute(...)`.

        It gives the root's `ctx`, with one transaction for each store. The changes are logged.
        """
        with self._outside_turns("bulk()"), self._engine.block() as ctx:
            yield ctx

    @contextmanager
    def peek(self, node: str = ROOT, *, actor: str | None = None) -> Iterator[Ctx[Any]]:
        """Let world code read outside any call: a `with` block that gives the `ctx` of `node`.

        Its `ctx.actor` is `actor`, or else the instance's. Nothing is logged or recorded. Raises
        `WorldBug` if the block writes rows or draws ids.
        """
        with self._at_rest("peek()"), peek(self._engine, node, actor) as ctx:
            yield ctx

    def advance(self, by: timedelta) -> None:
        """Move the clock on. Timers and events fire as they fall due, and then `on_advance` hooks.

        If a hook raises, the hooks' rows are undone, and the clock stays where the last timer or
        event fired. Raises `OptionError` for a negative span.
        """
        if not isinstance(by, timedelta) or by < timedelta(0):
            raise OptionError(f"cannot advance by {by!r}; pass a timedelta that is not negative")
        self._advance(by // MILLISECOND)

    def _advance(self, ms: int, since: int | None = None) -> None:
        """Move the clock on by `ms`. A replay gives the reading that it started from, `since`."""
        with self._at_rest("advance()"):
            since = self.clock.ms() if since is None else since
            if since + ms > LATEST_MS:
                raise OptionError(f"cannot advance by {ms / 1000:g} s; that passes the year 9998")
            schedule = self._engine.need_schedule()
            logged, failed = len(schedule.log), True
            try:
                schedule.advance(self._engine, since, since + ms, for_agent=False)
                failed = False
            finally:
                recorder = None if self._recorder is None else self._recorder()
                if recorder is not None:
                    recorder._record_advance(since, ms, schedule.log[logged:], failed)

    @contextmanager
    def _outside_turns(self, what: str) -> Iterator[None]:
        """Tell the episode if the block changes what its recording could not bring back."""
        engine = self._engine

        def progress() -> object:
            stores = [(store.version, store.ids._position()) for store in engine.stores]
            schedule = engine.schedule
            return stores, schedule and (len(schedule.log), schedule.advances)

        recorder = None if self._recorder is None else self._recorder()
        if recorder is None:
            yield
            return
        with self._exclusive():
            before = progress()
            try:
                yield
            finally:
                if progress() != before:
                    recorder._record_gap(what)

    def _offer_evidence(self) -> None:
        """Give the schedule the evidence with which events match calls, by a weak reference."""
        if self._engine.schedule is not None:
            self._engine.schedule.gather = weakref.WeakMethod(self._evidence)

    def _evidence(self) -> Evidence:
        from worldhost.instance.scoring import _gather

        assert self.scenario is not None
        return _gather(self, self.scenario, None)

    def freeze(self, id: str, description: str, *, directory: Path | str | None = None) -> Fixture:
        """Save the rows as a new fixture, in `directory` or the world's `fixtures_dir`.

        Raises `WorldBug` if a fixture with that `id` is there already.
        """
        check_id(id)
        if not isinstance(description, str):
            raise WorldBug("a fixture's description is text; say in a sentence what it holds")
        with self._at_rest("freeze()"):
            return write_fixture(
                Path(directory or self.world.fixtures_dir) / id,
                self._engine.stores,
                [node.to_dict() for node in self._engine.chains.plan.nodes],
                now=self.clock.iso(),
                parent_id=self.fixture,
                description=description,
            )

    def fork(self) -> Instance:
        """An exact, independent copy. Its cost follows what has changed, not the fixture's size.

        Raises `WorldBug` if `ctx.state` holds something that cannot be copied.
        """
        with self._at_rest("fork()"):
            twin = Instance(fork_engine(self.world, self._engine), self._origin)
            twin._conversation = self._conversation and self._conversation.copy()
            return twin

    def sibling(self) -> Instance:
        """A new instance that starts exactly as this one started."""
        return self.world._create(
            self._origin.options, self._origin.start, self._engine.activity.limits
        )

    def grade(self, answer: Any = None) -> Grade:
        """Score the scenario. It changes nothing. After a `HostError` it is ungradeable."""
        return self._grade(answer, None)

    def _grade(self, answer: Any, ask_judge: Callable[[Question], Verdict] | None) -> Grade:
        from worldhost.instance.troubled import grade_unless_troubled

        if self.scenario is None:
            raise OptionError("there is nothing to grade; start the instance with scenario=")
        with self._at_rest("grade()"):
            return grade_unless_troubled(self, self.scenario, answer, ask_judge)

    def destroy(self) -> None:
        """Close the instance and remove its files. It waits for a running call."""
        engine = self._engine
        if not engine.activity.folder.ours:
            return
        with engine.lock:
            if engine.activity.changes is not None:
                raise WorldBug("destroy() cannot run inside a call or bulk(); call it afterwards")
            if self._view is not None:
                self._view.close()
                self._view = None
            engine.destroy()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.destroy()

    def __del__(self) -> None:
        # A connection's hooks refer to its store, in a cycle that the garbage collector cannot
        # see. Without this, the connection of a forgotten instance would never close.
        if not self._engine.destroyed and self._engine.activity.changes is None:
            # This may run at any moment, so nothing is passed on to another instance.
            for store in self._engine.stores:
                store.bar_reuse()
            self.destroy()

    def __repr__(self) -> str:
        return f"<Instance {self.id} of {self.world.name}>"
