"""Public: ready-made tools. The SQL plugin is imported only when one of its tools is asked for."""

from typing import TYPE_CHECKING

from worldhost.instance.waiting import wait

__all__ = ["describe_schema", "run_sql", "wait"]

if TYPE_CHECKING:
    from worldhost_sql import describe_schema, run_sql
else:

    def __getattr__(name):
        if name not in ("describe_schema", "run_sql"):
            raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
        import worldhost_sql

        return getattr(worldhost_sql, name)

    def __dir__():
        return sorted({*globals(), *__all__})
