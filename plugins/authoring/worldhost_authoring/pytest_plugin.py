"""The pytest plugin. Every pytest run loads it, so it imports worldhost only when a test asks."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING, Any, NoReturn

import pytest

if TYPE_CHECKING:
    from worldhost import Instance, World
    from worldhost.transport import ServedEpisode


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("worldhost").addoption(
        "--worldhost-world",
        metavar="WORLD",
        help="the world of the `world` and `instance` fixtures: an installed name or "
        "module:attribute (default: the project's own)",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "worldhost(fixture=None, **reset_options): how the `instance` fixture starts; "
        "takes the keywords of World.instance",
    )


def _fail(message: str) -> NoReturn:
    # Raised apart from the error that led to it, so that pytest prints this line alone.
    raise pytest.fail.Exception(message, pytrace=False) from None


def _find_world(config: pytest.Config) -> World:
    from worldhost.command import find_world, load_config

    started_in, root = config.invocation_params.dir, config.rootpath
    with contextlib.chdir(started_in if started_in.is_relative_to(root) else root):
        return find_world(None, config.getoption("worldhost_world"), load_config())


@pytest.fixture(scope="session")
def world(pytestconfig: pytest.Config) -> World:
    """The world under test: `--worldhost-world`, or the project's own."""
    from worldhost import WorldBug

    try:
        return _find_world(pytestconfig)
    except WorldBug as error:
        _fail(str(error).replace(" --world", " --worldhost-world"))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(
    collector: pytest.Collector,
) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
    """A test module that imports a broken world fails with the same line as the fixture does."""
    report = yield
    if report.failed and "worldhost" in sys.modules:
        from worldhost import PluginError, WorldBug

        with contextlib.suppress(WorldBug):
            try:
                _find_world(collector.config)
            except PluginError as error:
                if error.line and os.path.basename(error.path or "") in report.longreprtext:
                    report.longrepr = str(error)
    return report


def _reset_options(node: pytest.Item) -> dict[str, Any]:
    """The nearest marker's options. One that names no starting point adds to those around it."""
    options: dict[str, Any] = {}
    marked = list(node.iter_markers_with_node("worldhost"))
    for holder, marker in marked:
        if holder is not node and sum(other is holder for other, _ in marked) > 1:
            _fail(f"{holder.nodeid} has several worldhost markers; join them into one")
        if len(marker.args) + ("fixture" in marker.kwargs) > 1:
            _fail("a worldhost marker takes one fixture; write it as worldhost('ID', seed=7)")
        own = {**dict(zip(["fixture"], marker.args, strict=False)), **marker.kwargs}
        options = own | options
        if "fixture" in own or "scenario" in own:
            break
    return options


@pytest.fixture
def instance(world: World, request: pytest.FixtureRequest) -> Iterator[Instance]:
    """A private instance, as the `worldhost` marker describes it; blank with no marker."""
    import inspect

    from worldhost import OptionError
    from worldhost.command import did_you_mean

    options = _reset_options(request.node)
    known = inspect.signature(world.instance).parameters
    for name in sorted(options.keys() - known.keys()):
        _fail(
            f"the worldhost marker has no option '{name}'; it takes {', '.join(known)}."
            f"{did_you_mean(name, known)}"
        )
    try:
        made = world.instance(**options)
    except OptionError as error:
        _fail(str(error))
    with made:
        yield made


@pytest.fixture
def served_episode(instance: Instance) -> Iterator[ServedEpisode]:
    """What is behind `mcp_url` and `http_url`. Its `episode` has an answer that was submitted."""
    from worldhost.transport import ServedEpisode

    with ServedEpisode(instance) as served:
        yield served


def _address(served: ServedEpisode, transport: str) -> str:
    from worldhost import OptionError

    try:
        return served.url(transport)
    except OptionError as error:
        _fail(str(error))


@pytest.fixture
def mcp_url(served_episode: ServedEpisode) -> str:
    """A loopback address at which an MCP client reaches the tools of `instance`."""
    return _address(served_episode, "mcp")


@pytest.fixture
def http_url(served_episode: ServedEpisode) -> str:
    """A loopback address at which a client reaches the HTTP API of `instance`."""
    return _address(served_episode, "http")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.failed and call.when == "call" and "worldhost" in sys.modules:
        from worldhost_authoring.failure_report import sections

        candidates = dict(getattr(item, "funcargs", {}))
        for entry in call.excinfo.traceback if call.excinfo else ():
            if entry.path == item.path:
                candidates.update(entry.locals)
        report.sections.extend(sections(candidates))
    return report
