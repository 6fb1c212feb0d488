"""Starting a server with several workers."""

from __future__ import annotations

import contextlib
import ctypes
import os
import signal
import sys
from collections.abc import Callable
from functools import partial

from starlette.applications import Starlette

from worldhost.episodes.outcome import log
from worldhost.plugins.config import Config
from worldhost.server.app import create_app
from worldhost.server.run import listen, run_as_process
from worldhost.server.site import raise_open_file_limit
from worldhost.server.workers.parent import Parent
from worldhost.server.workers.routing import keeps_episodes_in_first_worker
from worldhost.server.workers.shared import new_states
from worldhost.server.workers.worker import Worker
from worldhost.store import bases
from worldhost.store.workdir import workdir

_PR_SET_PDEATHSIG = 1


def run_workers(config: Config, count: int, announce: Callable[[Starlette], object]) -> None:
    """Serve until Ctrl-C or SIGTERM. It returns, or raises, in the parent and in each worker."""
    raise_open_file_limit()
    listener, url = listen(config.server)
    states = new_states(count, config.server.max_episodes)
    bases.share_with_children(workdir().path)
    parent, parent_id = Parent(listener, states, config.limits.call_seconds), os.getpid()
    sys.stdout.flush()
    place = parent.run()
    if place is None:
        if parent.exit_code:
            # The worker that failed has said why.
            raise SystemExit(parent.exit_code)
        return
    number, to_parent = place
    _die_with(parent_id)
    app = create_app(config=config)
    app.state.server.url = url
    is_first = number == 0 and not parent.has_started
    on_ready = partial(_announce, app, announce) if is_first else None
    run_as_process(Worker(app, states, number, to_parent, on_ready), [])


def _die_with(parent_id: int) -> None:
    """Have Linux end this worker with its parent, even while a tool holds the interpreter."""
    with contextlib.suppress(AttributeError, OSError):
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    if os.getppid() != parent_id:
        raise SystemExit(1)


def _announce(app: Starlette, announce: Callable[[Starlette], object]) -> None:
    announce(app)
    for each in filter(keeps_episodes_in_first_worker, app.state.transports):
        log.warning(
            "POST /episodes uses only the first worker, because the %s transport does not set "
            "any_worker=True",
            each.name,
        )
