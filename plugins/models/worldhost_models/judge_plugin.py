"""The `[judge]` table of the config, and the judge that it names."""

from __future__ import annotations

from typing import TYPE_CHECKING

from worldhost import hookimpl
from worldhost_models.model_table import ModelTable

if TYPE_CHECKING:
    from worldhost.command import Config
    from worldhost.scenarios import Judge


class JudgeConfig(ModelTable):
    """The model that decides `expect.judge`, and `expect.confirmed` where no script does."""


@hookimpl
def worldhost_config() -> type[JudgeConfig]:
    return JudgeConfig


@hookimpl(trylast=True)
def worldhost_judge(config: Config) -> Judge | None:
    table: JudgeConfig = config.table("judge")
    if not table.model:
        return None
    from worldhost_models.judge import ModelJudge

    return ModelJudge(table.open("judge"))
