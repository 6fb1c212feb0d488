"""The help desk as a package that either framework's `serve` can name."""

import importlib
import os
from pathlib import Path

import desk

framework = importlib.import_module(os.environ["DESK_FRAMEWORK"])
world = desk.build(framework, Path(os.environ["DESK_FIXTURES"]))
