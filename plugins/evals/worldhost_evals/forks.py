"""How worker processes are made. This imports little, so that a run can begin with it."""

from __future__ import annotations

import multiprocessing
import sys
from multiprocessing.context import ForkServerContext, SpawnContext

# Workers are forks of one clean process, which imports these once for all of them.
_PRELOADED = [
    "worldhost_evals.local_engine",
    "worldhost_evals.solution_agent",
    "worldhost.episodes.launcher",
    "worldhost.expect",
    "worldhost.instance.scoring",
    "worldhost.plugins.worlds",
    "pydantic.json_schema",
    "yaml",
]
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
