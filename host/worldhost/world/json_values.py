"""Reading the values that JSON has no type for, such as dates, wherever they are in a schema.

After a `before` or `wrap` validator, pydantic holds Python objects and no longer JSON, so its
strict mode refuses the text of a date. It also takes any digits for a Unix time.
"""

from __future__ import annotations

import re
from typing import Any, cast

from pydantic_core import PydanticCustomError, SchemaValidator, core_schema, to_json

from worldhost.jsontext import is_plain

TIMES = ("date", "datetime")
# The kinds of validator that run before pydantic's own.
EARLY_VALIDATORS = ("function-before", "function-wrap")
_SPELLED = (*TIMES, "time", "timedelta", "uuid", "decimal", "bytes", "enum", "complex")
_CONTAINERS = ("tuple", "set", "frozenset")
# 2026, 202606, 20260601, 202606010930 and 20260601093000. As Unix times, the first three are in
# the early 1970s. Ten digits could be a date and an hour, but are far more often a Unix time.
_DATE_IN_DIGITS = re.compile(r"\+?(?:\d{4}|\d{6}|\d{8}|(?:19|20)\d{10}(?:\d\d)?)(?:\.\d*)?")


def reading_json(part: dict[str, Any], config: Any, *, is_key: bool = False) -> dict[str, Any]:
    """`part` of a core schema, made to accept its JSON form even as a Python object."""
    kind = part["type"]
    if kind in _CONTAINERS:
        # A lax container takes a list. Its items stay strict.
        return part | {"strict": False}
    if kind not in _SPELLED and not (is_key and kind in ("int", "float", "bool")):
        return part
    inner = {key: value for key, value in part.items() if key != "ref"}
    validator = SchemaValidator(inner, config)

    def read(given: Any, info: core_schema.ValidationInfo) -> Any:
        if kind in TIMES and type(given) in (str, int) and _DATE_IN_DIGITS.fullmatch(str(given)):
            example = "2026-06-01" if kind == "date" else "2026-06-01T09:00:00Z"
            message = f"Digits alone could be a date or a Unix time; write it like {example}"
            raise PydanticCustomError(f"{kind}_parsing", message)
        if info.mode != "json" or not is_plain(given):
            return given
        if is_key and type(given) is str:
            return validator.validate_strings(cast(Any, given))
        return validator.validate_json(to_json(given))

    # Matching text first gives a union the same choice between `str` and this type as before.
    text_or_other = core_schema.union_schema(
        [core_schema.str_schema(strict=True), core_schema.any_schema()], mode="left_to_right"
    )
    steps: list[Any] = [text_or_other, core_schema.with_info_plain_validator_function(read), inner]
    return dict(core_schema.chain_schema(steps, ref=part.get("ref")))
