"""What the trainers' adapters share: a world's chosen scenarios, and starting one."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from worldhost import OptionError, World, load_world
from worldhost.command import did_you_mean, read_config
from worldhost.recordings import Launcher, inline_references, submit_tool
from worldhost_evals.selection import select, split_files
from worldhost_evals.task import Task

Names = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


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
    ) -> None:
        self.world = load_world(world) if isinstance(world, str) else world
        ids, files = split_files(self.world, _listed(scenarios))
        self.scenarios = {each.id: each for each in select(self.world, files, ids, _listed(tags))}
        config = read_config(None, {"server": {"record": record, "data_dir": data_dir}})
        source = world if isinstance(world, str) else world.name
        self._launcher = Launcher(self.world, source, config)

    def tools(self, scenario: str | None = None) -> list[dict[str, Any]]:
        """The tools for one scenario, or by default for all.

        Each schema's `$ref`s are written out, since trainers look only at `properties`.
        """
        chosen = self.scenarios.values() if scenario is None else [self.scenarios[scenario]]
        submit = submit_tool(each.answer_schema for each in chosen)
        return [
            tool | {"input_schema": inline_references(tool["input_schema"])}
            for tool in [*self.world.list_tools(), submit]
        ]

    def start(self, scenario: str, max_steps: int | None = None, **metadata: Any) -> Task:
        if scenario not in self.scenarios:
            hint = did_you_mean(str(scenario), self.scenarios)
            raise OptionError(f"{scenario!r} is not one of the chosen scenarios.{hint}")
        episode = self._launcher.start({"scenario": self.scenarios[scenario]}, metadata)
        return Task(episode, max_steps=max_steps)
