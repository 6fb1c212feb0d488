"""The taskset `worldhost-verifiers`. verifiers finds a taskset only as a top-level module."""

from worldhost_evals.verifiers import WorldEnv, WorldHarness, WorldTaskset

__all__ = ["WorldEnv", "WorldHarness", "WorldTaskset"]
