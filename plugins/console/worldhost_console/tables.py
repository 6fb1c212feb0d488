"""What a live episode's stores hold."""

from __future__ import annotations

from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from worldhost import Db
from worldhost.sqlite import quote, schema_name
from worldhost.transport import Episode


class SqlQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")

    sql: str = Field(description="One statement that only reads.")
    max_rows: int = Field(500, ge=1)


def _describe(db: Db, schema: str, name: str, kind: str) -> dict[str, Any]:
    reference = f"{quote(schema)}.{quote(name)}"
    # Counting a view would run it, outside the sandbox's limits.
    rows = None if kind == "view" else db.rows(f"SELECT count(*) AS n FROM {reference}")[0]["n"]
    return {"name": name, "kind": kind, "reference": reference, "rows": rows}


def list_tables(episode: Episode) -> dict[str, Any]:
    db = episode.instance.inspect()
    everything = sorted(db.rows("PRAGMA table_list"), key=lambda table: table["name"])
    stores = []
    for node in episode.instance.world.plan().nodes:
        schema = schema_name(node.path)
        tables = [
            _describe(db, schema, table["name"], table["type"])
            for table in everything
            if table["schema"] == schema
            and table["type"] != "shadow"
            and not table["name"].startswith("sqlite_")
        ]
        stores.append({"path": node.path, "world": node.world.name, "tables": tables})
    return {"stores": stores}


def answer_query(query: SqlQuery, episode: Episode) -> dict[str, Any]:
    # Imported here, so that a server loads the SQL plugin only once someone runs a query.
    from worldhost.sandbox import run_query

    return run_query(episode.instance.inspect(), query.sql, max_rows=query.max_rows).to_dict()
