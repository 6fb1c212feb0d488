"""The bundled rules. They reach `worldhost check` through the same hook as anyone's."""

from __future__ import annotations

from worldhost import hookimpl
from worldhost.lint import Rule
from worldhost_lints.rules import (
    children,
    determinism,
    fixtures,
    scenarios,
    schema,
    structure,
    surface,
    task_sets,
)


@hookimpl
def worldhost_lint_rules() -> list[Rule]:
    modules = (schema, determinism, surface, structure, children, fixtures, scenarios, task_sets)
    return [rule for module in modules for rule in module.RULES]
