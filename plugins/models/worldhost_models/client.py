"""The rules above every API: what is retried, what is the model's doing, and what ends a run."""

from __future__ import annotations

import asyncio
import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Protocol, TypeAlias
from urllib.parse import urlsplit

from worldhost.models import (
    ContextFull,
    EndpointError,
    EndpointRefused,
    ModelSettings,
    Reply,
    run_blocking,
    split_reasoning,
)
from worldhost.recordings import jsonable
from worldhost_models.failures import Cause, Failure
from worldhost_models.pause import Pause, spread
from worldhost_models.tools import OfferedTools

Messages: TypeAlias = Sequence[Mapping[str, Any] | Reply]
Tools: TypeAlias = Sequence[Mapping[str, Any]]

# Doubled each time, so that five retries outlast a per-minute quota.
_FIRST_RATE_WAIT = 2.0
_LONGEST_RATE_WAIT = 60.0
_FIRST_OUTAGE_WAIT = 0.5
_LONGEST_OUTAGE_WAIT = 8.0
# A server that asks for a longer wait has a daily quota, which nobody wants to sit out.
_LONGEST_ASKED_WAIT = 600.0
_OUTAGES_BEFORE_IMPATIENCE = 2
# How often a request may lose the race for a quota that others are still being served from.
_MOST_FREE_RETRIES = 100
_UNPARSED_CALL = "(a tool call that could not be parsed)"

log = logging.getLogger("worldhost")


class Api(Protocol):
    """One wire format. It never retries, and so never draws a reply twice."""

    async def send(self, messages: Messages, tools: OfferedTools, seed: int | None) -> Reply:
        """Raises `Failure`."""

    async def aclose(self) -> None: ...


class Client:
    """A `worldhost.models.Model`."""

    def __init__(self, settings: ModelSettings, api: Api, key: str | None) -> None:
        self.settings = settings
        self._api = api
        self._secrets = [each for each in (key, urlsplit(settings.base_url or "").password) if each]
        self._pause = Pause(settings.pause_file)
        self._offered = OfferedTools(())
        self._takes_seed = True
        self._replies = 0
        # Requests in a row that lost the endpoint. A dead one is not waited for each time.
        self._outages = 0

    async def ask(self, messages: Messages, tools: Tools = (), *, seed: int | None = None) -> Reply:
        offered = self._offer(tools)
        is_patient = self._outages < _OUTAGES_BEFORE_IMPATIENCE
        # `setbacks` are the retries that count against `settings.retries`.
        retries = setbacks = 0
        replies_seen = self._replies
        while True:
            await self._pause.wait()
            sent_seed = seed if self._takes_seed else None
            try:
                reply = await self._api.send(messages, offered, sent_seed)
                return self._accept(reply, offered, retries)
            except Failure as caught:
                failure = caught
            if failure.cause is Cause.GARBLED_CALL:
                # A silent retry would hide the model's mistake.
                garbled = Reply(jsonable(failure.written), ending="garbled")
                return self._accept(garbled, offered, retries)
            if failure.cause is Cause.SEED_REFUSED and sent_seed is not None:
                self._stop_sending_seed()
            else:
                others_are_served = replies_seen != self._replies and retries < _MOST_FREE_RETRIES
                if failure.cause is Cause.RATE_LIMIT and others_are_served:
                    setbacks = 0
                replies_seen = self._replies
                if not await self._wait_to_retry(failure, setbacks, is_patient):
                    raise self._give_up(failure, retries)
                setbacks += 1
            retries += 1

    def ask_blocking(
        self, messages: Messages, tools: Tools = (), *, seed: int | None = None
    ) -> Reply:
        return run_blocking(self.ask(messages, tools, seed=seed), "worldhost-models")

    def is_paused(self) -> bool:
        return self._pause.seconds_left() > 0

    async def aclose(self) -> None:
        await self._api.aclose()

    def _offer(self, tools: Tools) -> OfferedTools:
        """Most requests offer the same tools as the last, so their rewriting is kept."""
        offered = self._offered
        if offered.given != list(tools):
            offered = self._offered = OfferedTools(tools)
        return offered

    def _accept(self, reply: Reply, offered: OfferedTools, retries: int) -> Reply:
        self._replies += 1
        self._outages = 0
        text, thought = split_reasoning(reply.text)
        if reply.ending == "garbled":
            # Servers refuse a history with an empty message.
            text = text or _UNPARSED_CALL
        return replace(
            reply,
            text=text,
            reasoning="\n".join(filter(None, (reply.reasoning, thought))),
            calls=tuple(call._replace(name=offered.real_name(call.name)) for call in reply.calls),
            retries=retries,
        )

    def _stop_sending_seed(self) -> None:
        if self._takes_seed:
            log.warning(self._describe("refuses a seed, so requests are sent without one"))
        self._takes_seed = False

    async def _wait_to_retry(self, failure: Failure, setbacks: int, is_patient: bool) -> bool:
        """False if the request is not to be sent again."""
        if _asks_too_long_a_wait(failure):
            return False
        doubling = 2 ** min(setbacks, 10)
        if failure.cause is Cause.RATE_LIMIT:
            own_wait = min(_FIRST_RATE_WAIT * doubling, _LONGEST_RATE_WAIT)
            self._pause.extend(own_wait if failure.wait is None else failure.wait)
            return setbacks < self.settings.retries
        if failure.cause is not Cause.OUTAGE or not is_patient or setbacks >= self.settings.retries:
            return False
        seconds = failure.wait or min(_FIRST_OUTAGE_WAIT * doubling, _LONGEST_OUTAGE_WAIT)
        await asyncio.sleep(seconds + spread(seconds))
        return True

    def _give_up(self, failure: Failure, retries: int) -> EndpointError:
        self._outages = self._outages + 1 if failure.cause is Cause.OUTAGE else 0
        problem = self._describe(failure.problem)
        error: EndpointError
        if failure.cause is Cause.CONTEXT_FULL:
            error = ContextFull(problem)
        elif failure.cause is Cause.NO_ACCESS:
            error = EndpointRefused(f"{problem}; check the key and the account's credit")
        elif failure.cause is Cause.NEEDS_RESPONSES_API and self.settings.api == "chat":
            error = EndpointRefused(f"{problem}; this model needs --api responses")
        elif _asks_too_long_a_wait(failure):
            error = EndpointRefused(f"{problem}; it asks for a wait of {failure.wait:,.0f} s")
        else:
            error = EndpointError(problem)
        error.retries = retries
        return error

    def _describe(self, problem: str) -> str:
        for secret in self._secrets:
            problem = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "[secret]", problem)
        address = f" {self.settings.address}" if self.settings.address else ""
        return f"the endpoint{address} {' '.join(problem.split())[:400]}"


def _asks_too_long_a_wait(failure: Failure) -> bool:
    is_passing = failure.cause in (Cause.RATE_LIMIT, Cause.OUTAGE)
    return is_passing and (failure.wait or 0) > _LONGEST_ASKED_WAIT
