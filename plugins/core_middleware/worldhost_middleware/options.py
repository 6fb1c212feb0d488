"""Checking a middleware's options, which may have come over the wire."""

from __future__ import annotations

from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from worldhost import OptionError

# pydantic refuses lone surrogates in a text that has a constraint.
Name = Annotated[str, Field(min_length=1, max_length=128)]
Message = Annotated[str, Field(min_length=1, max_length=10_000)]

_PROBLEMS_SHOWN = 5


class Options(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                known = ", ".join(cls.model_fields) or "none"
                raise ValueError(f"unknown option {key!r:.80}; the options are: {known}")
        return given


_Model = TypeVar("_Model", bound=Options)


def parse(middleware: str, model: type[_Model], given: dict[str, Any]) -> _Model:
    try:
        return model.model_validate(given)
    except ValidationError as error:
        problems = []
        for each in error.errors()[:_PROBLEMS_SHOWN]:
            path, message = ".".join(map(str, each["loc"])), each["msg"]
            message = message.removeprefix("Value error, ")
            problems.append(f"{path}: {message}" if path else message)
        raise OptionError(
            f"bad options for middleware '{middleware}': {'; '.join(problems)}"
        ) from None
