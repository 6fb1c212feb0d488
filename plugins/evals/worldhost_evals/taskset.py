"""What the trainers' adapters share: a world's chosen scenarios, and starting one."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from worldhost import OptionError, World, load_world
from worldhost.command import did_you_mean, read_config
from worldhost.recordings import Episode, Launcher, inline_references, submit_tool
from worldhost.users import Player, say_tool
from worldhost_evals.selection import select, split_files
from worldhost_evals.task import Task
from worldhost_evals.users import describe_user

Names = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
# Who plays the users: a function, what `--user` takes, or the keys of the config's `[user]`.
UserChoice = Player | str | Mapping[str, Any] | None


def _listed(names: Names) -> list[str]:
    return [
        os.fspath(each) for each in ([names] if isinstance(names, str | os.PathLike) else names)
    ]


class TaskSet:
    """`scenarios` and `tags` choose as `--scenario` and `--tag` do."""

    def __init__(
        self,
        world: World | str,
        scenarios: Names = (),
        tags: Names = (),
        *,
        record: bool = False,
        data_dir: Path | str | None = None,
        user: UserChoice = None,
    ) -> None:
        self.world = load_world(world) if isinstance(world, str) else world
        ids, files = split_files(self.world, _listed(scenarios))
        self.scenarios = {each.id: each for each in select(self.world, files, ids, _listed(tags))}
        table: dict[str, Any] = {"player": user} if isinstance(user, str) else {}
        if isinstance(user, Mapping):
            table = {"player": "" if user.get("model") else None, **user}
        config = read_config(
            None, {"server": {"record": record, "data_dir": data_dir}, "user": table}
        )
        self._config, self._function = config, user if callable(user) else None
        source = world if isinstance(world, str) else world.name
        self._launcher = Launcher(self.world, source, config, user=self._function)

    def check_user(self) -> None:
        """Raise `OptionError` now if every rollout of a scenario would, for lack of a player."""
        if self._function is None:
            describe_user(self._config, self.scenarios.values())

    def tools(self, scenario: str | None = None) -> list[dict[str, Any]]:
        """The tools for one scenario, or by default for all.

        Each schema's `$ref`s are written out, since trainers look only at `properties`.
        """
        chosen = self.scenarios.values() if scenario is None else [self.scenarios[scenario]]
        talking = [say_tool()] if any(each.user for each in chosen) else []
        submit = submit_tool(each.answer_schema for each in chosen)
        actors = {each.reset.get("actor") for each in chosen}
        seen = {name for actor in actors for name in self.world.plan().routes_for(actor)}
        own = [tool for tool in self.world.list_tools() if tool["name"] in seen]
        return [
            tool | {"input_schema": inline_references(tool["input_schema"])}
            for tool in [*own, *talking, submit]
        ]

    def start(self, scenario: str, max_steps: int | None = None, **metadata: Any) -> Task:
        """If the user fails to open, the task's first call raises `UserError`."""
        episode = self._episode(scenario, metadata)
        episode.wait_for_user()
        return Task(episode, max_steps=max_steps)

    async def astart(self, scenario: str, max_steps: int | None = None, **metadata: Any) -> Task:
        """`start`, holding no thread while the user opens. Raises `UserError` if it fails to."""
        episode = self._episode(scenario, metadata)
        try:
            await episode.await_user()
            if episode.failure is not None:
                raise episode.failure
        except BaseException:
            episode.close()
            raise
        return Task(episode, max_steps=max_steps)

    def _episode(self, scenario: str, metadata: Mapping[str, Any]) -> Episode:
        if scenario not in self.scenarios:
            hint = did_you_mean(str(scenario), self.scenarios)
            raise OptionError(f"{scenario!r} is not one of the chosen scenarios.{hint}")
        options = {"scenario": self.scenarios[scenario]}
        return self._launcher.start(options, metadata, wait_for_user=False)
