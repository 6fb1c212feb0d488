"""What a failed request means, from its status and the wording of each kind of server."""

from __future__ import annotations

import contextlib
import email.utils
import json
import math
import re
import time
from collections.abc import Mapping
from enum import Enum, auto
from typing import Any

# llama.cpp, before and since mid-2026; Ollama; Groq. The group is what the model wrote.
_GARBLED = [
    re.compile(r"Failed to parse input at pos \d+: ?(.*)", re.DOTALL),
    re.compile(r"The model produced output that does not match the expected \S+ format()"),
    re.compile(r"error parsing tool call: raw='(.*)'", re.DOTALL),
    re.compile(r"error parsing tool call()"),
    re.compile(r"(?:Failed to call a function|[Tt]ool call validation failed)()"),
]
# Groq's code for all such errors, whatever their wording.
_GARBLED_CODE = "tool_use_failed"
# OpenAI and llama.cpp; Anthropic; Gemini and SGLang; vLLM; xAI, Bedrock and Groq.
_CONTEXT_FULL = re.compile(
    r"context[ _](length|size|window)|prompt is too long"
    r"|exceeds the maximum (number of tokens|allowed length)|longer than the maximum model length"
    r"|maximum prompt length is|input is too long|reduce the length of the messages",
    re.IGNORECASE,
)
# Gemini words a per-minute limit as OpenAI words an empty account, so only the code tells.
_NO_CREDIT = re.compile(r"insufficient_quota|credit balance is too low")
# verifiers' proxy quotes the server's status and body.
_RELAYED = re.compile(r"upstream ([45]\d\d): (.*)", re.DOTALL)
_SEED = re.compile(r"\bseed\b", re.IGNORECASE)
_RETRY_DELAY = re.compile(r'"retryDelay"\s*:\s*"(\d+(?:\.\d+)?)s"')
_UNUSABLE_STATUSES = (401, 402)


class Cause(Enum):
    GARBLED_CALL = auto()
    CONTEXT_FULL = auto()
    RATE_LIMIT = auto()
    OUTAGE = auto()
    # The key or the account.
    NO_ACCESS = auto()
    NEEDS_RESPONSES_API = auto()
    SEED_REFUSED = auto()
    OTHER = auto()


class Failure(Exception):
    """One request's failure. `problem` completes the sentence "the endpoint ..."."""

    def __init__(
        self, cause: Cause, problem: str, *, wait: float | None = None, written: str = ""
    ) -> None:
        super().__init__(problem)
        self.cause = cause
        self.problem = problem
        # The seconds that the server asked us to wait.
        self.wait = wait
        # The garbled call, where the server quotes it.
        self.written = written


def lost_connection(error: BaseException) -> Failure:
    return Failure(Cause.OUTAGE, f"failed: {str(error) or type(error).__name__}")


def read_body(status: int, headers: Mapping[str, str], text: str) -> Any:
    """A successful response's JSON, or None if it is not JSON. Raises `Failure` for any other."""
    try:
        body = json.loads(text)
    except (ValueError, RecursionError):
        body = None
    error = _error_in(body)
    if 200 <= status < 300:
        if error is None:
            return body
        # A gateway that has sent its headers can only put the real status in the body.
        status = _status_of(error)
    if isinstance(error, dict) and error.get("code") == _GARBLED_CODE:
        written = str(error.get("failed_generation") or "")
        raise Failure(Cause.GARBLED_CALL, f"answered {status}: {text}", written=written)
    message = error.get("message") if isinstance(error, dict) else error
    if not isinstance(message, str):
        message = text
    elif relayed := _RELAYED.fullmatch(message):
        return read_body(int(relayed[1]), headers, relayed[2])
    raise classify(status, headers, text, message)


def _error_in(body: Any) -> Any:
    if isinstance(body, list) and body:
        body = body[0]
    if not isinstance(body, dict):
        return None
    choices = body.get("choices")
    if not body.get("error") and isinstance(choices, list) and choices:
        body = choices[0] if isinstance(choices[0], dict) else {}
    return body.get("error") or None


def _status_of(error: Any) -> int:
    code = str(error.get("code") if isinstance(error, dict) else "")
    if re.fullmatch(r"[45]\d\d", code):
        return int(code)
    if "rate_limit" in code:
        return 429
    return 400 if "invalid" in code else 502


def classify(status: int, headers: Mapping[str, str], text: str, message: str) -> Failure:
    """`text` is the whole body, and `message` the sentence in it."""
    problem = f"answered {status}: {text}"
    # First, because the rest of such a message is the model's own text, and may say anything.
    for pattern in _GARBLED:
        if found := pattern.match(message):
            return Failure(Cause.GARBLED_CALL, problem, written=found[1])
    cause = _cause(status, text)
    if cause is Cause.OUTAGE and headers.get("x-should-retry") == "false":
        cause = Cause.OTHER
    return Failure(cause, problem, wait=_asked_wait(headers, text))


def _cause(status: int, text: str) -> Cause:
    if status in _UNUSABLE_STATUSES or _NO_CREDIT.search(text):
        return Cause.NO_ACCESS
    if status == 429:
        # One request that is larger than a whole minute's allowance will never fit.
        return Cause.CONTEXT_FULL if "Request too large" in text else Cause.RATE_LIMIT
    if status == 413 or _CONTEXT_FULL.search(text):
        return Cause.CONTEXT_FULL
    if status in (400, 404) and "v1/responses" in text:
        return Cause.NEEDS_RESPONSES_API
    if status in (400, 422) and _SEED.search(text):
        return Cause.SEED_REFUSED
    return Cause.OUTAGE if status in (408, 409) or status >= 500 else Cause.OTHER


def _asked_wait(headers: Mapping[str, str], text: str) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with contextlib.suppress(KeyError, ValueError):
            seconds = float(headers[name]) * unit
            if math.isfinite(seconds) and seconds >= 0:
                return seconds
    with contextlib.suppress(KeyError, ValueError, OverflowError):
        moment = email.utils.parsedate_to_datetime(headers["retry-after"])
        return max(0.0, moment.timestamp() - time.time())
    found = _RETRY_DELAY.search(text)
    return float(found[1]) if found else None
