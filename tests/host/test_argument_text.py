from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from typing import Annotated
from uuid import UUID

import pytest
from pydantic import BaseModel, BeforeValidator, ConfigDict, create_model, model_validator

from worldhost import ArgumentError, Tool


def received(kind, given):
    def tool(ctx, value):
        """Take a value."""

    tool.__annotations__["value"] = kind
    return Tool.from_function(tool).validate({"value": given})["value"]


@pytest.mark.parametrize("text", ["20260601", "2026", "202606", "202606010930", "20260601093000"])
def test_a_date_in_digits_is_not_a_unix_time(text):
    for kind, given in ((datetime, text), (list[datetime] | None, [text]), (date, text)):
        with pytest.raises(ArgumentError, match="write it like 2026-06-01"):
            received(kind, given)


@pytest.mark.parametrize("text", ["1780304400", "1780304400000", "2026-06-01T09:00:00Z"])
def test_real_times_keep_working(text):
    assert received(datetime, text) == datetime(2026, 6, 1, 9, tzinfo=UTC)


def test_a_union_still_takes_the_first_type_that_fits():
    assert received(str | date, "2026-06-01") == "2026-06-01"
    assert received(date | str, "2026-06-01") == date(2026, 6, 1)
    assert received(datetime | str, "20260601") == "20260601"


class Prepared(BaseModel):
    model_config = ConfigDict(strict=True)

    @model_validator(mode="before")
    @classmethod
    def prepare(cls, data):
        return data


class Size(Enum):
    BIG = "big"


@dataclass
class Stay:
    day: date


@pytest.mark.parametrize(
    ("kind", "given", "wanted", "wrong"),
    [
        (date, "2026-06-01", date(2026, 6, 1), "June"),
        (datetime | None, "2026-06-01T09:00:00", datetime(2026, 6, 1, 9), "20260601"),
        (time, "09:00", time(9), 9),
        (timedelta, "PT1H", timedelta(hours=1), []),
        (Decimal, "1.50", Decimal("1.5"), "a"),
        (UUID, str(UUID(int=1)), UUID(int=1), "1"),
        (Size, "big", Size.BIG, "BIG"),
        (tuple[int, date], [1, "2026-06-01"], (1, date(2026, 6, 1)), ["1", "2026-06-01"]),
        (set[int], [1], {1}, ["1"]),
        (dict[int, str], {"1": "a"}, {1: "a"}, {"a": "a"}),
        (Stay, {"day": "2026-06-01"}, Stay(date(2026, 6, 1)), {"day": 1}),
    ],
)
def test_a_before_validator_changes_nothing_about_what_is_accepted(kind, given, wanted, wrong):
    model = create_model("Model", __base__=Prepared, it=(kind, ...))
    assert received(model, {"it": given}).it == wanted
    assert received(Annotated[kind, BeforeValidator(lambda value: value)], given) == wanted
    with pytest.raises(ArgumentError, match=r"value\.it"):
        received(model, {"it": wrong})
