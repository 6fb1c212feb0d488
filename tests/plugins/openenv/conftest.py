import contextlib

import pytest
from websockets.sync.client import connect

from openenv_lab import Hold, Wire, make_world


@pytest.fixture
def hold():
    return Hold()


@pytest.fixture
def lab(serve, hold):
    """`lab(**config_tables)` serves the lab world."""
    yield lambda **config: serve(make_world(hold), **config)
    hold.release.set()


@pytest.fixture
def dial(serve):
    """`dial(running)` opens a bare socket."""
    with contextlib.ExitStack() as stack:

        def open_socket(running, path="/ws", **options):
            options = {"proxy": None, "max_size": None, "close_timeout": 0.2} | options
            return Wire(stack.enter_context(connect(running.ws_url + path, **options)))

        yield open_socket


@pytest.fixture
def wire(lab, dial):
    """A socket with a fresh episode of the lab world."""
    opened = dial(lab())
    opened.reset()
    return opened
