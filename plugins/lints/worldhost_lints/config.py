"""The `[lints]` table of the config."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from worldhost import hookimpl


class LintsConfig(BaseModel):
    """The codes of the rules to skip, and a new severity for any rule by its code."""

    model_config = ConfigDict(frozen=True)

    disable: list[str] = []
    severity: dict[str, Literal["error", "warning"]] = {}


@hookimpl
def worldhost_config() -> type[LintsConfig]:
    return LintsConfig
