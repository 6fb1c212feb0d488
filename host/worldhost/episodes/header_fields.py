"""The type of a recording's header. At run time it is a plain dict."""

from typing import Any, NotRequired, TypedDict

from worldhost.clock import ClockMode


class RecordedWorld(TypedDict):
    """`source` is the name that `load_world` takes."""

    name: str
    version: str
    source: str


class RecordedOptions(TypedDict):
    """The reset options in force, as JSON data, apart from the scenario."""

    fixture: str | None
    seed: int | None
    now: str | None
    clock_mode: ClockMode
    startup: dict[str, Any]
    setup_sql: str | None
    state_format: str
    middleware: list[Any]


class RecordedTask(TypedDict):
    """A scenario's id, and what the agent was told."""

    id: str
    prompt: str
    system: str | None
    # Present if the scenario has an `answer_type`.
    answer_schema: NotRequired[dict[str, Any]]
    # Present if it has a user. The instructions are not for the agent, so this stands for them.
    instructions_sha256: NotRequired[str]


class ForkPoint(TypedDict):
    """The parent episode, and how many of its turns the fork kept."""

    id: str
    at: int
    # Present if the fork was given metadata of its own. Otherwise it has its parent's.
    relabelled: NotRequired[bool]


class Header(TypedDict):
    """`Episode.header` and `Recording.header`: all that is needed to start the episode again.

    It is a plain dict, so read it by key, as in `header["world"]["name"]`.
    """

    format: str
    id: str
    # In milliseconds since 1970, like `clock`.
    created_at: int
    worldhost_version: str
    world: RecordedWorld
    options: RecordedOptions
    # What the instance's clock read at the start.
    clock: int
    # The fields of `Limits`.
    limits: dict[str, Any]
    # The most that the log may hold. Present if a server started the episode.
    log_bytes: NotRequired[int]
    # The hash of each of the fixture's files, by node path.
    fixture_sha256: dict[str, str]
    # These two are None where they do not apply. They are typed with `Any` in place of `None`, so
    # that a caller who knows that there is one need not check.
    scenario: RecordedTask | Any
    forked_from: ForkPoint | Any
    # What was given to `Launcher.start`.
    metadata: dict[str, Any]
    # If the scenario has a user: the rules of the conversation, and under `by` who first played it.
    user: NotRequired[dict[str, Any]]
    # In a fork: each `(turn, id)` says that the instance had that id from that turn on.
    earlier_ids: NotRequired[list[tuple[int, str]]]
    # Present if the startup values were not JSON data, so `options` only describes them.
    startup_is_inexact: NotRequired[bool]
