"""Workers are forks of one clean process, which imports this. No other process should."""

import gc
import importlib

_NEEDED_BY_EVERY_WORKER = [
    "worldhost_evals.local_engine",
    "worldhost_evals.rendering",
    "worldhost_evals.solution_agent",
    "worldhost.episodes.launcher",
    "worldhost.expect",
    "worldhost.instance.scoring",
    "worldhost.plugins.worlds",
    "pydantic.json_schema",
    "yaml",
]

# Modules never become garbage. The collector would walk them as they load, and again at the exit.
gc.disable()
try:
    for name in _NEEDED_BY_EVERY_WORKER:
        importlib.import_module(name)
finally:
    gc.freeze()
    gc.enable()
