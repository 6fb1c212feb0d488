"""How real servers fail, in their own words, replayed from a stand-in."""

import asyncio
import json
import threading
import time

import pytest

from model_stand_in import AT_ONCE, chat, error
from worldhost.recordings import Recordings

LOOK = chat(None, ("get", {"key": "T-1"}))


def recorded_messages(summary):
    episode = summary["scenarios"][0]["results"][0]["episode"]
    entries = Recordings("data").open(episode).entries()
    return [message for each in entries for message in each.get("messages", ())]


def test_a_model_that_needs_the_responses_api_stops_the_run_and_names_the_flag(play, endpoint):
    refusal = "Function tools are not supported for m in /v1/chat/completions. Use /v1/responses."
    summary = play(error(400, refusal), flags=("--trials", 3), code=1)
    assert "--api responses" in summary["stderr"] and len(endpoint.requests) == 1


@pytest.mark.parametrize(
    ("content", "passed", "said"),
    [
        ("<think>Perhaps 2.</think> I could not find out.", 0, "I could not find out."),
        ("Perhaps 2.</think>\n\nI could not find out.", 0, "I could not find out."),
        ("<think>Perhaps 2.", 0, None),
        ("<think>Perhaps 3, or 4.</think>2", 1, "2"),
    ],
)
def test_reasoning_in_the_content_is_recorded_and_is_no_answer(play, content, passed, said):
    summary = play(chat(content))
    reply = recorded_messages(summary)[-1]
    assert (summary["passed"], reply["content"]) == (passed, said)
    assert reply["reasoning_content"].startswith("Perhaps")


@pytest.mark.parametrize(
    "garbled",
    [
        error(500, "The model produced output that does not match the expected peg-native format"),
        error(500, "error parsing tool call: raw='{insufficient_quota', err=invalid character"),
        (500, {"error": "error parsing tool call: raw='{context length', err=unexpected end"}),
        error(502, 'upstream 500: {"error": {"message": "error parsing tool call: raw=\'{\'"}}'),
        error(400, "Failed to call a function. Please adjust your prompt."),
        (400, {"error": {"message": "", "code": "tool_use_failed", "failed_generation": "get{"}}),
        {"choices": [{"finish_reason": "function_call_filter: MALFORMED_FUNCTION_CALL"}]},
    ],
)
def test_a_garbled_call_costs_a_step_and_is_never_redrawn(play, endpoint, garbled):
    summary = play(garbled, chat("2"))
    assert (summary["passed"], summary["mean_steps"], summary["retried_requests"]) == (1, 1, 0)
    _, written, complaint = endpoint.requests[1]["messages"]
    assert written["content"] and "could not be parsed" in complaint["content"]


@pytest.mark.parametrize(
    "choice", [{"finish_reason": "length"}, {"finish_reason": "content_filter", "message": None}]
)
def test_a_reply_cut_off_before_it_began_is_graded(play, choice):
    summary = play({"choices": [choice]})
    assert (summary["failed"], summary["stopped"]) == (1, {"cut_off": 1})


GEMINI_FULL = "The input token count (9) exceeds the maximum number of tokens allowed (8)."


@pytest.mark.parametrize(
    "full",
    [
        (400, [{"error": {"code": 400, "message": GEMINI_FULL}}]),
        error(400, "Input length (9 tokens) exceeds the maximum allowed length (8 tokens)."),
        error(400, "The prompt (length 9) is longer than the maximum model length of 8."),
        error(500, "Context size has been exceeded."),
        (400, {"error": "This model's maximum prompt length is 8 but the request contains 9."}),
        (400, {"message": "Input is too long for requested model."}),
        error(413, "Request exceeds the maximum size"),
        error(200, "This endpoint's maximum context length is 8 tokens.", code=400),
    ],
)
def test_a_full_context_is_graded(play, endpoint, full):
    summary = play(LOOK, full)
    assert (summary["failed"], summary["stopped"]) == (1, {"context_full": 1})
    assert len(endpoint.requests) == 2


@pytest.mark.parametrize(("status", "requests"), [(429, 2), (502, 2), (400, 1)])
def test_an_error_inside_a_200_is_retried_as_its_code_says(play, endpoint, status, requests):
    summary = play(error(200, "Provider error", AT_ONCE, code=status), chat("2"), code=2 - requests)
    assert (len(endpoint.requests), summary["retried_requests"]) == (requests, requests - 1)


@pytest.fixture
def waited(monkeypatch):
    """Sleeping only moves the wall clock on. The list holds the seconds of each sleep."""
    slept, sleep, now = [], asyncio.sleep, time.time

    async def skip(seconds):
        # A server that an earlier test started may be sleeping on a thread of its own.
        if threading.current_thread() is not threading.main_thread():
            return await sleep(seconds)
        slept.append(seconds)
        await sleep(0)

    monkeypatch.setattr(asyncio, "sleep", skip)
    monkeypatch.setattr(time, "time", lambda: now() + sum(slept))
    return slept


def test_a_rate_limit_with_no_hint_is_waited_out_for_over_a_minute(play, endpoint, waited):
    # Gemini words a per-minute limit as OpenAI words an empty account.
    limited = error(429, "You exceeded your current quota, please check your plan and billing.")
    assert play(*[limited] * 5, chat("2"))["passed"] == 1
    assert endpoint.times[-1] - endpoint.times[0] > 60


def test_a_retry_delay_in_the_body_is_obeyed(play, endpoint, waited):
    limited = 429, [{"error": {"code": 429, "details": [{"retryDelay": "37s"}]}}]
    assert play(limited, chat("2"))["passed"] == 1
    assert endpoint.times[1] - endpoint.times[0] >= 37 and sum(waited) < 50


def test_a_rate_limit_holds_back_rollouts_that_did_not_meet_it(play, endpoint, waited):
    limited = error(429, "Slow down.", {"Retry-After": "300"})
    flags = "--trials", 2, "--retries", 0
    assert play(limited, chat("2"), flags=flags, code=1)["passed"] == 1
    assert endpoint.times[1] - endpoint.times[0] >= 300


@pytest.mark.parametrize(
    "refusal",
    [
        error(429, "You exceeded your current quota.", code="insufficient_quota"),
        error(401, "Incorrect API key provided."),
        error(429, "Daily limit.", {"Retry-After": "40000"}),
    ],
)
def test_a_spent_quota_or_a_wrong_key_stops_the_run_and_keeps_its_results(play, endpoint, refusal):
    first = play(chat("2"), refusal, flags=("--trials", 4), code=1)
    assert (first["passed"], first["errors"], first["pending"]) == (1, 1, 2)
    assert len(endpoint.requests) == 2 and "the run stopped" in first["stderr"]
    assert play(chat("2"), flags=("--trials", 4))["passed"] == 4
    assert len(endpoint.requests) == 3


@pytest.mark.parametrize(("counts", "warns"), [((4000, 4096, 4096), True), ((40, 50, 60), False)])
def test_a_prompt_that_stops_growing_is_pointed_out(play, counts, warns):
    replies = [
        reply | {"usage": {"prompt_tokens": count}}
        for reply, count in zip((LOOK, LOOK, chat("2")), counts, strict=True)
    ]
    summary = play(*replies)
    assert summary["prompt_stalled"]["scored"] == warns
    assert ("OLLAMA_CONTEXT_LENGTH" in summary["stderr"]) == warns


def test_a_refused_seed_is_left_out_from_then_on(play, endpoint, caplog):
    refusal = 400, [{"error": {"message": 'Invalid JSON payload received. Unknown name "seed"'}}]
    assert play(refusal, LOOK, chat("2"), flags=("--seed", 1))["passed"] == 1
    assert ["seed" in each for each in endpoint.requests] == [True, False, False]
    assert "refuses a seed" in caplog.text


@pytest.mark.parametrize(("completion", "total"), [(30, 130), (10, 130), (10, None)])
def test_input_plus_output_is_the_total_wherever_reasoning_is_counted(play, completion, total):
    usage = {
        "prompt_tokens": 100,
        "prompt_tokens_details": {"cached_tokens": 64},
        "completion_tokens": completion,
        "completion_tokens_details": {"reasoning_tokens": 20},
        "total_tokens": total,
    }
    summary = play(chat("2", usage=usage))
    kinds = "input", "cached", "output", "reasoning"
    assert [summary[f"{kind}_tokens"] for kind in kinds] == [100, 64, 30, 20]


def test_a_models_own_call_cannot_make_the_next_request_invalid(play, endpoint):
    play(chat(None, ("no such tool!", '{"a": NaN}'), reasoning_content="Hm."), chat("2"))
    sent = endpoint.requests[1]["messages"][1]
    function = sent["tool_calls"][0]["function"]
    assert function["name"].isidentifier() and json.loads(function["arguments"]) == {}
    assert sent["reasoning_content"] == "Hm."
