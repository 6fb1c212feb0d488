"""The flags that only `eval` has."""

from __future__ import annotations

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option


class EngineName(StrEnum):
    local = "local"
    ray = "ray"


Agent = Annotated[
    str | None,
    Option(
        "--agent", metavar="AGENT", help="solution, nothing, an installed agent or module:function."
    ),
]
AgentCommand = Annotated[
    str | None,
    Option(
        "--agent-command",
        metavar="COMMAND",
        help="Run this program for each rollout. It may name {prompt}, {system}, {mcp_url}, "
        "{http_url} and {mcp_config}.",
    ),
]
ModelName = Annotated[
    str | None, Option("--model", metavar="NAME", help="Let this model call the tools.")
]
Api = Annotated[
    str, Option("--api", metavar="API", help="What the model speaks: chat, responses or anthropic.")
]
BaseUrl = Annotated[
    str | None,
    Option(
        "--base-url",
        metavar="URL",
        help="The endpoint. Its key is read from OPENAI_API_KEY, or ANTHROPIC_API_KEY.",
    ),
]
ModelOptions = Annotated[
    str | None,
    Option("--model-options", metavar="JSON", help="More of each request, such as temperature."),
]
User = Annotated[
    str | None,
    Option(
        "--user", metavar="PLAYER", help="Who plays a scenario's user: script or module:function."
    ),
]
UserModel = Annotated[
    str | None, Option("--user-model", metavar="NAME", help="Let this model play the user.")
]
UserApi = Annotated[
    str | None, Option("--user-api", metavar="API", help="What it speaks. By default, --api.")
]
UserBaseUrl = Annotated[
    str | None,
    Option("--user-base-url", metavar="URL", help="Its endpoint. By default, --base-url."),
]
UserOptions = Annotated[
    str | None, Option("--user-options", metavar="JSON", help="More of each of its requests.")
]
Retries = Annotated[
    int, Option("--retries", min=0, help="Retries of a request after a rate limit or an outage.")
]
Timeout = Annotated[
    float, Option("--timeout", min=0.001, metavar="SECONDS", help="The wait for each request.")
]
JudgeModel = Annotated[
    str | None,
    Option("--judge-model", metavar="NAME", help="Let this model decide what needs a judge."),
]
JudgeApi = Annotated[
    str | None, Option("--judge-api", metavar="API", help="What it speaks. By default, --api.")
]
JudgeBaseUrl = Annotated[
    str | None,
    Option("--judge-base-url", metavar="URL", help="Its endpoint. By default, --base-url."),
]
JudgeOptions = Annotated[
    str | None, Option("--judge-options", metavar="JSON", help="More of each of its requests.")
]
Scenarios = Annotated[
    list[str] | None,
    Option(
        "--scenario",
        metavar="ID|FILE",
        help="A scenario, or a file or folder of scenarios to use instead. Repeatable.",
    ),
]
Tags = Annotated[
    list[str] | None,
    Option("--tag", metavar="TAG", help="The scenarios with this tag. Repeatable."),
]
Trials = Annotated[int, Option("--trials", min=1, help="Rollouts of each scenario.")]
MaxSteps = Annotated[
    int | None,
    Option(
        "--max-steps",
        min=0,
        help="Calls and messages in a rollout. 100, or none for solution or if users set one.",
    ),
]
MaxSeconds = Annotated[
    float,
    Option(
        "--max-seconds",
        min=0,
        metavar="SECONDS",
        help="A longer rollout is an error. 0 lifts this limit and that of each call.",
    ),
]
Jobs = Annotated[
    int | None,
    Option("--jobs", "-j", min=1, help="Processes. 1, or on Ray as many as it has CPUs."),
]
InFlight = Annotated[
    int,
    Option(
        "--in-flight",
        min=1,
        help="Rollouts at once in each process: of a model, command or async agent.",
    ),
]
Engine = Annotated[EngineName, Option("--engine", help="Where rollouts run.")]
RayAddress = Annotated[
    str | None,
    Option("--ray-address", metavar="ADDRESS", help="Join this cluster instead of starting one."),
]
Out = Annotated[
    Path | None,
    Option("--out", metavar="DIR", help="Write here, continuing the run that it holds."),
]
Compare = Annotated[
    list[Path] | None,
    Option(
        "--compare",
        metavar="DIR",
        help="Compare with this run. With no agent, `--compare OLD NEW` reports on two.",
    ),
]
Regrade = Annotated[
    Path | None,
    Option(
        "--regrade",
        metavar="DIR",
        help="Grade this run's recordings with today's scenarios, into --out. No agent runs.",
    ),
]
FailUnder = Annotated[
    float | None,
    Option("--fail-under", metavar="RATE", help="Exit 1 below this pass rate, from 0 to 1."),
]
