"""Quoting, for the names of tables and columns."""


def quote(identifier: str) -> str:
    return '"' + identifier.replace('"', '""') + '"'
