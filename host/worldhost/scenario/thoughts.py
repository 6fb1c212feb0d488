"""Removing a model's reasoning from its answer."""

from __future__ import annotations

import re
from typing import Any

_NAME = r"(?:\w{1,16}:)?(?:think|thinking|thoughts?|reasoning|scratchpad)"
# <think>, as XML, as escaped HTML, and as Mistral's and Kimi's models write it.
_TAG = re.compile(
    rf"(?:<|&lt;|◁)\|?\s{{0,4}}(/?)\s{{0,4}}{_NAME}(?:\s[^<>]{{0,200}}?)?(/?)\|?(?:>|&gt;|▷)"
    r"|\[(/?)think\]"
    r"|<\|(?:begin|(end))_of_thought\|>",
    re.IGNORECASE,
)
_DEEPEST = 200


def without_thoughts(answer: Any, depth: int = _DEEPEST) -> Any:
    """`answer` without whatever its texts have inside `<think>` and tags like it.

    A tag that is never closed hides the rest. A closing tag with no opening one hides all before
    it, because many chat templates put the opening tag in the prompt.
    """
    if isinstance(answer, str):
        return _spoken(answer)
    if type(answer) is dict and depth:
        return {key: without_thoughts(item, depth - 1) for key, item in answer.items()}
    if type(answer) in (list, tuple) and depth:
        return type(answer)(without_thoughts(item, depth - 1) for item in answer)
    return answer


def _spoken(text: str) -> str:
    kept: list[str] = []
    start = open_tags = 0
    for tag in _TAG.finditer(text):
        if not open_tags:
            kept.append(text[start : tag.start()])
        start = tag.end()
        is_closing, is_empty = tag[1] or tag[3] or tag[4], tag[2]
        if is_closing and not open_tags:
            kept.clear()
        elif not is_empty:
            open_tags += -1 if is_closing else 1
    if not start:
        return text
    if not open_tags:
        kept.append(text[start:])
    return " ".join(kept).strip()
