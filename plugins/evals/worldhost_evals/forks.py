"""How worker processes are made. This imports little, so that a run can begin with it."""

from __future__ import annotations

import gc
import multiprocessing
import os
import signal
import sys
import threading
from multiprocessing.context import ForkServerContext, SpawnContext

_PRELOADED = ["worldhost_evals.preloading"]
_PRELOADED_FOR_A_MODEL = ["worldhost_evals.shared_loop", "httpx2"]


def process_context(has_model: bool) -> SpawnContext | ForkServerContext:
    """The maker of workers. Its imports begin now, on another core, while the caller goes on."""
    if sys.platform == "darwin":
        # There, a forked child crashes in the system's code when it looks up proxies.
        return multiprocessing.get_context("spawn")
    from multiprocessing import forkserver

    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(_PRELOADED + (_PRELOADED_FOR_A_MODEL if has_model else []))
    forkserver.ensure_running()
    return context


def follow_parent() -> None:
    """The first step of a new worker."""
    # Ctrl-C is for the parent, which then ends the workers.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    # What was imported never becomes garbage, so the collector need not walk it again and again.
    gc.freeze()
    gc.set_threshold(20_000)


def _end_with_parent() -> None:
    """A parent that was killed cannot stop its workers, whose agents would run on for nobody."""
    if (parent := multiprocessing.parent_process()) is not None:
        parent.join()
        os.kill(os.getpid(), signal.SIGKILL)
