import contextlib
import io
import signal
from typing import NamedTuple

import pytest
from hypothesis import settings

import worldhost
from worldhost.command import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# A shell's background job ignores Ctrl-C, and so would the programs that tests send it to.
if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def private_user_folders(tmp_path_factory):
    """No test reads or writes the user's own recordings or cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def default_process_settings():
    yield
    worldhost.set_limits(worldhost.Limits())
    worldhost.set_concurrency(0)


class Ran(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def cli():
    """`cli("tools", "projecttracker")` runs the program in this process."""

    def run(*arguments):
        out, err = io.StringIO(), io.StringIO()
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            code = main([str(each) for each in arguments])
        return Ran(code, out.getvalue(), err.getvalue())

    return run


@pytest.fixture
def serve(tmp_path):
    """`serve(world_or_name, ..., **config_tables)` starts a server on a thread of this process.

    It returns a `worldhost.transport.RunningServer`, and records into `tmp_path / "data"`.
    """
    from worldhost.transport import run_in_thread

    with contextlib.ExitStack() as stack:

        def start(*worlds, **config):
            server = {"port": 0, "data_dir": tmp_path / "data"} | config.pop("server", {})
            return stack.enter_context(run_in_thread(*worlds, config={"server": server, **config}))

        yield start
