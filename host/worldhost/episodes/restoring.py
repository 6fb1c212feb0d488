"""`Restorer`: the part of `Launcher` that runs a recording again."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextvars import Context
from functools import cached_property, lru_cache, partial
from typing import Any

from worldhost.episodes.episode import Episode
from worldhost.episodes.header import (
    fixture_hashes,
    start_again,
    task_of,
)
from worldhost.episodes.header_fields import Header
from worldhost.episodes.journal import (
    Journal,
    MemoryJournal,
    is_marked_stopped,
)
from worldhost.episodes.recording import Recording
from worldhost.episodes.replaced import raise_if_replaced
from worldhost.episodes.replay import Difference, run_again
from worldhost.errors import RecordingError
from worldhost.instance.instance import Instance
from worldhost.instance.world import World
from worldhost.plugins.contexts import new_context
from worldhost.scenario.scenario import Scenario


class Restorer:
    """Rebuilds an episode from its recording, or says where the two differ."""

    world: World
    scenarios: tuple[Scenario, ...]

    @abstractmethod
    def _episode(
        self, instance: Instance, header: Header, journal: Journal, context: Context
    ) -> Episode:
        """The episode around `instance`."""

    @cached_property
    def _verdicts_of_copies(self) -> Callable[[str], list[dict[str, Any]]]:
        """By an episode's id, the verdicts on its restored copies, which record nothing."""
        return lru_cache(maxsize=1000)(lambda _: [])

    def restore(self, recording: Recording, at: int | None = None) -> Episode:
        """An unrecorded copy of a stored episode after `at` turns, to inspect or grade. Close it.

        The turns are run again. Raises `RecordingError` if one changes other rows than it did.
        An episode that the host's failure stopped is ungradeable, unless `at` is given.
        """
        notes = recording.entries(recording.turn_count) if at is None else ()
        failures = [note["error"] for note in notes if note.get("host_error")]
        if at is None and not failures and is_marked_stopped(recording.path):
            failures = ["the host could not record the rest of this episode; resume it"]
        episode = self._restore(recording, at)
        episode._kept_elsewhere = partial(self._verdicts_of_copies, recording.id)
        if failures and not episode.done:
            episode._lost_task = failures[-1]
        return episode

    def _restore(self, recording: Recording, at: int | None) -> Episode:
        episode = self._before_first_turn(recording)
        episode._restored_from = recording
        is_same_fixture = fixture_hashes(episode.instance) == recording.header["fixture_sha256"]
        try:
            if not is_same_fixture:
                raise_if_replaced(self.world, recording, "cannot be restored")
            if difference := run_again(episode, recording._steps(at), ("changes",)):
                raise RecordingError(
                    f"episode {recording.id} cannot be restored: {difference}. Use the version of "
                    f"the world that recorded it ({recording.header['world']['version']}), or "
                    f"fork it with at={difference.last_good_turn}"
                )
            if not is_same_fixture:
                raise RecordingError(
                    f"episode {recording.id} cannot be restored: fixture "
                    f"'{episode.instance.fixture}' was frozen again since; put the earlier one back"
                )
        except BaseException:
            episode.close()
            raise
        return episode

    def replay(
        self, recording: Recording, progress: Callable[[int], object] | None = None
    ) -> Difference | None:
        """Run a recording again, and return the first turn whose rows, error or result differ.

        None means that all match. `progress` is told the number of turns done, before each turn.
        Raises `RecordingError` for a difference on a fixture that was migrated or rebuilt since.
        """

        def turns() -> Iterator[dict[str, Any]]:
            for turn in recording._steps():
                if progress is not None and turn["kind"] == "turn":
                    progress(turn["n"])
                yield turn

        with self._before_first_turn(recording) as episode:
            difference = run_again(episode, turns(), ("changes", "error", "result"))
        if difference is not None:
            raise_if_replaced(self.world, recording, f"does not replay ({difference})")
        return difference

    def _before_first_turn(self, recording: Recording) -> Episode:
        header, task = recording.header, recording.header["scenario"]
        context = new_context(self.world)
        scenario = context.run(self._scenario_for, task) if task else None
        try:
            instance = context.run(start_again, self.world, header, scenario)
        except Exception:
            # Its `setup_sql`, for one, may name a column that a migration took away.
            raise_if_replaced(self.world, recording, "cannot be restored")
            raise
        episode = self._episode(instance, header, MemoryJournal(), context)
        if task and (scenario is None or task_of(scenario) != task):
            # Grading by a changed scenario would score work that the agent was never asked for.
            what = "is not in this world" if scenario is None else "has another prompt now"
            if scenario and task.get("answer_schema") != task_of(scenario).get("answer_schema"):
                what = "has another answer_type now"
            elif (
                scenario
                and task["prompt"] == scenario.prompt
                and (scenario.user or "user" in header)
            ):
                what = "has another user or system prompt now"
            episode._lost_task = (
                f"scenario '{task['id']}' {what}; grade with the version that the episode was given"
            )
        return episode

    def _scenario_for(self, task: Mapping[str, Any]) -> Scenario | None:
        named = [each for each in self.scenarios if each.id == task["id"]]
        named = named or [each for each in self.world.scenarios() if each.id == task["id"]]
        return named[0] if named else None
