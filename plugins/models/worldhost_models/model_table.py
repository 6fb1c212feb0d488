"""What the `[user]` and `[judge]` tables of the config share."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ConfigDict, Field

from worldhost import OptionError

if TYPE_CHECKING:
    from worldhost.models import Model


class ModelTable(BaseModel):
    """The keys that name a model and its endpoint."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    model: str | None = None
    api: str = "chat"
    base_url: str | None = Field(default=None, repr=False)
    api_key: str | None = Field(default=None, repr=False)
    options: dict[str, Any] = {}
    retries: int = Field(default=5, ge=0)
    timeout: float = Field(default=600, gt=0)

    def open(self, role: str) -> Model:
        """The model that plays `role`. Raises `OptionError`, which names that role's own flag."""
        from worldhost.models import ModelSettings, open_model

        fields = self.model_dump(include=set(ModelTable.model_fields) - {"model"})
        try:
            return open_model(ModelSettings(self.model or "", **fields))
        except OptionError as error:
            cause = str(error).replace("--base-url", f"--{role}-base-url or {role}.base_url")
            raise OptionError(f"the {role}'s model cannot be used: {cause}") from None
