"""The `[judge]` table of the config, and the judge that it names."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ConfigDict, Field

from worldhost import OptionError, hookimpl

if TYPE_CHECKING:
    from worldhost.command import Config
    from worldhost.scenarios import Judge


class JudgeConfig(BaseModel):
    """The model that decides `expect.judge`, and `expect.confirmed` where no script does."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    model: str | None = None
    api: str = "chat"
    base_url: str | None = Field(default=None, repr=False)
    api_key: str | None = Field(default=None, repr=False)
    options: dict[str, Any] = {}
    retries: int = Field(default=5, ge=0)
    timeout: float = Field(default=600, gt=0)


@hookimpl
def worldhost_config() -> type[JudgeConfig]:
    return JudgeConfig


@hookimpl(trylast=True)
def worldhost_judge(config: Config) -> Judge | None:
    table: JudgeConfig = config.table("judge")
    if not table.model:
        return None
    from worldhost.models import ModelSettings, open_model
    from worldhost_models.judge import ModelJudge

    try:
        settings = ModelSettings(table.model, **table.model_dump(exclude={"model"}))
        return ModelJudge(open_model(settings))
    except OptionError as error:
        cause = str(error).replace("--base-url", "--judge-base-url or judge.base_url")
        raise OptionError(f"the judge's model cannot be used: {cause}") from None
