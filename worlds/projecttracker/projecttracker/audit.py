"""The audit trail. Every tool that changes an issue, its labels or its comments writes here."""

from projecttracker.tables import Row
from worldhost import Ctx


def record(
    ctx: Ctx, key: str, actor: Row, kind: str, old: str | None = None, new: str | None = None
) -> None:
    ctx.db.execute(
        "INSERT INTO issue_events (issue_key, actor_id, kind, old_value, new_value, created_at)"
        " VALUES (?, ?, ?, ?, ?, ?)",
        *(key, actor["id"], kind, old, new, ctx.clock.iso()),
    )
