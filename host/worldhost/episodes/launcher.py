"""Starting episodes of one world: fresh, forked or resumed."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextvars import Context
from functools import cached_property
from typing import TYPE_CHECKING, Any

from worldhost.episodes.episode import Episode
from worldhost.episodes.header import (
    describe,
    describe_fork,
)
from worldhost.episodes.header_fields import Header
from worldhost.episodes.journal import (
    FileJournal,
    Journal,
    MemoryJournal,
    unmark_stopped,
)
from worldhost.episodes.prompting import say_tool, submit_tool
from worldhost.episodes.recording import Recording, Recordings
from worldhost.episodes.reset import with_defaults
from worldhost.episodes.restoring import Restorer
from worldhost.errors import OptionError, RecordingError
from worldhost.instance.instance import Instance
from worldhost.instance.options import check_names
from worldhost.instance.world import World
from worldhost.jsontext import dump_json
from worldhost.limits import Limits, using_limits
from worldhost.plugins.config import Config
from worldhost.plugins.contexts import copy_of, new_context, remember_context
from worldhost.scenario.scenario import Scenario

if TYPE_CHECKING:
    from worldhost.episodes.players import Player
    from worldhost.scenario.judging import Judge

# The reset options that concern the episode, and that its instance never sees.
CONTINUATIONS = ("fork", "at", "resume", "user")


def continuation(options: Mapping[str, Any]) -> tuple[str | None, str | None, int | None]:
    """The `fork`, `resume` and `at` of reset options, checked."""
    check_names(options, CONTINUATIONS)
    fork, resume, at = options.get("fork"), options.get("resume"), options.get("at")
    if at is not None and (fork is None or type(at) is not int or at < 0):
        raise OptionError("at is the number of turns that a fork keeps; write fork=ID, at=N")
    if options.get("user") not in (None, "script", "person"):
        raise OptionError(
            'user says who plays the user; write "script" or "person", or leave it out'
        )
    for name, value in (("fork", fork), ("resume", resume)):
        others = [k for k, v in options.items() if v is not None and k not in (name, "at", "user")]
        if value is not None and not isinstance(value, str):
            raise OptionError(f"{name} takes an episode's id, as text")
        if value is not None and others:
            raise OptionError(f"{name} keeps the episode's own options; leave out {others[0]}")
    return fork, resume, at


class Launcher(Restorer):
    """Starts episodes of `world` in this process, with no server: fresh, forked or resumed.

    `source` is the name that `load_world` takes, which recordings keep for `worldhost replay`.
    `config` gives the default reset options, the host-wide middleware, limits and data folder.
    A reset that names no scenario picks one of `scenarios` by its seed. `user` plays the users of
    scenarios: a function of a `worldhost.users.UserTurn`. By default, the config says who does.
    The same holds for `judge`, a `worldhost.scenarios.Judge`.
    """

    def __init__(
        self,
        world: World,
        source: str,
        config: Config | None = None,
        *,
        scenarios: Sequence[Scenario] = (),
        user: Player | str | None = None,
        judge: Judge | None = None,
    ) -> None:
        self.world = world
        self.source = source
        self.config = config or Config()
        self.scenarios = tuple(scenarios)
        self.recordings = Recordings(self.config.server.data_dir)
        self._given_player = user
        # The most that a new episode's log may hold. Only a server sets it.
        self._log_bytes: int | None = None
        self._given_judge = judge
        remember_context(world)

    def tools(self) -> list[dict[str, Any]]:
        """What an agent sees before a reset: with `submit` if resets get a scenario by default."""
        named = self.config.reset.get("scenario")
        if not (named or self.scenarios):
            return self.world.list_tools_for(self.config.reset.get("actor"))
        chosen = list(self.scenarios)
        if named:
            chosen += [each for each in self.world.scenarios() if each.id == named]
        talking = [say_tool()] if any(each.user for each in chosen) else []
        submit = submit_tool(each.answer_schema for each in chosen)
        # Which scenario a reset will get is not known, so list what any of their actors sees.
        actors = {each.reset.get("actor") for each in chosen}
        seen = {name for actor in actors for name in self.world.plan().routes_for(actor)}
        own = [tool for tool in self.world.list_tools() if tool["name"] in seen]
        return [*own, *talking, submit]

    def start(
        self,
        options: Mapping[str, Any] | None = None,
        metadata: Mapping[str, Any] | None = None,
        *,
        wait_for_user: bool = True,
    ) -> Episode:
        """Start an episode. `options` are reset options, or `fork` and `at`, or `resume`.

        `metadata` is kept in the recording's header, and readers show its `model` and `label`.
        Raises `OptionError` for bad options, and `RecordingError` if a recording cannot be used.
        If a scenario's user opens, this waits for its message and may raise `UserError`. With
        `wait_for_user=False`, the caller does that, with `Episode.await_user`.
        """
        episode = self._start(options or {}, metadata)
        if wait_for_user and episode.awaits_user:
            try:
                episode.wait_for_user()
                if episode.failure is not None:
                    raise episode.failure
            except BaseException:
                episode.close()
                raise
        return episode

    def _start(self, options: Mapping[str, Any], metadata: Mapping[str, Any] | None) -> Episode:
        fork, resume, at = continuation(options)
        if resume is not None:
            return self._with_player(self._resume(resume), options.get("user"))
        if fork is not None:
            parent = self.recordings.open(fork)
            return self.fork(parent, at, user=options.get("user"), metadata=metadata)
        given = {name: value for name, value in options.items() if name not in CONTINUATIONS}
        context = new_context(self.world)
        instance = context.run(self._new_instance, given, self.config.instance_limits())
        instance._engine.activity.space.limit = self._log_bytes
        header = describe(instance, self.source, metadata)
        episode = self._episode(instance, header, MemoryJournal(), context)
        episode.user_seed = given.get("seed")
        self._with_player(episode, options.get("user"))
        episode._journal = self._new_journal(instance, header, ())
        return episode

    @cached_property
    def _usual_player(self) -> Player | str | None:
        from worldhost.plugins.calling import call_hook

        return self._given_player or call_hook("users", config=self.config)

    @cached_property
    def judge(self) -> Judge | None:
        """The judge of its episodes, if any. Raises `OptionError` if it cannot be used."""
        from worldhost.plugins.calling import call_hook

        judge: Judge | None = self._given_judge or call_hook("judges", config=self.config)
        return judge

    def _find_judge(self) -> Judge | None:
        return self.judge

    def _with_player(self, episode: Episode, chosen: str | None) -> Episode:
        """Give a conversation the player of its user. If it has none, close it and raise."""
        if "user" in episode.header:
            from worldhost.episodes.conversation import ConversationEpisode

            assert isinstance(episode, ConversationEpisode)
            try:
                episode._choose_player(chosen, self._usual_player)
            except BaseException:
                episode.close()
                raise
        return episode

    def _new_instance(self, options: dict[str, Any], limits: Limits) -> Instance:
        keywords = with_defaults(self.world, options, self.config, self.scenarios)
        with using_limits(limits):
            return self.world.instance(**keywords)

    def _episode(
        self, instance: Instance, header: Header, journal: Journal, context: Context
    ) -> Episode:
        kind = Episode
        if "user" in header:
            from worldhost.episodes.conversation import ConversationEpisode

            kind = ConversationEpisode
        episode = kind(instance, header, journal, context)
        episode.call_seconds = self.config._chosen_call_seconds()
        episode._find_judge = self._find_judge
        return episode

    def fork(
        self,
        parent: Episode | Recording,
        at: int | None = None,
        *,
        user: str | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> Episode:
        """A new episode that has taken the first `at` turns of `parent`; by default, all.

        `user` is the reset option of that name. `metadata` takes the place of the parent's.
        """
        recording = parent.recording() if isinstance(parent, Episode) else parent
        at = recording.turn_count if at is None else at
        if at > recording.turn_count:
            raise OptionError(
                f"at is {at}, but episode {parent.id} has {recording.turn_count} turns"
            )
        header = describe_fork(recording.header, at, metadata)
        if (
            isinstance(parent, Episode)
            and parent.instance.world is self.world
            and at == parent.turn_count
            and parent.failure is None
            and not parent._has_filled_disk
            and not parent.awaits_user
        ):
            context = copy_of(parent._context)
            episode = self._episode(parent.instance.fork(), header, MemoryJournal(), context)
            episode._lost_task = parent._lost_task
            if "verdicts" in vars(parent):
                episode.verdicts = parent.verdicts.copy()
            episode.turn_count, episode.done = at, parent.done
            episode.answer, episode.final_grade = parent.answer, parent.final_grade
        else:
            episode = self._restore(recording, at)
        episode.header, episode.id = header, header["id"]
        self._with_player(episode, user)
        episode.instance._engine.rename(episode.id)
        episode._journal = self._new_journal(episode.instance, header, recording._lines_until(at))
        return episode

    def _resume(self, episode_id: str) -> Episode:
        self.recordings.open(episode_id)  # Raises for an unknown id, before any lock is taken.
        journal = FileJournal.claim(self.recordings.file_of(episode_id))
        if journal is None:
            raise RecordingError(
                f"episode {episode_id} has a writer already; close its socket or "
                f"DELETE /episodes/{episode_id} on the server that holds it, or fork it"
            )
        try:
            recording = self.recordings.open(episode_id)
            episode = self._restore(recording, None)
            journal.cut(recording.size)
            unmark_stopped(journal.path)
        except BaseException:
            journal.release()
            raise
        episode._journal = journal
        return episode

    def _new_journal(self, instance: Instance, header: Header, lines: Iterable[bytes]) -> Journal:
        journal: Journal = MemoryJournal()
        try:
            if self.config.server.record:
                journal = FileJournal.create(self.recordings.file_of(header["id"]))
            journal.append(dump_json(header) + b"\n")
            for line in lines:
                journal.append(line)
        except BaseException:
            journal.discard()
            instance.destroy()
            raise
        return journal
