"""Writes a world package from an API description or a database."""
